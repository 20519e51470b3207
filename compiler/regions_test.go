package compiler

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/verify"
)

// layer is a convolution that has m images of k channels, and n filters. Its tensors are indexed channels first, whatever their order in memory.
type layer struct {
	rows, cols, taps, stride, dilation, padding int
	order, resultOrder                          string
	image, weights, term, result                string // in terms of x; of w[f, c, r, s] as v; of at, inside and weight; and of y
}

const byPlanes, byPixels = "[0, 1, 2, 3]", "[0, 2, 3, 1]"

func (v layer) source(dtype string, m, n, k int) string {
	return shaped(fmt.Sprintf(`rows, cols, taps, stride, dilation, p = %d, %d, %d, %d, %d, %d
x, w = input("x", t, [m, k, rows, cols], order=%s), input("w", t, [n, k, taps, taps], order=%[7]s)
padded = pad(%[9]s, [(0, 0), (0, 0), (p, p), (p, p)])
out = lambda side: (side + 2 * p - dilation * (taps - 1) - 1) // stride + 1
def term(b, f, c, r, s, down, across):
    at, inside, v = padded[b, c, down, across], (p <= down) & (down < rows + p) & (p <= across) & (across < cols + p), w[f, c, r, s]
    weight = %s
    return %s
y = compute([m, n, out(rows), out(cols)], lambda b, f, i, j:
    reduce_sum([k, taps, taps], lambda c, r, s: term(b, f, c, r, s, stride * i + dilation * r, stride * j + dilation * s)))
output("y", %s, order=%[8]s)`, v.rows, v.cols, v.taps, v.stride, v.dilation, v.padding, cmp.Or(v.order, byPlanes), cmp.Or(v.resultOrder, v.order, byPlanes),
		cmp.Or(v.image, "x"), cmp.Or(v.weights, "v"), cmp.Or(v.term, "at * weight"), cmp.Or(v.result, "y")), dtype, m, n, k)
}

func anyOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// varied gives v any layout, prologue and epilogue.
func (v layer) varied(rng *rand.Rand) layer {
	v.order, v.resultOrder = anyOf(rng, byPlanes, byPixels), anyOf(rng, "", "", byPlanes, byPixels)
	v.image, v.weights = anyOf(rng, "x", "maximum(x, 0)"), anyOf(rng, "v", "w[f, c, taps - 1 - r, s]")
	v.result = anyOf(rng, "y", `maximum(y + input("bias", t, [n, 1, 1]), 0)`, "y - y.max(axis=1, keepdims=True)", "pad(y, [(0, 0), (0, 0), (1, 0), (0, 2)])")
	return v
}

func regionCase(rng *rand.Rand) string {
	dilation := 3 + rng.IntN(3)
	v := layer{rows: 1 + rng.IntN(dilation+1), cols: 1 + rng.IntN(9), taps: 3, stride: 1 + rng.IntN(2), dilation: dilation, padding: dilation + rng.IntN(2)}.varied(rng)
	v.term = anyOf(rng, "at * weight", "weight * at", "where(inside, at * weight, 0)")
	return v.source(anyOf(rng, "f32", "bf16", "i8"), 1+48/(v.rows*v.cols), 24+rng.IntN(9), 24+rng.IntN(9))
}

func TestRegionsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	count, cut := setting("AUTOTUNE_CASES", 80)/10, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 93))
		source, o := regionCase(rng), options(cpuTargets[seed%3])
		o.Symbolic = seed%4 == 3
		g := parse(t, source)
		c := must(New(g, o))
		if slices.Contains(c.Shortcuts(), "regions") {
			cut++
		}
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
	if cut <= count/2 {
		t.Errorf("only %d of %d cases have regions", cut, count)
	}
}

func TestAnInfiniteWeightOnThePaddingStillGivesNaN(t *testing.T) {
	t.Parallel()
	for _, order := range []string{byPlanes, byPixels} {
		v := layer{rows: 2, cols: 16, taps: 3, stride: 1, dilation: 1, padding: 1, order: order}
		v.weights = "where((c == 5) & (f == 3 * r + s), inf, v)"
		g := parse(t, v.source("f32", 8, 24, 64))
		c := compilerFor(t, g, "cpu:avx2")
		if !slices.Contains(c.Shortcuts(), "regions") {
			t.Errorf("%s has no regions", order)
		}
		if err := agrees(c, nil, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Errorf("%s: %v", order, err)
		}
	}
}

func TestOnlyPaddingThatCostsMuchIsLeftOut(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		rows, cols, dilation int
		target               string
		taps                 int64 // along both sides of an image, in all
	}{
		{1, 64, 1, "cpu:avx2", 1 * 64 * 3},
		{2, 64, 1, "cpu:avx2", 2 * 2 * 64 * 3},
		{33, 33, 36, "cpu:avx2", 33 * 33},
		{32, 32, 16, "cpu:avx2", 32 * 2 * 32 * 2},
		{56, 56, 1, "cpu:avx2", 56 * 3 * 56 * 3},
		{2, 64, 1, "cuda:sm_90", 2 * 3 * 64 * 3},
	} {
		v := layer{rows: test.rows, cols: test.cols, taps: 3, stride: 1, dilation: test.dilation, padding: test.dilation, order: byPixels}
		if got, want := compilerFor(t, parse(t, v.source("f32", 8, 128, 256)), test.target).Work().Flops, 2*8*128*256*test.taps; got != want {
			t.Errorf("%+v takes %d operations, want %d", test, got, want)
		}
	}
}

func TestRegionsShareOneStoredImage(t *testing.T) {
	v := layer{rows: 3, cols: 200, taps: 3, stride: 1, dilation: 1, padding: 1, order: byPixels}
	transforms := must(compilerFor(t, parse(t, v.source("f32", 8, 128, 256)), "cpu:avx2").Explain(nil, "transforms"))
	if strings.Count(transforms, ": contraction") != 3 || strings.Count(transforms, `"image"`) != 1 || strings.Contains(transforms, "transpose") {
		t.Errorf("got\n%s", transforms)
	}
}

func TestAScheduleForAWholeConvolutionKeepsItsOneKernel(t *testing.T) {
	v := layer{rows: 2, cols: 64, taps: 3, stride: 1, dilation: 1, padding: 1}
	c := compilerFor(t, parse(t, v.source("f32", 8, 128, 256)), "cpu:avx2")
	if transforms := must(c.Explain(before(c, fuse.Shifts).Default(), "transforms")); strings.Contains(transforms, "kernel 2") {
		t.Errorf("got\n%s", transforms)
	}
}
