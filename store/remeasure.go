package store

import "github.com/jmoiron/sqlx"

const trialAndTies = ` WHERE id = :id OR same_as = :id`

// MarkDisturbed records that the times of trials, and of their ties, cannot be compared with the others'.
func (s *Store) MarkDisturbed(trials []Trial) error {
	return s.write(func(tx *sqlx.Tx) error {
		for _, t := range trials {
			t.ID = t.Original()
			if _, err := tx.NamedExec(`UPDATE trials SET disturbed = 1`+trialAndTies, t); err != nil {
				return err
			}
		}
		return nil
	})
}

// ReplaceTiming gives a disturbed trial and its ties the time that t has from a quiet device.
func (s *Store) ReplaceTiming(t Trial) error {
	t.ID = t.Original()
	return s.write(func(tx *sqlx.Tx) error {
		_, err := tx.NamedExec(`UPDATE trials SET time_us = :time_us, low_us = :low_us, high_us = :high_us, sample_count = :sample_count,
			samples_us = iif(id = :id, :samples_us, samples_us), cut_off = :cut_off, disturbed = 0`+trialAndTies, t)
		return err
	})
}
