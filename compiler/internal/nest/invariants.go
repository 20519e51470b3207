package nest

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// invariant is a value that is the same all along a row, and the array that has it for each row of the tile.
type invariant struct {
	value *ir.Expr
	rows  *ir.Buffer
}

// hoist works out, ahead of a CPU's sweep along rows, what depends on the rows' earlier results
// alone. The C compiler leaves a choice between floats inside the loop, as a comparison may trap.
func (t *tile) hoist(number int) (body stmts) {
	t.invariants = t.ofRows
	if t.GPU || !t.Along || len(t.sweeps[number].Inner) == 0 {
		return nil
	}
	body = t.findSkew()
	for _, value := range schedule.RowInvariants(t.sweeps[number]) {
		rows := ir.NewBuffer("of_row", value.Type.Elem, ir.Private, ir.Int(t.rows.Tile))
		t.invariants = append(t.invariants, invariant{value, rows})
		body = append(append(body, &ir.Alloc{Buffer: rows}), t.acrossRows().each(func(row element) stmts {
			bindings, values := t.at.with(t.Y, row.index).compute(resultsAt(t.everywhere, row.slot, zero), value)
			if row.vectorised {
				row.valid = ir.True // a mask would keep lanes that nothing has set
			}
			return when(row.valid, append(bindings, store(rows.At(row.slot), values[0])))
		})...)
	}
	return body
}

// hoistOutOfRows works out, ahead of a pointwise kernel's steps along X, what they all share. It does so in one go, or a
// place and the weights of its neighbours might come from different roundings.
func (b *builder) hoistOutOfRows(at point, rows span) (body stmts) {
	values := b.OfRows()
	if b.ofRows = nil; len(values) == 0 {
		return nil
	}
	for _, value := range values {
		array := ir.NewBuffer("of_row", value.Type.Elem, ir.Private, ir.Int(rows.Tile))
		b.ofRows, body = append(b.ofRows, invariant{value, array}), append(body, &ir.Alloc{Buffer: array})
	}
	return append(body, rows.each(func(row element) stmts {
		out, computed := at.with(b.Y, row.index).compute(nil, values...)
		for i, value := range computed {
			out = append(out, store(b.ofRows[i].rows.At(row.slot), value))
		}
		return out
	})...)
}
