package emit_test

import (
	"bytes"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/emit"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtext"
	"github.com/autotune/autotune/compiler/internal/sim"
	"github.com/autotune/autotune/internal/cudashim"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/testenv"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func parse(t *testing.T, text string) *ir.Module {
	t.Helper()
	return must(irtext.Parse(text))(t)
}

// backend prints a module whose extents are constants, and runs it. It takes and
// returns a tensor for each parameter, and leaves those it takes alone.
type backend func(t *testing.T, m *ir.Module, args []*tensor.Tensor) []*tensor.Tensor

func constant(e *ir.Expr) int64 {
	n, _ := e.ConstInt()
	return n
}

// arguments fills each parameter of m with value of its name and position.
func arguments(m *ir.Module, value func(name string, t graph.DType, i int64) float64) []*tensor.Tensor {
	var args []*tensor.Tensor
	for _, p := range m.Params {
		var arg *tensor.Tensor
		var name string
		if p.Buffer != nil {
			length, _ := p.Buffer.ConstLen()
			arg, name = tensor.New(p.Buffer.Elem, length), p.Buffer.Name
		} else {
			arg, name = tensor.New(p.Var.Type.Elem), p.Var.Name
		}
		for i := range arg.Len() {
			arg.SetFloat(i, value(name, arg.Type, i))
		}
		args = append(args, arg)
	}
	return args
}

func simulate(t *testing.T, m *ir.Module, args []*tensor.Tensor) (results []*tensor.Tensor) {
	t.Helper()
	bound := sim.Args{Buffers: map[*ir.Buffer][]byte{}, Scalars: map[*ir.Var]sim.Scalar{}}
	for i, p := range m.Params {
		results = append(results, args[i].Clone())
		switch {
		case p.Buffer != nil:
			bound.Buffers[p.Buffer] = results[i].Data
		case p.Var.Type.Elem.IsFloat():
			bound.Scalars[p.Var] = sim.Scalar{Float: args[i].Float(0)}
		default:
			bound.Scalars[p.Var] = sim.Scalar{Int: args[i].Int(0)}
		}
	}
	must(sim.Run(m, bound, sim.Options{}))(t)
	return results
}

// cpu is a C compiler and an instruction set.
type cpu struct {
	cc, arch, flags string
}

var archFlags = map[string]string{
	"avx512": "-mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma", "avx2": "-mavx2 -mfma", "sse2": "", "neon": "",
}

func host(t *testing.T) cpu {
	return cpu{cc: testenv.CC(t), arch: must(compiler.ParseTarget("cpu"))(t).Arch}
}

// compile builds source, and returns the path of the result. Any warning fails.
func (c cpu) compile(t *testing.T, source, flags string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	args := strings.Fields("-O2 -std=gnu11 -ffp-contract=fast -fno-math-errno -Werror -x c - " + archFlags[c.arch] + " " + c.flags + " " + flags)
	cmd := exec.Command(c.cc, append(args, "-o", path)...)
	cmd.Stdin = strings.NewReader(source)
	if log, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%.3000s", c.cc, err, log)
	}
	return path
}

// driver is a main function that reads the parameters, runs every task, and writes them back.
func driver(m *ir.Module, args []*tensor.Tensor) string {
	var lengths, calls strings.Builder
	for _, arg := range args {
		fmt.Fprintf(&lengths, "%d,", len(arg.Data))
	}
	for _, l := range m.Launches() {
		fmt.Fprintf(&calls, "drive__(%s, %d, %d, (const int[]){", l.Name, constant(l.Grid[0]), l.SharedBytes)
		for _, p := range m.Arguments(l) {
			fmt.Fprintf(&calls, "%d,", slices.Index(m.Params, p))
		}
		calls.WriteString("-1});\n")
	}
	return fmt.Sprintf(`
#include <stdio.h>
#include <stdlib.h>
static const size_t lengths__[] = {%s};
static void *params__[%d];
static __attribute__((noinline)) void drive__(void (*kernel)(void *const *, i64, void *), int tasks, size_t shared, const int *which) {
  void *args[256], *scratch;
  if (posix_memalign(&scratch, 64, shared)) exit(1);
  for (int i = 0; which[i] >= 0; i++) args[i] = params__[which[i]];
  for (int task = 0; task < tasks; task++) kernel(args, task, scratch);
  free(scratch);
}
int main(void) {
  for (int i = 0; i < %[2]d; i++) {
    if (posix_memalign(&params__[i], 64, lengths__[i]) || fread(params__[i], 1, lengths__[i], stdin) != lengths__[i]) return 1;
  }
  %[3]s
  for (int i = 0; i < %[2]d; i++) fwrite(params__[i], 1, lengths__[i], stdout);
}`, &lengths, len(args), &calls)
}

func (c cpu) run(t *testing.T, m *ir.Module, args []*tensor.Tensor) (results []*tensor.Tensor) {
	t.Helper()
	source := must(emit.C(m, c.arch))(t) + driver(m, args)
	cmd := exec.Command(c.compile(t, source, "-lm"))
	if c.arch == "neon" && runtime.GOARCH != "arm64" {
		cmd = exec.Command(testenv.Tool(t, "qemu-aarch64"), cmd.Path)
	}
	var input, log bytes.Buffer
	for _, arg := range args {
		input.Write(arg.Data)
	}
	cmd.Stdin, cmd.Stderr, cmd.Env = &input, &log, append(cmd.Environ(), "ASAN_OPTIONS=detect_leaks=0")
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%.3000s", err, &log)
	}
	for _, arg := range args {
		result := arg.Clone()
		output = output[copy(result.Data, output):]
		results = append(results, result)
	}
	return results
}

// cudaProgram treats every parameter of m as an input that may be written.
func cudaProgram(t *testing.T, m *ir.Module) *compiler.Program {
	t.Helper()
	p := &compiler.Program{Target: must(compiler.ParseTarget("cuda"))(t), Source: must(emit.CUDA(m))(t)}
	for i, param := range m.Params {
		if b := param.Buffer; b != nil {
			length, _ := b.ConstLen()
			p.Params = append(p.Params, compiler.Param{Role: compiler.RoleInput, Type: b.Elem, Position: i, Elements: compiler.Extent{Value: length}, Written: true})
		} else {
			p.Params = append(p.Params, compiler.Param{Role: compiler.RoleScalar, Type: param.Var.Type.Elem, Position: i})
		}
	}
	for i, l := range m.Launches() {
		k := compiler.Kernel{Name: l.Name, SharedBytes: l.SharedBytes}
		for axis := range 3 {
			k.Grid[axis].Value, k.Block[axis].Value = constant(l.Grid[axis]), constant(l.Block[axis])
		}
		for _, param := range m.Arguments(l) {
			k.Args = append(k.Args, slices.Index(m.Params, param))
		}
		p.Kernels, p.Steps = append(p.Kernels, k), append(p.Steps, compiler.Step{Kernel: i})
	}
	return p
}

func shim(t *testing.T, m *ir.Module, args []*tensor.Tensor) []*tensor.Tensor {
	t.Helper()
	testenv.Sanitizer(t, "address,undefined")
	job := cudashim.Job{Program: cudaProgram(t, m), Inputs: args, Aliases: map[int]int{}}
	for i, p := range m.Params {
		if p.Buffer != nil {
			job.Aliases[len(job.Outputs)], job.Outputs = i, append(job.Outputs, args[i])
		}
	}
	result := must(cudashim.Run(t.Context(), []cudashim.Job{job}))(t)[0]
	if result.Err != nil {
		t.Fatalf("%.3000s", result.Err)
	}
	results := slices.Clone(args)
	for output, input := range job.Aliases {
		results[input] = result.Outputs[output]
	}
	return results
}

// ulps is the distance of got from want, in steps of the float type t near want.
func ulps(t graph.DType, got, want float64) float64 {
	if got == want || math.IsNaN(got) && math.IsNaN(want) {
		return 0
	}
	if math.IsNaN(got-want) || math.IsInf(got-want, 0) {
		return math.Inf(1)
	}
	_, exponent := math.Frexp(math.Abs(want) + math.SmallestNonzeroFloat64)
	if t == graph.F64 {
		return math.Abs(got-want) / math.Ldexp(1, max(exponent-53, -1074))
	}
	return math.Abs(got-want) / math.Ldexp(1, max(exponent-24, -149))
}

// agree checks a backend against the simulator. A buffer whose name has "near" in it may be off by rounding.
func agree(t *testing.T, run backend, m *ir.Module, args []*tensor.Tensor) {
	t.Helper()
	want, got := simulate(t, m, args), run(t, m, args)
	for i, p := range m.Params {
		for j := range want[i].Len() {
			g, w := got[i].Float(j), want[i].Float(j)
			same := ulps(want[i].Type, g, w) == 0
			if !want[i].Type.IsFloat() {
				size := int64(want[i].Type.Bytes())
				same = bytes.Equal(got[i].Data[j*size:][:size], want[i].Data[j*size:][:size])
			} else if !same && strings.Contains(p.Buffer.Name, "near") {
				same = ulps(want[i].Type, g, w) <= 6 || g == 0 && math.Abs(w) < 0x1p-125
			}
			if !same {
				t.Errorf("%s[%d] is %v, want %v", p.Buffer.Name, j, g, w)
				break
			}
		}
	}
}

// onBoth checks the text of a module on the CPU and on the CUDA shim.
func onBoth(t *testing.T, m *ir.Module, args []*tensor.Tensor) {
	t.Run("C", func(t *testing.T) { agree(t, host(t).run, m, args) })
	t.Run("CUDA", func(t *testing.T) { agree(t, shim, m, args) })
}
