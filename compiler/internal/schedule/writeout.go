package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// mayWriteOut is mayCopyFor an axis of up to four places.
func (p *Plan) mayWriteOut(axis fuse.Axis) bool { return axis.Size <= 4 && p.mayCopyFor(axis) }

// mayCopyFor reports whether the kernel's code can stand a copy for each place along a short outer axis.
func (p *Plan) mayCopyFor(axis fuse.Axis) bool {
	most := int64(maxUnrolledNodes / 64)
	if p.unpacksIntegers() { // the copies share that work
		most *= 3
	}
	return !p.Program.AsWritten() && axis.Extent.Op == ir.Const && p.nodes <= most
}

func (p *Plan) writeOut(axis fuse.Axis) {
	p.Kernel, p.traffic, p.nodes = p.Program.WriteOut(p.Kernel, axis), nil, 0
	p.measure()
}

// writeOutComponents does so where the few components of a long sum share costly work, as those of a force
// share the distance. They would otherwise take a CPU's lanes, and leave most of them idle.
func (p *Plan) writeOutComponents() {
	const longSum = 256
	outer, first := p.Kernel.Outer, p.Kernel.Phases[0]
	if p.GPU || !p.onePass() || p.Kernel.Softmax != nil || len(outer) < 2 || len(first.Inner) != 1 || first.Inner[0].Size < longSum {
		return
	}
	at := slices.IndexFunc(outer, func(axis fuse.Axis) bool {
		return p.storedAlong(axis) && p.mayWriteOut(axis) && sharesCostlyWork(first, axis, first.Inner[0])
	})
	if at >= 0 {
		p.writeOut(outer[at])
	}
}

// sharesWorkInTile reports whether a CPU's pointwise kernel should have the few places along an axis as its rows, as for a softmax over three classes.
func (p *Plan) sharesWorkInTile(few fuse.Axis) bool {
	return !p.GPU && p.Program.Tier >= fuse.Turns && p.Pointwise() && few.Size > 1 && few.Size <= fuse.MostChannels && sharesCostlyWork(p.Kernel.Phases[0], few, p.X)
}

// sharesCostlyWork reports whether all places along few need the same costly value, which varies along many.
func sharesCostlyWork(phase *fuse.Phase, few, many fuse.Axis) bool {
	values := phase.Values()
	alongFew, alongMany := fuse.Users(few.Var, values...), fuse.Users(many.Var, values...)
	return len(fuse.Containing(func(e *ir.Expr) bool { return fuse.Costly(e) && alongMany[e] && !alongFew[e] }, values...)) > 0
}
