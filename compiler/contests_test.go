package compiler

import (
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
)

const contestInputs = `x, w = input("x", f32, [18, 40]), input("w", f32, [40])
argmax = lambda s: (lambda top: compute([18], lambda i: reduce_min([40], lambda j: where(s[i, j] == top[i], j, 39))))(s.max(axis=1))
rank = lambda s: compute(s.shape, lambda i, j: reduce_sum([40], lambda k: s[i, k] > s[i, j]))
pooled = lambda s: s.reshape(9, 2, 20, 2).max(axis=(1, 3))
unpool = lambda s, top: compute(s.shape, lambda i, j: s[i, j] == top[i // 2, j // 2])
`

func TestAValueThatMayRoundOtherwiseIsStoredBeforeItMeetsItself(t *testing.T) {
	for result, stored := range map[string]bool{
		"argmax(x * w + 0.1)":                                                               true,
		"argmax(where(w > 0, exp(x), -inf))":                                                true,
		"argmax(compute([18, 40], lambda i, j: abs(x[i, j] / w[j])))":                       true,
		"rank(sigmoid(x))":                                                                  true,
		"(lambda s: unpool(s, pooled(s)))(maximum(x * w + 0.1, 0))":                         true,
		"(lambda s: s.T < s.max())(tanh(x))":                                                true,
		"(lambda s: (s.reshape(18, 1, 40) > s.reshape(18, 40, 1)).sum(axis=2))(sigmoid(x))": true,
		"(lambda s: reduce_sum(s.shape, lambda i, j: s[i, j] != s[i, j]))(log(x))":          false,
		"argmax(x)":                false,
		"argmax(abs(x + w) / 0.7)": false,
		"(lambda s: where(s != s, 0, s).sum(axis=1))(log(x))":        false,
		"(lambda s: minimum(maximum(s, -1), 1) == s)(x * w + 0.1)":   false,
		"(lambda s: s > s.mean(axis=1, keepdims=True))(x * w + 0.1)": false,
	} {
		g := parse(t, contestInputs+`output("y", `+result+")")
		for _, target := range bothTargets {
			holdsTerms := func(b *ir.Buffer) bool { return b.Elem.IsFloat() && b.Len().IsInt(18*40) }
			if got := slices.ContainsFunc(compilerFor(t, g, target).fused.Temporaries, holdsTerms); got != stored {
				t.Errorf("%s on %s: stored is %v", result, target, got)
			}
		}
		if stored {
			checkSamples(t, g, 1, verify.Options{})
		}
	}
}

func TestACountHasWholeVectorsUnlessMemoryBindsIt(t *testing.T) {
	for result, lanes := range map[string]int64{
		"compute(x.shape, lambda i, j: reduce_sum([64], lambda k: x[i, k] > x[i, j]))": 16,
		"input('bytes', u8, [512, 64]).sum(axis=0)":                                    16,
		"(x > 0).sum(axis=0)": 8,
	} {
		g := parse(t, `x = input("x", f32, [512, 64])`+"\n"+`output("y", `+result+")")
		if s := compilerFor(t, g, "cpu:avx512").Default(); s["vector"].Int() != lanes {
			t.Errorf("%s has the default %s", result, s)
		}
		checkSamples(t, g, 2, verify.Options{})
	}
}
