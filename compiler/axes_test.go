package compiler

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

const linearLayer = `x, w = input("x", t, [m, k]), input("w", t, [n, k])
`

var fewRowShapes = []string{
	linearLayer + `output("y", maximum(matmul(x, w.T) + input("bias", t, [n]), 0))`,
	linearLayer + "r = input('r', t, [m, n])\noutput('y', matmul(x, w.T) + r, alias=r)\noutput('z', r * matmul(x, w.T))",
	linearLayer + `output("y", compute([n, m], lambda j, i: reduce_min([k], lambda c: abs(x[i, c] - w[j, c]) + i)))`,
	`output("y", einsum("hik,hjk->hij", input("x", t, [2, m, k]), input("w", t, [2, n, k])))`,
}

func TestProductsOfFewRowsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 13))
		m, n, k := 2+rng.IntN(3), 5+rng.IntN(20), 256+rng.IntN(20)
		if seed%5 == 4 {
			m, n, k = 5, 80+rng.IntN(9), 1024+rng.IntN(9)
		}
		source := shaped(fewRowShapes[seed%len(fewRowShapes)], []string{"f32", "f32", "bf16", "i32"}[rng.IntN(4)], m, n, k)
		g, o := parse(t, source), options("cpu:avx2")
		o.Symbolic = rng.IntN(4) == 0
		c := must(New(g, o))
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestAFewRowsNeverPackTheMatrix(t *testing.T) {
	for rows, packs := range map[int]bool{2: false, 4: false, 5: false, 16: false, 32: false, 12: true, 64: true} {
		c := compilerFor(t, parse(t, shaped(fewRowShapes[0], "f32", rows, 2048, 2048)), "cpu:avx2")
		if text := must(c.Explain(nil, "transforms")); strings.Contains(text, `elements of "w"`) != packs {
			t.Errorf("%d rows:\n%s", rows, text)
		}
		if flops := c.Work().Flops; flops != int64(2*rows*2048*2048) {
			t.Errorf("%d rows count %d operations", rows, flops)
		}
	}
}

func TestAFewRowsShareTheirTilesEvenlyAndNeverWaitForAPanel(t *testing.T) {
	for _, dtype := range []string{"f32", "bf16"} {
		for rows, tile := range map[int]int64{7: 4, 10: 5, 12: 6, 13: 5, 32: 6} {
			s := compilerFor(t, parse(t, shaped(productShapes[0], dtype, rows, 4096, 4096)), "cpu:avx2").Default()
			if packs := rows > 12; s["tile_y"].Int() != tile || s["stage_x"].Bool() != packs || s["prefetch"].Int() > 0 != packs {
				t.Errorf("%d rows of %s have the default %s", rows, dtype, s)
			}
		}
	}
	const costly = `output("y", matmul(input("x", f32, [8, 512]), tanh(input("w", f32, [512, 512]))))`
	if s := compilerFor(t, parse(t, costly), "cpu:avx2").Default(); !s["stage_x"].Bool() {
		t.Errorf("both tiles work out the matrix: %s", s)
	}
}

func TestAScheduleForAPackedMatrixStillFitsFewRows(t *testing.T) {
	for _, rows := range []int{3, 5} {
		lowered(t, parse(t, shaped(fewRowShapes[0], "f32", rows, 80, 1024)), "cpu:avx2",
			"block_k=1024,block_x=64,block_y=8,prefetch=8192,split_k=128,stage_x=on,stage_y=off,stream=on,thread_x=16,tile_y=5,unroll=2,vector=8,x_outer=off")
	}
}

const (
	channelsLast = `x, w = pad(input("x", t, [2, 16, m, n], order=[0, 2, 3, 1]), [(0, 0), (0, 0), (1, 0), (0, 1)]), input("w", t, [k, 16, 2, 2], order=[0, 2, 3, 1])
output("y", compute([2, k, m, n], lambda b, f, i, j: reduce_sum([16, 2, 2], lambda c, p, q: x[b, c, i + p, j + q] * w[f, c, p, q])), order=[0, 2, 3, 1])`
	patches  = `output("y", einsum("bcipjq,fcpq->bijf", input("x", t, [2, 2, m, 9, n, 8]), input("w", t, [k, 2, 9, 8])))`
	gradient = `x, g = pad(input("x", t, [2, k, m, 12]), [(0, 0), (0, 0), (0, 1), (1, 0)]), input("g", t, [2, 4 * n, m, 12])
output("w", compute([4 * n, k, 2, 2], lambda f, c, p, q: reduce_sum([2, m, 12], lambda b, i, j: x[b, c, i + p, j + q] * g[b, f, i, j])))`
	forces = `x, z = input("x", t, [m * n, 3]), input("z", t, [256 + k, 3])
def squared(i, j):
    return reduce_sum([3], lambda c: (z[j, c] - x[i, c]) * (z[j, c] - x[i, c])) + 0.5
output("f", compute([m * n, 3], lambda i, c: reduce_sum([256 + k], lambda j: (z[j, c] - x[i, c]) * rsqrt(squared(i, j)))))`
)

func TestRearrangedAxesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 12 {
		rng := rand.New(rand.NewPCG(uint64(seed), 14))
		source := shaped([]string{channelsLast, patches, gradient, forces}[seed%4], []string{"f32", "f16"}[rng.IntN(2)], 2+rng.IntN(4), 2+rng.IntN(4), 8+rng.IntN(12))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed)}, nil)
	}
}

func TestShortAxesDoNotLeaveTilesIdle(t *testing.T) {
	for shape, want := range map[string]string{channelsLast: `y +\w+<98 (.|\n)*k +uk<32 `, patches: `y +\w+<98 `, forces: `sum, sum, sum\n`} {
		text := must(compilerFor(t, parse(t, shaped(shape, "f32", 7, 7, 64)), "cpu:avx2").Explain(nil, "transforms"))
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

func TestStoredGPUSchedulesOfShortAxesStayLegal(t *testing.T) {
	const ofForces = "block_k=256,block_x=4,block_y=1,combine=atomic,grid_stride=off,thread_k=32,thread_x=4,thread_y=1,tile_x=1,unroll=4,vector=1"
	fewFilters := func(channels int) string {
		return fmt.Sprintf(`x, w = input("x", f64, [1, %[1]d, 16, 18]), input("w", f64, [5, %[1]d, 3, 5])
output("y", compute([1, 5, 14, 14], lambda b, f, i, j: reduce_sum([%[1]d, 3, 5], lambda c, p, q: x[b, c, i + p, j + q] * w[f, c, p, q])))`, channels)
	}
	// The sizes that they were stored for take a minute to simulate.
	for _, c := range []struct{ stored, small, schedule string }{
		{shaped(forces, "f32", 64, 64, 3840), shaped(forces, "f32", 8, 64, 320), ofForces},
		{fewFilters(256), fewFilters(10), "split_k=8"},
	} {
		must(compilerFor(t, parse(t, c.stored), "cuda:sm_90").Lower(parseSchedule(c.schedule)))
		lowered(t, parse(t, c.small), "cuda:sm_90", c.schedule)
	}
}

func TestAGPUTileIsNoLargerThanAShortAxis(t *testing.T) {
	const product = `output("y", matmul(input("x", t, [m, k]), input("w", t, [k, n])))`
	for sizes, want := range map[[2]int]string{
		{8, 4096}:  `y +\w+<8 -> tile 2 x thread 4\n +x +\w+<4096 -> block 32 x thread 32 x vector 4\n +k +\w+<2048 -> block 8 `,
		{4096, 16}: `y +\w+<4096 -> block 32 x tile 4 x thread 32\n +x +\w+<16 -> thread 4 x vector 4\n`,
	} {
		text := must(compilerFor(t, parse(t, shaped(product, "f32", sizes[0], sizes[1], 2048)), "cuda:sm_90").Explain(nil, "transforms"))
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

// The copies' rows of 28 are no whole strips, four more fill the banks exactly, and the output lies across the tile.
func TestRowsOfOddLengthsAndPartialSumsSuitAGPU(t *testing.T) {
	const source = `x, g = input("x", f32, [4, 64, 30, 30]), input("g", f32, [4, 64, 28, 28])
output("w", compute([64, 64, 3, 3], lambda f, c, p, q: reduce_sum([4, 28, 28], lambda b, i, j: x[b, c, i + p, j + q] * g[b, f, i, j])))`
	traffic := must(compilerFor(t, parse(t, source), "cuda:sm_90").Traffic(nil))
	if traffic.BankConflicts > 0 || traffic.StoreCoalescing < 0.8 {
		t.Errorf("%+v", traffic)
	}
}

func TestOperandsAreCopiedAlongTheirLastReducedAxis(t *testing.T) {
	if traffic := must(compilerFor(t, parse(t, shaped(patches, "f32", 8, 8, 64)), "cuda:sm_90").Traffic(nil)); traffic.LoadCoalescing < 1 {
		t.Errorf("%+v", traffic)
	}
	// Its rows of 12 are no whole squares of vectors.
	lowered(t, parse(t, shaped(gradient, "f32", 8, 8, 32)), "cpu:avx2", "")
}

var leadingShapes = []string{
	`x, g = input("x", t, [m, k, 9, 10]), input("g", t, [m, n, 8, 9])
output("w", compute([n, k, 2, 2], lambda f, c, p, q: reduce_sum([m, 8, 9], lambda b, i, j: x[b, c, i + p, j + q] * g[b, f, i, j])))`,
	`output("y", einsum("bik,bkj->ij", input("a", t, [m, n, 70 + k]), input("b", t, [m, 70 + k, 17])))`,
	`x = input("x", t, [m, 3, 65 + k, n])
r = input("r", t, [3, n])
output("y", x.max(axis=(0, 2)) + x.sum(axis=(0, 2)) + r, alias=r)`,
}

// withLiteralBatch fixes m, as only a literal extent can lead a split.
func withLiteralBatch(shape string) string { return "m = int(m)\n" + shape }

func TestSharingTheLeadingAxisAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 16 {
		rng := rand.New(rand.NewPCG(uint64(seed), 15))
		source := shaped(withLiteralBatch(leadingShapes[seed%len(leadingShapes)]), []string{"f32", "f16"}[rng.IntN(2)], 4+rng.IntN(4), 8+rng.IntN(12), 2+rng.IntN(8))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed)}, func(_ *Compiler, s space.Schedule) space.Schedule {
			return withKnob(s, "block_lead", space.Int(1+rng.Int64N(3)))
		})
	}
}

func TestTheGradientOfAConvolutionFillsAGPU(t *testing.T) {
	for _, dtype := range []string{"f32", "bf16"} {
		p := must(compilerFor(t, parse(t, shaped(leadingShapes[0], dtype, 512, 64, 64)), "cuda:sm_90").Lower(nil))
		if grid := must(p.Plan(nil))[0].Grid; grid[0]*grid[1] < 66 {
			t.Errorf("%s has a grid of %v", dtype, grid)
		}
	}
}
