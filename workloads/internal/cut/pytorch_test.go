package cut

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/testenv"
)

const (
	block   = "layernormalization matmul_add attention matmul_add layernormalization matmul_mul matmul_add"
	convnet = "conv_relu maxpool conv_relu conv_relu conv_clip globalaveragepool gemm softmax"
)

func (p *Plan) outline() string {
	var titles []string
	for _, call := range p.calls {
		titles = append(titles, call.fusion.Name[:strings.LastIndex(call.fusion.Name, "_")])
	}
	return strings.Join(titles, " ")
}

func (f *Fusion) kernels(t *testing.T) int {
	c := compilerFor(t, f.graph(t), "cuda:sm_90")
	return strings.Count("\n"+must(c.Explain(c.Default(), "transforms"))(t), "\nkernel ")
}

// checkExports takes cases of testdata/export.py, each with the calls that it should be cut into, or "" for any.
func checkExports(t *testing.T, python string, cases map[string]string) {
	folder, names := t.TempDir(), slices.Sorted(maps.Keys(cases))
	if log, err := exec.CommandContext(t.Context(), python, append([]string{"testdata/export.py", folder}, names...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			r := readRecorded(t, filepath.Join(folder, name))
			plan := r.cut(t)
			if t.Log(name+":", plan.outline()); len(plan.LeftOut) > 0 {
				t.Fatalf("left out: %v", plan.LeftOut)
			}
			if want := cases[name]; want != "" && plan.outline() != want {
				t.Errorf("want the calls %s", want)
			}
			for _, f := range plan.Fusions {
				if n := f.kernels(t); n != 1 && strings.HasPrefix(name, "block") {
					t.Errorf("the compiler makes %d kernels of\n%s", n, f.Text)
				}
			}
			r.check(t, plan)
		})
	}
}

func TestChainedFusionsGivePyTorchsOutputs(t *testing.T) {
	cases := map[string]string{"block-script-17": block, "convnet-script-17": convnet}
	if long {
		maps.Copy(cases, map[string]string{
			"block-script-11": strings.ReplaceAll(block, "layernormalization", "reducemean_add"), "convnet-script-9": convnet,
			"language-script-14": "", "encoder-script-17": "", "unet-script-17": "",
		})
	}
	checkExports(t, testenv.Python(t), cases)
	if long {
		checkExports(t, dynamoPython, map[string]string{
			"block-dynamo-18": block, "convnet-dynamo-18": strings.Replace(convnet, "globalaveragepool", "reducemean", 1),
			"language-dynamo-18": "", "language-dynamo-23": "", "encoder-dynamo-18": "", "unet-dynamo-18": "",
		})
	}
}
