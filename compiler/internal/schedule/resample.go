package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A resize rounds each position to a place in its input, and weighs the neighbours of that. Both take more work than the loads and
// products do, but a row's serve all its columns, and a column's all rows and channels.

// GoesThroughFloats reports whether index is rounded from a float that varies along an axis.
func GoesThroughFloats(index *ir.Expr, axis fuse.Axis) bool {
	along := fuse.Users(axis.Var, index)
	return len(fuse.Containing(func(e *ir.Expr) bool { return e.Type.Elem.IsFloat() && along[e] }, index)) > 0
}

func (p *Plan) resamples(axis fuse.Axis) bool {
	return !p.GPU && p.Program.Tier >= fuse.Tall && p.Pointwise() &&
		slices.ContainsFunc(p.traffic, func(a access) bool {
			return !a.load.Args[0].ReadsMemory() && GoesThroughFloats(a.load.Args[0], axis)
		})
}

// chooseResampledPixels puts the lanes along the pixels of a result whose few channels lie side by side, and those in the tile.
func (p *Plan) chooseResampledPixels() bool {
	outer := p.Kernel.Outer
	for _, channels := range outer {
		if channels.Extent.Op != ir.Const || channels.Size > fuse.MostChannels || !p.storedAlong(channels) {
			continue
		}
		if at := slices.IndexFunc(outer, func(a fuse.Axis) bool { return a != channels && p.storeStride(a) == channels.Size && p.resamples(a) }); at >= 0 {
			p.X, p.Y = outer[at], channels
			return true
		}
	}
	return false
}

// preferResampledRows has a few rows share each column's places and weights.
func (p *Plan) preferResampledRows(c *Config) {
	if c[Vector] == 1 || !p.resamples(p.X) {
		return
	}
	stored := p.lanes * int64(p.Sweeps[0].Stores[0].To.Buffer.Elem.Bytes())
	c[ThreadX], c[Unroll], c[Streams], c[Lockstep] = p.lanesOver(max(cacheLine/stored, 1)), 1, 0, 0
	if p.Y.Size >= 4*readStreams {
		c[TileY], c[Bands] = readStreams, 0
		if p.prefersBands() && c[Stream] != 0 {
			c[Bands] = 1
		}
	}
}

// OfRows lists the largest values of a CPU's pointwise kernel that are the same all along X, and take a rounding to a whole number.
// The C compiler leaves those in the loop, as they may trap. They read no tensor, so no guard is needed to compute them.
func (p *Plan) OfRows() (values []*ir.Expr) {
	if p.GPU || !p.Pointwise() {
		return nil
	}
	roots := p.Sweeps[0].Values()
	varies := fuse.Containing(func(e *ir.Expr) bool { return e.Op == ir.Load || e.Op == ir.Random || e.Var == p.X.Var }, roots...)
	rounds := func(e *ir.Expr) bool {
		return e.Op == ir.Floor || e.Op == ir.Cast && e.Args[0].Type.Elem.IsFloat() && e.Type.Elem != graph.Bool && !e.Type.Elem.IsFloat()
	}
	rounded := fuse.Containing(rounds, roots...)
	topDown(roots, func(e *ir.Expr) bool {
		// Other integers stay in sight, as their clamps keep the loads in range.
		found := rounded[e] && !varies[e] && (e.Type.Elem.IsFloat() || rounds(e) && e.Type.Elem != graph.Index)
		if found {
			values = append(values, e)
		}
		return rounded[e] && !found
	})
	return values
}
