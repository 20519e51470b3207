package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A transposed convolution reads its input only where a position and a tap differ by a multiple of the
// stride. So each position has taps of one residue, and the positions of a residue are a dense convolution.

const (
	maxStep  = 64
	maxCombs = 3
)

// comb is a remainder of a kept and a reduced axis, at all but one value of which the terms are idle.
type comb struct {
	remainder *ir.Expr
	kept, tap int
	step      int64
	live      int64
	// The positions of residue r are those that equal slope*r + offset, modulo step.
	slope, offset int64
}

// residues is those from first on that have equally many taps.
type residues struct{ first, count, taps int64 }

// piece is a stage for one run of residues of each comb. Those are its leading axes.
type piece struct {
	*stage
	runs  []residues
	shape []*ir.Expr
}

// combed is a reduction as pieces that have no idle terms.
type combed struct {
	whole  *stage
	combs  []comb
	pieces []piece
	// gaps says that some positions have no piece.
	gaps bool
	// idle folds the terms that were left out, for each residue, or is nil if they are nothing. A product of 0 and an infinity is not.
	idle      *stage
	idleAlong []int // the kept axes that those terms vary along
}

// testsRemainders reports whether g compares the remainder of an index with anything.
func testsRemainders(g *graph.Graph) bool {
	isRemainder := func(e *graph.Expr) bool { return e.Kind == graph.Mod && e.Type == graph.Index }
	return slices.ContainsFunc(g.Ops(), func(op *graph.Op) bool {
		return slices.ContainsFunc(graph.Subexpressions(op.Bodies()...), func(e *graph.Expr) bool {
			return e.Type == graph.Bool && slices.ContainsFunc(e.Args, isRemainder)
		})
	})
}

// byResidues is nil unless s has a comb.
func (in *inliner) byResidues(s *stage) reading {
	combs, idle := in.findCombs(s)
	if len(combs) == 0 {
		return nil
	}
	c := &combed{whole: s, combs: combs}
	in.addPieces(c, nil)
	if !ir.Equal(idle, Identity(s.fold, idle.Type.Elem)) {
		in.addIdle(c, idle)
	}
	return c.element
}

// findCombs also gives the idle term, which they all share.
func (in *inliner) findCombs(s *stage) (combs []comb, idle *ir.Expr) {
	ir.WalkShared(func(e *ir.Expr) {
		c, ok := newComb(s, e)
		if !ok || len(combs) == maxCombs || slices.ContainsFunc(combs, func(d comb) bool { return d.kept == c.kept || d.tap == c.tap }) {
			return
		}
		var live []int64
		own := idle
		for value := range c.step {
			term := in.assuming(s, e, ir.Int(value))
			switch {
			case Users(s.kept[c.kept].Var, term)[term]:
				live = append(live, value)
			case own != nil && own != term:
				return
			default:
				own = term
			}
		}
		if len(live) == 1 {
			c.live, c.offset = live[0], c.offset+inverse(prove.Linear(e.Args[0]).Coeff(s.kept[c.kept].Var.Ref()), c.step)*live[0]
			combs, idle = append(combs, c), own
		}
	}, s.value)
	return combs, idle
}

// newComb reads e as (a*position + b*tap + constant) % step, where a and b share no factor with step.
func newComb(s *stage, e *ir.Expr) (c comb, ok bool) {
	if e.Op != ir.Mod || e.Type != ir.IndexType || e.LargerThan(prove.MaxIndexNodes) {
		return c, false
	}
	step, _ := e.Args[1].ConstInt()
	sum := prove.Linear(e.Args[0])
	occurs := func(a Axis) bool { return sum.Coeff(a.Var.Ref()) != 0 }
	c = comb{remainder: e, kept: slices.IndexFunc(s.kept, occurs), tap: slices.IndexFunc(s.reduced, occurs), step: step}
	if step < 2 || step > maxStep || len(sum.Terms) != 2 || c.kept < 0 || c.tap < 0 || s.reduced[c.tap].Extent.Op != ir.Const {
		return c, false
	}
	undo := inverse(sum.Coeff(s.kept[c.kept].Var.Ref()), step)
	c.slope, c.offset = ir.EvalInt(ir.Mod, -undo*(sum.Coeff(s.reduced[c.tap].Var.Ref())%step), step), -undo*(sum.Const%step)
	return c, inverse(c.slope, step) != 0
}

// inverse is the number that times n leaves 1 modulo step, or 0.
func inverse(n, step int64) int64 {
	for m := range step {
		if ir.EvalInt(ir.Mod, n%step*m, step) == 1 {
			return m
		}
	}
	return 0
}

// addPieces adds those that start with runs. A comb has up to two runs: where its taps are no multiple of its step, the first residues have one more.
func (in *inliner) addPieces(c *combed, runs []residues) {
	if len(runs) == len(c.combs) {
		in.addPiece(c, runs)
		return
	}
	comb := c.combs[len(runs)]
	taps := c.whole.reduced[comb.tap].Size
	for _, run := range []residues{{0, taps % comb.step, taps/comb.step + 1}, {taps % comb.step, comb.step - taps%comb.step, taps / comb.step}} {
		switch {
		case run.taps == 0:
			c.gaps = true
		case c.isStencil():
			for r := range run.count {
				in.addPieces(c, append(slices.Clone(runs), residues{run.first + r, 1, run.taps}))
			}
		case run.count > 0:
			in.addPieces(c, append(slices.Clone(runs), run))
		}
	}
}

// isStencil reports whether there are a few residues, each with a small window and nothing more to reduce. Each is then a piece, and those of one shape share a kernel.
func (c *combed) isStencil() bool {
	const fewResidues = 9
	count := int64(1)
	for _, comb := range c.combs {
		count *= comb.step
	}
	return len(c.whole.reduced) == len(c.combs) && count <= fewResidues && Points(c.whole.reduced) <= count*maxWindow/2
}

func (in *inliner) addPiece(c *combed, runs []residues) {
	s := c.whole
	shape, depth := extentsOf(s.kept), extentsOf(s.reduced)
	var leading []*ir.Expr
	for i, comb := range c.combs {
		start := comb.step
		for r := range runs[i].count {
			start = min(start, ir.EvalInt(ir.Mod, comb.slope*(runs[i].first+r)+comb.offset, comb.step))
		}
		shape[comb.kept] = in.tidy(nil, by(ir.FloorDiv, affine(shape[comb.kept], 1, ir.Int(comb.step-1-start)), comb.step))
		depth[comb.tap], leading = ir.Int(runs[i].taps), append(leading, ir.Int(runs[i].count))
	}
	if shape = append(leading, shape...); isEmpty(shape) {
		return
	}
	kept, index := in.spread(false, shape)
	reduced, taps := in.spread(true, depth)
	positions, value := index[len(leading):], s.value
	for i, comb := range c.combs {
		residue := affine(index[i], 1, ir.Int(runs[i].first))
		// The remainder is spelled with a quotient, so that the prover sees the rest cancel against the tap.
		start := affine(residue, comb.slope, ir.Int(comb.offset))
		start = affine(by(ir.FloorDiv, start, comb.step), -comb.step, start)
		positions[comb.kept], taps[comb.tap] = affine(positions[comb.kept], comb.step, start), affine(taps[comb.tap], comb.step, residue)
		value = keptWithin(s.kept[comb.kept], value)
	}
	value = in.substitute(value, s.axes(), slices.Concat(positions, taps), slices.Concat(kept, reduced))
	made := &stage{name: s.name, kept: kept, reduced: reduced, fold: s.fold, value: value}
	if c.isStencil() {
		made = &stage{name: s.name, kept: kept, value: in.writtenOut(made, nil)}
	}
	c.pieces = append(c.pieces, piece{in.add(made), runs, shape})
}

// writtenOut folds the terms of s whose reduced axes start with position, which makes a small window a stencil.
func (in *inliner) writtenOut(s *stage, position []*ir.Expr) (folded *ir.Expr) {
	if len(position) == len(s.reduced) {
		return in.substitute(s.value, s.reduced, position, s.kept)
	}
	for i := range s.reduced[len(position)].Size {
		term := in.writtenOut(s, append(slices.Clone(position), ir.Int(i)))
		if folded != nil {
			term = in.intern(ir.Apply(s.fold, folded, term))
		}
		folded = term
	}
	return folded
}

// addIdle folds the idle term for each tap, in one plain sweep, and then the idle taps of each residue.
func (in *inliner) addIdle(c *combed, term *ir.Expr) {
	s := c.whole
	var along, positions, taps []Axis
	var steps, live []*ir.Expr
	for i, a := range s.kept {
		if Users(a.Var, term)[term] {
			along, c.idleAlong = append(along, a), append(c.idleAlong, i)
		}
	}
	for _, comb := range c.combs {
		positions, taps = append(positions, s.kept[comb.kept]), append(taps, s.reduced[comb.tap])
		steps, live = append(steps, ir.Int(comb.step)), append(live, ir.Apply(ir.Eq, comb.remainder, ir.Int(comb.live)))
	}
	if rest := slices.DeleteFunc(slices.Clone(s.reduced), func(a Axis) bool { return slices.Contains(taps, a) }); len(rest) > 0 {
		each := slices.Concat(along, taps)
		term = in.idleStage(s.fold, term, slices.Concat(each, rest), extentsOf(each), extentsOf(rest)).result.At(refsOf(each)...).Load()
	}
	term = ir.Apply(ir.Select, ir.All(live...), Identity(s.fold, term.Type.Elem), term)
	c.idle = in.idleStage(s.fold, term, slices.Concat(along, positions, taps), append(extentsOf(along), steps...), extentsOf(taps))
}

// idleStage folds term over the last of its axes, which take the given extents.
func (in *inliner) idleStage(fold ir.Op, term *ir.Expr, axes []Axis, shape, depth []*ir.Expr) *stage {
	kept, reduced := in.domain(false, shape), in.domain(true, depth)
	own := slices.Concat(kept, reduced)
	return in.add(&stage{name: "idle", kept: kept, reduced: reduced, fold: fold, value: in.substitute(term, axes, refsOf(own), own)})
}

// element is the result of c.whole at index.
func (c *combed) element(s *site, index []*ir.Expr, guarded bool) *ir.Expr {
	value := s.intern(Identity(c.whole.fold, c.whole.value.Type.Elem))
	for n, p := range c.pieces {
		own := slices.Concat(make([]*ir.Expr, len(c.combs)), index)
		for i, comb := range c.combs {
			undo := inverse(comb.slope, comb.step)
			residue := by(ir.Mod, affine(index[comb.kept], undo, ir.Int(-undo*comb.offset)), comb.step)
			own[i] = s.tidy(s.scope, affine(residue, 1, ir.Int(-p.runs[i].first)))
			own[len(c.combs)+comb.kept] = s.tidy(s.scope, by(ir.FloorDiv, index[comb.kept], comb.step))
		}
		// With one piece for every position, only the reader's own guard can be needed.
		load := s.load(p.result.At(withoutUnits(own, p.shape)...), own, p.shape, guarded || c.gaps || len(c.pieces) > 1)
		if n > 0 || c.gaps {
			load = s.tidy(s.scope, ir.Apply(ir.Select, s.inRange(own[:len(c.combs)], p.shape), load, value))
		}
		value = load
	}
	if c.idle == nil {
		return value
	}
	var own []*ir.Expr
	for _, i := range c.idleAlong {
		own = append(own, index[i])
	}
	for _, comb := range c.combs {
		own = append(own, s.tidy(s.scope, by(ir.Mod, index[comb.kept], comb.step)))
	}
	return s.intern(ir.Apply(c.whole.fold, value, s.load(c.idle.result.At(own...), own, c.idle.result.Shape, guarded)))
}
