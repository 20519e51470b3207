package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

const (
	cacheLine = 64
	// A processor's own prefetch follows each page by itself, and only a few lines ahead.
	page      = 4096
	mostWoven = 8
)

// prefetch asks, once for each cache line, for what a step will read some way
// ahead. Only the busiest sweep does, so that memory works while it computes.
func (t *tile) prefetch(number int, at point, cols span) (body stmts) {
	distance := t.config[schedule.Prefetch]
	if distance == 0 || t.Contraction || number != t.Busiest(t.config) {
		return nil
	}
	var asked []ir.Access
	far := t.config[schedule.Near] == 0 && (distance >= schedule.FarBytes || t.Pointwise() && len(t.copies) > 0) // a whole panel would not fit the first cache
	ask := func(load *ir.Expr, here point, bytesAhead, stride int64, woven bool) {
		bindings, index := here.compute(nil, load.Args[0])
		// An index too long for one statement repays its arithmetic only in strips, which a core cannot follow by itself.
		if len(bindings) > 0 && (t.Strip(t.config) == 0 || load.Args[0].ReadsMemory()) || t.dependsOnOtherAxes(load.Args[0], here) {
			return
		}
		body = append(body, bindings...)
		size := int64(load.Buffer.Elem.Bytes())
		lines, pages, start := (cols.Step()*stride*size-1)/cacheLine+1, int64(1), index[0]
		if woven {
			pages = min(lines&-lines, mostWoven)
			start = weave(start, prove.Linear(load.Args[0]).Const, pages, page/size)
		}
		for line := range lines {
			from := load.Buffer.At(plus(start, ir.Int((bytesAhead+line%pages*page+line/pages*cacheLine)/size)))
			if !slices.ContainsFunc(asked, func(a ir.Access) bool { return sameLine(a, from) }) {
				asked, body = append(asked, from), append(body, &ir.Prefetch{From: from, Far: far})
			}
		}
	}
	all, shortRows := t.Streams(cols.axis), t.GathersShortRows(t.config)
	streams := slices.DeleteFunc(slices.Clone(all), func(s schedule.Run) bool {
		return t.y.Steps > 1 && t.Trails(s, all) || goesThroughFloats(s.Load.Args[0], cols.axis)
	})
	for entry := range t.rows.Tile {
		row := t.rows.at(ir.Int(entry), zero)
		here := at.with(t.Y, row.index).with(cols.axis, cols.origin)
		for _, s := range streams {
			if load, ahead := s.Load, t.Ahead(s, distance); ahead > 0 && !s.Gathered() {
				ask(load, here, ahead*int64(load.Buffer.Elem.Bytes()), s.Stride, false)
			} else if !s.Gathered() {
				ask(load, here, distance, s.Stride, t.config[schedule.Weave] != 0)
			} else if load.Mask == nil && (!cols.partial || shortRows) {
				later, onward := t.laterGather(t.sweeps[number], s, here, distance)
				ask(load, later, onward, s.Stride, false)
				if shortRows && t.straddlesLines(s) {
					asked = nil // the row's end would pass for the line of its start
					ask(load, later.with(t.X, minus(t.X.Extent, ir.Int(1))), 0, 0, false)
				}
			}
		}
		for _, s := range t.copies {
			for _, load := range s.Foreseen() {
				ask(load, t.inNextPanel(at, row, cols), 0, 1, false)
			}
		}
	}
	return body
}

// goesThroughFloats reports whether index is rounded from a position along axis, as in a resize. Working that out again costs more than a prefetch saves.
func goesThroughFloats(index *ir.Expr, axis fuse.Axis) bool {
	return index.Any(func(e *ir.Expr) bool { return e.Type.Elem.IsFloat() && e.Uses(axis.Var) })
}

// weave gives an index that crosses one page while index crosses a group of them, and then skips to the next group. It is never
// behind index. A load's own offset has no say in where groups start, so that its neighbours ask for the same lines.
func weave(index *ir.Expr, offset, pages, pageElements int64) *ir.Expr {
	if pages == 1 {
		return index
	}
	within := by(ir.Mod, minus(index, ir.Int(offset)), pages*pageElements)
	return plus(plus(minus(index, within), by(ir.FloorDiv, within, pages)), ir.Int((pages-1)*pageElements))
}

// dependsOnOtherAxes reports whether index belongs to a sweep over axes that at does not set.
func (t *tile) dependsOnOtherAxes(index *ir.Expr, at point) bool {
	return index.Any(func(e *ir.Expr) bool {
		unset := e.Op == ir.Ref && e.Type == ir.IndexType && at[e] == nil && !slices.Contains(t.Program.Sizes, e.Var)
		return unset || e.Op == ir.Load && e.Buffer.Memory == ir.Private
	})
}

func sameLine(a, b ir.Access) bool {
	gap := prove.Linear(a.Index[0]).Plus(-1, prove.Linear(b.Index[0]))
	return a.Buffer == b.Buffer && len(gap.Terms) == 0 && max(gap.Const, -gap.Const)*int64(a.Buffer.Elem.Bytes()) < cacheLine
}
