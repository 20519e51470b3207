package compiler

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/verify"
)

// shiftedReads add p, which is data, to a position. The first three need it within 0 to k.
var shiftedReads = []string{
	"x[i, j + p]",
	"x[i, n - 1 + p - j] * x[i, k - p + j]",
	"reduce_sum([n], lambda r: x[i, p + r] * u[0, r]) + u[i, j]",
	"where((p <= j) & (j < p + k), x[i, j - p], u[i, j])",
	"where((j + p >= 0) & (j + p < n + k), x[i, j + p], 1)",
	"where((j < p) | (j - p >= n), 2, u[i, j - p])",
	"where((p <= i) & (i < p + 2), x[i - p, j], u[i, j])",
	"x[i, maximum(minimum(j - p, n - 1), 0)]",
	"u[i, (j + p) % n]",
}

func shiftedBy(declaration, read, dtype string, m, n, k int) string {
	return shaped(`x, u = input("x", t, [m, n + k]), input("u", t, [m, n])
`+declaration+`
output("y", compute([m, n], lambda i, j: (lambda p: `+read+")(at(i))))", dtype, m, n, k)
}

const shiftOfEachRow = "ps = input(\"ps\", i32, [m], range=(0, k + 1))\nat = lambda i: ps[i]"

func shiftCase(rng *rand.Rand) string {
	k := 1 + rng.IntN(60)
	declaration := []string{
		shiftOfEachRow,
		"ps = input(\"ps\", i64, [1], range=(0, k + 1))\nat = lambda i: ps[0]",
		fmt.Sprintf("one = scalar(\"p\", i32, %d)\nat = lambda i: one", rng.IntN(k+1)),
	}[rng.IntN(3)]
	return shiftedBy(declaration, shiftedReads[rng.IntN(len(shiftedReads))], []string{"f32", "bf16", "i32"}[rng.IntN(3)], 2+rng.IntN(5), 3+rng.IntN(130), k)
}

func TestShiftedReadsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 80)/5, 92, shiftCase)
}

func TestShiftsMayBeAnyInteger(t *testing.T) {
	t.Parallel()
	for dtype, shifts := range map[string][]int64{
		"i32": {math.MinInt32, -9, math.MaxInt32 - 3},
		"i64": {math.MinInt64 + 100, 1<<32 + 5, math.MaxInt64 - 3},
	} {
		for _, shift := range shifts {
			for _, read := range shiftedReads[3:] {
				g := parse(t, shiftedBy(fmt.Sprintf("one = scalar(\"p\", %s, 1)\nat = lambda i: one * %d", dtype, shift), read, "f32", 2, 75, 20))
				if err := agrees(compilerFor(t, g, "cpu:avx2"), nil, probes(t, g, verify.Options{})[:1]); err != nil {
					t.Errorf("%s with the %s %d: %v", read, dtype, shift, err)
				}
			}
		}
	}
}

func TestShiftedRowsAreLoadedWhole(t *testing.T) {
	for _, read := range shiftedReads[:7] {
		source := withoutHelpers(must(compilerFor(t, parse(t, shiftedBy(shiftOfEachRow, read, "f32", 40, 1000, 300)), "cpu:avx2").Lower(nil)))
		if strings.Contains(source, "gather") {
			t.Errorf("%s gives\n%s", read, source)
		}
	}
}

func TestTheSchedulesOfHiddenShiftsAndSeparateRowsStayLegal(t *testing.T) {
	t.Parallel()
	for _, source := range []string{shiftedBy(shiftOfEachRow, shiftedReads[6], "f32", 200, 4, 1), joined("pad(a, [(1, 2), (0, 0)])", "c", "f32", 200, 3, 1)} {
		c := compilerFor(t, parse(t, source), "cpu:avx2")
		for _, s := range samples(before(c, fuse.Shifts), 0, 10) {
			if _, err := c.Complete(s); err != nil {
				t.Errorf("%s: %v", s, err)
			}
		}
	}
}
