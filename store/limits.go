package store

import "github.com/jmoiron/sqlx"

// Limits are the best rates that a study's device was seen to reach. One that was not measured is 0.
type Limits struct {
	// BytesPerSecond is for as much traffic as the study's problem has, in the study's cache mode.
	BytesPerSecond float64 `db:"bytes_per_s"`
	FlopsPerSecond float64 `db:"flops_per_s"`
	// Arithmetic says what FlopsPerSecond is the peak of, such as f32.
	Arithmetic string
}

// RaiseLimits records a study's limits, and keeps any stored rate that is higher.
func (s *Store) RaiseLimits(study int64, l Limits) error {
	return s.write(func(tx *sqlx.Tx) error {
		_, err := tx.Exec(`INSERT INTO limits (study_id, bytes_per_s, flops_per_s, arithmetic, measured_at) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET bytes_per_s = max(bytes_per_s, excluded.bytes_per_s),
				arithmetic = iif(excluded.flops_per_s > flops_per_s, excluded.arithmetic, arithmetic),
				flops_per_s = max(flops_per_s, excluded.flops_per_s), measured_at = excluded.measured_at`,
			study, l.BytesPerSecond, l.FlopsPerSecond, l.Arithmetic, now())
		return err
	})
}

// Limits gives nil for a study whose limits were never measured.
func (s *Store) Limits(study int64) (*Limits, error) {
	var found []Limits
	if err := s.selectOften(&found, `SELECT bytes_per_s, flops_per_s, arithmetic FROM limits WHERE study_id = ?`, study); err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}
