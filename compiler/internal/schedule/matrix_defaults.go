package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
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
	if c[TileY] == 16 && p.groupsCanMultiply() && p.allAsynchronous(*c) {
		p.preferGroups(c)
	}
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
