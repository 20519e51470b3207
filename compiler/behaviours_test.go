package compiler

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/workloads"
)

const doubling = "x = input('x', f32, [size('n', %d)])\noutput('y', x * 2)"

func scratchOf(p *Program) (count int) {
	for _, param := range p.Params {
		if param.Role == RoleScratch {
			count++
		}
	}
	return count
}

// lowered is the checked IR of a schedule that agrees with the reference.
func lowered(t *testing.T, g *graph.Graph, target, schedule string) *ir.Module {
	t.Helper()
	c := compilerFor(t, g, target)
	if err := agrees(c, parseSchedule(schedule), probes(t, g, verify.Options{})); err != nil {
		t.Fatal(err)
	}
	return must(c.lowerChecked(parseSchedule(schedule)))
}

func TestF21_AGraphThatNoKernelCanComputeIsCutIntoSegments(t *testing.T) {
	const square = "n = size('n', 33)\nx = input('x', f32, [n, n])\n"
	for body, kernels := range map[string]int{
		"output('y', x - x.mean(axis=1, keepdims=True))":                           1,
		"output('y', x.max(axis=1) - x.min(axis=1))":                               1,
		"output('y', maximum(matmul(x, x) + 1, 0))":                                1,
		"output('h', x + 1)\noutput('y', x / x.sum(axis=1, keepdims=True))":        1,
		"output('y', matmul(matmul(x, x), x))":                                     2,
		"output('y', x.sum(axis=0, keepdims=True) + x.sum(axis=1, keepdims=True))": 2,
		"output('x', x.T, alias=x)":                                                2,
	} {
		g := parse(t, square+body)
		p := must(compilerFor(t, g, "cpu:avx2").Lower(nil))
		if len(p.Kernels) != kernels || (scratchOf(p) > 0) != (kernels > 1) {
			t.Errorf("%s: %d kernels and %d temporaries, want %d, with temporaries only across a cut", body, len(p.Kernels), scratchOf(p), kernels)
		}
		checkSamples(t, g, 2, verify.Options{})
	}
}

func TestP12_ABroadcastOfAGridReductionIsCut(t *testing.T) {
	g := parse(t, "x = input('x', f32, [size('n', 70000)])\noutput('y', x - x.mean())")
	if launches := lowered(t, g, "cuda:sm_90", "block_x=4096,combine=grid").Launches(); len(launches) != 2 || launches[0].Grid[1].Int != 18 {
		t.Errorf("want a grid reduction over 18 blocks and then a second launch, got %d launches", len(launches))
	}
}

func TestF22_AGraphPrintsAsMathTransformsAndSource(t *testing.T) {
	g := builtin(t, "rowsum", map[string]string{"rows": "64", "cols": "1000"})
	c, s := compilerFor(t, g, "cuda:sm_90"), parseSchedule("thread_x=96,vector=4,block_y=1,thread_y=1")
	for text, want := range map[string]string{
		g.Math(false):                    "sum",
		must(c.Explain(s, "transforms")): "k<1000 -> serial 3 x thread 96 x vector 4, with a guarded tail",
		must(c.Explain(s, "loops")):      "thread k_thread<96",
		must(c.Explain(s, "passes")):     "== barriers",
		must(c.Lower(s)).Source:          "__global__",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestC12_ArraysAreFlat(t *testing.T) {
	g := builtin(t, "matmul", map[string]string{"m": "16", "n": "16", "k": "16"})
	arrays := 0
	ir.Walk(lowered(t, g, "cuda:sm_90", "registerize=off,tile_y=4,tile_x=2,vector=2,thread_x=4,thread_y=4").Body, func(s ir.Stmt) bool {
		if alloc, ok := s.(*ir.Alloc); ok && alloc.Buffer.Memory == ir.Private {
			if arrays++; len(alloc.Buffer.Shape) != 1 || !alloc.Buffer.Shape[0].IsInt(16) {
				t.Errorf("%s is not 4 x 4 elements in one dimension", alloc.Buffer.Name)
			}
		}
		return true
	})
	if arrays == 0 {
		t.Error("the tile has no array")
	}
}

// The simulator refuses any read outside a buffer, and here the guards are all that keep these inside.
func TestC16_ALoadNeverLeavesItsGuard(t *testing.T) {
	for _, element := range []string{"where(i < n, x[i], 0)", "where(i >= 8, x[i - 8] * x[i - 8], 1)", "where(i >= 5, reduce_sum([n], lambda r: x[minimum(i - 5, n - 1)] * x[r]), 0)"} {
		g := parse(t, "n = size('n', 20)\nx = input('x', f32, [n])\noutput('y', compute([n + 8], lambda i: "+element+"))")
		checkSamples(t, g, 12, verify.Options{})
	}
}

func TestC17_ASplitThatDoesNotDivideGuardsItsTail(t *testing.T) {
	launch := lowered(t, parse(t, fmt.Sprintf(doubling, 1000)), "cuda:sm_90", "block_x=96,thread_x=96,vector=1").Launches()[0]
	if !launch.Grid[0].IsInt(11) || !launch.Block[0].IsInt(96) {
		t.Errorf("launched %d blocks of %d, want 11 of 96", launch.Grid[0].Int, launch.Block[0].Int)
	}
}

func TestC20_ThePaddedExtentDecidesTheIndexWidth(t *testing.T) {
	for _, test := range []struct {
		n      int64
		narrow bool
	}{{1 << 30, true}, {1<<31 - 1, false}, {1<<31 + 1, false}} {
		g := parse(t, fmt.Sprintf(doubling, test.n))
		for _, target := range bothTargets {
			m := must(compilerFor(t, g, target).lowerChecked(parseSchedule("block_x=1536,thread_x=96,vector=4")))
			if m.Launches()[0].Narrow != test.narrow {
				t.Errorf("%d elements on %s: 32-bit indices are %v, want %v", test.n, target, !test.narrow, test.narrow)
			}
		}
	}
}

// Of four elements from an odd place, only the middle two are an aligned pair.
func TestC21_AVectorAccessIsContiguousAlignedAndInBounds(t *testing.T) {
	for element, widest := range map[string]int{"x[i, j]": 4, "x[i, j + 2]": 2, "x[i, j + 1]": 2, "x[i, 2 * j]": 1} {
		g := parse(t, "x = input('x', f32, [size('rows', 8), 136])\noutput('y', compute([8, 66], lambda i, j: "+element+"))")
		got := 0
		ir.WalkExprs(lowered(t, g, "cuda:sm_90", "vector=4").Body, func(e *ir.Expr) bool {
			if e.Op == ir.Load {
				got = max(got, e.Type.Lanes)
			}
			return true
		})
		if got != widest {
			t.Errorf("%s is read %d elements at a time, want %d", element, got, widest)
		}
	}
}

func TestC25_OneSymbolicProgramServesManySizes(t *testing.T) {
	for _, name := range []string{"saxpy", "sum", "softmax", "matmul", "transpose", "attention"} {
		for _, target := range bothTargets {
			g, o := shrunk(t, name, "f32", 5, 19, 37), options(target)
			o.Symbolic = true
			c := must(New(g, o))
			for _, s := range samples(c, 0, 1) {
				m := must(c.lowerChecked(s))
				for _, extents := range [][]int64{{1}, {3, 70, 5}, {2, 3, 161}} {
					other := shrunk(t, name, "f32", extents...)
					if err := moduleAgrees(c, m, other, probes(t, other, verify.Options{})); err != nil {
						t.Fatalf("%s on %s at %v with %s: %v", name, target, other.Sizes(), s, err)
					}
				}
			}
		}
	}
}

func TestC25_LaunchExtentsAreWorkedOutAtTheCall(t *testing.T) {
	o := options("cuda:sm_90")
	o.Symbolic = true
	p := must(must(New(parse(t, fmt.Sprintf(doubling, 1000)), o)).Lower(parseSchedule("block_x=128,thread_x=128,vector=1")))
	for n, want := range map[int64][]int64{0: nil, 5: {1}, 5000: {40}} {
		var blocks []int64
		for _, launch := range must(p.Plan(map[string]int64{"n": n})) {
			blocks = append(blocks, launch.Grid[0])
		}
		if !slices.Equal(blocks, want) {
			t.Errorf("n=%d launches %v blocks, want %v", n, blocks, want)
		}
	}
	if _, err := p.Plan(map[string]int64{"n": 1 << 40}); err == nil || !strings.Contains(err.Error(), "2147483647") {
		t.Errorf("a grid past the limit gave %v", err)
	}
}

func TestC23_TheSameScheduleGivesTheSameBytesOnAnyGoroutine(t *testing.T) {
	for _, target := range bothTargets {
		sources := make([]string, 4)
		shared := compilerFor(t, builtin(t, "attention", nil), target)
		var group sync.WaitGroup
		for i := range sources {
			c := shared
			if i%2 == 0 {
				c = compilerFor(t, builtin(t, "attention", nil), target)
			}
			group.Go(func() { sources[i] = must(c.Lower(nil)).Source })
		}
		if group.Wait(); len(slices.Compact(sources)) != 1 {
			t.Errorf("the sources for %s differ", target)
		}
	}
}

func TestIllegalSchedulesNameTheKnobAndTheRule(t *testing.T) {
	c := compilerFor(t, builtin(t, "matmul", nil), "cuda:sm_90")
	for schedule, want := range map[string]string{
		"thread_x=64,thread_y=32": "at most 1024 threads",
		"unroll=65536":            "unroll=65536",
		"vector=3":                "power of two",
		"block_x=0":               "block_x=0: use a whole number from 1",
		"block_x=1.5":             "block_x",
		"split_k=1024":            "shared memory",
		"unroll=on":               "cannot be on",
		"blok_x=64":               "block_x",
		"combine=sideways":        "launch, grid",
	} {
		_, err := c.Lower(parseSchedule(schedule))
		if illegal := (*IllegalError)(nil); !errors.As(err, &illegal) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want an illegal schedule naming %q", schedule, err, want)
		}
	}
}

func TestDeterministicRulesOutAtomics(t *testing.T) {
	g, o := builtin(t, "sum", nil), options("cuda:sm_90")
	for schedule, want := range map[string]bool{"combine=atomic": false, "combine=grid": true, "combine=launch": true} {
		if got := must(must(New(g, o)).Lower(parseSchedule(schedule))).Deterministic; got != want {
			t.Errorf("%s is deterministic: %v, want %v", schedule, got, want)
		}
	}
	o.Deterministic = true
	if _, err := must(New(g, o)).Lower(parseSchedule("combine=atomic")); err == nil {
		t.Error("a deterministic compiler lowered atomic adds")
	}
}

func TestEverySpaceHasTheCommonKnobs(t *testing.T) {
	for _, name := range workloads.Names() {
		for _, target := range bothTargets {
			s := compilerFor(t, builtin(t, name, nil), target).Default()
			for _, alternatives := range [][]string{{"block_x", "block_y"}, {"thread_x"}, {"vector"}, {"unroll"}, {"registerize"}} {
				if !slices.ContainsFunc(alternatives, func(knob string) bool { _, ok := s[knob]; return ok }) {
					t.Errorf("%s on %s has no %v", name, target, alternatives)
				}
			}
		}
	}
}

func TestWorkCountsBytesOnceAndOperationsOfContractions(t *testing.T) {
	for name, want := range map[string]Work{
		"saxpy":     {Bytes: 3 * 4 << 24},
		"matmul":    {Bytes: 3 * 4 << 20, Flops: 2 << 30, ComputeBound: true},
		"attention": {Bytes: 4 * 4 * 8 * 512 * 64, Flops: 2 * 2 * 8 * 512 * 512 * 64, ComputeBound: true},
	} {
		if got := compilerFor(t, builtin(t, name, nil), "cpu:avx2").Work(); got != want {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
}
