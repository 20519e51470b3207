package nest

import (
	"math"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// shrink brings the sums of a running softmax to the scale of the new weights.
func (t *tile) shrink(sums *ir.Buffer) stmts {
	if !t.shifts() {
		return nil
	}
	return t.scale(sums, func(row element) (stmts, *ir.Expr) { return nil, t.stateOf(t.running.shrink, row) })
}

// shrunk is shrink for one sum of a row. A row past the end has no state.
func (t *tile) shrunk(sum *ir.Expr, row element) *ir.Expr {
	if !t.shifts() {
		return sum
	}
	return ir.Apply(ir.Mul, sum, tidy(ir.Apply(ir.Select, row.valid, t.stateOf(t.running.shrink, row), ir.Number(sum.Type.Elem, 1))))
}

// normalise gives the finished sums of a running softmax the scale of their rows. Parts of a row wait for joinSoftmax.
func (t *tile) normalise(sums *ir.Buffer) stmts {
	if !t.shifts() || t.part.Size > 1 {
		return nil
	}
	return t.scale(sums, func(row element) (stmts, *ir.Expr) {
		body, factor := t.rowScale(row)
		if _, drops := t.Kernel.Factors(); !drops {
			return body, factor
		}
		spared, factor := t.spareDropped(row, factor)
		return append(body, spared...), factor
	})
}

func (t *tile) scale(sums *ir.Buffer, factorOf func(row element) (stmts, *ir.Expr)) stmts {
	return t.rows.each(func(row element) stmts {
		body, factor := factorOf(row)
		body, factor = bind(body, "factor", factor)
		return when(row.valid, append(body, t.cols.each(func(col element) stmts {
			return stmts{fold(ir.Mul, sums.At(row.slot, col.slot), factor)}
		})...))
	})
}

func (t *tile) stateOf(state *ir.Buffer, row element) *ir.Expr {
	if t.GPU {
		return state.At(row.offset).Load()
	}
	return state.At(horner(row.step, t.y.Step(), row.offset)).Load()
}

// rowState is the greatest score of a finished row and the total of its weights. It has only those that a running softmax keeps.
func (t *tile) rowState(row element) map[*ir.Buffer]*ir.Expr {
	if t.running == nil || t.Kernel.Softmax.Total == nil {
		return nil
	}
	top, total := t.stateOf(t.running.top, row), t.stateOf(t.running.total, row)
	if !t.shifts() {
		return map[*ir.Buffer]*ir.Expr{t.Kernel.Softmax.Total: total}
	}
	if t.part.Size <= 1 {
		total = unlessAllMasked(top, total)
	}
	return map[*ir.Buffer]*ir.Expr{t.Kernel.Softmax.Top: top, t.Kernel.Softmax.Total: total}
}

// unlessAllMasked is NaN for a row whose scores are all minus infinity. So are its weights as written, but the running ones are 0.
func unlessAllMasked(top, value *ir.Expr) *ir.Expr {
	elem := value.Type.Elem
	return ir.Apply(ir.Select, less(fuse.Identity(ir.Max, elem), top), value, ir.Float(elem, math.NaN()))
}

func (t *tile) rowScale(row element) (stmts, *ir.Expr) {
	softmax := t.Kernel.Softmax
	if ir.Equal(softmax.Scale, ir.Apply(ir.Div, ir.Number(softmax.Total.Elem, 1), softmax.Total.At().Load())) {
		return nil, softmax.Scale.WithArgs(softmax.Scale.Args[0], t.stateOf(t.running.total, row)) // 0 * (1 / 0) is NaN by itself
	}
	body, values := t.at.with(t.Y, row.index).compute(t.rowState(row), softmax.Scale)
	return body, unlessAllMasked(t.stateOf(t.running.top, row), values[0])
}

// spareDropped is factor, or 1 if that is not finite and the row drops all its weights, which hides it. Only such rare rows are swept again.
func (t *tile) spareDropped(row element, factor *ir.Expr) (stmts, *ir.Expr) {
	elem := factor.Type.Elem
	nothing, kept := ir.Number(elem, 0), ir.NewBuffer("kept", elem, ir.Private)
	body, factor := bind(stmts{&ir.Alloc{Buffer: kept}, store(kept.At(), ir.Number(elem, 1))}, "scale", factor)
	sweep := over([]fuse.Axis{t.K()}, ir.Serial, t.at.with(t.Y, row.index), func(at point) stmts {
		bindings, values := at.compute(nil, t.thinned(ir.Float(elem, math.NaN())))
		return append(bindings, fold(ir.Add, kept.At(), values[0]))
	})
	body = append(body, when(ir.Apply(ir.Ne, ir.Apply(ir.Mul, factor, nothing), nothing), append(stmts{store(kept.At(), nothing)}, sweep...))...)
	return body, ir.Apply(ir.Select, ir.Apply(ir.Eq, kept.At().Load(), nothing), ir.Number(elem, 1), factor)
}
