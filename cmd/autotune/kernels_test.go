package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/testenv"
)

func userWithExamples(t *testing.T) *user {
	u := newUser(t)
	must(t, os.CopyFS(u.dir, os.DirFS("../../workloads/examples")))
	return u
}

func (u *user) saveFloats(name string, shape []int64, values ...float64) {
	must(u.t, tensor.Of(graph.F32, shape, values...).Save(u.path(name)))
}

func (u *user) expectFloats(name, want string) {
	u.t.Helper()
	got, err := tensor.Load(u.path(name))
	if must(u.t, err); fmt.Sprint(got.Floats()) != want {
		u.t.Errorf("%s holds %v, want %s", name, got.Floats(), want)
	}
}

func (u *user) refused(line, complaint string) {
	u.t.Helper()
	if _, stderr, status := u.try(line); status != 2 || !strings.Contains(stderr, complaint) {
		u.t.Errorf("%s: status %d, want 2 and %q in:\n%s", line, status, complaint, stderr)
	}
}

// expectVerdicts checks every value of the knob MODE on the device. Those without a complaint must pass.
func (u *user) expectVerdicts(arguments string, passing int, complaints map[int]string) {
	u.t.Helper()
	stdout, stderr, _ := u.try("check --json --samples 20 " + arguments)
	var result checkResult
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		u.t.Fatalf("check %s: %s", arguments, stderr)
	}
	run := result.Checks[len(result.Checks)-1]
	if run.Passed != passing || run.Failed != len(complaints) {
		u.t.Errorf("check %s: want %d to pass and %d to fail, got %+v", arguments, passing, len(complaints), run)
	}
	for _, f := range run.Failures {
		if want, fails := complaints[int(f.Schedule["MODE"].Int())]; !fails || !strings.Contains(f.Message, want) {
			u.t.Errorf("check %s: %s failed with %q, want %q", arguments, f.Schedule, f.Message, want)
		}
	}
}

func TestTheCExampleFromTuningToExport(t *testing.T) {
	u := userWithExamples(t)
	const tune = "tune gemm.json --set problem_size_x=2 --trials "
	u.run(tune+"2", "New trials: 2")
	u.run(tune+"3", "New trials: 1")
	u.saveFloats("a.npy", []int64{2, 2}, 1, 2, 3, 4)
	u.run("run gemm.json --set problem_size_x=2 --in a=a.npy,b=a.npy --out c=c.npy", "the best schedule")
	u.expectFloats("c.npy", "[7.5 10.5 15.5 22.5]")
	u.run("best gemm.json", "ROWS=")
	u.run("report")
	u.run("export --out kernels")
	sources, _ := filepath.Glob(u.path("kernels/*.c"))
	if log, err := exec.Command(testenv.CC(t), append(sources, "-fsyntax-only", "-Wall", "-Werror")...).CombinedOutput(); err != nil {
		t.Errorf("the export does not build alone: %s", log)
	}
	u.write("gemm.c", u.read("gemm.c")+"// edited\n")
	u.run(tune+"1", "New trials: 1")
	u.refused("compile gemm.json --emit loops", "has no stage loops")
	u.refused("compile gemm.json --target cuda:sm_90", "cannot run on a GPU")
	u.refused("tune fir.star", "cannot run on the CPU")
}

// The name is also the C library's.
const faultyKernel = `#include "scale.h"
void step(float *y, float *x, int n) {
  for (int i = 0; i < n - (MODE == 2); i++)
    if (MODE != 3 || x[i] > 0) y[i] = x[i] > 0 ? x[i] * SCALE * (MODE == 4 ? 1.01f : MODE == 1 ? 1.0000001f : 1) : 0;
  if (MODE == 5) y[n] = 0;
  if (MODE == 6) x[0] = 0;
#if MODE == 7
#error no such mode
#endif
}`

func TestFaultyConfigurationsFailWhateverTheReference(t *testing.T) {
	u := newUser(t)
	u.write("step.c", faultyKernel)
	u.write("scale.h", "#define SCALE 2")
	u.saveFloats("x.npy", []int64{4}, 1, -1, 2, 3)
	u.saveFloats("y.npy", []int64{4}, 2, 0, 4, 6)
	for _, reference := range []struct{ declaration, parameters string }{
		{`output("y", maximum(x, 0) * 2)`, `tolerance = 1e-5`},
		{`y = input("y", f32, [n])`, `writes = [y], reference = {"y": "y.npy"}`},
		{`y = input("y", f32, [n])`, `writes = [y]`},
	} {
		u.write("step.star", fmt.Sprintf(`n = size("n", 4); x = input("x", f32, [n]); %s
kernel("step.c", "step", ["y", x, n], {"MODE": range(8)}, data = {"x": "x.npy"}, %s)`, reference.declaration, reference.parameters))
		u.expectVerdicts("step.star", 2, map[int]string{
			2: "y[3] is NaN (the poison", 3: "y[1] is NaN (the poison", 4: "y[0] is 2.02", 5: "wrote past the end", 6: "read-only", 7: "compile failed: step.c:8",
		})
	}
	u.write("step.star", strings.Replace(u.read("step.star"), "range(8)", "[7, 0]", 1))
	u.refused("tune step.star", "(MODE=7) is the reference, so it must run")
	u.write("step.star", strings.Replace(u.read("step.star"), "[7, 0]", "[5, 0]", 1))
	u.refused("tune step.star", "declare another default: the kernel wrote past the end")
}

const addingProblem = `{"ConfigurationSpace": {"TuningParameters": [{"Name": "MODE", "Values": "range(5)"}]},
"KernelSpecification": {"Language": "C", "KernelName": "add", "KernelFile": "add.c", "Arguments": [
  {"Name": "y", "Type": "float", "AccessType": "WriteOnly", "Size": 4, "FillValue": 1},
  {"Name": "by", "Type": "double", "MemoryType": "Scalar", "FillValue": 0.5}]}}`

func TestAnOutputMayBeAddedToAndPartlyLeftAlone(t *testing.T) {
	u := newUser(t)
	u.write("add.json", addingProblem)
	u.write("add.c", `inline int &mode() { static int m = MODE; return m; }
extern "C" float add(float *y, double by) {
  y[0] = (mode() == 2 ? 0 : y[0]) + by;
  if (mode() != 3) y[1] = 1;
  if (mode() == 4) y[2] = 0;
  return 0;
}`)
	u.expectVerdicts("add.json", 2, map[int]string{2: "y[0] is 0.5, want 1.5", 3: "y[1] is NaN (the poison", 4: "y[2] is 0, want 1"})
	if stdout, _, _ := u.try("check add.json --schedule MODE=4"); !strings.Contains(stdout, "failed with --schedule MODE=4\n") {
		t.Errorf("a problem with no sizes needs no --set to repeat its failure:\n%s", stdout)
	}
	u.write("add.json", strings.Replace(addingProblem, "0.5}", "0}", 1))
	u.refused("check add.json", "it changes no output, so it verifies nothing")
}

func TestTheErrorsOfAllElementsMayBeBounded(t *testing.T) {
	u := newUser(t)
	u.write("add.json", strings.Replace(addingProblem, "]}}", `], "CompilerOptions": "-Wl,-z,nodelete", "ReferenceArguments": [
{"TargetName": "y", "FillValue": 0, "ValidationMethod": "AbsoluteDifference", "ValidationThreshold": 5}]}}`, 1))
	// The option keeps each library loaded, where it must not be taken for the next.
	u.write("add.c", "void add(float *y, double by) { for (int i = 0; i < 4; i++) y[i] = by * MODE; }")
	u.expectVerdicts("add.json", 3, map[int]string{3: "add up to 6", 4: "add up to 8"})
}

func TestAValueTakenOutOfTheFileStopsCounting(t *testing.T) {
	u := newUser(t)
	u.write("add.c", "void add(float *y, double by) { y[0] = by; }")
	u.write("add.json", strings.Replace(addingProblem, "range(5)", "[0, 1]", 1))
	u.run("tune add.json --budget 1h", "New trials: 2")
	u.write("add.json", strings.Replace(addingProblem, "range(5)", "[0, 2]", 1))
	u.run("tune add.json --budget 1h", "New trials: 1")
	if stale := u.ask("select group_concat(schedule) from trials where stale"); stale != `{"MODE":1}` {
		t.Errorf("the stale trials are %s", stale)
	}
}

func TestTheCUDAExampleOnTheStandInDriver(t *testing.T) {
	u := userWithExamples(t)
	testenv.StandInDriver(t)
	u.run("tune fir.star --set n=300 --trials 2 --budget 1h --knob STAGE=on --knob PER_THREAD=2 --knob block_size_x=64", "New trials: 2")
	if passed := u.ask("select count(*) from trials where status = 'ok'"); passed != "2" {
		t.Errorf("%s of 2 trials passed", passed)
	}
	example := u.read("fir.star")
	u.write("fir.star", strings.Replace(example, `["y", x, n]`, `["y", x]`, 1))
	u.refused("compile fir.star --emit ptx", "fir takes 3 arguments, and 2 are declared")
	u.write("fir.star", strings.Replace(example, `["y", x, n]`, `["y", n, scalar("s", f64, 1)]`, 1))
	u.refused("compile fir.star --emit ptx", "argument 3 of fir has 4 bytes")
}

func TestATemplateKernelInKernelTunersDialect(t *testing.T) {
	u := newUser(t)
	testenv.StandInDriver(t)
	u.write("fill.cu", `#include <stdint.h>
#include <cfloat>
#include <limits.h>
static_assert(FLT_MAX > INT_MAX, "");
namespace ours {
template <class T, int count> __global__ void fill(T *y, const T *unused) {
#pragma unroll loop_unroll_factor
  for (int32_t i = 0; i < count; i++) y[(blockIdx.x * block_size_x + threadIdx.x) * count + i] = grid_size_x + kernel_tuner;
}
}`)
	u.write("fill.json", `{"ConfigurationSpace": {"TuningParameters": [{"Name": "COUNT", "Values": "[2]"}, {"Name": "loop_unroll_factor", "Values": "[0, 2]"}]},
"KernelSpecification": {"Language": "CUDA", "KernelName": "ours::fill<float, COUNT>", "KernelFile": "fill.cu", "CompilerOptions": ["-std=c++11", "-O3", "-use_fast_math"],
  "ProblemSize": 8, "LocalSize": {"X": "2"}, "GridDivX": ["block_size_x", "COUNT"], "Arguments": [
  {"Name": "y", "Type": "float", "AccessType": "WriteOnly", "Size": "ProblemSize[0]"},
  {"Name": "unused", "Type": "float", "AccessType": "ReadOnly", "MemType": "Constant", "Size": 1}]}}`)
	u.run("run fill.json --out y=y.npy")
	u.expectFloats("y.npy", "[3 3 3 3 3 3 3 3]")
	u.run("tune fill.json", "New trials: 2")
	if passed := u.ask("select count(*) from trials where status = 'ok'"); passed != "2" {
		t.Errorf("%s of 2 trials passed", passed)
	}
}

func TestDynamicSharedMemoryIsAskedForAtTheLaunch(t *testing.T) {
	u := newUser(t)
	testenv.StandInDriver(t)
	u.write("flip.cu", `extern __shared__ unsigned char arena_flip[];
extern "C" __global__ void flip(float *x) {
  float *held = (float *)arena_flip;
  held[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = held[BLOCK - 1 - threadIdx.x];
}`)
	u.write("flip.star", `x = input("x", f32, [3])
kernel("flip.cu", "flip", [x], {"BLOCK": [3]}, updates = [x], block = "BLOCK", grid = 1, shared = "4 * BLOCK")`)
	u.saveFloats("x.npy", []int64{3}, 1, 2, 3)
	u.run("run flip.star --in x=x.npy --out x=flipped.npy")
	u.expectFloats("flipped.npy", "[3 2 1]")
	u.run("compile flip.star --emit resources", "shared memory   12 bytes")
}
