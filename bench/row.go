package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync"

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
	// Unsplit is the fastest untuned schedule in plain arithmetic, for a winner that multiplies in TF32 halves.
	Unsplit  *side   `json:"unsplit,omitempty"`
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
	r := &race{machine: b.machine}
	defer r.close()
	track := sync.OnceValues(func() (track, error) { return r.lay(ctx, t.main) })
	if b.onGPU() { // the processor can work out the reference meanwhile, and disturb nothing
		go func() { _, _ = track() }()
	}
	result.Ours.Tuning, err = b.tune(ctx, t.main, b.budget, b.trialsFor(result.Ours.Work))
	if err != nil && !b.onGPU() {
		return result, err
	}
	laid, trackErr := track() // on a GPU it is under way, and must end before the race is closed
	if err := cmp.Or(err, trackErr); err != nil {
		return result, err
	}
	var failures []error
	if tuned := result.Ours.Tuning; tuned.Failed > 0 {
		failures = append(failures, fmt.Errorf("%d schedules failed; the first was %s", tuned.Failed, tuned.FirstFailure))
	}
	failures = append(failures, b.tuneAwkward(ctx, t, result), b.compare(ctx, r, laid, result))
	return result, errors.Join(failures...)
}

// trialsFor gives products on a GPU more, as their spaces are far larger and their trials cheaper to check.
func (b *bench) trialsFor(w work) int {
	if b.onGPU() && w.ComputeBound && b.trials > 1 {
		return 3 * b.trials
	}
	return b.trials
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
			w.Tuning, err = b.tune(ctx, g, b.awkwardBudget, b.trials)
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
func (b *bench) compare(ctx context.Context, r *race, on track, result *row) error {
	binary, err := r.enterWinner(ctx, on.session, result.Ours)
	if err != nil {
		return err
	}
	var failures []error
	if b.torch != nil {
		failures = append(failures, b.enterTorch(ctx, r, result, binary, on.inputs))
	}
	if slices.Contains(b.peers, plain) {
		result.Plain, err = r.enterPlain(ctx, on.session, result.Ours.graph)
		failures = append(failures, err)
	}
	var unsplit []*side
	if splitsOperands(result.Ours.Tuning.Best.Schedule) {
		unsplit, err = r.enterUnsplit(ctx, on.session, result.Ours.compiler)
		failures = append(failures, err)
	}
	for _, w := range []*winner{result.Round, result.Awkward} {
		if w != nil && w != result.Ours {
			session, err := r.open(ctx, w.graph, nil)
			if err == nil {
				_, err = r.enterWinner(ctx, session, w)
			}
			failures = append(failures, err)
		}
	}
	result.Limits, err = r.enterLimits(ctx, result.Ours.Work, result.Type)
	debug.FreeOSMemory() // now, so that the collector has nothing to do during the race
	failures = append(failures, err, r.run(ctx))
	result.Unsplit = fastestOf(unsplit...)
	return errors.Join(failures...)
}

// A track is the data that every side of a row is given, and a session that knows the answers.
type track struct {
	inputs  map[string]*tensor.Tensor
	session *measure.Session
}

func (r *race) lay(ctx context.Context, g *graph.Graph) (t track, err error) {
	t.inputs = randomInputs(g)
	t.session, err = r.open(ctx, g, t.inputs)
	return t, err
}

func (r *race) enterWinner(ctx context.Context, session *measure.Session, w *winner) (binary *measure.Binary, err error) {
	program, err := w.compiler.Lower(w.Tuning.Best.Schedule)
	if err == nil {
		w.Time, binary, err = r.enter(ctx, session, r.machine, program, "autotune")
	}
	return binary, err
}

func randomInputs(g *graph.Graph) map[string]*tensor.Tensor {
	rng, inputs := rand.New(rand.NewPCG(1, 2)), map[string]*tensor.Tensor{}
	for _, v := range g.Inputs() {
		t := tensor.For(g, v)
		lo, hi, ranged := v.Range()
		if v.IsScalar() {
			lo, hi = v.Default(), v.Default()
		} else if least, greatest := tensor.Limits(t.Type); !ranged && !t.Type.IsFloat() {
			lo, hi = float64(max(least, -128)), float64(min(greatest, 255)+1)
		} else if !ranged {
			lo, hi = -1, 1
		}
		for offset := range t.Len() {
			x := lo + (hi-lo)*rng.Float64()
			if !t.Type.IsFloat() {
				x = math.Floor(x)
			}
			t.SetFloat(offset, x)
		}
		inputs[v.Name()] = t
	}
	return inputs
}
