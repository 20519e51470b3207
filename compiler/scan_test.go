package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// scans are elements of a result with positions i, and terms j along n.
var scans = []string{
	"reduce_sum([n], lambda j: where(j <= i, x[r, j], 0))",
	"reduce_sum([n], lambda j: where(j >= i, 0, x[r, j] * x[0, j]))",
	"reduce_max([n], lambda j: where(j >= i, x[r, j], -inf))",
	"reduce_sum([n], lambda j: where(i < j, exp(x[r, j]), 0))",
	"reduce_min([n], lambda j: where(j > i, inf, x[r, n - 1 - j]))",
	"reduce_sum([n], lambda j: where(j <= i, x[r, j] > 0, False))",
	"reduce_sum([n], lambda j: where(j < i, x[r, pick[j]], 0))",
	"reduce_max([n], lambda j: where(j <= i, x[r, j], 0.5))",
	"reduce_min([n], lambda j: where(j <= i, True, x[r, j] < 0.9))",
}

func scanOf(element, layout string) string {
	return fmt.Sprintf(`x, pick = input("x", t, [m, n], order=%s), input("pick", i32, [n], range=(0, n))
y = compute([m, n + k], lambda r, i: %s)
`, layout, element)
}

func TestScansAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	endings := []string{`output("y", y)`, `output("y", pad(y.T * 2, [(3, 1), (0, 0)]))`, `output("y", y.max(axis=1))`}
	for seed := range setting("AUTOTUNE_CASES", 84) / 12 {
		rng := rand.New(rand.NewPCG(uint64(seed), 18))
		n := 84 + rng.IntN(126)
		if seed%4 == 3 {
			n += 2048 // the blocks' totals are then scanned in blocks too
		}
		shape := scanOf(scans[seed%len(scans)], []string{"[0, 1]", "[1, 0]"}[rng.IntN(2)]) + endings[seed%len(endings)]
		source := "k = k - 20\n" + shape
		checkOddSchedules(t, shaped(source, []string{"f32", "f64"}[rng.IntN(2)], 1+rng.IntN(3), n, 1+rng.IntN(40)), rng,
			verify.Options{Seed: int64(seed), Special: seed%2 == 0}, nil)
	}
}

func TestScansInOneSweepAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 84)/3, 41, scanCase)
}

func scanCase(rng *rand.Rand) string {
	endings := []string{
		`output("y", y)`, `output("y", y - x, order=[1, 0])`, `output("y", y.max(axis=1))`, `output("y", (y + x).astype(t), alias=x)`,
		`output("y", y)` + "\n" + `output("z", compute([m, n], lambda r, i: reduce_max([n], lambda j: where(j <= i, y[r, j] > 1, False))))`,
	}
	source := "k = 0\n" + scanOf(scans[rng.IntN(len(scans))], []string{"[0, 1]", "[1, 0]"}[rng.IntN(2)]) + endings[rng.IntN(len(endings))]
	return shaped(source, []string{"f32", "f64", "bf16"}[rng.IntN(3)], 1+rng.IntN(3)*rng.IntN(12), 26+rng.IntN(150), 1)
}

func TestAScanInPartsAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	for i, element := range scans[:4] {
		for _, test := range []struct{ layout, target, schedule string }{
			{"[0, 1]", "cpu:avx2", "block_x=16,thread_x=16"}, {"[1, 0]", "cpu:avx2", "block_y=7,block_x=16,thread_x=8,tile_y=2"},
			{"[0, 1]", "cuda:sm_90", "block_x=32,thread_x=8,thread_y=8,tile_x=2,vector=2"}, {"[1, 0]", "cuda:sm_90", "block_y=8,thread_x=8,thread_y=4,tile_y=4"},
		} {
			g := parse(t, shaped("k = 0\n"+scanOf(element, test.layout)+`output("y", y, order=`+test.layout+")", "f32", 19, 101, 1))
			c, s := compilerFor(t, g, test.target), parseSchedule(test.schedule)
			if launches := len(must(c.Lower(s)).Steps); launches != 3 {
				t.Errorf("%s on %s takes %d launches", element, test.target, launches)
			}
			if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(i)})); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestAScanTakesLinearWork(t *testing.T) {
	const n = 1 << 20
	points := func(element string) int64 {
		return termsOf(compilerFor(t, parse(t, shaped(scanOf(element, "[0, 1]")+`output("y", y)`, "f32", 1, n, 0)), "cuda:sm_90"))
	}
	for _, element := range append([]string{"reduce_sum([n], lambda j: where(j <= i, 1, 0) * x[r, j])"}, scans...) {
		if got := points(element); got > 20*n {
			t.Errorf("%s takes %d steps for each result", element, got/n)
		}
	}
	for _, element := range []string{
		"reduce_sum([n], lambda j: where(j <= i, x[r, j], 1))", "reduce_sum([n], lambda j: where(j <= i, x[r, i - j] * x[r, j], 0))",
		"reduce_sum([n], lambda j: where(j <= i, 1, 2) * x[r, j])", "reduce_max([n], lambda j: where(j <= i, x[r, j], x[r, 0]))",
	} {
		if got := points(element); got != n*n {
			t.Errorf("%s is no scan, but takes %d steps", element, got)
		}
	}
}

func TestAScanReadsAlongTheAxisThatItStoresAlong(t *testing.T) {
	t.Parallel()
	for seed, test := range []string{"j <= i", "j > i"} {
		source := shaped(`x = input("x", t, [m, n])
output("y", compute([n, m], lambda i, r: reduce_sum([n], lambda j: where(`+test+`, x[r, j], 0))))`, "f32", 129, 128, 1)
		if got := compilerFor(t, parse(t, source), "cpu:avx2").Shortcuts(); !slices.Equal(got, []string{"scan", "transpose"}) {
			t.Errorf("%s takes %v", test, got)
		}
		checkOddSchedules(t, source, rand.New(rand.NewPCG(uint64(seed), 46)), verify.Options{}, nil)
	}
}
