package schedule

import (
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Lead is the outermost reduced axis if blocks can share it as well as K. Otherwise it has size 1.
// The gradient of a convolution's weights has few results and a short K, and needs the batch to fill a machine.
func (p *Plan) Lead() fuse.Axis {
	const fewPlaces = 4
	if lead := p.Sweeps[0].Lead; p.splitsK() && len(lead) > 0 && lead[0].Extent.Op == ir.Const && lead[0].Size >= fewPlaces {
		return lead[0]
	}
	return fuse.Axis{Extent: ir.Int(1), Size: 1}
}

// TilingLead factors the Lead.
func (p *Plan) TilingLead(c Config) Tiling {
	return Tiling{Tile: 1, Threads: 1, Lanes: 1}.sharing(c[BlockLead], p.Lead())
}

func (p *Plan) leadShares() []int64 {
	if size := p.Lead().Size; size > 1 {
		return p.shares(ceilPower(size/256), size)
	}
	return nil
}

// shareLead splits the Lead among the processors that c leaves idle, as far as each part has terms enough.
func (p *Plan) shareLead(c *Config) {
	const fewTerms = 512
	if c[BlockLead] != maxBlock {
		return
	}
	parts, wanted := p.Parts(*c), p.Processors
	if p.GPU && !p.Contraction && p.Program.Tier >= fuse.Sweeps {
		wanted *= 4 // one block does not keep a processor's memory busy
	}
	if more := min(wanted/(p.blocks(*c)*parts), p.depth()/(parts*fewTerms)); more > 1 {
		c[BlockLead] = ceilPower(p.Lead().Size / more)
	}
}
