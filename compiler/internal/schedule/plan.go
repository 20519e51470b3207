// Package schedule reads a kernel's structure from its strides, and derives from
// that its knobs, their limits and a default. It never looks at a name.
//
// Every kernel is tiled along two axes. X is the one with the heaviest unit-stride
// traffic: vector lanes and thread x run along it. Y is a second outer axis, chosen
// for reuse. Other outer axes are spread over blocks. If X is an inner axis, the
// kernel works Along rows; otherwise the main inner axis, K, runs outside the tile.
package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Machine is what scheduling needs to know of a target.
type Machine struct {
	GPU, X86                     bool
	Capability                   int // of a GPU: 90 for sm_90
	Processors                   int64
	VectorBytes, VectorRegisters int64
	MaxThreads, MaxSharedBytes   int64
	MaxBlocks, MaxParts          int64 // along the two grid axes that kernels use
	Deterministic                bool  // atomics are ruled out
	AlwaysProbe                  bool  // see probeAhead
	OfferSwathes                 bool  // at any size, so that small ones can be checked
}

// FastF64 reports whether the machine is a GPU for data centres. The others have a 32nd of their f64 units, or fewer.
func (m Machine) FastF64() bool {
	return m.GPU && slices.Contains([]int{70, ampere, hopper, 100}, m.Capability)
}

// Plan is the structure of one kernel. An axis that it lacks has size 1.
type Plan struct {
	Machine
	Program *fuse.Program
	Kernel  *fuse.Kernel

	Along       bool
	X, Y        fuse.Axis // along rows, X is the Main axis of the longest sweep
	Batch       []fuse.Axis
	Sweeps      []Sweep
	Contraction bool
	Dots        bool // a contraction with so few rows that it runs along K instead
	Operands    []Operand
	Stencils    []Stencil
	SharedRows  []SharedRows
	Footers     []*fuse.Phase // taken from the Kernel
	Filter      *fuse.Filter
	Kept        []Kept
	Scores      *Plan    // of a running softmax
	Mask        *Mask    // of those scores or of the terms, if it bounds K
	RowLoad     *ir.Expr // what several sweeps read along rows that start anywhere within a vector, or nil

	// With Margins, the Kernel's first sweep holds only within them, and edge everywhere.
	Margins []fuse.Margin
	edge    *fuse.Phase

	// A product of words or masked attention may need a kernel ahead of it, which fills Totals.
	Totalling *Plan
	Totals    *ir.Buffer
	words     map[int64]*Plan // by the terms in each

	unflat *Plan // what a flat one stands for

	ofWeights bool  // it sweeps the rows of those scores
	ofScores  bool  // it is another plan's Scores
	plainDots bool  // its terms are products of two loads, which may be widened
	turned    bool  // a contraction whose few rows take the lanes
	lanes     int64 // elements of the widest type in a vector
	nodes     int64
	idleShare float64 // of the terms, that are masked but computed all the same
	traffic   []access

	slabs  []Slab
	Series fuse.Axis // that they follow each other along
	Terms  fuse.Axis // is K, before any packing in words

	slides, loadSlides []Slide // of computed values, and of single loads

	matrixType graph.DType // of the operands, if tensor cores can do the contraction

	otherCore bool // defaults are for the kind of CPU core that the vector width does not suggest, or a GPU's second choice
	inVariant bool // and are those of the Variant
}

// Sweep is a phase with its inner axes in loop order.
type Sweep struct {
	*fuse.Phase
	Lead  []fuse.Axis
	Main  fuse.Axis
	Trail []fuse.Axis // short, and of constant extent
}

// maxTrail bounds the points of the inner axes that run inside the main one.
const maxTrail = 64

// UnrolledTrail is the most of those points that a product always writes out.
const UnrolledTrail = 9

// Analyse finds the structure of k.
func Analyse(program *fuse.Program, k *fuse.Kernel, m Machine) *Plan {
	p := analyse(program, k, m)
	if inside := p.planInterior(k); inside != nil {
		return inside
	}
	if flat := p.planFlat(k); flat != nil {
		return flat
	}
	return p
}

func analyse(program *fuse.Program, k *fuse.Kernel, m Machine) *Plan {
	p := &Plan{Machine: m, Program: program, Kernel: k, X: unitAxis(), Y: unitAxis()}
	p.splitOffFooters()
	p.measure()
	if !p.hasWorkers() {
		p.writeOutComponents()
	}
	p.chooseTile()
	if p.Along && !p.Dots && !p.hasWorkers() && p.Footers == nil && !k.WholeRows {
		p.findDotWords(func(*Plan) {})
	}
	p.arrangeSweeps()
	if p.hasWorkers() || k.WholeRows {
		return p
	}
	p.findOperands()
	p.findKept()
	if k.Softmax != nil {
		p.planScores()
	}
	p.findMatrices()
	p.findStencils()
	p.findSlides()
	p.RowLoad = p.findRowLoad()
	p.findMatrix()
	p.findSlabs()
	p.findWords()
	p.findTriangle()
	return p
}

// arrangeSweeps derives the lanes, the batch and the loops from the choice of a tile.
func (p *Plan) arrangeSweeps() {
	p.countLanes()
	p.Batch = slices.DeleteFunc(slices.Clone(p.Kernel.Outer), func(a fuse.Axis) bool { return a == p.X || a == p.Y })
	for _, phase := range p.Kernel.Phases {
		sweep := p.sweep(phase)
		p.Sweeps = append(p.Sweeps, sweep)
		if p.Along && len(phase.Inner) > 0 && sweep.Main.Size >= p.X.Size {
			p.X = sweep.Main
		}
	}
}

func unitAxis() fuse.Axis {
	return fuse.Axis{Var: ir.NewVar("unit", ir.IndexType), Extent: ir.Int(1), Size: 1}
}

func (p *Plan) chooseTile() {
	if p.Scatters() {
		p.chooseScatter()
		return
	}
	if p.Scans() {
		p.chooseScan()
		return
	}
	if p.Footers != nil {
		p.chooseFooterRows()
		return
	}
	if p.chooseContraction() {
		p.spareTheMatrix()
		return
	}
	if p.chooseResampledPixels() {
		return
	}
	outer := p.Kernel.Outer
	if len(outer) > 0 {
		p.X = p.heaviest(outer)
	}
	if pixels, ok := p.pixelsOf(p.X); ok {
		p.X, p.Y = pixels, p.X
		return
	}
	if stored, ok := p.storedAcross(p.X); ok {
		p.X, p.Y = stored, p.X
		return
	}
	if p.chooseFilter() {
		return
	}
	for _, phase := range p.Kernel.Phases {
		if len(phase.Inner) > 0 && (len(outer) == 0 || p.merit(p.heaviest(phase.Inner)) > p.merit(p.X)) {
			p.Along = !p.foldsGatheredRows() || !p.hasLightTerms()
		}
	}
	if p.Along {
		p.X = unitAxis()
	}
	if rest := fuse.Without(outer, p.X); len(rest) > 0 {
		p.Y = p.heaviest(rest)
		if at := slices.IndexFunc(rest, p.sharesWorkInTile); at >= 0 && !p.sharesWorkInTile(p.Y) && !slices.ContainsFunc(p.traffic, p.isTurned) {
			p.Y = rest[at]
		}
	}
}

// chooseContraction tiles two axes along which different operands are reused, if there are such.
func (p *Plan) chooseContraction() bool {
	first := p.Kernel.Phases[0]
	if len(first.Reductions) != 1 || len(first.Stores) > 0 || !p.onePass() {
		return false
	}
	best := int64(-1)
	for _, x := range p.Kernel.Outer {
		for _, y := range p.Kernel.Outer {
			score := 2 * min(x.Size, 64) * min(y.Size, 64)
			if p.storedAlong(x) && x.Size >= 4 {
				score += 1 << 20
			} else if p.Program.Tier >= fuse.Images && p.storeStride(x) < p.storeStride(y) && x.Size <= y.Size {
				score++
			}
			if softmax := p.Kernel.Softmax; softmax != nil && slices.Contains(softmax.Scores.Outer, x) {
				continue // the weights must be the operand that X reuses
			}
			nearer := score == best && x == p.X && p.prefersNearRows() && p.storeStride(y) < p.storeStride(p.Y)
			if x != y && (score > best || nearer) && p.contracts(x, y) {
				p.X, p.Y, p.Contraction, best = x, y, true, score
			}
		}
	}
	return p.Contraction
}

// prefersNearRows reports whether a tile's rows are better neighbours, as they may share a window's inputs.
func (p *Plan) prefersNearRows() bool {
	return !p.GPU && p.Program.Tier >= fuse.Shifts && len(p.Kernel.Phases[0].Inner) > 1 && p.Kernel.Softmax == nil
}

func (p *Plan) contracts(x, y fuse.Axis) bool {
	first := p.Kernel.Phases[0]
	if p.Kernel.Softmax != nil {
		return fuse.Crossed(first.Reductions[0].Value, first.Inner, x.Var, y.Var)
	}
	return p.Program.Contracts(first.Reductions[0].Value, p.Kernel.Outer, first.Inner, x.Var, y.Var)
}

func (p *Plan) sweep(phase *fuse.Phase) Sweep {
	inner := phase.Inner
	if len(inner) == 0 {
		return Sweep{Phase: phase, Main: unitAxis()}
	}
	if p.Scatters() {
		return scatterSweep(phase)
	}
	if p.Along {
		main := p.heaviest(inner)
		return Sweep{phase, fuse.Without(inner, main), main, nil}
	}
	if p.Filter != nil {
		return p.filterSweep(phase)
	}
	if channels := p.channels(inner); channels >= 0 {
		return Sweep{phase, slices.Delete(slices.Clone(inner), channels, channels+1), inner[channels], nil}
	}
	main := len(inner) - 1
	if p.liesInWords(inner[main]) {
		return Sweep{phase, inner[:main], inner[main], nil}
	}
	for main > 0 && inner[main].Extent.Op == ir.Const && fuse.Points(inner[main:]) <= maxTrail {
		main--
	}
	return Sweep{phase, inner[:main], inner[main], inner[main+1:]}
}

// channels is the place of a long reduced axis that a contraction's operands lie along, though a window is written inside it. It is -1 if there is none.
func (p *Plan) channels(inner []fuse.Axis) int {
	const fewChannels = 16
	liesAlong := func(axis fuse.Axis) bool {
		return slices.ContainsFunc(p.traffic, func(a access) bool { return a.strides[axis.Var] == 1 && !p.isFilterOfPixels(a, inner) })
	}
	at := slices.IndexFunc(inner, liesAlong)
	if !p.Contraction || p.Program.AsWritten() || at < 0 || at == len(inner)-1 || inner[at].Size < fewChannels ||
		slices.ContainsFunc(inner[at+1:], func(a fuse.Axis) bool { return liesAlong(a) || a.Extent.Op != ir.Const }) {
		return -1
	}
	return at
}

// isFilterOfPixels reports whether a CPU packs an operand for rows that are pixels under a window. How it lies then matters little.
func (p *Plan) isFilterOfPixels(a access, inner []fuse.Axis) bool {
	return !p.GPU && p.Program.Tier >= fuse.Abreast && fuse.Points(inner[1:]) <= maxTrail && a.strides[p.Y.Var] == 0 &&
		slices.ContainsFunc(p.traffic, func(rows access) bool { return rows.strides[p.X.Var] == 0 && rows.strides[inner[0].Var] == 1 })
}

// totalAhead has a kernel ahead of this one sum value over inner, and gives the load of so many times the result at a point of outer.
func (p *Plan) totalAhead(value *ir.Expr, outer, inner []fuse.Axis, times int64) *ir.Expr {
	position, length := fuse.Flatten(outer)
	inner = slices.Clone(inner)
	inner[0].Extent = p.Program.EmptiedBy(inner[0].Extent, slices.Concat(outer, inner), p.Kernel.Outer) // value is not validated where there are no results
	elem := value.Type.Elem
	total, totals := ir.NewBuffer("total", elem, ir.Private), ir.NewBuffer("totals", elem, ir.Global, length)
	p.Totalling, p.Totals = Analyse(p.Program, &fuse.Kernel{Name: "totals_" + p.Kernel.Name, Outer: outer, Phases: []*fuse.Phase{
		{Inner: inner, Reductions: []fuse.Reduction{{Result: total, Fold: ir.Add, Value: value}}},
		{Stores: []fuse.Store{{To: totals.At(position), Value: ir.Apply(ir.Mul, total.At().Load(), ir.Number(elem, times))}}},
	}}, p.Machine), totals
	return totals.At(position).Load()
}

func (p *Plan) onePass() bool { return p.Kernel.OnePass() }

// Pointwise reports whether the kernel reduces nothing.
func (p *Plan) Pointwise() bool { return len(p.Kernel.Phases[0].Reductions) == 0 }

func (p *Plan) transposes() bool { return p.Pointwise() && len(p.Operands) > 0 }

// reducesColumns reports whether each lane has a reduction of its own, and the kernel is no contraction.
func (p *Plan) reducesColumns() bool { return !p.Along && !p.Contraction && !p.Pointwise() }

// K is the main axis of the first sweep.
func (p *Plan) K() fuse.Axis { return p.Sweeps[0].Main }

// chunkable reports whether the reduction can be paused after a run of K, to stage operands or visit other tiles.
func (p *Plan) chunkable() bool {
	return !p.Along && p.onePass() && fuse.AreConstant(p.Sweeps[0].Lead)
}

// summable reports whether blocks can add their partial results straight into the output.
func (p *Plan) summable() bool {
	reductions, stores := p.Sweeps[0].Reductions, p.Sweeps[1].Stores
	if len(reductions) != 1 || len(stores) != 1 || reductions[0].Fold != ir.Add || stores[0].InPlace {
		return false
	}
	value, elem := stores[0].Value, stores[0].To.Buffer.Elem
	return value.Buffer == reductions[0].Result && slices.Contains([]graph.DType{graph.F32, graph.F64, graph.I32, graph.I64}, elem)
}
