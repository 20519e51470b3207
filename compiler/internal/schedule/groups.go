package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// groupsCanSplit reports whether groups of warps can multiply the kernel's f32 operands. Their halves
// lose about a bit more than a single warp's, which a shorter sum would show.
func (p *Plan) groupsCanSplit() bool {
	return p.Capability == hopper && p.matrixType == graph.F32 && p.K().Size*fuse.Points(p.Sweeps[0].Trail) >= ir.HalvesDepth &&
		(p.Scores == nil || p.Scores.groupsCanSplit())
}

// GroupsSplit reports whether c has groups of warps multiply in TF32 halves.
func (p *Plan) GroupsSplit(c Config) bool { return c[WarpGroups] != 0 && p.matrixType == graph.F32 }

// HalvesLen is the number of elements in the tiles that hold both halves of a chunk of the right operand.
func (p *Plan) HalvesLen(c Config) int64 {
	return 2 * p.TilingX(c).Step() * roundUp(p.Depth(c), ir.HalvesDepth)
}

// HalvesBuffers is the number of sets of such tiles. Staggered groups and long pipelines have a second, to fill while the first is multiplied.
func (p *Plan) HalvesBuffers(c Config) int64 {
	if c[Stagger] != 0 || c[Pipeline] >= 3 && p.Scores == nil && p.Pipelined(c) {
		return 2
	}
	return 1
}

// HalvesStretch is the part of a chunk's depth that the tensor cores sum at a time. Each unit of it takes a register.
func HalvesStretch(depth int64) int64 {
	if depth < 3*ir.HalvesDepth {
		return depth
	}
	return 2 * ir.HalvesDepth
}

func (p *Plan) halvesBytes(c Config) int64 {
	if !p.GroupsSplit(c) || c[TensorCores] == 0 {
		return 0
	}
	return 4 * p.HalvesBuffers(c) * p.HalvesLen(c)
}

// tileOfGroups takes the largest tile, up to two groups of 128 columns, of which there is about one for each processor.
func (p *Plan) tileOfGroups(c *Config, cols, rows int64) (_, _, warps int64) {
	points := fuse.Points(p.Sweeps[0].Trail)
	if p.Program.Tier >= fuse.Layouts && p.Scores == nil && points == 1 {
		t, parts := p.quickestTile(tilesOfHalves, ir.HalvesDepth, 1.6)
		if c[WarpGroups], c[SplitK], c[WarpX] = 1, ir.HalvesDepth, t.cols; t.rows > ir.TileSide {
			c[Pipeline] = 4
		}
		p.shareAmong(c, parts)
		return t.cols, t.rows, t.rows / Fragment
	}
	cols, rows = max(cols, ir.TileSide), max(rows, ir.TileSide)
	if rows > ir.TileSide && 4*p.tilesOf(rows, cols) < 3*p.Processors {
		rows = ir.TileSide
	}
	switch c[WarpGroups], c[SplitK] = 1, ir.HalvesDepth; {
	case p.Scores != nil:
		c[SplitK] = 64
	case points > 1: // a window's copy is slow, and several small blocks hide it
		cols, c[SplitK] = ir.TileSide, max(64/ceilPower(points), 1)
	case rows > ir.TileSide:
		c[Pipeline] = 4
	}
	if p.Scores == nil {
		c[WarpX] = cols
	}
	return cols, rows, rows / Fragment
}

// widestGroup is the most columns of one wgmma.
const widestGroup = 256

func (p *Plan) groupHasOneTile(c Config) bool {
	return p.TeamRows(c) == ir.TileSide && p.TeamColumns(c) <= widestGroup
}

// groupsHold reports whether each thread has room for so many values, of its 255 registers and of the block's 64 Ki.
func groupsHold(values int64, c Config) bool { return values <= 192 && values*threads(c) <= 48<<10 }

func (p *Plan) splitGroupRules(tile []Knob) []Rule {
	const mostWithFetched, deepest = 200, 256
	if !p.groupsCanSplit() {
		return nil
	}
	chunked := slices.Concat(tile, chunkKnobs, []Knob{Stagger})
	return []Rule{
		{Name: "stagger needs warp_groups", Knobs: []Knob{WarpGroups, Stagger}, Holds: func(c Config) bool { return c[Stagger] <= c[WarpGroups] }},
		{Name: "with tf32x3, each of the warp_groups has 64 rows and at most 256 columns, and a chunk at most 256 products", Knobs: chunked,
			Holds: func(c Config) bool {
				return c[WarpGroups]*c[TensorCores] == 0 || p.groupHasOneTile(c) && p.Depth(c) <= deepest
			}},
		advise("a group's sums, products and halves fit in registers", chunked, func(c Config) bool {
			values := p.TeamColumns(c) + HalvesStretch(p.Depth(c))
			if p.Scores != nil {
				values += p.Chunk(c) / 2
			}
			return c[WarpGroups] == 0 || groupsHold(values, c) && values+p.fetchedValues(c) <= mostWithFetched
		}),
	}
}
