package compiler

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

const batchNorm = `x = input("x", t, [m, k, n])
mean = x.mean(axis=(0, 1))
variance = ((x - mean) * (x - mean)).mean(axis=(0, 1))
output("y", (x - mean) * rsqrt(variance + 1e-5) * input("gain", t, [n]))
output("mean", mean)`

// cutAnyway draws a schedule that cuts every kernel of several sweeps, however small, or nil if there is none.
func cutAnyway(c *Compiler, rng *rand.Rand) space.Schedule {
	s, cuts := oddSchedule(c, rng), false
	for _, k := range c.kernels {
		if k.pieces != nil {
			s[k.toggleName()], cuts = space.Bool(true), true
		}
	}
	if !cuts {
		return nil
	}
	if _, err := c.Complete(s); err != nil { // the pieces' knobs were idle when they were drawn
		return cutAnyway(c, rng)
	}
	return s
}

func TestCutKernelsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	shapes := []string{batchNorm, columnSoftmax,
		`x = input("x", t, [m, k, n], order=[2, 0, 1])
output("y", x - x.mean(axis=1, keepdims=True), alias=x)`,
		`x, old = input("x", t, [m, k, n]), input("old", t, [k])
top = x.max(axis=(0, 2), keepdims=True)
output("y", log(exp(x - top).sum(axis=(0, 2))) + top.reshape(k) + old, alias=old)`,
		`x, mean, variance = input("x", t, [k, n]), input("mean", t, [n]), input("variance", t, [n])
centre = x.mean(axis=0)
output("new_mean", 0.9 * mean + 0.1 * centre, alias=mean)
output("new_variance", variance + mean + ((x - centre) * (x - centre)).mean(axis=0), alias=variance)`,
		`x = input("x", t, [k, n])
top = x.max(axis=0)
output("top", top)
output("at", compute([n], lambda j: reduce_min([k], lambda i: where(x[i, j] == top[j], i, k))))`,
		`x = input("x", i32, [m, k, n], range=(-9, 9))
output("y", where((x > 7).max(axis=1, keepdims=True), x - x.sum(axis=1, keepdims=True) // 3, x))`,
	}
	for seed := range setting("AUTOTUNE_CASES", 72) / 2 {
		rng := rand.New(rand.NewPCG(uint64(seed), 11))
		source := shaped(shapes[seed%len(shapes)], []string{"f32", "bf16", "f64"}[rng.IntN(3)], 1+rng.IntN(4), 8+rng.IntN(40), 5+rng.IntN(40))
		g, o := parse(t, source), options(append(slices.Clone(cpuTargets), "cuda:sm_90", "cuda:sm_80")[rng.IntN(len(cpuTargets)+2)])
		o.Symbolic = rng.IntN(5) == 0
		o.OfferCuts = true
		c := must(New(g, o))
		s := cutAnyway(c, rng)
		if s == nil {
			t.Fatalf("case %d has nothing to cut\n%s", seed, source)
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed), Special: seed%5 == 0})); err != nil {
			t.Fatalf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestRandomGraphsAgreeWhenCut(t *testing.T) {
	t.Parallel()
	first, count, cut := setting("AUTOTUNE_FIRST_CASE", 0), setting("AUTOTUNE_CASES", 100), 0
	for seed := first; seed < first+count; seed++ {
		source, g, cases, rng := randomCase(t, uint64(seed))
		o := options([]string{"cpu:avx2", "cuda:sm_90", "cpu:avx512"}[seed%3])
		o.Symbolic = rng.IntN(4) == 0
		o.OfferCuts = true
		c := must(New(g, o))
		if s := cutAnyway(c, rng); s != nil {
			cut++
			if err := agrees(c, s, cases); err != nil {
				t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
			}
		}
	}
	if cut < count/10 {
		t.Errorf("only %d of %d cases had a kernel to cut", cut, count)
	}
}

func TestACutFillsAGPUThatTheWholeKernelLeavesIdle(t *testing.T) {
	t.Parallel()
	longRows := `x = input("x", t, [k, m, n])
output("y", x * rsqrt((x * x).mean(axis=(1, 2), keepdims=True)))`
	// In f32, the batch norm would come from moments.
	for _, source := range []string{shaped(batchNorm, "f64", 64, 1024, 64), shaped(longRows, "f32", 2048, 64, 64)} {
		c := compilerFor(t, parse(t, source), "cuda:sm_90")
		blocks := func(s space.Schedule) (filling, all int) {
			for _, launch := range must(must(c.Lower(s)).Plan(nil)) {
				if all++; launch.Grid[0]*launch.Grid[1] >= int64(c.target.Processors) {
					filling++
				}
			}
			return filling, all
		}
		if filling, all := blocks(c.Default()); filling != 0 || all != 1 {
			t.Errorf("whole, %d of %d launches fill the device\n%s", filling, all, source)
		}
		cut := c.Alternatives()[0]
		if filling, _ := blocks(cut); filling != len(c.kernels[0].plan.Sweeps)-strings.Count(source, `output("mean"`) {
			t.Errorf("cut, %d launches fill the device\n%s", filling, source)
		}
		if traffic := must(c.Traffic(cut)); traffic.BankConflicts != 0 {
			t.Errorf("cut: %+v\n%s", traffic, source)
		}
	}
}

func TestOnlyANormalisationWithATransposedResultTakesACut(t *testing.T) {
	const norm = `x = input("x", t, [m, n])
y = x / (x * x).sum(axis=1, keepdims=True)
`
	for _, target := range bothTargets {
		c := compilerFor(t, parse(t, shaped(norm+`output("y", y.T * 2)`, "f32", 1024, 512, 0)), target)
		if text := must(c.Explain(parseSchedule("cut=on"), "transforms")); !strings.Contains(text, "kernel 2: transpose") {
			t.Errorf("%s gives\n%s", target, text)
		}
		if _, offered := compilerFor(t, parse(t, shaped(norm+`output("y", y * 2)`, "f32", 1024, 512, 0)), target).Default()["cut"]; offered {
			t.Errorf("%s offers a cut with nothing to transpose", target)
		}
	}
}

func TestACutCarriesRootsAndNotSums(t *testing.T) {
	t.Parallel()
	c := compilerFor(t, parse(t, shaped(batchNorm, "f32", 64, 64, 64)), "cpu:avx2")
	loops := must(c.Explain(parseSchedule("cut=on"), "loops"))
	if last := loops[strings.LastIndex(loops, "block block<"):]; !strings.Contains(loops, "rsqrt") || strings.Contains(last, "rsqrt") {
		t.Errorf("the root is not worked out ahead of the last sweep:\n%s", loops)
	}
}

func TestAScheduleChoosesTheCutByTheKnobsThatItNames(t *testing.T) {
	t.Parallel()
	c := compilerFor(t, parse(t, shaped(batchNorm, "f32", 64, 64, 64)), "cpu:avx2")
	for text, cut := range map[string]bool{"registerize=off": false, "thread_x=16": false, "s2.unroll=2": true, "cut=on": true} {
		s := must(c.Complete(parseSchedule(text)))
		if s["cut"].Bool() != cut || c.Space().Check(s) != nil {
			t.Errorf("%s became %s", text, s)
		}
	}
	for text, want := range map[string]string{
		"cut=on,thread_x=16":               "thread_x does nothing with cut=on",
		"cut=off,s1.unroll=2":              "s1.unroll does nothing with cut=off",
		"thread_x=16,s1.unroll=2":          "thread_x needs cut=off, and s1.unroll needs cut=on",
		"cut=on,thread_x=0,s1.unroll=2":    "thread_x=0: use a whole number",
		"cut=on,s1.unroll=2,s2.thread_x=0": "s2.thread_x=0: use a whole number",
	} {
		var illegal *IllegalError
		if _, err := c.Complete(parseSchedule(text)); !errors.As(err, &illegal) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
	lent := must(c.Complete(parseSchedule("cut=on,thread_x=16,s1.unroll=2")))
	if !maps.Equal(lent, must(c.Complete(parseSchedule("s1.unroll=2")))) {
		t.Errorf("an idle knob kept its value in %s", lent)
	}
}

func TestASpaceWithACutIsCountedAsTwo(t *testing.T) {
	t.Parallel()
	g := parse(t, shaped(columnSoftmax, "f32", 1, 16, 2048))
	c, whole := compilerFor(t, g, "cpu:avx2"), compilerFor(t, g, "cpu:avx2")
	whole.kernels[0].pieces = nil
	uncut, exact := must(c.Space().Narrow("cut", []space.Value{space.Bool(false)})).Count()
	if want, _ := must(whole.newSpace()).Count(); !exact || uncut.Cmp(want) != 0 {
		t.Errorf("%v schedules have cut=off (exact: %v), want %v", uncut, exact, want)
	}
	if all, exact := c.Space().Count(); !exact || all.Cmp(uncut) <= 0 {
		t.Errorf("%v schedules in all (exact: %v)", all, exact)
	}
}

func TestShortSweepsHaveNoCut(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"softmax", "layernorm", "cross_entropy", "colsum", "attention"} {
		for _, target := range bothTargets {
			if _, offered := compilerFor(t, builtin(t, name, nil), target).Default()["cut"]; offered {
				t.Errorf("%s has a cut on %s", name, target)
			}
		}
	}
}
