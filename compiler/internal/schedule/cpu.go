package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

func (p *Plan) offerCPU(o *offers) {
	x, y, k := p.X.Size, p.Y.Size, p.K().Size
	o[Vector] = []int64{1, max(p.lanes/2, 1), p.lanes}
	o[ThreadX] = scaled(p.lanes, 1, 2, 4, 8)
	o[Unroll] = []int64{1, 2, 4}
	o[TileY] = clipped(y, 1, 2, 4)
	o[BlockY] = ladder(1, 256, y)
	o[Prefetch] = []int64{0, 512, 1024, 2048, 4096, 8192}
	if p.storedAlong(p.X) {
		o[Stream] = both
	}
	switch {
	case p.Contraction:
		o[ThreadX] = scaled(p.lanes, 1, 2, 3, 4)
		o[TileY] = clipped(y, 1, 2, 3, 4, 5, 6, 8, 12, 14)
		o[BlockX], o[BlockY] = ladder(32, 2048, x), ladder(16, 1024, y)
		o[XOuter], o[Prefetch] = both, nil
	case p.Along && p.onePass():
		o[BlockX] = p.shares(1<<12, x)
	case p.Along:
	case len(p.Operands) > 0:
		o[BlockX], o[BlockY], o[Prefetch] = ladder(16, 1024, x), ladder(8, 1024, y), []int64{0, 2048}
	default:
		o[BlockX] = ladder(max(min(x/16, 1024), 16), 1<<20, x)
		o[TileY] = clipped(y, 1, 2, 3, 4, 8)
	}
	if p.Along && p.onePass() || p.Pointwise() && p.Y.Size <= 1 {
		o[Streams] = both
	}
	if p.chunkable() {
		o[SplitK] = append(ladder(4, 1024, k), ceilPower(k))
		if p.Contraction {
			o[SplitK] = ladder(max(64/fuse.Points(p.Sweeps[0].Trail), 4), 1024, k)
		}
	}
	if !p.Along && p.onePass() && p.outputs() <= p.Processors<<13 {
		o[BlockK] = p.shares(64, k)
	}
}

const (
	// taskElements is enough work to hide the cost of handing out a task.
	taskElements = 1 << 16
	// streamBytes of output would evict the last-level cache of most machines.
	streamBytes = 12 << 20
)

func (p *Plan) preferCPU(c *Config) {
	c[Vector], c[ThreadX] = p.lanes, min(4*p.lanes, max(ceilPower(p.X.Size), p.lanes))
	c[Keep], c[StageX] = 1, 1
	if p.storedBytes() >= streamBytes && !slices.ContainsFunc(p.traffic, func(a access) bool { return !a.store && p.updates(a.load.Buffer) }) {
		c[Stream] = 1
	}
	if p.X.Size < 16*p.lanes && p.X.Size%p.lanes != 0 {
		c[Stream] = 0 // the masked ends of such short rows would cost more than it saves
	}
	if 2*p.X.Size <= p.lanes {
		c[Vector], c[ThreadX] = 1, p.X.Size
	}
	depth := max(fuse.Points(p.Sweeps[0].Inner), 1)
	switch {
	case p.Contraction:
		c[ThreadX], c[TileY] = min(c[ThreadX], p.VectorRegisters/8*p.lanes), min(6, p.Y.Size)
		c[BlockX], c[BlockY], c[Unroll] = 512, 512, 2
		c[SplitK] = ceilPower(256 / fuse.Points(p.Sweeps[0].Trail))
		if p.X.Size > 4*c[ThreadX] || slices.ContainsFunc(p.Operands, func(o Operand) bool { return o.AlongY && o.Value.Buffer == nil }) {
			c[StageY] = 1
		}
		if p.Scores != nil {
			c[BlockY], c[SplitK] = 128, 512
		}
		p.spread(c, p.Processors, 64, BlockX, BlockY)
	case p.Along:
		c[BlockY] = ceilPower(taskElements / depth)
		if streams := p.Streams(p.X); !p.onePass() && len(streams) > 0 {
			// The first sweep of the next row then finds it in the cache.
			c[Prefetch] = min(p.X.Size*int64(streams[0].Buffer.Elem.Bytes()), 256<<10)
		}
		if p.outputs() < p.Processors {
			c[BlockX] = max(taskElements, ceilPower(p.X.Size/256))
		}
		if p.onePass() && p.X.Size >= taskElements/4 {
			c[Unroll], c[Streams] = 4, 1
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

func (p *Plan) cpuAdvice() []Rule {
	return []Rule{
		advise("only unrolled steps are streams", []Knob{Streams, Unroll}, func(c Config) bool { return c[Streams] == 0 || c[Unroll] > 1 }),
		advise("the tile is near the size of the register file", []Knob{ThreadX, Vector, TileY}, func(c Config) bool {
			return p.TilingX(c).Tile*c[TileY] <= p.VectorRegisters
		}),
	}
}
