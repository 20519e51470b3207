package compiler

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

var cpuTargets = []string{"cpu:avx2", "cpu:avx512", "cpu:neon"}

// sweptRows are kernels that go along each row several times.
var sweptRows = append([]string{
	`x = input("x", t, [m, n * k])
c = x - x.mean(axis=-1, keepdims=True)
output("y", c * rsqrt((c * c).mean(axis=-1, keepdims=True) + 1e-5) * input("gain", t, [n * k]), alias=x)`,
	`x = tanh(input("x", t, [2, m, n * k]) + input("bias", t, [2, 1, 1]))
top = x.max(axis=-1, keepdims=True)
output("y", x - top)
output("z", x * (x - top).sum(axis=-1, keepdims=True))`,
	`x = input("x", t, [m, n * k])
c = x - x.mean(axis=-1, keepdims=True)
output("variance", (c * c).mean(axis=-1))`,
	`x, labels = input("x", t, [m, n * k]), input("labels", i32, [m], range=(0, n * k))
top = x.max(axis=-1)
total = exp(x - top.reshape([m, 1])).sum(axis=-1)
output("loss", compute([m], lambda i: log(total[i]) + top[i] - x[i, labels[i]]))`,
}, softmaxShapes...)

func TestOverlappedRowsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	count, exercised := setting("AUTOTUNE_CASES", 80)/3, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 7))
		source := shaped(sweptRows[seed%len(sweptRows)], []string{"f32", "bf16", "f64"}[rng.IntN(3)], 2+rng.IntN(20), 3+rng.IntN(20), 4+rng.IntN(9))
		g, o := parse(t, source), options(cpuTargets[rng.IntN(3)])
		o.Symbolic = rng.IntN(6) == 0
		c := must(New(g, o))
		s := oddSchedule(c, rng)
		s["overlap"], s["block_y"] = space.Bool(true), space.Int(int64(2+rng.IntN(12)))
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Fatalf("case %d on %s, symbolic %v: %v\n%s", seed, o.Target, o.Symbolic, err, source)
		}
		if strings.Contains(must(c.Lower(s)).Source, "_before") {
			exercised++
		}
	}
	if exercised < count/2 {
		t.Errorf("only %d of %d cases overlapped", exercised, count)
	}
}

// slideShapes work out one value at neighbouring places.
var slideShapes = []string{
	`x = input("x", t, [m + 2, n + 2])
output("y", compute([m, n], lambda i, j: reduce_sum([3, 3], lambda r, s: x[i + r, j + s])))`,
	`x = input("x", t, [2, m + 1, n + 4])
output("y", compute([2, m, n], lambda b, i, j: reduce_max([2, 5], lambda r, s: x[b, i + r, j + 4 - s])))`,
	`x, w = input("x", t, [m + 2, n + 2]), input("w", t, [m])
down = compute([m, n + 2], lambda i, j: x[i, j] + w[i] * x[i + 1, j] + x[i + 2, j])
output("y", compute([m, n], lambda i, j: down[i, j + 2] - down[i, j]))`,
	`a, b = input("a", t, [m * n + 1]), input("b", t, [m * n + 1])
output("y", compute([m * n], lambda i: a[i + 1] * b[i + 1] - a[i] * b[i]))`,
}

func TestShiftedLanesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	// In these the values differ in an operand's place, or are guarded.
	shapes := append([]string{
		`a, b = input("a", t, [m, n + 2]), input("b", t, [m, n + 2])
output("y", compute([m, n], lambda i, j: a[i, j] * b[i, j + 1] + a[i, j + 1] * b[i, j] + a[i, j + 2] * b[i, j + 2]))`,
		`a, b = input("a", t, [m, n]), input("b", t, [m, n])
output("y", compute([m, n], lambda i, j: a[i, j] * b[i, j] + where(j + 1 < n, a[i, j + 1] * b[i, j + 1], 0)))`,
		`a, b, rows = input("a", t, [m, n + 1]), input("b", t, [m, n + 1]), input("rows", i32, [m], range=(0, m))
output("y", compute([m, n], lambda i, j: where(i > 0, a[rows[i - 1], j] * b[i, j] + a[rows[i - 1], j + 1] * b[i, j + 1], 0)))`,
		`a, b = input("a", t, [m, n + 1]), input("b", t, [m, n + 1])
output("y", compute([m, n], lambda i, j: where(i > 0, a[i, j] * b[i, j] + a[i, j + 1] * b[i, j + 1], 0)))`,
	}, slideShapes...)
	for seed := range setting("AUTOTUNE_CASES", 80) / 3 {
		rng := rand.New(rand.NewPCG(uint64(seed), 8))
		source := shaped(shapes[seed%len(shapes)], []string{"f32", "bf16", "f64", "i32", "u8"}[rng.IntN(5)], 2+rng.IntN(8), 8+rng.IntN(150), 1)
		g, o := parse(t, source), options(cpuTargets[rng.IntN(3)])
		o.Symbolic = rng.IntN(6) == 0
		c := must(New(g, o))
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d on %s, symbolic %v: %v\n%s", seed, o.Target, o.Symbolic, err, source)
		}
	}
	for _, shape := range slideShapes {
		if source := must(compilerFor(t, parse(t, shaped(shape, "f32", 8, 64, 1)), "cpu:avx2").Lower(nil)).Source; !strings.Contains(source, "slid") {
			t.Errorf("%s\ngives\n%s", shape, source)
		}
	}
}

func TestConstantPowersAreThoseOfTheReference(t *testing.T) {
	g := parse(t, `x = input("x", f32, [40])
for i, p in enumerate([1, 2, 3, 4, -1, -2, 0.5, -0.5, 0.25, -0.25, 0.75, -0.75, 1.5, -1.5]):
    output("y%d" % i, power(x, p))
    output("ends%d" % i, 1 / power(where(x < 0, -inf, -0.0), p) < 0)`)
	for _, target := range []string{"cpu:avx2", "cuda:sm_90"} {
		c := compilerFor(t, g, target)
		if err := agrees(c, nil, probes(t, g, verify.Options{Special: true})); err != nil {
			t.Errorf("%s: %v", target, err)
		}
		if source := must(c.Lower(nil)).Source; strings.Contains(source, "pow") {
			t.Errorf("%s calls a power:\n%s", target, source)
		}
	}
}

func TestIndicesThatFitAreComparedIn32Bits(t *testing.T) {
	for _, test := range []struct {
		term   string
		narrow bool
	}{
		{"where(x[i, j] == top[i], j, 70)", true},
		{"where(x[i, j] > 0, j + 2147483578, -2147483648)", true},
		{"where(x[i, j] > 0, j + 2147483579, 0)", false},
		{"where(x[i, j] > 0, j - 2147483649, 0)", false},
		{"where(x[i, j] > 0, j + far[i], 0)", false},
	} {
		g := parse(t, `x, far = input("x", f32, [5, 70]), input("far", i64, [5], range=(1 << 33, 1 << 34))
top = x.max(axis=-1)
for name, fold in [("first", reduce_min), ("last", reduce_max)]:
    output(name, compute([5], lambda i: fold([70], lambda j: `+test.term+`)))`)
		checkSamples(t, g, 2, verify.Options{})
		if lanes := compilerFor(t, g, "cpu:avx2").Default()["vector"].Int(); lanes == 8 != test.narrow {
			t.Errorf("%s has %d lanes", test.term, lanes)
		}
	}
}

func TestAWideResultLeavesTheRowItsLanes(t *testing.T) {
	c := compilerFor(t, parse(t, `output("y", input("x", f32, [5, 70]).max(axis=-1).astype(f64))`), "cpu:avx2")
	if lanes := c.Default()["vector"].Int(); lanes != 8 {
		t.Errorf("the default has %d lanes", lanes)
	}
	if s, err := c.Complete(parseSchedule("thread_x=4")); err != nil || s["vector"].Int() != 4 {
		t.Errorf("thread_x=4 becomes %s: %v", s, err)
	}
}

func TestAMaximumBesideExponentialsHasOneAccumulator(t *testing.T) {
	c := compilerFor(t, builtin(t, "cross_entropy", nil), "cpu:avx2")
	for schedule, several := range map[string]bool{"overlap=on": false, "overlap=off": true} {
		if source := must(c.Lower(parseSchedule(schedule))).Source; strings.Contains(source, "greatest_acc_1 ") != several {
			t.Errorf("%s gives\n%s", schedule, source)
		}
	}
}

func TestAFewRowsReadANarrowMatrixAsItLies(t *testing.T) {
	for _, c := range []struct {
		m, n, k        int
		packed, shared bool
	}{{2, 170, 20000, false, true}, {6, 16, 20000, false, true}, {3, 100, 500, false, false}, {3, 20, 500, true, false}, {7, 170, 500, true, false}} {
		s := compilerFor(t, parse(t, shaped(productShapes[0], "f32", c.m, c.n, c.k)), "cpu:avx2").Default()
		if s["stage_x"].Bool() != c.packed || s["block_k"].Int() < int64(c.k) != c.shared {
			t.Errorf("%+v has the default %s", c, s)
		}
	}
}
