package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

func TestGroupsThatAttendAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	scores, tried := slices.Concat(attentionScores, []string{"score + gate[h, i, j]", "where(abs(i - j) < 9, score, -inf)"}), 0
	for seed := range setting("AUTOTUNE_CASES", 96) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 41))
		shape := attentionEnding(scores[seed%len(scores)], runningEndings[seed%len(runningEndings)])
		source := shaped(shape, []string{"f16", "bf16"}[rng.IntN(2)], 12+rng.IntN(70), 26+rng.IntN(180), 16+4*rng.IntN(16))
		g := parse(t, source)
		c := compilerFor(t, g, "cuda:sm_90")
		if _, offered := c.Default()["tensor_cores"]; !offered {
			continue
		}
		s := must(c.Space().Narrow("warp_groups", []space.Value{space.Bool(true)})).Sample(rng)
		if tried++; seed%3 == 0 {
			s = must(c.Complete(parseSchedule("tensor_cores=on,warp_groups=on,thread_x=16,thread_y=16,tile_x=1,tile_y=8,vector=4,split_k=64")))
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed), Special: seed%4 == 1})); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
	if tried < 6 {
		t.Errorf("only %d graphs had 16-bit tensor cores", tried)
	}
}

func TestManyMaskedQueriesHaveTheirValuesProbedOnce(t *testing.T) {
	t.Parallel()
	g := parse(t, shaped(attentionEnding(causal, runningEndings[0]), "f32", 2048, 26, 2))
	c := compilerFor(t, g, "cuda:sm_90")
	for skip, launches := range map[string]int{"on": 2, "off": 1} {
		if got := len(must(c.Lower(parseSchedule("skip_masked=" + skip))).Kernels); got != launches {
			t.Errorf("skip_masked=%s has %d kernels, want %d", skip, got, launches)
		}
	}
	if err := agrees(c, parseSchedule("split_k=16,thread_x=4,vector=4,tile_x=1,thread_y=16,tile_y=1"), probes(t, g, verify.Options{Special: true})); err != nil {
		t.Error(err)
	}
}

func TestCausalBlocksStartWithTheLastRowsOfEachHead(t *testing.T) {
	t.Parallel()
	g := parse(t, shaped(attentionEnding(causal, runningEndings[0]), "f32", 70, 70, 4))
	c, s := compilerFor(t, g, "cuda:sm_90"), parseSchedule("thread_y=16,tile_y=1,block_y=16")
	if text := must(c.Lower(s)).Source; !strings.Contains(text, "= bx & 1;") || !strings.Contains(text, "_block = bx >> 1;") {
		t.Errorf("the heads are not innermost:\n%.3000s", text[strings.Index(text, "__global__"):])
	}
	if err := agrees(c, s, probes(t, g, verify.Options{})[:1]); err != nil {
		t.Error(err)
	}
}

func TestAPipelineDoesNotDrainBetweenTheTapsOfAWindow(t *testing.T) {
	t.Parallel()
	const convolution = `x, w = input("x", %[1]s, [%[2]d + 63, 136]), input("w", %[1]s, [64, %[2]d, 128])
output("y", compute([64, 64], lambda i, f: reduce_sum([%[2]d, 128], lambda r, c: x[i + r, c] * w[f, r, c])))`
	for _, c := range [][2]string{{"f32", "split_k=64,pipeline=3"}, {"bf16", "split_k=64,pipeline=3"}, {"f32", "tf32x3=on,split_k=64,pipeline=2"}} {
		barriers := func(taps int) int64 {
			g := parse(t, fmt.Sprintf(convolution, c[0], taps))
			compiler, s := compilerFor(t, g, "cuda:sm_90"), parseSchedule(c[1]+",block_k=128,block_lead=8")
			if err := agrees(compiler, s, probes(t, g, verify.Options{})[:1]); err != nil {
				t.Error(err)
			}
			return must(compiler.Traffic(s)).Barriers
		}
		if more := barriers(5) - barriers(4); more != 2 {
			t.Errorf("%s: a tap of two runs has %d barriers", c, more)
		}
	}
}
