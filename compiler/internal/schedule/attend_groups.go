package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// groupsCanAttend reports whether groups of warps can do both products of 16-bit attention.
func (p *Plan) groupsCanAttend() bool {
	return p.Capability == hopper && p.Scores != nil && p.matrixType.Bytes() == 2 && p.optionalMatrices() && p.Program.Tier >= fuse.Layouts
}

// tileOfAttendingGroups has two groups, which take turns at the tensor cores, unless that would leave processors idle.
// With 64 columns, three blocks of one group fit where the registers would often allow only one of two.
func (p *Plan) tileOfAttendingGroups(c *Config) (cols, rows, warps int64) {
	const manyKeys = 512
	cols, rows = min(max(ceilPower(p.X.Size), ir.TileSide), widestGroup/2), 2*ir.TileSide
	if min(cols, p.Y.Size) <= ir.TileSide || fuse.Points(p.Batch)*ceilDiv(p.Y.Size, rows) < p.Processors {
		rows = ir.TileSide
	}
	if c[WarpGroups], c[SplitK], c[Pipeline] = 1, ir.TileSide, 3; min(cols, rows) > ir.TileSide && p.K().Size >= manyKeys {
		c[SplitK], c[Pipeline] = 2*ir.TileSide, 2 // such a block has its processor to itself anyway
	}
	return cols, rows, rows / Fragment
}

func (p *Plan) attendingGroupRules(tile []Knob) []Rule {
	if !p.groupsCanAttend() {
		return nil
	}
	return []Rule{
		{Name: "in attention, each of the warp_groups has 64 rows and at most 256 columns", Knobs: tile, Holds: func(c Config) bool {
			return c[WarpGroups]*c[TensorCores] == 0 || p.groupHasOneTile(c)
		}},
		advise("a group's sums, scores and weights fit in registers", append(slices.Clip(tile), SplitK), func(c Config) bool {
			values := p.TeamColumns(c)/2 + p.Chunk(c)
			return c[WarpGroups] == 0 || groupsHold(values, c) && c[SplitK] >= min(ir.TileSide, p.K().Size)
		}),
	}
}
