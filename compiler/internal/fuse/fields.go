package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Weights of four bits come several to an integer, and k % 2 or k % 8 says which field a term takes. With all fields of an
// integer in one term, it is loaded once and nothing is chosen. A larger batch unpacks them into a panel instead.

const mostFields, shortestPacked = 16, 512

// joinFields gives each long sum that hardly reuses such integers a term for each of them.
func (in *inliner) joinFields(outputs []*stage) {
	if !in.forCPU || in.program.Tier < Mixed {
		return
	}
	for _, s := range in.ordered(outputs) {
		if !s.isSum() || len(s.reduced) != 1 || s.reduced[0].Size < shortestPacked {
			continue
		}
		for _, fields := range divisorsOf(s.reduced[0], s.value) {
			if fields <= mostFields && picksBy(s.value, s.reduced[0], fields) && in.joinTerms(s, fields) {
				in.program.Shortcuts["fields"] = true
				break
			}
		}
	}
}

// picksBy reports whether value has the remainder of a place along an axis.
func picksBy(value *ir.Expr, a Axis, fields int64) bool {
	along := Users(a.Var, value)
	isRemainder := func(e *ir.Expr) bool {
		return e.Op == ir.Mod && e.Type == ir.IndexType && along[e] && e.Args[1].IsInt(fields)
	}
	return len(Containing(isRemainder, value)) > 0
}

// joinTerms adds up so many neighbours in each term of s, if they then share an integer that few results read.
func (in *inliner) joinTerms(s *stage, fields int64) bool {
	axes, place := in.split(true, s.reduced, []int{0}, fields)
	word, field := axes[0], axes[1]
	term := in.substitute(s.value, s.reduced, place, slices.Concat(s.kept, axes))
	liesAlong := func(load *ir.Expr) bool { return in.program.Stride(load.Access().Offset(), word.Var) == 1 }
	isPacked := func(load *ir.Expr) bool {
		readers := unusedBy(load, s.kept)
		takesDots := len(readers) == 1 && AreConstant(readers) && readers[0].Size <= in.program.MostDots() && liesAlong(load) && term.Type.Elem.IsFloat()
		return !load.Type.Elem.IsFloat() && slices.Equal(UsedBy(load, axes), axes[:1]) && (Points(readers) <= MostChannels || takesDots)
	}
	loads := Loads(term)
	at := slices.IndexFunc(loads, isPacked)
	if at < 0 {
		return false
	}
	if liesAlong(loads[at]) {
		term = in.sortedByField(term, s.kept, UsedBy(loads[at], s.kept), word, field)
	}
	s.reduced, s.value = in.domain(true, []*ir.Expr{word.Extent}), nil
	for i := range fields {
		one := in.substitute(term, axes, []*ir.Expr{s.reduced[0].Var.Ref(), ir.Int(i)}, s.axes())
		if s.value != nil {
			one = ir.Apply(ir.Add, s.value, one)
		}
		s.value = one
	}
	s.value = ir.RewriteShared(func(e *ir.Expr) *ir.Expr { return in.intern(widenedFirst(e)) })(s.value)
	return true
}

// sortedByField has term read what the many results share from tables with a row for each field, as the lanes run along the words.
func (in *inliner) sortedByField(term *ir.Expr, kept, many []Axis, word, field Axis) *ir.Expr {
	if Points(many) < leastTableReuse || !AreConstant(many) { // the reads of an empty sum are not known to be in range
		return term
	}
	axes, swaps := slices.Concat(kept, []Axis{field, word}), map[*ir.Expr]*ir.Expr{}
	alongField, alongWord := Users(field.Var, term), Users(word.Var, term)
	unshared, seen := Containing(func(e *ir.Expr) bool { return indexOf(many, e.Var) >= 0 }, term), map[*ir.Expr]bool{}
	term.Walk(func(e *ir.Expr) bool {
		if seen[e] || !alongField[e] || !alongWord[e] || e.Type.Elem == graph.Index || e.Type.Elem == graph.Bool {
			return false
		}
		if seen[e] = true; !unshared[e] {
			swaps[e] = in.table("by_field", e, UsedBy(e, axes), axes)
		}
		return unshared[e] && e.Op != ir.Load
	})
	return in.swapping(swaps)(term)
}

// widenedFirst takes a byte apart in 32 bits if its fields are converted anyway, as one conversion then serves them all.
func widenedFirst(e *ir.Expr) *ir.Expr {
	var widen func(e *ir.Expr) *ir.Expr
	widen = func(e *ir.Expr) *ir.Expr {
		if (e.Op == ir.FloorDiv || e.Op == ir.Mod) && e.Args[1].Op == ir.Const && e.Args[1].Int > 0 {
			return ir.Apply(e.Op, widen(e.Args[0]), ir.Number(graph.I32, e.Args[1].Int))
		}
		return ir.Convert(graph.I32, e)
	}
	if e.Op != ir.Cast || e.Type.Elem.Bytes() < 4 || e.Args[0].Op != ir.FloorDiv && e.Args[0].Op != ir.Mod || e.Args[0].Type.Elem.Bytes() > 1 {
		return e
	}
	return ir.Convert(e.Type.Elem, widen(e.Args[0]))
}
