package schedule

import "github.com/autotune/autotune/compiler/internal/fuse"

// A strip of columns fills a sector, and at most a warp's worth of threads share each.
const sectorElements, mostSharers = 8, 32

func (p *Plan) preferGPU(c *Config) {
	// A processor holds 32 blocks at most, so those of one warp would leave half of it empty.
	const blockThreads, fullBlock, mostUnrolled = 256, 128, 8
	widest := p.widestVector()
	c[Vector] = widest
	hasRows := p.Y.Size > 1 || p.reducesColumns() && p.Program.Tier >= fuse.Sweeps
	for c[Vector] > 1 && (p.X.Size%c[Vector] != 0 && hasRows || len(p.Program.Sizes) > 0) {
		c[Vector] /= 2
	}
	unaligned := c[Vector] < widest && len(p.Program.Sizes) == 0
	if unaligned && p.inVariant && p.slidesAlongX() { // a thread's neighbouring results share their loads, which halved a moving average on an H100
		c[Vector] = widest
	}
	extra := p.extraLoads(widest / c[Vector])
	vectors := ceilDiv(p.X.Size, c[Vector])
	switch {
	case p.Contraction:
		p.preferContraction(c)
	case p.Along:
		// A short row still needs enough threads to use up the sectors that they touch.
		c[ThreadX] = min(max(ceilPower(vectors/4), min(ceilPower(vectors), 8)), WarpSize)
		c[ThreadX] = max(c[ThreadX], min(ceilPower(vectors/4/extra), blockThreads)) // past a warp, threads cost barriers
		c[ThreadY] = min(max(blockThreads/2/c[ThreadX], 1), ceilPower(p.Y.Size))
		for p.hasTooFewThreads(p.outputs()*c[ThreadX]) && p.depth() >= 16*c[ThreadX]*c[Vector] && c[ThreadX] < min(vectors, blockThreads) {
			c[ThreadX], c[ThreadY] = 2*c[ThreadX], max(c[ThreadY]/2, 1)
		}
		if len(p.Kept) > 0 && vectors*c[Vector] <= 32*blockThreads {
			c[Keep] = 1
		} else {
			c[Unroll], c[OneSweep] = min(4*extra, mostUnrolled), 1
			p.keepRowsCached(c)
		}
		if p.outputs() < 2*p.Processors {
			c[BlockX], c[Combine] = max(ceilPower(p.X.Size*p.outputs()/(8*p.Processors)), 4096), CombineGrid
		}
		return
	case p.Pointwise() && p.Y.Size <= 4 && !p.Program.AsWritten() && (p.storesChannels() || p.transposes()):
		c[ThreadX], c[TileY] = min(ceilPower(vectors), blockThreads), p.Y.Size // a thread's channels make whole vectors
	case len(p.Operands) > 0:
		c[ThreadX], c[ThreadY], c[TileY], c[StageX], c[Pad] = 32/c[Vector], 8*min(c[Vector], 2), 4/min(c[Vector], 2), 1, 1
		if extra > 1 && widest > 4 && p.Y.Size >= 64 {
			c[TileY] *= 2
		}
		if unaligned && p.inVariant { // longer runs straddle fewer sectors, which saved an H100 a fifth
			c[ThreadX] *= 2
		}
	case len(p.Stencils) > 0 && p.Y.Size >= 16:
		// The cache serves the halo, and a thread's neighbouring rows share loads in registers.
		c[ThreadX], c[TileY] = min(ceilPower(vectors), blockThreads/4), 4
		if c[ThreadY] = 4; p.Program.Tier >= fuse.Images {
			c[ThreadY] = max(min(fullBlock/c[ThreadX], ceilPower(p.Y.Size/c[TileY])), 4)
		}
		p.lightenStencil(c)
	case p.Pointwise():
		c[ThreadX] = min(ceilPower(vectors), blockThreads)
		c[ThreadY] = min(blockThreads/c[ThreadX], ceilPower(p.Y.Size))
		if p.X.Size >= WarpSize && p.Y.Size >= c[ThreadY]*extra && !p.hasTooFewThreads(p.outputs()/widest) {
			c[TileY] = extra
		}
	default:
		if c[ThreadX], c[Unroll] = min(ceilPower(vectors), 32), 4; !p.windowed() && len(p.Sweeps[0].Trail) == 0 {
			c[Unroll] = min(4*extra, mostUnrolled)
		} else if p.Program.Tier >= fuse.Layouts && p.windowed() && mostUnrolled*c[Vector]*p.nodes <= maxStepNodes && c[Vector] <= 4 {
			c[Unroll] = mostUnrolled
		}
		if c[ThreadY] = min(blockThreads/c[ThreadX], ceilPower(p.Y.Size)); p.K().Size >= 256 {
			if c[Vector] > 4 { // the partial results are 32 bits wide
				c[Vector], c[Unroll] = 4, 8
			}
			c[ThreadY], c[ThreadK] = 1, min(blockThreads/c[ThreadX], 32)
			c[BlockK] = max(ceilPower(p.K().Size*p.outputs()/(c[ThreadX]*c[Vector]*8*p.Processors)), 128)
		}
		if threads(*c) < fullBlock && p.Program.Tier >= fuse.Images && vectors >= p.Processors*blockThreads {
			c[ThreadX] *= fullBlock / threads(*c)
		}
		c[BlockX] = 1
		p.shareTrailed(c)
		p.keepColumnsCached(c)
		p.narrowStrips(c)
	}
	c[BlockX] = 1
}

// slidesAlongX reports whether a reduction's window moves with the results that the lanes have.
func (p *Plan) slidesAlongX() bool { return p.reducesColumns() && p.onePass() && p.windowed() }

// lightenStencil gives a thread fewer registers where its lanes are 16-bit channels, and a block no threads beyond those.
func (p *Plan) lightenStencil(c *Config) {
	const manyNodes, fewestAcross = 32, 8
	if p.Program.Tier < fuse.Layouts || c[Vector] <= 4 || p.nodes < manyNodes || p.X.Size%c[Vector] != 0 || p.X.Size > 1024 {
		return
	}
	c[Vector], c[TileY] = 4, 2
	for c[ThreadX] > fewestAcross && 8*roundUp(p.X.Size, c[ThreadX]*c[Vector]) > 9*p.X.Size {
		c[ThreadX] /= 2
	}
	c[ThreadY] = max(c[ThreadY], 64/c[ThreadX])
}

// widestVector is the lanes of a default, if its rows are aligned.
func (p *Plan) widestVector() int64 {
	lanes := p.lanes
	for _, a := range p.traffic {
		stride := a.strides[p.X.Var]
		wraps := p.Program.Tier >= fuse.Abreast && p.Kernel.Folded && a.bytes < float64(p.X.Size)
		// A vector that takes two accesses leaves gaps in each. The step back at the end of a repeated row is no such stride.
		if stride == 1 || p.Pointwise() && !p.sharedByRows(a) && !wraps && (stride == 2 || stride == 4) {
			lanes = min(lanes, max(p.VectorBytes/int64(a.load.Buffer.Elem.Bytes())/stride, 1))
		}
	}
	return lanes
}

// extraLoads is how many times the loads a thread should make where unaligned rows make them so much narrower. It then has as many bytes in flight.
func (p *Plan) extraLoads(narrower int64) int64 {
	if p.Program.Tier < fuse.Abreast || p.otherCore || p.Footers != nil || 4*narrower*p.nodes > maxStepNodes {
		return 1
	}
	return narrower
}

// hasTooFewThreads reports whether so many threads, with a few vectors each, keep too few loads in flight for the memory.
func (p *Plan) hasTooFewThreads(threads int64) bool {
	return p.Program.Tier >= fuse.Sweeps && threads < 256*p.Processors
}

// shareTrailed splits a K that is short only because further axes run inside it.
func (p *Plan) shareTrailed(c *Config) {
	const fewTerms = 64
	trail := fuse.Points(p.Sweeps[0].Trail)
	if trail == 1 || p.depth() < 4*fewTerms || !p.splitsK() || c[BlockK] < p.K().Size {
		return
	}
	for c[BlockK] = ceilPower(p.K().Size); p.hasTooFewThreads(p.blocks(*c)*p.Parts(*c)*threads(*c)/2) && c[BlockK]*trail >= 2*fewTerms*c[ThreadK]; {
		c[BlockK] /= 2
	}
}

// narrowStrips gives the threads of too few blocks to the reduced axis, while each has several terms and a strip fills a sector.
func (p *Plan) narrowStrips(c *Config) {
	if !p.onePass() {
		c[BlockK] = maxBlock
	}
	for p.K().Size >= 8*c[ThreadK] {
		blocks, wide := p.blocks(*c)*p.Parts(*c), c[ThreadX]*c[Vector] > sectorElements
		switch {
		case c[ThreadK] < mostSharers && threads(*c) < 256 && p.hasTooFewThreads(blocks*threads(*c)) && p.depth() >= 16*c[ThreadK]:
			c[ThreadK] *= 2
		case blocks >= p.Processors:
			return
		case c[ThreadK] < mostSharers && c[ThreadY] > 1:
			c[ThreadY], c[ThreadK] = c[ThreadY]/2, 2*c[ThreadK]
		case c[ThreadK] < mostSharers && c[ThreadX] > 1 && wide:
			c[ThreadX], c[ThreadK] = c[ThreadX]/2, 2*c[ThreadK]
		case c[Vector] > 1 && wide:
			c[Vector] /= 2
		default:
			return
		}
	}
}

func (p *Plan) preferContraction(c *Config) {
	if p.X.Size > 2*waveSide {
		c[Swathe] = waveSide
	}
	c[Vector] = min(c[Vector], 4)
	c[ThreadX], c[ThreadY], c[TileX], c[TileY] = 16, 16, 4/c[Vector], 4
	if p.Scores == nil && p.X.Size > 64 && p.outputs() >= p.Processors*7<<10 {
		c[TileX] = 8 / c[Vector]
		if p.Y.Size > 64 && p.outputs() >= p.Processors<<14 {
			c[TileY] = 8
		}
	}
	points := fuse.Points(p.Sweeps[0].Trail)
	c[SplitK] = max(32/ceilPower(points/2), 1)
	c[StageX], c[StageY], c[Pad], c[Unroll], c[Pipeline] = 1, 1, 4, max(8/ceilPower(points), 1), 3
	switch {
	case p.otherCore && p.optionalMatrices():
		p.preferOptionalMatrices(c)
	case p.Scores != nil:
		c[SplitK], c[MatrixScores] = 64, 1
		if p.Y.Size > 64 || p.Program.AsWritten() {
			return
		}
		c[TileY] = min(c[TileY], max(ceilPower(ceilDiv(p.Y.Size, c[ThreadY])), 2)) // with fewer, the tensor cores have no tile for each warp
	case p.matrices():
		p.preferMatrices(c)
	case points > 1:
		c[SplitK], c[ThreadX], c[TileX], c[TileY], c[Pipeline] = max(c[SplitK]/2, 1), 8, 8/c[Vector], 4, 2
	case p.lanes == 4 && c[Vector] == 4 && p.copiesAsTheyLie():
		// On an H200, a third buffer gained nothing, and small blocks with wide tiles gained 10% where there were enough to fill it.
		if c[Pipeline] = 2; c[TileY] == 8 && p.outputs() >= p.Processors<<16 {
			c[ThreadX], c[ThreadY], c[TileX], c[SplitK], c[Unroll], c[Pad] = 8, 8, 4, 8, 1, 0
		}
	}
	for p.Program.Tier >= fuse.Layouts && c[Unroll] > 1 && !p.codeFits(*c) {
		c[Unroll] /= 2
	}
	untrimmed := threads(*c)
	if p.Scores == nil && c[TensorCores] == 0 && !p.Program.AsWritten() {
		p.trimTile(c)
	}
	c[BlockX] = 1
	p.shareSums(c, untrimmed)
}

// shareSums has too few tiles for the device share a long reduction. Groups have chosen their parts with their tile.
func (p *Plan) shareSums(c *Config, untrimmed int64) {
	wanted := p.Processors * untrimmed / threads(*c)
	if p.Program.Tier >= fuse.Layouts && c[TensorCores] != 0 && p.Scores == nil {
		if c[WarpGroups] != 0 && len(p.Sweeps[0].Trail) == 0 {
			return
		}
		// Warps hide their waits only behind one another, the more so if loads are not started ahead.
		if wanted = p.Processors * 512 / threads(*c); !p.allAsynchronous(*c) {
			wanted *= 2
		}
		if p.Y.Size > 2*Fragment && p.blocks(*c) >= p.Processors/2 { // the parts' sums would outweigh the operands
			return
		}
	}
	if parts := wanted / p.blocks(*c); parts > 1 {
		c[BlockK] = max(ceilPower(p.K().Size/parts), 4*c[SplitK])
	}
}

// trimTile cuts off the halves of a product's tile that lie beyond a short axis, as they would multiply zeros. A block keeps four warps.
func (p *Plan) trimTile(c *Config) {
	const fewest, most, fewestInBlock = 4, 32, 4 * WarpSize
	trim := func(tiling func(Config) Tiling, size int64, own, tile, other Knob, otherSize int64) {
		for tiling(*c).Step() >= 2*size {
			switch spare := c[own] > fewest; {
			case spare && threads(*c) > fewestInBlock:
				c[own] /= 2
			case spare && c[other] < most && otherSize > 4*most && len(p.Sweeps[0].Trail) == 0: // a window's copy is too deep to widen
				c[own], c[other] = c[own]/2, 2*c[other]
			case c[tile] > 1:
				c[tile] /= 2
			default:
				return
			}
		}
	}
	trim(p.TilingY, p.Y.Size, ThreadY, TileY, ThreadX, p.X.Size)
	trim(p.TilingX, p.X.Size, ThreadX, TileX, ThreadY, p.Y.Size)
}
