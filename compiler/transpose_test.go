package compiler

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

func TestTransposesInStripsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	count, exercised := setting("AUTOTUNE_CASES", 80)/5, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 9))
		source := shaped(transposeShapes[seed%2], []string{"f32", "bf16", "f64", "u8"}[rng.IntN(4)], 8+rng.IntN(20), 70+rng.IntN(70), rng.IntN(20))
		g, o := parse(t, source), options("cpu:avx512")
		o.Symbolic = rng.IntN(6) == 0
		c := must(New(g, o))
		s := oddSchedule(c, rng)
		s["stage_x"], s["block_x"], s["block_y"] = space.Bool(true), space.Int(int64(1+rng.IntN(64))), space.Int(int64(40+rng.IntN(100)))
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Fatalf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
		if strings.Contains(must(c.Lower(s)).Source, "strip") {
			exercised++
		}
	}
	if exercised < count/2 {
		t.Errorf("only %d of %d cases had strips", exercised, count)
	}
}

func TestSkewedTransposesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	count, exercised := setting("AUTOTUNE_CASES", 80)/4, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 10))
		source := shaped(transposeShapes[seed%2], []string{"f32", "bf16", "f64", "u8"}[rng.IntN(4)], 60+rng.IntN(40), 3+rng.IntN(40), 10+rng.IntN(60))
		g, o := parse(t, source), options(cpuTargets[rng.IntN(3)])
		o.Symbolic = rng.IntN(6) == 0
		c := must(New(g, o))
		s := parseSchedule(fmt.Sprintf("stream=on,tile_y=1,block_x=%d,block_y=%d,unroll=%d", 32<<rng.IntN(2), 1+rng.IntN(40), 1+rng.IntN(2)))
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Fatalf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
		if k := c.kernels[0]; k.plan.Skew(must(c.choose(s)).configs[0]) > 0 {
			exercised++
		}
	}
	if exercised < count/2 {
		t.Errorf("only %d of %d cases were skewed", exercised, count)
	}
}

func TestOnlyTheEndsOfATransposedRowAreMasked(t *testing.T) {
	source := must(compilerFor(t, builtin(t, "transpose", map[string]string{"rows": "4093", "cols": "1021"}), "cpu:avx2").Lower(nil)).Source
	if !regexp.MustCompile(`if \(j_block == 0\) \{\s+for \(int edge`).MatchString(source) || !strings.Contains(source, "aligned + 128") {
		t.Errorf("tasks do not meet where cache lines do:\n%s", source)
	}
}

func TestStripsPrefetchEachLaterLineOnceAndInRuns(t *testing.T) {
	const rows, cols, window = 96, 512, 256
	c := compilerFor(t, builtin(t, "transpose", map[string]string{"rows": fmt.Sprint(rows), "cols": fmt.Sprint(cols)}), "cpu:avx512")
	var want []int64
	for number := int64(1); number <= rows/32*cols/window; number++ {
		for line := range int64(32 * window / 16) {
			row, col := number/2*32+line/(window/16), number%2*window+line%(window/16)*16
			want = append(want, (row*cols+col)/16)
		}
	}
	if got := prefetched(c, "block_x=32,thread_x=32,block_y=512,prefetch=1024", "x"); !slices.Equal(got, want) {
		t.Errorf("the lines are\n%v, want\n%v", got, want)
	}
}
