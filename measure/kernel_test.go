package measure_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
)

const scaling = `a = scalar("a", f32, 2)
x = input("x", f32, [size("n", 33)])
output("y", a * x)`

func (b *bench) load(p *compiler.Program) *measure.Kernel {
	k := must(b.device.Load(b.Context(), b.graph, b.build(p)))
	b.Cleanup(k.Close)
	return k
}

// scaler serves the scaling workload for any n.
func (b *bench) scaler(body string) *measure.Kernel {
	n := compiler.Extent{Size: "n"}
	x := floats("x", compiler.RoleInput, n)
	x.Position = 1
	return b.load(b.program([]compiler.Param{
		{Name: "a", Role: compiler.RoleScalar, Type: graph.F32}, x, floats("y", compiler.RoleOutput, n),
		{Name: "n", Role: compiler.RoleSize, Type: graph.I64},
	}, n, body))
}

const scale = "if (i < n) y[i] = a * x[i];"

func scalar(value float64) *measure.Tensor { return tensor.Of(graph.F32, nil, value) }

// multiples returns 0, step, 2 step and so on.
func multiples(n int64, step float64) *measure.Tensor {
	t := tensor.New(graph.F32, n)
	for i := range n {
		t.SetFloat(i, float64(i)*step)
	}
	return t
}

func (b *bench) wantScaled(k *measure.Kernel, n int64, a float64) {
	outputs, err := k.Run(b.Context(), []*measure.Tensor{scalar(a), multiples(n, 1)})
	if err != nil || len(outputs) != 1 || !slices.Equal(outputs[0].Floats(), multiples(n, a).Floats()) {
		b.Errorf("n=%d, a=%v: got %v, %v", n, a, outputs, err)
	}
}

func TestC24_WrongArgumentsAreRefusedBeforeAnyLaunch(t *testing.T) {
	b := cpuBench(t, scaling)
	k := b.scaler("__builtin_trap();")
	a, x := scalar(2), multiples(5, 1)
	for want, inputs := range map[string][]*measure.Tensor{
		"takes 2 inputs (a, x), and was given 1":      {a},
		"was given 3":                                 {a, x, x},
		"input a is f32[5], and must be a scalar f32": {x, a},
		"input x is f32[], and must be a tensor":      {a, a},
		"input x is f64[5], and must be":              {a, tensor.New(graph.F64, 5)},
		"input x is f32[5, 1], and must be":           {a, tensor.New(graph.F32, 5, 1)},
		"input x is missing":                          {a, nil},
		"its shape needs 20":                          {a, {Type: graph.F32, Shape: []int64{5}, Strides: []int64{1}, Data: make([]byte, 16)}},
		"one stride for each axis":                    {a, {Type: graph.F32, Shape: []int64{5}}},
		"the worker process ended":                    {a, x}, // what a launch would have looked like
	} {
		if _, err := k.Run(t.Context(), inputs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestC24_SpecializedKernelRefusesOtherShapes(t *testing.T) {
	b := cpuBench(t, doubling)
	k := b.load(b.program(xToY(fixed(33)), fixed(33), double))
	if _, err := k.Run(t.Context(), []*measure.Tensor{multiples(32, 1)}); err == nil || !strings.Contains(err.Error(), "needs f32[33]") {
		t.Errorf("got %v", err)
	}
}

func TestIndicesInTheDataAreCheckedBeforeAnyLaunch(t *testing.T) {
	b := cpuBench(t, `x = input("x", f32, [4])
at = input("at", i64, [2], range=(0, 3))
output("y", compute([2], lambda i: x[at[i]]))`)
	at := compiler.Param{Name: "at", Role: compiler.RoleInput, Type: graph.I64, Position: 1, Elements: fixed(2)}
	k := b.load(b.program([]compiler.Param{floats("x", compiler.RoleInput, fixed(4)), at, floats("y", compiler.RoleOutput, fixed(2))},
		fixed(2), "y[i] = x[at[i]];"))
	gather := func(indices ...float64) ([]*measure.Tensor, error) {
		return k.Run(t.Context(), []*measure.Tensor{multiples(4, 10), tensor.Of(graph.I64, []int64{2}, indices...)})
	}
	if got := must(gather(3, 1))[0].Floats(); !slices.Equal(got, []float64{30, 10}) {
		t.Errorf("got %v", got)
	}
	if _, err := gather(1, 4); err == nil {
		t.Error("an index past the end was let through")
	}
}

func TestC25_OneKernelServesEverySizeAndLaunchesNothingForNone(t *testing.T) {
	onEachDevice(t, scaling, func(b *bench) {
		k := b.scaler(scale)
		for _, n := range []int64{5, 5000, 20000, 7} {
			b.wantScaled(k, n, 3)
		}
		if b.driver != nil {
			b.driver.Calls(b)
		}
		b.wantScaled(k, 0, 3)
		if b.driver != nil && slices.Contains(b.driver.Calls(b), "cuLaunchKernel k0") {
			b.Error("an empty call was launched")
		}
	})
}

func TestC28_KernelIsCalledFromSeveralGoroutines(t *testing.T) {
	onEachDevice(t, scaling, func(b *bench) {
		k := b.scaler(scale)
		var callers sync.WaitGroup
		for caller := range 8 {
			callers.Go(func() {
				for range 3 {
					b.wantScaled(k, int64(10+caller), float64(caller))
				}
			})
		}
		callers.Wait()
	})
}

func TestC22_OffsetAdvancesBetweenCalls(t *testing.T) {
	b := cpuBench(t, `output("y", rand([2]))`)
	k := b.load(b.program([]compiler.Param{
		floats("y", compiler.RoleOutput, fixed(2)),
		{Name: "key", Role: compiler.RoleKey, Type: graph.I64}, {Name: "offset", Role: compiler.RoleOffset, Type: graph.I64},
	}, fixed(1), "y[0] = key, y[1] = offset;"))
	k.Seed(7, 40)
	for offset := 40.0; offset < 43; offset++ {
		if got := must(k.Run(t.Context(), nil))[0].Floats(); !slices.Equal(got, []float64{7, offset}) {
			t.Errorf("key and offset are %v, want 7 and %v", got, offset)
		}
	}
}

func TestUpdateReachesTheCallersStridedTensor(t *testing.T) {
	b := cpuBench(t, `x = input("x", f32, [3])
output("y", x * 2, alias=x)`)
	k := b.load(b.program(xToY(fixed(3))[:1], fixed(3), "x[i] *= 2;"))
	whole := multiples(6, 1)
	everyOther := &measure.Tensor{Type: graph.F32, Shape: []int64{3}, Strides: []int64{2}, Data: whole.Data}
	outputs := must(k.Run(t.Context(), []*measure.Tensor{everyOther}))
	if outputs[0] != everyOther || !slices.Equal(whole.Floats(), []float64{0, 1, 4, 3, 8, 5}) {
		t.Errorf("got %v", whole.Floats())
	}
}
