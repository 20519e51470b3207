package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// packImage is packAlongX for an X that joins rows with jumps between them. A vector of the panel
// would be a gather, so it is blended from a load in each row that it touches.
func (b *builder) packImage(s staged, at point, sides []side) stmts {
	width, lanes := b.Kernel.Image.Width, b.x.Lanes
	value, row, column := b.Program.ByRows(s.Value, b.Kernel.Image)
	sides = slices.Concat(sides[1:], sides[:1]) // so that the masks stay outside the longest loop
	mostRows := (width-min(width&-width, lanes)+lanes-1)/width + 1
	return b.x.sweep(func(cols span) stmts {
		return loop("vector", ir.Serial, ir.Int(cols.Tile), func(entry *ir.Expr) stmts {
			start := cols.at(entry, zero)
			body, top := bind(nil, "top", by(ir.FloorDiv, start.index, width))
			body, left := bind(body, "left", by(ir.Mod, start.index, width))
			blend := func(rows int64) stmts {
				return walk(sides, at, horner(cols.step, s.layout.StepX, start.offset), func(at point, position *ir.Expr) stmts {
					blended := ir.NewBuffer("blended", s.buffer.Elem, ir.Private, ir.Int(lanes))
					body := append(stmts{&ir.Alloc{Buffer: blended}}, eachLane(lanes, func(lane *ir.Expr) stmts {
						return stmts{store(blended.At(lane), ir.Number(blended.Elem, 0))}
					})...)
					for down := range rows {
						body = append(body, eachLane(lanes, func(lane *ir.Expr) stmts {
							i, j := plus(top, ir.Int(down)), plus(plus(left, lane), ir.Int(-down*width))
							bindings, values := at.with(row, i).with(column, j).compute(nil, value)
							inside := ir.All(ir.Apply(ir.Le, zero, j), less(j, column.Extent), less(i, row.Extent))
							return when(inside, append(bindings, store(blended.At(lane), values[0])))
						})...)
					}
					return append(body, eachLane(lanes, func(lane *ir.Expr) stmts {
						return stmts{store(s.buffer.At(plus(position, lane)), blended.At(lane).Load())}
					})...)
				})
			}
			if mostRows == 1 {
				return append(body, blend(1)...)
			}
			return append(body, choose(less(plus(left, ir.Int(lanes-1)), ir.Int((mostRows-1)*width)), blend(mostRows-1), blend(mostRows))...)
		})
	})
}
