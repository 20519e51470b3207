package compiler

import (
	"math/rand/v2"
	"slices"
	"strings"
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
		target := "cuda:sm_90"
		if seed%(2*len(tinyEndings)) == len(tinyEndings)-1 {
			target = "cpu:avx2" // only its rows are joined
		}
		c := compilerFor(t, g, target)
		if !slices.Contains(c.Shortcuts(), "flat") {
			t.Fatalf("each matrix has a block:\n%s", source)
		}
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("%v\n%s", err, source)
		}
	}
}

func TestTheProductsOfAFewPointsAreStoredInWholeVectors(t *testing.T) {
	c := compilerFor(t, parse(t, `x = input("x", f32, [65536, 16, 3])`+"\n"+tinyEndings[2]), "cpu:avx2")
	if source := withoutHelpers(must(c.Lower(nil))); strings.Contains(source, "scatter") {
		t.Errorf("got\n%s", source)
	}
}
