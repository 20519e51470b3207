package store

import (
	"iter"

	"github.com/jmoiron/sqlx"
)

// Status is how a trial ended: OK, Illegal, or a failure as the device names it.
type Status string

// The statuses that do not come from a device.
const (
	OK            Status = "ok"
	Illegal       Status = "illegal"        // the schedule breaks a rule of the compiler
	LoweringError Status = "lowering_error" // the compiler failed on a legal schedule
	Unexplained   Status = "failed"         // an imported failure whose kind is not known
)

// Timing is a median with its confidence interval, in microseconds.
type Timing struct {
	Median  float64 `db:"time_us" json:"time_us"`
	Low     float64 `db:"low_us" json:"low_us"`
	High    float64 `db:"high_us" json:"high_us"`
	Count   int     `db:"sample_count" json:"samples"`
	Samples Samples `db:"samples_us" json:"-"` // written, but not read back by queries
}

// Beats reports whether t is faster than other by more than the noise of both.
func (t Timing) Beats(other Timing) bool { return t.High < other.Low }

// Resources is what a built kernel occupies. What does not apply to the device is nil.
type Resources struct {
	Registers    *int64 `db:"registers" json:"registers,omitempty"`
	SpillBytes   *int64 `db:"spill_bytes" json:"spill_bytes,omitempty"`
	SharedBytes  *int64 `db:"shared_bytes" json:"shared_bytes,omitempty"`
	ScratchBytes *int64 `db:"scratch_bytes" json:"scratch_bytes,omitempty"`
	CodeBytes    *int64 `db:"code_bytes" json:"code_bytes,omitempty"`
}

// Trial is one schedule of a study and what became of it.
type Trial struct {
	ID         int64
	RunID      int64  `db:"run_id"`
	StudyID    int64  `db:"study_id"`
	Schedule   string // a JSON object with sorted keys
	SourceHash string `db:"source_hash"`
	CodeHash   string `db:"code_hash"`
	// SameAs is the trial with the same source or machine code, whose result this one shares.
	SameAs int64 `db:"same_as"`
	// Stale trials measured a source that their schedule no longer gives.
	Stale         bool
	Status        Status
	Message       string
	Deterministic bool
	Timing
	// CutOff trials were clearly slow, and got only a few samples.
	CutOff bool `db:"cut_off"`
	// Disturbed trials were timed while something else used the device, so their times are too high.
	Disturbed bool
	Resources
	CompileMS *float64 `db:"compile_ms"`
	MaxError  *float64 `db:"max_error"`
	EnergyJ   *float64 `db:"energy_j"`
	Others    Others   `db:"metrics"`
	EndedAt   string   `db:"ended_at"`
}

// Original is the id of the trial that was measured for t: its own, unless it is a tie.
func (t Trial) Original() int64 {
	if t.SameAs != 0 {
		return t.SameAs
	}
	return t.ID
}

// Source is a generated program. Hash covers Text and Program.
type Source struct {
	Hash     string
	Language string // c or cuda
	Text     string
	Program  string // JSON that, with Text, is enough to build and call it again
	Launches Launches
}

const selectTrials = `SELECT id, run_id, study_id, schedule, coalesce(source_hash, '') AS source_hash,
	coalesce(code_hash, '') AS code_hash, coalesce(same_as, 0) AS same_as, stale, status, message, deterministic,
	coalesce(time_us, 0) AS time_us, coalesce(low_us, 0) AS low_us, coalesce(high_us, 0) AS high_us, sample_count, cut_off, disturbed,
	registers, spill_bytes, shared_bytes, scratch_bytes, code_bytes, compile_ms, max_error, energy_j, metrics, ended_at FROM trials `

const insertTrial = `INSERT INTO trials (run_id, study_id, schedule, source_hash, code_hash, same_as, status, message,
		deterministic, time_us, low_us, high_us, sample_count, samples_us, cut_off, disturbed,
		registers, spill_bytes, shared_bytes, scratch_bytes, code_bytes, compile_ms, max_error, energy_j, metrics, ended_at)
	VALUES (:run_id, :study_id, :schedule, nullif(:source_hash, ''), nullif(:code_hash, ''), nullif(:same_as, 0), :status, :message,
		:deterministic, nullif(:time_us, 0), nullif(:low_us, 0), nullif(:high_us, 0), :sample_count, :samples_us, :cut_off, :disturbed,
		:registers, :spill_bytes, :shared_bytes, :scratch_bytes, :code_bytes, :compile_ms, :max_error, :energy_j, :metrics, :ended_at)
	ON CONFLICT DO UPDATE SET stale = 0 RETURNING id`

// AddTrial commits t with its source, which is nil if there is none, and sets its
// ID. If another process has stored the same trial meanwhile, that one is kept.
func (s *Store) AddTrial(t *Trial, source *Source) error {
	t.EndedAt = now()
	return s.write(func(tx *sqlx.Tx) error {
		if source != nil {
			t.SourceHash = source.Hash
			if _, err := tx.NamedExec(`INSERT INTO sources (hash, language, launches, program, text)
				VALUES (:hash, :language, :launches, :program, :text) ON CONFLICT DO NOTHING`, source); err != nil {
				return err
			}
		}
		if err := charge(tx, t.RunID); err != nil {
			return err
		}
		return insert(tx, &t.ID, insertTrial, t)
	})
}

// SetEnergy adds the joules of one call to a trial that was stored without them, and to its ties.
func (s *Store) SetEnergy(t Trial, joules float64) error {
	return s.write(func(tx *sqlx.Tx) error {
		_, err := tx.Exec(`UPDATE trials SET energy_j = ?1 WHERE id = ?2 OR same_as = ?2`, joules, t.Original())
		return err
	})
}

// Disqualify records that a trial which had passed failed when it ran again. Its ties fail with it.
func (s *Store) Disqualify(t Trial, status Status, message string) error {
	return s.write(func(tx *sqlx.Tx) error {
		_, err := tx.Exec(`UPDATE trials SET status = ?1, message = ?2, time_us = NULL, low_us = NULL, high_us = NULL
			WHERE id = ?3 OR same_as = ?3`, status, message, t.Original())
		return err
	})
}

// Trials streams a study's trials, stale ones last and otherwise oldest first.
// The store must not be used inside the loop.
func (s *Store) Trials(study int64) iter.Seq2[Trial, error] {
	return func(yield func(Trial, error) bool) {
		rows, err := s.db.Queryx(selectTrials+`WHERE study_id = ? ORDER BY stale, id`, study)
		if err != nil {
			yield(Trial{}, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			var t Trial
			err := rows.StructScan(&t)
			if !yield(t, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(Trial{}, err)
		}
	}
}

// Samples reads the samples behind a trial's time.
func (s *Store) Samples(t Trial) (samples Samples, err error) {
	err = s.db.Get(&samples, `SELECT samples_us FROM trials WHERE id = ?`, t.Original())
	return samples, err
}

// Tally counts a study's trials that are not stale, and gives the id of the newest.
func (s *Store) Tally(study int64) (count int, newest int64, err error) {
	return s.TallyAfter(study, 0)
}

// firstTrial gives nil if no trial matches.
func (s *Store) firstTrial(where string, args ...any) (*Trial, error) {
	var trials []Trial
	if err := s.selectOften(&trials, selectTrials+where+" LIMIT 1", args...); err != nil || len(trials) == 0 {
		return nil, err
	}
	return &trials[0], nil
}

// Source reads the source with the given hash.
func (s *Store) Source(hash string) (Source, error) {
	var source Source
	err := s.db.Get(&source, `SELECT hash, language, launches, program, text FROM sources WHERE hash = ?`, hash)
	return source, err
}
