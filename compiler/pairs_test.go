package compiler

import (
	"math/rand/v2"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const chainInputs = `a, b, c = input("a", t, [m, n]), input("b", t, [n, k], order=[1, 0]), input("c", t, [k, m])
`

var chains = []string{
	`einsum("ij,jk,kl->il", a, b, c)`,
	`maximum(einsum("ij,jk,kl,lh->hi", a, b, c, a), 0)`,
	`einsum("ij,jk,ki->i", a, b, c)`,
	`einsum("ij,kl->il", a, c)`,
	`compute([m + 2, m], lambda i, l: where(i >= 2, reduce_sum([n, k], lambda j, h: a[i - 2, j] * 0.5 * tanh(b[j, h]) * c[h, l]), 1))`,
}

func TestSumsInPartsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 60) / 12 {
		rng := rand.New(rand.NewPCG(uint64(seed), 19))
		shape := chainInputs + `output("y", ` + chains[seed%len(chains)] + ")"
		source := shaped(shape, []string{"f32", "f64", "bf16"}[rng.IntN(3)], 9+rng.IntN(6), 26+rng.IntN(9), 26+rng.IntN(9))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: seed%2 == 0}, nil)
	}
}

func TestAChainOfProductsTakesCubicWork(t *testing.T) {
	const n = 256
	c := compilerFor(t, parse(t, shaped(chainInputs+`output("y", `+chains[0]+")", "f32", n, n, n)), "cpu:avx2")
	if got := c.Work().Flops; got != 4*n*n*n {
		t.Errorf("two products take %d operations", got)
	}
}

func TestAScheduleOfTheWholeSumStaysLegal(t *testing.T) {
	g := parse(t, shaped(chainInputs+`output("y", `+chains[0]+")", "f32", 12, 20, 20))
	cases := probes(t, g, verify.Options{})
	for _, target := range bothTargets {
		c := compilerFor(t, g, target)
		whole := must(c.AsWritten())
		if len(c.kernels) != 2 || len(whole.kernels) != 1 {
			t.Fatalf("%s has %d kernels, and %d as written", target, len(c.kernels), len(whole.kernels))
		}
		if err := agrees(c, whole.Default(), cases); err != nil {
			t.Error(err)
		}
	}
}
