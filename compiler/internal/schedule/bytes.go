package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// usualLanes is the most that a vector of anything but bytes has.
const usualLanes = 16

// worksOnBytes reports whether a CPU's lanes can each be one byte, as in a median filter or a mask's logic.
// No instruction divides bytes, or moves them freely between lanes, and a lane's position needs more than a byte.
func (p *Plan) worksOnBytes() bool {
	if p.GPU || p.Program.Tier < fuse.Repeats || p.Along || p.Contraction || p.hasWorkers() || p.X.Size < 2*p.VectorBytes {
		return false
	}
	needsMore := func(e *ir.Expr) bool {
		divides := e.Op == ir.FloorDiv || e.Op == ir.Mod || e.Op == ir.Pow
		readsPosition := e.Op != ir.Load && slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return arg.Type == ir.IndexType && fuse.Users(p.X.Var, arg)[arg] })
		return e.Type != ir.IndexType && (e.Type.Elem.Bytes() > 1 || divides || readsPosition)
	}
	return !slices.ContainsFunc(p.Kernel.Phases, func(phase *fuse.Phase) bool { return len(fuse.Containing(needsMore, phase.Values()...)) > 0 }) &&
		!slices.ContainsFunc(p.traffic, func(a access) bool {
			slope, _, linear := prove.Linear(a.load.Args[0]).Split(p.X.Var)
			return !linear || !slope.Expr().IsInt(0) && !slope.Expr().IsInt(1)
		})
}
