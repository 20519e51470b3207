package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// packedLayer multiplies m rows by n columns of 64 k weights, which lie so many to a word. Weight makes a float from a field q.
func packedLayer(word string, fields int, across bool, weight, dtype string, m, n, k int) string {
	bits, shape, at := map[string]int{"u8": 8, "i8": 8, "i32": 32}[word], "[n, 64 // %d * k]", "c, r // %d"
	if across {
		shape, at = "[64 // %d * k, n]", "r // %d, c"
	}
	least := int64(-1) << (bits - 1)
	if word == "u8" {
		least = 0
	}
	return shaped(fmt.Sprintf(`x, s, book = input("x", t, [m, 64 * k]), input("s", t, [n, 2 * k]), input("book", t, [256])
w = input("w", %s, %s, range=(%d, %d))
def weight(r, c):
    v, values, scale = w[%s], 1 << %d, s[c, r // 32]
    q = v %% values
    for field in range(1, %d):
        q = where(r %% %[7]d == field, v // (1 << field * %[6]d) %% values, q)
    return %[8]s
output("y", matmul(x, compute([64 * k, n], weight)))`,
		word, fmt.Sprintf(shape, fields), least, least+1<<bits-1, fmt.Sprintf(at, fields), bits/fields, fields, weight), dtype, m, n, k)
}

var dequantised = []string{"(q.astype(t) - 8) * scale", "q.astype(t) * scale + s[c, 0]", "book[q] * scale", "where(r < 70, 0, q.astype(t) / 3)"}

func packedCase(rng *rand.Rand) string {
	word, fields := anyOf(rng, "u8", "i8", "i32"), anyOf(rng, 2, 4)
	if word == "i32" {
		fields *= 4
	}
	return packedLayer(word, fields, rng.IntN(3) == 0, anyOf(rng, dequantised...), anyOf(rng, "f32", "f32", "bf16", "f64"), anyOf(rng, 1, 1, 3, 5), anyOf(rng, 3, 9, 41), 8+rng.IntN(2))
}

func TestPackedWeightsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 12 {
		rng := rand.New(rand.NewPCG(uint64(seed), 73))
		source := packedCase(rng)
		g := parse(t, source)
		c := onRandomCore(g, rng)
		if err := agrees(c, anyOf(rng, c.Default(), oddSchedule(c, rng)), probes(t, g, verify.Options{Seed: int64(seed), Special: true})); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, len(c.fused.Sizes) > 0, err, source)
		}
	}
}

func TestAnInfiniteScaleOfFieldsOfBothSignsGivesNaN(t *testing.T) {
	t.Parallel()
	g := parse(t, strings.NewReplacer("[n, 2 * k]", "[n, 16 * k]", "r // 32", "r // 4").Replace(packedLayer("u8", 2, false, dequantised[0], "f32", 1, 64, 8)))
	c := compilerFor(t, g, "cpu:avx512")
	for seed := range int64(8) {
		if err := agrees(c, c.Default(), probes(t, g, verify.Options{Seed: seed, Special: true})); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestFewRowsChooseNoFieldLaneByLane(t *testing.T) {
	for _, test := range []struct {
		word      string
		fields, m int
		across    bool
	}{{"u8", 2, 1, false}, {"u8", 2, 8, false}, {"i32", 8, 4, false}, {"i32", 16, 8, false}, {"i32", 8, 4, true}} {
		c := compilerFor(t, parse(t, packedLayer(test.word, test.fields, test.across, dequantised[0], "f32", test.m, 512, 32)), "cpu:avx512")
		source := withoutHelpers(must(c.Lower(nil)))
		if product := source[strings.LastIndex(source, "void task_of"):]; strings.Contains(product, "select_") || strings.Contains(product, "prefetch(&s[") ||
			!test.across && strings.Contains(product, "gather") || !strings.Contains(product, "pickfrom_f32x16") {
			t.Errorf("%+v gives\n%s", test, product)
		}
		if sums := c.kernels[len(c.kernels)-1].plan.Sweeps[0].Reductions; !test.across && len(sums) != test.m {
			t.Errorf("%+v has %d rows that share the unpacking", test, len(sums))
		}
	}
}

func TestALargerBatchUnpacksItsWeightsOnce(t *testing.T) {
	c := compilerFor(t, parse(t, packedLayer("u8", 2, false, dequantised[0], "f32", 9, 512, 32)), "cpu:avx512")
	if slices.Contains(c.Shortcuts(), "fields") || !c.kernels[0].plan.Contraction {
		t.Errorf("got\n%s", must(c.Explain(nil, "transforms")))
	}
}

func TestUpToEightRowsTakeDotProductsWhereTheyGain(t *testing.T) {
	for _, test := range []struct {
		target, dtype string
		m, k          int
		want          bool
	}{
		{"cpu:avx512", "f32", 5, 300, true}, {"cpu:avx512", "f32", 8, 4096, true}, {"cpu:avx512", "bf16", 8, 4096, true},
		{"cpu:avx512", "f32", 9, 4096, false}, {"cpu:avx2", "f32", 5, 300, false},
		{"cpu:avx512", "f32", 8, 65536, false}, {"cpu:avx512", "f64", 8, 4096, false}, {"cpu:avx512", "bf16", 8, 256, false},
	} {
		c := compilerFor(t, parse(t, shaped(productShapes[2], test.dtype, test.m, 1024, test.k)), test.target)
		if c.kernels[0].plan.Dots != test.want {
			t.Errorf("%+v gives\n%s", test, must(c.Explain(nil, "transforms")))
		}
	}
	g := parse(t, shaped(productShapes[2], "f32", 7, 59, 261))
	c := compilerFor(t, g, "cpu:avx512")
	for _, s := range []space.Schedule{c.Default(), before(c, fuse.Mixed).Default()} {
		if err := agrees(c, s, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Error(err)
		}
	}
}
