package compiler

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// Each has rows of n results that lanes do not share.
var raggedRows = []string{
	`output("y", input("x", t, [m, n]) * input("gain", t, [m, 1]) + input("shift", t, [n]))`,
	`output("y", input("x", t, [m, k, n]).max(axis=1))`,
	`output("y", maximum(matmul(input("a", t, [m, k]), input("b", t, [n, k]).T), 0))`,
	`x, w = input("x", t, [m + 4, 2 * n + 4]), input("w", t, [5, 5])
output("y", compute([m, n], lambda i, j: reduce_sum([5, 5], lambda r, s: x[i + r, 2 * j + s] * w[r, s])))`,
	`x = input("x", t, [k, n])
output("y", x - x.max(axis=0, keepdims=True))`,
}

const updatedRows = `x = input("x", t, [m, n])
output("y", x + input("shift", t, [n]), alias=x)`

func raggedCase(rng *rand.Rand) string {
	shape := updatedRows
	if at := rng.IntN(len(raggedRows) + 1); at < len(raggedRows) {
		shape = raggedRows[at]
	}
	return shaped(shape, []string{"f32", "bf16", "f64"}[rng.IntN(3)], 5+rng.IntN(4), 9+rng.IntN(40), 6+rng.IntN(9))
}

func TestRowsThatEndWithinAVectorAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 96)/4, 112, raggedCase)
}

func TestARowsLastVectorNeedsAMaskOnlyIfItCannotRepeatElements(t *testing.T) {
	masks := func(shape string, width int, schedule string) bool {
		c := compilerFor(t, parse(t, shaped(shape, "f32", 300, width, 32)), "cpu:avx2")
		return strings.Contains(withoutHelpers(must(c.Lower(parseSchedule(schedule)))), "maskstore")
	}
	for _, shape := range raggedRows {
		if masks(shape, 101, "") {
			t.Errorf("a store is masked in\n%s", shape)
		}
	}
	if !masks(updatedRows, 101, "") {
		t.Error("an update in place is made twice")
	}
	if !masks(raggedRows[0], 101, "block_x=32") {
		t.Error("a task stores into the one before")
	}
}

func TestRowsOfAnyWidthArePackedBySquares(t *testing.T) {
	t.Parallel()
	const gradient = `x, g = input("x", t, [2, 16, k + 2, m + 2]), input("g", t, [2, n, k, m])
output("y", compute([n, 3, 3, 16], lambda f, r, s, c: reduce_sum([2, k, m], lambda b, i, j: x[b, c, i + r, j + s] * g[b, f, i, j])))`
	for _, width := range []int{9, 14} {
		g := parse(t, shaped(gradient, "f32", width, 6, 8))
		c := compilerFor(t, g, "cpu:avx2")
		if source := withoutHelpers(must(c.Lower(nil))); strings.Contains(source, "gather") {
			t.Errorf("rows of %d give\n%s", width, source)
		}
		if err := agrees(c, nil, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Error(err)
		}
	}
}
