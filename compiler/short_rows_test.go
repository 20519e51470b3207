package compiler

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

var shortRows = []string{
	`e = exp(x - x.max(axis=1, keepdims=True)); output("y", e / e.sum(axis=1, keepdims=True))`,
	`mean = x.mean(axis=1, keepdims=True); r = rsqrt(x.var(axis=1, keepdims=True) + 1); output("y", (x - mean) * r, alias=x); output("r", r)`,
	`labels = input("labels", i64, [m], range=(0, n)); top = x.max(axis=1, keepdims=True); total = exp(x - top).sum(axis=1)
output("y", compute([m], lambda i: log(total[i]) + top[i, 0] - x[i, labels[i]]))`,
	`old = input("old", t, [m]); output("y", where((x > 0.9).max(axis=1), old, x.min(axis=1)), alias=old)`,
	`output("count", (x > 0).sum(axis=1)); output("top", floor(x * 100).astype(i8).max(axis=1))`,
	`top = x.max(axis=1); output("y", compute([m], lambda i: reduce_min([n], lambda j: where(x[i, j] == top[i], j, n))))`,
}

func shortRowCase(rng *rand.Rand) string {
	return shaped(`x = input("x", t, [m, n])`+"\n"+shortRows[rng.IntN(len(shortRows))], []string{"f32", "f32", "bf16", "f64"}[rng.IntN(4)], 32+rng.IntN(40), 5+rng.IntN(12<<rng.IntN(2)), 0)
}

func TestRowsFinishedTogetherAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	together, count := 0, setting("AUTOTUNE_CASES", 60)/2
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 46))
		source := shortRowCase(rng)
		g, o := parse(t, source), options(cpuTargets[rng.IntN(len(cpuTargets))])
		o.Symbolic = rng.IntN(5) == 0
		c := must(New(g, o))
		if !c.kernels[0].plan.Along {
			continue
		}
		s := oddSchedule(c, rng)
		lanes := c.Default()["vector"].Int()
		s["vector"], s["thread_x"], s["tile_y"], s["unroll"] = space.Int(lanes), space.Int(lanes<<rng.IntN(2)), space.Int(min(lanes, 8<<rng.IntN(2))), space.Int(1)
		delete(s, "bands")
		if strings.Contains(must(c.Explain(s, "transforms")), "in the lanes of one vector") {
			together++
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed), Special: seed%4 == 3})); err != nil {
			t.Fatalf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
	if together < count/4 {
		t.Errorf("only %d of %d cases finished their rows together", together, count)
	}
}

func TestTheLossOfTenClassesTakesItsLogarithmsInVectors(t *testing.T) {
	c := compilerFor(t, builtin(t, "cross_entropy", map[string]string{"rows": "4099", "cols": "10"}), "cpu:avx512")
	if source := withoutHelpers(must(c.Lower(nil))); !strings.Contains(source, "log_f32x16") || strings.Contains(source, "foldadd") {
		t.Errorf("got\n%s", source)
	}
}
