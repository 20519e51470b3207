package compiler

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/verify"
)

const turnedInputs = `a, b, w = input("a", t, [m, n]), input("b", t, [m, n]), input("w", t, [n, m])
ids, row = input("ids", i32, [m], range=(0, m)), input("row", t, [n])
`

// turnedResults are transposes, each with the number of copies that it needs.
var turnedResults = []struct {
	value  string
	copies int
}{
	{"a.T.astype(bf16)", 1},
	{"(a > 0).T", 1},
	{"(a < b).T", 1},
	{"(a * b + row).T", 1},
	{"(a * sigmoid(b)).T * w", 1},
	{"(a + b).T * w + a.T", 2},
	{"compute([n, m], lambda j, i: a[ids[i], j])", 1},
	{"compute([n, m], lambda j, i: where(ids[i] > 2, a[ids[i] - 3, j], b[i, j]))", 1},
	{"compute([n // 2, m // 2], lambda j, i: reduce_max([2, 2], lambda r, s: a[2 * i + r, 2 * j + s]))", 1},
	{"compute([n, 2 * m], lambda j, i: a[i // 2, j])", 1},
	{"(pad(a, [(1, 0), (0, 1)]) - pad(b, [(0, 1), (1, 0)])).T", 1},
	{"where(rand([m, n]) < 0.3, 0, a).T", 1},
}

func turnedCase(rng *rand.Rand) string {
	ending := `output("y", ` + turnedResults[rng.IntN(len(turnedResults))].value + ")"
	if rng.IntN(8) == 0 {
		ending = `output("y", w + (a * b).T, alias=w)`
	}
	return shaped(turnedInputs+ending, []string{"f32", "bf16", "f64"}[rng.IntN(3)], 16+rng.IntN(40), 32+rng.IntN(20), 0)
}

func TestTransposesOfSeveralLoadsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 80)/4, 71, turnedCase)
}

func TestEveryTransposeStoresWholeVectorsFromItsCopies(t *testing.T) {
	for _, result := range turnedResults {
		g := parse(t, shaped(turnedInputs+`output("y", `+result.value+")", "f32", 256, 512, 0))
		for _, target := range bothTargets {
			c := compilerFor(t, g, target)
			if len(c.kernels) != 1 || len(c.kernels[0].plan.Operands) != result.copies {
				t.Errorf("%s on %s: want %d copies in\n%s", result.value, target, result.copies, must(c.Explain(nil, "transforms")))
			}
		}
		if source := withoutHelpers(must(compilerFor(t, g, "cpu:avx2").Lower(nil))); strings.Contains(source, "scatter") || strings.Contains(source, "randomat") {
			t.Errorf("%s goes lane by lane:\n%s", result.value, source)
		}
		if traffic := must(compilerFor(t, g, "cuda:sm_90").Traffic(nil)); traffic.StoreCoalescing < 0.5 {
			t.Errorf("%s: %+v", result.value, traffic)
		}
	}
}

var turnedNorms = []string{
	`x = input("x", t, [2 * m, n])
output("y", (x * rsqrt((x * x).sum(axis=1, keepdims=True) + 1)).T.astype(bf16))`,
	`x = input("x", t, [m, 2, n])
output("y", (x - x.max(axis=0, keepdims=True)).transpose(2, 1, 0))`,
	`x = input("x", t, [2 * m, n])
y = x - x.mean(axis=1, keepdims=True)
output("y", y); output("turned", y.T)`,
}

func TestANormalisationWithATransposedResultEndsInATranspose(t *testing.T) {
	t.Parallel()
	for seed, norm := range turnedNorms {
		rng := rand.New(rand.NewPCG(uint64(seed), 72))
		source := shaped(norm, "f32", 64+rng.IntN(5), 128+rng.IntN(5), 0)
		for _, target := range bothTargets {
			c := compilerFor(t, parse(t, source), target)
			if !turns(c) || !slices.ContainsFunc(c.kernels, func(k *kernelKnobs) bool { return k.plan.Pointwise() && len(k.plan.Operands) > 0 }) {
				t.Errorf("%s gives\n%s", target, must(c.Explain(nil, "transforms")))
			}
		}
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed)}, nil)
	}
}

func TestSchedulesOfScatteredTransposesStayLegal(t *testing.T) {
	for _, source := range []string{turnedInputs + `output("y", (a + b).T)`, turnedNorms[0]} {
		for _, target := range bothTargets {
			c := compilerFor(t, parse(t, shaped(source, "f32", 512, 512, 0)), target)
			for plain := range c.Plainer() {
				if plain.fused.Tier != fuse.Repeats {
					continue
				}
				for _, s := range append(samples(plain, 0, 10), plain.Alternatives()...) {
					if _, err := c.Complete(s); err != nil {
						t.Errorf("%s on %s: %v", s, target, err)
					}
				}
			}
		}
	}
}

func TestAFewClassesShareTheirExponentialsWhateverTheBatch(t *testing.T) {
	c := compilerFor(t, parse(t, `x = input("x", f32, [16, 3, 4096])
e = exp(x - x.max(axis=1, keepdims=True))
output("y", e / e.sum(axis=1, keepdims=True))`), "cpu:avx2")
	if rows := c.kernels[0].plan.Y.Size; rows != 3 || c.Default()["tile_y"].Int() != 3 {
		t.Errorf("the tile has not all three classes:\n%s", must(c.Explain(nil, "transforms")))
	}
}
