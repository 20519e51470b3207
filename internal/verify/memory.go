package verify

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// CheckMemory refuses sizes that are sure to end the process, which cannot recover from a failed allocation.
func CheckMemory(g *graph.Graph) error {
	const gib = 1 << 30
	needed := 0.0
	for _, v := range slices.Concat(g.Inputs(), g.Outputs(), g.Outputs()) { // a kernel's outputs, and the reference's
		needed += float64(tensor.Span(tensor.Extents(g, v.Shape()), tensor.Extents(g, v.Strides()))) * float64(v.Type().Bytes())
	}
	if total, err := physicalMemory(); err == nil && needed > float64(total) {
		return fmt.Errorf("checking %s takes at least %.1f GiB of memory, and this machine has %.1f GiB: choose smaller sizes with --set",
			g.Name(), needed/gib, float64(total)/gib)
	}
	return nil
}
