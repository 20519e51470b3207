package store

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/autotune/autotune/space"
)

// Within selects part of a study's trials. The zero value selects all.
type Within struct {
	// Knobs lists the values that some of the knobs must have.
	Knobs []space.Knob
	// Deterministic leaves out the trials whose programs are known not to be.
	Deterministic bool
	// Defaults are the values of the knobs that a trial's schedule leaves out.
	Defaults space.Schedule
}

// knobClauses reads a schedule as text, which an index holds, and is several times faster than reading it as JSON.
func (w Within) knobClauses() (text string, args []any) {
	for _, knob := range w.Knobs {
		options := []string{"0"}
		for _, value := range knob.Values {
			object, _ := json.Marshal(space.Schedule{knob.Name: value}) // every value has a JSON form
			member := string(object[1 : len(object)-1])
			options, args = append(options, "instr(schedule, ?) OR instr(schedule, ?)"), append(args, member+",", member+"}")
			if fallback, has := w.Defaults[knob.Name]; has && fallback == value {
				name, _ := json.Marshal(knob.Name)
				options, args = append(options, "NOT instr(schedule, ?)"), append(args, string(name)+":")
			}
		}
		text += " AND (" + strings.Join(options, " OR ") + ")"
	}
	return text, args
}

// CountWithin counts a study's trials within w that are not stale, and stops at enough.
func (s *Store) CountWithin(study int64, w Within, enough int) (count int, err error) {
	knobs, values := w.knobClauses()
	err = s.db.Get(&count, `SELECT count(*) FROM (SELECT 1 FROM trials INDEXED BY trials_by_schedule WHERE study_id = ?`+knobs+`
		AND NOT stale AND (deterministic >= ? OR source_hash IS NULL) LIMIT ?)`, slices.Concat([]any{study}, values, []any{w.Deterministic, enough})...)
	return count, err
}

// CountWithAtomics counts a study's trials that are neither stale nor deterministic.
func (s *Store) CountWithAtomics(study int64) (count int, err error) {
	err = s.db.Get(&count, `SELECT count(*) FROM trials WHERE study_id = ? AND stale = 0 AND deterministic = 0 AND source_hash NOT NULL`, study)
	return count, err
}

// Leaders gives the n best trials within w that the study's goal admits, the best first.
func (s *Store) Leaders(study Study, w Within, n int) (trials []Trial, err error) {
	knobs, values := w.knobClauses()
	goal, limits, err := study.Goal.clauses()
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]any{study.ID, w.Deterministic}, values, limits, []any{n})
	err = s.db.Select(&trials, selectTrials+`INDEXED BY trials_by_time WHERE study_id = ? AND status = 'ok' AND NOT stale
		AND deterministic >= ?`+knobs+goal+` LIMIT ?`, args...)
	return trials, err
}
