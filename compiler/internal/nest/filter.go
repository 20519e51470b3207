package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// slidesDown reports whether the rows of the tile share a filter's input in a sweep. They must all exist, as any may be the one to load it.
func (t *tile) slidesDown(number int) bool {
	return number == 0 && t.SharesInputs(t.config) && (!t.rows.partial || t.Y.Extent.Op == ir.Const)
}

// slideDown visits the tile at each tap. An input is worked out where it is first needed, and kept for the taps that read it for other rows.
func (t *tile) slideDown(at point, k element, body func(cell) stmts) stmts {
	f := t.Filter
	elem := f.Value.Type.Elem
	inputs := map[int64]*ir.Buffer{}
	out := t.prefetchWindow(at)
	for tap := range f.Taps.Size {
		for entry := range t.rows.Tile {
			row, place := t.rows.at(ir.Int(entry), zero), entry*f.RowStep+tap*f.TapStep
			here := at.with(f.Taps, ir.Int(tap)).with(t.Y, row.index)
			if inputs[place] == nil {
				inputs[place] = ir.NewBuffer("input", elem, ir.Private, ir.Int(t.cols.Step()))
				out = append(append(out, &ir.Alloc{Buffer: inputs[place]}), t.cols.each(func(col element) stmts {
					return storeOrZero(inputs[place].At(col.slot), f.Value, elem, here.with(t.X, col.index), col.valid)
				})...)
			}
			out = append(out, t.cols.each(func(col element) stmts {
				known := here.with(t.X, col.index).knowing(f.Value, inputs[place].At(col.slot).Load())
				return body(cell{known, row, col, k.step, k.valid})
			})...)
		}
	}
	return stmts{&ir.Block{Body: out}}
}

// prefetchWindow asks ahead only at the last taps, as they are the first to come to each input.
func (t *tile) prefetchWindow(at point) (body stmts) {
	f, runs := t.Filter, t.Streams(t.X)
	due := ir.True
	for _, axis := range t.sweeps[0].Inner {
		readsAnew := func(s schedule.Run) bool { return !slices.Contains(t.Rereading(s), axis) }
		if axis != f.Taps && !slices.ContainsFunc(runs, readsAnew) {
			due = ir.All(due, equal(at[axis.Var.Ref()], ir.Int(axis.Size-1)))
		}
	}
	for tap := max(f.Taps.Size-f.RowStep, 0); tap < f.Taps.Size; tap++ {
		body = append(body, t.prefetch(0, at.with(f.Taps, ir.Int(tap)), t.cols)...)
	}
	if len(body) == 0 {
		return nil
	}
	return when(due, body)
}
