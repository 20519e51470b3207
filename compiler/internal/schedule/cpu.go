package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// FarBytes is the distance from which a prefetch stops at the second-level cache. That one
// keeps more misses in flight, and the first has no room for lines that wait so long.
const FarBytes = 8192

func (p *Plan) offerCPU(o *offers) {
	x, y, k := p.X.Size, p.Y.Size, p.K().Size
	o[Vector] = []int64{1, max(p.lanes/2, 1), p.lanes}
	o[ThreadX] = scaled(p.lanes, 1, 2, 4, 8)
	o[Unroll] = []int64{1, 2, 4}
	o[TileY] = clipped(y, 1, 2, 4)
	o[BlockY] = ladder(1, 256, y)
	o[Prefetch] = []int64{0, 512, 1024, 2048, 4096, 8192, 16384, 32768}
	if p.storedAlong(p.X) || p.Pointwise() && p.Y.Size <= fuse.MostChannels && p.storesChannels() {
		o[Stream] = both
	}
	switch {
	case p.Contraction:
		o[ThreadX] = scaled(p.lanes, 1, 2, 3, 4)
		o[TileY] = clipped(y, 1, 2, 3, 4, 5, 6, 8, 12, 14)
		o[BlockX], o[BlockY] = ladder(32, 2048, x), ladder(16, 1024, y)
		o[XOuter], o[Prefetch], o[LaneK] = both, nil, p.laneTerms()
		if _, hasMatrix := p.largeMatrix(); hasMatrix || slices.ContainsFunc(p.Operands, p.PrefetchesPanel) || p.hasKeyRows() || p.slabs != nil {
			o[Prefetch] = []int64{0, FarBytes}
		}
	case p.Along && p.onePass():
		o[BlockX], o[LaneK] = p.shares(1<<12, x), p.laneTerms()
		if p.hasIdleWords() {
			o[LaneK] = []int64{1}
		}
	case p.Along:
	case p.transposes():
		o[BlockX], o[BlockY], o[Prefetch] = ladder(16, 1024, x), ladder(8, 4096, y), []int64{0, windowBytes, 2048, 4096}
	default:
		o[BlockX] = ladder(max(min(x/16, 1024), 16), 1<<20, x)
		o[TileY] = clipped(y, 1, 2, 3, 4, 8)
		if p.Filter != nil {
			o[TileY] = clipped(y, 1, 2, 3, 4, 7, 14)
		}
	}
	if p.hasShortRows() {
		o[TileY] = append(o[TileY], max(p.lanes/2, 4), p.lanes)
	}
	if p.onePass() && (!p.Contraction || p.skinny() && y <= tileRows) || p.Pointwise() && p.Y.Size <= 1 {
		o[Streams] = both
	}
	if p.mayDotScores() {
		o[DotScores] = both
	}
	if p.mayMix() {
		o[Mix] = both
	}
	if p.mayBand() {
		o[Bands] = both
	}
	if o[Prefetch] != nil && !p.transposes() && p.mayWeave() {
		o[Weave] = both
	}
	if p.mayPrefetchNear() {
		o[Near] = both
	}
	if p.mayGoOnline() {
		o[OneSweep] = both
	}
	if p.mayOverlap() {
		o[Overlap] = both
	}
	if p.mayRealign() {
		o[Realign] = both
	}
	if p.hasLongChains() {
		o[Lockstep] = both
	}
	if p.chunkable() && (o[Streams] != nil || p.skinny()) {
		o[Unroll] = append(o[Unroll], 8)
	}
	if p.chunkable() {
		o[SplitK] = append(ladder(4, 1024, k), ceilPower(k))
		if p.Contraction && !p.skinny() {
			o[SplitK] = ladder(max(64/fuse.Points(p.Sweeps[0].Trail), 4), 1024, k)
		}
	}
	if p.splitsK() {
		o[BlockK] = slices.DeleteFunc(p.shares(64, k), func(n int64) bool { return n > p.accurateColumn() })
	}
}

// splitsK reports whether blocks may share a reduction that runs outside the tile. With many results, they have work enough.
func (p *Plan) splitsK() bool { return !p.Along && p.onePass() && p.outputs() <= p.Processors<<13 }

// PrefetchesPanel reports whether a product's operand is a matrix along X, whose next panel can be asked for while this one is multiplied.
func (p *Plan) PrefetchesPanel(o Operand) bool {
	return (o.plain || o.Weights != nil) && o.AlongX && (o.Contiguous == p.X.Var || o.Contiguous == p.K().Var) && len(p.Sweeps[0].Inner) == 1 && p.Scores == nil
}

// mayWeave reports whether the steps along X read some tensor from end to end, so that they come to every page in turn.
func (p *Plan) mayWeave() bool {
	return (p.Along || p.Pointwise()) && slices.ContainsFunc(p.Streams(p.X), func(s Run) bool { return !s.Gathered() })
}

// mayBand reports whether the kernel reads several rows of some tensor from end to end.
func (p *Plan) mayBand() bool {
	return (p.Along && (!p.Dots || p.dotsInRow() > 1) || p.Pointwise() && !p.transposes()) && p.Y.Size >= 4 && p.mayWeave()
}

// mostOverlapped bounds the elements of a tile whose last sweep is put off, as it must stay in the cache meanwhile.
const mostOverlapped = 1 << 16

// LastAlong is the number of the last sweep along the rows. Any after it stores one element for each.
func (p *Plan) LastAlong() int {
	last := len(p.Sweeps) - 1
	for last > 0 && len(p.Sweeps[last].Inner) == 0 {
		last--
	}
	return last
}

// revisitsRows reports whether the kernel has several rows, and goes along each several times and along nothing else.
func (p *Plan) revisitsRows() bool {
	last := p.LastAlong()
	return p.Along && last > 0 && p.Y.Size >= 2 && !slices.ContainsFunc(p.Sweeps[:last+1], func(s Sweep) bool { return len(s.Inner) != 1 || s.Main != p.X })
}

// mayOverlap reports whether the kernel reduces rows that fit the cache, and stores nothing before its last sweep along them.
func (p *Plan) mayOverlap() bool {
	if !p.revisitsRows() || p.X.Size > mostOverlapped {
		return false
	}
	for i, s := range p.Sweeps {
		if len(s.Stores) > 0 && i < p.LastAlong() {
			return false
		}
	}
	return len(p.Sweeps) <= p.LastAlong()+2
}

// Overlaps reports whether c makes the last sweep of each tile of rows during a sweep of the next.
func (p *Plan) Overlaps(c Config) bool {
	return c[Overlap] != 0 && !goesOnline(c) && p.X.Size >= p.TilingX(c).Step() && p.X.Size*c[TileY] <= mostOverlapped && p.TilingY(c).Steps > 1
}

// SumsByStep reports whether a sweep along rows has only sums, of terms so costly that their
// constants need the registers. One vector of totals then keeps up with them.
func (p *Plan) SumsByStep(number int) bool {
	sweep := p.Sweeps[number]
	if p.GPU || !p.Along || slices.ContainsFunc(sweep.Reductions, func(r fuse.Reduction) bool { return r.Fold != ir.Add || !r.Result.Elem.IsFloat() }) {
		return false
	}
	along := fuse.Users(sweep.Main.Var, sweep.Values()...)
	return len(fuse.Containing(func(e *ir.Expr) bool { return along[e] && fuse.Costly(e) }, sweep.Values()...)) > 0
}

// mostInPanel elements of f32 are 512 KiB.
const mostInPanel = 1 << 17

func (p *Plan) cpuAdvice() []Rule {
	return []Rule{
		advise("only unrolled steps are streams", []Knob{Streams, Unroll}, func(c Config) bool { return c[Streams] == 0 || c[Unroll] > 1 }),
		advise("segments are not cut into runs, as each would visit them all", []Knob{SplitK}, func(c Config) bool {
			return !p.hasSegments() || c[SplitK] >= min(p.K().Size, maxBlock)
		}),
		advise("only several rows are bands", []Knob{Bands, TileY}, func(c Config) bool { return c[Bands] == 0 || c[TileY] > 1 }),
		advise("only the widest vectors are realigned", []Knob{Realign, Vector}, func(c Config) bool { return c[Realign] == 0 || c[Vector] == p.lanes }),
		advise("words that lie across the lanes are staged", []Knob{LaneK, StageX, DotScores}, func(c Config) bool {
			return c[LaneK] == 1 || p.Along || c[DotScores] != 0 || c[StageX] != 0 || p.Scores == nil && p.wideOperandLiesAlongX()
		}),
		advise("rows with jumps between them are staged", []Knob{StageX}, func(c Config) bool { return c[StageX] != 0 || !p.JoinsImage() || len(p.Operands) == 0 }),
		advise("only a prefetch is woven", []Knob{Weave, Prefetch}, func(c Config) bool { return c[Weave] == 0 || c[Prefetch] > 0 }),
		p.nearAdvice(),
		mixAdvice(),
		onlineAdvice(),
		advise("a product prefetches only for its panel, or a matrix that is not packed", p.prefetchKnobs(), func(c Config) bool {
			_, unpacked := p.Unpacked(c)
			return !p.Contraction || c[Prefetch] == 0 || c[StageX] != 0 || unpacked || c[DotScores] != 0 || p.slabs != nil
		}),
		advise("only whole steps of several rows overlap", []Knob{Overlap, OneSweep, Keep, ThreadX, Vector, BlockY, TileY}, func(c Config) bool { return c[Overlap] == 0 || p.Overlaps(c) }),
		{Name: "a transpose's panel fits the second-level cache", Knobs: slices.Concat(xKnobs, yKnobs, []Knob{StageX}), Advice: true, Room: true,
			Holds: func(c Config) bool {
				x, y := p.TilingX(c), p.TilingY(c)
				return !p.Pointwise() || !p.Stages(c) || p.Strip(c) > 0 || x.Steps*x.Step()*y.Steps*y.Step() <= mostInPanel
			}},
		advise("the tile is near the size of the register file", []Knob{ThreadX, Vector, TileY}, func(c Config) bool {
			return p.TilingX(c).Tile*c[TileY]*p.dotsInRow() <= p.VectorRegisters
		}),
	}
}
