package measure_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/workloads"
)

// Faulty kernels cannot come from the compiler, so these tests write their programs by hand.

const doubling = `x = input("x", f32, [size("n", 33)])
output("y", x * 2)`

// brief takes a fixed number of samples, whatever the clock does.
var brief = measure.Timing{MinSamples: 4, MaxSamples: 4, Budget: time.Nanosecond}

// bench is a device with a graph to try on it.
type bench struct {
	*testing.T
	device *measure.Device
	graph  *graph.Graph
	driver *testenv.StandIn // on CUDA
}

func openBench(t *testing.T, options measure.Options, workload string) *bench {
	t.Helper()
	b := &bench{T: t, graph: must(workloads.Parse(t.Context(), "test.star", []byte(workload), nil))}
	if options.Device == "cuda" {
		b.driver = testenv.StandInDriver(t)
	} else {
		testenv.CC(t)
		testenv.Isolate(t)
	}
	b.device = must(measure.Open(t.Context(), options))
	t.Cleanup(b.device.Close)
	return b
}

func cpuBench(t *testing.T, workload string) *bench {
	return openBench(t, measure.Options{Device: "cpu", Threads: 3}, workload)
}

func onEachDevice(t *testing.T, workload string, test func(*bench)) {
	for _, device := range []string{"cpu", "cuda"} {
		t.Run(device, func(t *testing.T) { test(openBench(t, measure.Options{Device: device, Threads: 3}, workload)) })
	}
}

func (b *bench) session(options measure.SessionOptions) *measure.Session {
	s := must(b.device.NewSession(b.Context(), b.graph, options))
	b.Cleanup(s.Close)
	return s
}

func fixed(n int64) compiler.Extent { return compiler.Extent{Value: n} }

func floats(name string, role compiler.Role, elements compiler.Extent) compiler.Param {
	return compiler.Param{Name: name, Role: role, Type: graph.F32, Elements: elements}
}

func xToY(elements compiler.Extent) []compiler.Param {
	return []compiler.Param{floats("x", compiler.RoleInput, elements), floats("y", compiler.RoleOutput, elements)}
}

// program has a kernel for each body, which runs once for each i below tasks. ADD is atomic.
func (b *bench) program(params []compiler.Param, tasks compiler.Extent, bodies ...string) *compiler.Program {
	p := &compiler.Program{Target: b.device.Info().Target, Params: params}
	var positions []int
	var declared, unpacked []string
	for i, param := range params {
		cType := map[graph.DType]string{graph.F32: "float", graph.I64: "long long"}[param.Type]
		unpack := "%[1]s %[2]s = *(%[1]s *)args[%[3]d];"
		if param.Role == compiler.RoleInput || param.Role == compiler.RoleOutput || param.Role == compiler.RoleScratch {
			cType, unpack = cType+" *", "%s %s = args[%d];"
		}
		positions, declared = append(positions, i), append(declared, cType+" "+param.Name)
		unpacked = append(unpacked, fmt.Sprintf(unpack, cType, param.Name, i))
	}
	head := "void %s(void *const *args, long long i, void *scratch) { " + strings.Join(unpacked, " ")
	p.Source = `#define ADD(p, v) do { float old = *(p), sum; \
		do sum = old + (v); while (!__atomic_compare_exchange(p, &old, &sum, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)); } while (0)` + "\n"
	if p.Target.IsCUDA() {
		head = `extern "C" __global__ void %s(` + strings.Join(declared, ", ") + ") { long long i = blockIdx.x;"
		p.Source = "#define ADD atomicAdd\n"
	}
	for i, body := range bodies {
		name, one := fmt.Sprint("k", i), fixed(1)
		p.Source += fmt.Sprintf(head, name) + "\n" + body + "\n}\n"
		p.Kernels = append(p.Kernels, compiler.Kernel{
			Name: name, Args: positions, Grid: [3]compiler.Extent{tasks, one, one}, Block: [3]compiler.Extent{one, one, one},
		})
		p.Steps = append(p.Steps, compiler.Step{Kernel: i})
	}
	return p
}

func (b *bench) build(p *compiler.Program) *measure.Binary {
	return must(b.device.Build(b.Context(), p))
}

// variants builds several kernels at once, which is quicker, and returns a binary for each.
func (b *bench) variants(params []compiler.Param, tasks int64, bodies ...string) []*measure.Binary {
	all := b.build(b.program(params, fixed(tasks), bodies...))
	var binaries []*measure.Binary
	for _, step := range all.Program.Steps {
		binary, program := *all, *all.Program
		program.Steps, binary.Program = []compiler.Step{step}, &program
		binaries = append(binaries, &binary)
	}
	return binaries
}

// doublers are binaries for the doubling workload.
func (b *bench) doublers(bodies ...string) []*measure.Binary {
	return b.variants(xToY(fixed(33)), 33, bodies...)
}

const double = "y[i] = 2 * x[i];"

func (b *bench) want(result measure.Result, status measure.Status, detail string) {
	b.Helper()
	if result.Status != status || !strings.Contains(result.Detail, detail) {
		b.Errorf("got %s (%s), want %s with %q", result.Status, result.Detail, status, detail)
	}
	if status != measure.StatusOK && len(result.Samples) > 0 {
		b.Errorf("a binary that is %s has samples", status)
	}
}

func (b *bench) try(s *measure.Session, binary *measure.Binary, status measure.Status, detail string) measure.Result {
	b.Helper()
	result := must(s.Trial(b.Context(), binary, brief))
	b.want(result, status, detail)
	return result
}
