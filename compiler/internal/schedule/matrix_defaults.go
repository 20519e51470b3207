package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// offerMatrices lists no plain product, which cannot compete, though one is legal. The vector only shapes the last stores.
func (p *Plan) offerMatrices(o *offers) {
	o[TensorCores], o[WarpX], o[Pad], o[Unroll], o[Vector] = []int64{1}, []int64{16, 32, 64}, []int64{0}, []int64{1}, []int64{2, 4, 8}
	o[ThreadX], o[ThreadY], o[TileY] = []int64{8, 16, 32}, []int64{4, 8, 16}, []int64{2, 4, 8, 16}
	o[SplitK] = clipped(min(p.K().Size, max(256/fuse.Points(p.Sweeps[0].Trail), 2)), 1, 2, 4, 8, 16, 32, 64, 128)
	if p.matrixType == graph.I8 && slices.Contains(o[SplitK], 128) {
		o[SplitK] = append(o[SplitK], 256)
	}
	if p.groupsCanMultiply() {
		o[WarpGroups], o[WarpX] = both, append(o[WarpX], 128, 256)
	}
}

// preferMatrices gives the tile of a plain product to four warps, two by two.
func (p *Plan) preferMatrices(c *Config) {
	c[TensorCores], c[Pad], c[Unroll] = 1, 0, 1
	c[ThreadY], c[TileY], c[WarpX] = c[ThreadY]/2, 2*c[TileY], p.TilingX(*c).Step()/2
	if p.Y.Size <= 32 {
		c[TileY] = 4
	}
	c[SplitK] = 128 / int64(p.matrixType.Bytes())
	if points := fuse.Points(p.Sweeps[0].Trail); points > 1 {
		c[SplitK] = max(4*c[SplitK]/ceilPower(points), 1)
	}
	fetched, timed := p.allAsynchronous(*c), p.Program.Tier >= fuse.Layouts
	switch {
	case timed && p.matrixType == graph.F64:
		p.giveToWarps(c, 64, 64)
	case timed && !fetched && len(p.Sweeps[0].Trail) > 0: // a window's copy takes many registers
		p.giveToWarps(c, 128, 64)
	case timed && !fetched:
		p.giveToWarps(c, p.TilingY(*c).Step(), p.TilingX(*c).Step())
		c[SplitK], c[Pipeline] = 128, 2
	case !fetched || !p.groupsCanMultiply():
	case timed && len(p.Sweeps[0].Trail) == 0 && max(p.X.Size, p.Y.Size) >= ir.TileSide && p.K().Size*2 > ir.TileSide*p.Packing():
		p.preferQuickestGroups(c)
	case c[TileY] == 16:
		p.preferGroups(c)
	}
}

// giveToWarps has a warp for every 32 × 32 of a tile, so that there are many to wait for loads, and at least four.
func (p *Plan) giveToWarps(c *Config, rows, cols int64) {
	const side, fewestWarps = 32, 4
	rows, cols = min(rows, max(ceilPower(p.Y.Size), Fragment)), min(cols, max(ceilPower(p.X.Size), Fragment))
	warps := max(rows*cols/(side*side), min(fewestWarps, rows*cols/(Fragment*Fragment)))
	c[WarpX] = max(min(side, cols, rows*cols/warps/Fragment), Fragment)
	c.giveTile(rows, cols, warps*WarpSize)
}

// preferQuickestGroups has a deep pipeline where a block has its processor to itself.
func (p *Plan) preferQuickestGroups(c *Config) {
	const deepest, manyValues = 6, 128 * 128
	t, parts := p.quickestTile(tilesOfWholes, c[SplitK], 1)
	c[WarpGroups], c[WarpX] = 1, t.cols
	c.giveTile(t.rows, t.cols, t.rows/ir.TileSide*c.Team())
	if t.rows*t.cols > manyValues || p.tilesOf(t.rows, t.cols)*parts <= p.Processors {
		c[Pipeline] = deepest
	}
	c[Pipeline] = min(c[Pipeline], ceilDiv(p.depth(), c[SplitK])+1)
	p.shareAmong(c, parts)
}

// preferGroups gives two groups 64 rows each, of a tile twice as wide if enough of those remain.
func (p *Plan) preferGroups(c *Config) {
	c[WarpGroups], c[ThreadX], c[ThreadY], c[TileX], c[TileY] = 1, 16, 16, 8/c[Vector], 8
	if p.X.Size > 128 && p.outputs() >= p.Processors<<16 {
		c[ThreadX], c[ThreadY], c[TileY], c[Pipeline] = 32, 8, 16, 4
	}
	c[WarpX] = p.TilingX(*c).Step()
}

// groupsCanMultiply reports whether wgmma takes the operands of such a product. It has no f64, and transposes no bytes.
func (p *Plan) groupsCanMultiply() bool {
	across := slices.ContainsFunc(p.Operands, func(o Operand) bool { return o.along != p.K().Var })
	return p.Capability == hopper && p.matrixType != graph.F64 && (p.matrixType != graph.I8 || !across)
}
