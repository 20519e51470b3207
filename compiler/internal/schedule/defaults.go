package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// Default is the schedule that an experienced engineer would try first. It obeys every rule.
func (p *Plan) Default() Config {
	preferred := neutral
	if p.GPU {
		p.preferGPU(&preferred)
	} else {
		p.preferCPU(&preferred)
	}
	// Each retreat gives up more, until the schedule fits.
	retreats := []Config{
		{},
		{Keep: 1, Combine: 1},
		{Unroll: 1, TileY: 1, TileX: 1},
		{StageX: 1, StageY: 1, Pad: 1, SplitK: 1},
		{Vector: 1, ThreadK: 1, ThreadY: 1},
	}
	offered, rules := p.offers(), p.Rules()
	var c Config
	for _, retreat := range retreats {
		for knob, values := range offered {
			if len(values) == 0 || retreat[knob] != 0 {
				preferred[knob] = neutral[knob]
			}
		}
		if c = p.fitted(preferred, retreat[Vector] != 0); !slices.ContainsFunc(rules, func(r Rule) bool { return !r.Holds(c) }) {
			break
		}
	}
	return c
}

// fitted makes the extents of c agree with one another and with the sizes of the axes.
func (p *Plan) fitted(c Config, minimal bool) Config {
	switch {
	case p.GPU:
		c[ThreadX] = max(c[ThreadX], ceilDiv(32, c[ThreadY]*c[ThreadK]))
	case minimal:
		c[ThreadX] = 1
	}
	for knob, size := range map[Knob]int64{BlockX: p.X.Size, BlockY: p.Y.Size, BlockK: p.K().Size, SplitK: p.K().Size} {
		if c[knob] != maxBlock || p.offers()[knob] != nil {
			c[knob] = max(min(c[knob], ceilPower(size)), 1)
		}
	}
	c[BlockX] = max(c[BlockX], min(p.TilingX(c).Step(), ceilPower(p.X.Size)))
	c[BlockY] = max(c[BlockY], min(p.TilingY(c).Step(), ceilPower(p.Y.Size)))
	if p.Parts(c) == 1 {
		c[Combine] = CombineLaunch
	}
	return c
}

const (
	// taskElements is enough work to hide the cost of handing out a task.
	taskElements = 1 << 16
	// streamBytes of output would evict the last-level cache of most machines.
	streamBytes = 16 << 20
)

func (p *Plan) preferCPU(c *Config) {
	c[Vector], c[ThreadX] = p.lanes, min(4*p.lanes, max(ceilPower(p.X.Size), p.lanes))
	c[Keep], c[StageX] = 1, 1
	if p.storedBytes() >= streamBytes && !slices.ContainsFunc(p.traffic, func(a access) bool { return !a.store && p.updates(a.load.Buffer) }) {
		c[Stream] = 1
	}
	depth := max(fuse.Points(p.Sweeps[0].Inner), 1)
	switch {
	case p.Contraction:
		c[ThreadX], c[TileY] = min(c[ThreadX], p.VectorRegisters/8*p.lanes), min(6, p.Y.Size)
		c[BlockX], c[BlockY], c[Unroll] = 512, 512, 2
		c[SplitK] = ceilPower(256 / fuse.Points(p.Sweeps[0].Trail))
		if slices.ContainsFunc(p.Operands, func(o Operand) bool { return o.AlongY && o.Value.Buffer == nil }) {
			c[StageY] = 1
		}
		p.spread(c, p.Processors, 64, BlockX, BlockY)
	case p.Along:
		c[BlockY] = ceilPower(taskElements / depth)
		if p.outputs() < p.Processors {
			c[BlockX] = max(taskElements, ceilPower(p.X.Size/256))
		}
		p.spread(c, 4*p.Processors, 1, BlockY)
	case len(p.Operands) > 0:
		c[BlockX], c[BlockY] = 128, 128
	case p.Pointwise():
		c[BlockX], c[BlockY] = taskElements, ceilPower(taskElements/max(p.X.Size, 1))
	default:
		c[BlockX], c[BlockY] = 4096, ceilPower(taskElements/max(p.X.Size*depth, 1))
		if p.X.Size > 4*c[ThreadX] {
			c[SplitK] = 8
		}
		p.spread(c, p.Processors, 256, BlockX)
	}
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

func (p *Plan) preferGPU(c *Config) {
	const blockThreads = 256
	c[Vector] = p.lanes
	for c[Vector] > 1 && (p.X.Size%c[Vector] != 0 && p.Y.Size > 1 || len(p.Program.Sizes) > 0) {
		c[Vector] /= 2
	}
	vectors := ceilDiv(p.X.Size, c[Vector])
	switch {
	case p.Contraction:
		c[Vector] = min(c[Vector], 4)
		c[ThreadX], c[ThreadY], c[TileX], c[TileY] = 16, 16, 4/c[Vector], 4
		if p.outputs() >= p.Processors<<14 {
			c[TileX], c[TileY] = 8/c[Vector], 8
		}
		c[SplitK] = max(16/ceilPower(fuse.Points(p.Sweeps[0].Trail)/2), 1)
		c[StageX], c[StageY], c[Pad], c[Unroll] = 1, 1, 4, min(c[SplitK], 8)
	case p.Along:
		c[ThreadX] = min(ceilPower(vectors/4), blockThreads)
		c[ThreadY] = min(max(blockThreads/2/c[ThreadX], 1), ceilPower(p.Y.Size))
		if len(p.Kept) > 0 && vectors*c[Vector] <= 32*blockThreads {
			c[Keep] = 1
		} else {
			c[Unroll] = 4
		}
		if p.outputs() < 2*p.Processors {
			c[BlockX], c[Combine] = max(ceilPower(p.X.Size*p.outputs()/(8*p.Processors)), 4096), CombineGrid
		}
		return
	case len(p.Operands) > 0:
		c[ThreadX], c[ThreadY], c[TileY], c[StageX], c[Pad] = 32/c[Vector], 8*min(c[Vector], 2), 4/min(c[Vector], 2), 1, 1
	case p.Pointwise():
		c[ThreadX] = min(ceilPower(vectors), blockThreads)
		c[ThreadY] = min(blockThreads/c[ThreadX], ceilPower(p.Y.Size))
	default:
		c[ThreadX], c[Unroll] = min(ceilPower(vectors), 32), 4
		if c[ThreadY] = min(blockThreads/c[ThreadX], ceilPower(p.Y.Size)); p.K().Size >= 256 {
			c[ThreadY], c[ThreadK] = 1, min(blockThreads/c[ThreadX], 32)
			c[BlockK] = max(ceilPower(p.K().Size*p.outputs()/(c[ThreadX]*c[Vector]*8*p.Processors)), 128)
		}
	}
	c[BlockX] = 1
}
