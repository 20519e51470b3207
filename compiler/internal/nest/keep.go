package nest

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// allocateKept makes room for the values of a row that several sweeps need, for so many tiles at once.
func (t *tile) allocateKept(tiles int64) (allocations stmts) {
	if t.config[schedule.Keep] == 0 {
		return nil
	}
	memory := ir.Shared
	if t.GPU {
		memory = ir.Private
	}
	for _, kept := range t.Kept {
		buffer := ir.NewBuffer("row", kept.Value.Type.Elem, memory, ir.Int(tiles*t.rows.Tile), ir.Int(t.KeptLen(t.config)))
		allocations, t.kept = append(allocations, &ir.Alloc{Buffer: buffer}), append(t.kept, buffer)
	}
	return allocations
}

// heldSlot is where a GPU's thread has a column among the registers that hold its share of a row.
func (b *builder) heldSlot(col element) *ir.Expr {
	return horner(col.step, b.x.Tile*b.x.Lanes, col.slot)
}

type saving struct {
	to    ir.Access
	value *ir.Expr
}

// useKept adds to at the values that earlier sweeps kept, and lists those that this one must keep.
func (t *tile) useKept(number int, c cell, at point) (_ point, saved []saving) {
	if t.sweeps[number].Main != t.Swept() {
		return at, nil
	}
	for i, buffer := range t.kept {
		place := buffer.At(horner(t.turn, t.rows.Tile, c.row.slot), c.col.index)
		if t.skew != nil {
			place.Index[1] = plus(c.col.index, t.skew)
		} else if t.GPU {
			place = buffer.At(c.row.slot, t.heldSlot(c.col))
		} else if !t.Along {
			place = buffer.At(c.row.slot, horner(c.at[t.K().Var.Ref()], t.x.Step(), c.col.slot))
		}
		if kept := t.Kept[i]; kept.From == number {
			saved = append(saved, saving{place, kept.Value})
		} else if kept.From < number {
			at = at.knowing(kept.Value, place.Load())
		}
	}
	return at, saved
}
