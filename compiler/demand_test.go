package compiler

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const twoLayers = `x, w, pick = input("x", t, [m, n]), input("w", t, [n, n]), input("pick", i32, [k], range=(0, m))
h = matmul(x, w)
y = matmul(tanh(h - h.mean(axis=1, keepdims=True)), w)
`

// fewReads are outputs of y, with the most terms that each may take for m = n = 64 and k = 3. All of y takes over 500,000.
var fewReads = []struct {
	ending string
	terms  int64
}{
	{`output("y", compute([n], lambda j: y[m - 1, j]))`, 9000},
	{`output("y", compute([k, n], lambda i, j: y[pick[i], j]))`, 27000},
	{`output("y", reduce_sum([min(m, n)], lambda i: y[i, i]))`, 280000},
	{`output("y", compute([m // 4, n], lambda i, j: y[4 * i, j]))`, 140000},
}

func TestAStageComputesOnlyWhatIsReadOfIt(t *testing.T) {
	t.Parallel()
	for seed, test := range fewReads {
		source := shaped(twoLayers+test.ending, "f32", 64, 64, 3)
		if got := termsOf(compilerFor(t, parse(t, source), "cpu:avx2")); got > test.terms {
			t.Errorf("%s takes %d terms", test.ending, got)
		}
		checkOddSchedules(t, shaped(twoLayers+test.ending, "f32", 41, 40, 3), rand.New(rand.NewPCG(uint64(seed), 45)), verify.Options{}, nil)
	}
}

func TestAScatterStaysOneHoweverLittleIsReadOfIt(t *testing.T) {
	c := compilerFor(t, parse(t, `ids = input("ids", i32, [4096], range=(0, 4096))
counts = compute([4096], lambda v: reduce_sum([4096], lambda i: ids[i] == v))
output("y", compute([512], lambda i: counts[ids[i]]))`), "cpu:avx2")
	if !c.kernels[0].plan.Scatters() {
		t.Error("each result counts all keys")
	}
}

func TestColumnsThatDataPicksMustBeVeryFew(t *testing.T) {
	const inputs = `x, pick = input("x", t, [m, n]), input("pick", i32, [m, k], range=(0, n))
def picked(h): output("y", compute([m, k], lambda i, j: h[i, pick[i, j]]))
`
	for _, test := range []struct {
		ending   string
		k        int
		onDemand bool
	}{
		{`picked(matmul(x, input("w", t, [n, n])))`, 48, false},
		{`picked(matmul(x, input("w", t, [n, n])))`, 1, true},
		{`picked(matmul(x, input("w", t, [n, n]).T))`, 48, true},
		{`sums = x.sum(axis=0)` + "\n" + `output("y", compute([k], lambda j: sums[pick[0, j]]))`, 512, false},
	} {
		c := compilerFor(t, parse(t, shaped(inputs+test.ending, "f32", 256, 2048, test.k)), "cpu:avx2")
		if got := slices.Contains(c.Shortcuts(), "demand"); got != test.onDemand {
			t.Errorf("%s with %d picks is on demand: %v", test.ending, test.k, got)
		}
	}
}

func TestLayersThatWidenWhatIsReadTakeLinearlyManyKernels(t *testing.T) {
	const layers = 20
	c := compilerFor(t, parse(t, shaped(`h, w = input("x", t, [m, n]), input("w", t, [n, n])
def layer(h):
    g = tanh(matmul(h, w))
    return compute([h.shape[0] - 1, n], lambda i, j: g[i, j] + g[i + 1, j])
for _ in range(k): h = layer(h)
output("y", compute([n], lambda j: h[0, j]))`, "f32", 4096, 256, layers)), "cpu:avx2")
	if len(c.kernels) > 3*layers {
		t.Errorf("%d layers take %d kernels", layers, len(c.kernels))
	}
}
