package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// planScores tiles the scores of a running softmax so that they land in the copy that the contraction reads.
func (p *Plan) planScores() {
	s := &Plan{Machine: p.Machine, Program: p.Program, Kernel: p.Kernel.Softmax.Scores, X: p.K(), Y: p.Y, Contraction: true, ofScores: true}
	s.measure()
	s.countLanes()
	for _, phase := range s.Kernel.Phases {
		s.Sweeps = append(s.Sweeps, s.sweep(phase))
	}
	s.findOperands()
	s.findMatrices()
	if s.roundsSums() { // no kernel can run ahead to correct sums of bytes
		s.findWords()
	}
	p.Scores, p.nodes = s, max(p.nodes, s.nodes, dataNodes(p.Kernel.Softmax.Thinned))
	if p.Mask = p.findMask(); p.Mask != nil && p.GPU {
		p.probeAhead()
	}
	p.Operands = slices.DeleteFunc(p.Operands, func(o Operand) bool { return o.Value == p.Kernel.Weight() })
	p.Operands = append(p.Operands, Operand{Value: p.Kernel.Weight(), AlongY: true, Switch: Always})
}

// softmaxChunk is the run of K whose scores are held at once: whole steps of the tile that computes them.
func (p *Plan) softmaxChunk(c Config) int64 {
	longest := int64(2048)
	if p.GPU {
		longest = 128
	}
	step := p.TilingX(c).Step()
	if c[TensorCores] != 0 {
		step = Fragment
	}
	if p.CopiesToTiles(c) {
		step = ir.TileSide
	}
	return roundUp(min(c[SplitK], p.K().Size, longest), step)
}

// softmaxShares lists the parts of a row that blocks may take, if so few queries would leave the machine idle, as in decoding.
// To tell whether a row has dropped all its weights takes all of it.
func (p *Plan) softmaxShares() []int64 {
	const fewRows = 64 // for each processor
	if _, drops := p.Kernel.Factors(); drops || fuse.Points(p.Batch)*p.Y.Size >= fewRows*p.Processors {
		return nil
	}
	return p.shares(max(ceilPower(p.K().Size/256), 128), p.K().Size)
}

// ScoresConfig is the schedule of the scores: the contraction's own tile, over one run of its K.
func (p *Plan) ScoresConfig(c Config) Config {
	c[BlockX], c[BlockK], c[SplitK], c[StageY], c[Stream] = p.Chunk(c), maxBlock, 256, 0, 0
	if p.GPU {
		c[SplitK], c[StageY] = 32, c[StageX]
	} else if p.Scores.computesRows() {
		c[StageY] = 1
	}
	if c[DotScores] != 0 {
		c[StageX], c[StageY], c[SplitK] = 0, 1, 1024
	}
	if c[MatrixScores] != 0 {
		c[TensorCores], c[SplitK], c[WarpX] = 1, 64, 2*Fragment
		for _, width := range []int64{4 * Fragment, Fragment} {
			if p.Scores.TeamRows(c) == 0 {
				c[WarpX] = width
			}
		}
	}
	return c
}

func (p *Plan) scoresRules() []Rule {
	if p.Scores == nil || !p.Scores.matrices() {
		return nil
	}
	return []Rule{{
		Name:  "matrix_scores needs stage_x, and whole warps that share the block's tile in multiples of 16",
		Knobs: slices.Concat(stepKnobs, []Knob{ThreadY, TileY, StageX, MatrixScores, TensorCores}),
		Holds: func(c Config) bool {
			return c[MatrixScores] == 0 || c[TensorCores] != 0 || c[StageX] != 0 && p.Scores.TeamRows(p.ScoresConfig(c)) > 0
		},
	}}
}

// RowsPlan is the plan for phases that sweep the rows of the scores.
func (p *Plan) RowsPlan(phases ...*fuse.Phase) *Plan {
	rows := &Plan{Machine: p.Machine, Program: p.Program, Kernel: &fuse.Kernel{Phases: phases}, Along: true, X: p.K(), Y: p.Y, ofWeights: true}
	for _, phase := range phases {
		rows.Sweeps = append(rows.Sweeps, rows.sweep(phase))
	}
	return rows
}

// RowsWeighedTogether is how many rows of scores a CPU sweeps at once. Folding a short row's lanes and updating its state would be much of the work.
func (p *Plan) RowsWeighedTogether(c Config) int64 {
	const fewest, longestRun = 4, 256
	y := p.TilingY(c)
	rows := min(c[Vector], ceilPower(min(y.Steps*y.Step(), p.Y.Size)))
	if p.GPU || p.Scores == nil || p.Program.Tier < fuse.Words || rows < fewest || p.Chunk(c) > longestRun || p.Kernel.Softmax.Top == nil || fuse.Draws(p.Kernel.Softmax.Thinned) {
		return 1
	}
	return rows
}

// softmaxBytes bounds the shared memory for the scores' operands, the state of each row and its reductions.
func (p *Plan) softmaxBytes(c Config) int64 {
	x, y := p.TilingX(c), p.TilingY(c)
	size := int64(p.Kernel.Weight().Type.Elem.Bytes())
	state := 3*(y.Steps*y.Step()*size+cacheLine) + 2*x.Threads*y.Step()*size
	if c[TensorCores] == 0 {
		return p.Scores.sharedBytes(p.ScoresConfig(c)) + state
	}
	for _, operand := range p.Scores.Operands {
		if state += p.Scores.copyBytes(operand, p.FragmentConfig(operand, c)); operand.AlongX && p.GroupsSplit(c) {
			state += 4 * p.HalvesBuffers(c) * p.Scores.HalvesLen(p.FragmentConfig(operand, c))
		}
	}
	return state
}

// Online reports whether c does sweep number i, a maximum, together with the next.
func (p *Plan) Online(i int, c Config) bool {
	return goesOnline(c) && p.startsSoftmax(i)
}

func goesOnline(c Config) bool { return c[OneSweep] != 0 && c[Keep] == 0 }

// startsSoftmax reports whether sweep number i is max(f) alone, and the next the sum of exp(f - max(f)) alone.
func (p *Plan) startsSoftmax(i int) bool {
	alone := func(s Sweep) bool {
		return len(s.Reductions) == 1 && len(s.Stores) == 0 && len(s.Inner) == 1 && s.Main.Size > 0
	}
	if !p.Along || i < 0 || i+1 >= len(p.Sweeps) || !alone(p.Sweeps[i]) || !alone(p.Sweeps[i+1]) || p.Sweeps[i].Main != p.Sweeps[i+1].Main {
		return false
	}
	greatest, sum := p.Sweeps[i].Reductions[0], p.Sweeps[i+1].Reductions[0]
	return sum.Fold == ir.Add && sum.Value.Op == ir.Decay && sum.Value.Args[0].Args[1].Buffer == greatest.Result
}

func (p *Plan) hasSoftmax() bool {
	for i := range p.Sweeps {
		if p.startsSoftmax(i) {
			return true
		}
	}
	return false
}

// MaySkipNaN reports whether a CPU's sweep number i is a maximum that need not notice a NaN, as its
// sum of exponentials will, and that reaches every result of the kernel.
func (p *Plan) MaySkipNaN(i int) bool {
	if p.GPU || !p.startsSoftmax(i) || p.Footers != nil {
		return false
	}
	sum, poisoned := p.Sweeps[i+1].Reductions[0].Result, map[*ir.Expr]bool{}
	spreading := []ir.Op{ir.Add, ir.Sub, ir.Mul, ir.Div, ir.Gap, ir.Neg, ir.Log, ir.Exp, ir.Cast, ir.RoundF16, ir.RoundBF16}
	for _, sweep := range p.Sweeps {
		for _, s := range sweep.Stores {
			ir.WalkShared(func(e *ir.Expr) {
				poisoned[e] = e.Buffer == sum ||
					e.Type.Elem.IsFloat() && slices.Contains(spreading, e.Op) && slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return poisoned[arg] })
			}, s.Value)
			if !poisoned[s.Value] {
				return false
			}
		}
	}
	return true
}
