package compiler

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/workloads"
)

func TestManyRowsStayWithinTheGridsLimits(t *testing.T) {
	c := compilerFor(t, builtin(t, "rowsum", map[string]string{"rows": "262144", "cols": "64"}), "cuda:sm_90")
	launch := must(must(c.Lower(parseSchedule("block_y=4,thread_y=4"))).Plan(nil))[0]
	if launch.Grid != [3]int64{65536, 1, 1} {
		t.Errorf("the grid is %v, want 65536 blocks along x", launch.Grid)
	}
}

func TestMaximaAndClampsFollowNumPy(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	g := parse(t, "x = input('x', f32, [size('rows', 5), size('cols', 3)])\noutput('top', x.max(axis=1))\noutput('clamped', maximum(x, 0))")
	x := tensor.Of(graph.F32, []int64{5, 3}, nan, 1, 2, 1, nan, 2, 1, 2, nan, -inf, -inf, -inf, inf, -1, 0)
	want := fmt.Sprint([]float64{nan, nan, nan, -inf, inf}, []float64{nan, 1, 2, 1, nan, 2, 1, 2, nan, 0, 0, 0, inf, 0, 0})
	for _, target := range bothTargets {
		c := compilerFor(t, g, target)
		for _, s := range samples(c, 0, 8) {
			outputs, _, err := c.Simulate(s, []*tensor.Tensor{x}, 0, 0)
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(outputs[0].Floats(), outputs[1].Floats()); got != want {
				t.Fatalf("%s with %s gave %s, want %s", target, s, got, want)
			}
		}
	}
}

func TestNestedSplitsCountNoElementTwice(t *testing.T) {
	g := parse(t, "output('y', input('x', f32, [size('n', 17), size('cols', 16)]).sum(axis=0))")
	lowered(t, g, "cpu:avx2", "block_k=5,unroll=2")
	lowered(t, g, "cuda:sm_90", "block_k=5,thread_k=1,unroll=2")
	lowered(t, g, "cuda:sm_90", "block_k=5,thread_k=2,unroll=2,combine=atomic")
}

func TestSumsOfAnEmptyTensor(t *testing.T) {
	for axis, launches := range map[int]int{1: 0, 2: 1} {
		g := parse(t, fmt.Sprintf("output('y', input('x', f32, [3, 4, size('n', 0), 5]).sum(axis=%d))", axis))
		for _, target := range bothTargets {
			lowered(t, g, target, "")
			for _, symbolic := range []bool{false, true} {
				o := options(target)
				o.Symbolic = symbolic
				if got := len(must(must(must(New(g, o)).Lower(nil)).Plan(map[string]int64{"n": 0}))); got != launches {
					t.Errorf("axis %d on %s, symbolic %v: %d launches, want %d", axis, target, symbolic, got, launches)
				}
			}
		}
	}
}

func TestIdleThreadsDoNotRace(t *testing.T) {
	lowered(t, parse(t, "output('y', input('x', f32, [size('rows', 4), size('cols', 5)]).sum())"), "cuda:sm_90", "thread_x=32,vector=1")
	lowered(t, builtin(t, "matmul", map[string]string{"m": "33", "n": "33", "k": "33"}), "cuda:sm_90",
		"block_x=32,thread_x=32,tile_x=1,vector=1,block_y=32,thread_y=8,tile_y=4,split_k=32")
}

func TestEveryOrderOfALongSumPasses(t *testing.T) {
	g := builtin(t, "sum", map[string]string{"n": fmt.Sprint(1 << 20)})
	lowered(t, g, "cpu:avx2", "vector=1,thread_x=1,block_x=1048576")
	lowered(t, g, "cuda:sm_90", "combine=atomic")
}

func TestAttentionNeverStoresItsScores(t *testing.T) {
	const head = "n, d = size('n', 70), size('d', 12)\nq, k, v = [input(name, f32, [2, n, d]) for name in ['q', 'k', 'v']]\ns = einsum('hid,hjd->hij', q, k)\n"
	const tail = "\ne = exp(s - s.max(axis=-1, keepdims=True))\noutput('y', matmul(e / e.sum(axis=-1, keepdims=True), v) + q, alias=q)"
	// The second mask hides whole runs at the start of a row, where the running maximum is still minus infinity.
	for _, mask := range []string{"", "s = compute([2, n, n], lambda h, i, j: where(j >= i, s[h, i, j], -inf))"} {
		g := parse(t, head+mask+strings.ReplaceAll(tail, ", alias=q", ""))
		for _, target := range bothTargets {
			if p := must(compilerFor(t, g, target).Lower(nil)); len(p.Kernels) != 1 || scratchOf(p) != 0 {
				t.Errorf("%s needs %d kernels and %d temporaries", target, len(p.Kernels), scratchOf(p))
			}
			lowered(t, g, target, "split_k=16,thread_x=8,vector=2")
		}
		checkSamples(t, parse(t, head+mask+tail), 2, verify.Options{})
	}
}

func TestChainsDoNotGrowExponentially(t *testing.T) {
	for _, layer := range []string{
		"x * x * 0.25 + x * 0.1", "(x + x.T) * 0.5", "x.reshape(18, 2).T.reshape(6, 6)",
		"compute([6, 6], lambda i, j: (x[(i + 1) % 6, j] + x[i, (j + 1) % 6] + x[i, j]) / 3)",
	} {
		g := parse(t, "x = input('x', f32, [6, 6])\n"+strings.Repeat("x = "+layer+"\n", 40)+"output('y', x)")
		if size := len(must(compilerFor(t, g, "cpu:avx2").Lower(nil)).Source); size > 1<<20 {
			t.Errorf("40 layers of %s are %d bytes of source", layer, size)
		}
		lowered(t, g, "cpu:avx2", "")
	}
}

func TestASizeThatWouldWrapInANarrowTensorIsRefused(t *testing.T) {
	const file = "output('y', input('u', u8, [4]) % size('n', 255))"
	parse(t, file)
	_, err := workloads.Parse(t.Context(), "test.star", []byte(file), map[string]string{"n": "256"})
	if err == nil || !strings.Contains(err.Error(), "test.star:1") || !strings.Contains(err.Error(), "256 does not fit in u8") {
		t.Errorf("got %v", err)
	}
}

func TestALiteralIsComparedInTheTensorsOwnPrecision(t *testing.T) {
	for _, elem := range []graph.DType{graph.F16, graph.BF16} {
		c := compilerFor(t, parse(t, fmt.Sprintf("output('y', input('x', %s, [2]) == 0.1)", elem)), "cpu:avx2")
		outputs, _, err := c.Simulate(nil, []*tensor.Tensor{tensor.Of(elem, []int64{2}, 0.1, 0.2)}, 0, 0)
		if err != nil || fmt.Sprint(outputs[0].Floats()) != "[1 0]" {
			t.Errorf("%s: got %v, error %v", elem, outputs, err)
		}
	}
}

func TestRealDataMayMakeOneOutputAllNaN(t *testing.T) {
	g := parse(t, "x = input('x', f32, [3])\noutput('top', x.max())\noutput('y', x * 2)")
	checkSamples(t, g, 0, verify.Options{Inputs: map[string]*tensor.Tensor{"x": tensor.Of(graph.F32, []int64{3}, 1, math.NaN(), 2)}})
}

func TestAnF64IsRoundedTo16BitsOnce(t *testing.T) {
	const tie, nudge = 1 + 0x1p-11, 0x1p-40 // halfway between 1 and the next f16
	g := parse(t, "output('y', input('x', f64, [6]).astype(f16))")
	x := tensor.Of(graph.F64, []int64{6}, tie+nudge, tie, -tie-nudge, tie+0x1p-10-nudge, 65520, math.Inf(-1))
	want := fmt.Sprint([]float64{1 + 0x1p-10, 1, -1 - 0x1p-10, 1 + 0x1p-10, math.Inf(1), math.Inf(-1)})
	for _, target := range bothTargets {
		outputs, _, err := compilerFor(t, g, target).Simulate(nil, []*tensor.Tensor{x}, 0, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(outputs[0].Floats()); got != want {
			t.Errorf("%s gave %s, want %s", target, got, want)
		}
	}
}

func TestADifferenceFromTheMaximumIsNeverFusedHoweverOftenItIsUsed(t *testing.T) {
	g := parse(t, `x = input("x", f32, [4, 64]) * 0.3
d = x - x.max(axis=1, keepdims=True)
output("y", (exp(d) * d).sum(axis=1) + d.sum(axis=1))`)
	for _, target := range bothTargets {
		source := must(compilerFor(t, g, target).Lower(nil)).Source
		if strings.Contains(source, "- greatest") || !strings.Contains(source, "= difference_f32") {
			t.Errorf("%s gives\n%s", target, source)
		}
	}
}

func TestASinglePassReductionUpdatesInPlace(t *testing.T) {
	t.Parallel()
	for source, schedule := range map[string]string{
		`old = input("old", f32, [18])
output("y", input("x", f32, [18, 90]).sum(axis=1) + old, alias=old)`: "block_x=32,block_y=8,thread_x=4,thread_y=8",
		`old = input("old", f32, [19])
output("y", input("x", f32, [19, 90]).sum(axis=1) + old, alias=old)`: "block_x=32,block_y=2,thread_x=4,thread_y=2",
		`old = input("old", f32, [70])
output("y", input("x", f32, [90, 70]).sum(axis=0) + old, alias=old)`: "block_x=16,block_k=16,thread_x=8,thread_k=2",
	} {
		g := parse(t, source)
		c := compilerFor(t, g, "cuda:sm_90")
		for _, stride := range []string{"on", "off"} {
			s := parseSchedule(schedule + ",vector=2,combine=grid,grid_stride=" + stride)
			if err := agrees(c, s, probes(t, g, verify.Options{})); err != nil {
				t.Errorf("%v\n%s", err, source)
			}
		}
	}
}

func TestOnlyTheLastBlockReadsWhatItUpdates(t *testing.T) {
	g := parse(t, `r = input("r", f32, [3, 10])
y = matmul(input("x", f32, [3, 260]), input("w", f32, [260, 10]))
output("y", y + r, alias=r)
output("z", y * r)`)
	lowered(t, g, "cuda:sm_90", "block_k=128,combine=grid,tile_y=1")
}
