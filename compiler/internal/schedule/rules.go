package schedule

import (
	"fmt"
	"slices"
)

// Rule limits the configurations of a kernel. It reads no knob outside Knobs.
type Rule struct {
	Name  string
	Knobs []Knob
	Holds func(Config) bool
	// Advice only keeps repeats and hopeless schedules out of a search. Breaking it is legal.
	Advice bool
}

const (
	// maxUnrolledNodes keeps native compile times to seconds.
	maxUnrolledNodes = 4096
	// The registers of a CUDA thread and of a block, less room for indices and operands.
	maxThreadValues, maxBlockValues = 128, 32 << 10
	// Each element of a tile that the last block combines needs its own loads and shuffles.
	maxGridTile = 16
)

var (
	stepKnobs  = []Knob{ThreadX, TileX, Vector}
	xKnobs     = append([]Knob{BlockX}, stepKnobs...)
	yKnobs     = []Knob{BlockY, ThreadY, TileY}
	chunkKnobs = []Knob{SplitK, StageX, StageY}
	partKnobs  = slices.Concat(xKnobs, chunkKnobs, []Knob{BlockK, ThreadK})
)

// Rules lists the kernel's limits, and then its advice.
func (p *Plan) Rules() []Rule {
	rules := []Rule{
		{Name: "vector is a power of two", Knobs: []Knob{Vector}, Holds: func(c Config) bool { return c[Vector] == ceilPower(c[Vector]) }},
		{Name: fmt.Sprintf("the unrolled tile has at most %d operations", maxUnrolledNodes),
			Knobs: slices.Concat(stepKnobs, []Knob{TileY, Unroll, Keep}), Holds: p.codeFits},
		{Name: fmt.Sprintf("shared memory or scratch is at most %d bytes", p.MaxSharedBytes),
			Knobs: slices.Concat(xKnobs, yKnobs, chunkKnobs, []Knob{ThreadK, Pad, Keep, Combine}),
			Holds: func(c Config) bool { return p.sharedBytes(c) <= p.MaxSharedBytes }},
	}
	if p.GPU {
		return slices.Concat(rules, p.gpuLimits(), p.advice(), p.gpuAdvice())
	}
	rules = append(rules, Rule{Name: "thread_x is a multiple of vector", Knobs: []Knob{ThreadX, Vector},
		Holds: func(c Config) bool { return c[ThreadX]%c[Vector] == 0 }})
	return slices.Concat(rules, p.advice(), p.cpuAdvice())
}

func (p *Plan) codeFits(c Config) bool {
	x := p.TilingX(c)
	copies := x.Tile * c[TileY] * c[Unroll]
	if p.GPU {
		copies = max(copies*x.Lanes, c[Keep]*p.KeptLen(c))
	}
	return copies == 1 || copies <= maxUnrolledNodes/max(p.nodes, 1)
}

func threads(c Config) int64 { return c[ThreadX] * c[ThreadY] * c[ThreadK] }

func (p *Plan) gpuLimits() []Rule {
	return []Rule{
		{Name: fmt.Sprintf("a block has at most %d threads", p.MaxThreads), Knobs: []Knob{ThreadX, ThreadY, ThreadK},
			Holds: func(c Config) bool { return threads(c) <= p.MaxThreads }},
		{Name: fmt.Sprintf("a grid has at most %d blocks", p.MaxBlocks), Knobs: slices.Concat(xKnobs, yKnobs),
			Holds: func(c Config) bool { return p.blocks(c) <= p.MaxBlocks }},
		{Name: fmt.Sprintf("at most %d blocks share a reduction", p.MaxParts), Knobs: partKnobs,
			Holds: func(c Config) bool { return p.Parts(c) <= p.MaxParts }},
		{Name: fmt.Sprintf("with combine=grid a block takes one step, of at most %d elements for each thread", maxGridTile),
			Knobs: slices.Concat(xKnobs, yKnobs, []Knob{Combine}), Holds: func(c Config) bool {
				x, y := p.TilingX(c), p.TilingY(c)
				return c[Combine] != CombineGrid || y.Steps == 1 && (p.Along || x.Steps == 1 && x.Tile*x.Lanes*y.Tile <= maxGridTile)
			}},
		{Name: "combine=atomic needs a plain sum of f32, f64, i32 or i64, and is not deterministic", Knobs: []Knob{Combine},
			Holds: func(c Config) bool { return c[Combine] != CombineAtomic || p.summable() && !p.Deterministic }},
	}
}

func advise(name string, knobs []Knob, holds func(Config) bool) Rule {
	return Rule{name, knobs, holds, true}
}

func (p *Plan) advice() []Rule {
	return []Rule{
		advise("block_x holds a step", xKnobs, func(c Config) bool { return c[BlockX] >= min(p.TilingX(c).Step(), p.X.Size) }),
		advise("block_y holds a step", yKnobs, func(c Config) bool { return c[BlockY] >= min(p.TilingY(c).Step(), p.Y.Size) }),
	}
}

func (p *Plan) cpuAdvice() []Rule {
	return []Rule{
		advise("the tile is near the size of the register file", []Knob{ThreadX, Vector, TileY}, func(c Config) bool {
			return p.TilingX(c).Tile*c[TileY] <= p.VectorRegisters
		}),
	}
}

func (p *Plan) gpuAdvice() []Rule {
	return []Rule{
		advise("a block has a warp of threads", []Knob{ThreadX, ThreadY, ThreadK}, func(c Config) bool { return threads(c) >= 32 }),
		advise("the tile fits in registers", slices.Concat(stepKnobs, []Knob{ThreadY, ThreadK, TileY, Keep}), func(c Config) bool {
			values := c[TileX]*c[Vector]*c[TileY] + c[Keep]*p.KeptLen(c)*min(int64(len(p.Kept)), 2)
			return values <= maxThreadValues && values*threads(c) <= maxBlockValues
		}),
		advise("only a split reduction is combined", append([]Knob{Combine}, partKnobs...), func(c Config) bool {
			return c[Combine] == CombineLaunch || p.Parts(c) > 1
		}),
		advise("only a staged tile is padded", []Knob{Pad, StageX, StageY}, func(c Config) bool { return c[Pad] == 0 || p.Stages(c) }),
		advise("a kept row is unrolled already", []Knob{Keep, Unroll}, func(c Config) bool { return c[Keep] == 0 || c[Unroll] == 1 }),
	}
}
