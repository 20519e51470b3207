package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// maskedProduct folds a term of a, b, the batch h, the row i, the column j and the place r.
func maskedProduct(fold, term string) string {
	return `a, b, length = input("a", t, [2, m, k]), input("b", t, [2, k, n]), input("length", i32, [2], range=(0, 90))
output("y", compute([2, m, n], lambda h, i, j: reduce_` + fold + `([k], lambda r: ` + term + `)))`
}

var triangles = []string{
	maskedProduct("sum", "where(r <= i, a[h, i, r], 0) * b[h, r, j]"),
	maskedProduct("sum", "where(r < i + 40, 0, a[h, i, r]) * b[h, r, j]"),
	maskedProduct("sum", "a[h, i, r] * where(abs(r - 3 * j) < 9, b[h, r, j], 0)"),
	maskedProduct("sum", "where((j <= r) & (r <= i + 20), a[h, i, r] * b[h, r, j], 0)"),
	maskedProduct("sum", "where(r < length[h], a[h, i, r], 0) * b[h, r, j]"),
	maskedProduct("sum", "where(r // 8 == i // 4, a[h, i, r], 0) * where(r >= j, b[h, r, j], 0)"),
	maskedProduct("max", "where(r >= 2 * j + 30, a[h, i, r] + b[h, r, j], -inf)"),
}

func TestSkippingMaskedTermsAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 84) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 47))
		source := shaped(triangles[seed%len(triangles)], []string{"f32", "f16"}[rng.IntN(2)], 16+rng.IntN(12), 16+rng.IntN(12), 64+rng.IntN(9))
		g, o := parse(t, source), options("cpu:avx2")
		o.Symbolic = rng.IntN(4) == 0
		c := must(New(g, o))
		s := oddSchedule(c, rng)
		s["skip_masked"], s["split_k"] = space.Bool(true), space.Int(1+rng.Int64N(40))
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed), Special: true})); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestOnlyTheTermsWithinAMaskCountAsWork(t *testing.T) {
	const n = 256
	for term, want := range map[string]float64{
		"where(r <= i, a[h, i, r], 0) * b[h, r, j]":                   0.5,
		"where(r <= j, exp((r - j) * 0.01), 0) * a[h, i, r]":          0.5,
		"where((j <= r) & (r <= i), a[h, i, r] * b[h, r, j], 0)":      1.0 / 6,
		"where(r <= i, a[h, i, r], 0) * where(j <= r, b[h, r, j], 0)": 1.0 / 6,
		"where(r > 2, a[h, i, r], 0) * b[h, r, j]":                    1,
		"where(r <= i, a[h, i, r], 1) * b[h, r, j]":                   1,
		"where((r <= i) | (r > 200), a[h, i, r], 0) * b[h, r, j]":     1,
	} {
		for _, target := range bothTargets {
			c := compilerFor(t, parse(t, shaped(maskedProduct("sum", term), "f32", n, n, n)), target)
			if got := float64(c.Work().Flops) / (4 * n * n * n); got < want-0.02 || got > want+0.02 {
				t.Errorf("%s takes %.3f of the terms on %s, want %.3f", term, got, target, want)
			}
		}
	}
}

const segmentInputs = `x, z = input("x", t, [k, n]), input("z", t, [m, k])
ends, far = input("ends", i32, [m + 1], range=(-5, 90)), input("far", i64, [m], range=(0, 70))
`

// segments are reductions that are no contraction.
var segments = []string{
	`compute([m, n], lambda i, j: reduce_sum([k], lambda r: where((ends[i] <= r) & (r < ends[i + 1]), x[r, j], 0)))`,
	`compute([m], lambda i: reduce_sum([k], lambda r: where((far[i] <= r) & (r < far[i] + 9), z[i, r] * x[r, 0], 0)))`,
	`compute([m], lambda i: reduce_max([k], lambda r: where(r > 2 * i + 30, z[i, r], -inf)))`,
	`compute([m, n], lambda i, j: reduce_sum([k], lambda r: where(r <= j, z[i, j - r] * z[i, r], 0)))`,
	`compute([m], lambda i: reduce_sum([k], lambda r: where(r == far[i], z[i, r], 0)))`,
	`compute([m, n], lambda i, j: reduce_min([k], lambda r: where(r >= ends[i] * 100000000, inf, x[r, j])))`,
	`compute([m], lambda i: reduce_sum([k], lambda r: where((ends[i] < r) & (r < 4 * i), ends[r % 4], 0)))`,
	`compute([m], lambda i: reduce_sum([k], lambda r: (ends[i] < r) & (z[i, r] > 0)))`,
}

func TestSkippingTermsBeyondASegmentAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 84) / 10 {
		rng := rand.New(rand.NewPCG(uint64(seed), 49))
		source := shaped(segmentInputs+`output("y", `+segments[seed%len(segments)]+")", "f32", 3+rng.IntN(9), 9+rng.IntN(20), 64+rng.IntN(40))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: true}, func(_ *Compiler, s space.Schedule) space.Schedule {
			s["skip_masked"] = space.Bool(true)
			return s
		})
	}
}

func TestBoundsBeforeTheAxisAndRunsThatAreStreams(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ source, target, schedule string }{
		{segmentInputs + `output("y", compute([m, n], lambda i, j: reduce_sum([k], lambda r: where(r < ends[i] - 45, x[r, j] + 1, 0))))`, "cpu:avx2", "unroll=4"},
		{segmentInputs + `output("y", compute([m], lambda i: reduce_sum([k], lambda r: where(r <= 30 * i - 400, z[i, r], 0))))`, "cuda:sm_90", "thread_x=4,thread_y=8,vector=1,unroll=4"},
		{maskedProduct("sum", "where(r <= 4 * i - 45, a[h, i, r], 0) * b[h, r, j]"), "cpu:avx2", "unroll=4"},
		{`a, b = input("a", t, [2, 512]), input("b", t, [512, 512])
output("y", compute([2, 512], lambda i, j: reduce_sum([512], lambda r: where(r <= i + 100, a[i, r] * b[r, j], 0))))`, "cpu:avx2", "stage_x=off,stage_y=off,split_k=8,unroll=8,streams=on"},
	} {
		g := parse(t, shaped(test.source, "f32", 16, 40, 80))
		if err := agrees(compilerFor(t, g, test.target), parseSchedule(test.schedule+",skip_masked=on"), probes(t, g, verify.Options{})); err != nil {
			t.Errorf("%v\n%s", err, test.source)
		}
	}
}

// maskedCase has bounds that fall before, within and after the axis, and rows from one to many.
func maskedCase(rng *rand.Rand) string {
	pick := func(list ...string) string { return list[rng.IntN(len(list))] }
	bound := func() string {
		place := pick("i", "j", "i + j", "40 * h", "length[h]", "length[i % 2]", "i // 3")
		return fmt.Sprintf("(r %s %d * (%s) + %d)", pick("<", "<=", ">", ">="), []int{1, 1, 5, -2}[rng.IntN(4)], place, rng.IntN(120)-50)
	}
	term := pick("where(MASK, a[h, i, r], 0) * b[h, r, j]", "a[h, i, r] * where(MASK, 0, b[h, r, j])", "where(MASK, a[h, i, r] * b[h, r, j], 0)",
		"where(MASK, a[h, i, r], 0)", "where(MASK, b[h, r, j] + i, 0)")
	source := maskedProduct("sum", strings.Replace(term, "MASK", pick(bound(), bound()+" & "+bound()), 1))
	sizes := [][2]int{{2, 256}, {1, 20}, {17, 1}, {5, 9}, {18, 17}}[rng.IntN(5)]
	return shaped(source, "f32", sizes[0]+rng.IntN(2), sizes[1]+rng.IntN(2), 64+rng.IntN(20))
}

func TestRandomMasksAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 84)/7, 50, maskedCase)
}

func TestStreamedRunsAreNotSaidToSkipTerms(t *testing.T) {
	c := compilerFor(t, parse(t, `a, b = input("a", f32, [2, 512]), input("b", f32, [512, 512])
output("y", compute([2, 512], lambda i, j: reduce_sum([512], lambda r: where(r <= i + 100, a[i, r] * b[r, j], 0))))`), "cpu:avx2")
	c = before(c, fuse.Shifts) // a region would leave no terms to skip
	for streams, want := range map[string]bool{"off": true, "on": false} {
		text := must(c.Explain(parseSchedule("stage_x=off,stage_y=off,split_k=8,unroll=8,streams="+streams), "transforms"))
		if strings.Contains(text, "skip the terms") != want {
			t.Errorf("streams=%s gives\n%s", streams, text)
		}
	}
}
