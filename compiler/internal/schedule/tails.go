package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// BacksUp reports whether the last vector of a row ends where the row does, and so repeats some of the one before.
// It then needs no mask, under which stores are slow and a strided load goes lane by lane.
func (p *Plan) BacksUp(c Config) bool {
	x := p.TilingX(c)
	if p.GPU || p.Along || p.X.Extent.Op != ir.Const || p.X.Size < x.Lanes || c[Stream] != 0 || c[Realign] != 0 || len(p.Slides(c)) > 0 {
		return false
	}
	if p.Scores != nil || p.Mask != nil || p.JoinsImage() || p.Pointwise() && p.Stages(c) || p.Kernel.Folded && !p.Contraction {
		return false // these count on each vector's place in its step
	}
	inLastTask := (p.X.Size-1)%(x.Steps*x.Step()) + 1
	return inLastTask >= x.Lanes && !slices.ContainsFunc(p.Sweeps, func(s Sweep) bool { return s.StoresInPlace() || fuse.Draws(s.Values()...) })
}
