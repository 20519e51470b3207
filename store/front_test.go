package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/space"
)

func TestTheFrontIsWhatNoOtherTrialDominates(t *testing.T) {
	f, random := temporaryFixture(t), rand.New(rand.NewPCG(1, 2))
	var trials []Trial
	for i := range 400 {
		us := 1 + random.Int64N(150)
		trial := Trial{
			RunID: f.run.ID, StudyID: f.study.ID, Schedule: fmt.Sprintf(`{"i":%d}`, i), Status: OK, Timing: around(float64(us)), Deterministic: i%3 > 0,
			Resources: Resources{Registers: new(random.Int64N(20)), CodeBytes: new(200 - us + random.Int64N(3))}, CompileMS: new(random.Float64()),
		}
		if i%7 == 0 {
			trial.Registers = nil
		}
		must(t, f.AddTrial(&trial, nil))
		trials = append(trials, trial)
	}
	for _, goal := range []Goal{
		{Objectives: []string{space.Time, Registers}},
		{Objectives: []string{CodeBytes, space.Time}}, // a front of several batches
		{Objectives: []string{Registers, CompileTime}, Limits: []space.Limit{{Metric: CodeBytes, Max: 120}}},
		{Objectives: []string{space.Time, Registers, CodeBytes, CompileTime}},
	} {
		for _, deterministic := range []bool{false, true} {
			var results []space.Result
			for _, trial := range trials {
				if trial.Deterministic || !deterministic {
					results = append(results, space.Result{Schedule: space.Schedule{"id": space.Int(trial.ID)}, Metrics: trial.Metrics()})
				}
			}
			var got, want []int64
			for _, result := range space.Front(results, goal.Objectives, goal.Limits) {
				want = append(want, result.Schedule["id"].Int())
			}
			f.study.Goal = goal
			front, err := f.Front(f.study, deterministic)
			must(t, err)
			for _, trial := range front {
				got = append(got, trial.ID)
			}
			if len(want) < 2 || !slices.Equal(got, want) {
				t.Errorf("%v (deterministic: %v): got %v, want %v", goal, deterministic, got, want)
			}
		}
	}
}
