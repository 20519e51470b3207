package measure_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
)

func TestHalfWrittenOutputFailsAfterARightOne(t *testing.T) {
	onEachDevice(t, doubling, func(b *bench) {
		s := b.session(measure.SessionOptions{})
		binaries := b.doublers(double, "if (i < 16) "+double)
		right := b.try(s, binaries[0], measure.StatusOK, "")
		if len(right.Samples) != 4 || slices.Min(right.Samples) <= 0 || right.Time != measure.Summarize(right.Samples) {
			b.Errorf("got %+v", right)
		}
		b.try(s, binaries[1], measure.StatusWrong, "y[16]")
	})
}

const doublingInPlace = `x = input("x", f32, [33], range=(1, 1.9))
output("y", x * 2, alias=x)`

// untouched crashes on a value that was doubled already, also while it is timed.
const untouched = "if (x[i] >= 2) *(volatile int *)0 = 0; "

func TestInPlaceCallsAlwaysSeeTheOriginalInput(t *testing.T) {
	onEachDevice(t, doublingInPlace, func(b *bench) {
		s := b.session(measure.SessionOptions{})
		x := floats("x", compiler.RoleInput, fixed(33))
		x.Written = true
		for _, binary := range b.variants([]compiler.Param{x}, 33, untouched+"x[i] *= 2;", untouched+"x[i] += x[i];", untouched+"x[i] /= 0.5f;") {
			b.try(s, binary, measure.StatusOK, "")
		}
	})
}

func TestAtomicSumStaysRightWhenTimedManyTimes(t *testing.T) {
	onEachDevice(t, `output("y", input("x", f32, [120]).sum())`, func(b *bench) {
		b.Setenv("AUTOTUNE_STANDIN_MILLISECONDS", "0.1") // so that a GPU's calls are batched
		ones := tensor.Of(graph.F32, []int64{120}, slices.Repeat([]float64{1}, 120)...)
		s := b.session(measure.SessionOptions{Inputs: map[string]*measure.Tensor{"x": ones}})
		total := floats("total", compiler.RoleScratch, fixed(1))
		total.Zeroed = true
		params := []compiler.Param{floats("x", compiler.RoleInput, fixed(120)), floats("y", compiler.RoleOutput, fixed(1)), total}
		binary := b.build(b.program(params, fixed(120),
			"ADD(total, x[i]);", "if (i == 0) *y = *total;", "if (i == 0) *total = 0;", "ADD(y, x[i]);"))
		steps := binary.Program.Steps

		binary.Program.Steps = steps[:3]
		result := must(s.Trial(b.Context(), binary, measure.Timing{MinSamples: 12, Budget: time.Nanosecond}))
		b.want(result, measure.StatusOK, "")
		binary.Program.Steps = steps[:2]
		b.try(s, binary, measure.StatusWrong, "did not leave scratch total cleared")
		binary.Program.Steps = steps[3:] // adds to an output that it never cleared
		b.try(s, binary, measure.StatusWrong, "NaN")
		binary.Program.Steps = steps[:3]
		b.try(s, binary, measure.StatusOK, "")
	})
}

func TestThirdOfSixAloneIsBlamed(t *testing.T) {
	onEachDevice(t, doubling, func(b *bench) {
		binaries := b.doublers(double, "*(volatile int *)0 = 0;", "while (((volatile float *)x)[0] != 1e30f) {}")
		for _, binary := range binaries[:2] { // the stand-in builds a kernel at its first call, which is slow
			must(b.session(measure.SessionOptions{}).Verify(b.Context(), binary))
		}
		s := b.session(measure.SessionOptions{Timeout: time.Second})
		for bad, status := range map[int]measure.Status{1: measure.StatusCrash, 2: measure.StatusTimeout} {
			for i := range 6 {
				if i == 2 {
					b.try(s, binaries[bad], status, "")
				} else {
					b.try(s, binaries[0], measure.StatusOK, "")
				}
			}
		}
	})
}

func TestStrayWritesAreCaught(t *testing.T) {
	onEachDevice(t, doubling, func(b *bench) {
		s := b.session(measure.SessionOptions{})
		binaries := b.doublers(double+"y[33] = x[33] + 1;", double+"y[-1000] = 0;", double+"x[i] = 0;", double)
		b.try(s, binaries[0], measure.StatusWrong, "past the end of output y")
		b.try(s, binaries[1], measure.StatusWrong, "before the start of output y")
		status := measure.StatusCrash // on the CPU, inputs are write-protected
		if b.driver != nil {
			status = measure.StatusWrong
		}
		b.try(s, binaries[2], status, "wrote to input x")
		b.try(s, binaries[3], measure.StatusOK, "")
	})
}

func TestACPUsTensorsStartAtTheSamePlaceInTheirPages(t *testing.T) {
	b := cpuBench(t, doubling)
	binaries := b.doublers("y[i] = ((unsigned long)y - (unsigned long)x) % 4096 == 0 ? 2 * x[i] : 99;")
	b.try(b.session(measure.SessionOptions{}), binaries[0], measure.StatusOK, "")
}

func TestScratchIsPoisonedBetweenTrials(t *testing.T) {
	b := cpuBench(t, doubling)
	s := b.session(measure.SessionOptions{})
	params := append(xToY(fixed(33)), floats("held", compiler.RoleScratch, fixed(33)))
	binaries := b.variants(params, 33, "held[i] = 0; y[i] = 2 * x[i];", "y[i] = 2 * x[i] + held[i];")
	b.try(s, binaries[0], measure.StatusOK, "")
	b.try(s, binaries[1], measure.StatusWrong, "NaN")
}

func TestStateLeftByTimedCallsIsCaught(t *testing.T) {
	b := cpuBench(t, doubling)
	tiring := b.doublers("static int calls[33]; if (calls[i]++ < 6) " + double)[0]
	s := b.session(measure.SessionOptions{})
	b.want(must(s.Verify(t.Context(), tiring)), measure.StatusOK, "")
	b.try(s, tiring, measure.StatusWrong, "after timing")
}

func TestRetimeKeepsOrderAndSurvivesAFaultWhileTiming(t *testing.T) {
	b := cpuBench(t, doubling)
	binaries := b.doublers(double, "static int calls[33]; if (calls[i]++ > 6) __builtin_trap();"+double, "y[i] = x[i];", "y[i] = x[i] + x[i];")
	results := must(b.session(measure.SessionOptions{}).Retime(t.Context(), binaries, brief))
	for i, status := range []measure.Status{measure.StatusOK, measure.StatusCrash, measure.StatusWrong, measure.StatusOK} {
		b.want(results[i], status, "")
	}
	if len(results[0].Samples) != 4 || len(results[3].Samples) != 4 {
		t.Errorf("got %+v", results)
	}
}

func TestHeldBinaryOutlastsAnotherOnesCrash(t *testing.T) {
	onEachDevice(t, doubling, func(b *bench) {
		s := b.session(measure.SessionOptions{})
		binaries := b.doublers(double, "*(volatile int *)0 = 0;")
		held, _, err := s.Hold(b.Context(), binaries[0])
		if crashed, result, _ := s.Hold(b.Context(), binaries[1]); err != nil || crashed != nil || result.Status != measure.StatusCrash {
			b.Fatalf("got %v, %v, %+v", err, crashed, result)
		}
		if samples := must(held.Sample(b.Context(), 3)); len(samples) != 3 || slices.Min(samples) <= 0 {
			b.Errorf("samples %v", samples)
		}
		held.Release()
		if _, err := held.Sample(b.Context(), 1); err == nil {
			b.Error("a released binary gave samples")
		}
	})
}

func TestHostLoopsCountAndEveryTaskRunsOnceWithItsOwnScratch(t *testing.T) {
	for _, options := range []measure.Options{{Threads: 1}, {Threads: 2, Cache: measure.Cold}, {Threads: 17}} {
		options.Device = "cpu"
		b := openBench(t, options, strings.Replace(doubling, "33", "1009", 1))
		params := append(xToY(fixed(1009)), compiler.Param{Name: "step", Role: compiler.RoleCounter, Type: graph.I64})
		p := b.program(params, fixed(1009), `
			if ((long long)scratch % 64 || (long long)x % 64 || (long long)y % 64) __builtin_trap();
			volatile float *own = scratch;
			for (int j = 0; j < 25; j++) own[j] = x[i];
			y[i] = step == 0 ? 0 : y[i] + own[0] / 2 + own[24] / 2;`)
		p.Kernels[0].SharedBytes = 100
		p.Steps = []compiler.Step{{Counter: 2, Count: fixed(3), Body: p.Steps}}
		b.try(b.session(measure.SessionOptions{}), b.build(p), measure.StatusOK, "")
	}
}

func TestBinariesThatCannotRunCostOneTrial(t *testing.T) {
	b := cpuBench(t, doubling)
	s := b.session(measure.SessionOptions{})
	b.try(s, b.doublers("void absent(void); absent();")[0], measure.StatusCompileError, "absent")
	greedy := b.variants(append(xToY(fixed(33)), floats("huge", compiler.RoleScratch, fixed(1<<50))), 33, double)[0]
	b.try(s, greedy, measure.StatusCrash, "out of memory")
	b.try(s, b.doublers(double)[0], measure.StatusOK, "")
}

func TestBinaryOfAnotherProblemIsTheCallersError(t *testing.T) {
	b := cpuBench(t, doubling)
	s := b.session(measure.SessionOptions{})
	binary := b.variants(xToY(fixed(34)), 34, double)[0]
	if _, err := s.Trial(t.Context(), binary, brief); err == nil || !strings.Contains(err.Error(), "has 34 elements, not 33") {
		t.Errorf("got %v", err)
	}
	binary.Program.Target.Arch = "sm_90"
	if _, err := s.Trial(t.Context(), binary, brief); err == nil || !strings.Contains(err.Error(), "is for sm_90") {
		t.Errorf("got %v", err)
	}
}
