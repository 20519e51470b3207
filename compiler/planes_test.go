package compiler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

func TestPlanesArePickedFromTogetherWhereThatRepaysTurningThem(t *testing.T) {
	t.Parallel()
	const inputs = `x, at = input("x", t, [2, m, 1, n]), input("at", i32, [k, 32], range=(0, n))
`
	for seed, test := range []struct {
		ending string
		turns  bool
	}{
		{`output("y", compute([2, m, k], lambda b, c, i: reduce_max([32], lambda j: x[b, c, 0, at[i, j]])))`, true},
		{`output("y", pad(compute([m, k], lambda c, i: reduce_sum([2, 32], lambda b, j: where(at[i, j] > 0, x[b, c, 0, at[i, j] - 1], c))), [(1, 0), (0, 2)]))`, true},
		{`output("y", compute([2, m, k, 32], lambda b, c, i, j: x[b, c, 0, at[i, j]] + x[b, c, 0, at[i, j] // 2] * x[b, c, 0, at[i, 0]] - x[b, c, 0, at[i, j] // 3]))`, true},
		{`output("y", compute([2, m, k, 32], lambda b, c, i, j: x[b, c, 0, at[i, j]]))`, false},
		{`output("y", compute([2, m, k], lambda b, c, i: reduce_max([32], lambda j: x[b, c, 0, (at[i, j] + c) % n])))`, false},
	} {
		g := parse(t, shaped(inputs+test.ending, "bf16", 17, 20, 61))
		c := compilerFor(t, g, "cpu:avx2")
		if got := slices.Contains(c.Shortcuts(), "planes"); got != test.turns {
			t.Errorf("%s turns its input: %v", test.ending, got)
		} else if got {
			if err := agrees(c, oddSchedule(c, rand.New(rand.NewPCG(uint64(seed), 46))), probes(t, g, verify.Options{})[:1]); err != nil {
				t.Error(err)
			}
		}
	}
}
