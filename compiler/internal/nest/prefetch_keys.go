package nest

import (
	"math/bits"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// A pacer spreads prefetches evenly over the steps of some loops.
type pacer func(step *ir.Expr, steps int64) stmts

// within paces one of so many loops, which each have so many steps.
func (p pacer) within(loop *ir.Expr, loops, steps int64) func(step *ir.Expr) stmts {
	return func(step *ir.Expr) stmts { return p(horner(loop, steps, step), loops*steps) }
}

// paceKeys has the loops of one run ask for the keys and values that come next. With few queries, memory keeps up only if every part of the work takes its share.
func (b *builder) paceKeys(scores *builder, at point, run cursor) {
	keys, values := b.KeyRows()
	this := side{axis: run.axis, origin: horner(run.block, run.Steps, zero), capacity: run.Steps}
	next := this
	next.origin = plus(this.origin, ir.Int(run.Steps))
	if b.config[schedule.DotScores] != 0 {
		next.origin = tidy(ir.Apply(ir.Min, next.origin, run.axis.Extent)) // past the last key come those of the next head
		// Each product asks for the other's operand, as one long run comes faster than two.
		scores.whileMultiplying, b.whileMultiplying = b.askForRows(values, at, this, 0, 4), b.askForRows(keys, at, next, 0, 4)
		return
	}
	both := slices.Concat(keys, values)
	scores.whilePacking, scores.whileMultiplying, b.whileMultiplying = b.askForRows(both, at, next, 0, 2), b.askForRows(both, at, next, 2, 1), b.askForRows(both, at, next, 3, 1)
}

// askForRows asks for some quarters of a run's rows, in the order that they lie.
func (b *builder) askForRows(sources []schedule.KeyRow, at point, run side, firstQuarter, quarters int64) pacer {
	const mostAtOnce = 8
	return func(step *ir.Expr, steps int64) (body stmts) {
		for _, source := range sources {
			origin, length := zero, source.Axis.Size
			if source.Axis == b.X {
				origin, length = b.x.blockOrigin(), min(length, b.x.Steps*b.x.Step())
			}
			line := cacheLine / int64(source.Load.Buffer.Elem.Bytes())
			inRow := max((length+line-1)/line, 1)
			quarter := (run.capacity*inRow + 3) / 4
			// Either a step asks for several lines, or one in a power of two asks for one.
			each := min((quarters*quarter+steps-1)/steps, mostAtOnce)
			every := int64(1) << bits.Len64(uint64(steps/(quarters*quarter)/2))
			var asked stmts
			paged := source.Load.Args[0].ReadsMemory() // its table is really read, so the row must exist
			for i := range each {
				number := horner(by(ir.FloorDiv, step, every), each, ir.Int(firstQuarter*quarter+i))
				key := plus(run.origin, by(ir.FloorDiv, number, inRow))
				if paged {
					key = ir.Apply(ir.Min, key, minus(run.axis.Extent, ir.Int(1)))
				}
				here := at.with(run.axis, key).with(source.Axis, horner(by(ir.Mod, number, inRow), line, origin))
				asked = append(asked, &ir.Prefetch{From: source.Load.Buffer.At(here.spell(source.Load.Args[0])), Far: b.config[schedule.Near] == 0})
			}
			if paged {
				asked = when(tidy(less(zero, source.Axis.Extent)), asked)
			}
			body = append(body, when(equal(by(ir.Mod, step, every), zero), asked)...)
		}
		return body
	}
}
