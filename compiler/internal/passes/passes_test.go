package passes

import (
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtest"
)

func TestPasses(t *testing.T) {
	for name, pass := range map[string]func([]ir.Stmt) []ir.Stmt{
		"simplify": Simplify, "unroll": Unroll, "vectorize": Vectorize, "widen": Widen, "dead": RemoveDead, "narrow": Narrow,
		"gates": Gates, "roundings": Roundings, "interleave": Interleave, "join": Join, "lockstep": Lockstep, "squares": Squares, "seams": Seams,
		"picks": func(body []ir.Stmt) []ir.Stmt { return Picks(body, 4) },
		"draws": func(body []ir.Stmt) []ir.Stmt { return Draws(body, 2) },
	} {
		irtest.Run(t, "testdata/"+name+".ir", func(m *ir.Module) (*ir.Module, error) {
			return &ir.Module{Name: m.Name, Params: m.Params, Body: pass(m.Body)}, nil
		})
	}
}
