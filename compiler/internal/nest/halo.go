package nest

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// window is the shared tile of a stencil: all that one step of the block reads of its buffer.
type window struct {
	schedule.Stencil
	tile       *ir.Buffer
	rows, cols int64
}

func (b *builder) allocateWindows() {
	if b.config[schedule.Halo] == 0 {
		return
	}
	for _, s := range b.Stencils {
		rows, cols := b.Window(s, b.config)
		buffer := ir.NewBuffer(s.Buffer.Name+"_window", s.Buffer.Elem.Computed(), ir.Shared, ir.Int(rows*cols))
		b.windows, b.shared = append(b.windows, window{s, buffer, rows, cols}), append(b.shared, &ir.Alloc{Buffer: buffer})
	}
}

// fillWindows guards only the ends of the buffer: what a window holds past the end of a row, no tap uses.
func (t *tile) fillWindows() (body stmts) {
	for _, w := range t.windows {
		corner := horner(plus(t.rows.origin, ir.Int(w.Rows.Low)), w.Pitch, plus(t.cols.origin, ir.Int(w.Cols.Low)))
		corner = plus(t.at.spell(w.Origin.Expr()), corner)
		body = append(body, t.together(w.rows*w.cols, maxUnrolledCopies, func(i *ir.Expr) stmts {
			index := horner(by(ir.FloorDiv, i, w.cols), w.Pitch, plus(corner, by(ir.Mod, i, w.cols)))
			inside := ir.All(ir.Apply(ir.Le, zero, index), less(index, w.Buffer.Len()))
			return stmts{store(w.tile.At(i), ir.Apply(ir.Select, inside, w.Buffer.At(index).Load(), ir.Number(w.tile.Elem, 0)))}
		})...)
	}
	return body
}

// readWindows is at, knowing where the taps of the stencils are.
func (t *tile) readWindows(c cell, at point) point {
	for _, w := range t.windows {
		for _, tap := range w.Taps {
			row, col := plus(c.row.offset, at.spell(tap.Row.Expr())), plus(c.col.offset, at.spell(tap.Col.Expr()))
			value := w.tile.At(horner(row, w.cols, plus(col, ir.Int(-w.Rows.Low*w.cols-w.Cols.Low)))).Load()
			if mask := tap.Load.Mask; mask != nil {
				value = ir.Apply(ir.Select, at.spell(mask), value, ir.Number(w.tile.Elem, 0))
			}
			at = at.knowing(tap.Load, value)
		}
	}
	return at
}
