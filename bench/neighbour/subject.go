package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

// varied are the knobs that are not pinned to their defaults. The blocks decide how
// many cores a product can use, so a neighbour changes which schedule is the fastest.
var varied = map[string]string{"tile_y": "2,3,4,6", "block_x": "64,256", "block_y": "48,256"}

// subject is a matrix product with a small space, and a machine to time it on.
type subject struct {
	device  *measure.Device
	problem *tuner.Problem
}

func newSubject(ctx context.Context, device *measure.Device) (*subject, error) {
	const size = "256"
	loaded, err := tuner.Load(ctx, []string{"matmul"}, tuner.Settings{Set: map[string]string{"m": size, "n": size, "k": size}})
	if err != nil {
		return nil, err
	}
	problems, err := tuner.NewProblems(loaded, device.Info().Target, tuner.Limits{})
	if err != nil {
		return nil, err
	}
	var limits tuner.Limits
	for name, value := range problems[0].Default {
		limits.Knobs = append(limits.Knobs, name+"="+cmp.Or(varied[name], value.String()))
	}
	if problems, err = tuner.NewProblems(loaded, device.Info().Target, limits); err != nil {
		return nil, err
	}
	return &subject{device, problems[0]}, nil
}

// tuning is how one run went.
type tuning struct {
	winner  *report.Winner
	took    time.Duration
	notices []string
}

// tune is an exhaustive run that knows nothing of earlier ones, nor of the machine.
func (s *subject) tune(ctx context.Context, seed int) (t tuning, err error) {
	folder, err := os.MkdirTemp("", "autotune-neighbour-")
	if err != nil {
		return t, err
	}
	defer os.RemoveAll(folder)
	db, err := store.Open(filepath.Join(folder, "run.db"))
	if err != nil {
		return t, err
	}
	defer db.Close()
	notify := func(message string) { t.notices = append(t.notices, message) }
	device, err := measure.Open(ctx, measure.Options{Device: "cpu", Threads: s.device.Info().Threads, Notify: notify})
	if err != nil {
		return t, err
	}
	defer device.Close()
	started := time.Now()
	summary, err := tuner.Tune(ctx, db, tuner.Hardware{Device: device}, []*tuner.Problem{s.problem},
		tuner.Options{Strategy: "exhaustive", Seed: int64(seed), Notify: notify})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return t, err
	}
	outcome := summary.Outcomes[0]
	if outcome.Winner == nil {
		return t, fmt.Errorf("no winner: %s", cmp.Or(outcome.Error, outcome.FirstFailure))
	}
	t.winner, t.took = outcome.Winner, time.Since(started)
	return t, nil
}

// retimeAll gives the seconds of every schedule, timed in turns.
func (s *subject) retimeAll(ctx context.Context) (map[string]float64, error) {
	var names []string
	var binaries []*measure.Binary
	for schedule := range s.problem.Space.All() {
		program, err := s.problem.Candidates.Lower(schedule)
		if err != nil {
			return nil, err
		}
		binary, err := s.device.Build(ctx, program)
		if err != nil {
			return nil, err
		}
		names, binaries = append(names, schedule.String()), append(binaries, binary)
	}
	session, err := s.device.NewSession(ctx, s.problem.Subject.Graph, measure.SessionOptions{})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	results, err := session.Retime(ctx, binaries, measure.Timing{MaxSamples: 1000, Precision: 0.002})
	if err != nil {
		return nil, err
	}
	seconds := map[string]float64{}
	for i, r := range results {
		if problem := cmp.Or(r.Detail, r.Disturbed); problem != "" && !r.Drifted {
			return nil, fmt.Errorf("no verdict without a quiet time for every schedule: %s", problem)
		}
		seconds[names[i]] = r.Time.Median
	}
	return seconds, nil
}
