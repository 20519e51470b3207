package compiler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
)

const tableInputs = `x, g = input("x", t, [m, n]), input("g", f32, [n])
`

// workedOutMatrices are products whose second operand is no tensor.
var workedOutMatrices = []string{
	`output("y", compute([m, k], lambda b, f: reduce_sum([n], lambda j: x[b, j] * cos((f * j % n) * 0.1))))`,
	`output("y", compute([m, k], lambda b, f: reduce_sum([n], lambda j: where(j >= f, exp((f - j) * 0.1) * x[b, j], 0))))`,
	`output("y", compute([m, k], lambda b, f: reduce_min([n], lambda j: x[b, j] + abs(g[j] - f))))`,
	`output("y", compute([m, k], lambda b, f: reduce_sum([n], lambda j: exp(g[j] - x[0, f % n]) * x[b, j])))`,
}

const scaledProduct = `output("y", matmul(x, input("w", f32, [n, k])) * sigmoid(input("gate", f32, [k])))`

func TestTablesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed, ending := range workedOutMatrices {
		source := shaped(tableInputs+ending, "f32", 41, 40, 41)
		if c := compilerFor(t, parse(t, source), "cuda:sm_90"); !c.kernels[len(c.kernels)-1].plan.Contraction {
			t.Errorf("%s is no contraction", ending)
		}
		checkOddSchedules(t, source, rand.New(rand.NewPCG(uint64(seed), 43)), verify.Options{}, nil)
	}
}

func TestOnlyDearValuesThatRepeatBecomeTables(t *testing.T) {
	for _, test := range []struct {
		ending   string
		cpu, gpu int // kernels
	}{
		{`output("y", x * rsqrt(g + 3))`, 2, 1},
		{`output("y", x * sin(g) + x * x * cos(g))`, 2, 2},
		{`output("y", x * (g + 3))`, 1, 1},
		{`output("y", x * sin(input("rows", f32, [m, 1])))`, 1, 1},
		{`output("y", x * sin(x.sum(axis=1, keepdims=True)))`, 1, 1},
		{scaledProduct, 2, 1},
		{`output("y", compute([8, k], lambda b, f: reduce_sum([n], lambda j: x[b, j] * abs(g[j] - f))))`, 1, 2},
		{`output("y", compute([32, k], lambda b, f: reduce_sum([n], lambda j: x[b, j] * abs(g[j] - f))))`, 2, 2},
	} {
		g := parse(t, shaped(tableInputs+test.ending, "f32", 4096, 1024, 256))
		for target, want := range map[string]int{"cpu:avx2": test.cpu, "cuda:sm_90": test.gpu} {
			if got := len(compilerFor(t, g, target).kernels); got != want {
				t.Errorf("%s takes %d kernels on %s, want %d", test.ending, got, target, want)
			}
		}
	}
}

func TestATableReadsNothingWhereItsReaderIsEmpty(t *testing.T) {
	g := parse(t, shaped(`x, g = input("x", t, [m, n]), input("g", f32, [k])
output("y", compute([m, n], lambda i, j: x[i, j] * exp(g[j])))`, "f32", 512, 128, 128))
	lowering := options("cpu:avx2")
	lowering.Symbolic = true
	c, sizes := must(New(g, lowering)), map[string]int64{"m": 0, "k": 1}
	if !slices.Contains(c.Shortcuts(), "table") {
		t.Fatal("no table")
	}
	if _, err := c.SimulateAt(sizes, nil, []*tensor.Tensor{tensor.New(graph.F32, 0, 128), tensor.New(graph.F32, 1)}, 0, 0); err != nil {
		t.Error(err)
	}
}
