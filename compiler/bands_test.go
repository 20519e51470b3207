package compiler

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

func TestBandsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	shapes := append([]string{
		`output("y", (input("x", t, [2, m, n * k]) * input("w", t, [2, 1, n * k])).sum(axis=-1))`,
		`x = input("x", t, [m, n * k])
output("y", x * 2 + input("bias", t, [n * k]), alias=x)`,
		`x = input("x", t, [m, n * k]) + input("bias", t, [n * k])
output("h", x)
output("y", (x * rsqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6)).astype(f16))`,
		`x = input("x", t, [m + 1, n * k + 1])
output("y", compute([m, n * k], lambda i, j: x[i, j] + x[i + 1, j + 1] * i))`,
	}, softmaxShapes...)
	count, exercised := setting("AUTOTUNE_CASES", 80)/3, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 9))
		rows := 4 + rng.IntN([]int{20, 600}[rng.IntN(2)])
		source := shaped(shapes[seed%len(shapes)], []string{"f32", "bf16", "f64"}[rng.IntN(3)], rows, 3+rng.IntN(8), 4+rng.IntN(5))
		g, o := parse(t, source), options(cpuTargets[rng.IntN(3)])
		o.Symbolic = rng.IntN(4) == 0
		c := must(New(g, o))
		s := oddSchedule(c, rng)
		if _, offered := s["bands"]; offered {
			s["bands"], s["tile_y"], s["unroll"] = space.Bool(true), space.Int(int64(2+rng.IntN(3))), space.Int(1)
			exercised++
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Fatalf("case %d on %s, symbolic %v: %v\n%s", seed, o.Target, o.Symbolic, err, source)
		}
	}
	if exercised < count*3/4 {
		t.Errorf("only %d of %d cases had bands", exercised, count)
	}
}

func TestBandsReadRunsOfMemoryThatAreNoPowerOfTwoApart(t *testing.T) {
	const rows, bands, height = 256, 4, 63
	c := compilerFor(t, builtin(t, "rowsum", map[string]string{"rows": "256", "cols": "16"}), "cpu:avx2")
	const ahead = 8 // a row is one cache line
	lines := prefetched(c, "bands=on,tile_y=4,block_y=32,thread_x=16,prefetch=512", "x")
	if len(lines) != rows {
		t.Fatalf("%d rows are read, want %d", len(lines), rows)
	}
	for i, line := range lines {
		want := i%bands*height + i/bands
		if i >= bands*height {
			want = i
		}
		if line-ahead != int64(want) {
			t.Fatalf("read %d is of row %d, want %d", i, line-ahead, want)
		}
	}
}

func TestEveryBandOfUnalignedRowsStreams(t *testing.T) {
	for i, dtype := range []string{"f32", "bf16", "f64", "f32"} {
		o, cols := options("cpu:avx2"), "1021"
		if o.Symbolic = i == 3; o.Symbolic {
			cols = "1024"
		}
		c := must(New(builtin(t, "rmsnorm", map[string]string{"rows": "4093", "cols": cols, "dtype": dtype}), o))
		source := must(c.Lower(parseSchedule("bands=on,tile_y=3,stream=on"))).Source
		if !strings.Contains(source, " stream_"+dtype) || strings.Contains(source, " store_"+dtype+"x8(&y") || strings.Contains(source, " store_f64x4(&y") {
			t.Errorf("%s gives\n%s", dtype, source)
		}
	}
}

func TestWideDefaultsTakeWholeLinesFromSeveralRunsAndAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		workload, dtype, cols, knob string
		lanes                       int64
	}{
		{"bias_gelu", "f32", "1021", "bands", 16},
		{"bias_gelu", "bf16", "1024", "bands", 32},
		{"softmax", "f32", "197", "bands", 16},
		{"layernorm", "f16", "256", "bands", 32},
		{"layernorm", "f32", "768", "bands", 32},
		{"rowsum", "f32", "100", "bands", 32},
		{"colsum", "f32", "64", "streams", 64},
	} {
		set := map[string]string{"rows": "65536", "cols": test.cols, "dtype": test.dtype}
		c := compilerFor(t, builtin(t, test.workload, set), "cpu:avx512")
		s := c.Default()
		if err := c.Space().Check(s); err != nil || !s[test.knob].Bool() || s["thread_x"].Int() != test.lanes {
			t.Errorf("%v has the default %s: %v", test, s, err)
		}
		set["rows"] = "71"
		g := builtin(t, test.workload, set)
		if err := agrees(compilerFor(t, g, "cpu:avx512"), s, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Errorf("%v: %v", test, err)
		}
	}
}

func TestASixteenBitValueThatBandsShareIsNotRoundedAgain(t *testing.T) {
	g := parse(t, `output("y", (input("x", bf16, [64, 64]) + input("bias", bf16, [64])).astype(f32))`)
	source := must(compilerFor(t, g, "cpu:avx512").Lower(parseSchedule("bands=on,tile_y=4"))).Source
	if !strings.Contains(source, "hold_f32x16(widen_bf16x16(load_bf16x16(&bias") {
		t.Error(source)
	}
}

func TestShortRowsWithGapsArePrefetchedByTheRow(t *testing.T) {
	const rows, pitch, ahead = 40, 12, 8 // in cache lines
	g := parse(t, `x = input("x", f32, [40, 12 * 16])
output("y", compute([40, 16], lambda i, j: x[i, j] * 2))`)
	lines := prefetched(compilerFor(t, g, "cpu:avx2"), "tile_y=1,thread_x=16,prefetch=512", "x")
	if len(lines) != rows {
		t.Fatalf("asks for %d lines, want %d", len(lines), rows)
	}
	for row, line := range lines {
		if line != int64(row+ahead)*pitch {
			t.Fatalf("row %d asks for line %d", row, line)
		}
	}
}
