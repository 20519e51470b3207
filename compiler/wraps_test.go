package compiler

import (
	"math/rand/v2"
	"regexp"
	"testing"
)

// wrappedRows read x at a remainder or a quotient that starts again along the row.
var wrappedRows = []string{
	"x[i, (j + k) % n]",
	"x[i, (k - j) % n]",
	"x[i, (2 * j + k) % n] - x[i, (2 * j + k + 1) % n]",
	"x[(i + (j + k) // n) % m, (j + k) % n]",
	"x[ids[i], (j - i * k) % n]",
	"where(j > 4, x[i, (j - k) % (n - 3)], 1)",
	"reduce_sum([n], lambda r: x[i, (r + j) % n] * x[0, r])",
}

func wrapped(row, dtype string, m, n, k int) string {
	return shaped(`x, ids = input("x", t, [m, n]), input("ids", i32, [m], range=(0, m))
output("y", compute([m, n], lambda i, j: `+row+"))", dtype, m, n, k)
}

func wrapCase(rng *rand.Rand) string {
	return wrapped(wrappedRows[rng.IntN(len(wrappedRows))], []string{"f32", "bf16", "u8"}[rng.IntN(3)], 1+rng.IntN(3), 30+rng.IntN(110), 1+rng.IntN(200))
}

func TestRolledRowsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 80)/6, 73, wrapCase)
}

func TestARolledRowIsGatheredOnlyAtItsSeam(t *testing.T) {
	for _, row := range wrappedRows[:5] {
		source := withoutHelpers(must(compilerFor(t, parse(t, wrapped(row, "f32", 8, 1000, 333)), "cpu:avx2").Lower(nil)))
		gathers, guarded := regexp.MustCompile(`gather`), regexp.MustCompile(`\? [^?:]*load_f32x8[^?:]* : gather`)
		if all := len(gathers.FindAllString(source, -1)); all == 0 || all != len(guarded.FindAllString(source, -1)) {
			t.Errorf("%s gives\n%s", row, source)
		}
	}
}
