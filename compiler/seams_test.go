package compiler

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// joinedTensors make c, of [m + 3, 2 * n + k] or less, from pieces or with wide padding.
var joinedTensors = []string{
	"compute([m, 2 * n + k], lambda i, j: where(j < n, a[i, j], where(j < n + k, b[i, j - n], -a[i, j - n - k])))",
	"compute([m, n + k], lambda i, j: where(j >= k, a[i, j - k], b[i, j]))",
	"compute([m + 3, n], lambda i, j: where(i < m, a[i, j], a[0, j] * 2))",
	"compute([m, n + k], lambda i, j: where((j >= 7) & (j < 7 + k), b[i, j - 7], a[i, j % n]))",
	"compute([m, n + k], lambda i, j: where(j < n, a[i, n - 1 - j], b[i, n + k - 1 - j]))",
	"pad(a, [(1, 2), (k, n)])",
}

var usesOfJoined = []string{
	"c", "c.T", "c.max(axis=0)", "c.max(axis=1)", "c - c.max(axis=1, keepdims=True)",
	`matmul(c, input("w", t, [c.shape[1], 9]))`, `matmul(input("w", t, [9, c.shape[0]]), c)`,
}

func joined(tensor, use, dtype string, m, n, k int) string {
	return shaped(`a, b = input("a", t, [m, n]), input("b", t, [m, k])
c = `+tensor+"\noutput(\"y\", "+use+")", dtype, m, n, k)
}

func seamCase(rng *rand.Rand) string {
	return joined(joinedTensors[rng.IntN(len(joinedTensors))], usesOfJoined[rng.IntN(len(usesOfJoined))],
		[]string{"f32", "f32", "bf16", "i32"}[rng.IntN(4)], 1+rng.IntN(6), 8+rng.IntN(130), 1+rng.IntN(100))
}

func TestJoinedPiecesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 80)/5, 91, seamCase)
}

func TestPiecesThatMeetBetweenStepsAreLoadedWithoutMasks(t *testing.T) {
	for _, tensor := range []string{joinedTensors[0], joinedTensors[1], joinedTensors[5]} {
		for _, use := range []string{"c", "c.max(axis=0)", "c.max(axis=1)", "c - c.max(axis=1, keepdims=True)"} {
			source := withoutHelpers(must(compilerFor(t, parse(t, joined(tensor, use, "f32", 61, 2048, 1024)), "cpu:avx2").Lower(nil)))
			if strings.Contains(source, "maskload") {
				t.Errorf("%s of %s gives\n%s", use, tensor, source)
			}
		}
	}
}

func TestShortRowsOfPiecesAreJoined(t *testing.T) {
	for _, test := range []string{"i < m", "i <= m - 1", "~(m <= i)", "(i > 1) & (i < m)"} {
		g := parse(t, joined("compute([m + 3, n], lambda i, j: where("+test+", a[i, j], 7))", "c", "f32", 50, 3, 1))
		c := compilerFor(t, g, "cpu:avx2")
		if got := must(c.Explain(nil, "transforms")); !strings.Contains(got, "<159 ") {
			t.Errorf("%s gives\n%s", test, got)
		}
		if err := agrees(c, nil, probes(t, g, verify.Options{})); err != nil {
			t.Errorf("%s: %v", test, err)
		}
	}
}
