package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

const (
	// taskElements is enough work to hide the cost of handing out a task.
	taskElements = 1 << 16
	// streamBytes of output would evict the last-level cache of most machines.
	streamBytes = 12 << 20
	// smallestStreamed bytes repay a task's wait for its streaming stores.
	smallestStreamed = 8 << 10
	// readStreams is how many runs of memory one core reads fastest side by side.
	readStreams = 4
	// prefetchBytes ahead covers a miss's wait several times over, and still fits the first-level cache.
	prefetchBytes = 4096
)

func (p *Plan) preferCPU(c *Config) {
	c[Vector], c[ThreadX] = p.lanes, p.lanesOver(4)
	c[Keep], c[StageX] = 1, 1
	if p.storedBytes() >= streamBytes && !slices.ContainsFunc(p.traffic, func(a access) bool { return !a.store && p.updates(a.load.Buffer) }) {
		c[Stream] = 1
	}
	shortest := 16 * p.lanes
	if p.wideCore() && p.prefersBands() && (p.Pointwise() || p.mayOverlap()) {
		shortest = 6 * p.lanes // other bands hide the wait for a row's ends
	}
	if p.X.Size < shortest && p.X.Size%p.lanes != 0 {
		c[Stream] = 0 // the masked ends of such short rows would cost more than it saves
	}
	if len(p.Batch) > 0 && p.storedBytes() < smallestStreamed*float64(fuse.Points(p.Batch)) {
		c[Stream] = 0
	}
	if 2*p.X.Size <= p.lanes {
		c[Vector], c[ThreadX] = 1, p.X.Size
		if (p.X.Size > 2 || p.X.Size == 2 && p.Contraction) && (p.callsFunctions() || p.lanes >= 8 && (p.Contraction || p.Filter != nil || p.isSlowInScalars())) { // one vector of those costs less than three scalars
			c[Vector], c[ThreadX] = p.lanes/2, p.lanes/2
		}
	}
	switch {
	case p.Contraction:
		p.preferCPUProduct(c)
	case p.Along:
		p.preferCPURows(c)
		p.preferShortRows(c)
	case p.transposes() && p.Y.Size <= 4:
		// So few interleaved channels are picked from whole vectors, with no panel.
		c[BlockX], c[TileY], c[StageX] = taskElements/4, p.Y.Size, 0
		if !p.storesChannels() {
			c[Stream] = 0
		}
	case p.transposes():
		p.preferCPUTranspose(c)
	case p.Pointwise():
		p.preferCPUPointwise(c)
	default:
		p.preferCPUColumns(c)
	}
	if !p.wideCore() || p.Pointwise() {
		c[Lockstep] = 1
	}
	if p.Pointwise() && p.fewRowsShareWork() && c[Vector] > 1 {
		// The C compiler then does that work once, unless it is pinned.
		c[ThreadX], c[TileY], c[Lockstep] = p.lanesOverLine(), p.Y.Size, 0
	}
	p.preferResampledRows(c)
	if !p.wideCore() {
		p.keepRunsApart(c)
	}
	if p.streamsPartsOfLines(*c) {
		c[Stream] = 0
	}
	if c[Prefetch] > 0 && !p.wideCore() && !p.Contraction && !p.Along && p.gathersFromMemory() {
		p.preferFarAhead(c) // twice as fast on a Zen 4, and the same on a Zen 3
	}
}

// fewRowsShareWork reports whether a few rows all need something costly, as those of a softmax over four classes do.
func (p *Plan) fewRowsShareWork() bool {
	return p.Y.Size > 1 && p.Y.Size <= fuse.MostChannels && sharesCostlyWork(p.Sweeps[0].Phase, p.Y, p.X)
}

// isSlowInScalars reports whether the kernel converts 16-bit floats, or compares floats, which in scalars is a branch that no core can predict.
func (p *Plan) isSlowInScalars() bool {
	if slices.ContainsFunc(p.traffic, func(a access) bool { return a.load.Buffer.Elem.Bytes() == 2 }) {
		return true
	}
	compares := func(e *ir.Expr) bool {
		return (e.Op == ir.Min || e.Op == ir.Max || e.Op == ir.Lt || e.Op == ir.Le) && e.Args[0].Type.Elem.IsFloat()
	}
	return slices.ContainsFunc(p.Sweeps, func(s Sweep) bool { return len(fuse.Containing(compares, s.Values()...)) > 0 })
}

// wideCore guesses, from a vector that fills a cache line, that the core is like a Xeon's: it has a large second-level cache, and keeps
// few misses in flight by itself. On an AVX2 EPYC, prefetching a plain stream costs up to half as much time again.
func (p *Plan) wideCore() bool { return p.vectorFillsLine() != p.otherCore }

func (p *Plan) vectorFillsLine() bool { return p.VectorBytes == cacheLine }

// lanesOver is the lanes of so many vectors, or of as many as X fills.
func (p *Plan) lanesOver(vectors int64) int64 {
	return min(vectors*p.lanes, max(ceilPower(p.X.Size), p.lanes))
}

// lanesOverLine is the lanes that fill a cache line of every tensor. Streaming stores that take turns over parts of lines are slow.
func (p *Plan) lanesOverLine() int64 {
	narrowest := int64(cacheLine)
	for _, a := range p.traffic {
		narrowest = min(narrowest, int64(a.load.Buffer.Elem.Bytes()))
	}
	return p.lanesOver(max(cacheLine/(narrowest*p.lanes), 1))
}

// taskSize is larger with streaming stores, as a task ends by waiting for all of them.
func (p *Plan) taskSize(c *Config) int64 {
	if c[Stream] != 0 && fuse.Points(p.Kernel.Outer)*p.depth() >= 8*p.Processors*4*taskElements {
		return 4 * taskElements
	}
	return taskElements
}

func (p *Plan) depth() int64 { return max(fuse.Points(p.Sweeps[0].Inner), 1) }

func (p *Plan) preferCPURows(c *Config) {
	c[BlockY], c[Overlap] = ceilPower(p.taskSize(c)/p.depth()), 1
	if p.mayOverlap() {
		c[BlockY] = max(c[BlockY], 16) // a task's first and last rows overlap with nothing
		if c[Stream] != 0 && p.X.Size >= 32*p.lanes && p.wideCore() {
			c[Unroll] = 2
		}
	}
	if !p.onePass() && p.X.Size <= 8*p.lanes && p.Y.Size >= 64 {
		c[TileY] = 4 // a short row waits mostly for its own results
	}
	if p.outputs() < p.Processors {
		c[BlockX] = max(taskElements, ceilPower(p.X.Size/256))
	}
	if !p.hasIdleWords() {
		p.preferWords(c)
	}
	switch {
	case !p.onePass() || c[Vector] == 1:
	case p.Dots:
		p.preferDots(c)
	case p.Y.Size <= 4 && len(p.Sweeps[0].Lead) > 0 && slices.ContainsFunc(p.traffic, func(a access) bool { return p.sharedByRows(a) && a.strides[p.X.Var] == 1 }):
		c[ThreadX], c[TileY] = p.lanesOver(2), p.Y.Size // as the taps of a filter's gradient, these rows share an operand
	case p.X.Size >= taskElements/4:
		c[Unroll], c[Streams] = readStreams, 1
	case p.prefersBands():
		c[ThreadX], c[TileY], c[Bands] = p.lanesOver(2), max(readStreams/p.streamedTensors(), 2), 1
	case p.X.Size >= 1024 && p.Y.Size >= 4*p.Processors*readStreams && len(p.Streams(p.X)) == 1:
		c[ThreadX], c[TileY] = p.lanesOver(2), readStreams
	case p.X.Size <= 16*p.lanes && p.Y.Size >= 64:
		c[ThreadX], c[TileY], c[Prefetch] = p.lanesOver(2), 2, 4096
	}
	if c[Vector] > 1 && !p.Dots && p.X.Size >= 8*p.lanes && slices.ContainsFunc(p.Sweeps, func(s Sweep) bool { return fuse.Draws(s.Values()...) }) {
		c[ThreadX], c[TileY], c[Bands], c[Unroll], c[Streams] = p.lanesOver(8), 1, 0, 1, 0 // only neighbouring vectors draw together
	}
	p.spread(c, 4*p.Processors, 1, BlockY)
	plainStream := !p.Dots && (p.X.Size >= 1024 || c[Bands] != 0) && p.bytesMoved(*c) >= streamBytes
	if streams := p.Streams(p.X); len(streams) > 0 && (!p.onePass() || plainStream && p.wideCore()) {
		if p.wideCore() {
			p.preferPrefetch(c)
		} else {
			c[Prefetch] = FarBytes // with no weave to lead it, the next short row would come too late
		}
		if p.Busiest(*c) > 0 { // the next row's first sweep must find all of it in the cache
			row := p.X.Size
			if len(p.Sweeps[0].Lead) > 0 {
				row = max(row, streams[0].Pitch)
			}
			c[Prefetch] = min(max(c[Prefetch], row*int64(streams[0].Load.Buffer.Elem.Bytes())), 256<<10)
		}
	}
	if c[Stream] != 0 && p.prefersBands() && p.mayOverlap() && p.Footers == nil {
		p.preferNormalisedBands(c)
	}
	if p.hasSoftmax() && p.X.Size > mostOverlapped && !p.inVariant {
		p.preferOnline(c)
	}
}

// preferNormalisedBands reads bands where their rows, each with the one before, fit the first-level cache.
func (p *Plan) preferNormalisedBands(c *Config) {
	switch {
	case !p.wideCore():
		if p.lightlyNormalises() {
			banded := *c
			banded[ThreadX], banded[TileY], banded[Bands], banded[Prefetch] = p.lanesOver(2), 2, 1, prefetchBytes/2
			if len(p.Sweeps[1].Stores) == 1 && !p.bandsCollide(banded) {
				*c = banded
			}
		}
	case p.X.Size <= 16*p.lanes:
		c[ThreadX], c[TileY], c[Bands], c[Prefetch] = p.lanesOverLine(), readStreams, 1, prefetchBytes
	case p.X.Size <= 64*p.lanes && p.X.Size%p.lanes == 0:
		c[ThreadX], c[TileY], c[Bands], c[Prefetch], c[Unroll] = p.lanesOver(2), 2, 1, prefetchBytes, 2
	}
}

// lightlyNormalises reports whether the kernel scales fairly long rows by one cheap reduction, with nothing to convert.
func (p *Plan) lightlyNormalises() bool {
	converts := slices.ContainsFunc(p.traffic, func(a access) bool { return a.load.Buffer.Elem.Bytes() < 4 })
	return len(p.Sweeps) == 2 && len(p.Sweeps[0].Reductions) == 1 && len(p.Kept) == 0 && !converts &&
		p.X.Size >= 64*p.lanes && p.X.Size <= 256*p.lanes
}

// prefersBands reports whether a core would read faster from bands of rows. Its own prefetch follows those,
// and loses its way among neighbouring rows that share a page. Rows shorter than a vector take twice as long in bands.
func (p *Plan) prefersBands() bool {
	return p.mayBand() && p.X.Size >= p.lanes && p.Y.Size >= 16*p.Processors*readStreams
}

// preferPrefetch has a wide core weave. The pages of more than one tensor would then crowd the first-level cache.
func (p *Plan) preferPrefetch(c *Config) {
	c[Prefetch] = prefetchBytes
	if !p.wideCore() {
		return
	}
	c[Weave] = 1
	if p.streamedTensors() > 1 {
		c[Prefetch] = FarBytes
	}
}

func (p *Plan) streamedTensors() int64 {
	read := map[*ir.Buffer]bool{}
	for _, s := range p.Streams(p.X) {
		read[s.Load.Buffer] = true
	}
	return int64(len(read))
}

func (p *Plan) preferCPUPointwise(c *Config) {
	c[BlockX], c[BlockY] = p.taskSize(c), ceilPower(p.taskSize(c)/max(p.X.Size, 1))
	values := p.Sweeps[0].Values()
	uses := func(match func(*ir.Expr) bool) bool {
		within := fuse.Containing(match, values...)
		return slices.ContainsFunc(values, func(e *ir.Expr) bool { return within[e] })
	}
	// The processor's own prefetch keeps up with a plain copy, but not between long stretches of arithmetic or hopping about one tensor,
	// nor around tests.
	streams := int64(len(p.Streams(p.X)))
	irregular := streams > p.streamedTensors() || uses(func(e *ir.Expr) bool { return e.Mask != nil })
	random := c[Vector] > 1 && fuse.Draws(values...)
	skips := slices.ContainsFunc(p.Streams(p.X), func(s Run) bool { return p.Ahead(s, prefetchBytes) > 0 })
	switch {
	case c[Stream] != 0 && p.wideCore() && !irregular && !skips && !random:
		p.preferWideStreams(c)
	case uses(fuse.Costly) || irregular || c[Stream] != 0 && (skips || p.wideCore()):
		p.preferPrefetch(c)
	case c[Stream] == 0:
	case p.Y.Size <= 1:
		c[Unroll], c[Streams] = ceilPower(readStreams/max(streams, 1)), 1
	case p.prefersBands():
		c[TileY], c[Bands] = max(readStreams/streams, 1), 1
	}
	permuted := func(a access) bool { return p.sharedByRows(a) && a.strides[p.X.Var] > 1 }
	if p.Y.Size >= 64 && c[Vector] > 1 && slices.ContainsFunc(p.traffic, permuted) {
		c[ThreadX], c[TileY], c[Bands] = p.lanesOverLine(), 8, 0 // the rows share the picking apart of their weights
	}
	if p.Y.Size <= 4 && p.storesChannels() {
		c[TileY] = p.Y.Size // all channels at once make whole vectors
	}
	// Eight vectors in a step let two generators take turns. A wide core stalls on the prefetches of all eight at once.
	if random && p.wideCore() && c[Stream] != 0 {
		c[ThreadX], c[Unroll], c[Prefetch] = p.lanesOver(2), 4, prefetchBytes
	} else if random {
		c[ThreadX] = p.lanesOver(8)
	}
}

// preferWideStreams takes one line from each of several runs. Unlike a weave, that spreads the stores too.
func (p *Plan) preferWideStreams(c *Config) {
	p.preferPrefetch(c)
	switch {
	case p.Y.Size <= 1:
		c[ThreadX], c[Unroll], c[Streams], c[Prefetch] = p.lanesOverLine(), readStreams, 1, prefetchBytes/2
	case p.prefersBands():
		c[ThreadX], c[TileY], c[Bands], c[Prefetch] = p.lanesOverLine(), readStreams, 1, prefetchBytes/2
	}
}

func (p *Plan) preferCPUColumns(c *Config) {
	c[BlockX], c[BlockY] = 4096, ceilPower(taskElements/max(p.X.Size*p.depth(), 1))
	switch {
	case p.Filter != nil:
		p.preferFilter(c)
	case slices.ContainsFunc(p.Streams(p.X), Run.Gathered) && (c[Vector] > 1 || p.foldsGatheredRows()):
		p.preferGatheredRows(c)
	case !p.onePass() && c[Vector] > 1:
		c[ThreadX] = p.lanesOver(16) // each sweep comes down the columns again, and wide strips miss the cache less often
		if strip := p.K().Size * c[ThreadX]; strip > mostInPanel {
			c[Keep] = 0
		} else if 2*strip <= mostInPanel { // the cache has room for the next
			c[Prefetch] = c[ThreadX] * p.VectorBytes / p.lanes
		}
	case p.windowed():
		p.preferTaps(c)
	case len(p.Operands) > 0:
		c[ThreadX], c[StageY], c[SplitK], c[Unroll], c[Streams] = p.lanesOver(16), 1, 1024, readStreams, 1
	case len(p.Sweeps[0].Stores) > 0:
		c[SplitK], c[Unroll], c[Streams] = readStreams, readStreams, 1
	case p.wideCore() && p.X.Size >= 1024:
		c[SplitK], c[Unroll] = 2*readStreams, readStreams
	case p.wideCore() && p.X.Size >= p.lanes:
		c[SplitK], c[Unroll], c[Streams] = 2*readStreams, 2*readStreams, 1 // neighbouring rows would share a page
	case p.X.Size > 2*c[ThreadX]:
		c[SplitK], c[Unroll], c[Streams] = readStreams, readStreams, 1
	case p.X.Size < p.lanes:
		c[Unroll], c[Prefetch] = 4, 4096
	default:
		c[ThreadX], c[Unroll], c[Streams] = p.lanesOver(8), readStreams, 1
	}
	p.spread(c, p.Processors, 256, BlockX)
	if p.blocks(*c) > 1 && p.outputs() == p.X.Size && p.X.Size <= 4096 && p.K().Size >= 256*p.Processors && p.onePass() {
		// Tasks that take whole rows read longer runs than tasks that take columns.
		c[BlockX], c[BlockK] = 4096, ceilPower(p.K().Size/(2*p.Processors))
	} else if parts := min(p.Processors/p.blocks(*c), p.outputs()*p.depth()/taskElements); parts > 1 && p.splitsK() && p.Lead().Size == 1 {
		c[BlockK] = ceilPower(p.K().Size / parts)
	}
}

// windowed reports whether every load that moves along X finds its next term in the cache, as a filter does.
func (p *Plan) windowed() bool {
	return !slices.ContainsFunc(p.traffic, func(a access) bool {
		return !a.store && a.strides[p.X.Var] != 0 && a.strides[p.K().Var] > a.strides[p.X.Var] && a.strides[p.K().Var] != a.strides[p.Y.Var]
	})
}

// spread halves the largest of the block extents until there are enough blocks, or all are down to floor.
func (p *Plan) spread(c *Config, blocks, floor int64, knobs ...Knob) {
	*c = p.fitted(*c, false)
	for p.blocks(*c) < blocks {
		largest := slices.MaxFunc(knobs, func(a, b Knob) int { return int(c[a] - c[b]) })
		if c[largest] <= floor {
			return
		}
		c[largest] /= 2
	}
}
