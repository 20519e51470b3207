package passes

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Unnest removes plain blocks that end no buffer's life. It assumes that no variable is bound in two places.
func Unnest(body []ir.Stmt) (out []ir.Stmt) {
	for i, s := range body {
		s = ir.MapBodies(s, Unnest)
		if block, ok := s.(*ir.Block); ok && block.Producer == "" && (i == len(body)-1 || !slices.ContainsFunc(block.Body, allocates)) {
			out = append(out, block.Body...)
		} else {
			out = append(out, s)
		}
	}
	return out
}

func allocates(s ir.Stmt) bool {
	_, ok := s.(*ir.Alloc)
	return ok
}
