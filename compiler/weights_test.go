package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// otherWeights are endings for attentionEnding that have no plain softmax. The first five subtract a maximum.
var otherWeights = []string{
	"r = product + einsum('jd,hid->hij', input('rotary', t, [n, 11]), input('r', t, [2, m, 11]))\nf = each(lambda h, i, j: where(j <= i + 3, r[h, i, j] / 3, -inf))\n" +
		"w = exp(f - f.max(axis=-1, keepdims=True))\noutput('y', matmul(w / w.sum(axis=-1, keepdims=True), v))",
	"w = exp((s - top) * (1 / sqrt(k)))\noutput('y', matmul(w, v) / w.sum(axis=-1, keepdims=True))",
	"w = exp((s - top) / 7)\nz = w.sum(axis=-1, keepdims=True)\noutput('y', matmul(dropout(w / z, p), v))\noutput('lse', top / 7 + log(z))",
	"w = exp(s * power(k, -0.5) - top * power(k, -0.5))\noutput('y', matmul(w / w.sum(axis=-1, keepdims=True), v))",
	"w = exp(0.3 * s - top * 0.3)\nz = w.sum(axis=-1, keepdims=True)\noutput('y', matmul(w, v) / z)\noutput('lse', 0.3 * top + log(z))",
	"w = exp(s)\noutput('y', matmul(w / w.sum(axis=-1, keepdims=True), v))",
	"w = exp(s * 9)\noutput('y', matmul(w / w.sum(axis=-1, keepdims=True), v))",
	"w = exp(s)\noutput('y', matmul(w, v) / w.sum(axis=-1, keepdims=True))",
	"w = sigmoid(s)\nz = w.sum(axis=-1, keepdims=True)\noutput('y', matmul(dropout(w, 0.9), v) / z)\noutput('z', z)",
	"output('y', matmul(sigmoid(s - sink), v))",
	"output('y', matmul(power(maximum(s, 0), 2) * gate, v) + sink)",
	"output('y', matmul(each(lambda h, i, j: where(j <= i, product[h, i, j], 0)), v))",
}

func holdsScores(c *Compiler, m, n int64) bool {
	return slices.ContainsFunc(c.fused.Temporaries, func(b *ir.Buffer) bool { return c.fused.Eval(b.Len(), nil) >= 2*m*n })
}

func TestOtherWeightsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range len(otherWeights) * setting("AUTOTUNE_CASES", 100) / 100 {
		rng := rand.New(rand.NewPCG(uint64(seed), 61))
		shape := attentionEnding(attentionScores[rng.IntN(len(attentionScores))], otherWeights[seed%len(otherWeights)])
		source := shaped(shape, []string{"f32", "f32", "bf16", "f16"}[rng.IntN(4)], 32+rng.IntN(6), 36+rng.IntN(20), 5+rng.IntN(5))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: true}, func(c *Compiler, s space.Schedule) space.Schedule {
			if others := c.Alternatives(); len(others) > 0 && rng.IntN(2) == 0 {
				return others[rng.IntN(len(others))]
			}
			if _, offered := s["block_k"]; offered {
				s["block_k"] = space.Int([]int64{8, 16, 64}[rng.IntN(3)])
			}
			if shorter, err := c.Complete(withKnob(s, "split_k", space.Int(8))); err == nil {
				return shorter
			}
			return s
		})
	}
}

func TestOtherWeightsAreNotStored(t *testing.T) {
	t.Parallel()
	for _, ending := range otherWeights {
		for _, target := range bothTargets {
			if holdsScores(compilerFor(t, parse(t, shaped(attentionEnding("score", ending), "f32", 64, 96, 16)), target), 64, 96) {
				t.Errorf("%s stores the scores for %s", target, ending)
			}
		}
	}
}

func TestWeightsThatWouldNotGainOrCouldChangeAreStored(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		ending, dtype string
		m, n, k       int64
	}{
		{"output('y', matmul(sigmoid(s), v))", "f32", 64, 96, 32},
		{"output('y', matmul(sigmoid(s), v))", "f32", 16, 96, 16},
		{"output('y', matmul(sigmoid(s), v))", "f32", 64, 4096, 130},
		{"output('y', matmul(v.transpose(0, 2, 1), tanh(s).transpose(0, 2, 1)))", "f32", 64, 96, 16},
		{"output('y', matmul(sigmoid(s).astype(f32).astype(bf16), v))", "bf16", 64, 96, 16},
		{"output('y', matmul(sigmoid(s), v))\noutput('z', matmul(tanh(s), v))", "f32", 64, 96, 16},
		{"w = exp(s)\noutput('y', matmul(w / (w.sum(axis=-1, keepdims=True) + 1), v))", "f32", 64, 96, 16},
		{"output('y', matmul(sigmoid(s), input('few', t, [n, 4])))", "f32", 64, 96, 16},
		{otherWeights[0], "f32", 16, 96, 16},
		{strings.Replace(strings.Replace(otherWeights[0], "hid->hij", "id->ij", 1), "[2, m, 11]", "[m, 11]", 1), "f32", 64, 96, 16},
		{"w = s * s\noutput('y', matmul(w / w.sum(axis=-1, keepdims=True), v))", "f32", 64, 96, 16},
		{"output('y', matmul(exp((s - top) * p), v))", "f32", 64, 96, 16},
		{"output('y', matmul(exp((s - top) * -0.1), v))", "f32", 64, 96, 16},
		{"output('y', matmul(exp(s * 0.3 - top * 0.4), v))", "f32", 64, 96, 16},
	} {
		source := shaped(attentionEnding("score", test.ending), test.dtype, int(test.m), int(test.n), int(test.k))
		if !holdsScores(compilerFor(t, parse(t, source), "cuda:sm_90"), test.m, test.n) {
			t.Errorf("%+v does not store its scores", test)
		}
	}
}

func TestWeightsOfZeroAreSkipped(t *testing.T) {
	t.Parallel()
	for weights, want := range map[string]bool{
		"where(j <= i, product[h, i, j], 0) / 8":                    true,
		"sigmoid(where(j <= i, product[h, i, j], -inf) / sqrt(k))":  true,
		"sigmoid(where(j <= i, product[h, i, j], -inf) / log(0.5))": false,
		"sigmoid(where(j <= i, product[h, i, j], -inf))":            true,
		"sigmoid(where(j <= i, product[h, i, j], 0))":               false,
		"tanh(where(j <= i, product[h, i, j], -inf))":               false,
		"where(j <= i, product[h, i, j], 0) * gate[h,i,j]":          false,
	} {
		ending := fmt.Sprintf("output('y', matmul(each(lambda h, i, j: %s), v))", weights)
		c := compilerFor(t, parse(t, shaped(attentionEnding("score", ending), "f32", 64, 64, 16)), "cpu:avx2")
		if got := c.Default().String(); strings.Contains(got, "skip_masked=on") != want || len(c.kernels) > 1 {
			t.Errorf("%s has the schedule %s", weights, got)
		}
	}
}
