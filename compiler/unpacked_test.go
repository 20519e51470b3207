package compiler

import (
	"strings"
	"testing"
)

func TestAnUnpackedMatrixIsPrefetchedInTheOrderThatItLies(t *testing.T) {
	for _, test := range []struct {
		shape, tensor, schedule string
		m, n, k                 int
		first                   int64 // the lines that are read before any is asked for
	}{
		{productShapes[0], "a", "prefetch=8192,stage_y=off,split_k=256,block_y=64,thread_x=16,tile_y=8", 64, 16, 256, 8 * 256 / 16},
		{productShapes[0], "a", "prefetch=8192,stage_y=off,split_k=256,block_y=64,thread_x=16,tile_y=8,block_x=32", 64, 32, 256, 8 * 256 / 16},
		{productShapes[0], "b", "prefetch=8192,stage_x=off,x_outer=on,split_k=8,block_x=512,thread_x=64,tile_y=4", 8, 512, 64, 8 * 512 / 16},
	} {
		c := compilerFor(t, parse(t, shaped(test.shape, "f32", test.m, test.n, test.k)), "cpu:avx512")
		lines, all := prefetched(c, test.schedule, test.tensor), int64(max(test.m, test.n)*test.k/16)
		if int64(len(lines)) != all {
			t.Fatalf("%s asks %d times for the %d lines of %s", test.schedule, len(lines), all, test.tensor)
		}
		for i, line := range lines[:all-test.first] {
			if line != test.first+int64(i) {
				t.Fatalf("%s asks for line %d in place of %d", test.schedule, line, test.first+int64(i))
			}
		}
	}
}

func TestAFewRowsPrefetchALargeMatrixAndDoNotPackIt(t *testing.T) {
	for _, shape := range []string{productShapes[0], `output("c", matmul(input("a", t, [m, k]), input("b", t, [n, k]).T))`} {
		for _, m := range []int{4, 8, 16, 32} {
			c := compilerFor(t, parse(t, shaped(shape, "f32", m, 4096, 4096)), "cpu:avx512")
			if source := must(c.Lower(nil)).Source; !strings.Contains(source, "__builtin_prefetch(&b[") || strings.Contains(source, "b_tile") {
				t.Errorf("%d rows have the default %s\n%s", m, c.Default(), shape)
			}
		}
	}
}

func TestAPanelOfQuantisedWeightsIsPrefetchedAndItsScalesAreNot(t *testing.T) {
	const source = `w, s = input("w", i8, [n, k]), input("s", f32, [n, k // 128])
output("y", matmul(input("x", t, [m, k]), compute([k, n], lambda r, c: w[c, r].astype(f32) * s[c, r // 128])))`
	for _, m := range []int{12, 64} {
		got := must(compilerFor(t, parse(t, shaped(source, "bf16", m, 2048, 2048)), "cpu:avx512").Lower(nil)).Source
		if !strings.Contains(got, "__builtin_prefetch(&w[") || strings.Contains(got, "__builtin_prefetch(&s[") {
			t.Errorf("%d rows give\n%s", m, got)
		}
	}
}
