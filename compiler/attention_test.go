package compiler

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// attentionEnding has m queries and n keys of k elements. The ending has the weights e, their rows' top and total, and the values v.
func attentionEnding(score, ending string) string {
	return `q, keys, v = input("q", t, [2, m, k]), input("keys", t, [2, n, k]), input("v", t, [2, n, 9])
gate, sink, p = input("gate", t, [2, m, n]), input("sink", t, [2, 1, 1]), scalar("p", f32, 0.25)
product = matmul(q, keys.transpose(0, 2, 1))
s = compute([2, m, n], lambda h, i, j: ` + strings.ReplaceAll(score, "score", "product[h, i, j]") + `)
top = s.max(axis=-1, keepdims=True)
e = exp(s - top)
total = e.sum(axis=-1, keepdims=True)
def dropout(w, p):
    return where(rand([2, m, n]) < p, 0, w / (1 - p))
def each(f):
    return compute([2, m, n], f)
` + ending
}

var runningEndings = []string{
	`output("y", matmul(e, v) / total)`,
	`output("y", matmul(e * (1 / total), v))`,
	`output("y", matmul(e, v))`,
	`output("y", matmul(e / (total + 1e-6), v) * top)`,
	`output("y", matmul(e / (total + exp(sink - top)), v))`,
	`output("y", matmul(dropout(e / total, p), v))`,
	`output("y", matmul(dropout(e, 0.97), v) / total)`,
	`output("y", matmul(dropout(e, 0.97), v))`,
	`output("y", matmul(e / total * (rand([2, m, n]) > p) / (1 - p), v))`,
	`output("y", matmul(e / total * gate, v))`,
	"w = e / total\noutput('y', matmul(each(lambda h, i, j: where(j < i - 3, w[h, i, j], 0)), v))",
	`output("y", compute([2, m, 9], lambda h, i, c: reduce_sum([n], lambda j: e[h, i, j] * v[h, j, c] / total[h, i, 0])))`,
	"output('lse', top + log(total))\noutput('y', matmul(e / total, v))",
	"output('y', matmul(e, v) / total)\noutput('z', matmul(e, keys) / total)\noutput('top', top.reshape(2 * m))",
	`output("y", matmul(matmul(e, v) / total, input("w", t, [9, 7])))`,
	"r = input('r', t, [2, m, 9])\noutput('y', matmul(e * r.max(axis=-1, keepdims=True), v) / total + r, alias=r)",
}

// The last score masks whole rows, whose weights are NaN as written.
var attentionScores = []string{"score * 0.5", causal, "where(j < i - 3, score, -inf)"}

func TestEverySpellingOfAttentionAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 12))
		shape := attentionEnding(attentionScores[seed%len(attentionScores)], runningEndings[seed%len(runningEndings)])
		source := shaped(shape, []string{"f32", "f32", "f16", "f64"}[rng.IntN(4)], 8+rng.IntN(14), 26+rng.IntN(20), 5+rng.IntN(5))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: true}, func(c *Compiler, s space.Schedule) space.Schedule {
			if shorter, err := c.Complete(withKnob(s, "split_k", space.Int(8))); err == nil && rng.IntN(4) > 0 {
				s = shorter
			}
			if _, offered := s["block_k"]; offered {
				s["block_k"] = space.Int([]int64{8, 16, 64}[rng.IntN(3)])
			}
			return s
		})
	}
}

func withKnob(s space.Schedule, name string, value space.Value) space.Schedule {
	s = maps.Clone(s)
	s[name] = value
	return s
}

func storesScores(t *testing.T, ending string) bool {
	const m, n = 64, 96
	c := compilerFor(t, parse(t, shaped(attentionEnding("score", ending), "f32", m, n, 16)), "cpu:avx2")
	return slices.ContainsFunc(c.fused.Temporaries, func(b *ir.Buffer) bool { return c.fused.Bytes(b) >= 2*m*n*4 })
}

func TestNoSpellingOfAttentionStoresItsScores(t *testing.T) {
	for _, ending := range runningEndings {
		if storesScores(t, ending) {
			t.Errorf("the scores are stored for %s", ending)
		}
	}
}

func TestScoresThatAreNeededAnywayAreComputedOnce(t *testing.T) {
	for _, ending := range []string{
		"output('y', matmul(e / total, v))\noutput('weights', e / total)",
		`output("y", matmul((e / total).astype(f16), v))`,
		`output("y", matmul(e / total * s, v))`,
		`output("y", matmul(dropout(e, p) / total, v))`,
	} {
		g := parse(t, shaped(attentionEnding("score", ending), "f32", 12, 30, 9))
		if flops := compilerFor(t, g, "cpu:avx2").Work().Flops; flops != 2*2*2*12*30*9 || !storesScores(t, ending) {
			t.Errorf("%d operations for %s", flops, ending)
		}
		checkSamples(t, g, 0, verify.Options{Special: true})
	}
}

func TestMaskedScoresAreSkippedOnlyIfTheirWeightsStayZero(t *testing.T) {
	for ending, want := range map[string]bool{
		`output("y", matmul(dropout(e / total, p), v))`:            true,
		`output("y", matmul(e * (gate > 0), v) / total)`:           true,
		`output("y", matmul(e / total * gate, v))`:                 false,
		`output("y", matmul(e / total / (gate > 0).astype(t), v))`: false,
	} {
		if _, offered := compilerFor(t, parse(t, shaped(attentionEnding(causal, ending), "f32", 64, 64, 16)), "cpu:avx2").Default()["skip_masked"]; offered != want {
			t.Errorf("skip_masked is offered for %s: %v", ending, offered)
		}
	}
}

func TestCausalAttentionWithDropoutSweepsOnlyScoresThatItComputed(t *testing.T) {
	g := parse(t, shaped(attentionEnding(causal, `output("y", matmul(dropout(e / total, p), v))`), "f32", 20, 128, 8))
	lowered(t, g, "cpu:avx2", "")
}

func TestAFewQueriesShareTheirKeysAmongBlocks(t *testing.T) {
	g := parse(t, shaped(attentionEnding("where(j < 5000, score, -inf)", runningEndings[0]), "f32", 4, 8192, 16))
	p := must(compilerFor(t, g, "cuda:sm_90").Lower(nil))
	if blocks := must(p.Plan(nil))[0].Grid[0]; blocks < 32 {
		t.Errorf("%d blocks read all the keys", blocks)
	}
}

func TestAttentionMayAttendToAnother(t *testing.T) {
	const attend = `x = input("x", f32, [12, 8])
def attend(q, k, bias):
    s = matmul(q, k.T) + bias
    e = exp(s - s.max(axis=-1, keepdims=True))
    total = e.sum(axis=-1, keepdims=True)
    return matmul(e, k) / total, total
y, total = attend(x, x, 0)
`
	for second, kernels := range map[string]int{"attend(y, y, 0)": 2, "attend(x, y + x, 0)": 2, "attend(y, x, log(total))": 4} {
		g := parse(t, attend+"output('y', "+second+"[0])")
		if got := len(must(compilerFor(t, g, "cpu:avx2").Lower(nil)).Kernels); got != kernels {
			t.Errorf("%s takes %d kernels, want %d", second, got, kernels)
		}
		checkSamples(t, g, 1, verify.Options{})
	}
}

func TestShortRunsOfScoresHaveTheirRowsWeighedTogether(t *testing.T) {
	for keys, want := range map[int]bool{49: true, 1024: false} {
		c := compilerFor(t, parse(t, shaped(attentionEnding("score", runningEndings[0]), "f32", 300, keys, 32)), "cpu:avx512")
		if got := strings.Contains(must(c.Explain(nil, "loops")), "private greatest: f32[16, 1]"); got != want {
			t.Errorf("with %d keys, 16 rows have their maxima in one vector: %v", keys, got)
		}
	}
}
