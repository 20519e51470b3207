package schedule

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Rule limits the configurations of a kernel. It reads no knob outside Knobs.
type Rule struct {
	Name  string
	Knobs []Knob
	Holds func(Config) bool
	// Advice only keeps repeats and hopeless schedules out of a search. Breaking it is legal.
	Advice bool
	// Room is advice that shrinks the defaults of a partial schedule, as a limit does.
	Room bool
}

// maxUnrolledNodes keeps native compile times to seconds.
const maxUnrolledNodes = 4096

var (
	stepKnobs  = []Knob{ThreadX, TileX, Vector}
	xKnobs     = append([]Knob{BlockX}, stepKnobs...)
	yKnobs     = []Knob{BlockY, ThreadY, TileY}
	chunkKnobs = []Knob{SplitK, StageX, StageY}
)

// partKnobs decide how many blocks share a reduction. The fewer knobs a rule names, the quicker a space is counted.
func (p *Plan) partKnobs() []Knob {
	if p.Along || p.Pointwise() {
		return xKnobs
	}
	if p.Scores != nil { // a run is whole steps along X
		return append([]Knob{BlockK, SplitK, TensorCores, WarpGroups}, stepKnobs...)
	}
	return append([]Knob{BlockK, BlockLead, ThreadK}, chunkKnobs...)
}

func (p *Plan) sharedKnobs() []Knob {
	if p.GPU && p.Scores == nil {
		return slices.Concat(stepKnobs, chunkKnobs, []Knob{ThreadY, TileY, ThreadK, Pad, Combine, TensorCores, WarpGroups, Stagger, Pipeline, Halo, TurnY})
	}
	return slices.Concat(xKnobs, yKnobs, chunkKnobs, []Knob{ThreadK, Pad, Keep, Overlap, OneSweep, Realign, Combine, DotScores, MatrixScores, TensorCores, WarpGroups, Stagger, Pipeline})
}

func (c Config) obeys(rules []Rule) bool {
	return !slices.ContainsFunc(rules, func(r Rule) bool { return !r.Holds(c) })
}

// Rules lists the kernel's limits, and then its advice.
func (p *Plan) Rules() []Rule {
	rules := []Rule{
		{Name: fmt.Sprint("vector is a power of two up to ", max(p.lanes, usualLanes)), Knobs: []Knob{Vector},
			Holds: func(c Config) bool { return c[Vector] == ceilPower(c[Vector]) && c[Vector] <= max(p.lanes, usualLanes) }},
		{Name: fmt.Sprintf("the unrolled tile has at most %d operations", maxUnrolledNodes),
			Knobs: slices.Concat(stepKnobs, []Knob{TileY, Unroll, Keep, TensorCores}), Holds: p.codeFits},
	}
	if !p.hasWorkers() {
		rules = append(rules, Rule{Name: fmt.Sprintf("shared memory or scratch is at most %d bytes", p.MaxSharedBytes), Knobs: p.sharedKnobs(),
			Holds: func(c Config) bool { return p.sharedBytes(c) <= p.MaxSharedBytes }})
	}
	if !p.GPU {
		rules = append(rules, Rule{Name: "thread_x is a multiple of vector", Knobs: []Knob{ThreadX, Vector},
			Holds: func(c Config) bool { return c[ThreadX]%c[Vector] == 0 }})
	}
	if terms := p.laneTerms(); terms != nil {
		rules = append(rules, Rule{Name: fmt.Sprint("lane_k is one of ", terms), Knobs: []Knob{LaneK}, Holds: func(c Config) bool { return slices.Contains(terms, c[LaneK]) }})
	}
	switch {
	case p.Scatters():
		return append(rules, p.scatterRules()...)
	case p.Scans():
		return append(rules, p.scanRules()...)
	case p.GPU:
		return slices.Concat(p.gpuLimits(), rules, p.footerRules(), p.matrixRules(), p.scoresRules(), p.advice(), p.gpuAdvice(), p.optionalMatrixAdvice())
	}
	return slices.Concat(rules, p.advice(), p.cpuAdvice())
}

func (p *Plan) codeFits(c Config) bool {
	x := p.TilingX(c)
	copies := x.Tile * c[TileY] * c[Unroll]
	if c[TensorCores] != 0 {
		copies /= c[Unroll]
	}
	if p.GPU {
		copies = max(copies*x.Lanes, c[Keep]*p.KeptLen(c))
	}
	return copies == 1 || copies <= maxUnrolledNodes/max(p.nodes, 1)
}

func advise(name string, knobs []Knob, holds func(Config) bool) Rule {
	return Rule{Name: name, Knobs: knobs, Holds: holds, Advice: true}
}

func (p *Plan) blockHoldsStep() Rule {
	return advise("block_x holds a step", xKnobs, func(c Config) bool { return c[BlockX] >= min(p.TilingX(c).Step(), p.X.Size) })
}

func (p *Plan) advice() []Rule {
	return []Rule{
		p.blockHoldsStep(),
		advise("block_y holds a step", yKnobs, func(c Config) bool { return c[BlockY] >= min(p.TilingY(c).Step(), p.Y.Size) }),
		advise("a long sum is cut, as rounding errors grow with it", xKnobs, func(c Config) bool { return c[BlockX] <= p.accurateBlock(c) }),
	}
}

// maxSerialTerms is the most that one accumulator should add up in turn.
const maxSerialTerms = 1024

// accurateColumn is the most of a column that one CPU task should sum. Each lane has a single accumulator for all of it.
func (p *Plan) accurateColumn() int64 {
	if p.GPU || !p.reducesColumns() || !p.splitsK() || !p.roundsSums() {
		return maxBlock
	}
	return max(4*maxSerialTerms, ceilPower(p.K().Size>>12))
}

func (p *Plan) roundsSums() bool {
	return slices.ContainsFunc(p.Sweeps[0].Reductions, func(r fuse.Reduction) bool { return r.Fold == ir.Add && r.Result.Elem == graph.F32 })
}

// accurateBlock is the most of a row that one block should sum. A row that cannot be cut so short is cut as short as it can be.
func (p *Plan) accurateBlock(c Config) int64 {
	if !p.Along || !p.onePass() || !p.roundsSums() {
		return maxBlock
	}
	return max(ceilPower(maxSerialTerms*p.TilingX(c).Step()), ceilPower(p.X.Size>>12))
}
