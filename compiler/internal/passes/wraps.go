package passes

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// betweenWraps is index as it is wherever no remainder in it starts again among the lanes, with the test for that. So a roll
// along a row gathers only the vector that straddles the seam. It is nil if seams would be common, or the lanes still lie anywhere.
func (v *vectorizer) betweenWraps(index *ir.Expr) (plain, test *ir.Expr) {
	const fewestVectors = 4
	test = ir.True
	plain = index.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.Mod && e.Op != ir.FloorDiv || e.Type != ir.IndexType || !v.varies(e) || v.varies(e.Args[1]) || e.ReadsMemory() {
			return e
		}
		base, stride, affine := v.affine(e.Args[0])
		period, reach := e.Args[1], stride*int64(v.lanes-1)
		if length, literal := period.ConstInt(); !affine || literal && length/fewestVectors <= max(reach, -reach) {
			return e
		}
		first := ir.Apply(ir.Mod, base, period)
		last := offset(first, reach)
		test = ir.All(test, ir.Apply(ir.Le, ir.Int(0), last), ir.Apply(ir.Lt, last, period))
		if e.Op == ir.FloorDiv {
			return e.WithArgs(base, period)
		}
		return ir.Apply(ir.Add, first, ir.Apply(ir.Mul, v.lane.Ref(), ir.Int(stride)))
	})
	if test == ir.True {
		return nil, nil
	}
	if _, offsets := v.laneOffsets(plain); offsets == nil {
		return nil, nil
	}
	return plain, test
}
