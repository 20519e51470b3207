package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// Each has m bags of k rows of n.
var gatheredRows = []string{
	`output("y", compute([m, n], lambda b, c: reduce_sum([k], lambda r: table[ids[b, r], c])))`,
	`w = input("w", t, [m, k])
output("y", compute([m, n], lambda b, c: reduce_sum([k], lambda r: table[ids[b, r], c] * w[b, r]) + 1))`,
	`output("y", compute([m, n], lambda b, c: reduce_max([k], lambda r: where(ids[b, r] > 2, table[ids[b, r], c], -9))))`,
	`output("y", compute([m, k, n], lambda b, r, c: table[ids[b, r], c]))`,
}

func bags(shape, count, width, terms, tableRows int) string {
	inputs := fmt.Sprintf(`table, ids = input("table", t, [%d, n]), input("ids", i32, [m, k], range=(0, %[1]d))`, tableRows)
	return shaped(inputs+"\n"+gatheredRows[shape], "f32", count, width, terms)
}

func TestPrefetchesOfGatheredRowsReadNoIndexBeyondTheLast(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 4 {
		rng := rand.New(rand.NewPCG(uint64(seed), 111))
		source := bags(seed%len(gatheredRows), 3+2*rng.IntN(3), []int{2, 3, 4, 12, 70, 150}[rng.IntN(6)], []int{7, 30, 130}[rng.IntN(3)], 9)
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed)}, func(c *Compiler, s space.Schedule) space.Schedule {
			if _, offered := s["prefetch"]; offered {
				s["prefetch"] = space.Int(512)
			}
			return s
		})
	}
}

func TestShortGatheredRowsAreLoadedWhole(t *testing.T) {
	for _, target := range []string{"cpu:avx2", "cpu:avx512"} {
		for _, width := range []int{2, 3, 4, 6} {
			for _, count := range []int{500, 20000} {
				c := compilerFor(t, parse(t, bags(0, count, width, 30, 1000)), target)
				if source := withoutHelpers(must(c.Lower(nil))); strings.Contains(source, "gather") {
					t.Errorf("%d bags of rows of %d on %s give\n%s", count, width, target, source)
				}
			}
		}
	}
}

func TestCostlyTermsOfShortGatheredRowsFillTheLanes(t *testing.T) {
	source := strings.Replace(bags(1, 2000, 2, 128, 1000), "* w[b, r]", "* sigmoid(w[b, r])", 1)
	if c := compilerFor(t, parse(t, source), "cpu:avx2"); c.kernels[0].plan.X.Size != 128 {
		t.Errorf("got\n%s", must(c.Explain(nil, "transforms")))
	}
}

func TestLongGatheredRowsAreReadAFewAtATime(t *testing.T) {
	for width, want := range map[int]int64{4096: 8, 512: 1024} {
		if s := compilerFor(t, parse(t, bags(0, 7, width, 900, 5000)), "cpu:avx2").Default(); s["split_k"].Int() != want {
			t.Errorf("rows of %d have the default %s", width, s)
		}
	}
}

func TestGathersArePrefetchedAFewTermsOrStepsAhead(t *testing.T) {
	for _, c := range []struct {
		width, terms, lines int
		ahead               string
	}{
		{64, 32, 4, "i_step + i_block * 32 + 2, 4095"}, // a later bag
		{64, 900, 4, "k_step + 32, 899"},
		{12, 900, 2, "k_step + 32, 899"}, // and the row's end
		{512, 100, 4, "* 512 + 64]"},     // further along the row
	} {
		source := withoutHelpers(must(compilerFor(t, parse(t, bags(0, 4096, c.width, c.terms, 1<<20)), "cpu:avx2").Lower(nil)))
		if !strings.Contains(source, c.ahead) || strings.Count(source, "__builtin_prefetch")%c.lines != 0 || !strings.Contains(source, "__builtin_prefetch") {
			t.Errorf("%+v gives\n%s", c, source)
		}
	}
}
