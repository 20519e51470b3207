package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

const (
	columnSoftmax = `x = input("x", t, [m, k, n])
e = exp(x - x.max(axis=1, keepdims=True))
output("y", e / e.sum(axis=1, keepdims=True))`
	weightedColumns = `output("y", (exp(input("w", t, [m, k, 1])) * input("v", t, [m, k, n])).sum(axis=1))`
)

func TestColumnKnobsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	kinds := []struct{ knob, shape string }{
		{"streams", `output("y", input("x", t, [m, k, n]).sum(axis=1))`},
		{"streams", `output("y", input("x", t, [3, m, k, n]).max(axis=(0, 2)))`},
		{"streams", `output("y", matmul(input("a", t, [m, k]), input("b", t, [k, n + 256])))`},
		{"streams", weightedColumns},
		{"stage_y", weightedColumns},
		{"stage_y", `w, v = tanh(input("w", t, [k, 1, 3, 1])), input("v", t, [k, m, 3, n])
output("y", (w * v).sum(axis=(0, 2)))
output("z", (v + sigmoid(w)).max(axis=(0, 2)))`},
		{"keep", columnSoftmax},
		{"keep", `x = input("x", t, [k, m + n])
s = sin(x)
output("y", s - s.mean(axis=0, keepdims=True), alias=x)`},
	}
	count, exercised := setting("AUTOTUNE_CASES", 80)/2, 0
	for seed := range count {
		rng, kind := rand.New(rand.NewPCG(uint64(seed), 10)), kinds[seed%len(kinds)]
		source := shaped(kind.shape, []string{"f32", "bf16", "f64"}[rng.IntN(3)], 1+rng.IntN(5), 8+rng.IntN(60), 5+rng.IntN(60))
		g, o := parse(t, source), options(cpuTargets[rng.IntN(3)])
		o.Symbolic = rng.IntN(6) == 0
		c := must(New(g, o))
		s := oddSchedule(c, rng)
		if _, offered := s[kind.knob]; offered {
			s[kind.knob] = space.Bool(true)
			exercised++
		}
		if _, offered := s["split_k"]; offered && rng.IntN(2) == 0 {
			s["split_k"] = s["unroll"]
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})); err != nil {
			t.Fatalf("case %d on %s, symbolic %v: %v\n%s", seed, o.Target, o.Symbolic, err, source)
		}
	}
	if exercised < count*3/4 {
		t.Errorf("only %d of %d cases had their knob", exercised, count)
	}
}

func TestEachStreamDownColumnsGoesOnFromWhereItWas(t *testing.T) {
	c := compilerFor(t, builtin(t, "colsum", map[string]string{"rows": "12", "cols": "16"}), "cpu:avx2")
	for _, run := range []string{"split_k=4", "split_k=16"} {
		var rows []int64
		trace(c, run+",streams=on,unroll=4,thread_x=16,vector=16,block_k=16", func(s ir.Stmt, value func(*ir.Expr) int64) {
			ir.WalkExprs([]ir.Stmt{s}, func(e *ir.Expr) bool {
				if e.Op == ir.Load && e.Buffer.Name == "x" {
					rows = append(rows, value(e.Args[0])/16)
				}
				return true
			})
		})
		if want := []int64{0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11}; !slices.Equal(rows, want) {
			t.Errorf("%s reads the rows %v, want %v", run, rows, want)
		}
	}
}

func TestAShortLastRunIsChosenOutsideTheTiles(t *testing.T) {
	c := compilerFor(t, builtin(t, "matmul", map[string]string{"m": "4", "k": "4097", "n": "512"}), "cpu:avx2")
	source := must(c.Lower(nil)).Source
	if outside, _, _ := strings.Cut(source, "for (int j_step"); !strings.Contains(outside, "if (k_chunk < 512)") || strings.Contains(source, "k_step") {
		t.Errorf("the kernel is\n%s", source)
	}
}

func TestColumnsWorkOutEachExponentialOnceAndInVectors(t *testing.T) {
	for _, shape := range []string{columnSoftmax, weightedColumns} {
		c := compilerFor(t, parse(t, shaped(shape, "f32", 8, 64, 64)), "cpu:avx2")
		_, kernel, _ := strings.Cut(must(c.Lower(parseSchedule("thread_x=8,unroll=1"))).Source, "task_of_")
		if strings.Count(kernel, "exp_f32x8(")+strings.Count(kernel, "decay_f32x8(") != 1 || strings.Contains(kernel, "expf") {
			t.Errorf("%s\ngives\n%s", shape, kernel)
		}
	}
}

func TestAnOmittedSwitchGivesWayToTheGivenKnobs(t *testing.T) {
	for _, test := range []struct{ knob, source, schedule string }{
		{"keep", shaped(columnSoftmax, "f32", 1, 4096, 1024), "thread_x=2048,block_x=4096,unroll=1"},
		{"stage_y", shaped(weightedColumns, "f32", 256, 64, 1<<14), "thread_x=64,block_x=64,block_y=256,split_k=16384,block_k=16384,unroll=1"},
	} {
		c := compilerFor(t, parse(t, test.source), "cpu:avx2")
		s, err := c.Complete(parseSchedule(test.schedule))
		if err != nil || s[test.knob].Bool() || !c.Default()[test.knob].Bool() {
			t.Errorf("%s becomes %s from the default %s: %v", test.schedule, s, c.Default(), err)
		}
		if _, err := c.Complete(parseSchedule(fmt.Sprintf("%s,%s=on", test.schedule, test.knob))); err == nil {
			t.Errorf("%s has room for %s=on", test.schedule, test.knob)
		}
	}
}

func TestNoScheduleInTheSpaceSumsAMillionRowsInTurn(t *testing.T) {
	c := compilerFor(t, builtin(t, "colsum", map[string]string{"rows": "1000000", "cols": "16"}), "cpu:avx2")
	for _, s := range samples(c, 0, 50) {
		if s["block_k"].Int() > 4096 {
			t.Fatalf("the space has %s", s)
		}
	}
	if _, err := c.Space().Narrow("block_k", []space.Value{space.Int(1 << 20)}); err != nil {
		t.Errorf("a user cannot ask for it either: %v", err)
	}
}
