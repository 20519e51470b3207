package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// productsOfWords multiply what first and second read, and narrowFactors define those.
var (
	productsOfWords = []string{
		`output("y", matmul(first("a", [m, k]), second("b", [k, n])))`,
		`output("y", matmul(first("a", [m, k]), second("b", [n, k]).T) * input("scale", f32, [n]))`,
		`output("y", matmul(first("a", [2, k, m]).transpose(0, 2, 1), second("b", [k, n])))`,
		`a, b = first("a", [m, k + 1]), second("b", [k, n])
output("y", compute([m, n], lambda i, j: reduce_sum([k], lambda r: where(r > i, a[i, r + 1], 0) * b[k - 1 - r, j])))`,
		`x, w = pad(first("x", [k, n]), [(0, 0), (1, 1)]), second("w", [m, k, 3])
output("y", compute([m, n], lambda f, i: reduce_sum([k, 3], lambda c, r: x[c, i + r] * w[f, c, r])))`,
	}
	narrowFactors = []struct {
		first, second string
		terms         []int64
	}{
		{"input(name, bf16, shape)", "input(name, bf16, shape)", []int64{1, 2}},
		{"input(name, f32, shape).astype(bf16)", "maximum(input(name, bf16, shape), 0)", []int64{1, 2}},
		{signedBytes, signedBytes, []int64{1, 2, 4}},
		{signedBytes, unsignedBytes, []int64{1, 2, 4}},
		{unsignedBytes, unsignedBytes, []int64{1, 2, 4}},
		{"-(" + signedBytes + " & 15)", unsignedBytes + " // 16 - 8", []int64{1, 2, 4}},
		{unsignedBytes + " - 200", signedBytes + " * 255", []int64{1, 2}},
		{"-" + signedBytes, "abs(" + signedBytes + ") % 16", []int64{1, 2}},
		{signedBytes, signedBytes + " * 257", nil},
		{"input(name, bf16, shape)", "input(name, bf16, shape) + 3", nil},
		{"input(name, f16, shape)", "input(name, bf16, shape)", nil},
	}
)

const (
	signedBytes   = "input(name, i8, shape, range=(-128, 128)).astype(i32)"
	unsignedBytes = "input(name, u8, shape, range=(0, 256)).astype(i32)"
)

// productOfWords goes through all pairs of a product and its factors as the number rises, since their counts are coprime.
func productOfWords(number, m, n, k int) string {
	factors := narrowFactors[number%len(narrowFactors)]
	return withFactors(productsOfWords[number%len(productsOfWords)], factors.first, factors.second, m, n, k)
}

func withFactors(product, first, second string, m, n, k int) string {
	return shaped(fmt.Sprintf("first = lambda name, shape: %s\nsecond = lambda name, shape: %s\n%s", first, second, product), "f32", m, n, k)
}

func laneTerms(c *Compiler) (terms []int64) {
	for _, knob := range c.Space().Knobs() {
		for _, value := range knob.Values {
			if knob.Name == "lane_k" {
				terms = append(terms, value.Int())
			}
		}
	}
	return terms
}

func TestOnlyFactorsThatFitArePacked(t *testing.T) {
	for number, factors := range narrowFactors {
		source := productOfWords(number, 40, 50, 60)
		if got := laneTerms(compilerFor(t, parse(t, source), "cpu:avx512")); !slices.Equal(got, factors.terms) {
			t.Errorf("lane_k has the values %v, not %v\n%s", got, factors.terms, source)
		}
		if got := laneTerms(compilerFor(t, parse(t, source), "cpu:neon")); got != nil {
			t.Errorf("on NEON, lane_k has the values %v\n%s", got, source)
		}
	}
}

func TestAFactorThatMayHaveWrappedIsNotPacked(t *testing.T) {
	for added, want := range map[string]bool{"": true, " + 1": false} { // the largest i64 plus 1 is negative
		source := shaped(`a = minimum(maximum(input("a", i64, [m, k]), 0)`+added+`, 100).astype(i32)
output("y", matmul(a, input("b", i8, [k, n]).astype(i32)))`, "f32", 40, 50, 60)
		if packs := laneTerms(compilerFor(t, parse(t, source), "cpu:avx512")) != nil; packs != want {
			t.Errorf("packing is %v for\n%s", packs, source)
		}
	}
}

func TestProductsOfWordsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	count, packed := setting("AUTOTUNE_CASES", 100)/2, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 24))
		source := productOfWords(seed, 2+rng.IntN(12), 2+rng.IntN(40), []int{8 + rng.IntN(30), 4 * (2 + rng.IntN(18))}[rng.IntN(2)])
		g, o := parse(t, source), options([]string{"cpu:avx512", "cpu:avx512", "cpu:avx2"}[rng.IntN(3)])
		o.Symbolic = rng.IntN(5) == 0
		c := must(New(g, o))
		s := oddSchedule(c, rng)
		if terms := laneTerms(c); terms != nil {
			s["lane_k"], packed = space.Int(terms[1+rng.IntN(len(terms)-1)]), packed+1
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Fatalf("case %d on %s, symbolic %v: %v\n%s", seed, o.Target, o.Symbolic, err, source)
		}
	}
	if packed < count/3 {
		t.Errorf("only %d of %d cases were packed", packed, count)
	}
}

func TestPackedScoresAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 16 {
		rng := rand.New(rand.NewPCG(uint64(seed), 25))
		g := builtin(t, "attention", map[string]string{"dtype": "bf16", "heads": "2", "n": fmt.Sprint(9 + rng.IntN(40)), "d": fmt.Sprint(8 + rng.IntN(30))})
		o := options("cpu:avx512")
		o.Symbolic = rng.IntN(4) == 0
		c := must(New(g, o))
		s := withKnob(oddSchedule(c, rng), "lane_k", space.Int(2))
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Fatalf("case %d, symbolic %v: %v", seed, o.Symbolic, err)
		}
		if !strings.Contains(must(c.Lower(s)).Source, "dotbfloat") {
			t.Errorf("case %d has no packed scores", seed)
		}
	}
}

func TestIntegersArePackedByDefaultAndFloatsInAnEarlyTrial(t *testing.T) {
	bytes, halves := parse(t, productOfWords(2, 256, 256, 256)), builtin(t, "matmul", map[string]string{"dtype": "bf16"})
	for target, want := range map[string]int64{"cpu:avx512": 4, "cpu:avx2": 2, "cpu:sse2": 2} {
		if s := compilerFor(t, bytes, target).Default(); s["lane_k"].Int() != want {
			t.Errorf("the default for bytes on %s is %s", target, s)
		}
	}
	c := compilerFor(t, halves, "cpu:avx512")
	if c.Default()["lane_k"].Int() != 1 || !strings.Contains(must(c.Lower(c.Alternatives()[0])).Source, "vdpbf16ps") {
		t.Errorf("bf16 has the default %s, and the alternatives %v", c.Default(), c.Alternatives())
	}
	if _, err := c.Complete(parseSchedule("lane_k=4")); err == nil || !strings.Contains(err.Error(), "lane_k is one of [1 2]") {
		t.Errorf("four bf16 in a word gave %v", err)
	}
}

func TestTheSpaceHasNoWordsThatAreGatheredOneByOne(t *testing.T) {
	for name, want := range map[string]bool{"attention": false, "matmul": true} {
		c := compilerFor(t, builtin(t, name, map[string]string{"dtype": "bf16"}), "cpu:avx512")
		if err := c.Space().Check(must(c.Complete(parseSchedule("lane_k=2,stage_x=off")))); (err == nil) != want {
			t.Errorf("unstaged words of %s gave %v", name, err)
		}
	}
}

func TestASumOfProductsIsNarrowedOnlyIfItCannotOverflow(t *testing.T) {
	for k, want := range map[int]bool{131071: true, 131072: false} { // 131072 times -128 squared is 2³¹
		source := shaped("first = lambda name, shape: "+signedBytes+`
a, b = first("a", [m, k]), first("b", [k, n])
output("y", compute([m, n], lambda i, j: reduce_sum([k], lambda r: a[i, r] * b[r, j])))`, "f32", 8, 16, k)
		if packs := laneTerms(compilerFor(t, parse(t, source), "cpu:avx512")) != nil; packs != want {
			t.Errorf("with %d terms, packing is %v", k, packs)
		}
	}
}
