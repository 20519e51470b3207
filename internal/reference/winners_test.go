package reference_test

import (
	"math"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
)

func TestOnlyAnUnrivalledWinnerIsCertain(t *testing.T) {
	rival := float64(math.Nextafter32(2, 3))
	x := tensor.Of(graph.F32, []int64{3, 3}, 1, 3, 2, 2, rival, 1, 1, 3, 2)
	for _, test := range []struct {
		body    string
		want    []float64
		inDoubt []bool
	}{
		{"compute([3], lambda i: reduce_min([3], lambda j: where(s[i, j] == top[i], j, 2)))", []float64{1, 1, 1}, []bool{false, true, false}},
		{"compute([3], lambda i: x[2, reduce_min([3], lambda j: where(s[i, j] < top[i], 2, j))])", []float64{3, 3, 3}, []bool{false, true, false}},
		{"(s != s.min(axis=1, keepdims=True)).sum(axis=1)", []float64{2, 2, 2}, []bool{false, false, false}},
		{"(s >= s.max(axis=0)).sum(axis=0)", []float64{1, 2, 2}, []bool{false, true, true}},
		// The last row only happens to equal the first, and a kernel may round them differently.
		{"compute([1], lambda i: s[i + 2, 1] == top[i])", []float64{1}, []bool{true}},
		{"compute([1], lambda i: s[2, 1] == part[1])", []float64{1}, []bool{true}},
	} {
		for _, tile := range []float64{1 << 20, 1} {
			reference.TileFrom(t, tile)
			y := evaluate(t, x, "(lambda s: (lambda top, part: "+test.body+")(s.max(axis=1), compute([3], lambda j: reduce_max([2], lambda i: s[i, j]))))(exp(x))")
			for i, want := range test.want {
				if got, doubt := y.Want.Float(int64(i)), y.Tolerance(int64(i)); got != want || doubt > 0.5 != test.inDoubt[i] {
					t.Errorf("element %d of %s is %v ± %v", i, test.body, got, doubt)
				}
			}
		}
	}
}

func TestATermThatMayRoundUpToTheMaximumStaysInDoubt(t *testing.T) {
	x := vector(graph.F32, 2, 2-0x1p-8-0x1p-23) // just under halfway to the next bf16
	y := evaluate(t, x, "(lambda s: s == s.max())((x * 3 / 3).astype(bf16))")
	if y.Want.Float(1) != 0 || y.Tolerance(1) < 1 {
		t.Errorf("the second term ties: %v ± %v", y.Want.Float(1), y.Tolerance(1))
	}
}
