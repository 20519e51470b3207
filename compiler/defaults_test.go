package compiler

import (
	"regexp"
	"strings"
	"testing"

	"github.com/autotune/autotune/workloads"
)

func TestDefaultsCoalesceAndHaveNoBankConflicts(t *testing.T) {
	// Shifted rows straddle sectors, and a bag's index is one word of its sector.
	scattered := map[string]bool{"jacobi2d": true, "blur": true, "conv2d": true, "embedding_bag": true}
	for _, name := range workloads.Names() {
		for _, dtype := range []string{"f32", "bf16"} {
			set := map[string]string{}
			if _, typed := builtin(t, name, nil).Types()["dtype"]; typed {
				set["dtype"] = dtype
			}
			traffic, err := compilerFor(t, builtin(t, name, set), "cuda:sm_90").Traffic(nil)
			if err != nil || traffic.BankConflicts > 0 || !scattered[name] && min(traffic.LoadCoalescing, traffic.StoreCoalescing) < 1 {
				t.Errorf("%s in %s: %+v, error %v", name, dtype, traffic, err)
			}
		}
	}
}

func TestDefaultProductsAreInTheSpaceOnEveryDevice(t *testing.T) {
	for i, shape := range productShapes {
		for _, sizes := range [][3]int{{2, 4096, 4096}, {4093, 1021, 999}, {4096, 4096, 4096}, {17, 3, 100000}} {
			for _, dtype := range []string{"f32", "f16"} {
				target := []string{"cuda:sm_90", "cuda:sm_86", "cuda:sm_80"}[i%3]
				c := compilerFor(t, parse(t, shaped(shape, dtype, sizes[0], sizes[1], sizes[2])), target)
				s := c.Default()
				if cores, offered := s["tensor_cores"]; offered && !cores.Bool() {
					t.Errorf("%s, %v on %s: %s has given up the tensor cores", shape, sizes, target, s)
				}
				if err := c.Space().Check(s); err != nil {
					t.Errorf("%s, %v in %s on %s: %v", shape, sizes, dtype, target, err)
				}
			}
		}
	}
}

func TestDefaultsOfLargeProductsHaveNoBankConflicts(t *testing.T) {
	for name, set := range map[string]map[string]string{"matmul": {"m": "4096", "n": "4096", "k": "64"}, "conv2d": {"n": "16", "channels": "8"}} {
		if traffic, err := compilerFor(t, builtin(t, name, set), "cuda:sm_90").Traffic(nil); err != nil || traffic.BankConflicts > 0 {
			t.Errorf("%s: %+v, error %v", name, traffic, err)
		}
	}
}

func TestAWindowIsCopiedWithNoDivisionAtRunTime(t *testing.T) {
	source := must(compilerFor(t, builtin(t, "conv2d", map[string]string{"n": "16"}), "cuda:sm_90").Lower(nil)).Source
	copies := regexp.MustCompile(`copyasync_f32\(&x_tile.*`).FindAllString(source, -1)
	if len(copies) == 0 || strings.ContainsAny(strings.Join(copies, ""), "/%") {
		t.Errorf("the copies are\n%s", strings.Join(copies, "\n"))
	}
}
