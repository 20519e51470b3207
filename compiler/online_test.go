package compiler

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

var softmaxShapes = []string{
	`x = input("x", t, [m, n * k], range=(-30, 30))
e = exp(x - x.max(axis=-1, keepdims=True))
output("y", e / e.sum(axis=-1, keepdims=True))`,
	`x = input("x", t, [2, m, n + k]) * 0.3 + input("bias", t, [n + k])
top = x.max(axis=-1, keepdims=True)
output("y", top + log(exp(x - top).sum(axis=-1, keepdims=True)))`,
	`x = input("x", t, [m, n * k])
x = compute(x.shape, lambda i, j: where(j >= i, x[i, j] + j / 8, -1e30))
x = x - x.max(axis=-1, keepdims=True)
output("y", x - log(exp(x).sum(axis=-1, keepdims=True)))`,
}

func TestOnlineSweepsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 80) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 5))
		shape, elem := softmaxShapes[seed%len(softmaxShapes)], []string{"f32", "f64", "bf16"}[rng.IntN(3)]
		rows, length := 2+rng.IntN(8), 5+rng.IntN(30)
		if seed%2 == 0 { // a CPU has the knob only for long rows, and more than three of those would be cut apart
			rows, length = 1+rng.IntN(2), 8192+rng.IntN(3000)
			shape = strings.ReplaceAll(shape, "n * k", "n + k")
		}
		checkOddSchedules(t, shaped(shape, elem, rows, length, 5+rng.IntN(30)), rng, verify.Options{Seed: int64(seed)}, func(c *Compiler, s space.Schedule) space.Schedule {
			if _, offered := s["online"]; offered != (c.target.IsCUDA() || seed%2 == 0) {
				t.Fatalf("case %d has the schedule %s", seed, s)
			} else if offered {
				s["online"] = space.Bool(true)
			}
			if _, offered := s["keep"]; offered {
				s["keep"] = space.Bool(false)
			}
			return s
		})
	}
}

func TestAnOnlineSweepTreatsInfinitiesAsTwoSweepsDo(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for target, cols := range map[string]int64{"cuda:sm_90": 70, "cpu:avx2": 8200} {
		c := compilerFor(t, parse(t, fmt.Sprintf(`x = input("x", f32, [6, %d])
output("y", exp(x - x.max(axis=-1, keepdims=True)).sum(axis=-1))`, cols)), target)
		x := tensor.New(graph.F32, 6, cols)
		for i := range x.Len() {
			x.SetFloat(i, -inf)
		}
		for at, value := range map[int64]float64{cols: 5, 3*cols - 1: -1e30, 3 * cols: 1, 4*cols - 1: 1, 4 * cols: 1, 4*cols + 20: nan, 5 * cols: 1, 6*cols - 1: inf} {
			x.SetFloat(at, value)
		}
		for _, online := range []bool{true, false} {
			s := parseSchedule("thread_x=32")
			if s["online"] = space.Bool(online); c.target.IsCUDA() {
				s["keep"], s["vector"] = space.Bool(false), space.Int(1)
			}
			outputs, _, err := c.Simulate(s, []*tensor.Tensor{x}, 0, 0)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := fmt.Sprint(outputs[0].Floats()), fmt.Sprint([]float64{nan, 1, 1, 2, nan, nan}); got != want {
				t.Errorf("%s on %s gave %s, want %s", s, target, got, want)
			}
		}
	}
}

func TestACPUTriesLongRowsOnlineEarlyAndTheLongestFirst(t *testing.T) {
	for _, want := range []struct {
		workload, cols string
		first, tried   bool
	}{{"cross_entropy", "4096", false, false}, {"cross_entropy", "32000", false, true}, {"softmax", "32000", false, false}, {"softmax", "128000", true, true}} {
		c := compilerFor(t, builtin(t, want.workload, map[string]string{"cols": want.cols}), "cpu:avx512")
		online := func(s space.Schedule) bool { return s["online"].Bool() }
		if online(c.Default()) != want.first || slices.ContainsFunc(c.Alternatives(), online) != want.tried {
			t.Errorf("%v has the default %s, and the alternatives %v", want, c.Default(), c.Alternatives())
		}
	}
}

func TestOnlineAloneIsNotCancelledByAKeptRow(t *testing.T) {
	g := builtin(t, "softmax", map[string]string{"rows": "4096", "cols": "8192"})
	for _, target := range bothTargets {
		c := compilerFor(t, g, target)
		if transforms := must(c.Explain(parseSchedule("online=on"), "transforms")); !c.Default()["keep"].Bool() || !strings.Contains(transforms, "in one sweep") {
			t.Errorf("%s has the default %s, and online=on gives\n%s", target, c.Default(), transforms)
		}
	}
}

func TestALongRowOfLogitsIsReadOnce(t *testing.T) {
	c := compilerFor(t, builtin(t, "cross_entropy", map[string]string{"cols": "32768"}), "cuda:sm_90")
	sweeps := func(schedule string) int {
		return strings.Count(must(c.Lower(parseSchedule(schedule))).Source, "load_f32x4(&logits[")
	}
	if once, twice := sweeps(""), sweeps("online=off"); once == 0 || twice != 2*once {
		t.Errorf("the default has %d wide loads, and online=off %d", once, twice)
	}
}

func TestANaNReachesEveryResultOfASoftmaxAndItsMaximum(t *testing.T) {
	const start = `x = input("x", f32, [size("rows", 2), size("cols", 40)])
top = x.max(axis=-1)
total = exp(x - top.reshape(x.shape[0], 1)).sum(axis=-1)
`
	x := tensor.New(graph.F32, 2, 40)
	x.SetFloat(17, math.NaN())
	const want = "[NaN 40]"
	for _, result := range []string{"top + total", "where(total > 0, total, top)"} {
		outputs, _, err := compilerFor(t, parse(t, start+`output("y", `+result+")"), "cpu:avx2").Simulate(nil, []*tensor.Tensor{x}, 0, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(outputs[0].Floats()); got != want {
			t.Errorf("%s is %s, want %s", result, got, want)
		}
	}
}
