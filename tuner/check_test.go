package tuner

import (
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
)

// spoiled gives a sample of three: a sound schedule, one whose source subtracts
// where it should add, and one whose source does not compile.
func spoiled(t *testing.T, targetName string) (*checker, *sample) {
	target, err := compiler.ParseTarget(targetName)
	must(t, err)
	loaded, err := Load(t.Context(), []string{workloadFile(t, `output("y", input("x", f32, [size("n", 37)]) + 1.5)`)}, Settings{})
	must(t, err)
	c := &checker{CheckOptions: CheckOptions{Samples: 3}}
	s, err := c.draw(t.Context(), loaded[0], target)
	must(t, err)
	s.candidates[1].program.Source = strings.ReplaceAll(s.candidates[1].program.Source, "1.5f", "(-1.5f)")
	s.candidates[2].program.Source += "not a program"
	return c, s
}

func expectTally(t *testing.T, got Tally, passed, failed, skipped int) {
	t.Helper()
	if got.Passed != passed || got.Failed != failed || got.Skipped != skipped || len(got.Failures) != failed || (got.Reason != "") != (skipped > 0) {
		t.Errorf("got %+v, want %d passed, %d failed and %d skipped", got, passed, failed, skipped)
	}
}

func TestTheCPUCheckCanFail(t *testing.T) {
	testenv.CC(t)
	testenv.Isolate(t)
	c, s := spoiled(t, "cpu")
	device, err := measure.Open(t.Context(), measure.Options{Device: "cpu"})
	must(t, err)
	defer device.Close()
	verdicts, err := c.verifyAll(t.Context(), device, s)
	must(t, err)
	c.record("run", s, verdicts)
	expectTally(t, c.tallies[0], 1, 2, 0)
}

func TestTheImitatedChecksCanFail(t *testing.T) {
	testenv.Sanitizer(t, "address,undefined")
	c, s := spoiled(t, "cuda")
	s.candidates = s.candidates[:2]
	cases, err := c.reference(t.Context(), s)
	must(t, err)
	must(t, c.shim(t.Context(), s, cases))
	expectTally(t, c.tallies[0], 1, 1, 0)
	cases[0].Inputs[0].SetFloat(36, 1e6) // after its answer was worked out
	must(t, c.simulate(t.Context(), "threads", s, cases))
	expectTally(t, c.tallies[1], 0, 2, 0)
}

func TestTheNVRTCCheckCanFail(t *testing.T) {
	testenv.NVRTC(t)
	c, s := spoiled(t, "cuda")
	must(t, c.build(t.Context(), "nvrtc", s, false))
	expectTally(t, c.tallies[0], 2, 1, 0)
}

func TestACheckWithoutItsToolIsSkippedWithTheReason(t *testing.T) {
	t.Setenv("AUTOTUNE_NVRTC", t.TempDir())
	t.Setenv("CXX", "no-such-compiler")
	c, s := spoiled(t, "cuda")
	cases, err := c.reference(t.Context(), s)
	must(t, err)
	must(t, c.build(t.Context(), "nvrtc", s, true))
	must(t, c.shim(t.Context(), s, cases))
	for _, tally := range c.tallies {
		expectTally(t, tally, 0, 0, 3)
	}
}

func TestSymbolicKernelsCanBeChecked(t *testing.T) {
	testenv.CC(t)
	testenv.Isolate(t)
	loaded, err := Load(t.Context(), []string{"rowsum"}, Settings{})
	if err != nil {
		t.Fatal(err)
	}
	host, _ := compiler.ParseTarget("cpu")
	tallies, err := Check(t.Context(), loaded[0], CheckOptions{Target: host, Samples: 2, ReducedOnly: true, Symbolic: true})
	if err != nil {
		t.Fatal(err)
	}
	expectTally(t, tallies[0], 2, 0, 0)
}

func TestSizesAreReducedNoFurtherThanAGivenScheduleAllows(t *testing.T) {
	t.Setenv("AUTOTUNE_NVRTC", t.TempDir())
	t.Setenv("CXX", "no-such-compiler")
	target, err := compiler.ParseTarget("cuda:sm_90")
	must(t, err)
	loaded, err := Load(t.Context(), []string{"attention"}, Settings{})
	must(t, err)
	tallies, err := Check(t.Context(), loaded[0], CheckOptions{Target: target, Samples: 1, Schedule: "tf32x3=on,warp_groups=on", ReducedOnly: true})
	must(t, err)
	expectTally(t, tallies[0], 1, 0, 0)
	if got := tallies[0]; got.Name != "thread by thread" || got.Sizes["d"] != 33 {
		t.Errorf("got %+v, want a run thread by thread at the least awkward head size of 32 or more", got)
	}
}

func TestReducedSizesKeepTheShortcutsOfTheFullOnes(t *testing.T) {
	target, err := compiler.ParseTarget("cuda:sm_90")
	must(t, err)
	for want, element := range map[string]string{
		"scan":         "reduce_sum([n], lambda j: where(j <= i, x[j, c], 0))",
		"scatter":      "reduce_sum([n, k], lambda j, h: where(ids[j, h] == i, x[j, c], 0))",
		"parts repack": "reduce_sum([n, k], lambda j, h: x[j, c] * ids[j, h] * w[h, i])",
	} {
		loaded, err := Load(t.Context(), []string{workloadFile(t, `n, m, k, cols = size("n", 4096), size("m", 2048), size("k", 512), size("cols", 256)
x, w, ids = input("x", f32, [n, cols]), input("w", f32, [k, m]), input("ids", i32, [n, k], range=(0, m))
output("y", compute([m, cols], lambda i, c: `+element+"))")}, Settings{})
		must(t, err)
		c := newChecker(loaded[0], CheckOptions{Target: target})
		small := c.reduce(t.Context(), loaded[0], smallWork)
		if got := c.shortcuts(small); !slices.Equal(got, strings.Fields(want)) || steps(small.Graph) > smallWork {
			t.Errorf("a %s is checked at %v, where the shortcuts are %v", want, small.Problem().Sizes, got)
		}
	}
}

func TestReducedSizesKeepTheKernelThatProbesAttention(t *testing.T) {
	target, err := compiler.ParseTarget("cuda:sm_90")
	must(t, err)
	for queries, want := range map[string]int{"1024": 1, "2048": 2} {
		loaded, err := Load(t.Context(), []string{"../bench/graphs/causal_attention.star"}, Settings{Set: map[string]string{"n": queries}})
		must(t, err)
		c := newChecker(loaded[0], CheckOptions{Target: target, Samples: 1})
		small := c.reduce(t.Context(), loaded[0], smallWork)
		lowering, schedules, err := c.schedules(small, target)
		must(t, err)
		program, err := lowering.Lower(schedules[0])
		must(t, err)
		if len(program.Kernels) != want || steps(small.Graph) > mostImitatedWork {
			t.Errorf("%s queries are checked at %v, in %d kernels; want %d", queries, small.Problem().Sizes, len(program.Kernels), want)
		}
	}
}

func TestAWideProductIsCheckedInSwathesAtTheUsualSmallSizes(t *testing.T) {
	target, err := compiler.ParseTarget("cuda:sm_90")
	must(t, err)
	for name, set := range map[string]map[string]string{"matmul": {"m": "4096", "n": "8192", "k": "4096"}, "conv2d": {"n": "32", "rows": "112"}} {
		loaded, err := Load(t.Context(), []string{name}, Settings{Set: set})
		must(t, err)
		full, err := compiler.New(loaded[0].Graph, compiler.Options{Target: target})
		must(t, err)
		c := newChecker(loaded[0], CheckOptions{Target: target, Samples: 1, Schedule: full.Default().String()})
		small := c.reduce(t.Context(), loaded[0], smallWork)
		lowering, schedules, err := c.schedules(small, target)
		must(t, err)
		transforms, err := lowering.(*compiler.Compiler).Explain(schedules[0], "transforms")
		must(t, err)
		if sizes := small.Problem().Sizes; !strings.Contains(transforms, "side by side") || sizes["n"] > 100 || steps(small.Graph) > mostImitatedWork {
			t.Errorf("%s is checked at %v, with\n%s", name, sizes, transforms)
		}
	}
}

func TestReducedSizesKeepWholeRows(t *testing.T) {
	target, err := compiler.ParseTarget("cuda:sm_90")
	must(t, err)
	loaded, err := Load(t.Context(), []string{workloadFile(t, `output("y", input("x", f32, [size("n", 100000), 10]).sum(axis=1))`)}, Settings{})
	must(t, err)
	small := newChecker(loaded[0], CheckOptions{Target: target}).reduce(t.Context(), loaded[0], 100)
	if n := small.Problem().Sizes["n"]; n != 67 {
		t.Errorf("%d rows are checked, want the least awkward number that has the knob", n)
	}
}

func TestTheSchedulesThatTuningTriesFirstAreAmongThoseChecked(t *testing.T) {
	target, err := compiler.ParseTarget("cuda:sm_90")
	must(t, err)
	loaded, err := Load(t.Context(), []string{"matmul"}, Settings{})
	must(t, err)
	_, schedules, err := (&checker{CheckOptions: CheckOptions{Samples: 6}, full: loaded[0]}).schedules(loaded[0], target)
	must(t, err)
	if len(schedules) != 6 || !schedules[1]["tf32x3"].Bool() || !schedules[2]["warp_groups"].Bool() {
		t.Errorf("the sample is %v", schedules)
	}
}
