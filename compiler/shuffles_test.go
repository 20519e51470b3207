package compiler

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// shuffleShapes read neighbouring elements in some order other than their own.
var shuffleShapes = []string{
	`x = input("x", t, [m, 2 * n])
output("y", compute([m // 2, n], lambda i, j: reduce_max([2, 2], lambda r, s: x[2 * i + r, 2 * j + s])))`,
	`x = input("x", t, [m * n, 3])
output("y", compute([m * n], lambda i: x[i, 0] - x[i, 1] * x[i, 2]))`,
	`x = input("x", t, [m, n])
output("y", compute([2 * m, 2 * n], lambda i, j: x[i // 2, j // 2]))`,
	`x = input("x", t, [m, n])
output("y", compute([m, n], lambda i, j: x[i, n - 1 - j] + x[i, j // 8]))`,
	`x, c = input("x", t, [m, 3, n, 2]), input("c", t, [m, n])
output("y", compute([m, 3, n, 2], lambda i, h, j, p: x[i, h, j, p] + x[i, h, j, 1 - p] * c[i, j] * (2 * p - 1)))`,
	`output("y", input("x", t, [m * n, 4]) * input("scale", t, [m * n, 1]) + input("bias", t, [4]))`,
	`x = input("x", t, [m, 4 * n - 3])
output("y", compute([m, n], lambda i, j: x[i, 4 * j]))`,
	`output("y", input("x", t, [2, 3, m * n]).transpose(0, 2, 1))`,
	`output("y", input("x", t, [2, m, n]).transpose(1, 2, 0) * 2)`,
	`output("y", input("x", t, [4, m * n]).T)`,
	`output("y", input("x", t, [m * n, 3]).T)`,
	`x = input("x", t, [m, n])
output("y", compute([m, 4 * n], lambda i, j: x[i, j // 4]))`,
	complexProduct,
}

const complexProduct = `a, b = input("a", t, [m, n, 2]), input("b", t, [n, 2])
output("y", compute(a.shape, lambda i, j, p: a[i, j, p] * b[j, 0] + where(p == 0, -a[i, j, 1], a[i, j, 0]) * b[j, 1]))`

// paddedShapes have loads under masks, and rows that a convolution joins. Their sizes are literal, which lets it.
var paddedShapes = []string{
	`x = pad(input("x", t, [m, 2 * n]), [(1, 1), (1, 1)])
output("y", compute([m, n], lambda i, j: reduce_max([3, 3], lambda r, s: x[i + r, 2 * j + s])))`,
	`x = input("x", t, [m, n])
output("y", compute([m, n], lambda i, j: where(j >= i, x[i, n - 1 - j + i], 0) + where(j > 2, x[i, j - 3], 1)))`,
	`x, w = pad(input("x", t, [3, 6, 2 * n]), [(0, 0), (2, 2), (2, 2)]), input("w", t, [m, 3, 5, 5])
output("y", compute([m, 3, n], lambda f, i, j: reduce_sum([3, 5, 5], lambda c, r, s: x[c, 2 * i + r, 2 * j + s] * w[f, c, r, s])))`,
	`x, w = pad(input("x", t, [2, 4, 5, 7]), [(0, 0), (0, 0), (1, 1), (1, 1)]), input("w", t, [n, 4, 3, 3])
output("y", compute([2, n, 5, 7], lambda b, f, i, j: reduce_sum([4, 3, 3], lambda c, r, s: x[b, c, i + r, j + s] * w[f, c, r, s]) + i - j))`,
	`x, w = pad(input("x", t, [5, 6, 14]), [(1, 1), (1, 1), (0, 0)]), input("w", t, [3, 3, 14, n])
output("y", compute([5, 6, n], lambda i, j, f: reduce_sum([3, 3, 14], lambda r, s, c: x[i + r, j + s, c] * w[r, s, c, f])))`,
}

func TestShuffledLoadsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	shapes := append([]string{`output("y", einsum("mk,nk->mn", input("x", t, [3, k + 256]), input("w", t, [n, k + 256])))`}, shuffleShapes...)
	shapes = append(shapes, paddedShapes...)
	for seed := range setting("AUTOTUNE_CASES", 80) / 3 {
		rng := rand.New(rand.NewPCG(uint64(seed), 6))
		source := shaped(shapes[seed%len(shapes)], []string{"f32", "bf16", "f64"}[rng.IntN(3)], 2+rng.IntN(8), 8+rng.IntN(60), rng.IntN(40))
		g, o := parse(t, source), options([]string{"cpu:avx2", "cpu:avx512", "cpu:neon", "cuda:sm_90"}[rng.IntN(4)])
		o.Symbolic = rng.IntN(6) == 0
		c := must(New(g, o))
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d on %s, symbolic %v: %v\n%s", seed, o.Target, o.Symbolic, err, source)
		}
	}
}

func TestNeighbouringElementsAreNotGathered(t *testing.T) {
	unfolded := []string{
		`x, rows = input("x", t, [m, 4]), input("rows", i32, [n], range=(0, m))
output("y", compute([n, 4], lambda i, p: x[rows[i], p]))`,
		`output("y", pad(input("x", t, [n, 3]), [(0, 0), (0, 1)]))`,
	}
	for _, shape := range unfolded {
		if source := must(compilerFor(t, parse(t, shaped(shape, "f32", 8, 64, 1)), "cpu:avx2").Lower(nil)).Source; strings.Contains(source, "gather") {
			t.Errorf("%s\ngives\n%s", shape, source)
		}
	}
	for _, shape := range shuffleShapes {
		source := must(compilerFor(t, parse(t, shaped(shape, "f32", 8, 64, 1)), "cpu:avx2").Lower(nil)).Source
		if strings.Contains(source, "gather") || strings.Contains(source, "scatter") || !strings.Contains(source, "store_f32x8") {
			t.Errorf("%s\ngives\n%s", shape, source)
		}
	}
}

func TestSchedulesForThePlainAxesStayLegal(t *testing.T) {
	const dots = `output("y", einsum("mk,nk->mn", input("x", t, [3, 512]), input("w", t, [n, 512])))`
	for _, c := range []struct{ shape, target, schedule string }{
		{dots, "cpu:avx2", "block_k=128,block_x=32,block_y=4,split_k=256,stage_x=on,stage_y=on,stream=on,thread_x=16,tile_y=3,unroll=2,vector=8,x_outer=on"},
		{shuffleShapes[5], "cpu:avx2", "block_x=64,block_y=4,prefetch=0,stage_x=on,stream=on,thread_x=32,tile_y=2,unroll=1,vector=8"},
		{shuffleShapes[5], "cuda:sm_90", "block_x=32,block_y=32,pad=1,stage_x=on,thread_x=8,thread_y=16,tile_y=2,unroll=1,vector=4"},
	} {
		g := parse(t, shaped(c.shape, "f32", 3, 40, 1))
		lowering := compilerFor(t, g, c.target)
		if err := agrees(lowering, parseSchedule(c.schedule), probes(t, g, verify.Options{})); err != nil {
			t.Errorf("%s on %s: %v", c.shape, c.target, err)
		}
		if err := lowering.Space().Check(lowering.Default()); err != nil {
			t.Error(err)
		}
	}
}

func TestLargeResultsInPairsAndChannelsStream(t *testing.T) {
	for _, shape := range []string{complexProduct, shuffleShapes[7], shuffleShapes[9]} {
		c := compilerFor(t, parse(t, shaped(shape, "f32", 1<<15, 64, 1)), "cpu:avx2")
		if p := must(c.Lower(nil)); !strings.Contains(withoutHelpers(p), "stream_f32x8(") || p.Kernels[0].Grid[0].Value > 512 {
			t.Errorf("%s has %v tasks of\n%s", shape, p.Kernels[0].Grid[0], withoutHelpers(p))
		}
	}
}

func TestPairsThatAChoiceKeptApartKeepTheirSchedules(t *testing.T) {
	g := parse(t, shaped(complexProduct, "f32", 5, 40, 1))
	for _, target := range bothTargets {
		c := compilerFor(t, g, target)
		for plain := range c.Plainer() {
			if err := agrees(c, plain.Default(), probes(t, g, verify.Options{})); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestPairsAndChannelsAreWholeAccessesOnAGPU(t *testing.T) {
	t.Parallel()
	for _, number := range []int{0, 4, 8, 9} {
		for _, dtype := range []string{"f32", "bf16"} {
			source := shaped(shuffleShapes[number], dtype, 4, 256, 1)
			g := parse(t, source)
			if traffic := must(compilerFor(t, g, "cuda:sm_90").Traffic(nil)); traffic.LoadCoalescing < 1 || traffic.StoreCoalescing < 1 {
				t.Errorf("%+v for\n%s", traffic, source)
			}
			lowered(t, g, "cuda:sm_90", "")
		}
	}
}

func TestComputedIndicesAndShortTablesArePermuted(t *testing.T) {
	for body, want := range map[string]string{
		"x[i, j * 2 // 3]":         "pickrun_f32x16",
		"x[i, 639 - abs(400 - j)]": "gathernear_i32x16",
		"x[i, clamp(j * 0.3 - 2)]": "pickrun_f32x16",
		"table[codes[i, j] % 16]":  "lookup_f32x16",
		"x[i, codes[i, j] % 64]":   "gather_i32x16",
	} {
		g := parse(t, `x, table, codes = input("x", f32, [99, 640]), input("table", f32, [16]), input("codes", u8, [99, 960])
clamp = lambda at: minimum(maximum(at.astype(i32), 0), 63)
output("y", compute([99, 960], lambda i, j: `+body+`))`)
		if kernel := withoutHelpers(must(compilerFor(t, g, "cpu:avx512").Lower(nil))); !strings.Contains(kernel, want) || strings.Contains(kernel, "i64x16") {
			t.Errorf("%s gives\n%s", body, kernel)
		}
	}
}

func TestARepeatWidensInSteps(t *testing.T) {
	g := parse(t, `x = input("x", f32, [512])
output("y", compute([4096], lambda i: x[i // 8]))`)
	source := must(compilerFor(t, g, "cpu:avx512").Lower(nil)).Source
	if !strings.Contains(source, "pick_f32x16(pick_f32x8(pick_f32x4(") {
		t.Error(source)
	}
}

func TestStridedLoadsThatFillNoSquareStayPermutations(t *testing.T) {
	for dtype, element := range map[string]string{
		"u8":  "x[i, 0] * x[i, 1] + x[i, 2] * x[i, 3] + x[i, 4] * x[i, 5]",
		"f32": "x[i, 0] * x[i, 1] + x[i + 1, 0] * x[i + 1, 1] + x[i + 2, 0] * x[i + 2, 1]",
	} {
		source := shaped(`x = input("x", t, [m + 2, 6])`+"\n"+`output("y", compute([m], lambda i: `+element+"))", dtype, 4096, 0, 0)
		if code := must(compilerFor(t, parse(t, source), "cpu:avx2").Lower(nil)).Source; strings.Contains(code, "gather") {
			t.Errorf("%s gathers:\n%s", dtype, code)
		}
	}
}
