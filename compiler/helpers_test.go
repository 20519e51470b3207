package compiler

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

var bothTargets = []string{"cpu:avx2", "cuda:sm_90"}

// setting reads a count from the environment, for the long runs of `make prove`.
func setting(name string, fallback int) int {
	if n, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return n
	}
	return fallback
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// holding lists the cases that are true, in order.
func holding(cases map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(cases)), func(c string) bool { return !cases[c] })
}

func parse(t testing.TB, source string) *graph.Graph {
	t.Helper()
	g, err := workloads.Parse(t.Context(), "test.star", []byte(source), nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	return g
}

func builtin(t testing.TB, name string, set map[string]string) *graph.Graph {
	t.Helper()
	return must(workloads.Load(t.Context(), name, set))
}

func options(target string) Options {
	o := Options{Target: must(ParseTarget(target))}
	if !o.Target.IsCUDA() {
		o.Target.Processors = 2
	}
	return o
}

func compilerFor(t testing.TB, g *graph.Graph, target string) *Compiler {
	t.Helper()
	return must(New(g, options(target)))
}

// onRandomCore compiles g for AVX2 or AVX-512, at times with symbolic sizes.
func onRandomCore(g *graph.Graph, rng *rand.Rand) *Compiler {
	o := options(anyOf(rng, "cpu:avx512", "cpu:avx2"))
	o.Symbolic = rng.IntN(4) == 0
	return must(New(g, o))
}

// before is the compiler of the same graph at the tier below that one.
func before(c *Compiler, tier fuse.Tier) *Compiler {
	for c.fused.Tier >= tier {
		c = must(c.plainer())
	}
	return c
}

// withoutHelpers is the source of a CPU's kernels alone.
func withoutHelpers(p *Program) string { return p.Source[strings.Index(p.Source, "void task_of"):] }

func parseSchedule(text string) space.Schedule { return must(space.ParseSchedule(text)) }

// probes returns nil for a graph whose reference is all NaN.
func probes(t testing.TB, g *graph.Graph, o verify.Options) []*verify.Case {
	t.Helper()
	cases, err := verify.Cases(t.Context(), g, o)
	if err != nil && !errors.Is(err, verify.ErrVerifiesNothing) {
		t.Fatal(err)
	}
	return cases
}

// lowerChecked lowers s for the kernels of c itself, so that c can simulate the result.
func (c *Compiler) lowerChecked(s space.Schedule) (*ir.Module, error) {
	chosen, err := c.chooseOwn(s)
	if err != nil {
		return nil, err
	}
	return chosen.lowerChecked()
}

// agrees simulates s on every case, and compares with the reference.
func agrees(c *Compiler, s space.Schedule, cases []*verify.Case) error {
	var m *ir.Module
	chosen, err := c.choose(s)
	if err == nil {
		before := pooledNodes(chosen.by)
		if m, err = chosen.lowerChecked(); pooledNodes(chosen.by) != before {
			err = errors.New("lowering changed the compiler, which goroutines share")
		}
	}
	if err == nil {
		err = moduleAgrees(chosen.by, m, c.graph, cases)
	}
	if err != nil {
		return fmt.Errorf("--target %s --schedule %s\n%w", c.target, s, err)
	}
	return nil
}

func pooledNodes(c *Compiler) int {
	return reflect.ValueOf(c.fused).Elem().FieldByName("inliner").Elem().FieldByName("members").Len()
}

func moduleAgrees(c *Compiler, m *ir.Module, g *graph.Graph, cases []*verify.Case) error {
	for _, probe := range cases {
		outputs, _, err := c.simulate(m, g, probe.Inputs, probe.Key, probe.Offset)
		if err == nil {
			_, err = probe.Check(outputs)
		}
		if err != nil {
			return fmt.Errorf("on %s: %w", probe.Name, err)
		}
	}
	return nil
}

// samples is the default schedule and n others.
func samples(c *Compiler, seed uint64, n int) []space.Schedule {
	rng, schedules := rand.New(rand.NewPCG(seed, 1)), []space.Schedule{c.Default()}
	for range n {
		schedules = append(schedules, c.Space().Sample(rng))
	}
	return schedules
}

// checkSamples holds n schedules of g on both targets to the reference.
func checkSamples(t *testing.T, g *graph.Graph, n int, o verify.Options) {
	t.Helper()
	cases := probes(t, g, o)
	if len(cases) == 0 {
		t.Fatal("the reference verifies nothing")
	}
	for _, target := range bothTargets {
		c := compilerFor(t, g, target)
		for _, s := range samples(c, 0, n) {
			if err := agrees(c, s, cases); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// checkOddSchedules holds an odd schedule on each target to the reference, at times with symbolic sizes. Adjust may change the schedule.
func checkOddSchedules(t *testing.T, source string, rng *rand.Rand, o verify.Options, adjust func(*Compiler, space.Schedule) space.Schedule) {
	t.Helper()
	g := parse(t, source)
	cases := probes(t, g, o)
	for _, target := range bothTargets {
		lowering := options(target)
		lowering.Symbolic = rng.IntN(4) == 0
		c := must(New(g, lowering))
		s := oddSchedule(c, rng)
		if adjust != nil {
			s = adjust(c, s)
		}
		if err := agrees(c, s, cases); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", o.Seed, lowering.Symbolic, err, source)
		}
	}
}

// checkFamily does so for count seeded graphs of a family.
func checkFamily(t *testing.T, count int, stream uint64, family func(*rand.Rand) string) {
	t.Helper()
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), stream))
		checkOddSchedules(t, family(rng), rng, verify.Options{Seed: int64(seed)}, nil)
	}
}
