package passes

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Flatten gives every allocated array one dimension, so that contiguity and alignment are questions about one index.
func Flatten(body []ir.Stmt) []ir.Stmt {
	flat := map[*ir.Buffer]*ir.Buffer{}
	body = ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		switch s := s.(type) {
		case *ir.Alloc:
			if old := s.Buffer; len(old.Shape) > 1 {
				if flat[old] == nil {
					flat[old] = ir.NewBuffer(old.Name, old.Elem, old.Memory, (*prove.Scope)(nil).Simplify(old.Len()))
					flat[old].Traits = old.Traits
				}
				return []ir.Stmt{&ir.Alloc{Buffer: flat[old], Offset: s.Offset}}
			}
		case *ir.Free:
			if flat[s.Buffer] != nil {
				return []ir.Stmt{&ir.Free{Buffer: flat[s.Buffer]}}
			}
		}
		return []ir.Stmt{s}
	})
	if len(flat) == 0 {
		return body
	}
	return ir.RewriteAccesses(body, func(a ir.Access) ir.Access {
		if b := flat[a.Buffer]; b != nil {
			a.Buffer, a.Index = b, []*ir.Expr{a.Offset()}
		}
		return a
	})
}
