package compiler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

const crossedInputs = `a, b, batch = input("a", t, [m, n]), input("b", t, [n, m]), input("batch", t, [2, m, n])
`

func turns(c *Compiler) bool { return slices.Contains(c.Shortcuts(), "transpose") }

func TestTransposedOperandsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	endings := []string{
		"e = exp(batch + b.T - (batch + b.T).max(axis=2, keepdims=True))\n" + `output("y", e / e.sum(axis=2, keepdims=True))`,
		`output("y", (batch * exp(b).T).sum(axis=1))`,
		`output("y", b - (batch * b.T).max(), alias=b)`,
		`output("y", compute([2, m], lambda h, i: reduce_sum([n], lambda j: where(j > 2, b[j - 3, i], 1) * batch[h, i, j])))`,
	}
	for seed := range setting("AUTOTUNE_CASES", 48) / 12 {
		rng := rand.New(rand.NewPCG(uint64(seed), 21))
		source := shaped(crossedInputs+endings[seed%len(endings)], []string{"f32", "f16", "f64"}[rng.IntN(3)], 128+rng.IntN(9), 128+rng.IntN(9), 0)
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: seed%2 == 0}, func(c *Compiler, s space.Schedule) space.Schedule {
			if !turns(c) {
				t.Errorf("nothing is transposed first in\n%s", source)
			}
			return s
		})
	}
}

func TestWhichOperandsAreTransposedFirst(t *testing.T) {
	for _, c := range []struct {
		value string
		m, n  int
		want  bool
	}{
		{"(a * b.T).sum()", 2048, 2048, true}, {"(a * b.T).sum(axis=1)", 1000, 16000, true}, {"(batch * b.T).sum(axis=2)", 200, 300, true},
		{"(a * b.T).sum(axis=1)", 2000, 3000, false}, {"(a * b.T).sum(axis=1)", 65000, 48, false}, {"(a * b.T).sum(axis=1)", 65536, 48, true},
		{"(batch * b.T).sum(axis=2)", 64, 64, false},
		{"matmul(a, b)", 2048, 2048, false}, {"a * b.T", 2048, 2048, false}, {"b.T.sum(axis=1)", 2048, 2048, false},
	} {
		if got := turns(compilerFor(t, parse(t, shaped(crossedInputs+`output("y", `+c.value+")", "f32", c.m, c.n, 0)), "cpu:avx2")); got != c.want {
			t.Errorf("%s at %d x %d: transposed first is %v", c.value, c.m, c.n, got)
		}
	}
}

func TestSumsOfRowsAndOfColumnsOfTwoSquaresShareNoKernel(t *testing.T) {
	for outputs, want := range map[string]int{
		"output('r', a.sum(axis=1))\noutput('c', b.sum(axis=0))": 2,
		"output('r', a.sum(axis=1))\noutput('c', b.max(axis=1))": 1,
	} {
		c := compilerFor(t, parse(t, shaped(crossedInputs+outputs, "f32", 2048, 2048, 0)), "cpu:avx2")
		if len(c.kernels) != want {
			t.Errorf("%s\ngives\n%s", outputs, must(c.Explain(nil, "transforms")))
		}
	}
}

const batchedInputs = `a, b, bias = input("a", t, [m, k, n]), input("b", t, [k, m + 1, n]), input("bias", t, [m, m + 1, n])
y = einsum("bix,iox->box", a, b)
`

func TestProductsAlongTheirBatchAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	endings := []string{`output("y", y)`, `output("y", maximum(y, 0) + bias, alias=bias)`, `output("y", y.transpose(2, 0, 1)); output("top", y.max(axis=0))`}
	for seed := range setting("AUTOTUNE_CASES", 80) / 40 {
		rng := rand.New(rand.NewPCG(uint64(seed), 50))
		side := []int{32, 5}[seed%2]
		source := shaped(batchedInputs+endings[rng.IntN(len(endings))], []string{"f32", "bf16", "f64"}[rng.IntN(3)], side+rng.IntN(2), 16+rng.IntN(2), side)
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: seed%4 == 0}, func(c *Compiler, s space.Schedule) space.Schedule {
			if len(c.fused.Sizes) == 0 && turns(c) != (side > 5) {
				t.Errorf("transposing is %v in\n%s", turns(c), source)
			}
			return s
		})
	}
}

func TestAProductAlongItsBatchIsTransposedUnlessItsMatricesAreSmall(t *testing.T) {
	for _, target := range bothTargets {
		large := compilerFor(t, parse(t, shaped(batchedInputs+`output("y", y)`, "f32", 64, 1024, 64)), target)
		if len(large.kernels) != 4 || !large.kernels[2].plan.Contraction {
			t.Errorf("%s gives\n%s", target, must(large.Explain(nil, "transforms")))
		}
		small := compilerFor(t, parse(t, shaped(batchedInputs+`output("y", y)`, "f32", 8, 4096, 8)), target)
		if len(small.kernels) != 1 || small.kernels[0].plan.X.Size != 4096 {
			t.Errorf("%s gives\n%s", target, must(small.Explain(nil, "transforms")))
		}
	}
}
