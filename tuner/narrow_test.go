package tuner

import (
	"fmt"
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/space"
)

func TestAChosenKnobKeepsItsKernelWhole(t *testing.T) {
	loaded, err := Load(t.Context(), []string{workloadFile(t, `
x = input("x", f32, [4096, 64])
output("y", x - x.mean(axis=0))`)}, Settings{})
	must(t, err)
	target, err := compiler.ParseTarget("cpu:avx2")
	must(t, err)
	for want, cases := range map[string][][]string{
		"[off]":    {{"unroll=1"}, {"UNROLL=1"}},
		"[off on]": {nil, {"registerize=on"}, {"s1.unroll=1,2"}, {"unroll=1", "cut=off,on"}},
	} {
		for _, knobs := range cases {
			problems, err := NewProblems(loaded, target, Limits{Knobs: knobs})
			must(t, err)
			all := problems[0].Space.Knobs()
			cut := all[slices.IndexFunc(all, func(k space.Knob) bool { return k.Name == "cut" })]
			if got := fmt.Sprint(cut.Values); got != want {
				t.Errorf("with %v, cut is %s, want %s", knobs, got, want)
			}
		}
	}
}
