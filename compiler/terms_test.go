package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/verify"
)

const termInputs = `a, c, b, d = input("a", t, [m, k]), input("c", t, [m, k]), input("b", t, [k, n]), input("d", t, [k, n])
s, u, v, count = input("s", t, [k]), input("u", t, [m]), input("v", t, [n]), input("count", i32, [1], range=(0, k + 1))
byte = input("byte", u8, [k, n], range=(0, 256))
`

func summing(term string) string {
	return termInputs + fmt.Sprintf(`y = compute([m, n], lambda i, j: reduce_sum([k], lambda r: %s))`, term)
}

// regrouped has terms, and whether 16-bit inputs still make 16-bit operands.
var regrouped = map[string]bool{
	"a[i, r] * b[r, j] * s[r]":                                           false,
	"a[i, r] * b[r, j] * c[i, r] * d[r // 2, j]":                         false,
	"a[i, r] * b[r, j] / (3 + abs(s[r]))":                                false,
	"a[i, r] / b[r, j]":                                                  false,
	"where(s[r] > 0, a[i, r] * b[r, j], 0) * s[r]":                       false,
	"-(a[i, r] * b[r, j])":                                               true,
	"a[i, r] * b[r, j] * (r <= i)":                                       true,
	"a[i, r] * (byte[r, j].astype(f32) - byte[0, j].astype(f32)) * v[j]": true,
	"a[i, r] * (byte[r, j].astype(i32) % 16 - 8).astype(f32) * v[j]":     true,
	"a[i, r] * (byte[r, j].astype(f32) + 2) * v[j]":                      false,
	"a[i, r] * (byte[r, j].astype(f32) - 0.5) * v[j]":                    false,
	"a[i, r] * b[r, j] / (u[i] - v[j])":                                  true,
	"a[i, r] * b[r, j] / 3":                                              true,
	"a[i, r] * u[i] * (b[r, j] / v[j])":                                  true,
	"where(s[r] > 0, a[i, r] * b[r, j], 0)":                              true,
	"where(r >= count[0], 0, a[i, r] * b[r, j])":                         true,
	"a[i, r] * b[r, j] - c[i, r] * d[r, j]":                              true,
	"a[i, r] * b[r, j] + c[i, r] * d[r, j] * s[r] - a[i, r] * d[r, j]":   false,
}

const complexMatmul = `a, b = input("a", t, [m, k, 2]), input("b", t, [k, n, 2])
y = compute([m, n, 2], lambda i, j, p: reduce_sum([k], lambda r:
    where(p == 0, a[i, r, 0] * b[r, j, 0] - a[i, r, 1] * b[r, j, 1], a[i, r, 1] * b[r, j, 0] + a[i, r, 0] * b[r, j, 1])))`

func TestRegroupedTermsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	sources := []string{complexMatmul}
	for term := range regrouped {
		sources = append(sources, summing(term))
	}
	slices.Sort(sources)
	for seed := range len(sources) * setting("AUTOTUNE_CASES", 100) / 100 {
		rng := rand.New(rand.NewPCG(uint64(seed), 47))
		source, side := sources[seed%len(sources)], 5+rng.IntN(12)
		if strings.Contains(source, "j] - ") || source == complexMatmul { // a sum of products
			side = 41
		}
		result := []string{"y", "pad(y, [(1, 2)] * y.ndim)", "y - y.max(axis=1, keepdims=True)"}[rng.IntN(3)]
		source = shaped(source+"\noutput(\"y\", "+result+")", []string{"f32", "bf16", "f16"}[rng.IntN(3)], side, side+rng.IntN(3), side+rng.IntN(3))
		g, o := parse(t, source), options([]string{cpuTargets[rng.IntN(3)], "cuda:sm_90"}[rng.IntN(2)])
		o.Symbolic = rng.IntN(3) == 0
		c := must(New(g, o))
		if err := agrees(c, oddSchedule(c, rng), probes(t, g, verify.Options{Seed: int64(seed), Special: side < 41})); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestRegroupedTermsReachTheTensorCores(t *testing.T) {
	t.Parallel()
	sources := map[string]bool{complexMatmul: true, termInputs + "y = matmul(a * 0.3, b.astype(i8).astype(t) * v)": true}
	for term, narrow := range regrouped {
		sources[summing(term)] = narrow
	}
	for source, narrow := range sources {
		wanted := map[string]string{"f32": "tf32x3=", "bf16": map[bool]string{false: "tf32x3=", true: "tensor_cores=on"}[narrow]}
		for dtype, want := range wanted {
			c := compilerFor(t, parse(t, shaped(source+"\noutput(\"y\", y)", dtype, 256, 256, 256)), "cuda:sm_90")
			if got := c.Default().String(); !strings.Contains(got, want) {
				t.Errorf("%s lacks %s in %s:\n%s", got, want, dtype, source)
			}
		}
	}
}

func TestOtherTermsStayAsWritten(t *testing.T) {
	for _, term := range []string{
		"a[i, r] * s[r] * b[r, j]",
		"a[i, r] * 0.3 * b[r, j]",
		"where(c[i, r] > 0, a[i, r] * b[r, j], 0)", // the test would have to hide a NaN in b
		"abs(a[i, r] * b[r, j]) * s[r]",
		"a[i, r] * b[r, j] + v[j]",
		"s[r] / (a[i, r] * b[r, j])",
	} {
		c := compilerFor(t, parse(t, shaped(summing(term)+"\noutput(\"y\", y)", "f32", 256, 256, 256)), "cpu:avx2")
		if got := c.Shortcuts(); len(got) > 0 {
			t.Errorf("%s has %v", term, got)
		}
	}
}

func TestAScaleThatKeepsProductsInRangeStaysInTheSum(t *testing.T) {
	for limits, product := range map[string]string{
		"1e-25, 2e-25": "matmul(a * 1e25, b * 1e10)",
		"1e19, 2e19":   "matmul(a * 1e-19, b)",
		"1e-20, 2e-20": "matmul(a / a.max(axis=1, keepdims=True), b / b.max(axis=0))",
	} {
		g := parse(t, fmt.Sprintf(`a, b = [input(name, bf16, [8, 8], range=(%s)) for name in ("a", "b")]`+"\n"+`output("y", %s)`, limits, product))
		if err := agrees(compilerFor(t, g, "cpu:avx2"), nil, probes(t, g, verify.Options{})); err != nil {
			t.Errorf("%s: %v", product, err)
		}
	}
}

func TestAnInfiniteScalePassesHoweverTheProductIsSpelt(t *testing.T) {
	for _, y := range []string{
		"compute([m * n], lambda q: reduce_sum([k], lambda r: a[q // n, r] * b[r, q % n] * v[q % n]))",
		"compute([m, n], lambda i, j: reduce_sum([2], lambda h: reduce_sum([2], lambda r: a[i, 2 * h + r] * b[2 * h + r, j] * v[j])))",
	} {
		g := parse(t, shaped(termInputs+`output("y", `+y+")", "bf16", 16, 16, 4))
		for seed := range int64(3) {
			if err := agrees(compilerFor(t, g, "cpu:avx2"), nil, probes(t, g, verify.Options{Seed: seed, Special: true})); err != nil {
				t.Errorf("%s: %v", y, err)
			}
		}
	}
}

// Written out as a tree, the operand has 2⁶⁰ nodes.
func TestADeepOperandIsKnownToFit(t *testing.T) {
	g := parse(t, shaped(termInputs+"deep = [a]\nfor _ in range(60):\n    deep.append(maximum(deep[-1], -deep[-1]))\n"+`output("y", matmul(deep[-1], b * v))`, "bf16", 64, 64, 64))
	if s := compilerFor(t, g, "cuda:sm_90").Default(); !s["tensor_cores"].Bool() {
		t.Errorf("the default is %s", s)
	}
}

func TestZeroPointsLeaveBytesToTheTensorCores(t *testing.T) {
	t.Parallel()
	const inputs = `a, b = input("a", u8, [m, k], range=(0, 256)).astype(i32), input("b", i8, [n, k], range=(-128, 128)).astype(i32)
rows, columns = input("rows", u8, [m, 1], range=(0, 256)).astype(i32), input("columns", i32, [n, 1], range=(-2000000000, 2000000000))
`
	for seed, y := range []string{
		"matmul(a - 128, b.T)",
		"matmul(a, (b - columns).T)",
		"compute([m, n], lambda i, j: reduce_sum([k], lambda r: (a[i, r] - rows[i, 0]) * (b[j, r] - 3)))",
		"pad(matmul(a - rows, (b - columns).T), [(1, 1), (2, 0)])",
		`matmul(a - scalar("zero", i32, 3), (b - columns).T)`,
	} {
		g, o := parse(t, shaped(inputs+`output("y", `+y+")", "f32", 9, 11, 19)), options("cuda:sm_90")
		o.Symbolic = seed%2 == 1
		c := must(New(g, o))
		if s := c.Default().String(); !strings.Contains(s, kernelPrefix(len(c.kernels)-1-strings.Count(y, "pad"))+"tensor_cores=on") {
			t.Errorf("%s has the default %s", y, s)
		}
		if err := agrees(c, nil, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Errorf("%s: %v", y, err)
		}
	}
}

func TestAWideEpilogueLeavesAProductItsLanes(t *testing.T) {
	t.Parallel()
	for _, y := range []string{"exp(matmul(a, b).astype(f64) / 64)", `einsum("ki,kj->ij", byte.astype(i32), byte.astype(i32))`} {
		g := parse(t, shaped(termInputs+`output("y", `+y+")", "f32", 9, 19, 64))
		c := compilerFor(t, g, "cpu:avx2")
		if s := c.Default(); s["vector"].Int() != 8 {
			t.Errorf("%s has the default %s", y, s)
		}
		if err := agrees(c, nil, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Errorf("%s: %v", y, err)
		}
	}
}

func TestAComplexProductCopiesOnlyTheOperandWhoseSignsChange(t *testing.T) {
	c := compilerFor(t, parse(t, shaped(complexMatmul+"\noutput(\"y\", y)", "f32", 64, 64, 64)), "cpu:avx2")
	if len(c.kernels) != 2 || c.kernels[1].plan.X.Size != 128 || c.kernels[1].plan.K().Size != 128 {
		t.Errorf("got\n%s", must(c.Explain(nil, "transforms")))
	}
}

func TestATestOfWholeTermsStillBoundsThemAndProbesNothing(t *testing.T) {
	c := compilerFor(t, parse(t, shaped(summing("where(r < count[0], a[i, r] * b[r, j], 0)")+"\noutput(\"y\", y)", "f32", 256, 256, 256)), "cpu:avx2")
	if mask := c.kernels[0].plan.Mask; mask == nil || len(mask.To) != 1 || mask.Values != nil || mask.RowValues != nil {
		t.Errorf("the mask is %+v", mask)
	}
}

func TestAttentionWithScaledQueriesOrSummedScoresIsOneKernelOnTensorCores(t *testing.T) {
	t.Parallel()
	for scores, kernels := range map[string]int{
		`matmul(a * scalar("scale", f32, 0.3), b)`: 1,
		"compute([m, n], lambda i, j: reduce_sum([8], lambda p: reduce_sum([2], lambda q: a[i, 2 * p + q] * b[2 * p + q, j])))": 1,
		"compute([m, n], lambda i, j: reduce_sum([k], lambda r: a[i, r] * b[r, j] + c[i, r] * d[r, j]))":                        3,
	} {
		g := parse(t, shaped(termInputs+"scores = "+scores+`
e = exp(scores - scores.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), d.T))`, "bf16", 64, 64, 16))
		c := compilerFor(t, g, "cuda:sm_90")
		if _, onCores := c.Default()[kernelPrefix(kernels-1)+"matrix_scores"]; !onCores || len(c.kernels) != kernels {
			t.Errorf("%s gives %s", scores, c.Default())
		}
		if err := agrees(c, nil, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Error(err)
		}
	}
}

func TestDeepScoresOverSeveralAxesAreStored(t *testing.T) {
	for depth, fused := range map[int]bool{64: true, 128: false} {
		c := compilerFor(t, parse(t, shaped(`s = einsum("aib,ajb->ij", input("q", t, [4, m, k]), input("keys", t, [4, m, k]))
e = exp(s - s.max(axis=1, keepdims=True))
output("y", matmul(e / e.sum(axis=1, keepdims=True), input("v", t, [m, n])))`, "f16", 256, 64, depth)), "cuda:sm_90")
		if (len(c.kernels) == 1) != fused {
			t.Errorf("a depth of 4 x %d gives %d kernels", depth, len(c.kernels))
		}
	}
}

func TestAScheduleForATermAsWrittenKeepsItsKernel(t *testing.T) {
	for _, source := range []string{complexMatmul, summing("a[i, r] * b[r, j] * u[i]")} {
		c := compilerFor(t, parse(t, shaped(source+"\noutput(\"y\", y)", "bf16", 256, 256, 256)), "cuda:sm_90")
		for plain := range c.Plainer() {
			if plain.fused.Tier == fuse.Layouts && must(c.Lower(plain.Default())).Source != must(plain.Lower(nil)).Source {
				t.Errorf("%s gives other code than it did for\n%s", plain.Default(), source)
			}
		}
	}
}
