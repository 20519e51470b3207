package bundle

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	handwritten "github.com/autotune/autotune/internal/handwritten/variant"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/workloads"
)

func TestTheDomainIsWhereTheGraphIsValid(t *testing.T) {
	const sizes = "n, m = size('n', 12), size('m', 30)\nx = input('x', f32, [m])\n"
	for _, body := range []string{
		"compute([n], lambda i: x[2 * i + 3])",
		"compute([n], lambda i: x[m - 1 - i])",
		"compute([n - 2, 2], lambda i, j: x[i * 2 + j])",
		"compute([n], lambda i: x[i // 3] + x[i % 5 + 1])",
		"compute([n], lambda i: where(i >= 5, x[minimum(i - 5, m - 1)], x[20]))",
		"compute([2], lambda i: reduce_max([n], lambda r: x[r]))",
		"pad(x, [(n, 1)])",
	} {
		g := graph.Must(workloads.Parse(t.Context(), "w.star", []byte(sizes+"output('y', "+body+")"), nil))
		domain, err := NewDomain(g)
		if err != nil {
			t.Errorf("%s: %v", body, err)
			continue
		}
		accepted, valid := 0, 0
		for i := range int64(20 * 20) {
			at := map[string]int64{"n": i % 20, "m": i / 20 * 2}
			_, err := g.Resize(at)
			if err == nil {
				valid++
			}
			if domain.Holds(at) {
				if accepted++; err != nil {
					t.Fatalf("%s is accepted at %v: %v", body, at, err)
				}
			}
		}
		if accepted < valid*8/10 {
			t.Errorf("%s is accepted at only %d of %d valid sizes", body, accepted, valid)
		}
	}
}

func TestAGraphWhoseDomainIsNotKnownGetsNoGeneralKernel(t *testing.T) {
	const text = "n, m = size('n', 12), size('m', 8)\nx = input('x', f32, [m])\noutput('y', compute([n], lambda i: where(i < 8, x[i], 0)))"
	if _, err := NewDomain(graph.Must(workloads.Parse(t.Context(), "w.star", []byte(text), nil))); err == nil {
		t.Error("x[i] for i < 8 needs 8 elements, which no interval shows")
	}
}

func TestEveryBuiltInWorkloadHasADomain(t *testing.T) {
	for _, name := range workloads.Names() {
		if _, err := NewDomain(graph.Must(workloads.Load(t.Context(), name, nil))); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNamesNeverClash(t *testing.T) {
	g := graph.Must(workloads.Load(t.Context(), "sum", nil))
	var kernels []Kernel
	for _, name := range []string{"Sum", "sum", "sum_cuda", "options", "日本", "中国", "class", "3d"} {
		kernels = append(kernels, Kernel{Problem: store.Problem{Workload: name}, Graph: g, Program: &compiler.Program{}})
	}
	got := joined(functionsOf("k", kernels), func(f *function) string { return f.name })
	if want := "sum_2, sum, sum_cuda_2, options_2, unnamed, unnamed_2, class_, n3d"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// kernelOf lowers a workload without tuning it.
func kernelOf(t *testing.T, name, target, schedule string, set map[string]string, general bool) Kernel {
	w := graph.Must(workloads.Open(t.Context(), name, set))
	k := Kernel{Problem: store.Problem{Workload: w.Graph.Name(), Sizes: store.Sizes{}, Types: store.Types{}}, Graph: w.Graph}
	for _, size := range w.Graph.Sizes() {
		k.Sizes[size.Name] = size.Value
	}
	for name, elem := range w.Graph.Types() {
		k.Types[name] = elem.String()
	}
	options := compiler.Options{Target: graph.Must(compiler.ParseTarget(target)), Symbolic: general}
	if w.Kernel != nil {
		k.Program = graph.Must(graph.Must(handwritten.New(w.Kernel, options)).Lower(nil))
	} else {
		k.Program = graph.Must(graph.Must(compiler.New(w.Graph, options)).Lower(graph.Must(space.ParseSchedule(schedule))))
	}
	if general {
		k.Domain = graph.Must(NewDomain(w.Graph))
	}
	k.File = k.Workload + map[bool]string{false: ".c", true: ".cu"}[options.Target.IsCUDA()]
	return k
}

// buildAndRun runs a shell script in an export of the kernels that also holds main.c.
func buildAndRun(t *testing.T, script, main string, kernels ...Kernel) {
	dir, files := t.TempDir(), graph.Must(Files(DefaultName, kernels))
	files["main.c"] = []byte(main)
	for _, k := range kernels {
		files[k.File] = []byte(k.Program.Source)
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil || os.WriteFile(path, content, 0o666) != nil {
			t.Fatal("cannot write ", path)
		}
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if log, err := cmd.CombinedOutput(); err != nil || len(log) > 0 {
		t.Errorf("%v\n%s", err, log)
	}
}

func TestScratchSeveralLaunchesAndStreamingStores(t *testing.T) {
	const main = `#include "autotune.h"
static float x[300003], z[300003];
int main(void) {
  for (int i = 0; i < 300003; i++) x[i] = i % 3;
  for (int shift = 0; shift < 3; shift++) {
    float total = -1;
    if (autotune_sum(x + shift, &total, 300000, AUTOTUNE_F32, 0) || total != 300000) return 1;
    if (autotune_saxpy(shift, x, x, z + shift, 300000, AUTOTUNE_F32, 0)) return 2;
    for (int i = 0; i < 300000; i++) if (z[i + shift] != (shift + 1) * x[i]) return 3;
  }
  return autotune_sum(x, z, 5, AUTOTUNE_F64, 0) != AUTOTUNE_NO_KERNEL;
}`
	sum, saxpy := kernelOf(t, "sum", "cpu", "", nil, true), kernelOf(t, "saxpy", "cpu", "stream=on", map[string]string{"n": "300000"}, false)
	if len(sum.Program.Kernels) < 2 {
		t.Fatal("the sum should take two launches, with scratch between them")
	}
	buildAndRun(t, shellWord(testenv.Tool(t, "clang"))+" -std=c11 -O1 -fsanitize=address,undefined main.c src/*.c src/cpu/*.c -lm -pthread; ./a.out", main, sum, saxpy)
}

func TestTwoSizesOfAHandwrittenKernelKeepTheirOwnGlobals(t *testing.T) {
	testenv.CXX(t)
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"fill.cpp":  "int first = K;\ninline int &second() { static int k = K; return k; }\nvoid fill(float *y) { y[0] = first + second()++; }",
		"fill.star": "n = size('n', 1)\noutput('y', compute([1], lambda i: 2.0 * n))\nkernel('fill.cpp', 'fill', ['y'], {'K': [int(n)]})",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	three, five := kernelOf(t, "fill.star", "cpu", "", map[string]string{"n": "3"}, false), kernelOf(t, "fill.star", "cpu", "", map[string]string{"n": "5"}, false)
	five.File = "five.c"
	buildAndRun(t, "CFLAGS=-O0 sh build.sh; cc main.c -Lbuild -lautotune; LD_LIBRARY_PATH=build ./a.out", `#include "autotune.h"
int main(void) { float a, b; return autotune_fill(&a, 3, 0) || autotune_fill(&b, 5, 0) || a != 6 || b != 10; }`, three, five)
}

func TestRealNVCCBuildsAndLinksTheCUDALibrary(t *testing.T) {
	t.Setenv("NVCC", testenv.NVCC(t))
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	const main = `#include "autotune.h"
int main(void) {
  return autotune_matmul_cuda(0, 0, 0, 1, 1, 1, AUTOTUNE_F16, 0) != AUTOTUNE_DEVICE_ERROR || autotune_fir_cuda(0, 0, 0, 7, 0) != AUTOTUNE_NO_KERNEL;
}`
	matmul := kernelOf(t, "matmul", "cuda:sm_90", "", map[string]string{"dtype": "f16", "m": "64", "n": "64", "k": "64"}, true)
	buildAndRun(t, "sh build.sh; cc main.c -Lbuild -lautotune; LD_LIBRARY_PATH=build ./a.out", main,
		matmul, kernelOf(t, "../../workloads/examples/fir.star", "cuda:sm_90", "", nil, false))
}
