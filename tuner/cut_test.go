package tuner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/space"
)

func centredColumns(t *testing.T, rows string) []*Workload {
	loaded, err := Load(t.Context(), []string{workloadFile(t, `
x = input("x", f32, [size("rows", 1), size("cols", 64)])
output("y", x - x.mean(axis=0))`)}, Settings{Set: map[string]string{"rows": rows}})
	must(t, err)
	return loaded
}

func TestTrialsCountThoughTheyLackALaterKnob(t *testing.T) {
	for _, stored := range []int64{20, mostReplayed} { // read whole, and as a digest
		d, _ := largeStudy(t, stored, stored)
		for knob, count := range map[string]int{"late=1": 2 * int(stored), "late=2": 0} {
			p := d.problem("p", tiles(stored), registerize, space.Knob{Name: "late", Values: ints(1, 2)})
			must(t, narrow([]*Problem{p}, []string{knob}))
			if resumed := d.resumed(Options{}, p); resumed.count != count || count > 0 && len(resumed.leaders) == 0 {
				t.Errorf("%s: counted %d trials for %d, with %d leaders", knob, resumed.count, count, len(resumed.leaders))
			}
		}
	}
}

func TestAWarmStartCrossesTheSizeAtWhichACutIsOffered(t *testing.T) {
	for _, sizes := range [][]string{{"2000", "2100"}, {"2100", "2000"}} {
		d := newScript(t)
		var last Outcome
		for _, rows := range sizes {
			problems, err := NewProblems(centredColumns(t, rows), d.info.Target, Limits{})
			must(t, err)
			problems[0].Candidates = d
			d.seconds = func(space.Schedule) float64 { return 1e-3 }
			last = d.tune(Options{Trials: 3}, problems...)
		}
		if len(last.WarmStart) != 1 {
			t.Errorf("rows %v: a warm start from %v", sizes, last.WarmStart)
		}
	}
}

func TestAPriorIsCompletedForTheProblemThatItSteers(t *testing.T) {
	target, err := compiler.ParseTarget("cpu:avx2")
	must(t, err)
	problems, err := NewProblems(centredColumns(t, "4096"), target, Limits{})
	must(t, err)
	results := []space.Result{{Schedule: space.Schedule{"unroll": space.Int(2), "gone": space.Int(1)}}}
	problems[0].adopt(results)
	if s := results[0].Schedule; problems[0].Space.Check(s) != nil || s["unroll"].Int() != 2 {
		t.Errorf("it became %s", s)
	}
}

func TestACheckRunsBothSidesOfACutAtReducedSizes(t *testing.T) {
	target, err := compiler.ParseTarget("cpu:neon")
	must(t, err)
	w := centredColumns(t, "400000")[0]
	c := newChecker(w, CheckOptions{Target: target, Samples: 20})
	_, schedules, err := c.schedules(centredColumns(t, "37")[0], target)
	must(t, err)
	if cuts := len(slices.DeleteFunc(schedules, func(s space.Schedule) bool { return !s["cut"].Bool() })); cuts < 4 || cuts > 15 {
		t.Errorf("%d of 20 schedules are cut", cuts)
	}
}

func TestAChosenKnobKeepsItsKernelWhole(t *testing.T) {
	loaded := centredColumns(t, "4096")
	target, err := compiler.ParseTarget("cpu:avx2")
	must(t, err)
	for want, cases := range map[string][][]string{
		"[off]":    {{"unroll=1"}, {"UNROLL=1"}},
		"[off on]": {nil, {"registerize=on"}, {"s1.unroll=1,2"}, {"unroll=1", "cut=off,on"}, {"unroll=1,2", "s1.unroll=1,2"}},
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

func TestAChosenKnobRulesOutWholeRows(t *testing.T) {
	loaded, err := Load(t.Context(), []string{workloadFile(t, `output("y", input("x", f32, [4096, 10]).sum(axis=1))`)}, Settings{})
	must(t, err)
	target, err := compiler.ParseTarget("cpu:avx2")
	must(t, err)
	for knob, want := range map[string]string{"unroll=1": "[off]", "rows.prefetch=0,4096": "[off on]", "registerize=on": "[off on]"} {
		problems, err := NewProblems(loaded, target, Limits{Knobs: []string{knob}})
		must(t, err)
		all := problems[0].Space.Knobs()
		if got := fmt.Sprint(all[slices.IndexFunc(all, func(k space.Knob) bool { return k.Name == rowsKnob })].Values); got != want {
			t.Errorf("with %s, %s is %s, want %s", knob, rowsKnob, got, want)
		}
	}
}

func TestAKnobOfTheGraphAsWrittenSearchesThoseKernels(t *testing.T) {
	loaded, err := Load(t.Context(), []string{workloadFile(t, `q, k, v = [input(name, f32, [2, 64, 16]) for name in ["q", "k", "v"]]
s = einsum("hid,hjd->hij", q, k)
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e, v) / e.sum(axis=-1, keepdims=True))`)}, Settings{})
	must(t, err)
	target, err := compiler.ParseTarget("cpu:avx2")
	must(t, err)
	for knob, several := range map[string]bool{"block_y=8": false, "k2.block_y=8": true} {
		problems, err := NewProblems(loaded, target, Limits{Knobs: []string{knob}})
		must(t, err)
		p := problems[0]
		s := p.Space.Sample(rand.New(rand.NewPCG(1, 1)))
		program, err := p.Candidates.Lower(s)
		if must(t, err); len(program.Kernels) > 1 != several || p.asWritten != several || p.Candidates.(*compiler.Compiler).Features(s) == nil {
			t.Errorf("%s: %d kernels, or no features, for %s", knob, len(program.Kernels), s)
		}
	}
}

func TestValuesThatSuitOnlyPlainerKernelsSearchThose(t *testing.T) {
	loaded, err := Load(t.Context(), []string{workloadFile(t, `x, w = input("x", f32, [16, 15, 15]), input("w", f32, [64, 16, 3, 3])
output("y", compute([64, 7, 7], lambda f, i, j: reduce_sum([16, 3, 3], lambda c, r, s: x[c, 2 * i + r, 2 * j + s] * w[f, c, r, s])))`)}, Settings{})
	must(t, err)
	target, err := compiler.ParseTarget("cpu:avx2")
	must(t, err)
	for block, plainer := range map[string]bool{"block_x=8": true, "block_x=64": false} {
		problems, err := NewProblems(loaded, target, Limits{Knobs: []string{block, "thread_x=16"}})
		if must(t, err); problems[0].asWritten != plainer {
			t.Errorf("%s selects plainer kernels: %v", block, !plainer)
		}
	}
}

func TestAChoiceOfArithmeticNeverSelectsTheGraphAsWritten(t *testing.T) {
	// The product is the second kernel as written, and the third after a transpose.
	loaded, err := Load(t.Context(), []string{workloadFile(t, `r = input("r", f32, [128, 128])
output("s", (r * r.T).sum(axis=1))
output("y", matmul(input("a", bf16, [32, 32]), input("b", bf16, [32, 32])))`)}, Settings{})
	must(t, err)
	target, err := compiler.ParseTarget("cpu:avx512")
	must(t, err)
	if _, err := NewProblems(loaded, target, Limits{Knobs: []string{"k2.lane_k=1"}}); err == nil || !strings.Contains(err.Error(), "k3.lane_k") {
		t.Errorf("got %v", err)
	}
}

func TestSearchingTheGraphAsWrittenIsAnnounced(t *testing.T) {
	for _, asWritten := range []bool{false, true} {
		d, said := newScript(t), ""
		p := d.problem("p", tiles(3))
		p.asWritten = asWritten
		_, err := Tune(t.Context(), d.db, d, []*Problem{p}, Options{Trials: 1, Notify: func(message string) { said += message }})
		if must(t, err); strings.Contains(said, "as written") != asWritten {
			t.Errorf("as written %v: the user was told %q", asWritten, said)
		}
	}
}

func TestRulingOutHalvesHoldsForEveryKernel(t *testing.T) {
	loaded, err := Load(t.Context(), []string{workloadFile(t, `a, b, c = [input(name, f32, [64, 64]) for name in ["a", "b", "c"]]
output("y", matmul(matmul(a, b), c))`)}, Settings{})
	must(t, err)
	target, err := compiler.ParseTarget("cuda:sm_90")
	must(t, err)
	problems, err := NewProblems(loaded, target, Limits{Knobs: []string{"tf32x3=off"}})
	must(t, err)
	var values []space.Value
	for _, knob := range problems[0].Space.Knobs() {
		if strings.HasSuffix(knob.Name, "tf32x3") {
			values = append(values, knob.Values...)
		}
	}
	if !slices.Equal(values, []space.Value{space.Bool(false), space.Bool(false)}) {
		t.Errorf("the two kernels may take %v", values)
	}
}
