package verify_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/workloads"
)

func parse(t *testing.T, source string) *graph.Graph {
	t.Helper()
	g, err := workloads.Parse(t.Context(), "test.star", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func casesOf(t testing.TB, g *graph.Graph, options verify.Options) []*verify.Case {
	t.Helper()
	cases, err := verify.Cases(t.Context(), g, options)
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func check(c *verify.Case, outputs ...*tensor.Tensor) error {
	_, err := c.Check(outputs)
	return err
}

func TestAnUnwrittenElementFailsInEveryType(t *testing.T) {
	for elem := graph.Bool; elem <= graph.F64; elem++ {
		g := parse(t, `output("y", input("x", `+elem.String()+`, [40, 50]).T)`)
		for _, c := range casesOf(t, g, verify.Options{Special: true}) {
			if err := check(c, c.Want(0)); err != nil {
				t.Errorf("%s: %v", elem, err)
			}
			y := tensor.For(g, g.Outputs()[0])
			c.Poison(0, y)
			wantError(t, check(c, y), "2000 of 2000 elements")
			copy(y.Data, c.Want(0).Data[:len(y.Data)/2])
			wantError(t, check(c, y), "output y[25, 0] is ", "want ", "tolerance 0", "1000 of 2000")
		}
	}
}

func TestStridedOutputsAreCheckedWhereTheyLie(t *testing.T) {
	c := casesOf(t, parse(t, `output("y", -input("x", f32, [3, 4], strides=[1, 5]))`), verify.Options{})[0]
	y := c.Want(0).As(graph.F32, []int64{2, 7})
	if x := c.Inputs[0]; check(c, y) != nil || y.Float(2*2+3*7) != -x.Float(2+3*5) {
		t.Errorf("y is %v for x %v", y.Floats(), x.Floats())
	}
	y.SetFloat(2+7, y.Float(2+7)+0.5)
	maxError, err := c.Check([]*tensor.Tensor{y})
	wantError(t, err, "y[1, 1]")
	if math.Abs(maxError-0.5) > 1e-6 {
		t.Errorf("the error is %v", maxError)
	}
	wantError(t, check(c, tensor.New(graph.F32, 4, 3)), "f32[3, 4]", "f32[4, 3]")
	wantError(t, check(c), "1 outputs")
}

func TestDataKeepsToItsRangeAndSeed(t *testing.T) {
	g := parse(t, `
x, i = input("x", bf16, [3000], range=(0.1, 0.7)), input("i", i32, [3000], range=(-2, 3))
output("y", (x * i).sum() * scalar("a", f32, 1.5))`)
	cases := casesOf(t, g, verify.Options{Seed: 1})
	for _, c := range cases {
		x, i := c.Inputs[0].Floats(), c.Inputs[1].Floats()
		if slices.Min(x) < 0.1 || slices.Max(x) >= 0.7 || slices.Min(i) != -2 || slices.Max(i) != 2 || c.Inputs[2].Float(0) != 1.5 {
			t.Errorf("%s: x from %v to %v, i from %v to %v", c.Name, slices.Min(x), slices.Max(x), slices.Min(i), slices.Max(i))
		}
	}
	data := func(seed int64) []byte { return casesOf(t, g, verify.Options{Seed: seed})[0].Inputs[0].Data }
	if len(cases) != 2 || !slices.Equal(data(1), cases[0].Inputs[0].Data) || slices.Equal(data(1), data(2)) {
		t.Errorf("%d cases, or data that does not follow its seed", len(cases))
	}
}

func TestWholeNumbersAreLeftOutWhereNothingIsGained(t *testing.T) {
	for body, want := range map[string]int{"x * 2": 1, "x.max()": 1, "exp(x).sum()": 1, "x.sum()": 2, "(x * x).mean()": 2} {
		g := parse(t, "x = input(\"x\", f32, [100])\noutput(\"y\", "+body+")")
		if got := len(casesOf(t, g, verify.Options{})); got != want {
			t.Errorf("%s has %d cases, want %d", body, got, want)
		}
	}
}

func TestBadInputIsRefusedWithItsFix(t *testing.T) {
	const gather = `
x, at = input("x", f32, [10]), input("at", i32, [4])
output("y", compute([4], lambda i: x[at[i]]))`
	for _, c := range []struct {
		source string
		inputs map[string]*tensor.Tensor
		want   []string
	}{
		{gather, nil, []string{"taken from at", "axis 0 of x", "range=(0, 10)"}},
		{gather, map[string]*tensor.Tensor{"at": tensor.Of(graph.I32, []int64{4}, 0, 9, 10, 1)}, []string{"index 10"}},
		{gather, map[string]*tensor.Tensor{"at": tensor.Of(graph.I32, []int64{4}, 0, -1)}, []string{"index -1"}},
		{gather, map[string]*tensor.Tensor{"at": tensor.New(graph.I32, 5)}, []string{"shape [4]", "shape [5]", "--set"}},
		{gather, map[string]*tensor.Tensor{"at": tensor.New(graph.I64, 4)}, []string{"is i32", "is i64", "astype"}},
		{gather, map[string]*tensor.Tensor{"z": tensor.New(graph.I64, 4)}, []string{`no input "z"`, "x, at"}},
		{`output("y", -input("x", f32, [2], strides=[0]))`, map[string]*tensor.Tensor{"x": tensor.Of(graph.F32, []int64{2}, 1, 2)}, []string{"share memory"}},
		{`output("y", log(input("x", f32, [100])).sum())`, nil, []string{"output y is all NaN", "range="}},
		{"x = input(\"x\", f32, [100])\n" + `output("y", 1 / (exp(x) - exp(x * 1.00000001)))`, nil, []string{"sensitive to rounding"}},
		{`output("y", -input("x", f32, [1 << 40]))`, nil, []string{"GiB of memory", "--set"}},
	} {
		_, err := verify.Cases(t.Context(), parse(t, c.source), verify.Options{Inputs: c.inputs})
		wantError(t, err, c.want...)
	}
}

func TestAGuardedIndexMayBeAnything(t *testing.T) {
	g := parse(t, `
x, at = input("x", f32, [3]), input("at", i64, [2, 2])
output("y", compute([2], lambda i: reduce_sum([2], lambda k: where(at[i, k] >= 0, x[at[i, k]], 0))))`)
	x, at := tensor.Of(graph.F32, []int64{3}, 1, 2, 4), tensor.Of(graph.I64, []int64{2, 2}, 2, -1e15, 0, 1)
	c := casesOf(t, g, verify.Options{Inputs: map[string]*tensor.Tensor{"x": x, "at": at}})[0]
	if got := c.Want(0).Floats(); !slices.Equal(got, []float64{4, 3}) {
		t.Errorf("got %v", got)
	}
	at.SetInt(3, 3)
	wantError(t, verify.CheckIndices(g, []*tensor.Tensor{x, at}), "index 3")
	wantError(t, verify.CheckIndices(g, []*tensor.Tensor{x, x}), "must be i64[2, 2]")
}

func TestSpecialValuesMustComeOutAsTheyShould(t *testing.T) {
	cases := casesOf(t, parse(t, `output("y", input("x", f32, [100]).max())`), verify.Options{Special: true})
	for i, want := range []float64{math.NaN(), math.Inf(1)} {
		c := cases[i+1]
		if err := check(c, tensor.Of(graph.F32, nil, want)); err != nil {
			t.Error(err)
		}
		for _, wrong := range []float64{1, math.Inf(-1), []float64{math.Inf(1), math.NaN()}[i]} {
			wantError(t, check(c, tensor.Of(graph.F32, nil, wrong)), "on "+c.Name)
		}
	}
}

func TestAnySixteenBitNaNIsRightWhereNaNIsDue(t *testing.T) {
	c := casesOf(t, parse(t, `output("y", input("x", bf16, [9]).max())`), verify.Options{Special: true})[1]
	y := tensor.New(graph.BF16)
	verify.Poison(y)
	if err := check(c, y); err != nil {
		t.Error(err)
	}
}

func TestCancellationStopsTheWork(t *testing.T) {
	g := parse(t, `output("y", -input("x", f32, [100]))`)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := verify.Cases(ctx, g, verify.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
