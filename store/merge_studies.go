package store

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"

	"github.com/jmoiron/sqlx"
)

// compareStudies lists the studies that both databases have, as they stood before the merge.
const compareStudies = `CREATE TEMP TABLE shared AS
	SELECT ours.id, theirs.id AS their_id, ours.generator AS our_generator, theirs.generator AS their_generator,
		(b.started_at, b.uid, b.ended_at NOT NULL, b.used_s) > (a.started_at, a.uid, a.ended_at NOT NULL, a.used_s) AS theirs_newer,
		(SELECT max(id) FROM main.rounds WHERE study_id = ours.id AND purpose = 'final') AS our_final,
		(SELECT max(id) FROM other.rounds WHERE study_id = theirs.id AND purpose = 'final') AS their_final
	FROM ids_studies ids
	JOIN main.studies ours ON ours.id = ids.ours JOIN main.runs a ON a.id = ours.last_run_id
	JOIN other.studies theirs ON theirs.id = ids.theirs JOIN other.runs b ON b.id = theirs.last_run_id`

// settleGenerators deals with a study that two builds of autotune have tuned. If it
// now has trials that the newer side never saw, no generator vouches for its stale
// marks, and the next run checks them all. Until then a schedule's later source counts.
const settleGenerators = `CREATE TEMP TABLE mixed AS SELECT id FROM shared WHERE our_generator != their_generator AND iif(theirs_newer,
		(SELECT count(*) FROM main.trials WHERE study_id = shared.id) > (SELECT count(*) FROM other.trials WHERE study_id = their_id),
		EXISTS (SELECT 1 FROM other.trials t JOIN ids_trials ON theirs = t.id WHERE study_id = their_id AND added));
	UPDATE main.studies SET generator = '' WHERE id IN mixed;
	UPDATE main.trials AS t SET stale = 1 WHERE study_id IN mixed AND stale = 0 AND EXISTS (
		SELECT 1 FROM main.trials later INDEXED BY trials_by_schedule
		WHERE study_id = t.study_id AND schedule = t.schedule AND NOT stale AND (ended_at, id) > (t.ended_at, t.id))`

// settleTies keeps same_as pointing at a trial that was measured, where the two sides measured different ones of a tie.
const settleTies = `UPDATE main.trials AS t SET same_as = nullif(original.same_as, t.id) FROM main.trials original
	WHERE t.study_id IN (SELECT id FROM shared) AND original.id = t.same_as AND original.same_as != original.id`

// A claim is one side's last final of a study that both have.
type claim struct {
	Round   int64
	EndedAt string  `db:"ended_at"`
	TimeUS  float64 `db:"time_us"` // of its winner
	// Superseded says that the other side had this final too, and yet has another as its last.
	Superseded bool
	// Considered is the newest trial that it took into account, by that side's ids.
	Considered int64
	theirs     bool
}

type sharedStudy struct {
	ID          int64
	TheirsNewer bool `db:"theirs_newer"`
	Goal        Goal
}

// settleFinals makes the right final the last one of each study that both sides have.
func settleFinals(tx *sqlx.Tx) error {
	var studies []sharedStudy
	if err := tx.Select(&studies, `SELECT id, theirs_newer, goal FROM shared JOIN main.studies USING (id) ORDER BY id`); err != nil {
		return err
	}
	for _, study := range studies {
		if err := study.settleFinal(tx); err != nil {
			return err
		}
	}
	return nil
}

const (
	ourClaim = `SELECT r.id AS round, last_trial_id AS considered, r.id IN (SELECT ours FROM ids_rounds) AS superseded
		FROM shared JOIN main.rounds r ON r.id = our_final WHERE shared.id = ?`
	theirClaim = `SELECT ours AS round, last_trial_id AS considered, NOT added AS superseded
		FROM shared JOIN other.rounds r ON r.id = their_final JOIN ids_rounds ON theirs = r.id WHERE shared.id = ?`
)

// claims leaves out a final whose winner has since failed or gone stale. Ours comes first.
func (s sharedStudy) claims(tx *sqlx.Tx) (claims []claim, err error) {
	for _, side := range []string{ourClaim, theirClaim} {
		c := claim{theirs: side == theirClaim}
		err := tx.Get(&c, `SELECT c.*, r.ended_at, f.time_us FROM (`+side+`) c JOIN main.rounds r ON r.id = round
			JOIN main.retimings f ON round_id = round AND place = 1
			JOIN main.trials t ON t.id = trial_id WHERE status = 'ok' AND NOT stale`, s.ID)
		if err == nil {
			claims = append(claims, c)
		} else if !errors.Is(err, sql.ErrNoRows) {
			return nil, err
		}
	}
	return claims, nil
}

// ruling prefers a final that was held in knowledge of the other. Of two independent
// ones it takes the faster winner's, unless the last run had another goal than speed.
func (s sharedStudy) ruling(claims []claim) claim {
	switch first, last := claims[0], claims[len(claims)-1]; {
	case last.Superseded:
		return first
	case first.Superseded:
		return last
	case s.Goal.Restricts() && s.TheirsNewer:
		return last
	case s.Goal.Restricts():
		return first
	}
	return slices.MinFunc(claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.TimeUS, b.TimeUS), cmp.Compare(b.EndedAt, a.EndedAt))
	})
}

func (s sharedStudy) settleFinal(tx *sqlx.Tx) error {
	claims, err := s.claims(tx)
	if err != nil || len(claims) == 0 {
		return err
	}
	var ours, theirs int64
	for _, c := range claims {
		if c.theirs {
			theirs = c.Considered
		} else {
			ours = c.Considered
		}
	}
	round := s.ruling(claims).Round
	// What lost to either winner is accounted for, and must not come back on the strength of a lucky time.
	if _, err := tx.Exec(`WITH open (id) AS (SELECT min(id) FROM main.trials WHERE study_id = ?1 AND stale = 0 AND id > ?3
			AND id NOT IN (SELECT ours FROM other.trials t JOIN ids_trials ON theirs = t.id
				WHERE study_id = (SELECT their_id FROM shared WHERE id = ?1) AND t.id <= ?4))
		UPDATE main.rounds SET last_trial_id = coalesce(
			(SELECT max(t.id) FROM main.trials t, open WHERE study_id = ?1 AND stale = 0 AND (open.id IS NULL OR t.id < open.id)), 0)
		WHERE id = ?2`, s.ID, round, ours, theirs); err != nil {
		return err
	}
	return makeLast(tx, s.ID, round)
}

// makeLast gives a final the highest id among its study's, which is how queries find it.
func makeLast(tx *sqlx.Tx, study, round int64) error {
	var id int64
	err := tx.Get(&id, `UPDATE main.rounds SET id = (SELECT max(id) + 1 FROM main.rounds)
		WHERE id = ?2 AND id < (SELECT max(id) FROM main.rounds WHERE study_id = ?1 AND purpose = 'final') RETURNING id`, study, round)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err == nil {
		_, err = tx.Exec(`UPDATE main.retimings SET round_id = ? WHERE round_id = ?`, id, round)
	}
	return err
}
