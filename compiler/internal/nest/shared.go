package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// fillShared has a block's threads copy the tile's operands together. The copy has
// a thread mapping of its own, along the source's memory order, so its loads coalesce.
func (t *tile) fillShared(at point, run *cursor) (body stmts) {
	for _, s := range t.copied() {
		var sides []side
		if s.AlongY {
			sides = append(sides, side{t.Y, t.rows.origin, t.rows.Step(), s.layout.Y})
		}
		sides = append(sides, t.reducedSides(s, run)...)
		if s.AlongX {
			sides = append(sides, side{t.X, t.cols.origin, t.cols.Step(), 1})
		}
		if i := slices.IndexFunc(sides, func(d side) bool { return d.axis.Var == s.Contiguous }); i >= 0 {
			sides = slices.Concat(sides[:i], sides[i+1:], sides[i:i+1])
		}
		body = append(body, t.copyTogether(s, at, sides)...)
	}
	return body
}

// maxUnrolledCopies is the most turns of a cooperative copy that are written out.
const maxUnrolledCopies = 8

func (t *tile) copyTogether(s staged, at point, sides []side) stmts {
	threads, thread := t.x.Threads*t.y.Threads, horner(t.y.thread, t.x.Threads, t.x.thread)
	elements, fastest := int64(1), sides[len(sides)-1]
	for _, d := range sides {
		elements *= d.capacity
	}
	lanes := int64(1)
	if fastest.axis.Var == s.Contiguous && fastest.axis.Extent.Op == ir.Const {
		lanes = min(int64(16/fuse.Loads(s.Value)[0].Buffer.Elem.Bytes()), 8)
	}
	for lanes > 1 && (fastest.capacity%lanes != 0 || fastest.axis.Size%lanes != 0 || elements/lanes < threads) {
		lanes /= 2
	}
	turns, kind := ceilDiv(ir.Int(elements/lanes), threads), ir.Unrolled
	if turns.Int > maxUnrolledCopies {
		kind = ir.Serial
	}
	return loop("turn", kind, turns, func(turn *ir.Expr) stmts {
		vector := horner(turn, threads, thread)
		return when(less(vector, ir.Int(elements/lanes)), loop("lane", ir.Vector, ir.Int(lanes), func(lane *ir.Expr) stmts {
			here, position, valid, rest := at, zero, ir.True, vector
			for i, d := range slices.Backward(sides) {
				width, within := int64(1), zero
				if i == len(sides)-1 {
					width, within = lanes, lane
				}
				offset := horner(by(ir.Mod, rest, d.capacity/width), width, within)
				rest = by(ir.FloorDiv, rest, d.capacity/width)
				index := plus(d.origin, offset)
				here, position, valid = here.with(d.axis, index), horner(offset, d.stride, position), ir.All(less(index, d.axis.Extent), valid)
			}
			return s.copyTo(s.buffer.At(position), here, valid)
		}))
	})
}
