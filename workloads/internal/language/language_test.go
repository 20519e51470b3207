package language

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
	tensors "github.com/autotune/autotune/internal/tensor"
)

// The element at flat position i of each tensor is i*5 % 11 - 4.
const declarations = `m, n = size("m", 2), size("n", 3)
x, v, c = input("x", f32, [m, n]), input("v", f32, [n]), input("c", f32, [m, n, 2])
k, a = input("k", i32, [m, n]), scalar("a", f32, 1.5)
`

func run(text string, set map[string]string) (*graph.Graph, error) {
	g, _, err := Run(context.Background(), File{Path: "w.star", Text: declarations + text, Set: set}, io.Discard)
	return g, err
}

func mustRun(t *testing.T, text string) *graph.Graph {
	t.Helper()
	g, err := run(text, nil)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return g
}

func readCases(t *testing.T, name, separator string) []string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), separator)
}

// expect evaluates the outputs of g, each of which must match a shape and elements spelled as "[2] 1 4".
func expect(t *testing.T, g *graph.Graph, wants ...string) {
	t.Helper()
	var args reference.Args
	for _, v := range g.Inputs() {
		shape := tensors.Extents(g, v.Shape())
		data := tensors.New(v.Type(), shape...)
		for i := range data.Len() {
			data.SetFloat(i, float64(i*5%11-4))
		}
		if v.IsScalar() {
			data.SetFloat(0, v.Default())
		}
		args.Inputs = append(args.Inputs, data)
	}
	result, err := reference.Evaluate(t.Context(), g, args)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range wants {
		got := result.Outputs[i].Want
		shape, elements, _ := strings.Cut(want, "]")
		near := slices.EqualFunc(got.Floats(), strings.Fields(elements), func(x float64, text string) bool {
			y, err := strconv.ParseFloat(text, 64)
			return err == nil && (x == y || math.Abs(x-y) <= 1e-5*math.Abs(x))
		})
		if fmt.Sprint(got.Shape) != shape+"]" || !near {
			t.Errorf("output %d is %v %v, want %s, from\n%s", i, got.Shape, got.Floats(), want, g.Math(false))
		}
	}
}

func TestExpressionsMeanWhatTheyDoInNumPy(t *testing.T) {
	for _, line := range readCases(t, "meanings.txt", "\n") {
		if strings.HasPrefix(line, "#") {
			continue
		}
		expression, want, _ := strings.Cut(line, " => ")
		t.Run(expression, func(t *testing.T) { expect(t, mustRun(t, `output("y", `+expression+`)`), want) })
	}
}

func TestRefusalsGiveTheLineAndTheFix(t *testing.T) {
	for _, text := range readCases(t, "refused.txt", "\n---\n") {
		at := strings.LastIndex(text, " ### ")
		want, _, _ := strings.Cut(text[at+len(" ### "):], "\n")
		line := strings.Count(declarations+text[:at], "\n") + 1
		_, err := run(text, nil)
		var fault *graph.Error
		if !errors.As(err, &fault) || !strings.HasPrefix(err.Error(), fmt.Sprintf("w.star:%d:", line)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v\nwant line %d", text, err, line)
		}
	}
}

func TestErrorsPointAtTheOperator(t *testing.T) {
	for text, want := range map[string]string{
		"y = 1 + x * x.T":     "w.star:4:11: ",
		"π = 1; y = x <= x.T": "w.star:4:14: ",
		"y = 1 + x @ x":       "w.star:4:11: ",
	} {
		if _, err := run(text, nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestGuardsAndClampsProveIndices(t *testing.T) {
	for _, body := range []string{
		"where(i >= j, w[i - j], 0)",
		"where(i < j, 0, w[i - j])",
		"where(~(i < j), w[i - j], 0)",
		"where((i + j >= 5) & (i + j - 5 < s), w[i + j - 5], 0)",
		"where((i + j < 5) | (i + j >= s + 5), 0, w[i + j - 5])",
		"where(i != 0, w[i - 1], 0)",
		"where(i == s - 1, 0, w[i + 1])",
		"where(i == j, w[2 * i - j], 0)",
		"where(i < s / 3, w[3 * i], 0)",
		"where((i % 2 == 0) & (w[i] > 0), w[i + 1], 0)",
		"where(i < 7, w[i + 7], where(i < 20, w[i - 7], w[i - 20]))",
		"where(i >= 1, w[(i - 1) * j // s], 0)",
		"where(s > 5000, w[5000], 0)",
		"w[(i * s + j) // s] + w[(i * s + j) % s]",
		"w[i // 2 * 2 + 1 - i % 2]",
		"w[(i - 1) % s] + w[i % (j + 1)]",
		"w[abs(i - j)] + w[maximum(i, j) - minimum(i, j)]",
		"w[minimum(maximum(i * j - 9, 0), s - 1)]",
		"w[where(i + j < s, i + j, 2 * s - 2 - i - j)]",
		"w[i + (i < 5)] + w[i * j & 511]",
		"w[floor((i + 0.5) * 0.75).astype(i32)]",
		"w[k[0, 0] + i]",
		"reduce_sum([s - s], lambda r: w[i + s])",
	} {
		mustRun(t, `s = size("s", 1000); w = input("w", f32, [s]); output("y", compute([s, s], lambda i, j: `+body+`))`)
	}
}

func TestSizesStaySymbolicUnlessTheirValuesMatter(t *testing.T) {
	for text, want := range map[string]string{
		"y = x / n * rsqrt(float(m))":                              "",
		"y = c.reshape(-1, 2).reshape(m, -1).reshape(m, n, 2) + c": "",
		"y = pad(v, 1) + compute([2 + n], lambda i: i)":            "",
		"y = compute([min(m, n)], lambda i: x[i, i])":              "",
		"y = where(n > 2, x, 0)":                                   "",
		"y = x if n > 2 else v":                                    "n",
		"y = [x for _ in range(m)][0]":                             "m",
		"y = x * len([0] * m) * (n >> 1)":                          "mn",
		"y = x * int(n / 2)":                                       "n",
		"y = x if x.shape == (2, 3) else fail()":                   "mn",
		"y = x if n in [3, 4] and x != None else fail()":           "n",
		"y = x + compute([3], lambda i: i)":                        "n",
		"y = x + compute([m - 1], lambda i: i)":                    "m",
		"y = x.reshape(6)":                                         "mn",
	} {
		fixed := ""
		for _, size := range mustRun(t, text+`; output("y", y)`).Sizes() {
			if size.Fixed {
				fixed += size.Name
			}
		}
		if fixed != want {
			t.Errorf("%s: fixed %q, want %q", text, fixed, want)
		}
	}
}

func TestStatementsWorkAtTheTopLevel(t *testing.T) {
	expect(t, mustRun(t, `
for step in range(4):
    if step % 2 == 0 and step not in [2] or "a" > "b":
        v += step + 1
    elif not step < 3:
        v *= 2
output("y", v)`), "[3] -6 4 14")
}

func TestMomentsStayAccurateFarFromZero(t *testing.T) {
	g := mustRun(t, `
mean, variance, count = (x + 1e6).moments(axis=1)
output("mean", mean - 1e6); output("variance", variance); output("count", count)`)
	expect(t, g, "[2] 1 1.33333333", "[2] 16.6666667 6.88888889", "[2] 3 3")
	if outputs := g.Outputs(); outputs[1].Def() != outputs[2].Def() {
		t.Error("the variance and the count come from different operations")
	}
}

func TestEmptyAxesSumToZero(t *testing.T) {
	expect(t, mustRun(t, `
e = input("e", f32, [2, 4, 0, 1])
output("kept", e.sum(axis=1)); output("folded", e.sum(axis=(1, 2))); output("flat", e.reshape(-1))`), "[2 0 1]", "[2 1] 0 0", "[0]")
}

func TestEachOutputHasItsOwnBufferAndLayout(t *testing.T) {
	g := mustRun(t, `
y = x + 1
output("x", x); output("wide", y, strides=[n + 5, 1]); output("turned", y, order=[1, 0]); output("half", n / 2)
output("k", y, alias=k)`)
	var got []string
	for _, v := range g.Outputs() {
		got = append(got, fmt.Sprint(v.Type(), tensors.Extents(g, v.Strides()), v.Def() != nil))
	}
	want := []string{"f32 [3 1] true", "f32 [8 1] true", "f32 [1 2] true", "f32 [] true", "i32 [3 1] true"}
	if input, _ := g.AliasedInput(4); !slices.Equal(got, want) || g.Inputs()[input].Name() != "k" {
		t.Errorf("got %q, want %q, in\n%s", got, want, g.Math(false))
	}
}

func TestEachRandHasItsOwnStream(t *testing.T) {
	expect(t, mustRun(t, `
p, q = rand([100]), rand([100])
output("same", (p == q).sum()); output("inside", ((p >= 0) & (p < 1)).sum())`), "[] 0", "[] 100")
}

func TestSettingsOverrideSizesTypesAndScalars(t *testing.T) {
	const text = `output("y", (a * input("w", i64, [n], range=(0, 2 * n))).astype(dtype("out", f32)))`
	g, err := run(text, map[string]string{"n": " 2", "a": "-2", "out": "BF16"})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, g, "[2] 8 -2")
	if _, hi, _ := g.Inputs()[5].Range(); hi != 4 || g.Outputs()[0].Type() != graph.BF16 || g.Types()["out"] != graph.BF16 {
		t.Errorf("range ends at %v, types are %v, in\n%s", hi, g.Types(), g.Math(false))
	}
	for setting, want := range map[string]string{
		"n=1.5": "whole number", "n=": "whole number", "n=-1": "from 0 to", "n=99999999999999999999": "from 0 to",
		"a=x": "must be a number", "out=index": "out=index is not a type", "ouy=f16": `did you mean "out"?`,
	} {
		name, value, _ := strings.Cut(setting, "=")
		if _, err := run(text, map[string]string{name: value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}

func FuzzRun(f *testing.F) {
	f.Add(`output("y", compute([n], lambda i: where(i > 0, v[i - 1], x.T.reshape(-1).var())))`)
	f.Add(`output("y", einsum("...j,j", pad(x, [(1, 0), (0, 0)]), v) // k.max(axis=(0, 1)))`)
	f.Fuzz(func(t *testing.T, text string) {
		if g, err := run(text, nil); err == nil {
			if c, _ := g.Copy(); c.Hash() != g.Hash() || c.Math(true) != g.Math(true) {
				t.Errorf("the copy differs from\n%s", g.Math(true))
			}
		}
	})
}
