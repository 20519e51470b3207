package store

import (
	"fmt"
	"slices"
	"strings"
)

// A tradeOff is a trial's place among the objectives.
type tradeOff struct {
	id     int64
	timeUS float64
	costs  []float64
}

func (t tradeOff) covers(other tradeOff) bool {
	for i, cost := range t.costs {
		if cost > other.costs[i] {
			return false
		}
	}
	return true
}

// Front gives the trials within the study's limits that no other is as good as on every objective,
// ordered by the objectives. Of equals it keeps the fastest. With deterministic set, only such schedules count.
//
// It walks the index of times, and SQLite skips what the newest points of the front cover, which is nearly all.
func (s *Store) Front(study Study, deterministic bool) ([]Trial, error) {
	if len(study.Goal.Objectives) == 0 {
		study.Goal.Objectives = []string{study.Goal.Lead()}
	}
	var front []tradeOff
	for last := (tradeOff{}); ; {
		batch, err := s.uncovered(study, deterministic, last, front[max(0, len(front)-mostSieves):])
		if err != nil {
			return nil, err
		}
		for _, last = range batch {
			if !slices.ContainsFunc(front, func(t tradeOff) bool { return t.covers(last) }) {
				front = append(slices.DeleteFunc(front, last.covers), last)
			}
		}
		if len(batch) < frontBatch {
			return s.trialsOf(front)
		}
	}
}

const frontBatch, mostSieves = 64, 16

// uncovered gives the next trials after one, by time, that have every objective and that no sieve covers.
func (s *Store) uncovered(study Study, deterministic bool, after tradeOff, sieves []tradeOff) (batch []tradeOff, err error) {
	var columns []string
	for _, name := range study.Goal.Objectives {
		m, err := metricNamed(name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, m.sql)
	}
	where, args := "", []any{study.ID, after.timeUS, after.id}
	for _, sieve := range slices.Backward(sieves) {
		where += " AND (" + strings.Join(columns, " < ? OR ") + " < ?)"
		for _, cost := range sieve.costs {
			args = append(args, cost)
		}
	}
	limits, bounds, err := Goal{Limits: study.Goal.Limits}.clauses()
	if err != nil {
		return nil, err
	}
	rows, err := s.db.Query(fmt.Sprintf(`SELECT id, time_us, %s FROM trials INDEXED BY trials_by_time
		WHERE study_id = ? AND status = 'ok' AND NOT stale AND (time_us, id) > (?, ?)%s AND %s NOT NULL AND deterministic >= ?%s LIMIT %d`,
		strings.Join(columns, ", "), where, strings.Join(columns, " NOT NULL AND "), limits, frontBatch),
		slices.Concat(args, []any{deterministic}, bounds)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		t := tradeOff{costs: make([]float64, len(columns))}
		into := []any{&t.id, &t.timeUS}
		for i := range t.costs {
			into = append(into, &t.costs[i])
		}
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		batch = append(batch, t)
	}
	return batch, rows.Err()
}

func (s *Store) trialsOf(front []tradeOff) (trials []Trial, err error) {
	slices.SortFunc(front, func(a, b tradeOff) int { return slices.Compare(a.costs, b.costs) })
	for _, point := range front {
		t, err := s.firstTrial(`WHERE id = ? AND status = 'ok'`, point.id)
		if err != nil {
			return nil, err
		}
		if t != nil { // a run may have disqualified it meanwhile
			trials = append(trials, *t)
		}
	}
	return trials, nil
}
