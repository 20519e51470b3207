package workloads_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	o "github.com/autotune/autotune/internal/onnxtest"
	"github.com/autotune/autotune/workloads"
)

var batchOf4 = map[string]string{"batch": "4"}

func saveModel(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func cutModel(t *testing.T, path string, set map[string]string) *workloads.Model {
	t.Helper()
	m, err := workloads.OpenModel(t.Context(), path, set)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range m.Fusions {
		if g, err := workloads.Load(t.Context(), f.Origin, set); err != nil || g.Name() != f.Name {
			t.Fatalf("%s does not load as %s: %v", f.Origin, f.Name, err)
		}
	}
	return m
}

func outline(m *workloads.Model) string {
	var parts []string
	for _, f := range m.Fusions {
		parts = append(parts, fmt.Sprint(f.Count, f.Operators))
	}
	for _, left := range m.LeftOut {
		parts = append(parts, fmt.Sprintf("%s%v: %s", left.Operator, left.Nodes, left.Reason))
	}
	return strings.Join(parts, "; ")
}

func TestWhatModelsAreCutInto(t *testing.T) {
	model := func(parts ...[]byte) []byte {
		return o.Model(17, o.Input("x", o.F32, "batch", 8), o.Output("y"), slices.Concat(parts...))
	}
	branch := func(name, operator string) []byte { return o.Graph(name, o.Node(operator, "x", "z"), o.Output("z")) }
	for _, test := range []struct {
		model []byte
		want  string
	}{
		{o.Layers(), "2 [MatMul Relu]; 1 [Softmax]; Atan[c]: not supported"},
		{model(o.Node("my.Op", "x", "a"), o.Inner("a", o.F32, "batch", 3), o.Node("Exp", "a", "y")), "1 [Exp]; my.Op[a]: not supported"},
		{
			model(o.Node("Exp", "x", "a"), o.Node("my.Op", "a", "b"), o.Node("Relu", "b", "c"), o.Node("Tanh", "c", "y")),
			"1 [Exp]; my.Op[b]: not supported; Relu[c]: shapes are unknown after my.Op; Tanh[y]: shapes are unknown after my.Op",
		},
		{model(o.Node("Relu", "x", "y", o.Int("novelty", 1))), `Relu[y]: its attribute "novelty" is not supported`},
		{model(o.Node("Exp", "x", "unused"), o.Node("Shape", "unused", "s"), o.Node("Reshape", "x s", "r"), o.Node("Abs", "r", "y")), "1 [Abs]"},
		{
			model(o.Node("Size", "x", "n"), o.Integers("ten", 10), o.Node("Less", "n ten", "small"),
				o.Node("If", "small", "y", branch("then_branch", "Sin"), branch("else_branch", "Cos"))),
			"1 [Cos]",
		},
		{model(o.Node("Exp", "x", "a"), o.Node("Loop", "", "y", o.Graph("body", o.Node("Sin", "a", "z"), o.Output("z")))), "1 [Exp]; Loop[y]: not supported"},
		{
			append(model(o.Node("local.F", "x", "a", o.Int("along", 0)), o.Node("local.F", "a", "y", o.Int("along", 1))),
				o.Function("F", "in", "out", o.Node("Softmax", "in", "out", o.Reference("axis", "along")))...),
			"1 [Softmax]; 1 [Softmax]",
		},
	} {
		if got := outline(cutModel(t, saveModel(t, "m.onnx", test.model), batchOf4)); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestAFusionKeepsItsNameWhileItsShapesStay(t *testing.T) {
	name := func(data []byte, set map[string]string) string {
		return cutModel(t, saveModel(t, "My net.v2.ONNX", data), set).Fusions[0].Name
	}
	alone := o.Model(13, o.Input("in", o.F32, 4, 8), o.External("k", "other", o.F32, 8, 8), o.Node("MatMul", "in k", "p"), o.Node("Relu", "p", "q"), o.Output("q"))
	const want = "My_net_v2-matmul_relu_db556b07"
	if a, b := name(o.Layers(), batchOf4), name(alone, nil); a != want || b != want {
		t.Errorf("got %s and %s, want %s: results that users have stored go by this name", a, b, want)
	}
	if name(o.Layers(), map[string]string{"batch": "5"}) == want {
		t.Error("another batch has the same name")
	}
}

func TestNamesFromAModelStayText(t *testing.T) {
	data := o.Model(17, o.Input("x", o.F32, "n\"); fail(\"\n\x1b", "x0", ""), o.Node("Exp", "x", "a"), o.Node("\x1b[2J", "a", "\x1b]y"), o.Output("\x1b]y"))
	m := cutModel(t, saveModel(t, "<m>.onnx", data), map[string]string{`n");_fail("_`: "2", "x0_": "3", "x_2": "5"})
	if said := strings.Join(m.Notes(), " ") + m.Fusions[0].Text; strings.Contains(said, "\x1b") || !strings.Contains(said, `"\x1b[2J"`) || !strings.Contains(said, "[2, 3, 5]") {
		t.Errorf("%q", said)
	}
}

func TestExternalDataIsReadWhereAShapeNeedsIt(t *testing.T) {
	path := saveModel(t, "m.onnx", reshapedBy("shape.bin"))
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "shape.bin"), []byte("ignored!\x10\x00\x00\x00\x00\x00\x00\x00"), 0o666); err != nil {
		t.Fatal(err)
	}
	if text := cutModel(t, path, map[string]string{"batch": "2"}).Fusions[0].Text; !strings.Contains(text, "f32, [16]") {
		t.Error(text)
	}
	if _, err := workloads.OpenModel(t.Context(), path, batchOf4); err == nil || !strings.Contains(err.Error(), "[4, 8] cannot be reshaped to [16]; check --set") {
		t.Error(err)
	}
}

func reshapedBy(location string) []byte {
	return o.Model(17, o.Input("x", o.F32, "batch", 8), o.External("s", location, o.I64, 1), o.Node("Reshape", "x s", "r"), o.Node("Exp", "r", "y"), o.Output("y"))
}

func TestBadModelsAreExplained(t *testing.T) {
	check := func(path string, set map[string]string, want string) {
		t.Helper()
		if _, err := workloads.OpenModel(t.Context(), path, set); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	recursive := append(o.Model(17, o.Node("local.F", "", "y"), o.Output("y")), o.Function("F", "", "y", o.Node("local.F", "", "y"))...)
	for want, data := range map[string][]byte{
		"is empty": nil, "not an ONNX model": []byte("<html>Not Found</html>"), "torch.save": []byte("PK\x03\x04"),
		"git lfs pull": []byte("version https://git-lfs"), "put that file beside": reshapedBy("gone"), "must lie in the model's folder": reshapedBy("../up"),
		`uses "x" before`: o.Model(17, o.Node("Exp", "x", "y"), o.Output("y")), "nested more than": recursive,
	} {
		check(saveModel(t, "m.onnx", data), batchOf4, want)
	}
	whole := o.Layers()
	for length := 1; length < len(whole); length++ {
		check(saveModel(t, "m.onnx", whole[:length]), batchOf4, "cut short")
	}
	path := saveModel(t, "m.onnx", whole)
	check(path, nil, `batch (axis 0 of the input "x"): add --set batch=N`)
	check(path, map[string]string{"bach": "1"}, `did you mean "batch"`)
	check(path, map[string]string{"batch": "-1"}, "whole number")
	check(path, map[string]string{"batch": "200000000000000"}, "check --set")
	if err := os.Truncate(path, 3<<30); err != nil {
		t.Fatal(err)
	}
	check(path, nil, "at most 2 GiB")
}
