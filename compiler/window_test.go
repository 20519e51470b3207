package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/verify"
)

// windowed has m × n results, each of a window of so many rows and columns.
func windowed(element string, rows, columns, stride int) string {
	return fmt.Sprintf(`R, S, step = %d, %d, %d
x, u, v = input("x", t, [step * m + R, step * n + S]), input("u", f32, [R]), input("v", f32, [S])
padded = pad(x, [(2, 0), (3, 0)])
output("y", compute([m, n], lambda i, j: %s))`, rows, columns, stride, element)
}

var windows = []string{
	"reduce_sum([R, S], lambda r, s: x[step * i + r, step * j + s])",
	"reduce_max([R, S], lambda r, s: padded[step * i + r, step * j + s])",
	"reduce_sum([S, R], lambda s, r: x[i + r, j + s] > 0) // 3",
	"reduce_min([R, S], lambda r, s: x[i + r, j + s] * x[i + r, 0])",
	"where(j > 0, reduce_sum([R, S], lambda r, s: x[i + r, j + s - 1]), 1)",
	"reduce_sum([R, S], lambda r, s: u[r] * x[i + r, j + s] * v[s])",
}

// termsOf counts the terms that all kernels of c fold.
func termsOf(c *Compiler) (total int64) {
	for _, k := range c.fused.Kernels {
		total += fuse.Points(k.Outer) * fuse.Points(k.Phases[0].Inner)
	}
	return total
}

func TestWindowsInPartsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	reached, cases := 0, setting("AUTOTUNE_CASES", 84)/7
	for seed := range cases {
		rng := rand.New(rand.NewPCG(uint64(seed), 42))
		rows, columns, m, n := 9+rng.IntN(3), 9+rng.IntN(3), 12+rng.IntN(5), 1+rng.IntN(9)
		if rng.IntN(2) == 0 && seed%len(windows) != 5 {
			rows, columns, m, n = 1, 70+rng.IntN(40), 1+rng.IntN(2), 150+rng.IntN(20)
		}
		source := shaped(windowed(windows[seed%len(windows)], rows, columns, 1+rng.IntN(2)), []string{"f32", "f32", "u8"}[rng.IntN(3)], m, n, 1)
		if slices.Contains(compilerFor(t, parse(t, source), "cpu:avx2").Shortcuts(), "window") {
			reached++
		}
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: seed%2 == 1}, nil)
	}
	if reached < cases/2 {
		t.Errorf("only %d of %d windows are taken in parts", reached, cases)
	}
}

func TestOverlappingWindowsShareTheirParts(t *testing.T) {
	const side = 1024
	perResult := func(element string, rows, columns, stride int) int64 {
		return termsOf(compilerFor(t, parse(t, shaped(windowed(element, rows, columns, stride), "f32", side, side, 1)), "cuda:sm_90")) / (side * side)
	}
	for i, element := range windows {
		if got := perResult(element, 15, 15, 1); got > 32 {
			t.Errorf("%s takes %d terms for a box of 225", element, got)
		}
		if got := perResult(element, 1, 499, 1); got > 70 && i < 5 {
			t.Errorf("%s takes %d terms for a line of 499", element, got)
		}
	}
	if got := perResult(windows[0], 15, 15, 15); got != 225 {
		t.Errorf("windows that do not overlap take %d terms", got)
	}
	if got := perResult("reduce_max([R, S], lambda r, s: x[i + r, j + s] - x[i, j])", 15, 15, 1); got != 225 {
		t.Errorf("terms that differ from one window to the next take %d", got)
	}
}
