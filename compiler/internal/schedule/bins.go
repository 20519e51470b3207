package schedule

import (
	"fmt"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Atomic adds to a few bins in global memory wait for one another across the whole GPU. With stage_y, a block
// adds to bins of its own in shared memory, and only their totals go out.

// mayShareBins reports whether a block could hold all bins for one place along X.
func (p *Plan) mayShareBins() bool {
	return p.Program.Tier >= fuse.Sweeps && p.mayAddAtomically() && p.Y.Extent.Op == ir.Const && 8*p.Y.Size <= p.MaxSharedBytes
}

// SharesBins reports whether c has them there.
func (p *Plan) SharesBins(c Config) bool { return c[StageY] != 0 && c[Combine] == CombineAtomic }

// SharedBins is their type, and the places along X that a block has them for. Counts take 32 bits where they fit, as only such adds are one instruction.
func (p *Plan) SharedBins(c Config) (elem graph.DType, width int64) {
	x := p.TilingX(c)
	if elem = p.Sweeps[0].Reductions[0].Result.Elem; elem == graph.I64 && fuse.SumsIn32Bits(p.Kernel.Scatter.Term, p.Sweeps[0].Inner) {
		elem = graph.I32
	}
	return elem, x.Steps * x.Step()
}

func (p *Plan) sharedBinBytes(c Config) int64 {
	elem, width := p.SharedBins(c)
	return p.Y.Size * width * int64(elem.Bytes())
}

func (p *Plan) binRules() []Rule {
	return []Rule{
		advise("only atomic adds share their bins", []Knob{StageY, Combine}, func(c Config) bool { return c[StageY] == 0 || c[Combine] == CombineAtomic }),
		{Name: fmt.Sprintf("a block's bins take at most %d bytes", p.MaxSharedBytes), Knobs: []Knob{StageY, Combine, BlockX, ThreadX},
			Holds: func(c Config) bool { return !p.SharesBins(c) || p.sharedBinBytes(c) <= p.MaxSharedBytes }},
	}
}

// preferSharedBins does so if blocks enough for the GPU each get several terms for every bin.
func (p *Plan) preferSharedBins(c *Config) {
	const blockThreads, roomyBytes, termsPerBin = 256, 24 << 10, 8
	shared := *c
	shared[ThreadX] = min(c[ThreadX], WarpSize)
	shared[BlockX], shared[ThreadY], shared[BlockY] = shared[ThreadX], blockThreads/shared[ThreadX], p.Y.Size
	if !p.mayShareBins() || p.otherCore || p.sharedBinBytes(shared) > roomyBytes {
		return
	}
	lines := fuse.Points(p.Batch) * p.TilingX(shared).Blocks(p.X.Size)
	blocks := min(ceilDiv(8*p.Processors, lines), p.depth()/(termsPerBin*p.Y.Size), ceilDiv(p.K().Size, shared[ThreadY]))
	if 2*blocks*lines >= p.Processors {
		shared[StageY], shared[Combine], shared[BlockK] = 1, CombineAtomic, ceilDiv(p.K().Size, blocks*shared[ThreadY])
		*c = shared
	}
}
