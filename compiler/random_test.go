package compiler

import (
	"math/rand/v2"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/randgraph"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// randomCase is a seeded workload with its test data, which is nil if it verifies nothing.
func randomCase(t testing.TB, seed uint64) (source string, g *graph.Graph, cases []*verify.Case, rng *rand.Rand) {
	rng = rand.New(rand.NewPCG(seed, 0))
	source = randgraph.Source(rng)
	g = parse(t, source)
	return source, g, probes(t, g, verify.Options{Seed: int64(seed), Special: seed%4 == 0}), rng
}

func oddSchedule(c *Compiler, rng *rand.Rand) space.Schedule {
	return withOddExtents(c, c.Space().Sample(rng), rng)
}

// withOddExtents moves some extents to legal values that the space does not list, so that small tensors still get several blocks, steps and chunks.
func withOddExtents(c *Compiler, s space.Schedule, rng *rand.Rand) space.Schedule {
	for _, knob := range c.Space().Knobs() {
		if old := s[knob.Name]; old == space.Int(old.Int()) && rng.IntN(4) == 0 {
			s[knob.Name] = space.Int([]int64{1, 2, 3, 4, 5, 8, 12, 16, 33}[rng.IntN(9)])
			if _, err := c.Complete(s); err != nil {
				s[knob.Name] = old
			}
		}
	}
	return s
}

func TestRandomGraphsAgreeWithTheReference(t *testing.T) {
	first, count, verified := setting("AUTOTUNE_FIRST_CASE", 0), setting("AUTOTUNE_CASES", 100), 0
	for seed := first; seed < first+count; seed++ {
		source, g, cases, rng := randomCase(t, uint64(seed))
		if len(cases) > 0 {
			verified++
		}
		for _, target := range []string{[]string{"cpu:avx2", "cpu:avx512", "cpu:neon"}[seed%3], "cuda:sm_90"} {
			o := options(target)
			o.Symbolic = rng.IntN(4) == 0
			c, err := New(g, o)
			if err == nil {
				err = agrees(c, oddSchedule(c, rng), cases)
			}
			if err != nil {
				t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
			}
		}
	}
	if verified < count*9/10 {
		t.Errorf("only %d of %d cases had a usable reference", verified, count)
	}
	t.Logf("%d of %d cases had a usable reference", verified, count)
}
