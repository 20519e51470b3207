package compiler

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const sharedInputs = `n = int(n)
x, g, w = input("x", t, [k, m, n]), input("g", t, [k, m, n]), input("w", t, [n])
e = where(x > 0, g, 0) * w
r = rsqrt((x * x).mean(axis=2, keepdims=True) + 1)
dx = r * (g * w - x * r * (g * w * x * r).mean(axis=2, keepdims=True))
`

// onTheWay are pointwise outputs beside reductions of what they read.
var onTheWay = []string{
	`output("e", e); output("s", e.sum(axis=(0, 1)))`,
	`output("s", abs(x).max()); output("y", (3 * x).astype(bf16)); output("z", x > 0)`,
	`output("e", e, alias=g); output("s", (e * e).sum(axis=(1, 2)))`,
	`output("s", e.sum(axis=2)); output("x2", x + g, alias=x); output("g2", x - g, alias=g)`,
	`output("y", x * g); output("v", x.var(axis=1))`,
	`output("y", x + rand(x.shape)); output("s", (x * w).sum())`,
	`p = pad(x, [(0, 0), (1, 1), (1, 1)])
y = compute([k, m, n], lambda b, i, j: p[b, i, j + 1] + p[b, i + 2, j + 1] + p[b, i + 1, j])
output("y", y, alias=x); output("s", abs(y - x).max())`,
	`output("y", x * r); output("top", abs(x * r).max())`,
	`output("y", x * r, alias=x); output("s", (x * r * g).sum(axis=(1, 2)) + 1)`,
}

// downColumns reduce rows and columns of the same tensor.
var downColumns = []string{
	`output("dx", dx); output("dw", (g * x * r).sum(axis=(0, 1))); output("db", g.sum(axis=(0, 1)))`,
	`output("db", g.mean(axis=(0, 1))); output("dx", dx, alias=g); output("w2", w - (g * x * r).sum(axis=(0, 1)), alias=w)`,
	`output("dx", dx); output("each", (g * r).sum(axis=1).T); output("all", g.min(axis=(0, 1)))`,
	`output("rows", x.sum(axis=2)); output("columns", (x > 0).sum(axis=(0, 1)))`,
	`output("y", (x * (x * w).sum(axis=2, keepdims=True)).sum(axis=(0, 1)))`,
	`output("rows", x.sum(axis=2)); output("w2", w - x.sum(axis=(0, 1)), alias=w); output("each", x.sum(axis=1) * w)`,
	`p = exp(x - x.max(axis=2, keepdims=True))
p = p / p.sum(axis=2, keepdims=True)
output("p", p); output("y", p.mean(axis=1).max())`,
}

// sharedSweep has just enough rows for ending, and up to so many columns more than it needs.
func sharedSweep(ending string, more int, rng *rand.Rand) string {
	rows, batch := 128, 2+rng.IntN(2)
	if slices.Contains(downColumns, ending) {
		rows = 1024
	}
	return shaped(sharedInputs+ending, []string{"f32", "f32", "bf16", "f64"}[rng.IntN(4)], rows/batch+1+rng.IntN(9), 16+rng.IntN(more), batch)
}

func sharedSweepCase(rng *rand.Rand) string {
	endings := slices.Concat(onTheWay, downColumns)
	return sharedSweep(endings[rng.IntN(len(endings))], 100, rng)
}

func sharesSweep(c *Compiler) bool {
	return slices.ContainsFunc(c.Shortcuts(), func(name string) bool { return strings.HasPrefix(name, "shared ") })
}

func TestSharedSweepsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	endings := slices.Concat(onTheWay, downColumns)
	first := setting("AUTOTUNE_FIRST_CASE", 0)
	for seed := first; seed < first+setting("AUTOTUNE_CASES", 4*len(endings))/4; seed++ {
		rng := rand.New(rand.NewPCG(uint64(seed), 44))
		source := sharedSweep(endings[seed%len(endings)], 4+seed/len(endings)%3*40, rng)
		for _, target := range bothTargets {
			if !sharesSweep(compilerFor(t, parse(t, source), target)) {
				t.Fatalf("no sweep is shared on %s:\n%s", target, source)
			}
		}
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: seed%4 == 3}, nil)
	}
}

func TestASharedSweepReadsEachTensorInOneKernel(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{onTheWay[0], onTheWay[2], onTheWay[3], onTheWay[7], downColumns[0], downColumns[1], downColumns[4]} {
		g := parse(t, shaped(sharedInputs+ending, "f32", 2048, 512, 4))
		for _, target := range bothTargets {
			loops := must(compilerFor(t, g, target).Explain(nil, "loops"))
			readers := slices.DeleteFunc(strings.Split(loops, "block block<")[1:], func(nest string) bool { return !strings.Contains(nest, " x[") && !strings.Contains(nest, "(x[") })
			if len(readers) != 1 || strings.Contains(loops, "update_") {
				t.Errorf("on %s, %d kernels read x for %s", target, len(readers), ending)
			}
		}
	}
}

func TestASweepIsNotSharedWhereThatWouldCost(t *testing.T) {
	for _, test := range []struct {
		ending, target string
		rows, columns  int
	}{
		{`output("y", x.T); output("s", x.sum(axis=2))`, "cpu:avx2", 512, 512},
		{`output("y", 2 * g); output("s", x.sum(axis=2))`, "cpu:avx2", 512, 512},
		{`output("y", x * w); output("s", x.sum(axis=2))`, "cpu:avx2", 512, 6},
		{`output("y", input("v", t, [k, m, 2 * n]) * r); output("s", x.min(axis=(0, 1)))`, "cpu:avx2", 1024, 20},
		{"r = x.sum(axis=2, keepdims=True)\noutput('y', x - r)\nfor i in range(17):\n  output('s%d' % i, ((x + i) * r).sum(axis=(0, 1)))", "cuda:sm_90", 1024, 256},
		{downColumns[0], "cuda:sm_90", 64, 512},
		{downColumns[0], "cuda:sm_90", 1024, 1 << 14},
	} {
		c := compilerFor(t, parse(t, shaped(sharedInputs+test.ending, "f32", test.rows, test.columns, 2)), test.target)
		if sharesSweep(c) {
			t.Errorf("%+v shares a sweep", test)
		}
	}
}
