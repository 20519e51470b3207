package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

const (
	// A strip of columns this tall outgrows a second-level cache, and a GPU's block walks it too slowly.
	tallColumn = 1 << 11
	// A row this long is worth a launch for each sweep.
	longRow = 1 << 13
	// Rows this short may join their neighbours in a sweep of their own.
	joinableRow = 64
)

// Normalises reports whether the kernel makes several sweeps, of which the first reduces, and which could each be a kernel.
func (p *Plan) Normalises() bool { return !p.Pointwise() && !p.onePass() && p.Footers == nil }

// GainsByCut reports whether the kernel's sweeps may be faster as kernels of their own. A sweep that waits
// for a reduction cannot share its row between blocks, nor read whole rows where the lanes run along columns.
func (p *Plan) GainsByCut() bool {
	if !p.Normalises() {
		return false
	}
	var longest int64
	for _, sweep := range p.Sweeps {
		longest = max(longest, fuse.Points(sweep.Inner))
	}
	if longest*p.outputs() >= taskElements && p.storesAcrossLoads() {
		return true
	}
	if p.Along && len(p.Sweeps[0].Lead) > 0 && p.Program.Tier >= fuse.Sweeps && longest >= tallColumn &&
		(p.X.Size < joinableRow || fuse.Starves(p.outputs(), p.X.Size, !p.GPU)) {
		return true
	}
	if p.Along {
		return longest >= longRow && p.outputs() < 2*p.Processors
	}
	return longest >= tallColumn
}

// GainsByRepacking reports whether the kernel has so many products, and so many for each element that is copied, that its Repacked may be faster.
func (p *Plan) GainsByRepacking() bool {
	manyProducts, leastReuse := int64(1<<20), int64(16)
	if p.GPU {
		manyProducts, leastReuse = 1<<27, 64
	}
	return p.Kernel.Repacked != nil && p.Kernel.Repacked.Reuse >= leastReuse && p.outputs()*p.depth() >= manyProducts
}

// storesAcrossLoads reports whether a result is the transpose of a tensor that is read. On its own, its sweep can go by squares.
func (p *Plan) storesAcrossLoads() bool {
	const longRun = 16
	last := p.Sweeps[len(p.Sweeps)-1]
	lies := func(store bool, along, across fuse.Axis) bool {
		return along.Size >= longRun && slices.ContainsFunc(p.traffic, func(a access) bool {
			return a.store == store && a.strides[along.Var] == 1 && a.strides[across.Var] > 1
		})
	}
	return slices.ContainsFunc(p.Kernel.Outer, func(outer fuse.Axis) bool {
		return lies(true, outer, last.Main) && lies(false, last.Main, outer) || lies(true, last.Main, outer) && lies(false, outer, last.Main)
	})
}
