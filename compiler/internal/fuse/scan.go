package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A running sum, written as a reduction of where(j <= i, term, 0), takes quadratic time. With as many terms as results, it is
// one sweep. Otherwise a result is the terms of its own block that count and the running sum of the blocks' totals,
// which is the same problem, scanBlock times smaller.

const scanBlock = 16

// Scan says that a kernel's one reduction has no inner axes, and folds the terms at all outer points so far along an Axis.
type Scan struct {
	Axis      Axis
	Backward  bool // it starts at the end
	Exclusive bool // the term at the point itself does not count
}

// scan is a reduction whose terms count up to a kept axis, or from it on.
type scan struct {
	term      *ir.Expr
	others    *ir.Expr // the constant that stands for a term that does not count
	position  int
	direction int64 // 1 for the terms before the position, and -1 for those after it
	margin    int64 // 0 if the term at the position counts, and -1 if not
}

// counts tests whether the term at j counts at position i.
func (sc scan) counts(i, j *ir.Expr) *ir.Expr {
	return ir.Apply(ir.Le, ir.Int(0), affine(ir.Apply(ir.Sub, i, j), sc.direction, ir.Int(sc.margin)))
}

// asScan is nil unless s is a long scan.
func (in *inliner) asScan(s *stage) reading {
	sc, ok := in.findScan(s)
	if !ok {
		return nil
	}
	along, shortest := s.kept[sc.position], int64(4*scanBlock)
	if in.program.Tier < Images {
		shortest *= 2
	}
	var read reading
	if in.program.Tier >= Repeats && ir.Equal(along.Extent, s.reduced[0].Extent) {
		read = in.inOneSweep(s, sc)
	} else if min(along.Size, s.reduced[0].Size) >= shortest {
		read = in.inBlocks(s, sc)
	}
	if read == nil {
		return nil
	}
	in.program.Shortcuts["scan"] = true
	return sc.withOthers(s, read)
}

// withOthers also folds in the constant of a maximum or minimum, wherever the farthest term does not count.
func (sc scan) withOthers(s *stage, read reading) reading {
	identity, farthest := Identity(s.fold, s.value.Type.Elem), ir.Int(0)
	if ir.Equal(sc.others, identity) {
		return read
	}
	if sc.direction > 0 {
		farthest = affine(s.reduced[0].Extent, 1, ir.Int(-1))
	}
	return func(at *site, index []*ir.Expr, guarded bool) *ir.Expr {
		others := at.tidy(at.scope, ir.Apply(ir.Select, at.tidy(at.scope, sc.counts(index[sc.position], farthest)), identity, sc.others))
		return at.intern(ir.Apply(s.fold, read(at, index, guarded), others))
	}
}

func (in *inliner) inOneSweep(s *stage, sc scan) reading {
	along := s.kept[sc.position]
	term := in.substitute(in.narrowed(s.fold, sc.term, s.kept, s.reduced), s.reduced, []*ir.Expr{along.Var.Ref()}, s.kept)
	swept := in.add(&stage{name: s.name, kept: s.kept, fold: s.fold, value: term, scan: Scan{along, sc.direction < 0, sc.margin < 0}})
	return func(at *site, index []*ir.Expr, guarded bool) *ir.Expr {
		return at.intern(ir.Convert(s.value.Type.Elem, at.load(swept.result.At(index...), index, swept.result.Shape, guarded)))
	}
}

func (s *stage) scans() bool { return s.scan != Scan{} }

// arrangeScan merges the axes of k but for the one that it runs along.
func (in *inliner) arrangeScan(k *Kernel) *Kernel {
	for in.mergeOnce(k, k.Outer) {
	}
	return k
}

func (in *inliner) inBlocks(s *stage, sc scan) reading {
	if len(Containing(Costly, sc.term)) > 0 {
		sc.term = in.storedTerms(s, sc)
	}
	block, identity := ir.Int(scanBlock), Identity(s.fold, s.value.Type.Elem)
	term := filledPast(s.reduced[0], sc.term, identity)
	// over is a stage like s, with other extents for the position and the terms.
	over := func(name string, positions, terms *ir.Expr, value func(index []*ir.Expr, i, j *ir.Expr, within []Axis) *ir.Expr) (*stage, []*ir.Expr) {
		shape := replacing(extentsOf(s.kept), sc.position, positions)
		kept, index := in.spread(false, shape)
		reduced, j := in.spread(true, []*ir.Expr{terms})
		within := slices.Concat(kept, reduced)
		tidied := in.substitute(value(index, index[sc.position], j[0], within), nil, nil, within)
		return in.add(&stage{name: name, kept: kept, reduced: reduced, fold: s.fold, value: tidied}), shape
	}
	termAt := func(index []*ir.Expr, number, j *ir.Expr, within []Axis) *ir.Expr {
		return in.substitute(term, s.axes(), append(slices.Clone(index), affine(number, scanBlock, j)), within)
	}
	blocks := func(a Axis) *ir.Expr {
		return in.tidy(nil, by(ir.FloorDiv, affine(a.Extent, 1, ir.Int(scanBlock-1)), scanBlock))
	}

	totals, counted := over("block_totals", blocks(s.reduced[0]), block, termAt)
	earlier, carried := over("carried", blocks(s.kept[sc.position]), counted[sc.position], func(index []*ir.Expr, i, j *ir.Expr, _ []Axis) *ir.Expr {
		total := totals.result.At(withoutUnits(replacing(index, sc.position, j), counted)...).Load()
		return ir.Apply(ir.Select, scan{direction: sc.direction, margin: -1}.counts(i, j), total, identity)
	})
	own, _ := over(s.name, s.kept[sc.position].Extent, block, func(index []*ir.Expr, i, j *ir.Expr, within []Axis) *ir.Expr {
		return ir.Apply(ir.Select, sc.counts(by(ir.Mod, i, scanBlock), j), termAt(index, by(ir.FloorDiv, i, scanBlock), j, within), identity)
	})
	return func(at *site, index []*ir.Expr, guarded bool) *ir.Expr {
		number := replacing(index, sc.position, at.tidy(at.scope, by(ir.FloorDiv, index[sc.position], scanBlock)))
		return at.intern(ir.Apply(s.fold, at.result(earlier, withoutUnits(number, carried), guarded), at.result(own, index, guarded)))
	}
}

// replacing is list with e at a position.
func replacing(list []*ir.Expr, position int, e *ir.Expr) []*ir.Expr {
	return slices.Replace(slices.Clone(list), position, position+1, e)
}

func (in *inliner) findScan(s *stage) (found scan, ok bool) {
	const shortestScan = maxWindow + 1
	if len(s.reduced) != 1 || s.reduced[0].Size < shortestScan {
		return found, false
	}
	j := s.reduced[0].Var.Ref()
	ir.WalkShared(func(e *ir.Expr) {
		if ok || e.Op != ir.Lt || e.Args[0].Type != ir.IndexType || e.LargerThan(prove.MaxIndexNodes) {
			return
		}
		gap := prove.Linear(e.Args[1]).Plus(-1, prove.Linear(e.Args[0]))
		direction := -gap.Coeff(j)
		position := slices.IndexFunc(s.kept, func(a Axis) bool { return gap.Coeff(a.Var.Ref()) == direction })
		if len(gap.Terms) != 2 || max(direction, -direction) != 1 || position < 0 || s.kept[position].Size < shortestScan || gap.Const != 0 && gap.Const != 1 {
			return
		}
		isPassedOver := func(term *ir.Expr) bool {
			return ir.Equal(term, Identity(s.fold, s.value.Type.Elem)) || in.program.Tier >= Repeats && s.fold != ir.Add && term.Op == ir.Const
		}
		found = scan{in.assuming(s, e, ir.True), in.assuming(s, e, ir.False), position, direction, gap.Const - 1}
		if isPassedOver(found.term) {
			found = scan{found.others, found.term, position, -direction, -gap.Const}
		}
		ok = isPassedOver(found.others) && !Users(s.kept[position].Var, found.term)[found.term]
	}, s.value)
	return found, ok
}

// storedTerms loads the terms from a stage of their own, as each is needed at a whole block of positions.
func (in *inliner) storedTerms(s *stage, sc scan) *ir.Expr {
	axes := slices.Clone(s.kept)
	axes[sc.position] = s.reduced[0]
	kept := in.domain(false, extentsOf(axes))
	stored := in.add(&stage{name: "terms", kept: kept, value: in.substitute(sc.term, axes, refsOf(kept), kept)})
	return in.intern(stored.result.At(refsOf(axes)...).Load())
}
