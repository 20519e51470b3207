package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
)

// An argmax, a rank or a pool's gradient compares values with themselves. If each place works those out anew, one may fuse a product or
// take a function in scalars, and so round otherwise. No element then equals the maximum, so such values are stored.

// rounding says whether a float has the same bits wherever it is worked out.
type rounding int

const (
	steady  rounding = iota
	fusable          // unless it is added to something
	varies
)

// pedigree is what is known of a float's bits.
type pedigree struct {
	rounding
	copies []*graph.Value // whose rounding varies, and of which it may be an element
	moved  bool           // that element may be at another place than its own, as a maximum's is
}

// pedigrees holds those of a graph's values, and of the expressions of one operation.
type pedigrees struct {
	ofValues map[*graph.Value]pedigree
	ofExprs  map[*graph.Expr]pedigree
	op       *graph.Op
}

// contested finds the values that must not be worked out twice.
func contested(g *graph.Graph) map[*graph.Value]bool {
	found, known := map[*graph.Value]bool{}, pedigrees{ofValues: map[*graph.Value]pedigree{}}
	for _, op := range g.Ops() {
		known.op, known.ofExprs = op, map[*graph.Expr]pedigree{}
		for i, v := range op.Results() {
			body := op.Bodies()[i]
			walkGraphExpr(body, map[*graph.Expr]bool{}, func(e *graph.Expr) {
				if e.Kind < graph.Eq || e.Kind > graph.Le || isSameElement(e.Args[0], e.Args[1]) {
					return
				}
				a, b := known.of(e.Args[0]), known.of(e.Args[1])
				for _, original := range a.copies {
					if (a.moved || b.moved) && slices.Contains(b.copies, original) {
						found[original] = true
					}
				}
			})
			own := known.of(body)
			if own.rounding == varies && own.copies == nil {
				own.copies = []*graph.Value{v}
			}
			known.ofValues[v] = own
		}
	}
	return found
}

// isSameElement reports whether a and b become one node, as in a test for NaN.
func isSameElement(a, b *graph.Expr) bool {
	return a == b || a.Kind == graph.Read && b.Kind == graph.Read && a.Operand == b.Operand && slices.Equal(a.Args, b.Args)
}

func (p pedigrees) of(e *graph.Expr) pedigree {
	found, ok := p.ofExprs[e]
	if !ok && e.Type.IsFloat() {
		found = p.derive(e)
		p.ofExprs[e] = found
	}
	return found
}

func (p pedigrees) derive(e *graph.Expr) (all pedigree) {
	const mostCopies = 16 // so that a long chain of choices takes linear time
	if e.Kind == graph.Read {
		all = p.ofValues[p.op.Operands()[e.Operand]]
		inPlace := slices.EqualFunc(e.Args, p.op.Axes(), func(index *graph.Expr, own *graph.Axis) bool { return index.Axis == own })
		all.moved = all.copies != nil && (all.moved || !inPlace)
		return all
	}
	computes := false
	for _, arg := range e.Args {
		own := p.of(arg)
		all.rounding, all.moved = max(all.rounding, own.rounding), all.moved || own.moved
		computes = computes || own.rounding == varies && own.copies == nil
		for _, original := range own.copies {
			if len(all.copies) < mostCopies && !slices.Contains(all.copies, original) {
				all.copies = append(all.copies, original)
			}
		}
	}
	kind := e.Kind
	if kind == graph.Reduce {
		if kind = e.Fold; window(e) == 0 && (kind == graph.Add || computes) {
			return pedigree{} // a stage of its own
		}
	}
	switch {
	case kind == graph.Min, kind == graph.Max, kind == graph.Select, kind == graph.Cast, kind == graph.Abs, kind == graph.Neg:
		if computes {
			return pedigree{rounding: varies}
		}
		return all
	case kind == graph.Mul, kind == graph.Div && e.Args[1].Kind == graph.Const:
		return pedigree{rounding: max(all.rounding, fusable)}
	case all.rounding == steady && (kind == graph.Add || kind == graph.Sub || kind == graph.Floor || kind == graph.Random || len(e.Args) == 0):
		return pedigree{}
	}
	return pedigree{rounding: varies}
}
