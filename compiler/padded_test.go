package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// pixelsConvolved is a convolution of m images with k channels to n filters. Prologue is a function of x.
func pixelsConvolved(side, taps, stride, dilation, padding int, prologue string) string {
	return fmt.Sprintf(`side, taps, stride, dilation, p = %d, %d, %d, %d, %d
x, w = input("x", t, [m, side, side, k]), input("w", t, [n, taps, taps, k])
x, out = pad(%s, [(0, 0), (p, p), (p, p), (0, 0)]), (side + 2 * p - dilation * (taps - 1) - 1) // stride + 1
output("y", compute([m, out, out, n], lambda b, i, j, f:
    reduce_sum([taps, taps, k], lambda r, s, c: x[b, stride * i + dilation * r, stride * j + dilation * s, c] * w[f, r, s, c])))`,
		side, taps, stride, dilation, padding, prologue)
}

func paddedImageCase(rng *rand.Rand) string {
	steps := [][2]int{{1, 1}, {2, 1}, {1, 2}, {2, 2}}[rng.IntN(4)]
	prologue := []string{"x", "maximum(x, 0)", `x * input("gain", t, [k])`, "x - x.mean(axis=-1, keepdims=True)"}[rng.IntN(4)]
	source := pixelsConvolved(8*steps[0]+rng.IntN(2), 3, steps[0], steps[1], steps[1], prologue)
	if rng.IntN(2) == 0 {
		source = strings.Replace(source, "dilation * r", "dilation * (taps - 1 - r)", 1)
	}
	return shaped(source, []string{"f32", "f16"}[rng.IntN(2)], 2, 9+rng.IntN(3), 7+rng.IntN(3))
}

func TestStoredImagesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 80) / 16 {
		rng := rand.New(rand.NewPCG(uint64(seed), 43))
		source, o := paddedImageCase(rng), options(cpuTargets[seed%3])
		o.Symbolic = seed%2 == 1
		g := parse(t, source)
		c := must(New(g, o))
		if !slices.Contains(c.Shortcuts(), "image") {
			t.Errorf("case %d stores no image:\n%s", seed, source)
		}
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestOnlyAnImageThatWouldBePackedForEachTapIsStored(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		source, dtype, target string
		filters               int
		want                  bool
	}{
		"padded":       {pixelsConvolved(28, 3, 1, 1, 1, "x"), "f32", "cpu:avx2", 128, true},
		"widened":      {pixelsConvolved(28, 3, 1, 1, 0, "x"), "bf16", "cpu:avx2", 128, true},
		"plain":        {pixelsConvolved(28, 3, 1, 1, 0, "x"), "f32", "cpu:avx2", 128, false},
		"in words":     {pixelsConvolved(28, 3, 1, 1, 1, "x"), "bf16", "cpu:avx512", 128, false},
		"few filters":  {pixelsConvolved(28, 3, 1, 1, 1, "x"), "f32", "cpu:avx2", 4, true},
		"one filter":   {pixelsConvolved(28, 3, 1, 1, 1, "x"), "f32", "cpu:avx2", 1, false},
		"patches":      {pixelsConvolved(28, 2, 2, 1, 1, "x"), "f32", "cpu:avx2", 128, false},
		"no window":    {`output("y", einsum("bik,bkj->ij", input("a", t, [7, 12, k]), input("b", t, [7, k, n])))`, "f16", "cpu:avx2", 128, false},
		"copied async": {pixelsConvolved(28, 3, 1, 1, 1, "x"), "f32", "cuda:sm_90", 128, false},
	} {
		c := compilerFor(t, parse(t, shaped(test.source, test.dtype, 2, test.filters, 128)), test.target)
		transforms := must(c.Explain(nil, "transforms"))
		if strings.Contains(transforms, `"image"`) != test.want || strings.Contains(transforms, `elements of "image"`) {
			t.Errorf("%s gives\n%s", name, transforms)
		}
	}
}

func TestAScheduleForAPackedImageKeepsItsOneKernel(t *testing.T) {
	c := compilerFor(t, parse(t, shaped(pixelsConvolved(28, 3, 1, 1, 1, "x"), "f32", 2, 128, 128)), "cpu:avx2")
	const stored = "block_x=128,block_y=396,registerize=on,split_k=128,stage_x=on,stage_y=on,stream=off,thread_x=16,tile_y=6,unroll=2,vector=8,x_outer=off"
	if transforms := must(c.Explain(parseSchedule(stored), "transforms")); strings.Contains(transforms, "kernel 2") {
		t.Errorf("got\n%s", transforms)
	}
}

func TestDefaultsOfNarrowAndShallowProducts(t *testing.T) {
	const product = `output("y", matmul(input("a", t, [m, k]), input("b", t, [k, n])))`
	const bank = `x, w = input("x", t, [m + k - 1]), input("w", t, [k, n])
output("y", compute([m, n], lambda i, f: reduce_sum([k], lambda r: x[i + r] * w[r, f])))`
	for want, source := range map[string]string{
		"stage_y=on": shaped(bank, "f32", 100000, 32, 128),
		"tile_y=12":  shaped(product, "f32", 8192, 8, 512),
		"stream=off": shaped(product, "f32", 2048, 2048, 8),
		"stream=on":  shaped(product, "f32", 2048, 2000, 8),
	} {
		got := compilerFor(t, parse(t, source), "cpu:avx2").Default()
		for knob, value := range parseSchedule(want) {
			if got[knob] != value {
				t.Errorf("got %s, want %s for\n%s", got, want, source)
			}
		}
	}
}

func TestChannelsAreReducedInnermostThoughTheWeightsLieAlongTheWindow(t *testing.T) {
	t.Parallel()
	g := parse(t, `x, w = input("x", f32, [9, 9, 16]), input("w", f32, [16, 16, 3, 3])
output("y", compute([7, 7, 16], lambda i, j, f: reduce_sum([16, 3, 3], lambda c, r, s: x[i + r, j + s, c] * w[f, c, r, s])))`)
	c := compilerFor(t, g, "cpu:avx2")
	if sweep := c.kernels[0].plan.Sweeps[0]; sweep.Main.Size != 16 || len(sweep.Trail) > 0 {
		t.Errorf("got\n%s", must(c.Explain(nil, "transforms")))
	}
	checkSamples(t, g, 1, verify.Options{})
}

func TestASmallWindowWithManyFiltersIsAProduct(t *testing.T) {
	t.Parallel()
	const planes = `x, w = input("x", f32, [2, k, 20, 20]), input("w", f32, [n, k, taps, taps])
output("y", compute([2, n, 9, 9], lambda b, f, i, j: reduce_sum([k, taps, taps], lambda c, r, s: x[b, c, 2 * i + r, 2 * j + s] * w[f, c, r, s])))`
	pixels := "m, t = 2, f32\n" + pixelsConvolved(9, 1, 1, 1, 0, "x")
	for source, want := range map[string]bool{
		"n, k, taps = 8, 22, 1\n" + planes: true,
		"n, k, taps = 9, 1, 3\n" + planes:  true,
		"n, k, taps = 7, 22, 1\n" + planes: false,
		"n, k = 16, 24\n" + pixels:         true,
		"n, k = 16, 6\n" + pixels:          false, // the weights stay in registers
	} {
		g := parse(t, source)
		c := compilerFor(t, g, "cpu:avx2")
		if c.kernels[len(c.kernels)-1].plan.Contraction != want {
			t.Errorf("%s\ngives\n%s", source, must(c.Explain(nil, "transforms")))
		}
		if err := agrees(c, nil, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Error(err)
		}
	}
}

func TestASmallFilterBankThatIsReducedAgainNeedsNoTemporary(t *testing.T) {
	c := compilerFor(t, parse(t, `x, w = input("x", f32, [514, 514]), input("w", f32, [8, 3, 3])
y = compute([8, 512, 512], lambda f, i, j: reduce_sum([3, 3], lambda r, s: x[i + r, j + s] * w[f, r, s]))
output("y", (y * y).sum(axis=0))`), "cpu:avx2")
	if len(c.fused.Temporaries) > 0 {
		t.Errorf("got\n%s", must(c.Explain(nil, "transforms")))
	}
}

func TestAnImageOfOneChannelIsStoredUnderItsFilters(t *testing.T) {
	t.Parallel()
	g := parse(t, "m, n, k, t = 2, 8, 1, f32\n"+pixelsConvolved(14, 5, 1, 1, 2, "x"))
	c := compilerFor(t, g, "cpu:avx2")
	if !slices.Contains(c.Shortcuts(), "image") {
		t.Errorf("got\n%s", must(c.Explain(nil, "transforms")))
	}
	if err := agrees(c, nil, probes(t, g, verify.Options{})[:1]); err != nil {
		t.Error(err)
	}
}
