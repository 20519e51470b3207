package compiler

import (
	"math/rand/v2"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const byteInputs = `x, z, on = input("x", t, [m + 2, n + 2]), input("z", t, [m + 2, n + 2]), input("on", boolean, [n + 2])
`

var byteShapes = []string{
	`output("y", compute([m, n], lambda i, j: reduce_max([3, 3], lambda r, s: x[i + r, j + s])))`,
	`output("y", where(on & (x > z), x - z, z * 3))` + "\n" + `output("both", ~on | (x == z))`,
	`output("y", (x + z).max(axis=0))`,
}

const paddedBytes = `output("y", minimum(pad(x, [(0, 0), (3, 2)]), 9))`

func byteCase(rng *rand.Rand) string {
	return shaped(byteInputs+byteShapes[rng.IntN(len(byteShapes))], []string{"u8", "i8"}[rng.IntN(2)], 4+rng.IntN(4), 128+rng.IntN(200), 1)
}

func TestVectorsOfBytesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 84)/12, 44, byteCase)
}

func TestOnlyKernelsOfNothingButBytesFillAVectorWithThem(t *testing.T) {
	for i, shape := range append(byteShapes, `output("y", x // 3)`, `output("y", x * 0.5)`, `output("y", x.T)`,
		`output("y", compute([m, n], lambda i, j: where(j <= i, x[i, j], 0)))`, `output("y", compute([m, n], lambda i, j: x[i, j] + j.astype(u8)))`, paddedBytes) {
		c := compilerFor(t, parse(t, shaped(byteInputs+shape, "u8", 200, 300, 1)), "cpu:avx512")
		want := int64(64)
		if i >= len(byteShapes) {
			want = 16
		}
		if _, err := c.Complete(parseSchedule("vector=64,thread_x=64")); c.Default()["vector"].Int() != want || (err == nil) != (want == 64) {
			t.Errorf("%s: the default is %s, and 64 lanes give %v", shape, c.Default(), err)
		}
	}
}

func TestBytesWithEdgesTakeTwoRegistersOfPositions(t *testing.T) {
	t.Parallel()
	g := parse(t, shaped(byteInputs+paddedBytes, "u8", 2, 1100, 1))
	for target, want := range map[string]int64{"cpu:sse2": 8, "cpu:avx2": 16, "cpu:avx512": 16} {
		if got := compilerFor(t, g, target).Default()["vector"].Int(); got != want {
			t.Errorf("%s takes %d lanes, want %d", target, got, want)
		}
	}
	checkSamples(t, g, 2, verify.Options{})
}
