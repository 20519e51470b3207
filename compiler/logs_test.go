package compiler

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const logTotal = `q, keys = input("q", t, [m, k]), input("keys", t, [n, k])
s = matmul(q, keys.T)
top = s.max(axis=-1, keepdims=True)
total = exp(s - top).sum(axis=-1, keepdims=True)
`

func TestTheExponentialOfALogSoftmaxIsASoftmax(t *testing.T) {
	t.Parallel()
	for seed, weights := range []string{"exp(s - top - log(total))", "exp(s - (top + log(total)))", "exp(s - (log(total) + top))"} {
		for result, kernels := range map[string]int{weights: 2, "matmul(" + weights + ", keys)": 1} {
			g := parse(t, shaped(logTotal+`output("y", `+result+")", "f32", 9, 13, 6))
			c := compilerFor(t, g, []string{"cpu:avx2", "cuda:sm_90", "cpu:neon"}[seed])
			if loops := must(c.Explain(nil, "loops")); len(c.kernels) != kernels || strings.Contains(loops, "log(") {
				t.Errorf("%s gives\n%s", result, loops)
			}
			if err := agrees(c, oddSchedule(c, rand.New(rand.NewPCG(uint64(seed), 59))), probes(t, g, verify.Options{Special: true})); err != nil {
				t.Errorf("%s: %v", result, err)
			}
		}
	}
}

// These could overflow before the division.
func TestOtherExponentialsKeepTheirLogarithm(t *testing.T) {
	for _, result := range []string{"exp(2 * s - top - log(total))", "exp(s - log(exp(s).sum(axis=-1, keepdims=True)))", "exp(s - top - log(top))"} {
		c := compilerFor(t, parse(t, shaped(logTotal+`output("y", `+result+")", "f32", 9, 13, 6)), "cpu:avx2")
		if loops := must(c.Explain(nil, "loops")); !strings.Contains(loops, "log(") {
			t.Errorf("%s gives\n%s", result, loops)
		}
	}
}
