package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// filterShapes have k channels of m x n results. Their windows are taps x taps, with a stride and a dilation.
var filterShapes = []string{
	`x, w = pad(input("x", t, [k, reach(m) - 2, reach(n) - 2]), [(0, 0), (1, 1), (1, 1)]), input("w", t, [k, taps, taps])
output("y", compute([k, m, n], lambda c, i, j: reduce_sum([taps, taps], lambda r, s: x[c, at(i, r), at(j, s)] * w[c, r, s]) + j))`,
	`x, w = pad(input("x", t, [reach(k) - 2, reach(m) - 2, n]), [(1, 1), (1, 1), (0, 0)]), input("w", t, [taps, taps, n])
output("y", compute([k, m, n], lambda i, j, c: reduce_sum([taps, taps], lambda r, s: x[at(i, r), at(j, s), c] * w[r, s, c])))`,
	`x, w = input("x", t, [k, reach(m), reach(n)]), input("w", t, [k, taps, taps])
output("y", compute([m, n], lambda i, j: reduce_max([k, taps, taps], lambda c, r, s: maximum(x[c, at(i, r), at(j, s)], 1) + w[c, r, s] * (i - r))))`,
	`x, w = pad(input("x", t, [k, at(m - 1, taps + 5), n]), [(0, 0), (1, 0), (0, 0)]), input("w", t, [taps + 6, n])
output("y", compute([k, m, n], lambda b, i, c: reduce_sum([taps + 6], lambda r: x[b, at(i, r), c] * w[r, c])))`,
	`x = input("x", t, [reach(m), reach(n)])
near = lambda i, j, r, s: abs(x[at(i, r), at(j, s)] - x[i, j]) < 1
output("count", compute([m, n], lambda i, j: reduce_sum([taps, taps], lambda r, s: near(i, j, r, s))))
output("total", compute([m, n], lambda i, j: reduce_sum([taps, taps], lambda r, s: where(near(i, j, r, s), x[at(i, r), at(j, s)], 0))))`,
}

func filter(shape, taps, stride, dilation int) string {
	return fmt.Sprintf("taps = %d\nat = lambda i, r: %d * i + %d * r\nreach = lambda count: at(count - 1, taps - 1) + 1\n%s", taps, stride, dilation, filterShapes[shape])
}

func filterCase(rng *rand.Rand) string {
	shape := filter(rng.IntN(len(filterShapes)), 3+rng.IntN(4), []int{1, 1, 2, 3}[rng.IntN(4)], []int{1, 1, 1, 2}[rng.IntN(4)])
	return shaped(shape, []string{"f32", "f32", "bf16", "f64", "i32"}[rng.IntN(5)], 2+rng.IntN(16), 3+rng.IntN(35), 1+rng.IntN(3))
}

func TestFiltersAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 80) / 5 {
		rng := rand.New(rand.NewPCG(uint64(seed), 37))
		source := filterCase(rng)
		g, o := parse(t, source), options([]string{"cpu:avx2", "cpu:avx512", "cpu:neon"}[rng.IntN(3)])
		o.Symbolic = rng.IntN(4) == 0
		c := must(New(g, o))
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestTheRowsOfAFilterShareTheirInputs(t *testing.T) {
	for _, test := range []struct {
		shape  string
		side   int
		target string
		shares bool
	}{
		{filter(0, 7, 1, 1), 14, "cpu:avx512", true},
		{filter(0, 5, 2, 1), 7, "cpu:avx2", true},
		{filter(0, 3, 1, 2), 28, "cpu:neon", true},
		{filter(1, 3, 1, 1), 32, "cpu:avx2", true},
		{`x, w = input("x", t, [m + 20, n]), input("w", t, [21])
output("y", compute([m, n], lambda i, j: reduce_sum([21], lambda r: x[i + r, j] * w[r])))`, 512, "cpu:avx2", true},
		{filter(0, 3, 1, 1), 2048, "cpu:avx512", false}, // a pointwise kernel streams these better
		{filter(0, 3, 2, 1), 56, "cpu:avx512", false},
		{filter(0, 5, 5, 1), 28, "cpu:avx512", false},
		{filter(0, 5, 1, 1), 28, "cuda:sm_90", false},
	} {
		transforms := must(compilerFor(t, parse(t, shaped(test.shape, "f32", test.side, test.side, 8)), test.target).Explain(nil, "transforms"))
		if strings.Contains(transforms, "share each input") != test.shares || strings.Contains(transforms, "pointwise") == test.shares {
			t.Errorf("%s\non %s gives\n%s", test.shape, test.target, transforms)
		}
	}
	source := must(compilerFor(t, parse(t, shaped(filter(0, 7, 1, 1), "f32", 14, 14, 8)), "cpu:avx512").Lower(nil)).Source
	if loads, products := strings.Count(source, "load_f32x16(&x"), strings.Count(source, "= muladd_f32x16("); loads > 20 || products != 7*14 {
		t.Errorf("%d loads for %d products:\n%s", loads, products, source)
	}
}

func TestNeighbouringVectorsShareTheLoadsOfALongFilter(t *testing.T) {
	g := parse(t, `x, w = input("x", f32, [4096 + 127]), input("w", f32, [128])
output("y", compute([4096], lambda i: reduce_sum([128], lambda j: x[i + j] * w[j])))`)
	source := must(compilerFor(t, g, "cpu:avx512").Lower(nil)).Source
	if loads, products := strings.Count(source, "load_f32x16(&x"), strings.Count(source, "= muladd_f32x16("); loads != 15 || products != 64 {
		t.Errorf("%d loads for %d products:\n%s", loads, products, source)
	}
}

func TestTheGradientOfAFiltersWeightsRunsAlongTheImage(t *testing.T) {
	g := parse(t, `x, g = input("x", f32, [9, 30, 30]), input("g", f32, [9, 28, 28])
output("y", compute([9, 3, 3], lambda c, r, s: reduce_sum([28, 28], lambda i, j: x[c, i + r, j + s] * g[c, i, j])))`)
	transforms := must(compilerFor(t, g, "cpu:avx512").Explain(nil, "transforms"))
	if !strings.Contains(transforms, "along the reduced axis") || !strings.Contains(transforms, "<3 -> tile 3") {
		t.Error(transforms)
	}
}
