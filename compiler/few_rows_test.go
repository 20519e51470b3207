package compiler

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// computedRows are linear layers after a norm, a quantiser, a gate and dropout.
var computedRows = []string{
	`x = input("x", t, [m, k])
h = (x * rsqrt((x * x).mean(axis=-1, keepdims=True) + 1e-6)).astype(f32).astype(t)
output("y", matmul(h, input("w", t, [n, k]).T))`,
	`x = input("x", t, [m, k])
q = maximum(x * 100, -100).astype(i8)
output("y", matmul(q.astype(i32), input("w", i8, [n, k], range=(-128, 128)).T.astype(i32)))`,
	`x = input("x", t, [m, k])
output("y", matmul(x * sigmoid(x), input("w", t, [n, k]).T))
output("z", x + 1, alias=x)`,
	`output("y", matmul(where(rand([m, k]) < 0.5, 0, input("x", t, [m, k])), input("w", t, [n, k]).T))`,
}

func TestStoredRowsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 24 {
		rng := rand.New(rand.NewPCG(uint64(seed), 152))
		m := 1 + rng.IntN(5)
		source := shaped(computedRows[seed%len(computedRows)], []string{"bf16", "f32", "f16"}[seed%3], m, 1024/m+1+rng.IntN(9), 256)
		g := parse(t, source)
		c := onRandomCore(g, rng)
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil || !slices.Contains(c.Shortcuts(), "rows") {
			t.Errorf("case %d has the shortcuts %v: %v\n%s", seed, c.Shortcuts(), err, source)
		}
	}
}

func TestStoredRowsKeepTheirWidthAndSoTakeWords(t *testing.T) {
	for number, want := range map[int]string{0: "dotbfloat", 1: "dotbytes"} {
		c := compilerFor(t, parse(t, shaped(computedRows[number], "bf16", 4, 1024, 1024)), "cpu:avx512")
		if !slices.ContainsFunc(append(c.Alternatives(), c.Default()), func(s space.Schedule) bool { return strings.Contains(must(c.Lower(s)).Source, want) }) {
			t.Errorf("no early schedule has %s for\n%s", want, computedRows[number])
		}
	}
}

func TestRowsAreStoredOnlyWhereEachTileWouldWorkThemOut(t *testing.T) {
	for name, c := range map[string]*Compiler{
		"many rows, which are packed": compilerFor(t, parse(t, shaped(computedRows[0], "f32", 64, 1024, 1024)), "cpu:avx512"),
		"a GPU":                       compilerFor(t, parse(t, shaped(computedRows[0], "f32", 4, 1024, 1024)), "cuda:sm_90"),
		"plain rows":                  compilerFor(t, parse(t, dotOfWords(0, signedBytes, signedBytes, 4, 1024, 1024)), "cpu:avx512"),
		"a running softmax":           compilerFor(t, parse(t, shaped(attentionEnding("score", `output("y", matmul(e / total, v))`), "f32", 16, 1024, 64)), "cpu:avx512"),
	} {
		if slices.Contains(c.Shortcuts(), "rows") {
			t.Errorf("the rows are stored for %s", name)
		}
	}
}

// shortDots has a few rows against many short ones, with results either way round, or in place.
func shortDots(rng *rand.Rand) string {
	m := 2 + rng.IntN(5)
	return shaped(anyOf(rng, productIn(false, true), `output("c", matmul(input("b", t, [n, k]), input("a", t, [m, k]).T))`,
		`c = input("c", t, [m, n])
output("d", tanh(matmul(input("a", t, [m, k]), input("b", t, [n, k]).T)) + c, alias=c)`), anyOf(rng, "f32", "bf16", "f16"), m, 64+rng.IntN(9), 32*m+anyOf(rng, 0, 0, 5))
}

func TestDotProductsThatAreFoldedTogetherAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 154))
		source := shortDots(rng)
		g := parse(t, source)
		c := compilerFor(t, g, "cpu:avx512")
		if got := must(c.Explain(nil, "transforms")); !strings.Contains(got, "fold and finish 4 rows") {
			t.Errorf("%s\ngives\n%s", source, got)
		}
		s := space.Schedule{"lane_k": space.Int(slices.Max(append(laneTerms(c), 1))), "block_y": space.Int(anyOf[int64](rng, 4, 7, 64)), "tile_y": space.Int(anyOf[int64](rng, 4, 4, 8))}
		if laneTerms(c) == nil {
			delete(s, "lane_k")
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestNoKernelAheadOfAnEmptyProductReadsItsRows(t *testing.T) {
	o := options("cpu:avx512")
	o.Symbolic = true
	for _, rows := range []string{
		`maximum(input("a", i8, [m, k]), 1)`, // these are stored, in a temporary that is then empty
		`compute([m, k], lambda i, r: a[at[i], r])`,
	} {
		g := parse(t, shaped(`a, at = input("table", i8, [size("entries", 8), k]), input("at", i32, [m], range=(0, 8))
output("y", matmul(`+rows+`.astype(i32), input("b", i8, [n, k]).T.astype(i32)))`, "f32", 16, 512, 1024))
		sizes := map[string]int64{"m": 2, "n": 0, "k": 64, "entries": 0} // no index is validated, as nothing is read
		c := must(New(g, o))
		if _, err := c.SimulateAt(sizes, nil, zerosFor(c, sizes), 0, 0); err != nil {
			t.Errorf("%s: %v", rows, err)
		}
	}
}
