package compiler

import (
	"fmt"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/workloads"
)

// shrunk is a built-in workload with its sizes taken from the end of extents, so that the last size gets the last.
func shrunk(t testing.TB, name, dtype string, extents ...int64) *graph.Graph {
	full := builtin(t, name, nil)
	set := map[string]string{}
	if _, typed := full.Types()["dtype"]; typed {
		set["dtype"] = dtype
	}
	for i, size := range full.Sizes() {
		value := extents[max(len(extents)-len(full.Sizes())+i, 0)]
		if len(full.Sizes()) == 1 {
			value *= 31
		} else if len(full.Sizes()) > 3 {
			value = (value + 3) / 4
		}
		set[size.Name] = fmt.Sprint(min(value, size.Value))
	}
	return builtin(t, name, set)
}

func TestBuiltinsAgreeWithTheReference(t *testing.T) {
	for _, name := range workloads.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := setting("AUTOTUNE_SCHEDULES", 2)
			checkSamples(t, shrunk(t, name, "f32", 5, 19, 37, 67), n, verify.Options{})
			checkSamples(t, shrunk(t, name, "bf16", 8, 16, 40, 48), n, verify.Options{})
		})
	}
}

func TestDefaultScheduleIsInTheSpaceAtFullSize(t *testing.T) {
	for _, name := range workloads.Names() {
		for _, target := range []string{"cpu:avx2", "cpu:avx512", "cpu:neon", "cuda:sm_75", "cuda:sm_90"} {
			c := compilerFor(t, builtin(t, name, nil), target)
			if err := c.Space().Check(c.Default()); err != nil {
				t.Errorf("%s on %s: %v", name, target, err)
			}
			for _, s := range samples(c, 0, setting("AUTOTUNE_SCHEDULES", 2)) {
				program, err := c.Lower(s)
				if err == nil {
					_, err = program.Plan(nil)
				}
				if err != nil {
					t.Fatalf("%s on %s with %s: %v", name, target, s, err)
				}
			}
		}
	}
}
