package fuse

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Register tiles and tensor cores want one multiplication for each term, of an operand for the rows and one for the columns.
// A term such as a[i, k] * b[k, j] * s[k] is regrouped so, and the rest of its arithmetic is then done once for each element of an operand.

// sides is a term as the product of what varies along the rows and what varies along the columns. Nil stands for 1.
type sides [2]*ir.Expr

// regroupTerms gives each contraction such a term, if it can have one.
func (in *inliner) regroupTerms(outputs []*stage) {
	if in.program.Tier < Terms {
		return
	}
	replacements := map[*stage]*ir.Expr{}
	for _, s := range in.ordered(outputs) {
		in.readReplacements(s, replacements)
		if !s.isSum() || s.turned || len(s.kept) < 2 || in.findScatter(s.fold, s.value, s.kept, s.reduced) != nil {
			continue
		}
		if replacement := cmp.Or(in.scaledAfterwards(s), in.withoutZeroPoints(s)); replacement != nil {
			replacements[s], in.program.Shortcuts["terms"] = replacement, true
		} else if s.value.Type.Elem.IsFloat() {
			in.regroup(s)
		}
	}
}

func (in *inliner) regroup(s *stage) {
	if term := in.asProduct(s, s.value); term != nil && term != s.value {
		s.value, in.program.Shortcuts["terms"] = term, true
	} else if term == nil && in.interleave(s) {
		in.program.Shortcuts["summands"] = true
	}
}

// asProduct is term with two sides, for the largest tile of s that allows it, or nil. A term that has them for any tile stays as it is.
func (in *inliner) asProduct(s *stage, term *ir.Expr) (product *ir.Expr) {
	for _, g := range in.groupings(s, term) {
		split, ok := g.split(term)
		if !ok || !g.reduces(split) {
			continue
		}
		if term.Op == ir.Mul && slices.Contains(term.Args, split[0]) && slices.Contains(term.Args, split[1]) {
			return term
		}
		if product == nil {
			product = in.intern(ir.Apply(ir.Mul, split[0], split[1]))
		}
	}
	return product
}

// grouping sorts the parts of a term by the two axes of a tile.
type grouping struct {
	*inliner
	stage  *stage
	along  [2]map[*ir.Expr]bool
	points int64
	term   *ir.Expr
	done   map[*ir.Expr]sides
}

// groupings lists those of all tiles of s, the largest first.
func (in *inliner) groupings(s *stage, term *ir.Expr) (all []*grouping) {
	var long []Axis
	var users []map[*ir.Expr]bool
	for _, a := range slices.Backward(s.kept) {
		if a.Size > MostChannels {
			long, users = append(long, a), append(users, Users(a.Var, term))
		}
	}
	for x := range long {
		for y := x + 1; y < len(long); y++ {
			all = append(all, &grouping{inliner: in, stage: s, term: term, along: [2]map[*ir.Expr]bool{users[y], users[x]},
				points: tilePoints(long[x], long[y]), done: map[*ir.Expr]sides{}})
		}
	}
	slices.SortStableFunc(all, func(a, b *grouping) int { return int(b.points - a.points) })
	return all
}

// operandSize is the points of the axes that e and the loads of a side use, and whether e adds to those.
func (g *grouping) operandSize(side int, e *ir.Expr) (points int64, grows bool) {
	pointsOf := func(parts []*ir.Expr) int64 {
		return Points(slices.DeleteFunc(g.stage.axes(), func(a Axis) bool { return len(Users(a.Var, parts...)) == 0 }))
	}
	loads := slices.DeleteFunc(Loads(g.term), func(load *ir.Expr) bool { return !g.along[side][load] })
	points = pointsOf(append(loads, e))
	return points, points > pointsOf(loads)
}

func (g *grouping) mixes(e *ir.Expr) bool { return g.along[0][e] && g.along[1][e] }

// reduces reports whether both sides vary along the tile and along the sum.
func (g *grouping) reduces(split sides) bool {
	return !slices.ContainsFunc(split[:], func(side *ir.Expr) bool { return side == nil || len(UsedBy(side, g.stage.reduced)) == 0 })
}

// sideFor takes a value that lies along neither axis to the operand that it does not enlarge, or else to the smaller.
func (g *grouping) sideFor(e *ir.Expr) int {
	if side := slices.IndexFunc(g.along[:], func(along map[*ir.Expr]bool) bool { return along[e] }); side >= 0 {
		return side
	}
	rows, rowsGrow := g.operandSize(0, e)
	columns, columnsGrow := g.operandSize(1, e)
	if rowsGrow && !columnsGrow || rowsGrow == columnsGrow && columns < rows {
		return 1
	}
	return 0
}

func (g *grouping) split(e *ir.Expr) (split sides, ok bool) {
	if !g.mixes(e) {
		split[g.sideFor(e)] = e
		return split, true
	}
	if split, ok = g.done[e]; !ok {
		split = g.takeApart(e)
		g.done[e] = split
	}
	return split, split != sides{}
}

// takeApart gives no sides if e has none.
func (g *grouping) takeApart(e *ir.Expr) sides {
	arm := ArmBeside(e, ir.Number(e.Type.Elem, 0))
	if arm == 0 && e.Op != ir.Mul && e.Op != ir.Div && e.Op != ir.Neg {
		return sides{}
	}
	split, ok := g.split(e.Args[arm])
	switch {
	case !ok:
		return sides{}
	case e.Op == ir.Neg:
		side := g.sideFor(ir.True)
		split[side] = g.intern(ir.Apply(ir.Neg, split[side]))
	case e.Op == ir.Select:
		// Both operands get the test, as 0 times a NaN that it rules out would be NaN. So it cannot vary along the tile.
		if g.along[0][e.Args[0]] || g.along[1][e.Args[0]] {
			return sides{}
		}
		for side := range split {
			split[side] = g.intern(ir.Apply(ir.Select, replacing(e.Args, arm, split[side])...))
		}
	default:
		other, ok := g.split(e.Args[1])
		if !ok || e.Op == ir.Div && g.mixes(e.Args[1]) {
			return sides{}
		}
		for side := range split {
			split[side] = g.joined(e.Op, split[side], other[side])
		}
	}
	return split
}

// joined is the product or the quotient of two floats, where nil stands for 1.
func (p *pool) joined(op ir.Op, a, b *ir.Expr) *ir.Expr {
	switch {
	case b == nil:
		return a
	case a == nil && op == ir.Mul:
		return b
	case a == nil:
		a = ir.Number(b.Type.Elem, 1)
	}
	return p.intern(ir.Apply(op, a, b))
}
