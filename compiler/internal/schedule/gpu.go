package schedule

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

const (
	// The registers of a CUDA thread and of a block, less room for indices and operands.
	maxThreadValues, maxBlockValues = 128, 32 << 10
	// Each element of a tile that the last block combines needs its own loads and shuffles.
	maxGridTile = 16
	// Unrolling beyond these adds compile time, and no more loads in flight.
	maxStepValues, maxStepNodes = 64, 1024
)

func (p *Plan) offerGPU(o *offers) {
	x, y, k := p.X.Size, p.Y.Size, p.K().Size
	o[Vector] = clipped(p.lanes, 1, 2, 4, 8)
	o[Unroll] = []int64{1, 2, 4, 8}
	o[ThreadX] = clipped(max(x, 64), 1, 4, 8, 16, 32, 64, 96, 128, 256, 512, 1024)
	o[ThreadY] = clipped(y, 1, 2, 4, 8, 16, 32)
	o[BlockX], o[BlockY] = ladder(32, 1<<15, x), ladder(1, 64, y)
	switch {
	case p.Contraction:
		o[ThreadX], o[ThreadY] = []int64{4, 8, 16, 32}, []int64{4, 8, 16, 32}
		o[TileX], o[TileY] = []int64{1, 2, 4}, clipped(y, 1, 2, 4, 8)
		o[BlockX], o[BlockY] = clipped(x, 16, 32, 64, 128, 256), clipped(y, 16, 32, 64, 128, 256)
		o[Unroll], o[Swathe] = []int64{1, 4, 8}, p.swathes()
		if p.mayTurnY() {
			o[TurnY] = both
		}
		if len(p.Operands) > 0 {
			o[SplitK] = clipped(min(k, max(128/fuse.Points(p.Sweeps[0].Trail), 2)), 1, 2, 4, 8, 16, 32, 64)
			o[SplitK] = o[SplitK][max(len(o[SplitK])-4, 0):]
		}
	case p.Along && p.onePass():
		o[BlockX] = p.shares(1024, x)
	case p.Along:
		o[BlockX] = nil
	case p.Pointwise():
		o[TileY] = clipped(y, 1, 2, 4, 8)
	default:
		o[TileX], o[ThreadK] = []int64{1, 2}, clipped(k, 1, 2, 4, 8, 16, 32)
		o[BlockX] = ladder(32, 1024, x)
	}
	if len(p.Operands) > 0 {
		o[Pad] = []int64{0, 1, 4}
	}
	if p.splitsK() {
		o[BlockK] = p.shares(32, k)
		if p.Contraction { // more than 16 parts cost more to combine than they gain, unless the output is tiny
			o[BlockK] = p.shares(max(ceilPower(k/max(16, p.Processors<<14/p.outputs())), 32), k)
		}
	}
	if len(o[BlockK]) > 1 || o[BlockLead] != nil || p.Along && len(o[BlockX]) > 1 {
		o[Combine] = []int64{CombineLaunch, CombineGrid}
		if p.summable() && !p.Deterministic {
			o[Combine] = append(o[Combine], CombineAtomic)
		}
	}
	if p.Pointwise() || !p.Contraction && o[Combine] != nil {
		o[GridStride] = both
	}
	if p.hasSoftmax() {
		o[OneSweep] = both
	}
	if p.matrices() {
		p.offerMatrices(o)
	} else if p.optionalMatrices() {
		p.offerOptionalMatrices(o)
	}
	if p.Scores != nil && p.Scores.matrices() {
		o[MatrixScores] = both
	}
	if p.mayPipeline(p.stagingAll()) {
		o[Pipeline] = []int64{1, 2, 3, 4}
	}
	if len(p.Stencils) > 0 {
		o[Halo], o[TileY] = both, clipped(y, 1, 2, 4, 8)
	}
}

func threads(c Config) int64 { return c[ThreadX] * c[ThreadY] * c[ThreadK] }

// stagingAll has the switches that give operands their best chance of asynchronous copies.
func (p *Plan) stagingAll() Config {
	c := Config{StageX: 1, StageY: 1}
	if p.matrixType != 0 {
		c[TensorCores] = 1
	}
	return c
}

func (p *Plan) threadLimit() Rule {
	return Rule{Name: fmt.Sprintf("a block has at most %d threads", p.MaxThreads), Knobs: []Knob{ThreadX, ThreadY, ThreadK},
		Holds: func(c Config) bool { return threads(c) <= p.MaxThreads }}
}

func (p *Plan) gpuLimits() []Rule {
	rules := []Rule{
		p.threadLimit(),
		{Name: fmt.Sprintf("at most %d blocks share a reduction", p.MaxParts), Knobs: p.partKnobs(),
			Holds: func(c Config) bool { return p.Parts(c) <= p.MaxParts }},
		{Name: "combine=atomic needs a plain sum of f32, f64, i32 or i64, and is not deterministic", Knobs: []Knob{Combine},
			Holds: func(c Config) bool { return c[Combine] != CombineAtomic || p.summable() && !p.Deterministic }},
	}
	if p.outputs() > p.MaxBlocks {
		rules = append(rules, Rule{Name: fmt.Sprintf("a grid has at most %d blocks", p.MaxBlocks), Knobs: slices.Concat(xKnobs, yKnobs),
			Holds: func(c Config) bool { return p.blocks(c) <= p.MaxBlocks }})
	}
	byGrid := func(name string, knobs []Knob, holds func(Config) bool) Rule {
		return Rule{Name: "with combine=grid " + name, Knobs: append([]Knob{Combine}, knobs...),
			Holds: func(c Config) bool { return c[Combine] != CombineGrid || holds(c) }}
	}
	return append(rules,
		byGrid("a block takes one step along y", yKnobs, func(c Config) bool { return p.TilingY(c).Steps == 1 }),
		byGrid("a block takes one step along x", xKnobs, func(c Config) bool { return p.Along || p.TilingX(c).Steps == 1 }),
		byGrid(fmt.Sprintf("a thread has at most %d results", maxGridTile), []Knob{TileX, Vector, TileY}, func(c Config) bool {
			return p.Along || c[TileX]*c[Vector]*c[TileY] <= maxGridTile
		}))
}

func (p *Plan) gpuAdvice() []Rule {
	rules := []Rule{
		advise("a block has a warp of threads", []Knob{ThreadX, ThreadY, ThreadK}, func(c Config) bool { return threads(c) >= WarpSize }),
		advise("the tile fits in registers", slices.Concat(stepKnobs, []Knob{ThreadY, ThreadK, TileY, Keep, WarpGroups}), func(c Config) bool {
			values := c[TileX]*c[Vector]*c[TileY] + c[Keep]*p.KeptLen(c)*min(int64(len(p.Kept)), 2) + p.columnValues(c)
			if c[Keep] != 0 && p.Along && c[ThreadX] >= longRowThreads && p.Footers == nil { // a later kept value takes the registers of the one before
				values = p.KeptLen(c) * c[TileY]
			}
			return values <= maxThreadValues && values*threads(c) <= maxBlockValues+c[WarpGroups]*maxBlockValues/8 // groups hold no operands
		}),
		advise("only a split reduction is combined", append([]Knob{Combine}, p.partKnobs()...), func(c Config) bool {
			return c[Combine] == CombineLaunch || p.Parts(c) > 1
		}),
		advise("only a staged tile is padded", []Knob{Pad, StageX, StageY}, func(c Config) bool { return c[Pad] == 0 || p.Stages(c) }),
		advise("a kept row is read once already", []Knob{Keep, OneSweep}, func(c Config) bool { return c[Keep] == 0 || c[OneSweep] == 0 }),
		advise("a kept row is unrolled already", []Knob{Keep, Unroll}, func(c Config) bool { return c[Keep] == 0 || c[Unroll] == 1 }),
	}
	if p.Contraction {
		reused := min(p.X.Size, p.Y.Size) >= WarpSize && p.Scores == nil
		return append(rules,
			advise("a block of a product takes one step along x", xKnobs, func(c Config) bool { return c[BlockX] <= max(p.TilingX(c).Step(), 16) }),
			advise("a block of a product takes one step along y", yKnobs, func(c Config) bool { return c[BlockY] <= max(p.TilingY(c).Step(), 16) }),
			advise("operands that a whole warp reuses are staged", []Knob{StageX, StageY}, func(c Config) bool {
				return !reused || !slices.ContainsFunc(p.Operands, func(o Operand) bool { return c[o.Switch] == 0 })
			}),
			advise("only a tile for plain arithmetic is turned", []Knob{TurnY, StageY, TensorCores}, func(c Config) bool { return c[TurnY] == 0 || c.TurnsY() }),
			advise("only asynchronous copies have a pipeline", []Knob{StageX, StageY, TensorCores, Stagger, Pipeline}, func(c Config) bool {
				return c[Pipeline] == 1 || p.mayPipeline(c)
			}))
	}
	rules = append(rules,
		advise("the unrolled steps compile quickly", []Knob{TileX, Vector, TileY, Unroll}, func(c Config) bool {
			return c[Unroll] == 1 || c[TileX]*c[Vector]*c[TileY]*c[Unroll] <= min(maxStepValues, max(maxStepNodes/max(p.nodes, 1), 32))
		}),
		advise("steps that wait at barriers are not unrolled", []Knob{StageX, Halo, Unroll}, func(c Config) bool {
			return !p.Pointwise() || c[Unroll] == 1 || c[StageX]+c[Halo] == 0
		}))
	return append(rules, advise("only several steps can be a grid apart", append([]Knob{GridStride}, p.partKnobs()...), func(c Config) bool {
		t, size := p.TilingX(c), p.X.Size
		if !t.Strided {
			t, size = p.TilingK(c), p.K().Size
		}
		return c[GridStride] == 0 || t.Steps > 1 && t.Blocks(size) > 1
	}))
}
