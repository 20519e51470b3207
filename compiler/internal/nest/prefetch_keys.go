package nest

import (
	"math/bits"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A pacer spreads prefetches evenly over the steps of some loops.
type pacer func(step *ir.Expr, steps int64) stmts

// nextKeys asks for some quarters of the keys and values of the run after this one, in the order that they lie.
// With few queries, memory keeps up only if every part of the work takes its share.
func (b *builder) nextKeys(at point, run cursor, firstQuarter, quarters int64) pacer {
	const mostAtOnce = 8
	return func(step *ir.Expr, steps int64) (body stmts) {
		for _, source := range b.KeyRows() {
			origin, length := zero, source.Axis.Size
			if source.Axis == b.X {
				origin, length = b.x.blockOrigin(), min(length, b.x.Steps*b.x.Step())
			}
			line := cacheLine / int64(source.Load.Buffer.Elem.Bytes())
			inRow := max((length+line-1)/line, 1)
			quarter := (run.Steps*inRow + 3) / 4
			// Either a step asks for several lines, or one in a power of two asks for one.
			each := min((quarters*quarter+steps-1)/steps, mostAtOnce)
			every := int64(1) << bits.Len64(uint64(steps/(quarters*quarter)/2))
			var asked stmts
			for i := range each {
				number := horner(by(ir.FloorDiv, step, every), each, ir.Int(firstQuarter*quarter+i))
				here := at.with(run.axis, horner(plus(run.block, ir.Int(1)), run.Steps, by(ir.FloorDiv, number, inRow))).
					with(source.Axis, horner(by(ir.Mod, number, inRow), line, origin))
				asked = append(asked, &ir.Prefetch{From: source.Load.Buffer.At(here.spell(source.Load.Args[0])), Far: true})
			}
			body = append(body, when(equal(by(ir.Mod, step, every), zero), asked)...)
		}
		return body
	}
}
