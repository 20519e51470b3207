package workloads

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
)

// evaluate runs a built-in on fixed data, and returns its inputs and the elements of all its outputs.
func evaluate(t *testing.T, name, sizes string) (inputs []*tensor.Tensor, elements []float64) {
	set := map[string]string{}
	for setting := range strings.SplitSeq(sizes, ",") {
		size, value, _ := strings.Cut(setting, "=")
		set[size] = value
	}
	g := graph.Must(Load(t.Context(), name, set))
	for position, v := range g.Inputs() {
		data := tensor.New(v.Type(), tensor.Extents(g, v.Shape())...)
		lo, hi, ranged := v.Range()
		for i := range data.Len() {
			digit := float64((i*5 + int64(position)*3) % 11)
			value := (digit - 4) / 4
			switch {
			case v.IsScalar():
				value = v.Default()
			case v.Type().IsInteger():
				value = math.Mod(digit, hi)
			case ranged && lo == 0:
				value = math.Abs(value)
			}
			data.SetFloat(i, value)
		}
		inputs = append(inputs, data)
	}
	for _, out := range graph.Must(reference.Evaluate(t.Context(), g, reference.Args{Inputs: inputs})).Outputs {
		elements = append(elements, out.Want.Floats()...)
	}
	return inputs, elements
}

func near(x, y float64) bool { return math.Abs(x-y) <= 1e-6*(1+math.Abs(y)) }

func TestBuiltInsAgreeWithPyTorch(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(string(graph.Must(os.ReadFile("testdata/pytorch.txt")))), "\n")[1:]
	if len(lines) != len(Names())-1 {
		t.Errorf("%d cases; want one for each built-in but dropout_residual", len(lines))
	}
	for _, line := range lines {
		fields := strings.Fields(line)
		_, got := evaluate(t, fields[0], fields[1])
		if !slices.EqualFunc(got, fields[2:], func(x float64, want string) bool { return near(x, graph.Must(strconv.ParseFloat(want, 64))) }) {
			t.Errorf("got %v\nwant %s", got, line)
		}
	}
}

func TestDropoutDropsATenthAndScalesTheRest(t *testing.T) {
	inputs, got := evaluate(t, "dropout_residual", "rows=100,cols=110")
	x, r := inputs[0].Floats(), inputs[1].Floats()
	dropped := 0
	for i, y := range got {
		if near(y, x[i]/0.9+r[i]) {
			continue
		}
		if dropped++; y != r[i] {
			t.Fatalf("element %d is %v, from x=%v and r=%v", i, y, x[i], r[i])
		}
	}
	if dropped < 900 || dropped > 1100 {
		t.Errorf("%d of 10000 non-zero elements were dropped", dropped)
	}
}
