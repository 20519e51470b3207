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

// scatters are elements of a result with bins v along k, and lines c along m.
var scatters = []string{
	"reduce_sum([n], lambda j: where(ids[j] == v, x[j, c], 0))",
	"reduce_max([n], lambda j: where(v == ids[j], x[j, c], -inf))",
	"reduce_sum([n], lambda j: each[j, c] == v)",
	"reduce_sum([n], lambda j: where(each[j, c] == v, x[j, c], 0))",
	"reduce_sum([n], lambda j: where(ids[(c * 7 + j) % n] == v, x[j, 0], 0))",
	"reduce_sum([n], lambda j: where((j >= 2) & (ids[j] == v), exp(x[maximum(j - 2, 0), c]) * bins[v, c], 0))",
	"reduce_sum([3, n], lambda r, j: where(ids[j] + r == v, x[j, c] * r, 0))",
	"reduce_min([n], lambda j: where(floor(x[j, 0] * 20).astype(i32) == v, x[j, c], inf))",
	"reduce_sum([n], lambda j: where(j > 0, where(ids[j - 1] == v, rand_x[j, c], 0), 0))",
}

func scatterOf(element, layout string) string {
	return fmt.Sprintf(`x, bins, rand_x = input("x", t, [n, m], order=%s), input("bins", t, [k, m]), rand([n, m])
ids, each = input("ids", i64, [n], range=(-3, k + 3)), input("each", u8, [n, m], range=(0, k))
y = compute([k, m], lambda v, c: %s)
`, layout, element)
}

func TestScattersAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	endings := []string{`output("y", y)`, `output("y", y.T)`, `output("y", bins - y * 2, alias=bins)`, `output("y", y.max(axis=0))` + "\n" + `output("z", y)`}
	for seed := range setting("AUTOTUNE_CASES", 108) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 20))
		shape := scatterOf(scatters[seed%len(scatters)], []string{"[0, 1]", "[1, 0]"}[rng.IntN(2)]) + endings[seed%len(endings)]
		source := shaped(shape, []string{"f32", "f64", "f16"}[rng.IntN(3)], []int{1, 3, 16, 37}[rng.IntN(4)], 32+rng.IntN(300), 32+rng.IntN(20))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: seed%2 == 0}, nil)
	}
}

func TestWhatIsAScatter(t *testing.T) {
	for i, element := range append(slices.Clone(scatters),
		"reduce_sum([n], lambda j: where(ids[j] == v, x[j, c], 1))", "reduce_max([n], lambda j: where(ids[j] == v, x[j, c], 0))",
		"reduce_sum([n], lambda j: (ids[j] == v).astype(t) * x[j, c])", "reduce_sum([n], lambda j: where((ids[j] == v) | (j == 0), x[j, c], 0))",
		"reduce_sum([n], lambda j: where(ids[j] == v.astype(u8), x[j, c], 0))", "reduce_sum([n], lambda j: where(ids[j] * v == v, x[j, c], 0))",
		"reduce_sum([30], lambda j: where(ids[j] == v, x[j, c], 0))",
	) {
		c := compilerFor(t, parse(t, shaped(scatterOf(element, "[0, 1]")+`output("y", y)`, "f32", 8, 1000, 200)), "cuda:sm_90")
		if got := c.kernels[0].plan.Scatters(); got != (i < len(scatters)) {
			t.Errorf("%s is taken for a scatter: %v", element, got)
		}
	}
}

func TestADeterministicScatterAddsNoFloatsAtomically(t *testing.T) {
	g := parse(t, shaped(scatterOf(scatters[0], "[0, 1]")+`output("y", y)`, "f32", 64, 1000, 250))
	for _, deterministic := range []bool{false, true} {
		o := options("cuda:sm_90")
		o.Deterministic = deterministic
		c := must(New(g, o))
		atomics := slices.ContainsFunc(samples(c, 0, 10), func(s space.Schedule) bool { return !must(c.Lower(s)).Deterministic })
		if atomics == deterministic {
			t.Errorf("with Deterministic %v, atomic adds are used: %v", deterministic, atomics)
		}
	}
}

func TestAScheduleThatTestsEveryBinStaysLegal(t *testing.T) {
	g := parse(t, shaped(scatterOf(scatters[0], "[0, 1]")+`output("y", y)`, "f32", 5, 50, 40))
	cases := probes(t, g, verify.Options{})
	for _, target := range bothTargets {
		c := compilerFor(t, g, target)
		if err := agrees(c, must(c.AsWritten()).Default(), cases); err != nil {
			t.Error(err)
		}
	}
}

func TestBinsInSharedMemoryAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	sums := slices.DeleteFunc(slices.Clone(scatters), func(element string) bool { return !strings.HasPrefix(element, "reduce_sum") })
	for seed := range setting("AUTOTUNE_CASES", 84) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 49))
		shape := scatterOf(sums[seed%len(sums)], []string{"[0, 1]", "[1, 0]"}[rng.IntN(2)]) + []string{`output("y", y)`, `output("y", y.T * 2)`}[rng.IntN(2)]
		source := shaped("k = int(k)\n"+shape, []string{"f32", "f64", "f16"}[rng.IntN(3)], []int{1, 3, 37}[rng.IntN(3)], 32+rng.IntN(300), 32+rng.IntN(20))
		g, o := parse(t, source), options("cuda:sm_90")
		o.Symbolic = rng.IntN(4) == 0
		c := must(New(g, o))
		s := oddSchedule(c, rng)
		s["combine"], s["stage_y"] = space.Text("atomic"), space.Bool(true)
		if !strings.Contains(must(c.Explain(s, "transforms")), "own bins") {
			t.Fatalf("%s has no shared bins for\n%s", s, source)
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed), Special: seed%2 == 0})); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestAHistogramCountsInSharedMemory(t *testing.T) {
	g := parse(t, `image = input("image", u8, [2048, 2048])
output("counts", compute([256], lambda v: reduce_sum([2048, 2048], lambda i, j: image[i, j] == v)))`)
	if transforms := must(compilerFor(t, g, "cuda:sm_90").Explain(nil, "transforms")); !strings.Contains(transforms, "in 1024 bytes of shared memory") {
		t.Errorf("got\n%s", transforms)
	}
}

func TestABlockThatHasAllTermsOfItsBinsMayHaveATail(t *testing.T) {
	g := parse(t, `x, ids = input("x", f32, [2, 64, 33]), input("ids", i32, [2, 64], range=(0, 32))
output("y", compute([2, 32, 33], lambda b, v, j: reduce_sum([64], lambda i: where(ids[b, i] == v, x[b, i, j], 0))))`)
	c, cases := compilerFor(t, g, "cuda:sm_90"), probes(t, g, verify.Options{})
	for _, parts := range []string{"stage_y=on,block_k=8,thread_x=32", "stage_y=off,block_k=64,thread_x=32", "stage_y=off,block_k=64,thread_x=2"} {
		if err := agrees(c, parseSchedule("combine=atomic,block_x=32,thread_y=8,"+parts), cases); err != nil {
			t.Error(err)
		}
	}
}

func TestSortedScattersAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	byRows := []string{scatters[0], scatters[1], scatters[5], scatters[7], scatters[8]}
	endings := []string{`output("y", y)`, `output("y", bins - y * 2, alias=bins)`, `output("y", y + bins)` + "\n" + `output("z", y.astype(f16))`}
	for seed := range setting("AUTOTUNE_CASES", 90) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 61))
		shape := scatterOf(byRows[seed%len(byRows)], "[0, 1]") + endings[seed%len(endings)]
		source := shaped(shape, []string{"f32", "f64", "f16"}[rng.IntN(3)], []int{16, 37, 100}[rng.IntN(3)], 32+rng.IntN(100), 32+rng.IntN(60))
		g := parse(t, source)
		c := compilerFor(t, g, cpuTargets[seed%len(cpuTargets)])
		s := oddSchedule(c, rng)
		s["sort"] = space.Bool(true)
		delete(s, "block_k")
		if !strings.Contains(must(c.Explain(s, "transforms")), "sort the") {
			t.Fatalf("%s does not sort for\n%s", s, source)
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed), Special: seed%2 == 0})); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestLargeBinsAreSortedIntoWithNoTemporary(t *testing.T) {
	for bins, want := range map[int]bool{100: false, 20000: true} {
		c := compilerFor(t, parse(t, fmt.Sprintf(`x, table, ids = input("x", f32, [4000, 768]), input("table", f32, [%d, 768]), input("ids", i64, [4000])
output("y", table + compute(table.shape, lambda v, c: reduce_sum([4000], lambda j: where(ids[j] == v, x[j, c], 0))))`, bins)), "cpu:avx2")
		if got := len(must(c.Lower(nil)).Kernels) == 1; got != want {
			t.Errorf("%d bins take one kernel: %v", bins, got)
		}
		if kernels := must(c.Lower(parseSchedule("sort=on"))).Kernels; len(kernels) != 1 {
			t.Errorf("sort=on gives %d bins %d kernels", bins, len(kernels))
		}
		if !slices.ContainsFunc(c.Alternatives(), func(s space.Schedule) bool { return s["sort"].Bool() != want }) {
			t.Errorf("%d bins are not tried the other way: %v", bins, c.Alternatives())
		}
	}
}

func TestACPUScattersWholeRowsToAFewBins(t *testing.T) {
	t.Parallel()
	const inputs = `x, ids = input("x", t, [m, n]), input("ids", i32, [m], range=(0, k))
`
	for ending, want := range map[string]bool{
		`compute([k, n], lambda v, c: reduce_sum([m], lambda i: where(ids[i] == v, x[i, c], 0)))`:                     true,
		`compute([k, n], lambda v, c: reduce_sum([m], lambda i: where(ids[i] == v, input("z", t, [n, m])[c, i], 0)))`: false,
		`compute([k], lambda v: reduce_sum([m], lambda i: where(ids[i] == v, x[i, 0], 0)))`:                           false,
		`compute([k, n, n], lambda v, c, d: reduce_sum([m], lambda i: where(ids[i] == v, x[i, c] * x[i, d], 0)))`:     false,
	} {
		g := parse(t, shaped(inputs+`output("y", `+ending+")", "f32", 40, 17, 5))
		if got := compilerFor(t, g, "cpu:avx2").kernels[0].plan.Scatters(); got != want {
			t.Errorf("%s scatters: %v", ending, got)
		} else if got {
			checkSamples(t, g, 2, verify.Options{})
		}
	}
}
