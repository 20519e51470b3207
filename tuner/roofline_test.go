package tuner

import (
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
)

func TestAProductIsHeldToThePeakOfWhatItMultiplies(t *testing.T) {
	target, err := compiler.ParseTarget("cpu:avx512")
	must(t, err)
	for factor, want := range map[string]struct {
		products graph.DType
		pairs    bool
	}{"f32, [64, 64])": {graph.F32, false}, "bf16, [64, 64])": {graph.F32, true}, "i8, [64, 64]).astype(i32)": {}} {
		source := `output("y", matmul(input("a", ` + factor + `, input("b", ` + factor + `) * input("scale", f32, [64]))`
		loaded, err := Load(t.Context(), []string{workloadFile(t, source)}, Settings{})
		must(t, err)
		problems, err := NewProblems(loaded, target, Limits{})
		must(t, err)
		if got := problems[0].demand(); got.Products != want.products || got.Pairs != want.pairs {
			t.Errorf("%s asks for %+v", source, got)
		}
	}
}
