package tuner

import (
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
)

func problemOnAVX512(t *testing.T, result string, knobs ...string) *Problem {
	target, err := compiler.ParseTarget("cpu:avx512")
	must(t, err)
	source := "matrix = lambda name, t, cols=64: input(name, t, [64, cols])\noutput('y', " + result + ")"
	loaded, err := Load(t.Context(), []string{workloadFile(t, source)}, Settings{})
	must(t, err)
	problems, err := NewProblems(loaded, target, Limits{Knobs: knobs})
	must(t, err)
	return problems[0]
}

func TestAProductIsHeldToThePeakOfWhatItMultiplies(t *testing.T) {
	const bytes = `matmul(matrix("a", i8).astype(i32), matrix("b", i8).astype(i32))`
	for result, want := range map[string]struct {
		products graph.DType
		pairs    bool
	}{
		`matmul(matrix("a", f32), matrix("b", f32))`:               {graph.F32, false},
		`matmul(matrix("a", bf16), matrix("b", bf16))`:             {graph.BF16, true},
		bytes + ` * matrix("scale", f32)`:                          {},
		`matmul(` + bytes + `.astype(f32), matrix("c", f32, 512))`: {graph.F32, false},
	} {
		if got := problemOnAVX512(t, result).demand(); got.Products != want.products || got.Pairs != want.pairs {
			t.Errorf("%s asks for %+v", result, got)
		}
	}
}

func TestRulingOutWordsHoldsForEveryKernel(t *testing.T) {
	const chain = `matmul(matmul(matrix("a", bf16), matrix("b", bf16)).astype(f32).astype(bf16), matrix("c", bf16))`
	var choices []int
	for _, knob := range problemOnAVX512(t, chain, "lane_k=1").Space.Knobs() {
		if unprefixed(knob.Name) == wordsKnob {
			choices = append(choices, len(knob.Values))
		}
	}
	if !slices.Equal(choices, []int{1, 1}) {
		t.Errorf("the two kernels have %v choices", choices)
	}
}
