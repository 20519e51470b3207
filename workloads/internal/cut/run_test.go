package cut

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/workloads/internal/language"
	"github.com/autotune/autotune/workloads/internal/onnx"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// engine runs one fusion.
type engine func(t *testing.T, g *graph.Graph, inputs []*tensor.Tensor) []*tensor.Tensor

func byReference(t *testing.T, g *graph.Graph, inputs []*tensor.Tensor) (outputs []*tensor.Tensor) {
	for _, output := range must(reference.Evaluate(t.Context(), g, reference.Args{Inputs: inputs}))(t).Outputs {
		outputs = append(outputs, output.Want)
	}
	return outputs
}

func compilerFor(t *testing.T, g *graph.Graph, target string) *compiler.Compiler {
	return must(compiler.New(g, compiler.Options{Target: must(compiler.ParseTarget(target))(t)}))(t)
}

// byKernel simulates the kernels of the default schedule.
func byKernel(target string) engine {
	return func(t *testing.T, g *graph.Graph, inputs []*tensor.Tensor) []*tensor.Tensor {
		c := compilerFor(t, g, target)
		outputs, _, err := c.Simulate(c.Default(), inputs, 0, 0)
		return must(outputs, err)(t)
	}
}

func (f *Fusion) graph(t *testing.T) *graph.Graph {
	g, _, err := language.Run(t.Context(), language.File{Path: f.Name, Text: f.Text}, io.Discard)
	if err != nil {
		t.Fatalf("%v\n%s", err, f.Text)
	}
	return g
}

// run chains the fusions, from nothing but their text.
func (p *Plan) run(t *testing.T, inputs []*tensor.Tensor, execute engine) (outputs []*tensor.Tensor) {
	stored := map[*value]*tensor.Tensor{}
	for i, v := range p.inputs {
		stored[v] = inputs[i]
	}
	fetch := func(v *value) *tensor.Tensor {
		if v.isConstant() {
			return must(v.load())(t)
		}
		data := stored[v.behind(alias)]
		if data == nil {
			t.Fatalf("no call has made %s yet", list(v.shape))
		}
		return &tensor.Tensor{Type: data.Type, Shape: v.shape, Strides: tensor.RowMajor(v.shape), Data: data.Data}
	}
	for _, call := range p.calls {
		var arguments []*tensor.Tensor
		for _, v := range call.inputs {
			arguments = append(arguments, fetch(v))
		}
		for i, result := range execute(t, call.fusion.graph(t), arguments) {
			stored[call.outputs[i]] = result
		}
	}
	for _, v := range p.outputs {
		outputs = append(outputs, fetch(v))
	}
	return outputs
}

func (p *Plan) texts() (all string) {
	for _, f := range p.Fusions {
		all += f.Text + "\n"
	}
	return all
}

// difference is empty if got is as near to want as ONNX's own runner asks, or as its type allows.
func difference(got, want *tensor.Tensor) string {
	if got.Type != want.Type || !slices.Equal(got.Shape, want.Shape) {
		return fmt.Sprintf("got %v, want %v", got, want)
	}
	relative := map[graph.DType]float64{graph.F64: 1e-3, graph.F32: 1e-3, graph.F16: 4e-3, graph.BF16: 2e-2}[want.Type]
	for i := range want.Len() {
		g, w := got.Float(i), want.Float(i)
		near := want.Type.IsFloat() && (g == w || math.IsNaN(g) && math.IsNaN(w) || !math.IsInf(w, 0) && math.Abs(g-w) <= relative*(math.Abs(w)+0.01))
		if !near && (want.Type.IsFloat() || got.Int(i) != want.Int(i)) {
			return fmt.Sprintf("element %d is %v, want %v", i, g, w)
		}
	}
	return ""
}

// recorded is a folder with a model, and its inputs and outputs.
type recorded struct {
	model           *onnx.Model
	inputs, outputs []*onnx.Tensor
}

func readRecorded(t *testing.T, folder string) recorded {
	r := recorded{model: must(onnx.Open(filepath.Join(folder, "model.onnx")))(t)}
	t.Cleanup(r.model.Close)
	read := func(stem string, n int) (all []*onnx.Tensor) {
		for i := range n {
			data := must(os.ReadFile(filepath.Join(folder, "test_data_set_0", fmt.Sprintf("%s_%d.pb", stem, i))))(t)
			parsed, _ := onnx.ParseTensor(data) // what is no tensor is refused before its data is needed
			all = append(all, parsed)
		}
		return all
	}
	r.inputs, r.outputs = read("input", len(realInputs(r.model.Graph))), read("output", len(r.model.Graph.Outputs))
	return r
}

// cut takes the dynamic dimensions from the recorded inputs.
func (r recorded) cut(t *testing.T) *Plan {
	set := map[string]string{}
	for i, input := range realInputs(r.model.Graph) {
		for axis, extent := range r.inputs[i].Shape[:min(len(input.Shape), len(r.inputs[i].Shape))] {
			set[dimensionName(input, axis)] = decimal(extent)
		}
	}
	return must(Model(t.Context(), r.model, set))(t)
}

func (r recorded) check(t *testing.T, plan *Plan) {
	var inputs []*tensor.Tensor
	for i, input := range r.inputs {
		if inputs = append(inputs, nil); plan.inputs[i].dtype != 0 {
			inputs[i] = must(input.Load())(t)
		}
	}
	engines := map[string]engine{"the reference": byReference}
	if len(plan.inputs) == 0 || plan.inputs[0].count() < 1<<16 { // simulating is slow
		engines["cpu"], engines["cuda"] = byKernel("cpu"), byKernel("cuda:sm_90")
	}
	for name, execute := range engines {
		for i, got := range plan.run(t, inputs, execute) {
			if wrong := difference(got, must(r.outputs[i].Load())(t)); wrong != "" {
				t.Fatalf("output %d by %s: %s\n%s", i, name, wrong, plan.texts())
			}
		}
	}
}

func cutFile(t *testing.T, path string) *Plan {
	m := must(onnx.Open(path))(t)
	defer m.Close()
	return must(Model(t.Context(), m, nil))(t)
}
