package compiler

import (
	"maps"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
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
	if _, err := must(c.AsWritten()).Complete(s); err != nil {
		t.Fatalf("the kernels as written refuse it too: %v", err)
	}
	if complete, err := c.Complete(s); err == nil {
		t.Errorf("got %s", complete)
	}
}

func TestTheSchedulesOfEveryTierStayLegal(t *testing.T) {
	t.Parallel()
	const filtered = `x, w = pad(input("x", f32, [4, 14, 14]), [(0, 0), (1, 1), (1, 1)]), input("w", f32, [4, 3, 3])
h = compute([4, 14, 14], lambda c, i, j: reduce_sum([3, 3], lambda r, s: x[c, i + r, j + s] * w[c, r, s])).reshape(4, 196)
output("y", compute([4, 196], lambda r, i: reduce_sum([196], lambda j: where(j <= i, h[r, j], 0))))`
	const grouped = `x, w = input("x", f32, [2, 32, 15, 15]), input("w", f32, [64, 16, 3, 3])
output("y", compute([2, 64, 7, 7], lambda b, f, i, j: reduce_sum([16, 3, 3], lambda c, r, s: x[b, f // 32 * 16 + c, 2 * i + r, 2 * j + s] * w[f, c, r, s])))`
	scan := shaped(scanOf(scans[0], "[0, 1]")+`output("y", y)`, "f32", 2, 1024, 0)
	for _, test := range []struct{ source, target, schedule string }{
		{scan, "cuda:sm_90", "k2.block_k=16,k3.thread_y=2"},
		{filtered, "cpu:avx2", "bands=on,tile_y=2,k3.unroll=2"},
		{grouped, "cuda:sm_90", "block_x=16,combine=grid,thread_x=8,tile_x=1,vector=1,block_k=16"},
	} {
		g := parse(t, test.source)
		c := compilerFor(t, g, test.target)
		chosen, err := c.choose(parseSchedule(test.schedule))
		if err != nil || chosen.by.fused.Tier != fuse.Algebra {
			t.Fatalf("%s does not get the kernels that it was written for: %v", test.schedule, err)
		}
		if err := agrees(c, chosen.schedule, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Error(err)
		}
		for plain := range c.Plainer() {
			for _, s := range samples(plain, 0, 10) {
				if _, err := c.Complete(s); err != nil {
					t.Errorf("%s: %v", s, err)
				}
			}
		}
	}
}

func TestAWholeScheduleOfAPlainerTierKeepsItsKernelsThoughItFitsTheNewOnes(t *testing.T) {
	t.Parallel()
	const scaled = `output("y", input("x", t, [m, n]) * input("gain", t, [n]))`
	for _, test := range []struct{ source, target, schedule, want string }{
		{shaped(scaled, "f16", 8192, 7, 0), "cuda:sm_90",
			"block_x=8,block_y=32,grid_stride=off,registerize=on,thread_x=8,thread_y=32,tile_y=1,unroll=1,vector=1", "<7 -> thread 8"},
		{shaped(fewColumns[0], "f32", 512, 4096, 3), "cuda:sm_90",
			"block_k=1024,block_x=4,combine=launch,grid_stride=off,registerize=on,thread_k=32,thread_x=4,tile_x=1,unroll=4,vector=1", "<2097152"},
	} {
		c, s := compilerFor(t, parse(t, test.source), test.target), parseSchedule(test.schedule)
		if _, err := c.chooseOwn(s); err != nil {
			t.Fatalf("%s does not fit the new kernels: %v", s, err)
		}
		complete := must(c.Complete(s))
		for _, given := range []space.Schedule{s, complete} {
			if got := must(c.Explain(given, "transforms")); !strings.Contains(got, test.want) {
				t.Errorf("%s gives\n%s", given, got)
			}
		}
		if got := must(c.Explain(parseSchedule("registerize=off,unroll=2"), "transforms")); strings.Contains(got, test.want) {
			t.Errorf("a partial schedule gives\n%s", got)
		}
	}
}
