package compiler

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// maskedAttention has m queries and n keys of k elements. The mask is in terms of score, the head h, the query i and the key j.
func maskedAttention(mask string) string {
	return `q, keys, values = input("q", t, [2, m, k]), input("keys", t, [2, n, k]), input("values", t, [2, n, k])
length, shift = input("length", i32, [2], range=(5, 90)), scalar("shift", i64, -2)
product = matmul(q, keys.transpose(0, 2, 1))
s = compute([2, m, n], lambda h, i, j: ` + strings.ReplaceAll(mask, "score", "product[h, i, j]") + `)
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), values))`
}

const causal = "where(j <= i, score, -inf)"

var boundingMasks = []string{
	causal,
	"where(j > i + (n - m), -inf, score) / 8",
	"where(abs(i - j) < 7, score, -inf)",
	"where((j > i) | (j < i - 20), -inf, score * 0.1)",
	"where(j < length[h], score, -inf)",
	"where(j >= length[h] - 40, where(2 * j <= 3 * i + h, score, -inf), -inf)",
	"where(j // 8 == i // 8, score, -inf)",
	"where(~(j < n - 1 - i), score, -inf)",
	"where(j <= i + length[h] - 30, score, -inf)",
	"where(abs(j - i + shift) // 4 < 3, score, -inf)",
	"where(j >= i - length[h].astype(i64) * 1000000000, score, -inf)",
	"where((j <= i) & (i - j < 9223372036854775807), score, -inf)",
	"where((j <= minimum(i, 30)) & (j % 3 != 1), score, -inf)",
}

func TestSkippingMaskedScoresAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 104) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 9))
		source := shaped(maskedAttention(boundingMasks[seed%len(boundingMasks)]), []string{"f32", "f16"}[rng.IntN(2)], 18+rng.IntN(20), 40+rng.IntN(30), 5+rng.IntN(5))
		g := parse(t, source)
		cases := probes(t, g, verify.Options{Seed: int64(seed), Special: true})
		for _, target := range bothTargets {
			o := options(target)
			o.Symbolic = rng.IntN(4) == 0 || strings.Contains(source, "9223372036854775807")
			c := must(New(g, o))
			s := oddSchedule(c, rng)
			s["skip_masked"] = space.Bool(true)
			for _, knob := range []string{"split_k", "block_y"} {
				if rng.IntN(4) > 0 {
					s[knob] = space.Int(8) // so that there are blocks and runs to skip
				}
			}
			if err := agrees(c, s, cases); err != nil {
				t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
			}
		}
	}
}

func TestAMaskThatBoundsNothingOrMayYieldNaNIsNotSkipped(t *testing.T) {
	for _, mask := range []string{
		"score", "where(j <= i, score, -1e9)", "where(j % 2 == 0, score, -inf)", "where((j <= i) | (j > 40), score, -inf)", "where(j <= i % 16, score, -inf)",
		"score + where(j <= i, 0.0, -inf)", "where(j <= i, score, -inf) * -1", "where(j < score.astype(i64), score, -inf)",
	} {
		if _, offered := compilerFor(t, parse(t, shaped(maskedAttention(mask), "f32", 64, 64, 16)), "cpu:avx2").Default()["skip_masked"]; offered {
			t.Errorf("%s has the knob", mask)
		}
	}
}

func TestAnInfiniteValueUnderTheMaskStillSpoilsItsColumn(t *testing.T) {
	const rows, cols = 128, 16
	g := parse(t, shaped(maskedAttention(causal), "f32", rows, rows, cols))
	inputs := []*tensor.Tensor{tensor.New(graph.F32, 2, rows, cols), tensor.New(graph.F32, 2, rows, cols), tensor.New(graph.F32, 2, rows, cols), tensor.New(graph.I32, 2), tensor.New(graph.I64)}
	inputs[2].SetFloat(101*cols+1, math.Inf(1))
	for _, target := range bothTargets {
		outputs, _, err := compilerFor(t, g, target).Simulate(parseSchedule("split_k=64,block_y=32"), inputs, 0, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(outputs[0].Floats()[:3]); got != "[0 NaN 0]" {
			t.Errorf("%s: the first row starts with %s", target, got)
		}
	}
}

func TestCausalAttentionCountsHalfTheOperations(t *testing.T) {
	flops := func(mask string) int64 {
		return compilerFor(t, parse(t, shaped(maskedAttention(mask), "f32", 64, 64, 16)), "cpu:avx2").Work().Flops
	}
	if whole, half := flops("where(j < length[h], score, -inf)"), flops(causal); whole != 2*4*16*64*64 || half != 2*4*16*(64*65/2) {
		t.Errorf("a mask from data counts %d, and a causal one %d", whole, half)
	}
}
