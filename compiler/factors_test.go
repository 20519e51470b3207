package compiler

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// Each has m groups of 4.
const (
	groupedConvolution = `x, w = pad(input("x", t, [2, m * 3, 5, n]), [(0, 0), (0, 0), (1, 1), (1, 1)]), input("w", t, [m * 4, 3, 3, 3])
y = compute([2, m * 4, 5, n], lambda b, f, i, j: reduce_sum([3, 3, 3], lambda c, p, q: x[b, f // 4 * 3 + c, i + p, j + q] * w[f, c, p, q]))
`
	groupedHeads = `q, keys, v = input("q", t, [m * 4, k]), input("keys", t, [m, n, k]), input("v", t, [m, n, k])
s = compute([m * 4, n], lambda h, j: reduce_sum([k], lambda d: q[h, d] * keys[h // 4, j, d]))
e = exp(s - s.max(axis=-1, keepdims=True))
p = e / e.sum(axis=-1, keepdims=True)
y = compute([m * 4, k], lambda h, d: reduce_sum([n], lambda j: p[h, j] * v[h // 4, j, d]))
`
	experts = `x, w, chosen = input("x", t, [m * 4, k]), input("w", t, [3, k, n]), input("chosen", i32, [m], range=(0, 3))
y = compute([m * 4, n], lambda i, j: reduce_sum([k], lambda c: x[i, c] * w[chosen[i // 4], c, j]))
`
	takingTurns = `x, w = input("x", t, [4, n, k]), input("w", t, [m * 4, k])
y = compute([m * 4, n], lambda i, j: reduce_max([k], lambda c: x[i % 4, j, c] + w[i, c]))
`
)

var groupedEndings = []string{
	`output("y", maximum(y, 0))`,
	"r = input('r', t, y.shape)\noutput('y', y + r, alias=r)",
	"output('y', y - y.mean(axis=-1, keepdims=True))\noutput('z', y.sum(axis=0))",
	"flat = y.reshape(-1)\noutput('y', compute(flat.shape, lambda i: where(i >= 3, flat[i - 3], 0) + flat[i]))",
	"rows = y.reshape(y.shape[0], -1)\noutput('y', matmul(rows, rows.T))",
}

func TestGroupedProductsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 16))
		shape := []string{groupedConvolution, groupedHeads, experts, takingTurns}[seed%4] + groupedEndings[seed%len(groupedEndings)]
		source := shaped(shape, []string{"f32", "f16"}[rng.IntN(2)], 2+rng.IntN(2), 3+rng.IntN(9), 5+rng.IntN(12))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed)}, nil)
	}
}

func TestAnAxisOfGroupsIsSplitToMakeATile(t *testing.T) {
	for shape, want := range map[string]string{
		groupedConvolution: `y +\w+<4 `, experts: `y +\w+<4 `, takingTurns: `y +\w+<6 `, groupedHeads: `running softmax(.|\n)*y +\w+<4 `,
	} {
		g := parse(t, shaped(shape+groupedEndings[0], "f32", 6, 32, 32))
		for _, target := range bothTargets {
			for _, symbolic := range []bool{false, true} {
				o := options(target)
				o.Symbolic = symbolic
				c := must(New(g, o))
				if plan := c.kernels[0].plan; len(c.kernels) != 1 || !plan.Contraction {
					t.Errorf("%s, symbolic %v:\n%s", target, symbolic, must(c.Explain(nil, "transforms")))
				}
				if text := must(c.Explain(nil, "transforms")); !symbolic && !regexp.MustCompile(want).MatchString(text) {
					t.Errorf("no %s in\n%s", want, text)
				}
			}
		}
	}
}

func TestEveryScheduleOfTheUnsplitAxisStaysLegal(t *testing.T) {
	for _, shape := range []string{groupedConvolution, groupedHeads, experts} {
		for _, target := range bothTargets {
			c := compilerFor(t, parse(t, shaped(shape+groupedEndings[0], "f32", 16, 64, 64)), target)
			for _, s := range samples(must(c.AsWritten()), 0, 20) {
				if _, err := c.Complete(s); err != nil {
					t.Errorf("%s: %v", s, err)
				}
			}
		}
	}
}
