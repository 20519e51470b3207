package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

const cacheLine = 64

// prefetch asks, once for each cache line, for what the streams of a step will read
// some way ahead. Only the busiest sweep does, so that memory works while it computes.
func (t *tile) prefetch(number int, at point, cols span) (body stmts) {
	distance := t.config[schedule.Prefetch]
	if distance == 0 || cols.partial || number != t.Busiest() {
		return nil
	}
	var asked []ir.Access
	for row := range t.rows.Tile {
		here := at.with(t.Y, t.rows.at(ir.Int(row), zero).index).with(cols.axis, cols.origin)
		for _, load := range t.Streams(cols.axis) {
			bindings, index := here.compute(nil, load.Args[0])
			if len(bindings) > 0 || t.dependsOnOtherAxes(load.Args[0], here) {
				continue
			}
			size := int64(load.Buffer.Elem.Bytes())
			for ahead := distance; ahead < distance+cols.Step()*size; ahead += cacheLine {
				from := load.Buffer.At(plus(index[0], ir.Int(ahead/size)))
				if !slices.ContainsFunc(asked, func(a ir.Access) bool { return sameLine(a, from) }) {
					asked, body = append(asked, from), append(body, &ir.Prefetch{From: from})
				}
			}
		}
	}
	return body
}

// dependsOnOtherAxes reports whether index belongs to a sweep over axes that at does not set.
func (t *tile) dependsOnOtherAxes(index *ir.Expr, at point) bool {
	return index.Any(func(e *ir.Expr) bool {
		return e.Op == ir.Ref && at[e] == nil && !slices.Contains(t.Program.Sizes, e.Var)
	})
}

func sameLine(a, b ir.Access) bool {
	gap := prove.Linear(a.Index[0]).Plus(-1, prove.Linear(b.Index[0]))
	return a.Buffer == b.Buffer && len(gap.Terms) == 0 && max(gap.Const, -gap.Const)*int64(a.Buffer.Elem.Bytes()) < cacheLine
}
