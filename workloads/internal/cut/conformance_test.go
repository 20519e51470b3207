package cut

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/testenv"
)

// `make models` names a Python with PyTorch's newer exporter, and so asks for the long forms of these tests.
var (
	dynamoPython = os.Getenv("AUTOTUNE_TEST_DYNAMO")
	long         = dynamoPython != ""
)

// installedData finds the test data of the onnx package, which lies beside the Python that has PyTorch.
func installedData(t *testing.T, pattern string) []string {
	prefix := filepath.Dir(filepath.Dir(testenv.Python(t)))
	roots, _ := filepath.Glob(filepath.Join(prefix, "lib/python3.*/site-packages/onnx/backend/test/data"))
	if len(roots) == 0 {
		testenv.Missing(t, "%s lacks the onnx package and its test data", prefix)
	}
	return must(filepath.Glob(filepath.Join(roots[0], pattern)))(t)
}

// withConstants makes constants of all inputs but the first. The cases pass shapes and axes as inputs, where
// a real model stores them.
func (r recorded) withConstants() recorded {
	g := *r.model.Graph
	for i, input := range realInputs(r.model.Graph)[1:] {
		r.inputs[i+1].Name = input.Name
		g.Initializers = append(slices.Clip(g.Initializers), r.inputs[i+1])
	}
	r.model, r.inputs = new(*r.model), r.inputs[:1]
	r.model.Graph = &g
	return r
}

func TestEachOperatorCaseIsRightOrRefusedByName(t *testing.T) {
	counts := map[string]int{}
	paths := installedData(t, "*/*/model.onnx")
	for i, path := range paths {
		if !long && i%8 != 0 {
			continue
		}
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			r, outcome := readRecorded(t, filepath.Dir(path)), "wrong"
			defer func() { counts[outcome]++ }()
			asGiven := r.rightOrRefused(t)
			stored := len(r.inputs) > 1 && r.withConstants().rightOrRefused(t)
			if outcome = "refused"; asGiven {
				outcome = "right"
			} else if stored {
				outcome = "stored"
			}
		})
	}
	t.Logf("%d right as given, %d right once their shapes and axes are constants, %d refused by name, %d wrong",
		counts["right"], counts["stored"], counts["refused"], counts["wrong"])
	if right := counts["right"] + counts["stored"]; right < counts["refused"] {
		t.Errorf("only %d cases were run, and %d refused", right, counts["refused"])
	}
}

func (r recorded) rightOrRefused(t *testing.T) (right bool) {
	plan := r.cut(t)
	for _, left := range plan.LeftOut {
		if left.Operator == "" || left.Reason == "" {
			t.Errorf("a refusal lacks a name or a reason: %+v", left)
		}
	}
	if len(plan.LeftOut) > 0 {
		t.Logf("refused %s: %s", plan.LeftOut[0].Operator, plan.LeftOut[0].Reason)
		return false
	}
	r.check(t, plan)
	return true
}

// The package has whole image classifiers, without their weights.
func TestWellKnownNetworksAreCutWhole(t *testing.T) {
	pattern := "light/light_resnet50.onnx"
	if long {
		pattern = "light/*.onnx"
	}
	paths := installedData(t, pattern)
	if len(paths) == 0 {
		t.Fatal("the onnx package has no", pattern)
	}
	for _, path := range paths {
		plan := cutFile(t, path)
		for _, f := range plan.Fusions {
			f.graph(t)
		}
		if t.Logf("%s: %d fusions, %d calls", filepath.Base(path), len(plan.Fusions), len(plan.calls)); len(plan.LeftOut) > 0 {
			t.Errorf("%s leaves out %v", path, plan.LeftOut)
		}
	}
}
