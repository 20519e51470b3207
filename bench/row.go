package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
)

// The peers, as -peers names them.
const plain, eager, compiled = "plain", "eager", "compile"

// unknown stands for a figure that was not measured, and so does all that is worked out from it.
var unknown = math.NaN()

func known(x float64) bool { return !math.IsNaN(x) }

type work struct {
	Bytes        int64 `json:"bytes"`
	Written      int64 `json:"written_bytes"`
	Flops        int64 `json:"flops"`
	ComputeBound bool  `json:"compute_bound"`
}

// winner is a tuned problem.
type winner struct {
	Settings string  `json:"settings"`
	Work     work    `json:"work"`
	Tuning   *tuning `json:"tuning,omitempty"`
	Time     *side   `json:"time,omitempty"`

	graph    *graph.Graph
	compiler *compiler.Compiler
}

// row is all that was measured of one workload.
type row struct {
	Workload string  `json:"workload"`
	Type     string  `json:"type"`
	Ours     *winner `json:"autotune"`
	Plain    []*side `json:"plain,omitempty"`
	Eager    *side   `json:"eager,omitempty"`
	Compiled *side   `json:"compile,omitempty"`
	Limits   limits  `json:"limits"`
	Round    *winner `json:"round,omitempty"`
	Awkward  *winner `json:"awkward,omitempty"`
}

// measureTask returns a row whatever fails, with as much in it as could be measured.
func (b *bench) measureTask(ctx context.Context, t task) (*row, error) {
	result := &row{Workload: t.main.Name(), Type: t.main.Outputs()[0].Type().String()}
	var err error
	if result.Ours, err = b.newWinner(t.main); err != nil {
		return result, err
	}
	if ctx.Err() != nil {
		return result, errors.New("not run: the benchmark was stopped, or reached its -limit")
	}
	if b.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, b.limit/3)
		defer cancel()
	}
	if result.Ours.Tuning, err = b.tune(ctx, t.main, b.budget); err != nil {
		return result, err
	}
	var failures []error
	if tuned := result.Ours.Tuning; tuned.Failed > 0 {
		failures = append(failures, fmt.Errorf("%d schedules failed; the first was %s", tuned.Failed, tuned.FirstFailure))
	}
	failures = append(failures, b.tuneAwkward(ctx, t, result), b.compare(ctx, result))
	return result, errors.Join(failures...)
}

func (b *bench) newWinner(g *graph.Graph) (w *winner, err error) {
	w = &winner{Settings: spellSettings(g), graph: g}
	if w.compiler, err = compiler.New(g, compiler.Options{Target: b.machine.Info().Target}); err != nil {
		return w, err
	}
	least := w.compiler.Work()
	w.Work = work{Bytes: least.Bytes, Flops: least.Flops, ComputeBound: least.ComputeBound}
	for _, v := range g.Outputs() {
		w.Work.Written += elementsOf(g, v) * int64(v.Type().Bytes())
	}
	return w, nil
}

func (b *bench) tuneAwkward(ctx context.Context, t task, result *row) (err error) {
	if t.awkward == nil {
		return nil
	}
	tuned := func(g *graph.Graph) (*winner, error) {
		if spellSettings(g) == result.Ours.Settings {
			return result.Ours, nil
		}
		w, err := b.newWinner(g)
		if err == nil {
			w.Tuning, err = b.tune(ctx, g, b.awkwardBudget)
		}
		if err != nil {
			return nil, fmt.Errorf("at %s: %w", w.Settings, err)
		}
		return w, nil
	}
	if result.Round, err = tuned(t.round); err == nil {
		result.Awkward, err = tuned(t.awkward)
	}
	return err
}

// compare times the winner in one race with everything that it is compared with.
func (b *bench) compare(ctx context.Context, result *row) error {
	r := &race{machine: b.machine}
	defer r.close()
	g := result.Ours.graph
	inputs := randomInputs(g)
	session, binary, err := r.enterWinner(ctx, result.Ours, inputs)
	if err != nil {
		return err
	}
	var failures []error
	if b.torch != nil {
		failures = append(failures, b.enterTorch(ctx, r, result, binary, inputs))
	}
	if slices.Contains(b.peers, plain) {
		result.Plain, err = r.enterPlain(ctx, session, g)
		failures = append(failures, err)
	}
	for _, w := range []*winner{result.Round, result.Awkward} {
		if w != nil && w != result.Ours {
			_, _, err := r.enterWinner(ctx, w, nil)
			failures = append(failures, err)
		}
	}
	result.Limits, err = r.enterLimits(ctx, result.Ours.Work)
	debug.FreeOSMemory() // now, so that the collector has nothing to do during the race
	return errors.Join(append(failures, err, r.run(ctx))...)
}

func (r *race) enterWinner(ctx context.Context, w *winner, inputs map[string]*tensor.Tensor) (session *measure.Session, binary *measure.Binary, err error) {
	schedule, err := w.compiler.Complete(w.Tuning.Best.Schedule)
	if err != nil {
		return nil, nil, err
	}
	program, err := w.compiler.Lower(schedule)
	if err != nil {
		return nil, nil, err
	}
	if session, err = r.open(ctx, w.graph, inputs); err == nil {
		w.Time, binary, err = r.enter(ctx, session, r.machine, program, "autotune")
	}
	return session, binary, err
}

// randomInputs are the data that every side of a row is given.
func randomInputs(g *graph.Graph) map[string]*tensor.Tensor {
	rng, inputs := rand.New(rand.NewPCG(1, 2)), map[string]*tensor.Tensor{}
	for _, v := range g.Inputs() {
		t := tensor.For(g, v)
		lo, hi, ranged := v.Range()
		if v.IsScalar() {
			lo, hi = v.Default(), v.Default()
		} else if !ranged {
			lo, hi = -1, 1
		}
		for offset := range t.Len() {
			t.SetFloat(offset, lo+(hi-lo)*rng.Float64())
		}
		inputs[v.Name()] = t
	}
	return inputs
}
