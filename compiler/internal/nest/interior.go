package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// insideOrAtEdges is body, which makes the first sweep, for a thread's tile that keeps the margins and again for one that does not.
func (t *tile) insideOrAtEdges(body func(*tile) stmts) stmts {
	if t.Margins == nil {
		return body(t)
	}
	general, edges := *t.builder, *t
	general.Plan, general.windows, general.sweeps = t.AtEdges(), nil, slices.Clone(t.sweeps)
	general.sweeps[0], edges.builder = general.Sweeps[0], &general
	if !t.GPU && (t.cols.partial || t.rows.partial) {
		return body(&edges)
	}
	inside := ir.True
	for _, m := range t.Margins {
		first, last := t.at[m.Var.Ref()], t.at[m.Var.Ref()]
		for _, s := range []span{t.cols, t.rows} {
			if s.axis == m.Axis {
				first, last = s.at(zero, zero).index, s.at(ir.Int(s.Tile-1), ir.Int(s.Lanes-1)).index
			}
		}
		inside = ir.All(inside, ir.Apply(ir.Le, ir.Int(m.Width), first), less(last, minus(m.Extent, ir.Int(m.Width))))
	}
	return choose(tidy(inside), body(t), body(&edges))
}
