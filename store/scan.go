package store

import "database/sql"

// Scan shows visit each of a study's trials that are not stale, oldest first. It is Trials for a
// million rows: it leaves out what only says where a trial came from, and reuses one Trial, which
// visit must not keep. The store must not be used inside visit.
func (s *Store) Scan(study int64, deterministic bool, visit func(*Trial) error) error {
	rows, err := s.db.Query(`SELECT id, schedule, iif(status = 'ok', NULL, status), nullif(message, ''), code_hash, same_as,
			time_us, low_us, high_us, sample_count, registers, spill_bytes, shared_bytes, scratch_bytes, code_bytes,
			compile_ms, max_error, energy_j, metrics
		FROM trials WHERE study_id = ? AND stale = 0 AND deterministic >= ? ORDER BY id`, study, deterministic)
	if err != nil {
		return err
	}
	defer rows.Close()
	var t Trial
	var count int64
	columns := []any{
		&t.ID, &orZero[string]{&t.Schedule}, &orZero[string]{(*string)(&t.Status)}, &orZero[string]{&t.Message},
		&orZero[string]{&t.CodeHash}, &orZero[int64]{&t.SameAs},
		&orZero[float64]{&t.Median}, &orZero[float64]{&t.Low}, &orZero[float64]{&t.High}, &orZero[int64]{&count},
		orNil(&t.Registers), orNil(&t.SpillBytes), orNil(&t.SharedBytes), orNil(&t.ScratchBytes), orNil(&t.CodeBytes),
		orNil(&t.CompileMS), orNil(&t.MaxError), orNil(&t.EnergyJ), &t.Others,
	}
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if t.Count = int(count); t.Status == "" {
			t.Status = OK
		}
		if err := visit(&t); err != nil {
			return err
		}
	}
	return rows.Err()
}

// orZero and orNil scan a column of a strict table without reflection, and without allocating.
type orZero[T any] struct{ into *T }

func (o *orZero[T]) Scan(column any) error {
	*o.into, _ = column.(T)
	return nil
}

type nullable[T any] struct {
	into  **T
	value T
}

func orNil[T any](into **T) sql.Scanner { return &nullable[T]{into: into} }

func (n *nullable[T]) Scan(column any) error {
	var present bool
	if n.value, present = column.(T); present {
		*n.into = &n.value
	} else {
		*n.into = nil
	}
	return nil
}

// SourceText gives the source of the trial with this id, or "" if none is stored.
func (s *Store) SourceText(trial int64) (string, error) {
	var texts []string
	if err := s.selectOften(&texts, `SELECT text FROM trials JOIN sources ON hash = source_hash WHERE trials.id = ?`, trial); err != nil || len(texts) == 0 {
		return "", err
	}
	return texts[0], nil
}
