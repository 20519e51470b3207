package compiler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

var fewColumns = []string{
	`output("y", input("x", t, [m, n, k]).sum(axis=(0, 1)))`,
	`x = input("x", t, [m, n, k])
output("top", x.max(axis=1)); output("least", x.min(axis=1))`,
	`x = input("x", t, [n, m, 8, k])
output("y", (x * input("w", t, [n, 1, 1, 1])).sum(axis=(0, 2)) + 1)`,
	`gap = input("x", t, [m, n, k]) - input("centre", t, [m, 1, k])
output("y", (gap * gap).sum(axis=1))`,
	`output("y", input("x", t, [m, n, k]) * input("gain", t, [k]) + input("shift", t, [m, 1, 1]))`,
}

func abreastCase(rng *rand.Rand) string {
	return shaped(fewColumns[rng.IntN(len(fewColumns))], []string{"f32", "bf16", "i32"}[rng.IntN(3)], 6, 696+24*rng.IntN(4), 5+rng.IntN(3))
}

func TestFewColumnsTakenAbreastAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 80)/20, 76, abreastCase)
}

func TestFewColumnsFillWholeVectors(t *testing.T) {
	for _, c := range []struct {
		shape, rows, columns int
		lanes                int64
	}{{0, 4096, 3, 48}, {1, 4096, 2, 32}, {2, 4096, 4, 224}, {0, 4096, 8, 8}, {1, 4093, 3, 3}} {
		compiler := compilerFor(t, parse(t, shaped(fewColumns[c.shape], "f32", 7, c.rows, c.columns)), "cpu:avx2")
		abreast := c.lanes != int64(c.columns)
		if got := compiler.kernels[0].plan.X.Size; got != c.lanes || slices.Contains(compiler.Shortcuts(), "steps") != abreast {
			t.Errorf("%+v gives\n%s", c, must(compiler.Explain(nil, "transforms")))
		}
	}
}

func TestFewColumnsKeepTheirLanesBesideAValueForEach(t *testing.T) {
	t.Parallel()
	g := parse(t, shaped(fewColumns[3], "f32", 512, 4096, 3))
	for target, lanes := range map[string]int64{"cpu:avx2": 48, "cuda:sm_90": 192} {
		c := compilerFor(t, g, target)
		if c.kernels[0].plan.X.Size != lanes {
			t.Errorf("%s gives\n%s", target, must(c.Explain(nil, "transforms")))
		}
	}
	checkSamples(t, parse(t, shaped(fewColumns[3], "f32", 2, 4096, 3)), 1, verify.Options{})
}

func TestFewColumnsTakeAGPUsWidestLoads(t *testing.T) {
	t.Parallel()
	for _, shape := range []int{0, 4} {
		for _, columns := range []int{2, 3, 5, 10, 21} {
			c := compilerFor(t, parse(t, shaped(fewColumns[shape], "f32", 1100/columns, 4096, columns)), "cuda:sm_90")
			if got := must(c.Traffic(nil)); c.Default()["vector"].Int() != 4 || got.LoadCoalescing < 0.9 || got.StoreCoalescing < 0.9 {
				t.Errorf("%d columns: %+v under %s\n%s", columns, got, c.Default(), fewColumns[shape])
			}
		}
	}
}

func narrowProduct(layout, dtype string, m, n, k int) string {
	shape := map[string]string{"kn": "[k, n]", "nk": "[n, k]"}[layout]
	return shaped(`output("y", maximum(einsum("bmk,`+layout+`->bmn", input("x", t, [2, m, k]), input("w", t, `+shape+`)), 0))`, dtype, m, n, k)
}

func TestAFewColumnsAreDotProductsInEitherLayout(t *testing.T) {
	t.Parallel()
	for seed, layout := range []string{"kn", "nk"} {
		for shape, want := range map[[2]int]bool{{2, 16}: true, {3, 50}: true, {4, 64}: true, {2, 15}: false, {4, 50}: false, {5, 200}: false} {
			c := compilerFor(t, parse(t, narrowProduct(layout, "f32", 100, shape[0], shape[1])), "cpu:avx2")
			if got := c.kernels[len(c.kernels)-1].plan.Dots; got != want {
				t.Errorf("%s with %d columns of %d: dots is %v", layout, shape[0], shape[1], got)
			}
		}
		checkFamily(t, setting("AUTOTUNE_CASES", 80)/30, uint64(74+seed), func(rng *rand.Rand) string {
			return narrowProduct(layout, []string{"f32", "bf16", "f64"}[rng.IntN(3)], 32+rng.IntN(9), 2+rng.IntN(2), 32+rng.IntN(9))
		})
	}
}

func fewFiltersCase(rng *rand.Rand) string {
	weights := [][2]string{{"[n, 3, 3, k]", "w[f, r, s, c]"}, {"[3, 3, k, n]", "w[r, s, c, f]"}}[rng.IntN(2)]
	return shaped(`x, w = pad(input("x", t, [m, 9, k]), [(1, 1), (1, 1), (0, 0)]), input("w", t, `+weights[0]+`)
output("y", compute([m, 9, n], lambda i, j, f: reduce_sum([k, 3, 3], lambda c, r, s: x[i + r, j + s, c] * `+weights[1]+`)))`,
		[]string{"f32", "bf16"}[rng.IntN(2)], 8+rng.IntN(2), 2, 16+rng.IntN(9))
}

func TestAFewFiltersOfAChannelsLastImageAreDotProducts(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 80)/20, 77, fewFiltersCase)
	for seed := range uint64(4) {
		c := compilerFor(t, parse(t, fewFiltersCase(rand.New(rand.NewPCG(seed, 77)))), "cpu:avx2")
		if !c.kernels[len(c.kernels)-1].plan.Dots {
			t.Errorf("case %d gives\n%s", seed, must(c.Explain(nil, "transforms")))
		}
	}
}

func TestAGPUsRowsAbreastAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	g := parse(t, shaped(fewColumns[3], "f32", 1, 342*4096, 3)) // a GPU takes no smaller one abreast
	c := compilerFor(t, g, "cuda:sm_90")
	if !slices.Contains(c.Shortcuts(), "steps") {
		t.Fatalf("got\n%s", must(c.Explain(nil, "transforms")))
	}
	if err := agrees(c, nil, probes(t, g, verify.Options{})); err != nil {
		t.Error(err)
	}
}
