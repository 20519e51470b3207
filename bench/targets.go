package main

import (
	"fmt"
	"slices"
	"strings"
)

// A target bounds a figure in each of some rows, or its geometric mean over them.
type target struct {
	what         string
	applies      func(*row) bool
	figure       func(*row) float64
	spell        func(float64) string
	bound        float64
	atMost, mean bool
}

func everyRow(*row) bool      { return true }
func memoryBound(r *row) bool { return !r.Ours.Work.ComputeBound }
func hasPlain(r *row) bool    { return len(plainFilesOf(r.Workload)) > 0 }
func hasAwkward(r *row) bool  { return awkwardSizes[r.Workload] != nil }

func labelled(labels ...string) func(*row) bool {
	return func(r *row) bool { return slices.Contains(labels, r.label()) }
}

var (
	accuracy = target{what: "error, over PyTorch's", applies: everyRow, figure: (*row).errorRatio, spell: times, bound: 4, atMost: true}
	slowest  = target{what: "least speed-up over the faster PyTorch", applies: everyRow, figure: (*row).overBothTorches, spell: times, bound: 0.95}
)

var targets = map[string][]target{
	"cpu": {
		{what: "speed-up over the plain loops", applies: hasPlain, figure: (*row).overPlain, spell: times, bound: 1},
		{what: "the same for matmul, softmax and bias_gelu", applies: labelled("matmul", "softmax", "bias_gelu"), figure: (*row).overPlain, spell: times, bound: 5},
		{what: "mean speed-up over the faster PyTorch", applies: everyRow, figure: (*row).overBothTorches, spell: times, bound: 1.8, mean: true},
		slowest,
		{what: "matmul, linear_relu and conv2d over the vendor library", applies: labelled("matmul", "linear_relu", "conv2d"), figure: (*row).overEager, spell: times, bound: 0.95},
		{what: "memory-bound workloads' share of the limit", applies: memoryBound, figure: (*row).ofLimit, spell: percent, bound: 0.9},
		{what: "awkward sizes' share of the round size's rate", applies: hasAwkward, figure: (*row).awkwardShare, spell: percent, bound: 0.85},
		accuracy,
		{what: "the tuner's own share of a run", applies: everyRow, figure: (*row).ownShare, spell: percent, bound: 0.05, atMost: true},
		{what: "its memory beside the tensors, in MB", applies: everyRow, figure: (*row).ownMegabytes, spell: number, bound: 200, atMost: true},
	},
	"gpu": {
		{what: "memory-bound workloads' share of copy bandwidth", applies: memoryBound, figure: (*row).ofLimit, spell: percent, bound: 0.9},
		{what: "mean speed-up over the faster PyTorch", applies: everyRow, figure: (*row).overBothTorches, spell: times, bound: 1.2, mean: true},
		{what: "f32 matmul over cuBLAS, TF32 off", applies: labelled("matmul"), figure: (*row).overEager, spell: times, bound: 0.9},
		{what: "bf16 matmul over cuBLAS", applies: labelled("matmul bf16"), figure: (*row).overEager, spell: times, bound: 0.6},
		accuracy,
	},
	"graphs": {slowest, accuracy},
}

type verdict struct {
	Target string `json:"target"`
	Bound  string `json:"bound"`
	// Measured is the mean, or the worst row's figure.
	Measured string `json:"measured"`
	Result   string `json:"result"`
	// Short lists the rows that miss the bound.
	Short []string `json:"short,omitempty"`
}

func judge(s *section) (verdicts []verdict) {
	for _, t := range targets[s.Suite] {
		verdicts = append(verdicts, t.judge(s.Rows))
	}
	return verdicts
}

func (t target) worse(a, b float64) bool { return t.atMost && a > b || !t.atMost && a < b }

func (t target) judge(all []*row) verdict {
	v := verdict{Target: t.what, Bound: "at least " + t.spell(t.bound), Result: "met"}
	if t.atMost {
		v.Bound = strings.Replace(v.Bound, "least", "most", 1)
	}
	rows := slices.DeleteFunc(slices.Clone(all), func(r *row) bool { return !t.applies(r) })
	measured, count := unknown, 0
	for _, r := range rows {
		x := t.figure(r)
		if !known(x) {
			continue
		}
		if count++; count == 1 || t.worse(x, measured) {
			measured = x
		}
		if !t.mean && t.worse(x, t.bound) {
			v.Short = append(v.Short, r.label()+" "+t.spell(x))
		}
	}
	if t.mean {
		measured = geometricMean(rows, t.figure)
	}
	v.Measured = t.spell(measured)
	switch {
	case count == 0:
		v.Result = "not measured"
		return v
	case t.worse(measured, t.bound):
		v.Result = "MISSED"
	case count < len(rows):
		v.Result = "incomplete"
	}
	v.Result += fmt.Sprintf(" (%d of %d measured)", count, len(rows))
	return v
}
