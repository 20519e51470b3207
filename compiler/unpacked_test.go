package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

func TestAnUnpackedMatrixIsPrefetchedInTheOrderThatItLies(t *testing.T) {
	for _, test := range []struct {
		shape, tensor, schedule string
		m, n, k                 int
		first                   int64 // the lines that are read before any is asked for
	}{
		{productShapes[0], "a", "prefetch=8192,stage_y=off,split_k=256,block_y=64,thread_x=16,tile_y=8", 64, 16, 256, 8 * 256 / 16},
		{productShapes[0], "a", "prefetch=8192,stage_y=off,split_k=256,block_y=64,thread_x=16,tile_y=8,block_x=32", 64, 32, 256, 8 * 256 / 16},
		{productShapes[0], "b", "prefetch=8192,stage_x=off,x_outer=on,split_k=8,block_x=512,thread_x=64,tile_y=4", 8, 512, 64, 8 * 512 / 16},
	} {
		c := compilerFor(t, parse(t, shaped(test.shape, "f32", test.m, test.n, test.k)), "cpu:avx512")
		lines, all := prefetched(c, test.schedule, test.tensor), int64(max(test.m, test.n)*test.k/16)
		if int64(len(lines)) != all {
			t.Fatalf("%s asks %d times for the %d lines of %s", test.schedule, len(lines), all, test.tensor)
		}
		for i, line := range lines[:all-test.first] {
			if line != test.first+int64(i) {
				t.Fatalf("%s asks for line %d in place of %d", test.schedule, line, test.first+int64(i))
			}
		}
	}
}

func TestAFewRowsPrefetchALargeMatrixAndDoNotPackIt(t *testing.T) {
	for _, shape := range []string{productIn(false, false), productIn(false, true)} {
		for _, m := range []int{4, 8, 16, 32} {
			c := compilerFor(t, parse(t, shaped(shape, "f32", m, 4096, 4096)), "cpu:avx512")
			if source := must(c.Lower(nil)).Source; !strings.Contains(source, "__builtin_prefetch(&b[") || strings.Contains(source, "b_tile") {
				t.Errorf("%d rows have the default %s\n%s", m, c.Default(), shape)
			}
		}
	}
}

func TestAPanelOfQuantisedWeightsIsPrefetchedAndItsScalesAreNot(t *testing.T) {
	const source = `w, s = input("w", i8, [n, k]), input("s", f32, [n, k // 128])
output("y", matmul(input("x", t, [m, k]), compute([k, n], lambda r, c: w[c, r].astype(f32) * s[c, r // 128])))`
	for _, m := range []int{12, 64} {
		got := must(compilerFor(t, parse(t, shaped(source, "bf16", m, 2048, 2048)), "cpu:avx512").Lower(nil)).Source
		if !strings.Contains(got, "__builtin_prefetch(&w[") || strings.Contains(got, "__builtin_prefetch(&s[") {
			t.Errorf("%d rows give\n%s", m, got)
		}
	}
}

// fewAndMany is a product in any layout with a short axis among its results.
func fewAndMany(rng *rand.Rand) string {
	few, many, k := anyOf(rng, 2, 3, 4, 5, 7, 8), 0, anyOf(rng, 256, 512, 515)
	if many = 4*few + rng.IntN(9); rng.IntN(3) == 0 {
		many = 64 + rng.IntN(5)
	}
	if rng.IntN(2) == 0 {
		few, many = many, few
	}
	return shaped(productIn(rng.IntN(2) == 0, rng.IntN(2) == 0), anyOf(rng, "f32", "f32", "bf16", "f64"), few, many, k)
}

func productIn(turnedA, turnedB bool) string {
	a, b := map[bool]string{false: `input("a", t, [m, k])`, true: `input("a", t, [k, m]).T`}, map[bool]string{false: `input("b", t, [k, n])`, true: `input("b", t, [n, k]).T`}
	return fmt.Sprintf(`output("c", matmul(%s, %s))`, a[turnedA], b[turnedB])
}

func TestProductsWithAShortAxisAgreeWithTheReferenceInAnyLayout(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 153))
		source := fewAndMany(rng)
		g := parse(t, source)
		c := onRandomCore(g, rng)
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestNoLayoutHasALargeMatrixPackedForAFewRowsOrColumns(t *testing.T) {
	for layout := range 4 {
		for _, few := range []int{3, 6, 8} {
			for matrix, sizes := range map[string][2]int{"b": {few, 2048}, "a": {2048, few}} {
				source := shaped(productIn(layout&1 != 0, layout&2 != 0), "f32", sizes[0], sizes[1], 2048)
				got := must(compilerFor(t, parse(t, source), "cpu:avx512").Explain(nil, "transforms"))
				if strings.Contains(got, fmt.Sprintf("elements of %q", matrix)) || !strings.Contains(got, "vector 16") {
					t.Errorf("%s\ngives\n%s", source, got)
				}
			}
		}
	}
}
