package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// reshapedInputs has x of shape [2, m, 32], for an m that 4 divides.
const reshapedInputs = `x, w = input("x", t, [2, %[1]d, 32]), input("w", t, [32, 96])
m, rows = %[1]d, x.reshape(-1, 32)
def softmax(s):
    e = exp(s - s.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)
def attend(q):
    return matmul(softmax(matmul(q, q.transpose(0, 1, 3, 2))), q)
`

// reshapedResults has outputs, and whether they need no second kernel.
var reshapedResults = map[string]bool{
	`output("y", matmul(rows, w).reshape(2, m, 96) + input("b", t, [m, 1]))`:                                                          true,
	`output("y", matmul(x, w).reshape(-1))`:                                                                                           true,
	`output("y", matmul(rows, w).reshape(2, m, 3, 2, 16).transpose(2, 0, 3, 1, 4))`:                                                   true,
	`output("y", matmul(x, w).reshape(2, m // 4, 4, 2, 48).transpose(0, 1, 3, 2, 4).reshape(2, -1, 192))`:                             true,
	`output("y", attend(x.reshape(2, m, 2, 16).transpose(0, 2, 1, 3)).transpose(0, 2, 1, 3).reshape(2, m, 32))`:                       true,
	`output("y", softmax(x.reshape(2, m // 4, 128)).reshape(x.shape) * input("b", t, [m, 1]))`:                                        true,
	`output("y", softmax(x.reshape(-1, 8)).reshape(x.shape), alias=x)`:                                                                true,
	"g = x.reshape(-1, 16)\ns = g.max(axis=1, keepdims=True)\noutput('y', (g / s).reshape(x.shape))\noutput('s', s.reshape(2, m, 2))": true,
	`output("y", compute(rows.shape, lambda i, j: reduce_sum([32], lambda r: where(r <= j, rows[i, r], 0))).reshape(x.shape))`:        true,
	`output("y", (lambda g: g - g.mean(axis=1, keepdims=True))(x.reshape(4, -1, 32)).reshape(x.shape))`:                               true,
	`output("y", softmax(rows).reshape(2, m, 8, 4).transpose(0, 3, 2, 1))`:                                                            false,
	`output("y", softmax(rows).reshape(2, m, 16, 2).transpose(0, 2, 1, 3).reshape(2, 16, -1))`:                                        false,
	`output("y", matmul(rows, w).reshape(2, m, 96) + input("r", t, [2, 96, m]).transpose(0, 2, 1))`:                                   false,
	`output("y", matmul(x, w).reshape(2, m, 3, 32).transpose(0, 2, 1, 3) * rand([2, 3, m, 32]))`:                                      false,
	`output("y", matmul(x, w).reshape(2, m, 48, 2).transpose(0, 3, 1, 2))`:                                                            false,
	`output("y", matmul(x, w).reshape(2, m, 8, 12).transpose(0, 2, 1, 3))`:                                                            false,
	`output("y", pad(matmul(rows, w).reshape(2, m, 96), [(0, 0), (1, 0), (0, 0)]))`:                                                   false,
	"p = matmul(rows, w).reshape(2, m, 96)\noutput('y', compute([2, m, 96], lambda h, i, j: p[h, i, j] + p[1 - h, i, j]))":            false,
	"p = matmul(rows, w).reshape(2, m, 96)\noutput('y', compute([2, m, 96, 3], lambda h, i, j, c: p[h, i, j] * c))":                   false,
	"p = matmul(rows, w).reshape(2, m, 96)\noutput('y', compute([2, m - 1, 96], lambda h, i, j: p[h, i, j]))":                         false,
	"p = matmul(rows, w).reshape(2, m, 96)\noutput('y', compute([2, m, 96], lambda h, i, j: p[h, m - 1 - i, j]))":                     false,
}

func reshapedSource(result, dtype string, m int) string {
	return "t = " + dtype + "\n" + fmt.Sprintf(reshapedInputs, m) + result
}

func TestReshapedResultsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	results := holding(reshapedResults)
	for seed := range len(results) * setting("AUTOTUNE_CASES", 100) / 100 {
		rng := rand.New(rand.NewPCG(uint64(seed), 71))
		source := reshapedSource(results[seed%len(results)], []string{"f32", "bf16"}[rng.IntN(2)], 8+4*rng.IntN(3))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed)}, nil)
	}
}

func TestAReshapedResultNeedsNoCopy(t *testing.T) {
	t.Parallel()
	for result, fused := range reshapedResults {
		for _, target := range bothTargets {
			if c := compilerFor(t, parse(t, reshapedSource(result, "f32", 64)), target); (len(c.kernels) == 1) != fused {
				t.Errorf("%s takes %d kernels on %s", result, len(c.kernels), target)
			}
		}
	}
}

func TestSplitHeadsAreStoredInWholeVectors(t *testing.T) {
	g := parse(t, reshapedSource(`output("y", matmul(rows, w).reshape(2, m, 3, 2, 16).transpose(2, 0, 3, 1, 4))`, "f32", 1024))
	if traffic := must(compilerFor(t, g, "cuda:sm_90").Traffic(nil)); traffic.StoreCoalescing < 1 {
		t.Errorf("a GPU has %+v", traffic)
	}
	if source := withoutHelpers(must(compilerFor(t, g, "cpu:avx2").Lower(nil))); strings.Contains(source, " y[") {
		t.Errorf("a CPU stores single elements:\n%s", source)
	}
}
