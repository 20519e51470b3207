package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

const (
	mostDots    = 4  // rows that take dot products
	mostInLanes = 32 // rows that take the lanes
	// Along a shorter K, adding up the lanes costs more than packing does. Shorter rows share pages, and are slow to read side by side.
	shortDot, shortRow = 256, 1024
	// A matrix of so many elements comes from memory, and not from the last-level cache.
	beyondCaches = 1 << 23
)

// spareTheMatrix turns a CPU's contraction round where a few rows meet a large matrix, as in a
// linear layer with a small batch. Packing that matrix would cost about as much as the products do.
func (p *Plan) spareTheMatrix() {
	inner := p.Kernel.Phases[0].Inner
	if p.GPU || p.Kernel.Softmax != nil {
		return
	}
	k, few, many := p.heaviest(inner), p.Y, p.X
	if many.Size < few.Size {
		few, many = many, few
	}
	switch {
	case p.repaysDots(few, many, k):
		p.takeDots(few, many)
	case len(inner) == 1 && !p.Program.AsWritten() && p.gainsByTurning(few, many, k):
		p.X, p.Y, p.turned = few, many, true
	case len(inner) == 1 && few == p.X && p.liesAcrossFewColumns(k):
		p.X, p.Y = many, few
	}
}

// liesAcrossFewColumns reports whether the matrix lies along Y, as in w.T @ a. With the lanes along it, nothing is packed, and a long sum hides the scattered stores.
func (p *Plan) liesAcrossFewColumns(k fuse.Axis) bool {
	p.countLanes()
	gains := p.X.Size <= mostInLanes && p.Y.Size >= wideRow || 2*p.X.Size <= min(p.lanes, p.Y.Size)
	return p.Program.Tier >= fuse.Words && gains && p.X.Extent.Op == ir.Const && k.Size >= shortDot &&
		!slices.ContainsFunc(p.traffic, func(a access) bool { return !a.store && a.strides[k.Var] != 0 && a.strides[p.Y.Var] > 1 })
}

// gainsByTurning reports whether the few rows nearly fill whole vectors, and the matrix can be multiplied as it lies.
func (p *Plan) gainsByTurning(few, many, k fuse.Axis) bool {
	p.countLanes()
	if !p.nearlyFillsVectors(few) && !p.hidesIdleLanes(few, many, k) || many.Size < 16*few.Size {
		return false
	}
	w, _, inWords := p.loadedWords()
	inWords = inWords && w.shift == 0 && p.vectorFillsLine()                               // a shift would take an instruction for each product
	if w.dot == ir.DotBF16 && 4*few.Size <= 3*p.lanes && many.Size*k.Size < beyondCaches { // a panel is as fast, and faster without words
		return false
	}
	shortest := int64(shortRow)
	if p.Program.Tier >= fuse.Words && p.vectorFillsLine() && few.Size <= p.lanes && p.isFar(many.Size*k.Size) { // it is prefetched, and few results are scattered
		shortest = shortDot
	}
	if inWords {
		shortest *= w.terms
	}
	if k.Size < shortest {
		return false
	}
	product := p.Kernel.Phases[0].Reductions[0].Value
	return inWords || slices.ContainsFunc(p.traffic, func(a access) bool {
		plain := slices.Contains(product.Args, a.load) && a.load.Mask == nil && a.load.Buffer.Elem == a.load.Type.Elem
		return plain && a.strides[k.Var] == 1 && a.strides[many.Var] != 0 && a.strides[few.Var] == 0
	})
}

func (p *Plan) nearlyFillsVectors(few fuse.Axis) bool {
	return few.Size <= mostInLanes && 2*(roundUp(few.Size, p.lanes)-few.Size) < p.lanes
}

// hidesIdleLanes reports whether a matrix of f32 comes from so far that its single reading matters more than lanes that the few rows leave idle.
func (p *Plan) hidesIdleLanes(few, many, k fuse.Axis) bool {
	const fewest = 7
	return p.Program.Tier >= fuse.Words && p.vectorFillsLine() && few.Size >= fewest && few.Size <= mostInLanes && many.Size*k.Size >= beyondCaches &&
		!slices.ContainsFunc(p.traffic, func(a access) bool { return a.strides[k.Var] != 0 && a.load.Buffer.Elem != graph.F32 })
}

// preferTurned reads the matrix in whole rows, as far as the few rows' panel fits the second-level cache.
func (p *Plan) preferTurned(c *Config) {
	c[BlockX], c[BlockY], c[Unroll], c[Prefetch] = ceilPower(p.X.Size), 2048, 4, 0
	c[SplitK], c[StageY] = ceilPower(panelBytes/2/(c[BlockX]*p.VectorBytes/p.lanes)), 0
	if c[ThreadX] <= p.lanes {
		c[TileY] = 8       // fewer sums would wait for each other
		if c[LaneK] == 2 { // a product of bf16 takes half as long again
			c[TileY] = 12
		}
	}
}
