package gpu

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/ircheck"
	"github.com/autotune/autotune/compiler/internal/irtest"
	"github.com/autotune/autotune/compiler/internal/irtext"
	"github.com/autotune/autotune/compiler/internal/sim"
	"github.com/autotune/autotune/internal/tensor"
)

type pass = func(*ir.Module) (*ir.Module, error)

var testLimits = Limits{Threads: 1024, Block: [3]int64{1024, 1024, 64}, Grid: [3]int64{1<<31 - 1, 65535, 65535}}

var pipeline = []struct {
	name string
	run  pass
}{
	{"validate", Validate},
	{"place", Place},
	{"name", Name},
	{"crosstalk", CrossTalk},
	{"predicates", Predicates},
	{"launches", func(m *ir.Module) (*ir.Module, error) { return Launches(m, testLimits) }},
	{"atomics", Atomics},
	{"collectives", Collectives},
	{"layout", func(m *ir.Module) (*ir.Module, error) { return Layout(m, Alignment, 99<<10) }},
	{"barriers", Barriers},
}

// through runs the pipeline up to the pass called last, but for those to skip.
// Each result must be well formed, and each error a refusal.
func through(t testing.TB, last string, skip ...string) pass {
	return func(m *ir.Module) (*ir.Module, error) {
		for _, p := range pipeline {
			if !slices.Contains(skip, p.name) {
				next, err := p.run(m)
				if refusal := new(RefusalError); errors.As(err, &refusal) && next == nil {
					return nil, err
				} else if err != nil {
					t.Errorf("%s failed without a refusal: %v", p.name, err)
					return nil, err
				}
				if err := ircheck.Check(next); err != nil {
					t.Errorf("after %s: %v\n%s", p.name, err, irtext.Print(next))
				}
				m = next
			}
			if p.name == last {
				break
			}
		}
		return m, nil
	}
}

func lower(t testing.TB, text string, skip ...string) *ir.Module {
	t.Helper()
	m, err := through(t, "barriers", skip...)(irtest.Parse(t, text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return m
}

type sizes map[string]int64

// outcome is what the buffers of a module hold after a run.
type outcome map[string][]float64

// execute runs m twice on one workspace, with its blocks in the order that seed picks. Buffers
// start as the same small non-zero integers every time, so that sums are exact in any order.
func execute(m *ir.Module, given sizes, seed uint64) (outcome, sim.Stats, error) {
	args := sim.Args{Buffers: map[*ir.Buffer][]byte{}, Scalars: map[*ir.Var]sim.Scalar{}}
	tensors := map[string]*tensor.Tensor{}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, p := range m.Params {
		if p.Var != nil {
			args.Scalars[p.Var] = sim.Scalar{Int: given[p.Var.Name], Float: 2}
			continue
		}
		data := tensor.New(p.Buffer.Elem, evaluate(p.Buffer.Len(), given))
		for i := range data.Len() {
			data.SetInt(i, 1+rng.Int64N(7))
		}
		tensors[p.Buffer.Name], args.Buffers[p.Buffer] = data, data.Data
	}
	stats, err := sim.Run(m, args, sim.Options{CUDA: true, Seed: seed, Repeat: 1})
	result := outcome{}
	for name, data := range tensors {
		result[name] = data.Floats()
	}
	return result, stats, err
}

func evaluate(e *ir.Expr, given sizes) int64 {
	switch e.Op {
	case ir.Const:
		return e.Int
	case ir.Ref:
		return given[e.Var.Name]
	}
	return ir.EvalInt(e.Op, evaluate(e.Args[0], given), evaluate(e.Args[1], given))
}

// agree requires lowered to run without a fault and to compute what reference does serially.
func agree(t testing.TB, lowered, reference *ir.Module, given sizes) {
	t.Helper()
	want, _, err := execute(reference, given, 0)
	if err != nil {
		t.Fatalf("the reference: %v", err)
	}
	for _, seed := range []uint64{0, 7} {
		got, _, err := execute(lowered, given, seed)
		if err != nil {
			t.Fatalf("with %v: %v\n%s", given, err, irtext.Print(lowered))
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if !slices.Equal(got[name], want[name]) {
				t.Fatalf("with %v, %s = %v, want %v\n%s", given, name, got[name], want[name], irtext.Print(lowered))
			}
		}
	}
}

// computes lowers nest and holds it against the serial program reference; both get the header.
func computes(t testing.TB, header, nest, reference string, given ...sizes) *ir.Module {
	t.Helper()
	lowered := lower(t, header+"\n"+nest)
	if len(given) == 0 {
		given = []sizes{nil}
	}
	for _, g := range given {
		agree(t, lowered, irtest.Parse(t, header+"\n"+reference), g)
	}
	return lowered
}

func count[S ir.Stmt](body []ir.Stmt) int {
	n := 0
	ir.Walk(body, func(s ir.Stmt) bool {
		if _, ok := s.(S); ok {
			n++
		}
		return true
	})
	return n
}

func wantCount[S ir.Stmt](t *testing.T, m *ir.Module, want int) {
	t.Helper()
	if got := count[S](m.Body); got != want {
		t.Errorf("%d of %T, want %d:\n%s", got, *new(S), want, irtext.Print(m))
	}
}

// runCases compares the IR after the pass called last with the cases of a file. Whatever is
// accepted must also go through the rest of the pipeline and pass check at several sizes.
func runCases(t *testing.T, file, last string, check func(input, lowered *ir.Module, given sizes) error) {
	irtest.Run(t, "testdata/"+file, func(m *ir.Module) (*ir.Module, error) {
		shown, err := through(t, last)(m)
		if err != nil || check == nil {
			return shown, err
		}
		lowered, err := through(t, "barriers")(m)
		for _, given := range []sizes{{"n": 5, "m": 3}, {"n": 2, "m": 40}, {"n": 0, "m": 1}} {
			if err == nil {
				err = check(m, lowered, given)
			}
		}
		if err != nil {
			t.Errorf("%v\nin:\n%s", err, irtext.Print(m))
		}
		return shown, nil
	})
}

func faultless(_, lowered *ir.Module, given sizes) error {
	_, _, err := execute(lowered, given, 3)
	return err
}

func sameAsSerial(input, lowered *ir.Module, given sizes) error {
	want, _, serialErr := execute(input, given, 0)
	got, _, err := execute(lowered, given, 3)
	if err = errors.Join(serialErr, err); err == nil && !maps.EqualFunc(got, want, slices.Equal) {
		return errors.New("the kernel's result differs from the serial one")
	}
	return err
}

func TestValidate(t *testing.T)   { runCases(t, "validate.txt", "validate", nil) }
func TestPlace(t *testing.T)      { runCases(t, "place.txt", "place", sameAsSerial) }
func TestName(t *testing.T)       { runCases(t, "name.txt", "name", sameAsSerial) }
func TestCrossTalk(t *testing.T)  { runCases(t, "crosstalk.txt", "crosstalk", faultless) }
func TestPredicates(t *testing.T) { runCases(t, "predicate.txt", "predicates", faultless) }
func TestLaunches(t *testing.T)   { runCases(t, "launch.txt", "launches", sameAsSerial) }
func TestAtomics(t *testing.T)    { runCases(t, "atomic.txt", "barriers", sameAsSerial) }
func TestBarriers(t *testing.T)   { runCases(t, "barrier.txt", "barriers", faultless) }

func TestCollectivesAsText(t *testing.T) { runCases(t, "collective.txt", "barriers", faultless) }
