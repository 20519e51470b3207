package compiler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const tinyMatrices = `n, k = int(n), int(k)
x = input("x", t, [m, k, n])
`

var tinyEndings = []string{
	`output("y", x.transpose(0, 2, 1))`,
	`output("y", pad(x, [(0, 0), (1, 0), (0, 1)]))`,
	`output("y", matmul(x, x.transpose(0, 2, 1)))`,
	`e = exp(x + input("mask", t, [k, n])); output("y", e / e.sum(axis=2, keepdims=True), alias=x)`,
}

func TestManyTinyMatricesShareABlock(t *testing.T) {
	t.Parallel()
	for _, ending := range tinyEndings {
		c := compilerFor(t, parse(t, shaped(tinyMatrices+ending, "f32", 1<<18, 5, 3)), "cuda:sm_90")
		if blocks, _ := widestLaunch(c); blocks > 1<<16 {
			t.Errorf("%d blocks for %s", blocks, ending)
		}
	}
}

func TestManyTinyMatricesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 80) / 20 {
		rng := rand.New(rand.NewPCG(uint64(seed), 48))
		source := shaped(tinyMatrices+tinyEndings[seed%len(tinyEndings)], []string{"f32", "f64"}[rng.IntN(2)], 8192+rng.IntN(9), 5, 3+seed/len(tinyEndings)%2)
		g := parse(t, source)
		c := compilerFor(t, g, "cuda:sm_90")
		if !slices.Contains(c.Shortcuts(), "flat") {
			t.Fatalf("each matrix has a block:\n%s", source)
		}
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("%v\n%s", err, source)
		}
	}
}
