// Package fuse cuts a graph into kernels, and decides nothing that a schedule decides.
//
// Pointwise operations are inlined into their readers, and every reduction
// becomes a stage. A kernel is a set of outer axes and the phases that run at
// each point of them: reductions over inner axes, then stores, which may have
// inner axes too. A stage joins a kernel if it reads that kernel's reductions at
// its own outer point alone. Any other value crosses a cut through a temporary.
//
// Values are ir expressions with shared nodes, and none has a side effect or a
// hidden precondition: a load that only a Select kept in range carries a scalar
// Mask of its own. So a schedule may compute any node early, once, or elsewhere.
package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Tier is how far a graph is rearranged. Each tier adds to the one before in ways that change which knobs there are, or which values are legal.
// A stored schedule may need any tier, so a further rearrangement gets a tier of its own.
type Tier int

// The tiers.
const (
	AsWritten Tier = iota
	// Algebra has attention, scans, scatters, sums in parts, split groups, residues, transposed operands and a GPU's defaults for short axes.
	Algebra
	// Images has rows joined across jumps, filters, groups of columns, unlike reductions kept apart and short scans.
	Images
	// Sweeps has shared sweeps, reductions in steps, cuts without a knob, transposes around products, the joined axes
	// of transposes and tiny matrices, interiors, short rows and bins in shared memory.
	Sweeps
	// Choices has pairs and fours joined with their rows even where a Select tells them apart.
	Choices
	// Repeats has stages computed on demand, tables, costly operands, windows in parts, scans in one sweep,
	// planes turned for gathers, rows scattered to a few bins, all short sums of integers in 32 bits, vectors of bytes,
	// the axes that a reshape hides, and masked terms left out.
	Repeats
	// Turns has the lanes of every transpose along its stores, one copy for what it makes from several loads,
	// normalisations cut for a transposed result, and few columns as dot products or abreast.
	Turns
	// Abreast has few columns abreast on a GPU too, and beside a value for each column; a GPU's joined short rows
	// and defaults for unaligned ones; stored images, and a CPU's defaults for rows that need no packing.
	Abreast
	// Layouts has a GPU's operands copied to where its tensor cores can fetch them, more types and attention on those,
	// its defaults for long rows and short columns, and means and variances in one reading.
	Layouts
	// Terms has the terms of contractions regrouped as products of two operands, sums of sums joined,
	// more factors known to fit 16 bits, the exponential of a log-softmax as a softmax, more powers by roots,
	// and the lanes of a product whatever its epilogue.
	Terms
	// Weights has attention with a late scale, two products, no maximum or no softmax; scans and scatters whose mask is a factor;
	// and reshaped results stored by the kernel that computes them.
	Weights
	// Gathers has a CPU's lanes along gathered rows however short, its defaults for those and for a few rows against a narrow matrix,
	// its small windows as products, and its stored images for few filters or one channel.
	Gathers
	// Shifts has, on a CPU, data that is added to a position as one term of the index, and short rows joined where tests tell only rows apart.
	Shifts
	// Swathes has, on a GPU, the order of a wide product's blocks and the turned tile of a plain one.
	Swathes
	// Mixed has, on a CPU, streaming and plain stores that take turns, strips that prefetch near, all fields of a packed integer in one term,
	// dot products for more rows or beside a codebook, and no prefetch for the scale of a group of terms.
	Mixed
	// Words has, for a few rows on a CPU, words, short dot products, any layout, stored rows and a prefetch of the matrix;
	// the scores of a few queries as dot products, a prefetch of the next product in a batch or along one long axis, and means and variances in one reading.
	// A GPU has a few rows of bytes on its tensor cores.
	Words
	// Tall has the values that are compared with their own elements stored, and on a CPU, tall tiles and a prefetch for filters,
	// the tiles of a resize, and whole vectors for counts that end in 64 bits.
	Tall
	Highest = Tall
)

// Program is a graph as kernels that run in order.
type Program struct {
	Name        string
	Inputs      []ir.Param   // by position among the graph's inputs
	Outputs     []*ir.Buffer // by position among its outputs; an alias is the input's buffer
	Sizes       []*ir.Var    // those left symbolic
	Key, Offset *ir.Var      // nil unless the graph draws random numbers
	Temporaries []*ir.Buffer
	Kernels     []*Kernel
	Tier        Tier
	// Shortcuts names the ways in which work is saved that only larger sizes get.
	Shortcuts map[string]bool

	values  map[*ir.Var]int64
	inliner *inliner // for planning alone, as lowering must change nothing
}

// Kernel is a segment of the graph.
type Kernel struct {
	Name    string
	Outer   []Axis
	Phases  []*Phase
	Softmax *Softmax // if set, the kernel is a contraction with its weights
	Scatter *Scatter // if set, that is its one reduction
	Scan    *Scan
	Folded  bool // an outer axis stands for two, and loads divide it
	Image   Image
	// WholeRows says that short axes are written out, so that each point has many loads or stores side by side.
	WholeRows bool
	// Repacked is another way to do a contraction, or nil.
	Repacked *Repacked
}

// OnePass reports whether k is one sweep of reductions and then one element to store for each.
func (k *Kernel) OnePass() bool {
	return len(k.Phases) == 2 && len(k.Phases[0].Reductions) > 0 && len(k.Phases[1].Stores) > 0 && len(k.Phases[1].Inner) == 0
}

// HasFooter reports whether k also reduces down the columns of its rows.
func (k *Kernel) HasFooter() bool { return k.Phases[len(k.Phases)-1].IsFooter }

// Phase is one sweep over Inner. Of those that compute Reductions, only the last may make Stores too.
// Phases over the same extents have the same axes.
type Phase struct {
	Inner      []Axis
	Reductions []Reduction
	Stores     []Store
	// Columns are folded over outer axes, for each place along Inner. Their phase has no Reductions.
	Columns []Reduction
	// A footer stores the results of Columns, once all outer points are done. They are folded over the axes that its stores do not use.
	IsFooter bool
}

// Reduction folds Value into Result, a buffer of rank 0 that later phases load.
type Reduction struct {
	Result *ir.Buffer
	Fold   ir.Op
	Value  *ir.Expr
}

// Store writes a different element at each point. One that is InPlace must follow the loads of its phase.
type Store struct {
	To      ir.Access
	Value   *ir.Expr
	InPlace bool
}

// Axis is a loop that no schedule has shaped yet. Size is Extent at the graph's sizes, or 1 if that is 0.
type Axis struct {
	Var    *ir.Var
	Extent *ir.Expr
	Size   int64
}

// Points is the product of the sizes of axes.
func Points(axes []Axis) int64 {
	n := int64(1)
	for _, a := range axes {
		n *= a.Size
	}
	return n
}

// Values lists what the phase computes.
func (p *Phase) Values() []*ir.Expr {
	var values []*ir.Expr
	for _, r := range p.Reductions {
		values = append(values, r.Value)
	}
	for _, s := range p.Stores {
		values = append(values, s.Value)
	}
	for _, r := range p.Columns {
		values = append(values, r.Value)
	}
	return values
}

// StoresInPlace reports whether any of the phase's stores does.
func (p *Phase) StoresInPlace() bool {
	return slices.ContainsFunc(p.Stores, func(s Store) bool { return s.InPlace })
}

// Reads reports whether the phase needs the result of any of reductions.
func (p *Phase) Reads(reductions ...Reduction) bool {
	return slices.ContainsFunc(Loads(p.Values()...), func(load *ir.Expr) bool {
		return slices.ContainsFunc(reductions, func(r Reduction) bool { return r.Result == load.Buffer })
	})
}

// Map is a copy of the phase with f applied to its values and indices.
func (p *Phase) Map(f func(*ir.Expr) *ir.Expr) *Phase {
	mapped := &Phase{p.Inner, slices.Clone(p.Reductions), slices.Clone(p.Stores), slices.Clone(p.Columns), p.IsFooter}
	for i, r := range p.Columns {
		mapped.Columns[i].Value = f(r.Value)
	}
	for i, r := range p.Reductions {
		mapped.Reductions[i].Value = f(r.Value)
	}
	for i, s := range p.Stores {
		mapped.Stores[i].To, mapped.Stores[i].Value = s.To.Map(f), f(s.Value)
	}
	return mapped
}

// AsWritten reports whether the program forgoes every rearrangement that changes its knobs.
func (p *Program) AsWritten() bool { return p.Tier == AsWritten }

// Params lists the arguments in their declared order.
func (p *Program) Params() []ir.Param {
	params := slices.Clone(p.Inputs)
	for _, b := range p.Outputs {
		if !slices.Contains(p.Inputs, ir.Param{Buffer: b}) {
			params = append(params, ir.Param{Buffer: b})
		}
	}
	for _, v := range p.Sizes {
		params = append(params, ir.Param{Var: v})
	}
	if p.Key != nil {
		params = append(params, ir.Param{Var: p.Key}, ir.Param{Var: p.Offset})
	}
	return params
}

// Options say what a graph is cut for. Unless Symbolic, sizes become constants.
type Options struct {
	Symbolic, CPU bool
	FastF64       bool // a GPU's f64 arithmetic keeps up with its memory
	Tier          Tier
	Lanes         int64 // of 32 bits, in a CPU's vector
}

// Segment cuts the valid graph g into kernels.
func Segment(g *graph.Graph, o Options) *Program {
	in := newInliner(g, o)
	p := in.program
	p.inliner = in
	groups := in.shareSweeps(in.groupStages(in.stageOutputs()))
	temporaries := in.temporaries(groups)
	for _, group := range groups {
		k, arrange := in.kernel(group, temporaries), in.merged
		var before, after []*Kernel
		switch {
		case group.scatter:
			arrange = in.asScatter
		case k.Scan != nil:
			before, arrange = in.turnOperands(k), in.arrangeScan
		case group.contraction:
			in.unmerge(k, true)
			before, after = in.turnProduct(k)
			k.Repacked = in.repack(k)
		case k.Softmax == nil:
			in.unmerge(k, false)
			before = append(in.repeatGroups(k), in.turnOperands(k)...)
		}
		steps, between := in.spreadOut(arrange(k))
		p.Kernels, p.Temporaries = append(p.Kernels, slices.Concat(before, steps, after)...), append(p.Temporaries, between...)
	}
	in.placeAliases()
	return p
}

// Flatten numbers the points of axes row-major, and counts them.
func Flatten(axes []Axis) (position, length *ir.Expr) {
	position, length = ir.Int(0), ir.Int(1)
	for _, axis := range axes {
		position = (*prove.Scope)(nil).Simplify(ir.Apply(ir.Add, ir.Apply(ir.Mul, position, axis.Extent), axis.Var.Ref()))
		length = (*prove.Scope)(nil).Simplify(ir.Apply(ir.Mul, length, axis.Extent))
	}
	return position, length
}

// unflatten is the place along each axis of the point that Flatten numbers position. All but the first have literal extents.
func unflatten(position *ir.Expr, axes []Axis) []*ir.Expr {
	places := make([]*ir.Expr, len(axes))
	for i := len(axes) - 1; i > 0; i-- {
		places[i], position = by(ir.Mod, position, axes[i].Size), by(ir.FloorDiv, position, axes[i].Size)
	}
	places[0] = position
	return places
}

// Replacing puts value in place of the loads of b. It does not look inside value, which may load b itself.
func Replacing(b *ir.Buffer, value *ir.Expr) func(*ir.Expr) *ir.Expr {
	return ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		if e.Buffer == b {
			return value
		}
		return e
	})
}
