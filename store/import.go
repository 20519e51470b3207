package store

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/autotune/autotune/space"
)

// ImportedTarget is the target of results that another tuner measured. No device has it, so they are never reused.
const ImportedTarget = "imported"

// An Import is the results of one file. Import counts those that it added, and
// those that it left out because the database has another result for their schedule.
type Import struct {
	Study              Study
	Trials             []Trial
	Added, Conflicting int
}

var errNothingNew = errors.New("nothing new")

// Import commits all of the files' results as one finished run, or none. If the database has them all, it is not changed.
func (s *Store) Import(run *Run, files []*Import) error {
	err := s.write(func(tx *sqlx.Tx) error {
		if err := beginRun(tx, run); err != nil {
			return err
		}
		added := 0
		for _, file := range files {
			if err := file.add(tx, run.ID); err != nil {
				return err
			}
			added += file.Added
		}
		if added == 0 {
			return errNothingNew
		}
		return endRun(tx, run.ID, Finished, "{}")
	})
	if errors.Is(err, errNothingNew) {
		return nil
	}
	return err
}

func (file *Import) add(tx *sqlx.Tx, run int64) error {
	file.Study.LastRunID = run
	if err := openStudy(tx, &file.Study); err != nil {
		return err
	}
	var stored []Trial
	if err := tx.Select(&stored, selectTrials+`WHERE study_id = ?`, file.Study.ID); err != nil {
		return err
	}
	times := make(map[string]float64, len(stored))
	for _, t := range stored {
		times[t.Schedule] = t.Median
	}
	if len(stored) > 0 {
		if err := respell(file.Trials, stored[0]); err != nil {
			return err
		}
	}
	statement, err := tx.PrepareNamed(insertTrial)
	if err != nil {
		return err
	}
	defer statement.Close()
	for _, t := range file.Trials {
		const rounding = 1e-4
		if time, known := times[t.Schedule]; known {
			if math.Abs(time-t.Median) > rounding*time {
				file.Conflicting++
			}
			continue
		}
		t.RunID, t.StudyID, t.EndedAt = run, file.Study.ID, now()
		if err := statement.Get(&t.ID, &t); err != nil {
			return err
		}
		file.Added++
	}
	return nil
}

// respell gives the trials' knobs the letter case that they have in model.
func respell(trials []Trial, model Trial) error {
	var spelling space.Schedule
	if err := json.Unmarshal([]byte(model.Schedule), &spelling); err != nil {
		return err
	}
	names := slices.Collect(maps.Keys(spelling))
	for i := range trials {
		var schedule space.Schedule
		if err := json.Unmarshal([]byte(trials[i].Schedule), &schedule); err != nil {
			return err
		}
		text, err := json.Marshal(schedule.SpeltAs(names))
		if err != nil {
			return err
		}
		trials[i].Schedule = string(text)
	}
	return nil
}
