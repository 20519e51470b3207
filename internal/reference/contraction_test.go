package reference_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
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

func TestAProductInSlabsHasTheSameValuesAndBounds(t *testing.T) {
	x, rng := tensor.New(graph.F32, 3, 9, 11), rand.New(rand.NewPCG(1, 4))
	for i := range x.Len() {
		x.SetFloat(i, rng.NormFloat64())
	}
	for _, body := range []string{
		`einsum("bik,bjk->bij", x, exp(x))`,
		`einsum("ijk,lk->lji", x, x.sum(axis=0))`,
		`compute([3, 5, 18], lambda b, f, i: reduce_sum([9, 2], lambda c, r: where((i + r) % 2 == 0, x[b, c, (i + r) // 2], 0) * x[r, c, f]))`,
		`compute([9, 11], lambda i, j: reduce_sum([9], lambda k: where(k <= i, x[0, i, k] * x[1, k, j], 0)))`,
	} {
		want := evaluate(t, x, body)
		for _, most := range []float64{20, 70, 250} {
			t.Run(fmt.Sprint(most), func(t *testing.T) {
				reference.PackAtMost(t, most)
				if got := evaluate(t, x, body); !reflect.DeepEqual(got, want) {
					t.Errorf("%s differs in slabs", body)
				}
			})
		}
	}
}

func TestAProductInRunsHasTheSameValuesAndBounds(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 5))
	for name, fill := range map[string]func(i int64) float64{
		"normal":            func(int64) float64 { return rng.NormFloat64() },
		"whole":             func(int64) float64 { return float64(rng.IntN(7) - 3) },
		"whole but for one": func(i int64) float64 { return float64(rng.IntN(7)) + 0.1*float64(i/296) },
		"a late infinity":   func(i int64) float64 { return 1 / float64(i-195) },
		"an early NaN":      func(i int64) float64 { return math.Sqrt(float64((i-100)*(i-100) - 1)) },
		"one huge":          func(i int64) float64 { return float64(1 + i/296<<30) },
	} {
		x := tensor.New(graph.F32, 3, 9, 11)
		for i := range x.Len() {
			x.SetFloat(i, fill(i))
		}
		for _, body := range []string{
			`einsum("bik,bjk->bij", x, x)`,
			`einsum("bik,bjk->ij", x, exp(-abs(x)))`,
			`einsum("bik,bjk->bij", x.astype(i32), x.astype(i32))`,
			`compute([9, 11], lambda i, j: reduce_sum([9], lambda k: where(k <= i, x[0, i, k] * x[1, k, j], 0)))`,
		} {
			want := evaluate(t, x, body)
			for _, terms := range []float64{1, 4, 25} {
				t.Run(fmt.Sprint(name, terms), func(t *testing.T) {
					reference.RunsOf(t, terms)
					got := evaluate(t, x, body)
					for i := range want.Want.Len() {
						if !alike(got.Want.Float(i), want.Want.Float(i)) || !alike(got.Tolerance(i), want.Tolerance(i)) {
							t.Fatalf("element %d of %s is %v ± %v, want %v ± %v", i, body, got.Want.Float(i), got.Tolerance(i), want.Want.Float(i), want.Tolerance(i))
						}
					}
				})
			}
		}
	}
}

func alike(got, want float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || !math.IsInf(want, 0) && math.Abs(got-want) < 1e-9*math.Abs(want)
}

func TestAnInfiniteProductIsInDoubtOnlyWhereF32MayGiveNaN(t *testing.T) {
	const n = 4
	x := counting(2, n, n)
	x.SetFloat(n*n, math.Inf(1))
	for product, inDoubt := range map[string]bool{
		"exp(-x[0, i, k] - 1) * x[1, k, j]":          false,
		"exp(-x[0, i, k] - 200) * x[1, k, j]":        true, // 0 times infinity
		"(1 - x[0, i, k]) * 1e37 * (x[1, k, j] * 9)": true, // infinity less infinity
	} {
		if y := evaluate(t, x, productOf(product, n)); !math.IsInf(y.Want.Float(0), 1) || math.IsInf(y.Tolerance(0), 1) != inDoubt {
			t.Errorf("%s sums to %v ± %v", product, y.Want.Float(0), y.Tolerance(0))
		}
	}
}
