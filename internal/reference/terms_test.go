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

var longTerms = []string{
	"x[0, i, k] * x[1, k, j] * x[2, 0, k]",
	"-(x[0, i, k] * x[1, k, j]) / 4 * x[2, k, j]",
	"x[0, i, k] / (9 + x[1, k, j])",
	"where(k <= i, x[0, i, k] * x[1, k, j] * x[2, 1, k], 0)",
	"x[0, i, k] * x[1, k, j] - x[2, i, k] * x[0, k, j]",
	"where(i < 5, x[0, i, k] * x[1, k, j] + x[2, i, k] * x[0, k, j], x[1, i, k] * x[1, k, j] - x[2, i, k] * x[2, k, j])",
}

func productOf(term string, side int) string {
	return fmt.Sprintf("compute([%d, %[1]d], lambda i, j: reduce_sum([%[1]d], lambda k: %s))", side, term)
}

func TestARearrangedSumGivesWhatItsDefinitionDoes(t *testing.T) {
	const n = 24
	rng := rand.New(rand.NewPCG(1, 5))
	floats, whole, odd := tensor.New(graph.F32, 3, n, n), tensor.New(graph.F32, 3, n, n), tensor.New(graph.F32, 3, n, n)
	for i := range floats.Len() {
		floats.SetFloat(i, rng.NormFloat64())
		whole.SetInt(i, rng.Int64N(5)-2)
		odd.SetFloat(i, map[int64]float64{77: math.NaN(), 700: math.Inf(1)}[i]+floats.Float(i))
	}
	for _, x := range []*tensor.Tensor{floats, whole, odd} {
		for _, term := range longTerms {
			reference.RearrangeFrom(t, 0)
			got := evaluate(t, x, productOf(term, n))
			reference.RearrangeFrom(t, math.Inf(1))
			want := evaluate(t, x, productOf(term, n))
			var allowed, needed float64
			for i := range want.Want.Len() {
				a, b := got.Want.Float(i), want.Want.Float(i)
				near := a == b || math.Abs(a-b) < 1e-6*math.Abs(b) || math.IsNaN(a) && math.IsNaN(b)
				allowed, needed = allowed+got.Tolerance(i), needed+want.Tolerance(i)
				if !near || got.Tolerance(i) < want.Tolerance(i)/2 {
					t.Fatalf("element %d of %s is %v ± %v, want %v ± %v", i, term, a, got.Tolerance(i), b, want.Tolerance(i))
				}
			}
			if allowed > 3*needed { // the norms of whole lines bound a few elements more loosely
				t.Errorf("%s has %v of tolerance in all, and %v by its definition", term, allowed, needed)
			}
		}
	}
}

func TestALargeSumOfSumsIsHeldAsOneSum(t *testing.T) {
	x := counting(3, 8, 8)
	for i := range x.Len() {
		x.SetFloat(i, math.Sin(x.Float(i)))
	}
	reference.RearrangeFrom(t, 0)
	got := evaluate(t, x, productOf("reduce_sum([3], lambda r: x[r, i, k] * x[2 - r, k, j])", 8))
	if want := evaluate(t, x, "compute([8, 8], lambda i, j: reduce_sum([8, 3], lambda k, r: x[r, i, k] * x[2 - r, k, j]))"); !reflect.DeepEqual(got, want) {
		t.Errorf("the first element is %v ± %v, want %v ± %v", got.Want.Float(0), got.Tolerance(0), want.Want.Float(0), want.Tolerance(0))
	}
}

// As a contraction, each would have 2⁴⁰ terms.
func TestAWeightedScanOrScatterIsFeasible(t *testing.T) {
	const n = 1 << 18
	x := tensor.New(graph.F32, n, 16)
	for i := range x.Len() {
		x.SetInt(i, 1)
	}
	for test, want := range map[string]float64{"k <= i": 2, "x[k, 1].astype(i64) == i": n} {
		y := evaluate(t, x, fmt.Sprintf("compute(x.shape, lambda i, j: reduce_sum([%d], lambda k: where(%s, x[k, j] * x[k, 0], 0)))", n, test))
		if got := y.Want.Float(16); got != want {
			t.Errorf("where %s, row 1 has %v, want %v", test, got, want)
		}
	}
}

func TestOnlyAnInfiniteScaleMayGiveAnInfinityForNaN(t *testing.T) {
	x := tensor.New(graph.F32, 3, 8, 8)
	for i := range x.Len() {
		x.SetInt(i, i%3-1)
	}
	x.SetFloat(2*64, math.Inf(1))
	for term, want := range map[string]float64{
		"x[0, i, k] * (x[1, k, j] * x[2, 0, j])": math.Inf(1), "x[0, i, k] * x[1, k, j] * x[2, 0, j]": math.Inf(1),
		"x[0, i, k] * (x[1, k, j] * x[2, 0, k])": 0, "x[0, i, k] * x[1, k, j] * x[2, 0, k]": 0,
	} {
		y := evaluate(t, x, productOf(term, 8))
		if at := int64(2 * 8); !math.IsNaN(y.Want.Float(at)) || y.Tolerance(at) != want {
			t.Errorf("%s is %v ± %v", term, y.Want.Float(at), y.Tolerance(at))
		}
	}
}

func TestAProductOfIntegersIsExactAndWraps(t *testing.T) {
	const n = 9
	rng := rand.New(rand.NewPCG(1, 6))
	for _, bits := range []int{8, 16, 17, 32} { // from 16 the sums wrap, and from 17 the products
		x := tensor.New(graph.I32, 2, n, n)
		for i := range x.Len() {
			x.SetInt(i, rng.Int64N(1<<bits)-1<<(bits-1))
		}
		for _, packed := range []float64{1 << 20, 30} {
			reference.PackAtMost(t, packed)
			widened := evaluate(t, x, productOf("x[0, i, k] * x[1, k, j]", n))
			narrow := evaluate(t, x, "matmul(compute([9, 9], lambda i, k: x[0, i, k]), compute([9, 9], lambda k, j: x[1, k, j]))")
			for at := range int64(n * n) {
				var want int64
				for k := range int64(n) {
					want += int64(int32(x.Int(at/n*n+k) * x.Int(n*n+k*n+at%n)))
				}
				if widened.Want.Int(at) != want || narrow.Want.Int(at) != int64(int32(want)) || widened.Tolerance(at)+narrow.Tolerance(at) != 0 {
					t.Fatalf("with %d bits, element %d is %d and %d, want %d", bits, at, widened.Want.Int(at), narrow.Want.Int(at), want)
				}
			}
		}
	}
}
