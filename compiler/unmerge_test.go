package compiler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const joinedHeads = `x = input("x", t, [k, m, n]).transpose(1, 0, 2).reshape(m, k * n)
`

// hiddenAxes take m = 112, n = 15 and k = 10 at least.
var hiddenAxes = []string{
	joinedHeads + `output("y", x * 2)`,
	joinedHeads + `output("y", x * rsqrt((x * x).mean(axis=1, keepdims=True)))`,
	joinedHeads + `output("y", matmul(x, input("w", t, [k * n, 5])))`,
	joinedHeads + `output("y", x.max(axis=0))`,
	`output("y", input("x", t, [m, k * n]).T.reshape(-1) + rand([m * k * n]))`,
	`x = input("x", t, [m, k * n])` + "\n" + `output("y", compute(x.shape, lambda i, j: x[i, j] * x[0, j // n] + x[1, j % n]), alias=x)`,
}

func TestAxesThatAReshapeHidesAreSplit(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 84) / 14 {
		source := shaped(hiddenAxes[seed%len(hiddenAxes)], "f32", 112, 15, 10)
		if !slices.Contains(compilerFor(t, parse(t, source), "cpu:avx2").Shortcuts(), "unmerged") {
			t.Errorf("no axis is split in\n%s", source)
		}
		checkOddSchedules(t, source, rand.New(rand.NewPCG(uint64(seed), 48)), verify.Options{}, nil)
	}
}

func TestRowsOfWholeVectorsStayJoined(t *testing.T) {
	g := parse(t, shaped(hiddenAxes[0], "f32", 112, 24, 10))
	for target, want := range map[string]bool{"cpu:avx2": false, "cpu:avx512": true, "cuda:sm_90": false} {
		if got := slices.Contains(compilerFor(t, g, target).Shortcuts(), "unmerged"); got != want {
			t.Errorf("rows of 24 are split on %s: %v", target, got)
		}
	}
}

func TestVeryShortRowsOfTermsOrProductsStayJoined(t *testing.T) {
	for _, source := range []string{
		shaped(joinedHeads+`output("y", x.sum(axis=1))`, "f32", 1024, 3, 64),
		shaped(`x, w, s = input("x", t, [m, k]), input("w", t, [k, 96 * n]), input("s", t, [k, 96])
output("y", matmul(x, compute(w.shape, lambda i, j: w[i, j] * s[i, j // n])))`, "f32", 128, 9, 256),
	} {
		if slices.Contains(compilerFor(t, parse(t, source), "cpu:avx2").Shortcuts(), "unmerged") {
			t.Errorf("an axis is split in\n%s", source)
		}
	}
}
