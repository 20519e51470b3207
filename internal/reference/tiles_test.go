package reference_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/workloads"
)

const attention = `(lambda s: (lambda e: matmul(e / e.sum(axis=-1, keepdims=True), x))(exp(s - s.max(axis=-1, keepdims=True))))(%s)`

func TestTilesGiveWhatTheWholeDoes(t *testing.T) {
	const scores = "matmul(x, x.transpose(0, 2, 1))"
	rng, x := rand.New(rand.NewPCG(3, 5)), tensor.New(graph.F32, 3, 131, 5)
	for i := range x.Len() {
		x.SetFloat(i, rng.NormFloat64())
	}
	x.SetFloat(1000, math.Inf(1))
	for _, body := range []string{
		fmt.Sprintf(attention, scores),
		fmt.Sprintf(attention, "where(compute([131, 131], lambda i, j: j <= i), "+scores+" + rand([3, 131, 131]), -inf)") + ".transpose(1, 0, 2).reshape(131, 15)",
		"(lambda s: s + s.transpose(0, 2, 1))(" + scores + ")",
		"(lambda s: compute([3, 131], lambda h, i: s[h, i, i] + s[h, i, 0]))(" + scores + ")",
		"(lambda s: s.max(axis=1) + s.min(axis=2))(" + scores + ")",
		"pad(" + scores + ", [(0, 1), (0, 2), (3, 0)]).sum(axis=1)",
		"(" + scores + " > 0).sum(axis=2)",
		"compute([3, 131, 5], lambda h, i, c: reduce_sum([131], lambda j: where(j <= i, x[h, j, c], 0)))",
		"compute([40, 5], lambda v, c: reduce_sum([131], lambda j: where((x[0, j, 0] * 9).astype(i64) == v, x[1, j, c], 0)))",
	} {
		reference.TileFrom(t, math.Inf(1))
		want := evaluate(t, x, body)
		for _, elements := range []float64{2, 9000} {
			reference.TileFrom(t, elements)
			got := evaluate(t, x, body)
			for i := range want.Want.Len() {
				a, b := got.Want.Float(i), want.Want.Float(i)
				if near := a == b || math.Abs(a-b) < 1e-6*math.Abs(b) || math.IsNaN(a) && math.IsNaN(b); !near || got.Tolerance(i) > 1.1*want.Tolerance(i) || got.Tolerance(i) < 0.9*want.Tolerance(i) {
					t.Fatalf("in tiles of %v, element %d of %s is %v ± %v, want %v ± %v", elements, i, body, a, got.Tolerance(i), b, want.Tolerance(i))
				}
			}
		}
	}
}

func TestLargeTablesAreCutIntoTiles(t *testing.T) {
	for _, test := range []struct {
		shape, body string
		parts       []int64
		whole       int
	}{
		{"[32, 8192, 64]", fmt.Sprintf(attention, "matmul(x, x.transpose(0, 2, 1))"), []int64{32, 64}, 0},
		{"[4, 256, 64]", fmt.Sprintf(attention, "matmul(x, x.transpose(0, 2, 1))"), nil, 6},
		{"[4096, 4096]", "matmul(x, x)", []int64{16}, 0},
		{"[4096, 4096]", "compute(x.shape, lambda i, c: reduce_sum([4096], lambda j: x[j, c] * (j <= i)))", []int64{16}, 0},
		{"[1 << 20, 128]", "compute(x.shape, lambda v, c: reduce_sum([1 << 20], lambda j: where(x[j, 0].astype(i64) == v, x[j, c], 0)))", []int64{2}, 0},
		{"[1 << 24]", "compute(x.shape, lambda i: reduce_sum(x.shape, lambda j: where(j <= i, x[j], 0)))", nil, 1},
	} {
		g, err := workloads.Parse(t.Context(), "test.star", fmt.Appendf(nil, "x = input('x', f32, %s)\noutput('y', %s)", test.shape, test.body), nil)
		if err != nil {
			t.Fatal(err)
		}
		if parts, whole := reference.Tiles(g); !slices.Equal(parts, test.parts) || whole != test.whole {
			t.Errorf("%s of %s has the parts %v, and %d whole stages", test.body, test.shape, parts, whole)
		}
	}
}
