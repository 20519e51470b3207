package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const weighted = `x, w = input("x", t, [m, k, n]), input("w", t, [m, 1, 1])
`

// fewResults reduce axes that cannot become one.
var fewResults = []string{
	`output("y", (w * x * x).mean())`,
	`output("y", x.max(axis=(0, 2)) + (x > 0).sum(axis=(0, 2)))`,
	`output("y", reduce_sum([m - 1, k - 1, n - 1], lambda b, i, j: abs(x[b + 1, i, j] - x[b, i + 1, j + 1])))`,
	`old = input("old", t, [k])` + "\n" + `output("y", old + (x * w).min(axis=(0, 2)), alias=old)`,
}

func TestReductionsInStepsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 80) / 20 {
		rng := rand.New(rand.NewPCG(uint64(seed), 43))
		k, n := 3+rng.IntN(2), []int{5, 150}[rng.IntN(2)]+rng.IntN(3)
		source := shaped(weighted+fewResults[seed%len(fewResults)], []string{"f32", "bf16", "f64"}[rng.IntN(3)], 66000/(k-1)/(n-1)+2, n, k)
		if !slices.Contains(compilerFor(t, parse(t, source), "cuda:sm_90").Shortcuts(), "steps") {
			t.Fatalf("this takes one step:\n%s", source)
		}
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed)}, nil)
	}
}

// widestLaunch is the most blocks, and the most threads, of any launch of the default schedule.
func widestLaunch(c *Compiler) (blocks, threads int64) {
	for _, launch := range must(must(c.Lower(nil)).Plan(nil)) {
		grid := launch.Grid[0] * launch.Grid[1]
		blocks, threads = max(blocks, grid), max(threads, grid*launch.Block[0]*launch.Block[1]*launch.Block[2])
	}
	return blocks, threads
}

func TestEveryLargeReductionIsSharedOut(t *testing.T) {
	t.Parallel()
	cpu := options("cpu:avx2")
	cpu.Target.Processors = 16
	for _, shape := range [][3]int{{8192, 64, 32}, {32, 64, 8192}, {1 << 16, 16, 16}, {200, 3, 20000}, {4096, 64, 49}} {
		for _, axes := range []string{"0,", "0, 1", "0, 2", "1, 2", "0, 1, 2"} {
			for _, term := range []string{"x", "x * w"} {
				source := shaped(weighted+fmt.Sprintf(`output("y", (%s).sum(axis=(%s)))`, term, axes), "f32", shape[0], shape[2], shape[1])
				g := parse(t, source)
				_, threads := widestLaunch(compilerFor(t, g, "cuda:sm_90"))
				if tasks, _ := widestLaunch(must(New(g, cpu))); threads < 1<<14 || tasks < 8 {
					t.Errorf("%d threads and %d tasks for\n%s", threads, tasks, source)
				}
			}
		}
	}
}

func TestANormThatWouldIdleAGPUIsCutFromTheStart(t *testing.T) {
	g := parse(t, shaped(batchNorm, "f32", 2048, 64, 64))
	if _, threads := widestLaunch(compilerFor(t, g, "cuda:sm_90")); threads < 1<<17 {
		t.Errorf("it has %d threads", threads)
	}
	if c := compilerFor(t, g, "cpu:avx2"); len(c.kernels) != 1 {
		t.Errorf("a CPU has %d kernels", len(c.kernels))
	}
}

func TestAStateWithARowForEachResultIsNoContraction(t *testing.T) {
	g := parse(t, shaped(`h, a, b = input("h", t, [m, n, k]), input("a", t, [n, k]), input("b", t, [m, 1, k])
output("y", (h * a * b).sum(axis=2))`, "f32", 64, 512, 16))
	for _, target := range bothTargets {
		if plan := compilerFor(t, g, target).kernels[0].plan; !plan.Along {
			t.Errorf("on %s, the lanes lie across its rows", target)
		}
	}
}
