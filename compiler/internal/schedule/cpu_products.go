package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// tileRows is the height of a register tile whose sums and operands just fill the registers.
const tileRows = 6

func (p *Plan) preferCPUProduct(c *Config) {
	if packed := p.preferWords(c); packed != nil {
		packed.preferCPUProduct(c)
		return
	}
	c[ThreadX], c[TileY] = min(c[ThreadX], p.VectorRegisters/8*p.lanes), min(tileRows, p.Y.Size)
	if tiles := ceilDiv(p.Y.Size, tileRows); tiles > 1 && tiles <= 4 { // a short last tile would take nearly as long as the others
		c[TileY] = ceilDiv(p.Y.Size, tiles)
	}
	c[BlockX], c[BlockY], c[Unroll] = 512, 512, 2
	c[SplitK] = ceilPower(256 / fuse.Points(p.Sweeps[0].Trail))
	if p.X.Size > 4*c[ThreadX] || p.computesRows() {
		c[StageY] = 1
	}
	if p.wideCore() && p.readsRowsAlongK() {
		p.preferOnePanel(c)
	} else if wide, waits := p.waitsForPanel(128); waits {
		p.preferNarrowPanels(c, wide)
	}
	if len(p.Sweeps[0].Trail) > 0 {
		c[Unroll] = 1 // the trailing axes are written out instead
	}
	if len(p.Sweeps[0].Trail) > 1 && !p.computesRows() && (c[StageY] == 0 || !p.weightsAreScattered()) {
		// A window repeats each element, so narrow panels of it fill the cache. The weights are read as they lie.
		c[BlockX], c[SplitK], c[StageY], c[XOuter] = 4*c[ThreadX], 2*c[SplitK], 0, 1
		if p.wideCore() { // only the first-level cache keeps up with such wide tiles
			c[BlockX], c[SplitK] = c[ThreadX], max(c[SplitK]/8, 1)
		}
	}
	if len(p.Sweeps[0].Trail) > 1 && p.Y.Size <= c[TileY] && p.wideOperandLiesAlongX() {
		c[StageX] = 0 // a single tile of filters would use each packed element once
	}
	if p.Program.Tier >= fuse.Abreast && p.Scores == nil && !p.computesRows() {
		p.preferPlainRows(c)
	}
	if p.readsFewWordsForEachRowOfTaps() {
		c[StageY] = 0
	}
	if p.skinny() {
		c[StageX], c[StageY], c[SplitK], c[BlockX], c[Unroll] = 0, 0, 8, 4096, 4
		if !p.wideCore() {
			c[Unroll], c[Streams] = c[SplitK], 1
		}
	}
	if p.slender() {
		c[StageX], c[StageY], c[SplitK], c[BlockX], c[Prefetch], c[Unroll] = 0, 0, 32, wideRow, 0, 2
	}
	if p.turned {
		p.preferTurned(c)
	}
	p.preferUnpacked(c)
	p.preferUnpackedImage(c)
	if p.Scores != nil {
		c[BlockY], c[SplitK], c[Unroll] = 256, 512, 4
		if p.UnmaskedShare() < 0.4 { // a narrow window fills little of a large block
			c[BlockY], c[SplitK] = 96, 128
		}
		p.preferDecoding(c)
	}
	p.preferBatch(c)
	if p.Scores != nil && p.softmaxShares() != nil && p.blocks(*c) < p.Processors && p.K().Size >= 1024*p.Processors {
		c[BlockK] = ceilPower(p.K().Size / (2 * p.Processors)) // tasks that share the columns would each compute all the scores
		return
	}
	if !p.slender() || !p.sharesLongSum() { // tasks that take whole rows read longer runs
		p.spread(c, p.Processors, 64, BlockX, BlockY)
	}
	p.evenOut(c)
}

// preferPlainRows decides whether rows that could be read as they lie are packed, and how many make a tile.
func (p *Plan) preferPlainRows(c *Config) {
	switch {
	case p.readsShortRunsOfPixels():
		if c[StageY] = 0; p.Sweeps[0].Trail[0].Size > UnrolledTrail {
			c[Unroll] = 4 // each run is then a plain loop, whose code gcc keeps within the registers
		}
		if p.fillsOneVector(*c) {
			c[TileY] = 2 * tileRows
		}
	case p.rowsNearlyCoincide():
		c[StageY], c[BlockY] = 1, min(c[BlockY], 512)
	case !p.readsRowsAlongK():
	case p.fillsOneVector(*c):
		c[TileY] = 2 * tileRows
	case len(p.Sweeps[0].Lead) > 0: // an image would be packed for each row of taps
		c[StageY] = 0
	}
	if len(p.Sweeps[0].Lead) > 0 && p.K().Size%8 != 0 && !p.wideCore() { // gcc's unrolled code for such runs within a loop takes up to half as long again
		c[Unroll] = 1
	}
}

// fillsOneVector reports whether a tile has so few columns that the sums of six rows would wait for one another.
func (p *Plan) fillsOneVector(c Config) bool {
	wide := c[Vector] == p.lanes || p.Program.Tier >= fuse.Shifts && p.wideCore() && c[Vector] == p.lanes/2 && p.X.Size == c[Vector]
	return p.X.Size <= p.lanes && wide && p.Y.Size >= 64
}

// readsShortRunsOfPixels reports whether the rows are the joined pixels of a channels-last image with few channels.
func (p *Plan) readsShortRunsOfPixels() bool {
	trail := p.Sweeps[0].Trail
	return len(trail) == 1 && slices.ContainsFunc(p.traffic, func(a access) bool {
		return !a.store && a.strides[p.X.Var] == 0 && a.strides[trail[0].Var] == 1 && p.readsJoinedPixels(a)
	})
}

// readsFewWordsForEachRowOfTaps reports whether packing would cost more than changing the signs of an image's bytes in every tile.
func (p *Plan) readsFewWordsForEachRowOfTaps() bool {
	const fewWords = 8
	return p.Program.Tier >= fuse.Shifts && len(p.Sweeps[0].Lead) > 0 && p.K().Size <= fewWords && slices.ContainsFunc(p.Operands, func(o Operand) bool {
		return o.AlongY && o.Value.Any(func(e *ir.Expr) bool { return e.Op == ir.Words })
	})
}

// readsJoinedPixels reports whether an address divides Y. gcc then cannot tell that the rows of a tile nearly coincide.
func (p *Plan) readsJoinedPixels(a access) bool {
	return p.Program.Tier >= fuse.Shifts && a.load.Args[0].Any(func(e *ir.Expr) bool { return e.Op == ir.FloorDiv && e.Uses(p.Y.Var) })
}

// rowsNearlyCoincide reports whether a row's terms are its neighbour's a few steps of a loop later. gcc then keeps them all, and spills the sums.
func (p *Plan) rowsNearlyCoincide() bool {
	const fewSteps = 8
	innermost := p.K()
	if trail := p.Sweeps[0].Trail; len(trail) > 0 {
		innermost = trail[len(trail)-1]
	}
	return innermost.Size > UnrolledTrail && slices.ContainsFunc(p.traffic, func(a access) bool {
		apart := a.strides[p.Y.Var]
		return !a.store && a.strides[p.X.Var] == 0 && a.strides[innermost.Var] == 1 && apart > 0 && apart < fewSteps && !p.readsJoinedPixels(a)
	})
}

// preferNarrowPanels leaves the cache room to prefetch the next. Rows that need packing are packed again for each, which pays only if they are very few and the matrix is far away.
func (p *Plan) preferNarrowPanels(c *Config, wide Operand) {
	tiles := int64(4)
	if wide.Contiguous == p.X.Var {
		tiles = 8
	}
	depth := int64(128)
	switch many := p.Y.Size > 4*tiles; {
	case p.readsRowsAlongK():
		c[StageY] = 0
	case p.X.Size*p.depth() < 1<<21, many && wide.Weights == nil:
		return
	case many:
		depth = 256 // the source of a quantised panel is small
	}
	c[BlockX], c[SplitK], c[Prefetch] = tiles*c[ThreadX], depth, FarBytes
}

// evenOut makes a few tasks alike in size, or the cores would wait for the largest. Too few share a long reduction.
func (p *Plan) evenOut(c *Config) {
	blocks := p.blocks(*c)
	if p.Processors == 1 || blocks >= 4*p.Processors {
		return
	}
	if x := p.TilingX(*c); x.Blocks(p.X.Size) > 1 {
		c[BlockX] = min(c[BlockX], roundUp(ceilDiv(p.X.Size, x.Blocks(p.X.Size)), x.Step()))
	}
	if y := p.TilingY(*c); y.Blocks(p.Y.Size) > 1 {
		c[BlockY] = min(c[BlockY], roundUp(ceilDiv(p.Y.Size, y.Blocks(p.Y.Size)), y.Step()))
	}
	if blocks < p.Processors && p.sharesLongSum() {
		c[BlockK] = ceilPower(p.K().Size / (4 * p.Processors))
	}
}

func (p *Plan) sharesLongSum() bool { return p.Scores == nil && p.K().Size >= 4096*p.Processors }

// weightsAreScattered reports whether a row's windows lie far apart along K, as a transposed convolution's do. Unpacked, they would evict each other.
func (p *Plan) weightsAreScattered() bool {
	return slices.ContainsFunc(p.traffic, func(a access) bool {
		return !a.store && a.strides[p.X.Var] == 0 && a.strides[p.Y.Var] != 0 && a.strides[p.K().Var] > a.strides[p.Y.Var] && a.strides[p.K().Var] > maxTrail
	})
}

// computesRows reports whether the operand along Y takes more than a load, if only to widen it.
func (p *Plan) computesRows() bool {
	return slices.ContainsFunc(p.Operands, func(o Operand) bool {
		return o.AlongY && o.Value.Op != ir.Words && (o.Value.Buffer == nil || o.Value.Buffer.Elem != o.Value.Type.Elem)
	})
}

// preferOnePanel packs only the operand along X, for the large second-level cache that comes with the widest vectors. A tile's own rows stay in the first.
func (p *Plan) preferOnePanel(c *Config) {
	size := p.VectorBytes / p.lanes
	c[SplitK], c[StageY], c[BlockY] = 1024, 0, 1024
	c[BlockX] = min(max(ceilPower(panelBytes/(size*min(p.depth(), c[SplitK]))), c[ThreadX]), 512)
	wide, waits := p.waitsForPanel(256)
	if !waits {
		return
	}
	if c[Prefetch], c[BlockX] = FarBytes, c[ThreadX]; wide.Contiguous == p.X.Var {
		c[BlockX], c[SplitK] = 4*c[ThreadX], 128
	}
}

const panelBytes = 512 << 10

// isFar reports whether so many elements, each as wide as a lane, are beyond the second-level cache.
func (p *Plan) isFar(elements int64) bool { return elements*(p.VectorBytes/p.lanes) > 2*panelBytes }

// waitsForPanel reports whether so few rows meet so large an operand that they wait for its packing, unless the cache has room for the next panel's source too.
func (p *Plan) waitsForPanel(fewRows int64) (wide Operand, waits bool) {
	i := slices.IndexFunc(p.Operands, p.PrefetchesPanel)
	if i < 0 || p.Y.Size > fewRows || p.skinny() || !p.isFar(p.X.Size*p.depth()) && !p.batchIsBeyondCaches(p.X.Size*p.depth()) {
		return Operand{}, false
	}
	return p.Operands[i], true
}

// readsRowsAlongK reports whether the operands along Y are plain loads, from rows that lie along K.
func (p *Plan) readsRowsAlongK() bool {
	return len(p.Sweeps[0].Trail) == 0 && p.Scores == nil && !p.computesRows() &&
		!slices.ContainsFunc(p.Operands, func(o Operand) bool { return o.AlongY && o.Contiguous != p.K().Var })
}

// skinny reports whether a product has too few rows to repay packing, and can read its wide operand as it lies.
func (p *Plan) skinny() bool {
	few := p.Y.Size <= tileRows || p.Y.Size <= 2*tileRows && p.wideOperandIsCheap()
	return few && p.X.Size >= wideRow && p.mayReadWideOperand()
}

// slender is skinny for shorter rows, of which a run of K stays in the first-level cache.
func (p *Plan) slender() bool {
	const narrow, deep = 64, 4096 // packing a matrix that is both narrow and shallow serves as its prefetch
	return p.Program.Tier >= fuse.Gathers && p.Y.Size <= tileRows && p.X.Size < wideRow && (p.X.Size > narrow || p.K().Size >= deep) &&
		!p.turned && p.mayReadWideOperand() && p.wideOperandIsCheap() && !p.computesRows()
}

const wideRow = 256

func (p *Plan) mayReadWideOperand() bool {
	return p.Scores == nil && len(p.Sweeps[0].Trail) == 0 && p.wideOperandLiesAlongX()
}

// wideOperandIsCheap reports whether it takes no more than widening and a scale, so that each tile of rows may work it out again.
func (p *Plan) wideOperandIsCheap() bool {
	return !slices.ContainsFunc(p.Operands, func(o Operand) bool {
		return o.AlongX && (dataNodes(o.Value) > 4 || o.Value.Any(fuse.Costly))
	})
}

// JoinsImage reports whether X is several rows, between which the operand along it jumps.
func (p *Plan) JoinsImage() bool { return p.X == p.Kernel.Image.Axis }

func (p *Plan) wideOperandLiesAlongX() bool {
	return !p.JoinsImage() && !slices.ContainsFunc(p.Operands, func(o Operand) bool { return o.AlongX && o.Contiguous != p.X.Var })
}
