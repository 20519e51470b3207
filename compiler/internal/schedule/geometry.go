package schedule

import (
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Tiling factors an axis, outermost first: blocks, serial Steps, Tile, Threads, Lanes.
type Tiling struct {
	Steps                int64 // in a block; 0 means that one block has the whole axis
	Tile, Threads, Lanes int64
	Strided              bool  // the Steps are outside the blocks
	Streams              bool  // unrolled Steps lie far apart
	Page                 int64 // unless 0, the Steps after which streamed stores are at the same place in a page again
	Band                 int64 // unless 0, the entries of the Tile lie in bands of the axis, which are a multiple of this apart
}

// Step is the number of elements that a block covers at once.
func (t Tiling) Step() int64 { return t.Tile * t.Threads * t.Lanes }

// Blocks is the number of blocks for an axis of size elements.
func (t Tiling) Blocks(size int64) int64 {
	if t.Steps == 0 {
		return 1
	}
	return ceilDiv(size, t.Steps*t.Step())
}

// bodies is 2 if the axis may have both whole steps and a partial one.
func (t Tiling) bodies(axis fuse.Axis) int64 {
	if axis.Extent.Op == ir.Const && (axis.Size < t.Step() || axis.Size%t.Step() == 0) {
		return 1
	}
	return 2
}

func (t Tiling) covering(block int64, axis fuse.Axis) Tiling {
	if axis.Extent.Op == ir.Const {
		block = max(min(block, axis.Size), 1)
	}
	t.Steps = ceilDiv(min(block, max(axis.Size, 1<<20)), t.Step())
	return t
}

// sharing is covering for a reduced axis, which stays in one block unless block is too small for it.
func (t Tiling) sharing(block int64, axis fuse.Axis) Tiling {
	if t = t.covering(block, axis); t.Blocks(axis.Size) <= 1 || block >= axis.Size {
		t.Steps = 0
	}
	return t
}

// TilingX factors X, and along rows the main axis of every sweep.
func (p *Plan) TilingX(c Config) Tiling {
	t := Tiling{Tile: c[TileX], Threads: c[ThreadX], Lanes: c[Vector], Strided: c[GridStride] != 0 && (p.Along || p.Pointwise())}
	if !p.GPU {
		t.Tile, t.Threads, t.Streams = ceilDiv(c[ThreadX], c[Vector]), 1, c[Streams] != 0
		t.Page = p.stepsInPage(c, t.Step())
	}
	if p.Scans() {
		return p.scanTilingX(t, c)
	}
	if p.Along {
		return t.sharing(c[BlockX], p.X)
	}
	return t.covering(c[BlockX], p.X)
}

// TilingY factors Y.
func (p *Plan) TilingY(c Config) Tiling {
	if p.Scans() {
		return p.scanTilingY(c)
	}
	t := Tiling{Tile: c[TileY], Threads: c[ThreadY], Lanes: 1, Band: p.bandGrain(c)}.covering(c[BlockY], p.Y)
	if strip := p.Strip(c); strip > 0 && t.Steps > strip {
		t.Steps = roundUp(t.Steps, strip)
	}
	return t
}

// bandGrain is the fewest rows after which streamed stores start at the same place in a cache line again, if bands are high enough for that.
func (p *Plan) bandGrain(c Config) int64 {
	if c[Bands] == 0 || c[TileY] == 1 {
		return 0
	}
	grain := int64(1)
	for _, a := range p.traffic {
		if pitch := a.strides[p.Y.Var] * int64(a.load.Buffer.Elem.Bytes()); a.store && c[Stream] != 0 && a.strides[p.X.Var] == 1 && pitch != 0 {
			if len(p.Program.Sizes) > 0 {
				pitch = int64(a.load.Buffer.Elem.Bytes()) // other sizes may give any
			}
			grain = max(grain, cacheLine/(pitch&-pitch))
		}
	}
	if 16*grain*c[TileY] > p.Y.Size {
		return 1
	}
	return grain
}

// TilingK factors the main axis of every sweep that runs outside the tile. Its tile is the Chunk, if there is one.
func (p *Plan) TilingK(c Config) Tiling {
	t := Tiling{Tile: max(p.Chunk(c), 1), Threads: c[ThreadK], Lanes: 1, Strided: c[GridStride] != 0, Streams: c[Streams] != 0}
	return t.sharing(c[BlockK], p.K())
}

// Chunk is the run of K between pauses of the reduction, or 0 if it never pauses.
func (p *Plan) Chunk(c Config) int64 {
	if p.Scores != nil {
		return p.softmaxChunk(c)
	}
	if !p.chunkable() || !p.Stages(c) && (p.GPU || c[SplitK] >= p.K().Size && p.slabs == nil) {
		return 0
	}
	return max(min(c[SplitK], p.K().Size), 1)
}

// RunIsStreams reports whether the positions of a run of K lie far apart, so that the next run continues each of them.
// A run that is staged, or longer than its unrolled steps, keeps its positions together, and has the streams within it.
func (p *Plan) RunIsStreams(c Config) bool {
	return c[Streams] != 0 && !p.Stages(c) && p.Chunk(c) > 1 && p.Chunk(c) <= c[Unroll]
}

// Parts is the number of blocks that share each reduction.
func (p *Plan) Parts(c Config) int64 {
	if p.Along {
		return p.TilingX(c).Blocks(p.X.Size)
	}
	return p.TilingLead(c).Blocks(p.Lead().Size) * p.TilingK(c).Blocks(p.K().Size)
}

func (p *Plan) blocks(c Config) int64 {
	n := fuse.Points(p.Batch) * p.TilingY(c).Blocks(p.Y.Size)
	if !p.Along {
		n *= p.TilingX(c).Blocks(p.X.Size)
	}
	return n
}

// Stages reports whether c copies any operand.
func (p *Plan) Stages(c Config) bool {
	for _, operand := range p.Operands {
		if c[operand.Switch] != 0 {
			return true
		}
	}
	return false
}

// Layout gives the strides of a staged copy, in elements. Within a step, X has stride 1 but for tensor cores.
type Layout struct {
	StepX, X, Y, K int64
	Trail          []int64
	Len            int64
}

// cacheLine pads the rows of a CPU panel, so that they fall in different cache sets.
const cacheLine = 64

// Rows of shared memory that lie a multiple of this many words apart meet in two banks.
const halfTheBanks = 16

// Layout places a staged operand in the order that the tile reads it. A GPU copies
// one step of a block at a time, a CPU all of a task or of a strip.
func (p *Plan) Layout(operand Operand, c Config) Layout {
	if c[TensorCores] != 0 {
		return p.matrixLayout(operand, c)
	}
	x, y := p.TilingX(c), p.TilingY(c)
	pad, slack := c[Pad], int64(1)
	if p.GPU {
		x.Steps, y.Steps = 1, 1
	} else {
		if strip := p.Strip(c); strip > 0 {
			y.Steps = min(y.Steps, strip)
		}
		// An in-register transpose writes whole squares.
		pad, slack = cacheLine/int64(operand.Value.Type.Elem.Bytes()), x.Lanes
	}
	l := Layout{X: 1}
	reduced := func(stride int64) int64 {
		trail := p.Sweeps[0].Trail
		l.Trail = make([]int64, len(trail))
		for i := len(trail) - 1; i >= 0; i-- {
			l.Trail[i], stride = stride, stride*trail[i].Size
		}
		l.K = stride
		return stride * roundUp(p.Chunk(c), slack)
	}
	switch {
	case operand.AlongX && operand.AlongY:
		l.StepX, l.Y = x.Step(), x.Steps*x.Step()+max(pad, p.Skew(c))
		l.Len = l.Y * roundUp(y.Steps*y.Step(), slack)
	case operand.AlongY && c.TurnsY():
		l.Y, l.Len = 1, reduced(y.Step()+pad)
	case operand.AlongY:
		if l.Y = reduced(1) + pad; p.GPU && l.Y%halfTheBanks == 0 {
			l.Y -= pad // the row's own length spreads it better
		}
		l.Len = l.Y * y.Steps * y.Step()
	case p.GPU:
		l.Len = reduced(x.Step() + pad)
	default:
		l.StepX = reduced(x.Step()) + pad
		l.Len = l.StepX * x.Steps
	}
	if c[Pipeline] > 1 {
		l.Len = roundUp(l.Len, widestCopy) // every buffer starts aligned
	}
	return l
}

// KeptLen is the number of elements that one thread keeps of a row, or of a step of columns.
func (p *Plan) KeptLen(c Config) int64 {
	x := p.TilingX(c)
	if !p.Along {
		return p.K().Size * x.Step()
	}
	return (ceilDiv(p.X.Size, x.Step())*x.Tile + c[Realign]) * x.Lanes
}

// sharedBytes bounds the shared memory or scratch that c needs.
func (p *Plan) sharedBytes(c Config) (bytes int64) {
	x, y := p.TilingX(c), p.TilingY(c)
	for _, operand := range p.Operands {
		if c.Copies(operand) {
			bytes += p.copyBytes(operand, c)
		}
	}
	bytes = max(bytes+p.halvesBytes(c)+c[WarpGroups]*ir.SwizzleAlignment, c[TensorCores]*max(int64(p.matrixType.Bytes()), 4)*y.Step()*p.SumsPitch(c))
	for _, s := range p.Stencils {
		rows, cols := p.Window(s, c)
		bytes += c[Halo] * (rows*cols*int64(s.Buffer.Elem.Computed().Bytes()) + cacheLine)
	}
	for _, sweep := range p.Sweeps {
		for _, r := range sweep.Reductions {
			size := max(int64(r.Result.Elem.Bytes()), 4)
			switch {
			case !p.GPU && p.Chunk(c) > 0:
				bytes += x.Steps*x.Step()*y.Steps*y.Step()*size + cacheLine
			case p.GPU && p.Along:
				bytes += 2 * (x.Threads*y.Step()*size + cacheLine)
			case p.GPU && (c[ThreadK] > 1 || c[Combine] == CombineGrid):
				// Whole and partial steps along each axis have their own code, and so their own scratch.
				bytes += max(2, x.bodies(p.X)*y.bodies(p.Y)) * (c[ThreadK]*x.Step()*y.Step()*size + cacheLine)
			}
		}
	}
	if !p.GPU {
		rows := y.Tile
		if p.Overlaps(c) {
			rows *= 2
		}
		for _, kept := range p.Kept {
			bytes += c[Keep] * (p.KeptLen(c)*rows*int64(kept.Value.Type.Elem.Bytes()) + cacheLine)
		}
	}
	if p.Scores != nil {
		bytes += p.softmaxBytes(c)
	}
	return bytes + p.columnBytes(c) + p.sharedRowBytes(x.Threads)
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func roundUp(a, b int64) int64 { return ceilDiv(a, b) * b }

// Unsplit is c with each reduction in one block.
func (p *Plan) Unsplit(c Config) Config {
	c[BlockK], c[BlockLead], c[Combine] = maxBlock, maxBlock, CombineLaunch
	if p.Along {
		c[BlockX] = maxBlock
	}
	return c
}
