package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
)

// repaysDots reports whether a contraction's lanes should run along k, which all its operands must then lie along.
func (p *Plan) repaysDots(few, many, k fuse.Axis) bool {
	if slices.ContainsFunc(p.traffic, func(a access) bool { return a.strides[k.Var] > 1 && !p.isCodebook(a) }) {
		return false
	}
	if p.Program.TakesColumnsAsDots(p.X, k) && p.mayWriteOut(few) {
		return true
	}
	isLong := k.Size >= shortDot || p.unpacksIntegers() && k.Size >= shortDot/8 && k.Size*p.nodes >= 8*shortDot // a term may have several fields
	return len(p.Kernel.Phases[0].Inner) == 1 && (isLong && (few.Size <= mostDots || p.hasRoomForDots(few, many, k)) || p.repaysShortDots(few, many, k))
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
// second-level cache. Rows that fill a vector, integers that are no words and short rows of bf16 have faster ways.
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

// takeDots puts the lanes along K. If the few rows can be written out, a tile has several of the many, which share their loads.
func (p *Plan) takeDots(few, many fuse.Axis) {
	const widenedProduct = 5 // nodes
	p.Contraction, p.Along, p.Dots = false, true, true
	p.plainDots = dataNodes(p.Kernel.Phases[0].Reductions[0].Value) <= widenedProduct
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
	together := p.foldsDotsTogether() && p.X.Size <= 2*shortDot && c[TileY] >= togetherDots
	fasterInBands := !p.wideCore() && far && p.X.Size >= shortDot
	if p.prefersBands() && !crowded && (!together || fasterInBands) {
		c[Bands] = 1
	}
	if !far || p.Program.Tier < fuse.Words || !p.wideCore() {
		return
	}
	c[Prefetch] = prefetchBytes / 2
	switch matrix := p.Y.Size * p.X.Size; {
	case matrix >= beyondCaches && !crowded:
		c[Bands] = 1
	case p.batchIsBeyondCaches(matrix) && !p.isFar(matrix): // bands would be short
		c[Bands], c[TileY], c[Prefetch] = 0, 1, prefetchBytes
	}
}
