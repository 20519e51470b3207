package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Describe is the knob's description in this kernel. Tensor cores have another name where they do other arithmetic.
func (p *Plan) Describe(k Knob) Description {
	d := k.Describe()
	switch {
	case p.Scatters() && scatterHelp[k] != "":
		d.Help = scatterHelp[k]
	case p.Scans() && scanHelp[k] != "":
		d.Help = scanHelp[k]
	case k != TensorCores:
	case p.matrixType == graph.F32:
		d.Name, d.Help = "tf32x3", "multiply on the tensor cores, as three products of each number's two TF32 halves, which keeps the accuracy of f32"
	case p.Scores != nil:
		d.Help = "do both products with mma.sync, and keep the weights in registers, each as two 16-bit halves"
	}
	return d
}

func (p *Plan) offerOptionalMatrices(o *offers) {
	if o[TensorCores] = both; p.Scores == nil {
		o[WarpX] = []int64{16, 32, 64}
	}
	if p.groupsCanSplit() {
		if o[WarpGroups], o[Stagger] = both, both; p.Scores == nil {
			o[WarpX] = append(o[WarpX], 128)
		}
	}
	if p.groupsCanAttend() {
		o[WarpGroups], o[SplitK] = both, append(o[SplitK], 128)
	}
}

func (p *Plan) preferOptionalMatrices(c *Config) {
	c[TensorCores], c[Pad], c[Unroll], c[Pipeline], c[MatrixScores] = 1, 0, 1, 2, 0
	side := func(axis fuse.Axis) int64 { return min(max(ceilPower(axis.Size), Fragment), 128) }
	cols, rows, warps := side(p.X), side(p.Y), int64(0)
	switch {
	case p.inVariant && p.groupsCanAttend():
		cols, rows, warps = p.tileOfAttendingGroups(c)
	case p.inVariant:
		cols, rows, warps = p.tileOfGroups(c, cols, rows)
	case p.Scores == nil:
		cols, rows, warps = p.tileOfHalves(c, cols, rows)
	default:
		if rows = min(rows, 64); p.Scores.K().Size > 128 {
			rows = min(rows, 32)
		}
		c[SplitK], warps = 64, rows/Fragment
	}
	vectors := cols / c[Vector]
	c[ThreadX] = min(max(vectors/4, 2*warps, 8), vectors, warps*WarpSize/4)
	c[TileX], c[ThreadY] = vectors/c[ThreadX], warps*WarpSize/c[ThreadX]
	c[TileY] = rows / c[ThreadY]
	blocks, least := int64(2), int64(Fragment) // two blocks hide each other's waits, as two groups do
	if p.inVariant {
		blocks, least = max(2*c.Team()/threads(*c), 1), ir.HalvesDepth
	}
	if p.CopiesToTiles(*c) {
		least = ir.TileSide
	}
	for c[SplitK]/2*fuse.Points(p.Sweeps[0].Trail) >= least && blocks*p.sharedBytes(*c) > p.MaxSharedBytes {
		c[SplitK] /= 2
	}
}

// tileOfHalves cuts a product's tile down until there are several for each processor. A warp splits all operands
// of its part, so that is as large as the registers allow.
func (p *Plan) tileOfHalves(c *Config, cols, rows int64) (_, _, warps int64) {
	const mostInWarp = 64 * 32
	points := fuse.Points(p.Sweeps[0].Trail)
	for max(cols, rows) > 64 && (p.tilesOf(rows, cols) < 4*p.Processors || points > 1) { // a window's copy takes registers too
		if rows > 64 {
			rows /= 2
		} else {
			cols /= 2
		}
	}
	warps = max(min(4, cols*rows/(Fragment*Fragment)), cols*rows/mostInWarp)
	if c[WarpX], c[SplitK] = max(cols/2, Fragment), 32; rows == Fragment {
		c[WarpX] = cols / warps
	}
	switch {
	case points > 1:
		c[SplitK] = max(128/ceilPower(points), 1)
	case rows == Fragment && p.Program.Tier >= fuse.Layouts: // it waits for memory
		c[SplitK] = 64
	case warps > 4: // deeper runs take more registers than two such blocks have
		c[SplitK], c[Pipeline] = 16, 3
	}
	return cols, rows, warps
}

// optionalMatrixAdvice pins the knobs that only one kind of arithmetic reads.
func (p *Plan) optionalMatrixAdvice() []Rule {
	if !p.optionalMatrices() {
		return nil
	}
	return []Rule{
		advise("tensor cores pad and unroll by themselves", []Knob{TensorCores, Pad, Unroll}, func(c Config) bool {
			return c[TensorCores] == 0 || c[Pad] == 0 && c[Unroll] == 1
		}),
		advise("only tensor cores have a warp_x", []Knob{TensorCores, WarpX}, func(c Config) bool { return c[TensorCores] != 0 || c[WarpX] == Fragment }),
	}
}

// splitsWeights reports whether two halves of the 16-bit type t can stand for the weights of 16-bit scores.
// f16 has the range for them only while they are at most 1, and bf16 has the bits only for 16-bit results.
// Weights with no top may be infinite, or exact integers of more bits.
func (p *Plan) splitsWeights(t graph.DType) bool {
	if !p.Scores.matrices() || p.Kernel.Softmax.Top == nil {
		return false
	}
	if t == graph.F16 {
		return p.Kernel.Softmax.Thinned == p.Kernel.Weight()
	}
	sum := p.Sweeps[0].Reductions[0].Result
	return !slices.ContainsFunc(p.Sweeps[1].Stores, func(s fuse.Store) bool {
		return s.To.Buffer.Elem.Bytes() > 2 && slices.ContainsFunc(fuse.Loads(s.Value), func(load *ir.Expr) bool { return load.Buffer == sum })
	})
}

// scoresFitFragments reports whether tensor cores can work out the scores, from operands that shared memory holds at their whole depth.
func (p *Plan) scoresFitFragments() bool {
	const deepest = 256
	s := p.Scores
	return s.matrixType.IsFloat() && len(s.Sweeps[0].Lead) == 0 && len(p.Sweeps[0].Lead)+len(p.Sweeps[0].Trail) == 0 &&
		s.K().Extent.Op == ir.Const && s.K().Size*fuse.Points(s.Sweeps[0].Trail) <= deepest
}

// FragmentConfig is the schedule by which an operand of the scores is staged, where the weights stay in the tensor cores' fragments.
// The queries are copied once, and the keys a run at a time.
func (p *Plan) FragmentConfig(operand Operand, c Config) Config {
	c[ThreadX], c[TileX], c[Vector] = 1, p.Chunk(c), 1
	c[BlockK], c[SplitK], c[StageY] = maxBlock, maxBlock, 1
	if operand.AlongY {
		c[Pipeline] = 1
	}
	return c
}

func (p *Plan) fragmentSoftmaxRules(name string, tile []Knob) []Rule {
	const mostValues = 160 // of a thread's 255 registers
	return []Rule{
		{Name: name + " needs stage_x, and whole warps that share the rows of a block's tile, whose sides are multiples of 16 (warp_groups: 64)",
			Knobs: append(slices.Clip(tile), StageX),
			Holds: func(c Config) bool { return c[TensorCores] == 0 || c[StageX] != 0 && p.TeamRows(c) > 0 }},
		advise("a warp's sums and scores fit in registers", append(slices.Clip(tile), SplitK), func(c Config) bool {
			return c[TensorCores] == 0 || p.TeamRows(c)*(p.TeamColumns(c)+p.Chunk(c)) <= mostValues*c.Team()
		}),
		advise(name+" includes matrix_scores", []Knob{TensorCores, MatrixScores}, func(c Config) bool { return c[TensorCores]*c[MatrixScores] == 0 }),
	}
}
