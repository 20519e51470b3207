package schedule

import "github.com/autotune/autotune/compiler/internal/fuse"

// planFlat is the plan of a kernel with all outer axes as one, if it would otherwise start a block for each of many tiny matrices.
// On a GPU, starting so many takes longer than their work. A CPU gains where it then has rows enough for tall tiles.
func (p *Plan) planFlat(k *fuse.Kernel) *Plan {
	if p.Program.Tier < fuse.Sweeps || p.Scores != nil || p.hasWorkers() || p.Footers != nil || !p.hasTinyBlocks() {
		return nil
	}
	flat := p.Program.Flattened(k)
	if flat == nil {
		return nil
	}
	plan := analyse(p.Program, flat, p.Machine)
	plan.unflat = p
	return plan
}

// Flat reports whether many tiny matrices share a block.
func (p *Plan) Flat() bool { return p.unflat != nil }

func (p *Plan) hasTinyBlocks() bool {
	const manyBlocks, tinyTile, fewTerms = 8192, 256, 16
	tile := p.X.Size * p.Y.Size
	switch {
	case fuse.Points(p.Batch) < manyBlocks || tile > tinyTile:
		return false
	case p.Along:
		return !p.Dots
	case p.Contraction && (p.matrices() || tile > tinyTile/4):
		return false
	}
	return p.GPU && p.depth() <= fewTerms
}
