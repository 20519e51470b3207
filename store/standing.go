package store

import (
	"slices"

	"github.com/jmoiron/sqlx"
)

// Result is a trial with the most trustworthy time that is known for it.
type Result struct {
	Trial Trial
	Timing
	// Fresh times come from a round, and so are free of the luck that picked the trial.
	Fresh bool
	// Disturbed times were taken while something else used the device, and so are too high.
	Disturbed bool
}

// Ties reports whether the two have the same machine code, or times within the noise.
func (r Result) Ties(other Result) bool {
	return r.Trial.Original() == other.Trial.Original() || !r.Beats(other.Timing) && !other.Beats(r.Timing)
}

// AddFinal commits a round that decides a study: its winner first, then the others.
func (s *Store) AddFinal(run, study int64, results []Result) error {
	return s.write(func(tx *sqlx.Tx) error {
		var round int64
		err := tx.Get(&round, `INSERT INTO rounds (run_id, study_id, purpose, last_trial_id, ended_at)
			SELECT ?1, ?2, 'final', max(id), ?3 FROM trials WHERE study_id = ?2 AND stale = 0 RETURNING id`, run, study, now())
		if err != nil {
			return err
		}
		for i, r := range results {
			if _, err := tx.Exec(`INSERT INTO retimings (round_id, place, trial_id, time_us, low_us, high_us, sample_count, samples_us, disturbed)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`, round, i+1, r.Trial.ID, r.Median, r.Low, r.High, r.Count, r.Samples, r.Disturbed); err != nil {
				return err
			}
		}
		return charge(tx, run)
	})
}

// Standing is how a study stands.
type Standing struct {
	// Winner is nil if no trial has passed, and Default if the default schedule has not.
	Winner, Default *Result
	// Finalists are the results of the last final that still hold, its winner first.
	Finalists []Result
	// LastTrialID is the newest trial that the last final took into account.
	LastTrialID int64
}

// Standing gives the best placed finalist of the study's last final that its goal
// admits. If there is none, or a trial that the final did not consider is clearly
// better, it gives the best trial instead. With deterministic set, only such schedules can win.
func (s *Store) Standing(study Study, deterministic bool) (Standing, error) {
	standing, err := s.lastFinal(study.ID)
	if err != nil {
		return standing, err
	}
	goal := study.Goal
	clauses, args, err := goal.clauses()
	if err != nil {
		return standing, err
	}
	best, err := s.firstTrial(`INDEXED BY trials_by_time WHERE study_id = ? AND status = 'ok' AND NOT stale
		AND deterministic >= ?`+clauses, append([]any{study.ID, deterministic}, args...)...)
	if err != nil || best == nil {
		return standing, err
	}
	winner := standing.find(func(t Trial) bool {
		return (t.Deterministic || !deterministic) && goal.Admits(t) && goal.Cost(t) == goal.Cost(*best)
	})
	// The final may have been held for another goal.
	overlooked := goal.Restricts() && standing.find(func(t Trial) bool { return t.Original() == best.Original() }) == nil
	if winner == nil || (best.ID > standing.LastTrialID || overlooked) && best.Beats(winner.Timing) {
		winner = &Result{Trial: *best, Timing: best.Timing, Disturbed: best.Disturbed}
	}
	standing.Winner = winner
	if standing.Default = standing.find(func(t Trial) bool { return t.Schedule == study.DefaultSchedule }); standing.Default != nil {
		return standing, nil
	}
	baseline, err := s.firstTrial(`INDEXED BY trials_by_schedule WHERE study_id = ? AND schedule = ? AND status = 'ok' AND NOT stale`,
		study.ID, study.DefaultSchedule)
	if baseline != nil {
		standing.Default = &Result{Trial: *baseline, Timing: baseline.Timing, Disturbed: baseline.Disturbed}
	}
	return standing, err
}

func (s Standing) find(matches func(Trial) bool) *Result {
	if i := slices.IndexFunc(s.Finalists, func(r Result) bool { return matches(r.Trial) }); i >= 0 {
		return &s.Finalists[i]
	}
	return nil
}

func (s *Store) lastFinal(study int64) (standing Standing, err error) {
	var rows []struct {
		Timing
		RoundID     int64 `db:"round_id"`
		TrialID     int64 `db:"trial_id"`
		LastTrialID int64 `db:"last_trial_id"`
		Disturbed   bool
	}
	err = s.selectOften(&rows, `SELECT round_id, trial_id, last_trial_id, time_us, low_us, high_us, sample_count, disturbed
		FROM rounds JOIN retimings ON round_id = id
		WHERE id = (SELECT max(id) FROM rounds WHERE study_id = ? AND purpose = 'final') ORDER BY place`, study)
	if err != nil || len(rows) == 0 {
		return standing, err
	}
	var holding []Trial
	err = s.selectOften(&holding, selectTrials+`WHERE id IN (SELECT trial_id FROM retimings WHERE round_id = ?) AND +status = 'ok' AND NOT stale`, rows[0].RoundID)
	for place, row := range rows {
		i := slices.IndexFunc(holding, func(t Trial) bool { return t.ID == row.TrialID })
		// A final that has lost its winner decides nothing.
		if err != nil || i < 0 && place == 0 {
			return Standing{}, err
		}
		if i >= 0 {
			standing.Finalists = append(standing.Finalists, Result{Trial: holding[i], Timing: row.Timing, Fresh: true, Disturbed: row.Disturbed})
			standing.LastTrialID = row.LastTrialID
		}
	}
	return standing, nil
}
