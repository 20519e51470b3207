package measure_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// builderFor returns a function that builds source for a target.
func builderFor(t *testing.T, targetName string, options measure.ToolchainOptions) func(source string) (*measure.Binary, error) {
	t.Helper()
	target := must(compiler.ParseTarget(targetName))
	if target.IsCUDA() {
		testenv.NVRTC(t)
	} else {
		testenv.CC(t)
	}
	toolchain := must(measure.NewToolchain(t.Context(), target, options))
	t.Cleanup(toolchain.Close)
	return func(source string) (*measure.Binary, error) {
		return toolchain.Build(t.Context(), &compiler.Program{Target: target, Source: source})
	}
}

func wantSetupError(t *testing.T, err error, words ...string) {
	t.Helper()
	var setup *measure.SetupError
	if !errors.As(err, &setup) || setup.Fix == "" {
		t.Fatalf("got %v, want a set-up error with a fix", err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not mention %q", err, word)
		}
	}
}

const reverseSource = `extern "C" __global__ void reverse(float4 *x, int *order) {
	__shared__ float4 tile[256];
	float local[40];
	tile[threadIdx.x] = x[threadIdx.x];
	for (int i = 0; i < 40; i++) local[order[i]] = i;
	__syncthreads();
	x[threadIdx.x] = tile[255 - threadIdx.x];
	order[0] = local[order[41]];
}`

func TestNVRTCReportsResourcesWithoutAGPU(t *testing.T) {
	for name, find := range map[string]func(testing.TB) string{"first found": testenv.NVRTC, "12": testenv.NVRTC12} {
		t.Run(name, func(t *testing.T) {
			b := must(builderFor(t, "cuda:sm_90", measure.ToolchainOptions{NVRTC: find(t)})(reverseSource))
			if r := b.Resources; r.Registers < 8 || r.SharedBytes != 4096 || r.StackBytes != 160 || r.SpillBytes != 0 ||
				r.CodeBytes == 0 || r.CodeBytes%16 != 0 || r.CompileTime <= 0 {
				t.Errorf("resources %+v from\n%s", r, b.Log)
			}
			if !strings.Contains(b.PTX, ".target sm_90") || name == "12" && !strings.Contains(b.PTX, "release 12.") {
				t.Errorf("PTX:\n%s", b.PTX)
			}
			testenv.Nvdisasm(t)
			if text := must(measure.Disassemble(t.Context(), b)); !strings.Contains(text, "LDG.E.128") {
				t.Errorf("no wide load in\n%s", text)
			}
		})
	}
}

func TestSpillsAreReported(t *testing.T) {
	build := builderFor(t, "cuda:sm_80", measure.ToolchainOptions{Flags: []string{"--maxrregcount=24"}})
	b := must(build(`extern "C" __global__ void k(volatile float *x) {
		float held[48];
		for (int i = 0; i < 48; i++) held[i] = x[i];
		for (int i = 0; i < 48; i++) x[i] = held[47 - i];
	}`))
	if b.Resources.SpillBytes == 0 || b.Resources.Registers > 24 {
		t.Errorf("resources %+v from\n%s", b.Resources, b.Log)
	}
}

var kernelPrefix = map[string]string{"cpu": "", "cuda": `extern "C" __global__ `}

func TestC27_FailedCompileReturnsLogAndSource(t *testing.T) {
	for target, prefix := range kernelPrefix {
		t.Run(target, func(t *testing.T) {
			build := builderFor(t, target, measure.ToolchainOptions{})
			source := prefix + "void k(float *x) { *x = no_such_name; }"
			_, err := build(source)
			var failed *measure.CompileError
			if !errors.As(err, &failed) || failed.Source != source || !strings.Contains(failed.Log, "no_such_name") {
				t.Fatalf("got %v", err)
			}
			must(build(prefix + "void k() {}"))
		})
	}
}

func TestCodeHashFollowsTheMachineCodeAlone(t *testing.T) {
	for target, prefix := range kernelPrefix {
		t.Run(target, func(t *testing.T) {
			build := builderFor(t, target, measure.ToolchainOptions{})
			var hashes [3]string
			var builds sync.WaitGroup
			for i, body := range []string{"*x *= 3.5f;", "float held = *x; *x = held * 3.5f;", "*x *= 4.5f;"} {
				builds.Go(func() { hashes[i] = must(build(prefix + "void k(float *x) {" + body + "}")).Resources.CodeHash })
			}
			builds.Wait()
			if hashes[0] != hashes[1] || hashes[0] == hashes[2] {
				t.Errorf("hashes %v: want the first two equal, and the third different", hashes)
			}
		})
	}
}

// explosion is a macro with 2^40 expansions.
func explosion() string {
	source := "#define M0 x[0] += 1;\n"
	for i := 1; i <= 40; i++ {
		source += fmt.Sprintf("#define M%d M%d M%d\n", i, i-1, i-1)
	}
	return source + "void k(float *x) { M40 }"
}

func TestEndlessCompileIsCutOffAndLeavesNoFiles(t *testing.T) {
	for target := range kernelPrefix {
		t.Run(target, func(t *testing.T) {
			temporary := t.TempDir()
			t.Setenv("TMPDIR", temporary)
			_, err := builderFor(t, target, measure.ToolchainOptions{Timeout: 200 * time.Millisecond})(explosion())
			var failed *measure.CompileError
			if !errors.As(err, &failed) || !failed.TimedOut {
				t.Errorf("got %v, want a time-out", err)
			}
			if left := must(os.ReadDir(temporary)); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestGreedyCompileIsCutOff(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux enforces the limit")
	}
	build := builderFor(t, "cpu", measure.ToolchainOptions{MemoryBytes: 200 << 20})
	huge := must(os.Create(filepath.Join(t.TempDir(), "huge.h"))) // sparse, and read whole
	if err := errors.Join(huge.Truncate(400<<20), huge.Close()); err != nil {
		t.Fatal(err)
	}
	_, err := build(fmt.Sprintf("#include %q", huge.Name()))
	var failed *measure.CompileError
	if !errors.As(err, &failed) || !strings.Contains(failed.Log, "memory") {
		t.Errorf("got %v, want a failure for lack of memory", err)
	}
	must(build("void k() {}"))
}

func TestScratchCountsTemporariesAndEveryThread(t *testing.T) {
	testenv.CC(t)
	target := must(compiler.ParseTarget("cpu"))
	target.Processors = 3
	toolchain := must(measure.NewToolchain(t.Context(), target, measure.ToolchainOptions{Flags: []string{"-O3"}}))
	defer toolchain.Close()
	b := must(toolchain.Build(t.Context(), &compiler.Program{
		Target: target, Source: "void k(void) {}", Kernels: []compiler.Kernel{{SharedBytes: 100}, {SharedBytes: 1000}},
		Params: []compiler.Param{{Role: compiler.RoleScratch, Type: graph.F64, Elements: compiler.Extent{Value: 5}}},
	}))
	if r := b.Resources; r.ScratchBytes != 3040 || r.CodeBytes == 0 || r.CodeBytes > 200 {
		t.Errorf("resources %+v", r)
	}
	if flags := toolchain.Flags(); !strings.Contains(flags, "-O3") || strings.Contains(flags, "-O2") {
		t.Errorf("flags %q", flags)
	}
}

func TestMissingToolsAreSetupErrors(t *testing.T) {
	newToolchain := func(target string) error {
		_, err := measure.NewToolchain(t.Context(), must(compiler.ParseTarget(target)), measure.ToolchainOptions{})
		return err
	}
	t.Setenv("AUTOTUNE_CC", "no-such-cc")
	wantSetupError(t, newToolchain("cpu"), "no-such-cc")
	t.Setenv("AUTOTUNE_CC", "false")
	wantSetupError(t, newToolchain("cpu"), "cannot build")

	folder := t.TempDir()
	t.Setenv("AUTOTUNE_NVRTC", folder)
	wantSetupError(t, newToolchain("cuda"), folder)
	if err := os.WriteFile(filepath.Join(folder, "libnvrtc.so.12"), []byte("not a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantSetupError(t, newToolchain("cuda"), "no usable NVRTC")
}
