package measure_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
)

// These run against the stand-in driver, which fails a test that misuses it or leaks.

func cudaBench(t *testing.T, cache measure.Cache) *bench {
	return openBench(t, measure.Options{Device: "cuda", Cache: cache}, doubling)
}

func TestGPUIsFoundAndItsLimitsAreRead(t *testing.T) {
	testenv.StandInDriver(t)
	t.Setenv("AUTOTUNE_STANDIN_DEVICES", "2")
	open := func(name string) measure.Info {
		device := must(measure.Open(t.Context(), measure.Options{Device: name}))
		device.Close()
		return device.Info()
	}
	first, second := open("auto"), open("cuda:1")
	want := compiler.Target{
		Arch: "sm_90", Processors: 3, MaxThreads: 1024, MaxSharedBytes: 200 << 10,
		MaxBlock: [3]int64{1024, 512, 64}, MaxGrid: [3]int64{1<<31 - 1, 65535, 65534},
	}
	if first.Target != want || first.Kind != "cuda" || first.Cache != measure.Cold || !strings.Contains(first.Name, "not a GPU") ||
		!strings.HasPrefix(first.Driver, "CUDA 13.0") || !strings.HasPrefix(first.Compiler, "NVRTC 1") {
		t.Errorf("got %+v", first)
	}
	if second.ID != "GPU-01010101-0101-0101-0101-010101010101" || first.ID == second.ID {
		t.Errorf("the devices are %s and %s", first.ID, second.ID)
	}
	_, err := measure.Open(t.Context(), measure.Options{Device: "cuda:2"})
	wantSetupError(t, err, "no device cuda:2", "the last is cuda:1")

	var subjects []string
	for _, finding := range measure.Doctor(t.Context()) {
		if finding.OK && finding.Subject != "nvdisasm" {
			subjects = append(subjects, finding.Subject)
		}
	}
	if want := []string{"cpu", "C compiler", "CUDA driver", "cuda:0", "cuda:1", "NVRTC"}; !slices.Equal(subjects, want) {
		t.Errorf("doctor found %v", subjects)
	}

	t.Setenv("AUTOTUNE_STANDIN_FAIL", "cuInit 100 1")
	_, err = measure.Open(t.Context(), measure.Options{Device: "cuda"})
	wantSetupError(t, err, "CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES")
	var notices []string
	device := must(measure.Open(t.Context(), measure.Options{Notify: func(message string) { notices = append(notices, message) }}))
	defer device.Close()
	if device.Info().Kind != "cpu" || len(notices) != 1 || !strings.Contains(notices[0], "CUDA_ERROR_NO_DEVICE") {
		t.Errorf("fell back to %s, saying %q", device.Info().Kind, notices)
	}
}

func TestNVRTCIsOneThatTheDriverCanLoad(t *testing.T) {
	newest, older := testenv.NVRTC(t), testenv.NVRTC12(t)
	if !strings.Contains(newest, ".so.13") {
		testenv.Missing(t, "the first NVRTC found, %s, is not version 13", newest)
	}
	testenv.StandInDriver(t)
	t.Setenv("AUTOTUNE_STANDIN_VERSION", "12040")
	t.Setenv("AUTOTUNE_NVRTC", newest)
	_, err := measure.Open(t.Context(), measure.Options{Device: "cuda"})
	wantSetupError(t, err, "too new for a CUDA 12 driver")

	t.Setenv("AUTOTUNE_NVRTC", "")
	t.Setenv("LD_LIBRARY_PATH", filepath.Dir(older)) // the last place looked in
	device := must(measure.Open(t.Context(), measure.Options{Device: "cuda"}))
	defer device.Close()
	if version := device.Info().Compiler; !strings.HasPrefix(version, "NVRTC 12.") {
		t.Errorf("picked %s", version)
	}
}

// lastSample returns the calls that took the last sample.
func lastSample(calls []string) []string {
	last := func(name string) int {
		for i, call := range slices.Backward(calls) {
			if call == name {
				return i
			}
		}
		return -1
	}
	calls = calls[:last("cuEventElapsedTime")]
	return calls[last("cuEventElapsedTime")+1:]
}

func TestSampleIsQueuedBehindTheGateAndShortCallsInAGraph(t *testing.T) {
	const copying, flushing = "cuMemcpyDtoDAsync_v2", "cuMemsetD8Async"
	for cache, tests := range map[measure.Cache][]struct {
		milliseconds float64
		single       bool
		before       []string
		work         string
		calls        float64
	}{
		measure.Cold: {
			{0.25, false, []string{flushing}, "cuLaunchKernel k0", 1},
			{0.0625, true, []string{flushing}, "cuLaunchKernel k0", 1},
			// Every call gets its own x and y: two copies make a set, and four double it up to nine.
			{0.0625, false, append(slices.Repeat([]string{copying}, 6), flushing), "cuGraphLaunch 9", 9},
		},
		measure.Warm: {{0.0625, false, nil, "cuGraphLaunch 9", 9}},
	} {
		t.Run(string(cache), func(t *testing.T) {
			b := cudaBench(t, cache)
			binary := b.doublers(double)[0]
			for _, test := range tests {
				t.Setenv("AUTOTUNE_STANDIN_MILLISECONDS", fmt.Sprint(test.milliseconds))
				held, _, _ := b.session(measure.SessionOptions{SingleCalls: test.single}).Hold(t.Context(), binary)
				if samples := must(held.Sample(t.Context(), 2)); samples[1] != test.milliseconds/1e3/test.calls {
					t.Errorf("%+v: samples %v", test, samples)
				}
				want := slices.Concat(test.before,
					[]string{"cuLaunchKernel autotune_gate", "cuEventRecord (gated)", test.work + " (gated)", "cuEventRecord (gated)", "cuStreamSynchronize"})
				if got := lastSample(b.driver.Calls(t)); !slices.Equal(got, want) {
					t.Errorf("got  %q\nwant %q", got, want)
				}
			}
		})
	}
}

func TestNoCallOfABatchSeesAnotherOnesUpdate(t *testing.T) {
	for _, cache := range []measure.Cache{measure.Cold, measure.Warm} {
		t.Run(string(cache), func(t *testing.T) {
			// Of this size, the sets of only six calls fit in half the stand-in's cache.
			b := openBench(t, measure.Options{Device: "cuda", Cache: cache}, strings.Replace(doublingInPlace, "33", "20000", 1))
			t.Setenv("AUTOTUNE_STANDIN_MILLISECONDS", "0.002")
			x := floats("x", compiler.RoleInput, fixed(20000))
			x.Written = true
			binary := b.variants([]compiler.Param{x}, 1, "for (; i < 20000; i++) { if (x[i] < 1) *(volatile int *)0 = 0; "+untouched+"x[i] *= 2; }")[0]
			b.try(b.session(measure.SessionOptions{}), binary, measure.StatusOK, "")
			calls := b.driver.Calls(t)
			if !slices.Contains(calls, "cuGraphLaunch 6 (gated)") || strings.Count(strings.Join(calls, " "), "cuGraphInstantiate") != 1 {
				t.Errorf("want one graph of six calls, in %q", calls)
			}
		})
	}
}

func TestLongCallOpensTheGateBeforeTheQueueFills(t *testing.T) {
	b := cudaBench(t, measure.Cold)
	p := b.program(append(xToY(fixed(33)), compiler.Param{Name: "step", Role: compiler.RoleCounter, Type: graph.I64}), fixed(33), double)
	p.Steps = []compiler.Step{{Counter: 2, Count: fixed(170), Body: p.Steps}}
	held, result, _ := b.session(measure.SessionOptions{}).Hold(t.Context(), b.build(p))
	b.want(result, measure.StatusOK, "")
	must(held.Sample(t.Context(), 1))
}

func TestC26_DynamicSharedMemoryIsOptedInto(t *testing.T) {
	b := cudaBench(t, measure.Cold)
	s := b.session(measure.SessionOptions{})
	p := b.program(xToY(fixed(33)), fixed(33), "float *far = (float *)(arena_k0 + 90000); *far = x[i]; y[i] = 2 * *far;")
	p.Source = "extern __shared__ __align__(16) unsigned char arena_k0[];\n" + p.Source
	p.Kernels[0].SharedBytes = 100_000
	binary := b.build(p)
	if b.try(s, binary, measure.StatusOK, ""); binary.Resources.SharedBytes != 100_000 {
		t.Errorf("resources %+v", binary.Resources)
	}
	p.Kernels[0].SharedBytes = 300_000
	b.try(s, binary, measure.StatusCompileError, "300000 bytes of shared memory")
}

func TestDriverErrorsAreBlamedOnTheRightParty(t *testing.T) {
	b := cudaBench(t, measure.Cold)
	binary := b.doublers(double)[0]
	trial := func(t *testing.T, binary *measure.Binary) (measure.Result, error) {
		s := must(b.device.NewSession(t.Context(), b.graph, measure.SessionOptions{}))
		defer s.Close()
		return s.Trial(t.Context(), binary, brief)
	}

	t.Setenv("AUTOTUNE_STANDIN_MILLISECONDS", "0.05") // so that there are graphs

	// Every function of a trial, failing as on a lost device, ends it without a verdict.
	b.driver.Calls(t)
	must(trial(t, binary))
	functions := b.driver.Calls(t)
	for i, call := range functions {
		functions[i] = strings.Fields(call)[0]
	}
	functions = functions[:slices.Index(functions, "cuMemFree_v2")] // the rest is tidying up
	functions = slices.DeleteFunc(functions, func(f string) bool { return strings.HasSuffix(f, "Destroy") })
	slices.Sort(functions)
	for _, function := range slices.Compact(functions) {
		t.Setenv("AUTOTUNE_STANDIN_FAIL", function+" 999 1")
		if result, err := trial(t, binary); err == nil || !strings.Contains(err.Error(), "CUDA_ERROR_UNKNOWN") {
			t.Errorf("%s failed, and the trial gave %+v, %v", function, result, err)
		}
	}

	for failure, status := range map[string]measure.Status{
		"cuLaunchKernel 701 2": measure.StatusCrash, "cuLaunchKernel 1 2": measure.StatusCrash,
		"cuStreamSynchronize 716 5": measure.StatusCrash, "cuModuleLoadData 200 2": measure.StatusCompileError,
		"cuStreamSynchronize 214 1": "", "cuMemAlloc_v2 2 1": "", "cuMemAlloc_v2 2 3": "", "cuDevicePrimaryCtxRetain 2 1": "",
	} {
		t.Setenv("AUTOTUNE_STANDIN_FAIL", failure)
		if result, err := trial(t, binary); result.Status != status || (err == nil) == (status == "") {
			t.Errorf("%s: got %+v, %v", failure, result, err)
		}
	}
	t.Setenv("AUTOTUNE_STANDIN_FAIL", "")

	t.Setenv("AUTOTUNE_STANDIN_MIB", "5")
	greedy, program := *binary, *binary.Program
	program.Params, greedy.Program = append(xToY(fixed(33)), floats("big", compiler.RoleScratch, fixed(2<<20))), &program
	b.want(must(trial(t, &greedy)), measure.StatusCrash, "CUDA_ERROR_OUT_OF_MEMORY")

	t.Setenv("AUTOTUNE_STANDIN_MILLISECONDS", "0")
	if result := must(trial(t, binary)); result.Time.Low <= 0 {
		t.Errorf("got a time of %+v", result.Time)
	}
	t.Setenv("AUTOTUNE_STANDIN_BLOCKING", "1")
	if _, err := trial(t, binary); !strings.Contains(fmt.Sprint(err), "launches wait for the device") {
		t.Errorf("got %v", err)
	}
}

func TestFaultOnADeviceThatIsThenGoneIsNoVerdict(t *testing.T) {
	b := cudaBench(t, measure.Cold)
	s := b.session(measure.SessionOptions{})
	binaries := b.doublers(double, "*(volatile int *)0 = 0;")
	b.try(s, binaries[0], measure.StatusOK, "")
	t.Setenv("AUTOTUNE_STANDIN_FAIL", "cuInit 100 1") // for the next worker
	if result, err := s.Trial(t.Context(), binaries[1], brief); err == nil {
		t.Errorf("got %+v", result)
	}
	t.Setenv("AUTOTUNE_STANDIN_FAIL", "")
	b.try(s, binaries[0], measure.StatusOK, "")
}
