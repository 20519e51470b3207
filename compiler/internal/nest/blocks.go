package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// digit is one place of a block's number. They are set from the last, which changes fastest, to the first.
type digit struct {
	name  string
	count *ir.Expr
	set   func(*ir.Expr)
}

// blocks numbers all blocks along one axis, so that no extent meets the small limits of a grid's y and z.
func (b *builder) blocks() stmts {
	at := point{}
	setPart := func(i *ir.Expr) {
		if b.reduced().block, at[b.part.Var.Ref()] = i, i; b.lead.Steps > 0 {
			b.lead.block, b.reduced().block = tidy(ir.Apply(ir.FloorDiv, i, b.partsAlong())), tidy(ir.Apply(ir.Mod, i, b.partsAlong()))
		}
	}
	digits, abreast := b.rowDigits(at)
	byGrid := b.part.Size > 1 && b.config[schedule.Combine] == schedule.CombineGrid
	if !byGrid {
		digits = append(digits, digit{"part", b.part.Extent, setPart})
	}
	if !b.Along {
		place := len(digits)
		if !b.GPU && b.Pointwise() && b.Stages(b.config) {
			place = len(b.Batch) // a transpose's next task then reads on along the same rows
		}
		digits = slices.Insert(digits, place, digit{b.X.Var.Name + "_block", b.x.blocks(), func(i *ir.Expr) { b.x.block = i }})
	}

	block := ir.NewVar("block", ir.IndexType)
	count := ir.Int(1)
	var body stmts
	for _, d := range slices.Backward(append(digits, abreast...)) {
		value := zero
		if !d.count.IsInt(1) {
			body, value = bind(body, d.name, ir.Apply(ir.Mod, ir.Apply(ir.FloorDiv, block.Ref(), count), d.count))
		}
		d.set(value)
		count = tidy(ir.Apply(ir.Mul, count, d.count))
	}
	if byGrid {
		setPart(b.part.Var.Ref())
		b.sharers = append(b.sharers, b.part.Var)
	}
	inside := b.threads(at)
	if abreast != nil { // the last swathe may have blocks to spare
		inside = when(less(b.y.block, b.y.blocks()), inside)
	}
	body = slices.Concat(body, b.shared, inside)
	body = parallel(block, ir.BlockLoop, count, body)
	if byGrid {
		body = parallel(b.part.Var, ir.BlockLoop, b.part.Extent, body)
	}
	return body
}

// rowDigits are those of the batch and of Y: the ones that come first and, in a swathe, the very last.
func (b *builder) rowDigits(at point) (first, last []digit) {
	for _, axis := range b.Batch {
		first = append(first, digit{axis.Var.Name, axis.Extent, func(i *ir.Expr) { at[axis.Var.Ref()] = i }})
	}
	if abreast := b.BlocksAbreast(b.config); abreast > 1 {
		first = append(first, digit{b.Y.Var.Name + "_swathe", ceilDiv(b.y.blocks(), abreast), func(i *ir.Expr) { b.y.block = horner(i, abreast, b.y.block) }})
		return first, []digit{{b.Y.Var.Name + "_block", ir.Int(abreast), func(i *ir.Expr) { b.y.block = i }}}
	}
	together := b.LongestFirst(b.config)
	first = append(first, digit{b.Y.Var.Name + "_block", b.y.blocks(), func(i *ir.Expr) {
		if b.y.block = i; together > 0 {
			b.y.block = tidy(minus(b.y.blocks(), plus(i, ir.Int(1))))
		}
	}})
	if together > 1 {
		place := len(b.Batch) - 1
		axis := b.Batch[place]
		first = append(first, digit{axis.Var.Name, ir.Int(together), first[place].set})
		first[place] = digit{axis.Var.Name + "_set", ir.Int(axis.Size / together), func(i *ir.Expr) { at[axis.Var.Ref()] = horner(i, together, at[axis.Var.Ref()]) }}
	}
	return first, nil
}
