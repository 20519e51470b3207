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

func TestAScanGivesWhatItsDefinitionDoes(t *testing.T) {
	const rows, n = 3, 50
	rng := rand.New(rand.NewPCG(1, 2))
	floats, bytes := tensor.New(graph.F32, rows, n), tensor.New(graph.I8, rows, n)
	for i := range floats.Len() {
		floats.SetFloat(i, rng.NormFloat64())
		bytes.SetInt(i, rng.Int64N(256)-128)
	}
	floats.SetFloat(n+20, math.NaN())
	floats.SetFloat(2*n+30, math.Inf(1))
	for _, c := range []struct {
		x          *tensor.Tensor
		fold, term string
	}{
		{floats, "sum", "where(TEST, x[r, j] / 3, 0)"}, {floats, "sum", "where(TEST, 0, x[r, j])"}, {floats, "max", "where(TEST, x[r, j], -inf)"},
		{floats, "min", "where(TEST, inf, x[r, j])"}, {floats, "max", "where(TEST, x[r, j], 0)"}, {bytes, "min", "where(TEST, True, x[r, j] < 100)"},
		{bytes, "sum", "where(TEST, x[r, j], 0)"},
	} {
		for _, test := range []string{"j <= i", "j < i", "i <= j", "i + 7 < j", "j - i <= 70", "j + i < 40", "2 * j <= i"} {
			scanned := func(test string) string {
				return fmt.Sprintf("compute([%d, %d], lambda r, i: reduce_%s([%d], lambda j: %s))", rows, n+5, c.fold, n, strings.Replace(c.term, "TEST", test, 1))
			}
			got, want := evaluate(t, c.x, scanned(test)), evaluate(t, c.x, scanned("("+test+") & (r >= 0)"))
			for i := range want.Want.Len() {
				a, b := got.Want.Float(i), want.Want.Float(i)
				if !(a == b || math.Abs(a-b) < 1e-6 || math.IsNaN(a) && math.IsNaN(b)) || got.Tolerance(i) > 1.1*want.Tolerance(i) {
					t.Fatalf("element %d of %s is %v ± %v, want %v ± %v", i, scanned(test), a, got.Tolerance(i), b, want.Tolerance(i))
				}
			}
		}
	}
}

// By its definition, this would take 2⁴⁰ steps.
func TestALongScanIsFeasible(t *testing.T) {
	const n = 1 << 20
	y := evaluate(t, counting(n), fmt.Sprintf("compute([%d], lambda i: reduce_sum([%[1]d], lambda j: where(j <= i, x[j].astype(i64), 0)))", n))
	if got := y.Want.Float(n - 1); got != n*(n-1)/2 {
		t.Errorf("the last sum is %v", got)
	}
}
