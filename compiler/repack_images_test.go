package compiler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

func TestTurnedConvolutionsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	count, turned := setting("AUTOTUNE_CASES", 80)/5, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 94))
		v := layer{rows: 7 + rng.IntN(3), cols: 7 + rng.IntN(9), taps: 3 + rng.IntN(2), stride: 1 + rng.IntN(2), dilation: 1 + rng.IntN(2), padding: rng.IntN(3)}.varied(rng)
		dtype := anyOf(rng, "f32", "bf16", "bf16", "f16", "f64", "i8", "u8")
		if dtype == "i8" || dtype == "u8" {
			v.term = "at.astype(i32) * weight.astype(i32)"
		}
		source, o := v.source(dtype, 1+rng.IntN(2), 8+rng.IntN(12), 1+rng.IntN(6)), options(cpuTargets[seed%3])
		o.OfferCuts = true
		g := parse(t, source)
		c := must(New(g, o))
		if !slices.ContainsFunc(c.kernels, func(k *kernelKnobs) bool { return k.toggle == repackToggle }) {
			continue
		}
		turned++
		if err := agrees(c, cutAnyway(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
	if turned < count/3 {
		t.Errorf("only %d of %d cases can be repacked", turned, count)
	}
}

func TestARepackedConvolutionPacksNoPixels(t *testing.T) {
	t.Parallel()
	v := layer{rows: 14, cols: 14, taps: 5, stride: 1, dilation: 1}
	c := compilerFor(t, parse(t, v.source("f32", 256, 16, 6)), "cpu:avx512")
	at := slices.IndexFunc(c.Alternatives(), func(s space.Schedule) bool { return s["repack"].Bool() })
	if at < 0 {
		t.Fatalf("no alternative repacks: %v", c.Alternatives())
	}
	s := c.Alternatives()[at]
	if product := c.kernels[0].pieces[2].plan; product.X.Size != 16 || product.Y.Size != 256*10*10 || s["r3.stage_y"].Bool() || s["r3.tile_y"] != space.Int(12) {
		t.Errorf("%s gives\n%s", s, must(c.Explain(s, "transforms")))
	}
}

func TestARepackedImageOfNarrowNumbersIsReadInWords(t *testing.T) {
	t.Parallel()
	for dtype, term := range map[string]string{"bf16": "at * weight", "i8": "at.astype(i32) * weight.astype(i32)"} {
		v := layer{rows: 40, cols: 40, taps: 5, stride: 1, dilation: 1, padding: 2, order: byPixels, term: term}
		c := compilerFor(t, parse(t, v.source(dtype, 8, 64, 3)), "cpu:avx512")
		if !slices.ContainsFunc(c.Alternatives(), func(s space.Schedule) bool {
			return s["repack"].Bool() && s["r3.lane_k"] != space.Int(1) && s["r3.stage_y"] == space.Bool(false)
		}) {
			t.Errorf("%s has the alternatives %v", dtype, c.Alternatives())
		}
	}
}

func TestAShortAxisIsKOnlyIfItIsReadInWords(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		term string
		k    int64
	}{
		{"x[c, 4 * j + s] * w[i, c, s]", 8},
		{"x[c, j + s] * w[i, c, s]", 64},
		{"x[c, 4 * j + s] * (w[i, c, s] - 3)", 64},
	} {
		c := compilerFor(t, parse(t, `x, w = input("x", i8, [64, 1032]).astype(i32), input("w", i8, [32, 64, 8]).astype(i32)
output("y", compute([32, 256], lambda i, j: reduce_sum([64, 8], lambda c, s: `+test.term+`)))`), "cpu:avx512")
		if got := c.kernels[0].plan.K().Size; got != test.k {
			t.Errorf("%s runs along an axis of %d, want %d", test.term, got, test.k)
		}
	}
}

func TestAChannelsLastTileHasNeighbouringPixels(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ images, side, want int }{{256, 12, 256 * 10 * 10}, {64, 34, 32 * 32}, {64, 202, 200}} {
		v := layer{rows: test.side, cols: test.side, taps: 3, stride: 1, dilation: 1, order: byPixels}
		c := compilerFor(t, parse(t, v.source("f32", test.images, 16, 16)), "cpu:avx2")
		plan := c.kernels[0].plan
		if _, offered := c.Default()["repack"]; offered || plan.Y.Size != int64(test.want) {
			t.Errorf("%+v gives\n%s", test, must(c.Explain(nil, "transforms")))
		}
	}
}
