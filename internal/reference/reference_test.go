package reference_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/workloads"
)

func evaluate(t *testing.T, x *tensor.Tensor, body string) *reference.Output {
	t.Helper()
	source := fmt.Sprintf("x = input(\"x\", %s, %s)\noutput(\"y\", %s)", x.Type, tensor.FormatIndex(x.Shape), body)
	g, err := workloads.Parse(t.Context(), "test.star", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	result, err := reference.Evaluate(t.Context(), g, reference.Args{Inputs: []*tensor.Tensor{x}})
	if err != nil {
		t.Fatal(err)
	}
	return result.Outputs[0]
}

func vector(elem graph.DType, values ...float64) *tensor.Tensor {
	return tensor.Of(elem, []int64{int64(len(values))}, values...)
}

func counting(shape ...int64) *tensor.Tensor {
	x := tensor.New(graph.F32, shape...)
	for i := range x.Len() {
		x.SetInt(i, i)
	}
	return x
}

func TestExactResults(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		x          *tensor.Tensor
		body, want string
	}{
		{vector(graph.F32, nan, 1, inf), "x.max()", "f32[] [NaN]"},
		{vector(graph.F32, 1, nan, 2), "x.max()", "f32[] [NaN]"},
		{vector(graph.F32, -inf, 2, nan), "x.min()", "f32[] [NaN]"},
		{vector(graph.F32, -inf, -inf), "x.max()", "f32[] [-Inf]"},
		{vector(graph.F32, inf, -inf, nan), "maximum(x, 0)", "f32[3] [+Inf 0 NaN]"},
		{vector(graph.F32, inf, 1, -inf), "x.sum()", "f32[] [NaN]"},
		{vector(graph.F32, 100, inf), "exp(x)", "f32[2] [+Inf +Inf]"},
		{counting(3, 4, 0, 5), "x.sum(axis=1)", "f32[3, 0, 5] []"},
		{counting(1, 2, 0, 2), "x.sum(axis=2)", "f32[1, 2, 2] [0 0 0 0]"},
		{counting(17), "x.sum()", "f32[] [136]"},
		{counting(1025, 2), "x.sum(axis=0) + x.max(axis=0)", "f32[2] [1.051648e+06 1.052674e+06]"},
		{counting(7), "compute([7], lambda i: where(i >= 5, x[i - 5], -1))", "f32[7] [-1 -1 -1 -1 -1 0 1]"},
		{counting(2, 3), "x.T.reshape(6)", "f32[6] [0 3 1 4 2 5]"},
		{counting(4), "floor(x / 2)", "f32[4] [0 0 1 1]"},
		{counting(5, 4), "matmul(x, x.T).sum(axis=0)", "f32[5] [310 1070 1830 2590 3350]"},
		{vector(graph.F16, 2048, 1, 1), "x.sum()", "f16[] [2050]"},
		{vector(graph.F16, 2048), "(x + 1) + 1", "f16[1] [2050]"},
		{vector(graph.F32, 2049), "x.astype(f16).astype(f32)", "f32[1] [2048]"},
		{vector(graph.F32, 300, -2.9, nan), "x.astype(i8)", "i8[3] [127 -2 0]"},
		{vector(graph.I8, 100, -128), "x * 2 + abs(x)", "i8[2] [44 -128]"},
		{vector(graph.I32, 2, -2, 0), "-7 // x * 10 + -7 % x", "i32[3] [-39 29 0]"},
		{vector(graph.I64, 1<<62), "(x + 3) % 10", "i64[1] [7]"},
	} {
		y := evaluate(t, c.x, c.body)
		if got := fmt.Sprint(y.Want, y.Want.Floats()); got != c.want {
			t.Errorf("%s is %s, want %s", c.body, got, c.want)
		}
		for i := range y.Want.Len() {
			if y.Tolerance(i) != 0 {
				t.Errorf("%s has tolerance %v", c.body, y.Tolerance(i))
			}
		}
	}
}

func TestASumIsExactOnlyWhileEveryPartialSumFits(t *testing.T) {
	for _, c := range []struct {
		x     *tensor.Tensor
		exact bool
	}{
		{vector(graph.F32, 1<<24-1, 1, -(1 << 24)), true},
		{vector(graph.F32, 1<<24, 1, -(1 << 24)), false},
		{vector(graph.F32, 1<<23, 0.5, -(1 << 23)), false},
		{vector(graph.F64, 1<<24, 1, -(1 << 24)), true},
	} {
		if tolerance := evaluate(t, c.x, "x.sum()").Tolerance(0); (tolerance == 0) != c.exact {
			t.Errorf("the sum of %s %v has tolerance %v", c.x, c.x.Floats(), tolerance)
		}
	}
}

func TestAContractionAgreesWithThePlainSumAcrossBlocks(t *testing.T) {
	x := counting(2, 37, 5)
	packed := evaluate(t, x, `einsum("bik,bjk->bji", x, x % 7)`).Want.Floats()
	plain := evaluate(t, x, "compute([2, 37, 37], lambda b, j, i: reduce_sum([5], lambda k: abs(x[b, i, k] * (x[b, j, k] % 7))))").Want.Floats()
	for i := range plain {
		if packed[i] != plain[i] {
			t.Fatalf("element %d is %v, want %v", i, packed[i], plain[i])
		}
	}
}
