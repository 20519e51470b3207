package reference_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

func TestAScatterGivesWhatItsDefinitionDoes(t *testing.T) {
	const rows, n, bins = 3, 200, 40
	rng := rand.New(rand.NewPCG(1, 2))
	x := tensor.New(graph.F32, rows, n)
	for i := range x.Len() {
		x.SetFloat(i, float64(rng.IntN(150)-10))
	}
	x.SetFloat(n+120, math.NaN())
	x.SetFloat(2*n+130, math.Inf(1))
	for _, c := range [][2]string{
		{"sum", "where(TEST, x[r, j] / 7, 0)"}, {"sum", "TEST"}, {"sum", "where((j > 9) & TEST, x[r, v] * v, 0)"}, {"max", "where(TEST, x[r, j], -inf)"},
		{"min", "where(TEST, x[r, j], inf)"}, {"max", "where(TEST, x[r, j], 0)"}, {"sum", "where(TEST | (j == 3), x[r, j], 0)"}, {"sum", "where(TEST, 0, x[r, j])"},
	} {
		// A kernel may get either of two keys where a third is a whole number, and any where a tiny divisor may be 0.
		for _, key := range []string{"x[0, j].astype(i32)", "x[r, j].astype(i64)", "floor(x[0, j] / 3).astype(i32)", "(1 / sin(x[0, j] * pi)).astype(i32)"} {
			scattered := func(test string) string {
				return fmt.Sprintf("compute([%d, %d], lambda v, r: reduce_%s([%d], lambda j: %s))", bins, rows, c[0], n, strings.Replace(c[1], "TEST", test, 1))
			}
			got, want := evaluate(t, x, scattered("("+key+" == v)")), evaluate(t, x, scattered("(~("+key+" != v))"))
			for i := range want.Want.Len() {
				a, b, tolerance := got.Want.Float(i), want.Want.Float(i), got.Tolerance(i)
				if !(a == b || math.Abs(a-b) < 1e-4 || math.IsNaN(a) && math.IsNaN(b)) || tolerance > 1.1*want.Tolerance(i) || tolerance < 0.9*want.Tolerance(i) {
					t.Fatalf("element %d of %s is %v ± %v, want %v ± %v", i, scattered("("+key+" == v)"), a, tolerance, b, want.Tolerance(i))
				}
			}
		}
	}
}

// By its definition, this would take 2³⁹ steps.
func TestALargeScatterIsFeasible(t *testing.T) {
	const n = 1 << 20
	for _, body := range []string{
		"compute([%d], lambda v: reduce_sum([x.shape[0]], lambda j: where(x[j].astype(i32) // 2 == v, x[j], 0)))",
		"where(x.astype(i32) // 2 == compute([%d, 1], lambda v, _: v), x, 0).sum(axis=1)",
	} {
		if got := evaluate(t, counting(n), fmt.Sprintf(body, n/2)).Want.Float(1000); got != 2000+2001 {
			t.Errorf("bin 1000 of %s has %v", body, got)
		}
	}
}
