package compiler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const (
	batchedProducts = `p = matmul(input("a", t, [5, 6, m, k]), input("b", t, [5, 6, k, n]))` + "\n"
	paddedPlanes    = `x, w = pad(input("x", t, [k, m, 9]), [(0, 0), (1, 1), (1, 1)]), input("w", t, [n, k, 3, 3])
term = lambda f, i, j, c, r, s: x[c, i + r, j + s] * w[f, c, r, s]
convolved = lambda summed: output("y", compute([n, m, 9], summed))` + "\n"
)

func TestASumOfShortSumsIsOneContraction(t *testing.T) {
	t.Parallel()
	for seed, source := range []string{
		batchedProducts + `output("y", p.sum(axis=0))`,
		batchedProducts + `output("y", p.mean(axis=(0, 1)))`,
		paddedPlanes + "convolved(lambda f, i, j: reduce_sum([k], lambda c: reduce_sum([3, 3], lambda r, s: term(f, i, j, c, r, s))))",
		paddedPlanes + "convolved(lambda f, i, j: reduce_sum([3, 3], lambda r, s: reduce_sum([k], lambda c: term(f, i, j, c, r, s))))",
		paddedPlanes + "convolved(lambda f, i, j: reduce_sum([k], lambda c: reduce_sum([3], lambda r: reduce_sum([3], lambda s: term(f, i, j, c, r, s)))))",
	} {
		rng := rand.New(rand.NewPCG(uint64(seed), 53))
		g := parse(t, shaped(source, []string{"f32", "bf16"}[seed%2], 13+rng.IntN(3), 13+rng.IntN(3), 5+rng.IntN(2)))
		for i, target := range []string{cpuTargets[seed%3], "cuda:sm_90"} {
			o := options(target)
			o.Symbolic = (seed+i)%3 == 0
			c := must(New(g, o))
			if len(c.kernels) != 1 || !c.kernels[0].plan.Contraction {
				t.Errorf("%s gives\n%s", source, must(c.Explain(nil, "transforms")))
			}
			if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{})[:1]); err != nil {
				t.Errorf("%v\n%s", err, source)
			}
		}
	}
}

func TestOtherSumsOfSumsStayApart(t *testing.T) {
	for why, test := range map[string]struct {
		outputs string
		k       int
	}{
		"the parts are small": {`output("y", p.sum(axis=0))`, 64},
		"the parts are attention": {`e = exp(p - p.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), input("v", t, [n, 256])).sum(axis=0))`, 8},
		"the parts are an output": {`output("y", p.sum(axis=0)); output("p", p)`, 8},
		"the parts are rounded":   {`output("y", p.astype(bf16).sum(axis=0))`, 8},
		"parts are added twice":   {`output("y", compute([m, n, 2], lambda i, j, h: reduce_sum([5, 5], lambda f, g: p[f, g + h, i, j])))`, 8},
		"no tile would be left":   {`output("y", p.sum(axis=-1))`, 8},
	} {
		if c := compilerFor(t, parse(t, shaped(batchedProducts+test.outputs, "f32", 64, 64, test.k)), "cpu:avx2"); slices.Contains(c.Shortcuts(), "nested") {
			t.Errorf("sums are joined although %s", why)
		}
	}
}
