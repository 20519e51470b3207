package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// convolution has a batch of m images, k channels and n filters.
func convolution(height, width, taps, stride, padding int) string {
	return fmt.Sprintf(`h, wide, taps, stride, p = %d, %d, %d, %d, %d
x = pad(input("x", t, [m, k, (h - 1) * stride + taps - 2 * p, (wide - 1) * stride + taps - 2 * p]), [(0, 0), (0, 0), (p, p), (p, p)])
w, more = input("w", t, [n, k, taps, taps]), input("more", t, [m, n, h, wide])
output("y", more + compute([m, n, h, wide], lambda b, f, i, j: reduce_sum([k, taps, taps], lambda c, r, s:
    x[b, c, stride * i + r, stride * j + s] * w[f, c, r, s]) + j))`, height, width, taps, stride, padding)
}

// imageCase is a convolution with short rows, and at times terms enough to join its batch.
func imageCase(rng *rand.Rand) string {
	taps, width, height, channels := 1+rng.IntN(3), 4+rng.IntN(17), 2+rng.IntN(3), 1+rng.IntN(9)
	if rng.IntN(3) == 0 {
		taps, width, height, channels = 3, 4+rng.IntN(2), 2, 15+rng.IntN(4)
	}
	shape := convolution(height, width, taps, 1+rng.IntN(3), rng.IntN(taps+1)/2)
	return shaped(shape, []string{"f32", "f32", "bf16", "f64", "i8"}[rng.IntN(5)], 1+rng.IntN(3), 9+rng.IntN(9), channels)
}

func TestJoinedImagesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 80)/8, 29, imageCase)
}

func TestShortRowsOfAConvolutionFillWholeTiles(t *testing.T) {
	for _, test := range []struct {
		shape             string
		filters, channels int
		along             string
	}{
		{convolution(14, 14, 3, 2, 1), 64, 64, "<196 "},
		{convolution(10, 10, 5, 1, 0), 16, 6, "<100 "},
		{convolution(7, 7, 3, 2, 1), 64, 128, "<196 "}, // with the batch
		{convolution(7, 7, 3, 1, 1), 64, 128, "<196 "},
		{convolution(7, 7, 1, 2, 0), 64, 128, "<49 "}, // too few terms for that
		{convolution(26, 26, 3, 1, 0), 8, 8, "<26 "},  // too few filters
		{convolution(48, 48, 3, 2, 1), 64, 64, "<48 "},
	} {
		g := parse(t, shaped(test.shape, "f32", 4, test.filters, test.channels))
		for _, target := range bothTargets {
			transforms := must(compilerFor(t, g, target).Explain(nil, "transforms"))
			if _, x, _ := strings.Cut(transforms, "    x "); !strings.Contains(strings.Split(x, "\n")[0], test.along) {
				t.Errorf("%s\non %s gives\n%s", test.shape, target, transforms)
			}
		}
	}
}

func TestJoinedRowsArePackedWithoutGathers(t *testing.T) {
	g := parse(t, shaped(convolution(10, 10, 5, 1, 0), "f32", 4, 16, 6))
	if source := must(compilerFor(t, g, "cpu:avx512").Lower(nil)).Source; strings.Contains(source, "gather") {
		t.Error(source)
	}
}

func TestNarrowWeightsOfAWindowAreWidenedInVectors(t *testing.T) {
	c := compilerFor(t, parse(t, shaped(convolution(32, 32, 3, 1, 0), "bf16", 2, 64, 32)), "cpu:avx512")
	for _, s := range []string{"lane_k=1", "lane_k=2"} {
		if kernel := withoutHelpers(must(c.Lower(parseSchedule(s)))); strings.Contains(kernel, "widen_bf16(") {
			t.Errorf("%s gives\n%s", s, kernel)
		}
	}
}

func TestShortRowsTakeVectorsWhereScalarsAreSlow(t *testing.T) {
	for _, value := range []string{"matmul(a, a)", "a.reshape(99, 4, 2, 4, 2).max(axis=(2, 4))", "a + input('b', bf16, [8])"} {
		g := parse(t, "a = input('a', f32, [99, 8, 8])\noutput('y', "+value+")")
		if s := compilerFor(t, g, "cpu:avx512").Default(); s["vector"].Int() != 8 {
			t.Errorf("%s has the default %s", value, s)
		}
	}
}
