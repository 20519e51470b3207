package compiler

import (
	"fmt"
	"math"
	"math/rand/v2"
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
		source := shaped(softmaxShapes[seed%len(softmaxShapes)], []string{"f32", "f64"}[rng.IntN(2)], 2+rng.IntN(8), 5+rng.IntN(30), 5+rng.IntN(30))
		g := parse(t, source)
		c := compilerFor(t, g, "cuda:sm_90")
		s := oddSchedule(c, rng)
		s["online"], s["keep"] = space.Bool(true), space.Bool(false)
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestAnOnlineSweepTreatsInfinitiesAsTwoSweepsDo(t *testing.T) {
	c := compilerFor(t, parse(t, `x = input("x", f32, [size("rows", 6), size("cols", 70)])
output("y", exp(x - x.max(axis=-1, keepdims=True)).sum(axis=-1))`), "cuda:sm_90")
	x, nan, inf := tensor.New(graph.F32, 6, 70), math.NaN(), math.Inf(1)
	for i := range x.Len() {
		x.SetFloat(i, -inf)
	}
	for at, value := range map[int64]float64{70: 5, 209: -1e30, 210: 1, 279: 1, 280: 1, 300: nan, 350: 1, 419: inf} {
		x.SetFloat(at, value)
	}
	for _, online := range []string{"on", "off"} {
		outputs, _, err := c.Simulate(parseSchedule("keep=off,thread_x=32,vector=1,online="+online), []*tensor.Tensor{x}, 0, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := fmt.Sprint(outputs[0].Floats()), fmt.Sprint([]float64{nan, 1, 1, 2, nan, nan}); got != want {
			t.Errorf("online=%s gave %s, want %s", online, got, want)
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
