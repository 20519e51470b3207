package compiler

import (
	"math/rand/v2"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

const (
	scaled    = `output("y", input("x", t, [m, n]) * 2)`
	biased    = `output("y", input("x", t, [m, n]) + input("bias", t, [n]))`
	butterfly = `a, b = input("a", t, [m, n]), input("b", t, [m, n])
output("sum", a + b)
output("gap", a - b)`
	residualNorm = `x = input("x", t, [m, n]) + input("r", t, [m, n])
output("h", x)
output("y", x * rsqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6))`
)

// collisions is the share of streamed f32 stores that closely follow one to another run, at nearly the same place in its page.
func collisions(c *Compiler, schedule string) (share float64, streamed int) {
	type place struct {
		buffer *ir.Buffer
		index  int64
	}
	const page, near = 1024, 64 // elements
	var recent [8]place
	colliding := 0
	trace(c, schedule, func(s ir.Stmt, value func(*ir.Expr) int64) {
		store, ok := s.(*ir.Store)
		if !ok || !store.Streaming {
			return
		}
		at := place{store.To.Buffer, value(store.To.Index[0])}
		for _, before := range recent[:min(streamed, len(recent))] {
			gap := max(at.index-before.index, before.index-at.index)
			if (before.buffer != at.buffer || gap > page/2) && min(gap%page, page-gap%page) < near {
				colliding++
				break
			}
		}
		recent[streamed%len(recent)] = at
		streamed++
	})
	return float64(colliding) / float64(streamed), streamed
}

func TestDefaultsStreamNoTwoRunsAtOnePlaceInTheirPages(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		shape      string
		rows, cols int
	}{{scaled, 3072, 1024}, {biased, 3072, 1024}, {biased, 6144, 512}, {butterfly, 1536, 1024}, {residualNorm, 1536, 1024}} {
		c := compilerFor(t, parse(t, shaped(test.shape, "f32", test.rows, test.cols, 0)), "cpu:avx2")
		if share, streamed := collisions(c, ""); streamed == 0 || share > 0.1 {
			t.Errorf("%.2f of %d stores collide with %s in\n%s", share, streamed, c.Default(), test.shape)
		}
	}
	c := compilerFor(t, parse(t, shaped(biased, "f32", 256, 1024, 0)), "cpu:avx2")
	if share, _ := collisions(c, "stream=on,bands=on,tile_y=2"); share < 0.9 {
		t.Errorf("only %.2f of the stores of bands that are whole pages apart collide", share)
	}
}

func TestResultsThatStreamApartAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 19))
		shape := []string{scaled, butterfly, residualNorm, butterfly + "\noutput('z', (a * input('w', t, [n])).astype(f16))"}[seed%4]
		source := shaped(shape, []string{"f32", "bf16", "f64"}[rng.IntN(3)], 2+rng.IntN(30), 256+rng.IntN(700), 0)
		g, o := parse(t, source), options([]string{"cpu:avx2", "cpu:sse2"}[rng.IntN(2)])
		o.Symbolic = rng.IntN(4) == 0
		c := must(New(g, o))
		s := withKnob(oddSchedule(c, rng), "stream", space.Bool(true))
		if _, offered := s["streams"]; offered {
			s["streams"] = space.Bool(true)
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestOverlappedRowsLoadNothingJustWhereTheyStored(t *testing.T) {
	const page, near = 1024, 64 // elements
	for _, cols := range []string{"1024", "1021", "1000", "1030", "2040"} {
		c := compilerFor(t, builtin(t, "softmax", map[string]string{"rows": "64", "cols": cols}), "cpu:avx2")
		stored, loads, waiting := int64(-1), 0, 0
		// A prefetch of one page ahead marks the place of each load.
		trace(c, "overlap=on,prefetch=4096,thread_x=32", func(s ir.Stmt, value func(*ir.Expr) int64) {
			if store, ok := s.(*ir.Store); ok && store.To.Buffer.Name == "y" {
				stored = value(store.To.Index[0])
			} else if ahead, ok := s.(*ir.Prefetch); ok && ahead.From.Buffer.Name == "x" && stored >= 0 {
				if loads++; ((stored-value(ahead.From.Index[0]))%page+page)%page < near {
					waiting++
				}
			}
		})
		if loads == 0 || waiting > loads/8 {
			t.Errorf("with %s columns, %d of %d loads follow a store to their place in the page", cols, waiting, loads)
		}
	}
}

func TestRowsThatLagAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	shapes := []string{residualNorm, `x = input("x", t, [m, n])
e = exp(x - x.max(axis=1, keepdims=True))
output("y", e / e.sum(axis=1, keepdims=True))`, `x = input("x", t, [m, n])
output("y", x - x.mean(axis=1, keepdims=True), alias=x)`}
	for seed := range setting("AUTOTUNE_CASES", 96) / 16 {
		rng := rand.New(rand.NewPCG(uint64(seed), 22))
		source := shaped(shapes[seed%len(shapes)], "f32", 2+rng.IntN(12), 970+rng.IntN(110), 0)
		g, o := parse(t, source), options("cpu:avx2")
		o.Symbolic = rng.IntN(4) == 0
		c := must(New(g, o))
		s := withKnob(oddSchedule(c, rng), "overlap", space.Bool(true))
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestATileOfRowsStreamsOnlyWholeCacheLines(t *testing.T) {
	for _, target := range []string{"cpu:avx2", "cpu:avx512"} {
		for _, depth := range []int{2, 30} {
			for width, whole := range map[int]bool{144: true, 136: false, 134: false} {
				s := compilerFor(t, parse(t, shaped(productShapes[1], "f32", 70000, width, depth)), target).Default()
				if s["stream"].Bool() != whole {
					t.Errorf("rows of %d from %d terms on %s have the default %s", width, depth, target, s)
				}
			}
		}
	}
}
