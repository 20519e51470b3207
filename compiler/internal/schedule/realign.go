package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A row may be realigned from so many vectors, and is likely to repay its masked ends from so many.
const shortestRealigned, longRealigned = 4, 32

// mayRealign reports whether the kernel is a stencil whose every unaligned load would take two cache lines, or has a RowLoad.
func (p *Plan) mayRealign() bool {
	return p.vectorFillsLine() && len(p.slides)+len(p.loadSlides) > 0 && p.X.Size >= p.lanes || p.RowLoad != nil
}

// gainsByRealigning reports whether that is worth one of the first trials.
func (p *Plan) gainsByRealigning() bool {
	return p.mayRealign() && (p.RowLoad == nil || p.X.Size >= longRealigned*p.lanes && p.X.Size%p.lanes != 0)
}

// findRowLoad is nil without AVX, as masks are then made lane by lane, and with random numbers, which come fastest in fours.
func (p *Plan) findRowLoad() *ir.Expr {
	if p.GPU || !p.revisitsRows() || p.VectorBytes < cacheLine/2 || p.X.Size < shortestRealigned*p.lanes {
		return nil
	}
	if slices.ContainsFunc(p.Sweeps[:p.LastAlong()+1], func(s Sweep) bool { return fuse.Draws(s.Values()...) }) {
		return nil
	}
	for _, s := range p.Streams(p.X) {
		slope, start, linear := prove.Linear(s.Load.Args[0]).Split(p.X.Var)
		if linear && slope.Expr().IsInt(1) && !s.Gathered() && !(*prove.Scope)(nil).Divisible(start.Expr(), p.lanes) {
			return s.Load
		}
	}
	return nil
}

// RealignsRows reports whether c starts the steps of each row's reductions where a vector of its RowLoad does.
func (p *Plan) RealignsRows(c Config) bool {
	x := p.TilingX(c)
	return c[Realign] != 0 && !goesOnline(c) && p.RowLoad != nil && x.Lanes > 1 && x.Tile == ceilPower(x.Tile) && !p.FinishesRowsTogether(c)
}

// ShiftsStores reports whether c brings whole vectors of results to where they can stream, and not the steps to such a place.
func (p *Plan) ShiftsStores(c Config) bool {
	return c[Realign] != 0 && c[Stream] != 0 && p.Pointwise() && !slices.ContainsFunc(p.traffic, func(a access) bool {
		size := int64(a.load.Buffer.Elem.Bytes())
		return a.store && (a.strides[p.X.Var] != 1 || size < 4 || size*c[Vector] != cacheLine)
	})
}
