package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// maskedSum has m results of n columns, and as many terms. Some keys name no bin.
func maskedSum(term string) string {
	return fmt.Sprintf(`x, w = input("x", t, [m, n]), input("w", t, [m])
keys = input("keys", i64, [m, n], range=(-2, m + 2))
y = compute([m, n], lambda i, c: reduce_sum([m], lambda j: %s))
`, term)
}

// maskFactors has terms, and whether they take linear time.
var maskFactors = map[string]bool{
	"x[j, c] * (j <= i)":                         true,
	"w[j] * (j > i)":                             true,
	"where(j >= i, 0, x[j, c]) / w[j]":           true,
	"(keys[j, 0] == i) * x[j, c]":                true,
	"where(i == keys[j, c], x[j, c], 0) * w[j]":  true,
	"(keys[j, 0] == i).astype(t) * w[j]":         true,
	"(keys[i, 0] == j) * x[j, c] * w[j]":         true,
	"(keys[i, c].astype(i32) == j) * w[j]":       true,
	"(keys[j, 0] != i) * x[j, c]":                false,
	"x[j, c] * (j <= i) * w[i]":                  false,
	"x[j, c] * (j <= i) + w[j]":                  false,
	"x[j, c] * (j % 7 <= i)":                     false,
	"(keys[j, 0] == i) * x[j, c] * x[i, j % n]":  false,
	"(keys[j, 0] + keys[i, 0] == j) * x[j, c]":   false,
	"(keys[j, 0] == i + j) * (j <= i) * x[j, c]": false,
}

func TestMaskFactorsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	terms := holding(maskFactors)
	for seed := range len(terms) * setting("AUTOTUNE_CASES", 100) / 100 {
		rng := rand.New(rand.NewPCG(uint64(seed), 67))
		result := []string{"y", "pad(y, [(1, 2), (0, 1)])", "y.max(axis=1)"}[rng.IntN(3)]
		target, shortest := cpuTargets[rng.IntN(3)], 256
		if rng.IntN(4) == 0 {
			target, shortest = "cuda:sm_90", 1024
		}
		source := shaped(maskedSum(terms[seed%len(terms)])+`output("y", `+result+")", []string{"f32", "f16", "f64"}[rng.IntN(3)], shortest+rng.IntN(4), 1+rng.IntN(3), 1)
		g, o := parse(t, source), options(target)
		o.Symbolic = rng.IntN(3) == 0
		c := must(New(g, o))
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed), Special: true})); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestALongSumTakesLinearTimeIfItsMaskIsAFactor(t *testing.T) {
	t.Parallel()
	for term, linear := range maskFactors {
		for target, shortest := range map[string]int{"cpu:avx2": 256, "cuda:sm_90": 1024} {
			for m, want := range map[int]bool{shortest: linear, shortest - 1: false} {
				c := compilerFor(t, parse(t, shaped(maskedSum(term)+`output("y", y)`, "f32", m, 16, 1)), target)
				if got := slices.Contains(c.Shortcuts(), "mask factor"); got != want || got && c.Work().Flops > 0 {
					t.Errorf("%d terms %s on %s have the shortcuts %v, and %d operations", m, term, target, c.Shortcuts(), c.Work().Flops)
				}
			}
		}
	}
}
