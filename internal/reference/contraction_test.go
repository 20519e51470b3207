package reference_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

func TestAMaskedProductPassesOnOnlyTheTermsThatCount(t *testing.T) {
	const n = 12
	x, rng := tensor.New(graph.F32, 2, n, n), rand.New(rand.NewPCG(1, 3))
	for i := range x.Len() {
		x.SetFloat(i, rng.NormFloat64())
	}
	for _, odd := range []float64{1, math.NaN(), math.Inf(1)} {
		x.SetFloat(5*n+7, odd)
		x.SetFloat(n*n+8*n+3, odd)
		for term, counts := range map[string]func(i, j, k int64) bool{
			"where(k <= i, x[0, i, k] * x[1, k, j], 0)": func(i, _, k int64) bool { return k <= i },
			"where(k < j, 0, x[0, i, k] * x[1, k, j])":  func(_, j, k int64) bool { return k >= j },
		} {
			y := evaluate(t, x, fmt.Sprintf("compute([%d, %[1]d], lambda i, j: reduce_sum([%[1]d], lambda k: %s))", n, term))
			for at := range int64(n * n) {
				i, j, want := at/n, at%n, 0.0
				for k := range int64(n) {
					if counts(i, j, k) {
						want += x.Float(i*n+k) * x.Float(n*n+k*n+j)
					}
				}
				if got := y.Want.Float(at); !(got == want || math.Abs(got-want) < 1e-6 || math.IsNaN(got) && math.IsNaN(want)) {
					t.Fatalf("with %v, element %d, %d of %s is %v, want %v", odd, i, j, term, got, want)
				}
			}
		}
	}
}
