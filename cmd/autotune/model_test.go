package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/onnxtest"
	"github.com/autotune/autotune/workloads"
)

func TestAModelFromTuningToExport(t *testing.T) {
	u := newUser(t)
	u.write("net.onnx", string(onnxtest.Layers()))
	var model workloads.Model
	u.decode("fusions net.onnx --set batch=4 --out parts", &model)
	dense, softmax := model.Fusions[0].Name, model.Fusions[1].Name

	var preview struct{ Problems []struct{ Weight float64 } }
	u.decode("tune net.onnx --set batch=4 --dry-run", &preview)
	if p := preview.Problems; len(p) != 2 || p[0].Weight != 2*p[1].Weight {
		t.Errorf("the layer runs twice and the softmax once, but the weights are %v", p)
	}
	stdout, stderr, status := u.try("tune net.onnx --set batch=4 --trials 1")
	if status != 0 || !strings.Contains(stdout, dense) || !strings.Contains(stdout, softmax) || !strings.Contains(stdout, "left out: Atan") {
		t.Fatalf("status %d\n%s%s", status, stdout, stderr)
	}
	u.run("tune parts/"+dense+".star --trials 1", "New trials: 0")
	u.run("best net.onnx", dense, softmax)
	u.run("export net.onnx --set batch=4 --out kernels")
	if sources, _ := filepath.Glob(u.path("kernels/*softmax*.c")); len(sources) == 0 {
		t.Error("the export lacks", softmax)
	}
	u.run("compile net.onnx/"+dense+" --set batch=4 --target cuda:sm_90", "__global__")

	u.write("parts/"+dense+".star", "# edited")
	for line, want := range map[string]string{
		"tune net.onnx":                                 "--set batch=N",
		"tune net.onnx --set batch=4,rows=2":            `"rows"`,
		"fusions net.onnx --set batch=4,rows=2":         `"rows"`,
		"list softmax --set row=2":                      `"row"`,
		"list --set row=2":                              `"row"`,
		"best net.onnx --set batch=5":                   "no results",
		"compile net.onnx --set batch=4":                "net.onnx/NAME",
		"fusions net.onnx --set batch=4 --out parts":    "was edited",
		"list parts/" + softmax + ".star --set batch=5": "cut the model again",
	} {
		if _, stderr, status := u.try(line); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, and %q lacks %q", line, status, stderr, want)
		}
	}
}
