package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A Zen 3 streams five to ten times slower if it writes two runs at nearly the same place in their pages while it
// reads at that place too. Allocators do start large tensors there, so a kernel must keep its own runs apart.

const (
	pageBytes = 4096
	// clearance is how far apart two runs must be within a page.
	clearance = 512
	// shortestTurn is the fewest elements that keep the runs of several results apart.
	shortestTurn = 256
	// longestTurn is few enough elements that later turns find their inputs in the cache.
	longestTurn = 16384
)

// streamedStore is a store that c streams along X.
func (p *Plan) streamedStore(c Config) (access, bool) {
	a, ok := p.storeAlong(p.X)
	return a, ok && c[Stream] != 0
}

// gapInPage is how far apart two places lie within their pages, if they are so many bytes apart in memory.
func gapInPage(bytes int64) int64 { return min(bytes%pageBytes, pageBytes-bytes%pageBytes) }

// stepsInPage is Tiling.Page for steps of so many elements along X.
func (p *Plan) stepsInPage(c Config, step int64) int64 {
	a, ok := p.streamedStore(c)
	if !ok || c[Streams] == 0 {
		return 0
	}
	bytes := step * int64(a.load.Buffer.Elem.Bytes())
	return pageBytes / min(bytes&-bytes, pageBytes)
}

// bandsCollide reports whether c streams two bands at nearly the same place in their pages.
func (p *Plan) bandsCollide(c Config) bool {
	a, ok := p.streamedStore(c)
	grain := p.bandGrain(c)
	if !ok || grain == 0 {
		return false
	}
	height := (p.Y.Size/(c[TileY]*grain)-1)/2*2 + 1
	apart := height * grain * a.strides[p.Y.Var] * int64(a.load.Buffer.Elem.Bytes()) % pageBytes
	for band := int64(1); band < c[TileY]; band++ {
		if gapInPage(band*apart) < clearance {
			return true
		}
	}
	return false
}

// Lag is the steps by which the stores of a row trail the loads of the next, where rows overlap. If rows are about whole
// pages apart, a load would otherwise follow a store to the same place in another page, and wait as if it were the same.
func (p *Plan) Lag(c Config) int64 {
	a, ok := p.storeAlong(p.X)
	if !ok || p.vectorFillsLine() {
		return 0
	}
	bytes := int64(a.load.Buffer.Elem.Bytes())
	if gapInPage(a.strides[p.Y.Var]*bytes) > clearance/2 || p.X.Size*bytes < 4*clearance {
		return 0
	}
	return ceilDiv(clearance, p.TilingX(c).Step()*bytes)
}

// StreamsInTurn reports whether a row, or a pointwise task, is swept once for each of its results, so that only one streams at a time.
func (p *Plan) StreamsInTurn(number int, c Config) bool {
	sweep := p.Sweeps[number]
	if p.GPU || p.vectorFillsLine() || c[Stream] == 0 || len(sweep.Stores) < 2 || len(sweep.Reductions)+len(sweep.Columns) > 0 || p.edge != nil {
		return false
	}
	axis, turn := sweep.Main, sweep.Main.Size
	if p.Pointwise() {
		x, y := p.TilingX(c), p.TilingY(c)
		axis, turn = p.X, min(x.Steps*x.Step(), p.X.Size)*min(y.Steps*y.Step(), p.Y.Size)
		if turn > longestTurn || p.Stages(c) || len(p.Slides(c)) > 0 {
			return false
		}
	} else if !p.Along || len(sweep.Inner) != 1 {
		return false
	}
	along := fuse.Users(axis.Var, sweep.Values()...)
	return turn >= shortestTurn && !sweep.StoresInPlace() &&
		len(fuse.Containing(func(e *ir.Expr) bool { return along[e] && fuse.Costly(e) }, sweep.Values()...)) == 0
}

// resultsCollide reports whether c streams several results side by side. Where those lie is up to the caller.
func (p *Plan) resultsCollide(c Config) bool {
	last := len(p.Sweeps) - 1
	if p.Along {
		last = p.LastAlong()
	} else if p.reducesColumns() && len(p.Sweeps[0].Stores) > 0 && !p.vectorFillsLine() {
		return c[Stream] != 0 // the rows of a run of K
	}
	return c[Stream] != 0 && len(p.Sweeps[last].Stores) > 1 && !p.StreamsInTurn(last, c)
}

// streamsPartsOfLines reports whether c streams rows that start within cache lines, in a tile whose steps cannot be moved to suit each.
func (p *Plan) streamsPartsOfLines(c Config) bool {
	a, ok := p.streamedStore(c)
	if !ok || (c[TileY] == 1 || c[Bands] != 0) && p.Chunk(c) == 0 {
		return false
	}
	return slices.ContainsFunc(p.Kernel.Outer, func(axis fuse.Axis) bool {
		return axis != p.X && a.strides[axis.Var]*int64(a.load.Buffer.Elem.Bytes())%cacheLine != 0
	})
}

// keepRunsApart has the results of c stream in turn or not at all, and gives up bands that collide.
func (p *Plan) keepRunsApart(c *Config) {
	const shallow = 256
	if a, ok := p.streamedStore(*c); ok && p.Contraction && c[TileY] > 1 && p.depth() < shallow &&
		gapInPage(a.strides[p.Y.Var]*int64(a.load.Buffer.Elem.Bytes())) == 0 {
		c[Stream] = 0 // the rows of a tile would collide, and there is little work to hide that behind
	}
	if p.resultsCollide(*c) {
		short := *c
		short[BlockX] = longestTurn
		if c[Stream] = 0; p.Pointwise() && p.Y.Size <= 1 && !p.resultsCollide(short) {
			*c = short
		}
	}
	for p.bandsCollide(*c) {
		c[TileY] /= 2
	}
}
