package compiler_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/cudashim"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

// Some values are infinite, and their weights too small for f16.
const faintWeights = `p = einsum("id,jd->ij", input("q", t, [32, 16]), input("keys", t, [32, 16]))
s = compute([32, 32], lambda i, j: p[i, j] - 1.5 * abs(i - j))
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), input("v", f32, [32, 16], range=(0, 66500)).astype(t)))`

const mixedBytes = `output("y", matmul(input("a", t, [m, 144], range=(0, 256)).astype(i32), input("b", i8, [n, 144], range=(-128, 128)).astype(i32).T))`

func TestShimRunsMatrixInstructionsAndCatchesABrokenPipeline(t *testing.T) {
	testenv.Sanitizer(t, "address,undefined")
	const wait, pipelined = `awaitcopies_u32<1>\(\);`, "pipeline=3,split_k=16"
	const groups = "warp_groups=on,"
	trials := []struct {
		shape, dtype, schedule string
		old, spoiled           string // a change to the text, which must show
	}{
		{shape: compiler.ProductShapes[0], dtype: "bf16", schedule: pipelined},
		{shape: compiler.ProductShapes[1], dtype: "f16", schedule: "pipeline=1"},
		{shape: compiler.ProductShapes[1], dtype: "f32", schedule: "pipeline=2,split_k=8,unroll=1"},
		{shape: compiler.ProductShapes[1], dtype: "f32", schedule: "tf32x3=on,split_k=24"},
		{shape: compiler.AttentionShapes[0], dtype: "f32", schedule: "tf32x3=on,split_k=32"},
		{shape: compiler.AttentionShapes[0], dtype: "bf16", schedule: "tensor_cores=on,split_k=32"},
		{shape: compiler.AttentionShapes[0], dtype: "f16", schedule: "tensor_cores=on,split_k=32"},
		{shape: faintWeights, dtype: "f16", schedule: "tensor_cores=on"},
		{shape: faintWeights, dtype: "f16", schedule: groups + "tensor_cores=on"},
		{shape: compiler.AttentionShapes[0], dtype: "bf16", schedule: groups + "tensor_cores=on,thread_x=16,thread_y=16,tile_x=1,tile_y=8,vector=4"},
		{compiler.AttentionShapes[0], "bf16", groups + "tensor_cores=on", `half < 8; half\+\+`, "half < 8; half += 2"},
		{compiler.ProductShapes[0], "f32", "tf32x3=on", `\*low = .*`, "*low = 0;"},
		{shape: compiler.ProductShapes[0], dtype: "f32", schedule: groups + "tf32x3=on,pipeline=3"},
		{shape: compiler.ProductShapes[1], dtype: "f32", schedule: groups + "tf32x3=on,pipeline=1,split_k=72"},
		{shape: compiler.AttentionShapes[0], dtype: "f32", schedule: groups + "tf32x3=on,split_k=32"},
		{shape: compiler.ProductShapes[0], dtype: "f32", schedule: groups + "tf32x3=on,stagger=on,thread_x=8,thread_y=32,tile_y=4"},
		{shape: compiler.AttentionShapes[0], dtype: "f32", schedule: groups + "tf32x3=on,stagger=on,thread_x=8,thread_y=32,tile_x=2,tile_y=4,split_k=16,pipeline=1"},
		{compiler.ProductShapes[0], "f32", groups + "tf32x3=on", `b\[i\] \+ low`, "b[i]"},
		{shape: compiler.ProductShapes[0], dtype: "f64", schedule: "tensor_cores=on,split_k=24"},
		{shape: mixedBytes, dtype: "u8", schedule: "tensor_cores=on,warp_groups=off,warp_x=32,split_k=32"},
		{shape: mixedBytes, dtype: "u8", schedule: groups + "warp_x=64,thread_x=16,thread_y=8,tile_x=1,tile_y=8,vector=4,split_k=128"},
		{mixedBytes, "u8", groups + "warp_x=64,thread_x=16,thread_y=8,tile_x=1,tile_y=8,vector=4,split_k=128", `<false, true>\(&`, "<true, true>(&"},
		{shape: compiler.StencilShapes[1], dtype: "f32", schedule: "halo=on,unroll=1"},
		{shape: compiler.ProductShapes[0], dtype: "bf16", schedule: groups + "warp_x=64,pipeline=4,split_k=16"},
		{shape: compiler.ProductShapes[1], dtype: "f16", schedule: groups + "pipeline=1,thread_x=32,thread_y=4,tile_y=16,warp_x=128"},
		{compiler.ProductShapes[0], "bf16", groups + "warp_x=64,pipeline=2", `index >> 3 & 56`, "0"},
		{compiler.ProductShapes[0], "bf16", pipelined, wait, "awaitcopies_u32<2>();"},
		{compiler.ProductShapes[0], "bf16", pipelined, wait + `\s*__syncthreads\(\);`, "__syncthreads(); awaitcopies_u32<1>();"},
	}
	var cases []nativeCase
	var jobs []cudashim.Job
	for _, trial := range trials {
		source := compiler.Shaped(trial.shape, trial.dtype, 40, 56, 72)
		g := check(workloads.Parse(t.Context(), "test.star", []byte(source), nil))
		program := check(check(compiler.New(g, compiler.Options{Target: cudaTarget(t)})).Lower(check(space.ParseSchedule(trial.schedule))))
		program.Source = regexp.MustCompile(trial.old).ReplaceAllString(program.Source, trial.spoiled)
		c := nativeCase{source, g, program, check(verify.Cases(t.Context(), g, verify.Options{}))}
		cases, jobs = append(cases, c), append(jobs, c.job())
	}
	for i, result := range check(cudashim.Run(t.Context(), jobs)) {
		if result.Err == nil {
			_, result.Err = cases[i].probes[0].Check(result.Outputs)
		} else if !strings.HasPrefix(result.Err.Error(), "race") {
			t.Fatalf("%.2000v\n%s", result.Err, cases[i].label)
		}
		if (result.Err != nil) != (trials[i].spoiled != "") {
			t.Errorf("%+v: got the error %v", trials[i], result.Err)
		}
	}
}

// The simulator multiplies whole numbers, so only the text shows what becomes of the halves.
func TestHalvesPassOnNaNAndInfinities(t *testing.T) {
	testenv.Sanitizer(t, "address,undefined")
	g := check(workloads.Parse(t.Context(), "test.star", []byte(compiler.Shaped(compiler.ProductShapes[0], "f32", 16, 40, 40)), nil))
	c := check(compiler.New(g, compiler.Options{Target: cudaTarget(t)}))
	probes := check(verify.Cases(t.Context(), g, verify.Options{Special: true}))
	var jobs []cudashim.Job
	schedules := []string{"tf32x3=on", "tf32x3=on,warp_groups=on"}
	for _, s := range schedules {
		program := check(c.Lower(check(space.ParseSchedule(s))))
		for _, probe := range probes {
			jobs = append(jobs, cudashim.NewJob(program, g, probe.Inputs, probe.Key, probe.Offset))
		}
	}
	for i, result := range check(cudashim.Run(t.Context(), jobs)) {
		probe := probes[i%len(probes)]
		if result.Err == nil {
			_, result.Err = probe.Check(result.Outputs)
		}
		if result.Err != nil {
			t.Errorf("%s on %s: %v", schedules[i/len(probes)], probe.Name, result.Err)
		}
	}
}
