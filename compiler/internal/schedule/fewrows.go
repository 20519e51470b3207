package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
)

const (
	mostDots    = 4  // rows that take dot products
	mostInLanes = 32 // rows that take the lanes
	// Along a shorter K, adding up the lanes costs more than packing does. Shorter rows share pages, and are slow to read side by side.
	shortDot, shortRow = 256, 1024
)

// spareTheMatrix turns a CPU's contraction round where a few rows meet a large matrix that lies along K, as in a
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
	isLong := k.Size >= shortDot || p.unpacksIntegers() && k.Size >= shortDot/8 && k.Size*p.nodes >= 8*shortDot // a term may have several fields
	repaysDots := len(inner) == 1 && ((few.Size <= mostDots || p.hasRoomForDots(few, many, k)) && isLong || p.repaysShortDots(few, many, k)) || p.Program.TakesColumnsAsDots(p.X, k) && p.mayWriteOut(few)
	crossesK := func(a access) bool { return a.strides[k.Var] > 1 && !p.isCodebook(a) }
	switch {
	case repaysDots && !slices.ContainsFunc(p.traffic, crossesK):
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
	return p.Program.Tier >= fuse.Words && gains && k.Size >= shortDot &&
		!slices.ContainsFunc(p.traffic, func(a access) bool { return !a.store && a.strides[k.Var] != 0 && a.strides[p.Y.Var] > 1 })
}

// unpacksIntegers reports whether a CPU's product makes its terms from integers.
func (p *Plan) unpacksIntegers() bool {
	return p.Program.Tier >= fuse.Mixed && !p.GPU && (p.Contraction || p.Dots) &&
		slices.ContainsFunc(p.traffic, func(a access) bool { return !a.store && !a.load.Type.Elem.IsFloat() })
}

// isCodebook reports whether data picks from a tensor that fits a few registers, whichever way the lanes run.
func (p *Plan) isCodebook(a access) bool {
	const largest = 32 * 4
	return p.Program.Tier >= fuse.Mixed && a.load.Args[0].ReadsMemory() && p.Program.Bytes(a.load.Buffer) <= largest
}

// repaysShortDots reports whether dot products gain along a shorter K too, as a tile's lanes are folded together. Integers gain more from a panel of words.
func (p *Plan) repaysShortDots(few, many, k fuse.Axis) bool {
	const mostRows, leastColumns, termsPerRow = 6, 64, 32
	return p.Program.Tier >= fuse.Words && p.vectorFillsLine() && few.Size <= mostRows && many.Size >= leastColumns && k.Size >= termsPerRow*max(few.Size, 2) &&
		p.mayCopyFor(few) && p.Kernel.Phases[0].Reductions[0].Result.Elem == graph.F32
}

// hasRoomForDots reports whether more rows than usual can be written out, with sums for three of the many in registers, and stay in the
// second-level cache. Rows that fill a vector, integers and short rows of bf16 have faster ways.
func (p *Plan) hasRoomForDots(few, many, k fuse.Axis) bool {
	if few.Size > p.Program.MostDots() || many.Size < 8*few.Size || few.Size*k.Size > mostInPanel || !p.mayCopyFor(few) {
		return false
	}
	if _, _, inWords := p.loadedWords(); inWords {
		return k.Size >= 2*shortDot
	}
	inPairs := !slices.ContainsFunc(p.traffic, func(a access) bool { return a.strides[k.Var] != 0 && a.load.Buffer.Elem != graph.BF16 })
	return p.Kernel.Phases[0].Reductions[0].Result.Elem.IsFloat() && (!inPairs || k.Size >= 2*shortRow) && !p.gainsByTurning(few, many, k)
}

// gainsByTurning reports whether the few rows nearly fill whole vectors, and the matrix can be multiplied as it lies.
func (p *Plan) gainsByTurning(few, many, k fuse.Axis) bool {
	p.countLanes()
	w, _, inWords := p.loadedWords()
	inWords = inWords && w.shift == 0 && p.vectorFillsLine() // a shift would take an instruction for each product
	shortest := int64(shortRow)
	if p.Program.Tier >= fuse.Words && p.vectorFillsLine() && few.Size <= p.lanes && p.isFar(many.Size*k.Size) { // it is prefetched, and few results are scattered
		shortest = shortDot
	}
	if inWords {
		shortest *= w.terms
	}
	if few.Size > mostInLanes || 2*(roundUp(few.Size, p.lanes)-few.Size) >= p.lanes || many.Size < 16*few.Size || k.Size < shortest {
		return false
	}
	product := p.Kernel.Phases[0].Reductions[0].Value
	return inWords || slices.ContainsFunc(p.traffic, func(a access) bool {
		plain := slices.Contains(product.Args, a.load) && a.load.Mask == nil && a.load.Buffer.Elem == a.load.Type.Elem
		return plain && a.strides[k.Var] == 1 && a.strides[many.Var] != 0 && a.strides[few.Var] == 0
	})
}

// takeDots puts the lanes along K. If the few rows can be written out, a tile has several of the many, which share their loads.
func (p *Plan) takeDots(few, many fuse.Axis) {
	p.Contraction, p.Along, p.Dots = false, true, true
	p.plainDots = dataNodes(p.Kernel.Phases[0].Reductions[0].Value) <= 5
	p.X, p.Y = unitAxis(), few
	writtenOut := p.mayCopyFor(few)
	layOut := func(p *Plan) {
		if writtenOut {
			p.writeOut(few)
			p.Y = many
		}
	}
	p.findDotWords(layOut)
	layOut(p)
}

// dotsInRow is the number of the few rows if they are written out, and otherwise 1.
func (p *Plan) dotsInRow() int64 {
	if !p.Dots {
		return 1
	}
	return int64(len(p.Sweeps[0].Reductions))
}

// TakesDotsInTurn reports whether the few rows outnumber a tile's, and share no work but loading and widening those.
func (p *Plan) TakesDotsInTurn(c Config) bool {
	return p.Program.Tier >= fuse.Words && p.plainDots && p.dotsInRow() > c[TileY] && p.dotsInRow() > mostDots
}

func (p *Plan) preferDots(c *Config) {
	if p.dotsInRow() == 1 {
		c[ThreadX], c[TileY], c[Unroll] = p.lanesOver(2), min(p.Y.Size, mostDots), 4
		return
	}
	c[ThreadX], c[TileY], c[Unroll] = p.lanes, min(3*p.VectorRegisters/4/p.dotsInRow(), readStreams, p.Y.Size), 1
	far := p.Program.InputBytes() >= streamBytes // those of its other kernels evict the matrix too
	// The results of many rows and bands could all fall in one set of the cache, which doubles the time of short sums.
	crowded := p.Program.Tier >= fuse.Words && p.dotsInRow() > mostDots && (!far || p.X.Size < shortRow)
	switch {
	case p.foldsDotsTogether() && p.X.Size <= 2*shortDot && p.dotsInRow()*togetherDots <= 3*p.VectorRegisters/4 &&
		(p.wideCore() || !far || p.X.Size < shortDot || crowded): // from memory, longer rows may come faster in bands
		c[TileY] = togetherDots
	case p.prefersBands() && !crowded:
		c[Bands] = 1
	}
	if far && p.Program.Tier >= fuse.Words && p.wideCore() {
		c[Prefetch] = prefetchBytes / 2
	}
}

// preferTurned reads the matrix in whole rows, as far as the few rows' panel fits the second-level cache.
func (p *Plan) preferTurned(c *Config) {
	c[BlockX], c[BlockY], c[Unroll], c[Prefetch] = ceilPower(p.X.Size), 2048, 4, 0
	c[SplitK], c[StageY] = ceilPower(panelBytes/2/(c[BlockX]*p.VectorBytes/p.lanes)), 0
	if c[ThreadX] <= p.lanes {
		c[TileY] = 8 // fewer sums would wait for each other
		if c[LaneK] == 2 {
			c[TileY] = 12
		}
	}
}
