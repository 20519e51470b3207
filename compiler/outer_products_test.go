package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

var outerTerms = []string{
	`reduce_sum([k], lambda r: a[i, r] * b[r, j])`,
	`maximum(reduce_sum([k], lambda r: a[i, r] * b[r, j]) + b[0, j], 0)`,
	`reduce_sum([k], lambda r: abs(a[i, r] - b[r, j]))`,
	`reduce_max([k], lambda r: a[i, r] + b[r, j])`,
	`reduce_sum([k], lambda r: a[i, r] * b[r, j] * maximum(a[m - 1 - i, r] + b[r, j], 0))`,
	`reduce_sum([k, 3], lambda r, s: where(j + s < n, b[r, j + s], 0) * a[i, (r + s) % k])`,
}

func outerCase(rng *rand.Rand) string {
	orders := []string{"[0, 1]", "[1, 0]"}
	source := fmt.Sprintf(`a, b = input("a", t, [m, k], order=%s), input("b", t, [k, n], order=%s)
output("y", compute([m, n], lambda i, j: %s))`, orders[rng.IntN(2)], orders[rng.IntN(2)], outerTerms[rng.IntN(len(outerTerms))])
	return shaped(source, []string{"f32", "f32", "f32", "i32"}[rng.IntN(4)], 16+4*rng.IntN(8)+rng.IntN(2), 16+4*rng.IntN(8)+rng.IntN(2), 26+2*rng.IntN(8))
}

func TestTurnedTilesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 100) / 5 {
		rng := rand.New(rand.NewPCG(uint64(seed), 61))
		source := outerCase(rng)
		g, lowering := parse(t, source), options([]string{"cuda:sm_90", "cuda:sm_75"}[seed%2])
		lowering.Symbolic = seed%5 == 0
		c := must(New(g, lowering))
		turned := must(c.Space().Narrow("turn_y", []space.Value{space.Bool(true)}))
		if err := agrees(c, withOddExtents(c, turned.Sample(rng), rng), probes(t, g, verify.Options{Seed: int64(seed)})); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, lowering.Symbolic, err, source)
		}
	}
}

func TestATurnedTileIsReadInVectorsWithoutConflicts(t *testing.T) {
	for _, order := range []string{"[0, 1]", "[1, 0]"} {
		source := shaped(`output("y", matmul(input("a", t, [m, k], order=`+order+`), input("b", t, [k, n])))`, "f32", 2048, 2048, 64)
		c, s := compilerFor(t, parse(t, source), "cuda:sm_90"), parseSchedule("turn_y=on")
		if text := must(c.Lower(s)).Source; !strings.Contains(text, "load_f32x4(&a_tile[") || strings.Contains(text, "= a_tile[") {
			t.Errorf("order %s gives\n%s", order, text)
		}
		if got := must(c.Traffic(s)); got.BankConflicts != 0 || got.LoadCoalescing != 1 || got.StoreCoalescing != 1 {
			t.Errorf("order %s gives %+v", order, got)
		}
	}
}

func TestATurnedTileIsAnAlternativeWhereArithmeticIsPlain(t *testing.T) {
	for _, test := range []struct {
		workload, dtype string
		want            bool
	}{{"matmul", "f32", true}, {"conv2d", "f32", true}, {"matmul", "bf16", false}, {"attention", "f32", false}} {
		c := compilerFor(t, builtin(t, test.workload, map[string]string{"dtype": test.dtype}), "cuda:sm_90")
		got := slices.ContainsFunc(c.Alternatives(), func(s space.Schedule) bool { return s["turn_y"].Bool() && !s["tf32x3"].Bool() })
		if got != test.want || c.Default()["turn_y"].Bool() {
			t.Errorf("%+v has the default %s and the alternatives %v", test, c.Default(), c.Alternatives())
		}
	}
}
