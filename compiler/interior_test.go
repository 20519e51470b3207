package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// boundaries read x[a, b] where a and b may lie outside.
var boundaries = []string{
	`x[minimum(maximum(a, 0), m - 1), minimum(maximum(b, 0), n - 1)]`,
	`x[a % m, b % n]`,
	`x[minimum(maximum(a, 0), m - 1), minimum(maximum(n - 1 - abs(n - 1 - abs(b)), 0), n - 1)]`,
	`where((a >= 0) & (a < m) & (b >= 0) & (b < n), x[a, b], 2)`,
}

var boundedStencils = []string{
	`output("y", compute([m, n], lambda i, j: at(i, j) - at(i - 1, j) + at(i + 1, j) * at(i, j - 1) + at(i, j + 2)), alias=x)`,
	`y = compute([m, n], lambda i, j: reduce_sum([3, 3], lambda r, s: at(i + r - 1, j + s - 1))); output("y", y); output("z", y * x)`,
	`w = input("w", t, [5, 6]); output("y", compute([m, n], lambda i, j: reduce_sum([5, 6], lambda r, s: at(i + r - 2, j + s - 3) * w[r, s]) + at(i, j + 1)))`,
	`output("y", compute([m + 2, n + 6], lambda i, j: at(i - 1, j - 3)))`,
}

func boundedStencil(boundary, stencil, dtype string, rows, cols int) string {
	return shaped(fmt.Sprintf("x = input('x', t, [m, n])\nat = lambda a, b: %s\n%s", boundary, stencil), dtype, rows, cols, 0)
}

func interiorCase(rng *rand.Rand) string {
	rows, cols := 32+rng.IntN(8), 192+rng.IntN(80)
	if rng.IntN(3) == 0 {
		rows, cols = 3+rng.IntN(6), 1024+rng.IntN(80)
	}
	return boundedStencil(boundaries[rng.IntN(len(boundaries))], boundedStencils[rng.IntN(len(boundedStencils))], []string{"f32", "f32", "bf16", "f64"}[rng.IntN(4)], rows, cols)
}

func TestStencilsWithAnInteriorAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 100)/10, 47, interiorCase)
}

func TestTheInteriorOfAStencilIsReadInWholeVectors(t *testing.T) {
	t.Parallel()
	for _, boundary := range boundaries {
		g := parse(t, boundedStencil(boundary, boundedStencils[1], "f32", 2048, 2048))
		for _, target := range bothTargets {
			if plan := compilerFor(t, g, target).kernels[0].plan; len(plan.Margins) != 2 || plan.Margins[1].Width != 1 {
				t.Errorf("%s on %s has the margins %v", boundary, target, plan.Margins)
			}
		}
		if transforms := must(compilerFor(t, g, "cpu:avx2").Explain(nil, "transforms")); !strings.Contains(transforms, "shift one value's lanes") {
			t.Errorf("%s gives\n%s", boundary, transforms)
		}
	}
}

func TestShortRowsAndPaddedFiltersHaveNoInterior(t *testing.T) {
	for _, source := range []string{
		boundedStencil(boundaries[0], boundedStencils[1], "f32", 2048, 100),
		boundedStencil(boundaries[3], boundedStencils[1], "f32", 2048, 512),
		boundedStencil(boundaries[3], boundedStencils[2], "f32", 2048, 2048),
	} {
		if slices.ContainsFunc(compilerFor(t, parse(t, source), "cpu:avx2").kernels, func(k *kernelKnobs) bool { return k.plan.Margins != nil }) {
			t.Errorf("this has one:\n%s", source)
		}
	}
}
