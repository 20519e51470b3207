package tuner

import (
	"cmp"
	"errors"
	"math/big"
	"slices"

	"github.com/autotune/autotune/store"
)

// Planned is a problem that a run would tune.
type Planned struct {
	store.Problem
	Device      string  `json:"device"`
	DeviceLabel string  `json:"device_label"`
	Weight      float64 `json:"weight"`
	// Valid is the number of schedules, which is an estimate unless Exact.
	Valid *big.Int `json:"valid"`
	Exact bool     `json:"exact"`
	// Stored counts the trials that the run would start from.
	Stored int `json:"stored_trials"`
}

// Preview says what TuneAll would work on. It changes and creates nothing.
func Preview(assignments []Assignment, database string) ([]Planned, error) {
	planned := []Planned{}
	db, studies, err := openStudies(database)
	if db != nil {
		defer db.Close()
	}
	for _, a := range assignments {
		environment := environmentOf(a.Device.Info())
		for _, p := range a.Problems {
			row := Planned{Problem: p.Problem, Device: a.Name, DeviceLabel: environment.DeviceLabel(), Weight: cmp.Or(p.Weight, 1)}
			row.Valid, row.Exact = p.Space.Count()
			if i := slices.IndexFunc(studies, func(s store.Study) bool {
				return s.GraphHash == p.GraphHash && s.DataHash == p.DataHash && s.Environment == environment && labelOf(s.Problem) == labelOf(p.Problem)
			}); i >= 0 && err == nil {
				row.Stored, _, err = db.Tally(studies[i].ID)
			}
			planned = append(planned, row)
		}
	}
	return planned, err
}

// openStudies gives no store and no error where nothing has been stored.
func openStudies(database string) (*store.Store, []store.Study, error) {
	db, err := store.OpenReadOnly(database)
	if errors.Is(err, store.ErrEmpty) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	studies, err := db.Studies()
	return db, studies, err
}

func storedStudies(database string) ([]store.Study, error) {
	db, studies, err := openStudies(database)
	if db != nil {
		defer db.Close()
	}
	return studies, err
}
