package compiler

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
)

// spreadAxis is one axis of a transposed convolution.
type spreadAxis struct{ taps, stride, dilation, padding, extra int }

// transposedConvolution takes k channels of m × n to 4. Term has IF for the test, X for the input and W for the weight.
func transposedConvolution(fold, term string, rows, cols spreadAxis) string {
	var extents, tests, places []string
	for i, a := range []spreadAxis{rows, cols} {
		size := "mn"[i : i+1]
		at := fmt.Sprintf("(%c + %d - %c * %d)", "ij"[i], a.padding, "pq"[i], a.dilation)
		extents = append(extents, fmt.Sprintf("(%s - 1) * %d + %d", size, a.stride, (a.taps-1)*a.dilation+1+a.extra-a.padding))
		tests = append(tests, fmt.Sprintf("(%s %% %d == 0) & (%[1]s >= 0) & (%[1]s < %[3]s * %[2]d)", at, a.stride, size))
		places = append(places, fmt.Sprintf("%s // %d", at, a.stride))
	}
	term = strings.NewReplacer("IF", strings.Join(tests, " & "), "X", "x[c, "+strings.Join(places, ", ")+"]", "W", "w[c, f, p, q]").Replace(term)
	return fmt.Sprintf(`x, w = input("x", t, [k, m, n]), input("w", t, [k, 4, %d, %d])
y = compute([4, %s], lambda f, i, j: %s([k, %[1]d, %[2]d], lambda c, p, q: %[5]s))
`, rows.taps, cols.taps, strings.Join(extents, ", "), fold, term)
}

const zerosTimesWeights = "where(IF, X, 0) * W"

// oneChannel leaves a transposed convolution only its window to reduce.
var oneChannel = strings.NewReplacer("_sum([k, ", "_sum([", "_max([k, ", "_max([", "lambda c, ", "lambda ", "[c, ", "[0, ")

func TestTransposedConvolutionsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	terms := [][2]string{
		{"reduce_sum", zerosTimesWeights}, {"reduce_sum", "where(IF, X * W, 0)"}, {"reduce_max", "where(IF, X, -1) + W"}, {"reduce_sum", "where(IF, X, 2) * W"},
	}
	endings := []string{`output("y", y + 1)`, `output("y", pad(y, [(0, 0), (1, 0), (2, 1)]))`, `output("y", y.sum(axis=1))`}
	for seed := range setting("AUTOTUNE_CASES", 96) / 12 {
		rng := rand.New(rand.NewPCG(uint64(seed), 17))
		axis := func() spreadAxis {
			taps := 1 + rng.IntN(5)
			return spreadAxis{taps, []int{1, 2, 2, 2, 3, 4}[rng.IntN(6)], []int{1, 1, 2, 3}[rng.IntN(4)], rng.IntN(taps), rng.IntN(3)}
		}
		term := terms[seed%len(terms)]
		shape := transposedConvolution(term[0], term[1], axis(), axis()) + endings[seed%len(endings)]
		if seed%5 == 0 {
			shape = oneChannel.Replace(shape)
		}
		source := shaped(shape, []string{"f32", "f32", "f16", "i32"}[rng.IntN(4)], 1+rng.IntN(3), 1+rng.IntN(9), 1+rng.IntN(6))
		checkOddSchedules(t, source, rng, verify.Options{Seed: int64(seed), Special: true}, nil)
	}
}

func TestATransposedConvolutionMultipliesNoInsertedZeros(t *testing.T) {
	const channels, side = 16, 8
	for _, a := range []spreadAxis{{4, 2, 1, 2, 0}, {3, 2, 1, 1, 0}, {2, 2, 1, 0, 0}, {5, 3, 1, 2, 0}} {
		g := parse(t, shaped(transposedConvolution("reduce_sum", zerosTimesWeights, a, a)+`output("y", y)`, "f32", side, side, channels))
		if got, want := compilerFor(t, g, "cpu:avx2").Work().Flops, int64(2*4*channels*side*side*a.taps*a.taps); got != want {
			t.Errorf("%+v takes %d operations, want %d", a, got, want)
		}
	}
}

func TestTheResiduesOfASmallWindowAreOneStencil(t *testing.T) {
	a := spreadAxis{4, 2, 1, 2, 0}
	source := shaped(oneChannel.Replace(transposedConvolution("reduce_sum", "where(IF, X * W, 0)", a, a))+`output("y", y)`, "f32", 16, 16, 1)
	if c := compilerFor(t, parse(t, source), "cpu:avx2"); len(c.kernels) != 2 || len(c.kernels[0].plan.Sweeps[0].Stores) != 4 {
		t.Error(must(c.Explain(nil, "transforms")))
	}
}

func TestAnInfiniteWeightStillSpoilsTheResultsThatTakeItTimesZero(t *testing.T) {
	a := spreadAxis{2, 2, 1, 0, 0}
	g := parse(t, shaped(transposedConvolution("reduce_sum", zerosTimesWeights, spreadAxis{1, 1, 1, 0, 0}, a)+`output("y", y)`, "f32", 1, 2, 1))
	x, w := tensor.New(graph.F32, 1, 1, 2), tensor.New(graph.F32, 1, 4, 1, 2)
	x.SetFloat(0, 1)
	x.SetFloat(1, -1)
	w.SetFloat(0, math.Inf(1))
	for _, target := range bothTargets {
		c := compilerFor(t, g, target)
		outputs, _, err := c.Simulate(nil, []*tensor.Tensor{x, w}, 0, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(outputs[0].Floats()[:6]); got != "[+Inf NaN -Inf NaN 0 0]" || len(c.kernels) == 1 {
			t.Errorf("%s: %d kernels give %s", target, len(c.kernels), got)
		}
	}
}

func TestResiduesAreInterleavedFromWholeVectors(t *testing.T) {
	a := spreadAxis{4, 2, 1, 2, 0}
	g := parse(t, shaped(transposedConvolution("reduce_sum", "where(IF, X * W, 0)", a, a)+`output("y", y)`, "f32", 16, 16, 8))
	source := must(compilerFor(t, g, "cpu:avx2").Lower(nil)).Source
	if last := source[strings.Index(source, "void task_of_test_kernel2"):]; !strings.Contains(last, "permute") || strings.Contains(last, "gather") {
		t.Error(last)
	}
}
