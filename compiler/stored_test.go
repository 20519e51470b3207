package compiler

import (
	"maps"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

func TestAScheduleForTheGraphAsWrittenGetsThoseKernels(t *testing.T) {
	t.Parallel()
	const image = `x, w = input("x", f32, [2, 9, 7, 8]), input("w", f32, [32, 5, 3, 8])
output("y", compute([2, 5, 5, 32], lambda b, i, j, f: reduce_sum([5, 3, 8], lambda p, q, c: x[b, i + p, j + q, c] * w[f, p, q, c])))`
	attention := func(ending string) string { return shaped(attentionEnding("score", ending), "f32", 16, 40, 8) }
	for _, test := range []struct{ source, target, schedule, want string }{
		{shaped(forces, "f32", 20, 20, 8), "cpu:avx2", "block_y=4,tile_y=2", "  sum\n"},
		{attention(`output("y", matmul(e, v) / total)`), "cpu:avx2", "k2.block_y=4", "kernel 2"},
		{attention(`output("y", matmul(dropout(e / total, p), v))`), "cuda:sm_90", "k2.thread_y=2", "kernel 2"},
		{attention("output('y', matmul(e / total, v))\noutput('lse', top + log(total))"), "cuda:sm_90", "k3.thread_y=2", "kernel 3"},
		{shaped(attentionEnding("score", `output("y", matmul(e / total, v))`), "bf16", 17, 40, 16), "cuda:sm_90", "thread_y=4", "tile 4 x thread 4,"},
		{shaped(filter(0, 5, 1, 1), "f32", 6, 20, 2), "cpu:avx2", "bands=on,tile_y=2", "pointwise"},
		{image, "cuda:sm_90", "block_k=4,block_y=16,combine=grid,thread_y=8,tile_y=1", "<5 -> thread 8"},
	} {
		g := parse(t, test.source)
		c := compilerFor(t, g, test.target)
		complete, err := c.Complete(parseSchedule(test.schedule))
		if err != nil {
			t.Fatalf("%s: %v", test.schedule, err)
		}
		if again := must(c.Complete(complete)); !maps.Equal(again, complete) {
			t.Errorf("%s completes to %s, and then to %s", test.schedule, complete, again)
		}
		asked, advised := must(c.Explain(complete, "transforms")), must(c.Explain(nil, "transforms"))
		if !strings.Contains(asked, test.want) || strings.Contains(advised, test.want) {
			t.Errorf("%s gives\n%s\nand the default\n%s", test.schedule, asked, advised)
		}
		must(c.Lower(complete))
		if err := agrees(c, complete, probes(t, g, verify.Options{})); err != nil {
			t.Error(err)
		}
		if _, err := c.Complete(parseSchedule(test.schedule + ",blok_x=4")); err == nil {
			t.Errorf("%s hides a misspelt knob", test.schedule)
		}
	}
}

func TestAWholeScheduleThatBreaksARuleGetsNoOtherKernels(t *testing.T) {
	c := compilerFor(t, parse(t, shaped(attentionEnding("score", `output("y", matmul(e, v) / total)`), "f64", 8, 27, 7)), "cuda:sm_90")
	s := c.Default()
	maps.Copy(s, parseSchedule("stage_x=off,thread_x=4,thread_y=32,tile_x=12,tile_y=8,split_k=8,unroll=4,vector=2"))
	if _, err := must(c.asWritten()).Complete(s); err != nil {
		t.Fatalf("the kernels as written refuse it too: %v", err)
	}
	if complete, err := c.Complete(s); err == nil {
		t.Errorf("got %s", complete)
	}
}
