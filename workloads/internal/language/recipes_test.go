package language

import (
	"math"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
	tensors "github.com/autotune/autotune/internal/tensor"
)

func TestARecipeComputesWhatItsNameDoesInNumPy(t *testing.T) {
	x := []float64{0.5, 2.5, -1.5, 1.5, 0, -2.75}
	each := func(f func(float64) float64) (y []float64) {
		for _, element := range x {
			y = append(y, f(element))
		}
		return y
	}
	wanted := map[string][]float64{
		"ceil": each(math.Ceil), "round": each(math.RoundToEven), "exp2": each(math.Exp2), "log2": each(math.Log2), "log10": each(math.Log10),
		"log1p": each(math.Log1p), "expm1": each(math.Expm1), "tan": each(math.Tan), "sign": {1, 1, -1, 1, 0, -1}, "isnan": {0, 0, 0, 0, 0, 0}, "isinf": {0, 0, 0, 0, 0, 0},
		"std": {1.632993, 1.759893}, "any": {1, 1}, "all": {1, 0}, "cumsum": {0.5, 3, 1.5, 1.5, 1.5, -1.25}, "argmax": {1, 0}, "argmin": {2, 2},
		"concatenate": slices.Concat(x[:3], x[:3], x[3:], x[3:]),
	}
	for name := range recipes {
		calls := []string{"x." + name + "()"}
		if starlark.Universe[name] == nil {
			calls = append(calls, name+"(x)")
		}
		for _, call := range calls {
			_, err := run("y = "+call, nil)
			if err == nil {
				t.Fatalf("%s exists", call)
			}
			_, recipe, _ := strings.Cut(err.Error(), ", write ")
			g, err := run(`output("y", `+recipe+")", nil)
			if err != nil {
				t.Fatalf("%s: %v", call, err)
			}
			inputs := []*tensors.Tensor{tensors.Of(graph.F32, []int64{2, 3}, x...)}
			for _, other := range g.Inputs()[1:] {
				inputs = append(inputs, tensors.For(g, other))
			}
			result, err := reference.Evaluate(t.Context(), g, reference.Args{Inputs: inputs})
			if err != nil {
				t.Fatal(err)
			}
			near := func(a, b float64) bool { return a == b || math.Abs(a-b) < 1e-5 || math.IsNaN(a) && math.IsNaN(b) }
			if got := result.Outputs[0].Want.Floats(); !slices.EqualFunc(got, wanted[name], near) {
				t.Errorf("%s gives %v, want %v", recipe, got, wanted[name])
			}
		}
	}
}
