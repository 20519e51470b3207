package reference_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
)

func TestASumWithAMaskFactorGivesWhatItsDefinitionDoes(t *testing.T) {
	const n = 40
	plain, odd := counting(n, n), counting(n, n)
	odd.SetFloat(7*n+3, math.NaN())
	odd.SetFloat(20*n+5, math.Inf(1))
	for _, term := range []string{
		"x[k, j] * (k <= i)", "where(k > i, 0, x[k, j]) / x[k, 0]", "x[k, j] * (k <= i) + x[0, k]",
		"(x[0, k].astype(i64) // 2 == i) * x[k, j]", "(x[0, i].astype(i64) * 2 == k) * x[k, j]", "(x[0, i].astype(i64) != k) * x[k, j]",
	} {
		for _, x := range []*tensor.Tensor{plain, odd} {
			reference.RearrangeFrom(t, 0)
			got := evaluate(t, x, productOf(term, n))
			reference.RearrangeFrom(t, math.Inf(1))
			want := evaluate(t, x, productOf(term, n))
			for i := range want.Want.Len() {
				a, b := got.Want.Float(i), want.Want.Float(i)
				if near := a == b || math.Abs(a-b) < 1e-6*math.Abs(b) || math.IsNaN(a) && math.IsNaN(b); !near || got.Tolerance(i) > 1.1*want.Tolerance(i) {
					t.Fatalf("element %d of %s is %v ± %v, want %v ± %v", i, term, a, got.Tolerance(i), b, want.Tolerance(i))
				}
			}
		}
	}
}

// By its definition, each would take 2³⁶ steps, and a table of its mask as many elements.
func TestALongSumWithAMaskFactorIsFeasible(t *testing.T) {
	const n = 1 << 18
	for mask, last := range map[string]float64{
		"(j >= i).astype(f32)": n - 1, "where(x[j].astype(i64) == i, 2.0, 0.0)": 2 * (n - 1), "(x[i].astype(i64) == j).astype(f32)": n - 1,
	} {
		y := evaluate(t, counting(n), fmt.Sprintf("matmul(compute([%d, %[1]d], lambda i, j: %s), x.reshape(-1, 1))", n, mask))
		if got := y.Want.Float(n - 1); got != last {
			t.Errorf("the last sum under %s is %v, want %v", mask, got, last)
		}
	}
}
