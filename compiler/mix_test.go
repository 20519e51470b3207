package compiler

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

const (
	smoothed = `x = input("x", t, [m + 1, n + 2])
output("y", compute([m, n], lambda i, j: reduce_sum([2, 3], lambda r, s: x[i + r, j + s])))`
	rowScan = `x = input("x", t, [m, n])
output("y", compute([m, n], lambda i, j: reduce_sum([n], lambda k: where(k <= j, x[i, k], 0))))`
	columnScan = `x = input("x", t, [m, n])
output("y", compute([m, n], lambda i, j: reduce_sum([m], lambda k: where(k <= i, x[k, j], 0))))`
)

func TestMixedStoresShareOutWholePages(t *testing.T) {
	t.Parallel()
	const elements, lanes, page = 1 << 17, 16, 1024
	for _, test := range []struct {
		shape    string
		cols     int
		schedule string
	}{
		{biased, 1024, "tile_y=1"}, {biased, 1024, "tile_y=2,bands=off"}, {biased, 1024, "tile_y=3,bands=off"}, {biased, 128, "tile_y=2,bands=off"},
		{biased, 1024, "tile_y=4,bands=on,block_y=64"}, {scaled, 1024, "block_x=8192"}, {residualNorm, 1024, "overlap=on"}, {residualNorm, 256, "tile_y=1"},
		{smoothed, 1024, "realign=on,tile_y=2"}, {rowScan, 1024, "block_y=8"}, {columnScan, 1024, "tile_y=1"},
	} {
		c := compilerFor(t, parse(t, shaped(test.shape, "f32", elements/test.cols, test.cols, 0)), "cpu:avx512")
		streamed, asked := map[int64]bool{}, map[int64]bool{}
		var all, plain, unasked, strays float64
		trace(c, "stream=on,mix=on,prefetch=4096,"+test.schedule, func(s ir.Stmt, value func(*ir.Expr) int64) {
			if ahead, ok := s.(*ir.Prefetch); ok && ahead.From.Buffer.Name == "y" {
				asked[value(ahead.From.Index[0])/lanes] = true
			}
			store, ok := s.(*ir.Store)
			if !ok || store.To.Buffer.Name != "y" || store.To.Mask != nil {
				return
			}
			index := value(store.To.Index[0])
			if before, seen := streamed[index/page]; seen && before != store.Streaming {
				strays++
			}
			streamed[index/page], all = store.Streaming, all+1
			if !store.Streaming {
				if plain++; !asked[index/lanes] {
					unasked++
				}
			}
		})
		if all < 0.9*elements/lanes || plain < 0.45*all || plain > 0.55*all || strays > 0 || test.shape != scaled && unasked > 0.15*plain {
			t.Errorf("%+v: of %v stores, %v are plain, %v of those were not prefetched, and %v share a page with the other kind", test, all, plain, unasked, strays)
		}
	}
}

func mixedCase(rng *rand.Rand) string {
	shape := anyOf(rng, biased, butterfly, residualNorm, smoothed, rowScan, columnScan, scaled)
	return shaped(shape, anyOf(rng, "f32", "f32", "bf16", "f64"), 26+rng.IntN(12), anyOf(rng, 200, 700)+rng.IntN(64), 0)
}

func withMixedStores(c *Compiler, rng *rand.Rand) space.Schedule {
	return withKnob(withKnob(c.Space().Sample(rng), "stream", space.Bool(true)), "mix", space.Bool(true))
}

func TestMixedStoresAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 71))
		source := mixedCase(rng)
		g := parse(t, source)
		c := onRandomCore(g, rng)
		if err := agrees(c, withMixedStores(c, rng), probes(t, g, verify.Options{})[:1]); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestStoresAreMixedEarlyWhereTheCacheMayHoldTheRest(t *testing.T) {
	for workload, want := range map[string]bool{"softmax": true, "blur": true, "saxpy": false, "transpose": false, "matmul": false} {
		c := compilerFor(t, builtin(t, workload, nil), "cpu:avx512")
		if c.Default()["mix"].Bool() || slices.ContainsFunc(c.Alternatives(), func(s space.Schedule) bool { return s["mix"].Bool() }) != want {
			t.Errorf("%s has the default %s and the alternatives %v", workload, c.Default(), c.Alternatives())
		}
	}
}

func TestPlainStoresAreTriedEarlyHoweverOftenAnInputIsRead(t *testing.T) {
	for _, workload := range []string{"softmax", "blur"} {
		c := compilerFor(t, builtin(t, workload, map[string]string{"rows": "1800", "cols": "2048"}), "cpu:avx512")
		if !c.Default()["stream"].Bool() || !slices.ContainsFunc(c.Alternatives(), func(s space.Schedule) bool { return !s["stream"].Bool() }) {
			t.Errorf("%s has the default %s and the alternatives %v", workload, c.Default(), c.Alternatives())
		}
	}
}

func TestStripsPrefetchToTheFirstCacheUnlessTheirScheduleIsOlder(t *testing.T) {
	c := compilerFor(t, builtin(t, "transpose", nil), "cpu:avx512")
	older := before(c, fuse.Mixed)
	const far = "], 0, 2);"
	if source := must(c.Lower(nil)).Source; !strings.Contains(source, "__builtin_prefetch") || strings.Contains(source, far) {
		t.Errorf("the default is\n%s", source)
	}
	if source := must(c.Lower(older.Default())).Source; !strings.Contains(source, far) {
		t.Errorf("%s gives\n%s", older.Default(), source)
	}
}
