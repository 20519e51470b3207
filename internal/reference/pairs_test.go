package reference_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
)

func TestAChainGivesWhatItsDefinitionDoes(t *testing.T) {
	const n = 48
	rng := rand.New(rand.NewPCG(1, 2))
	floats, whole := tensor.New(graph.F32, n, n), tensor.New(graph.F32, n, n)
	for i := range floats.Len() {
		floats.SetFloat(i, rng.NormFloat64())
		whole.SetInt(i, rng.Int64N(5)-2)
	}
	for _, x := range []*tensor.Tensor{floats, whole} {
		for _, term := range []string{"x[i, j] * x[j, k] * x[l, k]", "x[i, j] * exp(x[j, k]) * (x[k, l] * x[i, l])", "x[k, k] * x[l, j] * x[i, k]"} {
			summed := func(term string) string {
				return fmt.Sprintf("compute([%d, %[1]d], lambda i, l: reduce_sum([%[1]d, %[1]d], lambda j, k: %s))", n, term)
			}
			reference.RearrangeFrom(t, 0)
			got := evaluate(t, x, summed(term))
			reference.RearrangeFrom(t, math.Inf(1))
			want := evaluate(t, x, summed("where(i >= 0, "+term+", 0)"))
			for i := range want.Want.Len() {
				a, b := got.Want.Float(i), want.Want.Float(i)
				if math.Abs(a-b) > 1e-6*math.Abs(b) || got.Tolerance(i) > 1.3*want.Tolerance(i) || got.Tolerance(i) < want.Tolerance(i)/20 {
					t.Fatalf("element %d of %s is %v ± %v, want %v ± %v", i, term, a, got.Tolerance(i), b, want.Tolerance(i))
				}
			}
		}
	}
}

// By its definition, this would take 2⁴⁰ steps.
func TestALongChainIsFeasible(t *testing.T) {
	const n = 256
	x := tensor.New(graph.F64, n, n)
	for i := range x.Len() {
		x.SetInt(i, 1)
	}
	if y := evaluate(t, x, `einsum("ij,jk,kl,lm->im", x, x, x, x)`); y.Want.Float(n+1) != n*n*n || y.Tolerance(n+1) != 0 {
		t.Errorf("an element is %v ± %v", y.Want.Float(n+1), y.Tolerance(n+1))
	}
}

func TestOnlyASumThatHasPartsMayGiveAnInfinityForNaN(t *testing.T) {
	x := vector(graph.F32, math.Inf(1), 2, -1)
	for body, want := range map[string]float64{`einsum("i,j->i", x, x)`: math.Inf(1), `einsum("i,i->", x, x - x).reshape(1)`: 0} {
		if y := evaluate(t, x, body); !math.IsNaN(y.Want.Float(0)) || y.Tolerance(0) != want {
			t.Errorf("%s is %v ± %v", body, y.Want.Float(0), y.Tolerance(0))
		}
	}
}

func TestAChainIsHeldAboutAsTightlyAsItsProducts(t *testing.T) {
	const n = 128
	for _, least := range []float64{-1, 0} {
		rng, x := rand.New(rand.NewPCG(3, 4)), tensor.New(graph.F32, n, n)
		for i := range x.Len() {
			x.SetFloat(i, least+(1-least)*rng.Float64())
		}
		chain, products := evaluate(t, x, `einsum("ij,jk,kl,lm,mn->in", x, x, x, x, x)`), evaluate(t, x, "matmul(matmul(matmul(matmul(x, x), x), x), x)")
		for i := range x.Len() {
			if chain.Tolerance(i) > 3*products.Tolerance(i) {
				t.Fatalf("with numbers from %v, element %d may be off by %v, and by %v in pairs", least, i, chain.Tolerance(i), products.Tolerance(i))
			}
		}
	}
}
