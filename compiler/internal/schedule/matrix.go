package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

const (
	// WarpSize is the number of threads that run a matrix instruction together.
	WarpSize = 32
	// Fragment is the side of the square of an operand that a warp loads at once.
	Fragment = 16
	// MatrixPad follows each row of a tile, so that neighbouring rows start in different banks.
	MatrixPad = 8

	// ampere is the first capability with mma.m16n8k16 and cp.async.
	ampere = 80
	// hopper is the only one with wgmma.
	hopper = 90
)

// findMatrices notes the type in which tensor cores take the two factors of a sum of products: a 16-bit one if both are exact in it.
func (p *Plan) findMatrices() {
	if p.Capability < ampere || !p.sumsProducts() || p.Y.Size <= 1 || p.Scores != nil && !p.scoresFitFragments() {
		return
	}
	if !p.roundsSums() {
		p.findExactMatrices()
		return
	}
	a, b := p.Operands[0], p.Operands[1]
	for _, t := range []graph.DType{graph.F32, graph.F16, graph.BF16} {
		if p.takes(t, a) && p.takes(t, b) {
			p.matrixType = t
		}
	}
}

// findExactMatrices is findMatrices for sums of f64, and for i32 sums of bytes, where I8 stands for both kinds of byte.
func (p *Plan) findExactMatrices() {
	const fewColumns, manyColumns = 8, 64
	// In plain arithmetic, even a few rows would have every byte of their matrix widened and turned in shared memory.
	fewRowsOfBytes := p.Program.Tier >= fuse.Words && p.SumType() == graph.I32 && p.X.Size >= manyColumns && len(p.Sweeps[0].Inner) == 1 && p.depth() >= manyColumns
	if p.Program.Tier < fuse.Layouts || p.Scores != nil || p.ofScores || min(p.X.Size, p.Y.Size) < fewColumns && !fewRowsOfBytes || p.depth() < Fragment {
		return
	}
	switch {
	case p.SumType() == graph.F64 && p.Capability >= hopper && p.FastF64():
		p.matrixType = graph.F64
	case p.SumType() == graph.I32 && fuse.AsByte(p.Operands[0].Value) != nil && fuse.AsByte(p.Operands[1].Value) != nil:
		for i, o := range p.Operands {
			p.Operands[i].Value = fuse.AsByte(o.Value)
		}
		p.matrixType = graph.I8
		p.measureCopies()
	}
}

// SumType is that of a contraction's sums.
func (p *Plan) SumType() graph.DType { return p.Sweeps[0].Reductions[0].Result.Elem }

// takes reports whether tensor cores that multiply type t lose nothing of an operand that would show in the results.
func (p *Plan) takes(t graph.DType, o Operand) bool {
	switch {
	case t == graph.F32: // a shorter sum rounds less than the splitting does
		return p.K().Size*fuse.Points(p.Sweeps[0].Trail) >= Fragment
	case o.Switch == Always:
		return p.splitsWeights(t)
	}
	return p.Program.ExactIn(t, o.Value)
}

// matrices reports whether the kernel is a product of operands that tensor cores take whole, so that nothing else can compete.
func (p *Plan) matrices() bool {
	return p.matrixType != 0 && p.matrixType != graph.F32 && p.Scores == nil
}

// optionalMatrices reports whether tensor cores can do the contraction, but must split an f32 operand for it.
// They are then off unless asked for, as results differ from those of plain arithmetic in their last bits.
func (p *Plan) optionalMatrices() bool { return p.matrixType.IsFloat() && !p.matrices() }

// CopyType is the element type of the staged copy of an operand.
func (p *Plan) CopyType(operand Operand, c Config) graph.DType {
	if c[TensorCores] != 0 && p.matrixType != graph.I8 {
		return p.matrixType
	}
	return operand.Value.Type.Elem
}

// Depth is the number of products in a chunk. Tensor cores take whole fragments, or halves in f32 and f64, filled up with zeros.
func (p *Plan) Depth(c Config) int64 {
	depth := p.Chunk(c) * fuse.Points(p.Sweeps[0].Trail)
	switch {
	case c[TensorCores] == 0:
		return depth
	case p.matrixType.Bytes() > 2:
		return roundUp(depth, Fragment/2)
	}
	return roundUp(depth, c.MatrixSide()*p.Packing())
}

// Packing is the elements along K that stand where the matrix instructions have one 16-bit float.
func (p *Plan) Packing() int64 {
	if p.matrixType == graph.I8 {
		return 2
	}
	return 1
}

// MatrixSide is the side of the squares that the tensor cores take.
func (c Config) MatrixSide() int64 {
	if c[WarpGroups] != 0 {
		return ir.TileSide
	}
	return Fragment
}

// CopiesToTiles reports whether the operands go straight to the swizzled tiles that groups of warps multiply.
func (p *Plan) CopiesToTiles(c Config) bool { return c[WarpGroups] != 0 && !p.GroupsSplit(c) }

// Team is the number of threads that multiply such squares together: a warp for every 16 rows.
func (c Config) Team() int64 { return c.MatrixSide() / Fragment * WarpSize }

// TeamColumns is the width of a team's tile. Under a running softmax it has whole rows, whose weights it holds.
func (p *Plan) TeamColumns(c Config) int64 {
	if p.Scores != nil {
		return p.TilingX(c).Step()
	}
	return c[WarpX]
}

// TeamRows is the height of a team's tile, which shares the block's evenly; 0 if there is none of whole squares.
func (p *Plan) TeamRows(c Config) int64 {
	cols, rows, teams, width := p.TilingX(c).Step(), p.TilingY(c).Step(), threads(c)/c.Team(), p.TeamColumns(c)
	if threads(c)%c.Team() != 0 || width%c.MatrixSide() != 0 || cols%width != 0 || teams%(cols/width) != 0 {
		return 0
	}
	down := teams / (cols / width)
	if rows%(down*c.MatrixSide()) != 0 {
		return 0
	}
	return rows / down
}

// matrixLayout keeps the order of the source, since the tensor cores can transpose all but bytes. For groups, the strides are those within a tile.
func (p *Plan) matrixLayout(operand Operand, c Config) Layout {
	axis, width := p.Y, p.TilingY(c).Step()
	if operand.AlongX {
		axis, width = p.X, p.TilingX(c).Step()
	}
	points, depth := fuse.Points(p.Sweeps[0].Trail), p.Depth(c)
	across, along := width+MatrixPad, depth+MatrixPad*p.Packing()
	if size := int64(p.matrixType.Bytes()); size > 2 { // a warp reads every other row, or eight numbers of each
		across, along = width+widestCopy/size, depth|MatrixPad
	}
	if p.GroupsSplit(c) && operand.AlongX { // or four words of each
		along = depth + MatrixPad/2
	}
	switch {
	case p.CopiesToTiles(c) && operand.along == axis.Var:
		return Layout{X: 1, Y: 1, K: points * ir.TileSide, Len: depth * width}
	case p.CopiesToTiles(c):
		return Layout{X: ir.TileSide * p.Packing(), Y: ir.TileSide * p.Packing(), K: points, Len: depth * width}
	case operand.Contiguous == axis.Var && p.Packing() == 1:
		return Layout{X: 1, Y: 1, K: points * across, Len: depth * across}
	}
	return Layout{X: along, Y: along, K: points, Len: width * along}
}

// SumsPitch is the length of a row of the shared tile through which warps hand their sums to the threads that store them.
func (p *Plan) SumsPitch(c Config) int64 { return p.TilingX(c).Step() + MatrixPad }

func (p *Plan) matrixRules() []Rule {
	if p.matrixType == 0 {
		return nil
	}
	tile := slices.Concat(stepKnobs, []Knob{ThreadY, TileY, WarpX, TensorCores, WarpGroups})
	name := p.Describe(TensorCores).Name
	rules := append(append(p.splitGroupRules(tile), p.attendingGroupRules(tile)...), Rule{Name: "warp_groups needs " + name, Knobs: []Knob{TensorCores, WarpGroups},
		Holds: func(c Config) bool { return c[WarpGroups] <= c[TensorCores] }})
	if p.Scores != nil {
		return append(p.fragmentSoftmaxRules(name, tile), rules...)
	}
	return append([]Rule{
		{Name: name + " needs stage_x and stage_y", Knobs: []Knob{TensorCores, StageX, StageY},
			Holds: func(c Config) bool { return c[TensorCores] <= min(c[StageX], c[StageY]) }},
		{Name: "with " + name + ", whole warps share the block's tile in parts warp_x wide, whose sides are multiples of 16 (warp_groups: 64)", Knobs: tile,
			Holds: func(c Config) bool { return c[TensorCores] == 0 || p.TeamRows(c) > 0 }},
		advise("one warp has at most 64 columns", []Knob{WarpGroups, WarpX}, func(c Config) bool { return c[WarpGroups] != 0 || c[WarpX] <= 64 }),
		advise("a chunk fills a fragment", []Knob{TensorCores, WarpGroups, SplitK}, func(c Config) bool {
			least := c.MatrixSide() * p.Packing()
			if p.GroupsSplit(c) {
				least = ir.HalvesDepth
			}
			return c[TensorCores] == 0 || c[SplitK] >= p.K().Size || c[SplitK]*fuse.Points(p.Sweeps[0].Trail) >= least
		}),
	}, rules...)
}
