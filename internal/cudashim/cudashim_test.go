package cudashim_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/cudashim"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/testenv"
)

const (
	threads = 1024
	length  = threads + 40
)

// mirror gives each thread the element of its opposite number in the block, plus its neighbour's lane and the pass.
const mirror = `
__shared__ __align__(16) unsigned char arena_k[4096];
extern "C" __global__ void k(const float *x, float *y, long long n, int *work, long long pass) {
  float *tile = (float *)arena_k;
  const int t = threadIdx.x, i = blockIdx.x * 1024 + t;
  tile[t] = i < n ? x[i] : 0;
  __syncthreads();
  const int lane = __shfl_xor_sync(0xffffffffu, t % 32, 1);
  if (i < n) y[i] = tile[1023 - t] + lane + pass;
}`

func extents(x int64) [3]compiler.Extent {
	return [3]compiler.Extent{{Value: x}, {Value: 1}, {Value: 1}}
}

func job(source string) cudashim.Job {
	target, _ := compiler.ParseTarget("cuda")
	n := compiler.Extent{Size: "n"}
	x := tensor.New(graph.F32, length)
	for i := range x.Len() {
		x.SetFloat(i, float64(100*i))
	}
	return cudashim.Job{
		Sizes: map[string]int64{"n": length}, Inputs: []*tensor.Tensor{x}, Outputs: []*tensor.Tensor{tensor.New(graph.F32, length)},
		Program: &compiler.Program{
			Target: target, Source: source, Deterministic: true,
			Params: []compiler.Param{
				{Name: "x", Role: compiler.RoleInput, Type: graph.F32, Elements: n},
				{Name: "y", Role: compiler.RoleOutput, Type: graph.F32, Elements: n, Written: true},
				{Name: "n", Role: compiler.RoleSize, Type: graph.Index},
				{Name: "work", Role: compiler.RoleScratch, Type: graph.I32, Elements: compiler.Extent{Value: 1}, Zeroed: true},
				{Name: "pass", Role: compiler.RoleCounter, Type: graph.Index},
			},
			Kernels: []compiler.Kernel{{Name: "k", Args: []int{0, 1, 2, 3, 4}, Grid: extents(2), Block: extents(threads), SharedBytes: 4096}},
			Steps:   []compiler.Step{{Counter: 4, Count: compiler.Extent{Value: 3}, Body: []compiler.Step{{}}}},
		},
	}
}

func run(t *testing.T, jobs ...cudashim.Job) []cudashim.Result {
	t.Helper()
	testenv.Sanitizer(t, "address,undefined")
	results, err := cudashim.Run(t.Context(), jobs)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func checkMirror(t *testing.T, result cudashim.Result) {
	t.Helper()
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	want := make([]float64, length)
	for i := range want {
		want[i] = float64(i%32 ^ 1 + 2)
		if opposite := i ^ (threads - 1); opposite < length {
			want[i] += float64(100 * opposite)
		}
	}
	if got := result.Outputs[0].Floats(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachFaultIsCaughtAndSparesTheOtherJobs(t *testing.T) {
	faults := []struct{ name, right, wrong, report string }{
		{"dropped guard of a store", "if (i < n) y", "y", "heap-buffer-overflow"},
		{"guard of a load off by one", "i < n ? x", "i <= n ? x", "heap-buffer-overflow"},
		{"dropped barrier", "__syncthreads();", "", "race"},
		{"barrier inside a guard", "__syncthreads();", "if (t < 64) __syncthreads();", "divergent barrier"},
		{"shuffle inside a guard", "= __shfl", "= i >= n ? 0 : __shfl", "bad shuffle"},
		{"beyond shared memory", "1023 - t", "1024 - t", "global-buffer-overflow"},
		{"misaligned vector", "? x[i]", "? uint4(*(const uint4 *)&x[i & 1]).words[0]", "misaligned"},
		{"overflowing index", "+ lane", "+ i * 4000000", "signed integer overflow"},
		{"size taken as an int", "long long n", "int n", "scalar of 4 bytes"},
		{"workspace left dirty", "__syncthreads();", "__syncthreads(); atomicAdd(work, 1);", "workspace work"},
		{"input overwritten", "__syncthreads();", "__syncthreads(); *(float *)x = 1;", "changed its input x"},
	}
	jobs := []cudashim.Job{job(mirror), job(strings.Replace(mirror, "if (i < n) y", "if (i < 5) y", 1))}
	for _, f := range faults {
		jobs = append(jobs, job(strings.Replace(mirror, f.right, f.wrong, 1)))
	}
	results := run(t, append(jobs, job(mirror))...)
	checkMirror(t, results[0])
	checkMirror(t, results[len(jobs)])
	if unwritten := results[1].Outputs[0].Float(5); fmt.Sprint(unwritten) != "NaN" {
		t.Errorf("an unwritten element holds %v, want NaN", unwritten)
	}
	for i, f := range faults {
		if err := results[2+i].Err; !strings.Contains(fmt.Sprint(err), f.report) {
			t.Errorf("%s: got %v, want a report of %q", f.name, err, f.report)
		}
	}
}

func TestABadProgramOrJobFailsAlone(t *testing.T) {
	short, unsized := job(mirror), job(mirror)
	short.Inputs[0], unsized.Sizes = tensor.New(graph.F32, 3), nil
	results := run(t, job(strings.Replace(mirror, ": 0", ": INFINITY", 1)), short, unsized, job(mirror))
	for i, want := range []string{"INFINITY", "input x", `size "n"`} {
		if err := results[i].Err; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("job %d: got %v, want a mention of %s", i, err, want)
		}
	}
	checkMirror(t, results[3])
}

func TestAMissingCompilerIsNoFaultOfTheProgram(t *testing.T) {
	t.Setenv("CXX", t.TempDir()+"/absent")
	if _, err := cudashim.Run(t.Context(), []cudashim.Job{job(mirror)}); !errors.Is(err, cudashim.ErrUnavailable) {
		t.Errorf("got %v, want ErrUnavailable", err)
	}
}
