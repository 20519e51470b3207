package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// planScores tiles the scores of a running softmax so that they land in the copy that the contraction reads.
func (p *Plan) planScores() {
	s := &Plan{Machine: p.Machine, Program: p.Program, Kernel: p.Kernel.Scores, X: p.K(), Y: p.Y, Contraction: true}
	s.measure()
	for _, phase := range s.Kernel.Phases {
		s.Sweeps = append(s.Sweeps, s.sweep(phase))
	}
	s.findOperands()
	s.findMatrices()
	p.Scores, p.nodes = s, max(p.nodes, s.nodes)
	p.Operands = slices.DeleteFunc(p.Operands, func(o Operand) bool { return o.Value == p.Kernel.Weight() })
	p.Operands = append(p.Operands, Operand{Value: p.Kernel.Weight(), AlongY: true, Switch: Always})
}

// softmaxChunk is the run of K whose scores are held at once: whole steps of the tile that computes them.
func (p *Plan) softmaxChunk(c Config) int64 {
	longest := int64(2048)
	if p.GPU {
		longest = 128
	}
	return roundUp(min(c[SplitK], p.K().Size, longest), p.TilingX(c).Step())
}

// ScoresConfig is the schedule of the scores: the contraction's own tile, over one run of its K.
func (p *Plan) ScoresConfig(c Config) Config {
	c[BlockX], c[SplitK], c[StageY], c[Stream] = p.Chunk(c), 256, 0, 0
	if p.GPU {
		c[SplitK], c[StageY] = 32, c[StageX]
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
	if p.Scores == nil || !p.Scores.matrices {
		return nil
	}
	return []Rule{{
		Name:  "matrix_scores needs stage_x, and whole warps that share the block's tile in multiples of 16",
		Knobs: slices.Concat(stepKnobs, []Knob{ThreadY, TileY, StageX, MatrixScores}),
		Holds: func(c Config) bool {
			return c[MatrixScores] == 0 || c[StageX] != 0 && p.Scores.TeamRows(p.ScoresConfig(c)) > 0
		},
	}}
}

// RowsPlan is the plan for phases that sweep the rows of the scores.
func (p *Plan) RowsPlan(phases ...*fuse.Phase) *Plan {
	rows := &Plan{Machine: p.Machine, Program: p.Program, Kernel: &fuse.Kernel{Phases: phases}, Along: true, X: p.K(), Y: p.Y}
	for _, phase := range phases {
		rows.Sweeps = append(rows.Sweeps, rows.sweep(phase))
	}
	return rows
}

// softmaxBytes bounds the shared memory for the scores' operands, the state of each row and its reductions.
func (p *Plan) softmaxBytes(c Config) int64 {
	x, y := p.TilingX(c), p.TilingY(c)
	size := int64(p.Kernel.Weight().Type.Elem.Bytes())
	return p.Scores.sharedBytes(p.ScoresConfig(c)) + 3*(y.Steps*y.Step()*size+cacheLine) + 2*x.Threads*y.Step()*size
}
