package nest

import (
	"slices"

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
	ask := func(s schedule.Run, here point, ahead *ir.Expr, pages int64) {
		load := s.Load
		bindings, index := here.compute(nil, load.Args[0])
		// An index too long for one statement repays its arithmetic only in strips, which a core cannot follow by itself.
		if len(bindings) > 0 && (t.Strip(t.config) == 0 || load.Args[0].ReadsMemory()) || t.dependsOnOtherAxes(load.Args[0], here) {
			return
		}
		body = append(body, bindings...)
		size, start, offset := int64(load.Buffer.Elem.Bytes()), plus(index[0], ahead), int64(0)
		if !t.skipsRows(s) { // or the runs between them would all come to the same lines
			offset = prove.Linear(plus(load.Args[0], ahead)).Const
		}
		first := weave(start, offset, pages, page/size)
		for line := range linesInStep(s, cols) {
			inOrder := load.Buffer.At(plus(start, ir.Int(line*cacheLine/size)))
			if !slices.ContainsFunc(asked, func(a ir.Access) bool { return sameLine(a, inOrder) }) {
				from := load.Buffer.At(plus(first, ir.Int((line%pages*page+line/pages*cacheLine)/size)))
				asked, body = append(asked, inOrder), append(body, &ir.Prefetch{From: from, Far: far})
			}
		}
	}
	all, shortRows := t.Streams(cols.axis), t.GathersShortRows(t.config)
	streams := slices.DeleteFunc(slices.Clone(all), func(s schedule.Run) bool {
		// Rounding a place again, as in a resize, costs more than a prefetch saves.
		return t.y.Steps > 1 && t.Trails(s, all) || schedule.GoesThroughFloats(s.Load.Args[0], cols.axis)
	})
	for entry := range t.rows.Tile {
		row := t.rows.at(ir.Int(entry), zero)
		here := at.with(t.Y, row.index).with(cols.axis, cols.origin)
		for _, s := range streams {
			if load, ahead := s.Load, t.Ahead(s, distance); ahead > 0 && !s.Gathered() {
				ask(s, here, ir.Int(ahead), 1)
			} else if !s.Gathered() {
				ask(s, here, t.onward(s, cols, distance), t.wovenPages(s, cols))
			} else if load.Mask == nil && (!cols.partial || shortRows) {
				later, onward := t.laterGather(t.sweeps[number], s, here, distance)
				ask(s, later, ir.Int(onward/int64(load.Buffer.Elem.Bytes())), 1)
				if shortRows && t.straddlesLines(s) {
					asked = nil // the row's end would pass for the line of its start
					ask(schedule.Run{Load: load}, later.with(t.X, minus(t.X.Extent, ir.Int(1))), zero, 1)
				}
			}
		}
		for _, s := range t.copies {
			for _, load := range s.Foreseen() {
				ask(schedule.Run{Load: load, Stride: 1}, t.inNextPanel(at, row, cols), zero, 1)
			}
		}
	}
	return body
}

func linesInStep(s schedule.Run, cols span) int64 {
	return (cols.Step()*s.Stride*int64(s.Load.Buffer.Elem.Bytes())-1)/cacheLine + 1
}

func (t *tile) wovenPages(s schedule.Run, cols span) int64 {
	if lines := linesInStep(s, cols); t.config[schedule.Weave] != 0 {
		return min(lines&-lines, mostWoven)
	}
	return 1
}

// skipsRows reports whether a run leaves rows out, as each of a strided window's does.
func (t *tile) skipsRows(s schedule.Run) bool { return 2*s.Pitch >= 3*t.X.Size*s.Stride }

// onward is the number of elements from a run's place to where it will be so many bytes later. At the end of the block's columns,
// a run skips the other columns, and the rows that the step reads beside it.
func (t *tile) onward(s schedule.Run, cols span, bytes int64) *ir.Expr {
	ahead, row, toNextStep := bytes/int64(s.Load.Buffer.Elem.Bytes()), t.X.Size*s.Stride, t.rows.Tile*s.Pitch
	along, inStrips := cols.origin, t.x.Blocks(t.X.Size) > 1
	if inStrips {
		along, row = horner(cols.step, t.x.Step(), zero), t.x.Steps*t.x.Step()*s.Stride
	}
	leadsAnyway := !inStrips && (ahead >= toNextStep || t.wovenPages(s, cols) > 1 && !t.skipsRows(s))
	switch {
	case !t.ReadsRowByRow(t.config, s) || cols.axis != t.X || 2*toNextStep < 3*row || leadsAnyway:
		return ir.Int(ahead)
	case ahead >= row:
		return ir.Int(max(ahead/(row*t.rows.Tile), 1) * toNextStep)
	}
	return plus(ir.Int(ahead), tidy(ir.Apply(ir.Select, less(along, ir.Int((row-ahead)/s.Stride)), zero, ir.Int(toNextStep-row))))
}

// weave gives an index that crosses one page while index crosses a group of them, and then skips to the next group. It is never
// behind index. The offset has no say in where groups start, which keeps the arithmetic short.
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
