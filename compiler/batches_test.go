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

// batches have so many products: plain, with a turned operand and a result in place, with the batch inside, and as attention.
var batches = []string{
	`output("y", matmul(input("a", t, [%[1]d, m, k]), input("b", t, [%[1]d, k, n])))`,
	`c = input("c", t, [%[1]d, m, n])
output("y", matmul(input("a", t, [%[1]d, m, k]), input("b", t, [%[1]d, n, k]).transpose(0, 2, 1)) + c, alias=c)`,
	`output("y", einsum("mhk,khn->mhn", input("a", t, [m, %[1]d, k]), input("b", t, [k, %[1]d, n])))`,
	`s = matmul(input("a", t, [%[1]d, m, k]), input("b", t, [%[1]d, n, k]).transpose(0, 2, 1))
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), input("c", t, [%[1]d, n, k])))`,
}

// batchCase is one of those, or a product with one long axis.
func batchCase(rng *rand.Rand) string {
	if rng.IntN(3) == 0 {
		sizes := []int{16 + rng.IntN(2), 16, 16}
		sizes[rng.IntN(3)] = 2048 + rng.IntN(3)
		return shaped(productIn(rng.IntN(2) == 0, rng.IntN(2) == 0), anyOf(rng, "f32", "bf16"), sizes[0], sizes[1], sizes[2])
	}
	return shaped(fmt.Sprintf(anyOf(rng, batches...), 8), anyOf(rng, "f32", "bf16", "f64"), 9+rng.IntN(5), 26+rng.IntN(9), 8+rng.IntN(4))
}

func TestBatchesThatPrefetchAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 12 {
		rng := rand.New(rand.NewPCG(uint64(seed), 156))
		source := batchCase(rng)
		g := parse(t, source)
		c := onRandomCore(g, rng)
		if err := agrees(c, withKnob(oddSchedule(c, rng), "prefetch", space.Int(8192)), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestEachProductOfABatchAsksForAllMatricesOfTheNextAndNothingElse(t *testing.T) {
	const products, m, n, k = 8, 40, 48, 80
	for number, lines := range map[int]map[string]int64{
		0: {"a": m * k / 16, "b": k * n / 16, "y": m * n / 16},
		3: {"a": m * k / 16, "b": n * k / 16, "c": n * k / 16, "y": m * k / 16, "weights": 0},
	} {
		c := compilerFor(t, parse(t, shaped(fmt.Sprintf(batches[number], products), "f32", m, n, k)), "cpu:avx512")
		for _, schedule := range []string{"prefetch=8192", "prefetch=8192,stage_x=on,block_y=20,tile_y=4,thread_x=16,x_outer=on,split_k=16"} {
			for tensor, each := range lines {
				asked := prefetched(c, schedule, tensor)
				if int64(len(asked)) > 3*products*each || slices.ContainsFunc(asked, func(line int64) bool { return line < each }) {
					t.Errorf("batch %d with %s asks %d times for %s, or for its first matrix", number, schedule, len(asked), tensor)
				}
				for line := each; line < products*each; line++ {
					if !slices.Contains(asked, line) {
						t.Fatalf("batch %d with %s never asks for line %d of %s", number, schedule, line, tensor)
					}
				}
			}
		}
	}
}

func TestAProductWithOneLongAxisAsksForAllButItsFirstPiece(t *testing.T) {
	const long, short, piece = 4096, 32, 128
	for _, test := range []struct {
		shape, dtype, schedule string
		m, n, k                int
		tensors                []string
	}{
		{productIn(false, false), "f32", "block_y=128,tile_y=4", long, short, short, []string{"a", "c"}},
		{productIn(false, true), "f32", "block_x=128", short, long, short, []string{"b"}},
		{productIn(true, false), "f32", "split_k=128", short, short, long, []string{"a", "b"}},
		{productIn(true, false), "bf16", "split_k=64,lane_k=2", short, short, long, []string{"a", "b"}},
	} {
		c := compilerFor(t, parse(t, shaped(test.shape, test.dtype, test.m, test.n, test.k)), "cpu:avx512")
		for _, tensor := range test.tensors {
			asked, inLine := prefetched(c, "prefetch=8192,stream=off,"+test.schedule, tensor), map[string]int64{"f32": 1, "bf16": 2}[test.dtype]
			for row := int64(piece); row < long; row++ {
				if line := row * short / 16; !slices.ContainsFunc(asked, func(got int64) bool { return got/inLine == line/inLine }) {
					t.Fatalf("%+v never asks for row %d of %s", test, row, tensor)
				}
			}
		}
	}
}

func TestABatchPrefetchesByDefaultOnlyBeyondTheCaches(t *testing.T) {
	for _, shape := range batches {
		for products, want := range map[int]bool{16: false, 1024: true} {
			c := compilerFor(t, parse(t, shaped(fmt.Sprintf(shape, products), "f32", 72, 64, 64)), "cpu:avx2")
			if got := strings.Contains(must(c.Explain(nil, "loops")), "prefetch a["); got != want {
				t.Errorf("%d products prefetch: %v\n%s", products, got, shape)
			}
		}
	}
}

func TestRowsOfABatchThatWouldEvictEachOtherArePackedSoonerWithoutAVX512(t *testing.T) {
	for _, test := range []struct {
		target string
		n      int
		packs  bool
	}{{"cpu:avx2", 256, false}, {"cpu:avx2", 512, true}, {"cpu:avx512", 512, false}, {"cpu:avx512", 768, true}} {
		c := compilerFor(t, parse(t, shaped(fmt.Sprintf(batches[0], 16), "f32", 64, test.n, 64)), test.target)
		if got := c.Default(); got["stage_x"].Bool() != test.packs {
			t.Errorf("%+v gives %s", test, got)
		}
	}
}

func TestABatchOfEmptySumsLowers(t *testing.T) {
	g := parse(t, shaped(fmt.Sprintf(batches[0], 4096), "f32", 32, 32, 0))
	if _, err := compilerFor(t, g, "cpu:avx512").Lower(nil); err != nil {
		t.Error(err)
	}
}

const paddedConvolution = `x, w = pad(input("x", t, [8, k, n, n]), [(0, 0), (0, 0), (1, 1), (1, 1)]), input("w", t, [m, k, 3, 3])
output("y", compute([8, m, n, n], lambda b, f, i, j: reduce_sum([k, 3, 3], lambda c, r, s: x[b, c, i + r, j + s] * w[f, c, r, s])))`

func TestAFewFiltersReadTheirImageAsItLiesUnlessItIsWidened(t *testing.T) {
	for _, test := range []struct {
		dtype   string
		filters int
		packs   bool
	}{{"f32", 32, false}, {"f32", 33, true}, {"f16", 16, true}} {
		c := compilerFor(t, parse(t, shaped(paddedConvolution, test.dtype, test.filters, 56, 16)), "cpu:avx512")
		if got := must(c.Explain(nil, "transforms")); strings.Contains(got, `elements of "x"`) != test.packs {
			t.Errorf("%+v gives\n%s", test, got)
		}
	}
}

func TestAConvolutionAsksOnceForEachLineOfItsNextImage(t *testing.T) {
	const side, channels = 32, 8
	const image = channels * side * side / 16
	asked := prefetched(compilerFor(t, parse(t, shaped(paddedConvolution, "f32", 12, side, channels)), "cpu:avx512"), "prefetch=8192", "x")
	if len(asked) > 2*8*image {
		t.Errorf("asks %d times for %d lines", len(asked), 8*image)
	}
	for line := int64(image + 3); line < 8*image; line++ { // the last tap starts a row and a pixel in
		if !slices.Contains(asked, line) {
			t.Fatalf("never asks for line %d", line)
		}
	}
}
