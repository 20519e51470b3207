package verify_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/workloads"
)

var programs = flag.Int("programs", 150, "how many random workloads to try")

// The forms keep the shape [r, c]. A and B stand for earlier values.
var forms = []string{
	"A + B", "A - B", "A * B", "A / B", "A // (B + 3)", "A % 0.25", "A * 10", "A * 0.1 - B", "-A", "abs(A)", "floor(A * 3)",
	"exp(A)", "exp(A * 60)", "log(abs(A))", "sqrt(A + 1)", "rsqrt(abs(A))", "tanh(A)", "erf(A)", "sigmoid(A * 9)", "sin(A * 9)", "cos(A)",
	"power(A, 3)", "power(abs(A), B)", "maximum(A, B)", "minimum(A, 0)", "where(A < B, A, B + 1)", "where((A == B) | ~(A >= 0), 1.0, B)",
	"A.astype(f16) * B", "A.astype(bf16) + B", "A.astype(f64)", "((A * 9).astype(i8) * 3 // 2 % 7) * B", "(A * 300).astype(u8) + B",
	"(A > 0.5).sum(axis=0) + B", "A.sum(axis=0) + B", "A - A.mean(axis=1, keepdims=True)", "A.sum() * B", "A.var(axis=0) + B",
	"A - B.max(axis=1, keepdims=True)", "A.min(axis=0) * B", "matmul(A, matmul(B.T, A))", "A.T.reshape(r, c)", "rand([r, c]) * A",
	"compute([r, c], lambda i, j: where(j >= 1, A[i, j - 1], B[r - 1 - i, j]))",
	"compute([r, c], lambda i, j: reduce_max([3], lambda k: reduce_sum([c], lambda l: A[i, l] * B[(i + k) % r, j])))",
}

func randomWorkload(rng *rand.Rand) string {
	shapes := [][2]int{{1, 1}, {2, 3}, {5, 7}, {8, 4}, {17, 1}, {4, 33}}
	shape, elem := shapes[rng.IntN(len(shapes))], []string{"f32", "f32", "f64", "f16", "bf16"}[rng.IntN(5)]
	source := fmt.Sprintf("r, c = %d, %d\nv0 = input(\"x\", %s, [r, c])\nv1 = input(\"w\", %[3]s, [c, r]).T\n", shape[0], shape[1], elem)
	last := 2 + rng.IntN(6)
	for i := 2; i <= last; i++ {
		operands := strings.NewReplacer("A", fmt.Sprint("v", i-1), "B", fmt.Sprint("v", rng.IntN(i)))
		source += fmt.Sprintf("v%d = %s\n", i, operands.Replace(forms[rng.IntN(len(forms))]))
	}
	return source + fmt.Sprintf("output(\"y\", v%d)\n", last)
}

func TestACorrectKernelPassesOnRandomWorkloads(t *testing.T) {
	refused := 0
	for seed := range *programs {
		source := randomWorkload(rand.New(rand.NewPCG(uint64(seed), 0)))
		g := parse(t, source)
		cases, err := verify.Cases(t.Context(), g, verify.Options{Seed: int64(seed), Special: true})
		if errors.Is(err, verify.ErrVerifiesNothing) {
			refused++
		} else if err != nil {
			t.Fatalf("%v in\n%s", err, source)
		}
		for _, c := range cases {
			if err := check(c, runNaively(g, c)...); err != nil {
				t.Errorf("seed %d: %v in\n%s", seed, err, source)
			}
		}
	}
	if refused > *programs/10 {
		t.Errorf("%d of %d workloads were refused", refused, *programs)
	}
}

// small loads a built-in with its sizes cut down to awkward ones.
func small(t *testing.T, name, source string) *graph.Graph {
	t.Helper()
	set := map[string]string{}
	for i, size := range parse(t, source).Sizes() {
		set[size.Name] = fmt.Sprint(min(size.Value, []int64{5, 13, 7, 9, 6}[i%5]))
	}
	g, err := workloads.Parse(t.Context(), name, []byte(source), set)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestEveryBuiltInPassesWhenRightAndFailsWhenSlightlyOff(t *testing.T) {
	for _, name := range workloads.Names() {
		source, _ := workloads.Source(name)
		g := small(t, name, string(source))
		for i, c := range casesOf(t, g, verify.Options{Special: true}) {
			outputs := runNaively(g, c)
			if err := check(c, outputs...); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			if i > 0 {
				continue
			}
			y := outputs[0]
			if outputs[0] = y.As(graph.BF16, y.Strides).As(y.Type, y.Strides); check(c, outputs...) == nil {
				t.Errorf("%s passes when rounded to bf16", name)
			}
			for offset, x := range y.Floats() {
				y.SetFloat(int64(offset), x*1.001)
			}
			if outputs[0] = y; check(c, outputs...) == nil {
				t.Errorf("%s passes when 0.1%% too large", name)
			}
		}
	}
}

func TestSubtleFaultsAreCaught(t *testing.T) {
	for _, c := range []struct{ shape, right, wrong string }{
		{"[1000]", "0.5 * x * (1 + tanh(0.79788 * (x + 0.044715 * x * x * x)))", "0.5 * x * (1 + tanh(0.79788 * (x + 0.04476 * x * x * x)))"},
		{"[8, 1024]", "matmul(x, x.T)", "matmul(x.astype(bf16).astype(f32), x.T)"},
		{"[2, 1024]", "x * rsqrt(x.var(axis=1, keepdims=True))", "x * rsqrt(x.var(axis=1, keepdims=True) * 1024 / 1023)"},
		{"[1000]", "x.astype(f64) * 0.1", "(x * 0.1).astype(f64)"},
		{"[1000]", "x.astype(f16) * 3", "(x * 3).astype(f16)"},
		{"[1000]", "floor(x * 9.1)", "floor(x * 9.1 + 0.01)"},
	} {
		source := `x = input("x", f32, ` + c.shape + ")\noutput(\"y\", %s)"
		first := casesOf(t, parse(t, fmt.Sprintf(source, c.right)), verify.Options{})[0]
		if check(first, runNaively(parse(t, fmt.Sprintf(source, c.wrong)), first)...) == nil {
			t.Errorf("%s passes for %s", c.wrong, c.right)
		}
	}
}

func TestANearTieMayFallEitherWay(t *testing.T) {
	x := tensor.Of(graph.F32, []int64{2}, 0.7, 0.75) // ten times the first is just below 7, and rounds to it
	for body, allowed := range map[string][2]float64{
		"floor(x * 10)": {6, 7}, "(x * 10).astype(i32)": {6, 7}, "where(x * 10 < 7, 6.0, 7.0)": {6, 7}, "(x * 10 >= 7) * 7": {0, 7},
	} {
		g := parse(t, "x = input(\"x\", f32, [2])\noutput(\"y\", "+body+")")
		c := casesOf(t, g, verify.Options{Inputs: map[string]*tensor.Tensor{"x": x}})[0]
		for _, y := range allowed {
			if err := check(c, tensor.Of(c.Want(0).Type, x.Shape, y, 7)); err != nil {
				t.Errorf("%s: %v", body, err)
			}
		}
		wantError(t, check(c, tensor.Of(c.Want(0).Type, x.Shape, 7, 6)), "y[1] is 6, want 7")
	}
}

func serialSum(terms []float32) (sum float32) {
	for _, x := range terms {
		sum += x
	}
	return sum
}

func treeSum(terms []float32) float32 {
	if len(terms) <= 2 {
		return serialSum(terms)
	}
	return treeSum(terms[:len(terms)/2]) + treeSum(terms[len(terms)/2:])
}

func stridedSum(terms []float32) float32 {
	var lanes [96]float32
	for i, x := range slices.Backward(terms) {
		lanes[i%len(lanes)] += x
	}
	return serialSum(lanes[:])
}

func TestEveryOrderOfALongSumPassesAndADroppedElementFails(t *testing.T) {
	for _, values := range []string{"(-1, 1)", "(0, 1)", "(0.1, 0.1000001)", "(100, 200)"} {
		cases := casesOf(t, parse(t, `output("y", input("x", f32, [1 << 20], range=`+values+`).sum())`), verify.Options{})
		for _, c := range cases {
			for _, sum := range []func([]float32) float32{serialSum, treeSum, stridedSum} {
				if err := check(c, tensor.Of(graph.F32, nil, float64(sum(tensor.View[float32](c.Inputs[0].Data))))); err != nil {
					t.Errorf("range %s: %v", values, err)
				}
			}
		}
		if values == "(-1, 1)" || values == "(0, 1)" {
			whole := cases[1]
			terms := tensor.View[float32](whole.Inputs[0].Data)
			for _, wrong := range []float32{treeSum(terms[1:]), treeSum(terms) + terms[12345]} {
				wantError(t, check(whole, tensor.Of(graph.F32, nil, float64(wrong))), "tolerance 0")
			}
			if slices.Contains(terms, 0) {
				t.Error("a zero would hide its loss")
			}
		}
	}
}

func exp(x float32) float32 { return float32(math.Exp(float64(x))) }

func onlineSoftmax(x, y []float32) {
	top, total := x[0], float32(0)
	for _, v := range x {
		total = total*exp(top-max(top, v)) + exp(v-max(top, v))
		top = max(top, v)
	}
	for i, v := range x {
		y[i] = exp(v-top) * (1 / total)
	}
}

func welfordNorm(x, y []float32) {
	var mean, squares float32
	for i, v := range x {
		change := v - mean
		mean += change / float32(i+1)
		squares += change * (v - mean)
	}
	for i, v := range x {
		y[i] = (v - mean) / float32(math.Sqrt(float64(squares/float32(len(x))+1e-5)))
	}
}

func TestOnePassAlgorithmsPass(t *testing.T) {
	for body, kernel := range map[string]func(x, y []float32){
		"e = exp(x - x.max(axis=1, keepdims=True))\ny = e / e.sum(axis=1, keepdims=True)":                  onlineSoftmax,
		"y = (x - x.mean(axis=1, keepdims=True)) * rsqrt(x.var(axis=1, keepdims=True) + 1e-5)":             welfordNorm,
		"d = x - x.mean(axis=1, keepdims=True)\ny = d * rsqrt((d * d).mean(axis=1, keepdims=True) + 1e-5)": welfordNorm,
	} {
		for _, n := range []int{1, 4, 7, 1024} {
			for _, values := range []string{"(-1, 1)", "(-50, 50)", "(20, 22)"} {
				g := parse(t, fmt.Sprintf("x = input(\"x\", f32, [100, %d], range=%s)\n%s\noutput(\"y\", y)", n, values, body))
				for _, c := range casesOf(t, g, verify.Options{}) {
					y := tensor.For(g, g.Outputs()[0])
					for start := 0; start < 100*n; start += n {
						kernel(tensor.View[float32](c.Inputs[0].Data)[start:start+n], tensor.View[float32](y.Data)[start:])
					}
					if err := check(c, y); err != nil {
						t.Errorf("%d in %s: %v in\n%s", n, values, err, body)
					}
				}
			}
		}
	}
}
