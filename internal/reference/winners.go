package reference

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// An argmax compares each term with the maximum, and the winner is as near a tie as can be. Yet a kernel must find it equal
// if no other term comes near. Without that rule no position would be certain, and nothing that is gathered from one.

// unrivalled is the kind of a node that compares a term and its extreme as its fold says. A third operand counts the ties with that extreme.
const unrivalled graph.Kind = math.MaxInt8

// A contest is a value that is the maximum or minimum of another along some whole axes.
type contest struct {
	terms   *graph.Value
	axes    []*graph.Axis // of the value
	index   []*graph.Expr // of each term: one of those axes, or a reduced one
	reduced []*graph.Axis
}

func (p *plan) asContest(v *graph.Value) (c contest, ok bool) {
	op := v.Def()
	if op == nil {
		return c, false
	}
	body := op.Bodies()[slices.Index(op.Results(), v)]
	if body.Kind != graph.Reduce || body.Fold == graph.Add || body.Args[0].Kind != graph.Read {
		return c, false
	}
	term := body.Args[0]
	c = contest{op.Operands()[term.Operand], op.Axes(), term.Args, body.Axes}
	shape, seen := tensor.Extents(p.graph, c.terms.Shape()), map[*graph.Axis]bool{}
	for i, place := range c.index {
		if place.Kind != graph.AxisRef || seen[place.Axis] || p.graph.Eval(place.Axis.Extent) != shape[i] {
			return c, false
		}
		seen[place.Axis] = true
	}
	return c, c.terms.Def() != nil // an input has no doubt to begin with
}

// settleWinner is the comparison n of e, made certain for a clear winner if it is between an extreme and one of its own terms.
func (in *instance) settleWinner(e *graph.Expr, n *node) *node {
	if !isComparison(e.Kind) || !e.Args[0].Type.IsFloat() || e.Args[0].Kind != graph.Read || e.Args[1].Kind != graph.Read {
		return n
	}
	for side, read := range e.Args {
		v, extreme, term := in.op.Operands()[read.Operand], n.args[side], n.args[1-side]
		c, ok := in.asContest(v)
		if !ok || c.terms != in.op.Operands()[e.Args[1-side].Operand] || !c.includes(extreme.args, term.args) {
			continue
		}
		ties := &node{kind: graph.Read, elem: graph.I64, args: slices.Clone(extreme.args)}
		in.ties[v] = append(in.ties[v], ties)
		return &node{kind: unrivalled, fold: n.kind, elem: n.elem, args: []*node{n.args[0], n.args[1], ties}}
	}
	return n
}

// includes reports whether the term at one index is among those of the extreme at another.
func (c contest) includes(extreme, term []*node) bool {
	for i, place := range c.index {
		if kept := slices.Index(c.axes, place.Axis); kept >= 0 && term[i] != extreme[kept] {
			return false
		}
	}
	return true
}

// provideTies counts the terms that equal v, if that is wanted. Each near tie adds 1 to the bound of the count.
func (p *plan) provideTies(v *graph.Value) {
	if len(p.ties[v]) == 0 {
		return
	}
	c, _ := p.asContest(v)
	shape := tensor.Extents(p.graph, v.Shape())
	counts := newTable(graph.I64, shape)
	b := p.addStage(shape, counts)
	at := axisRefs(b.stage.axes)
	in, sum := b.instance(v.Def(), at), &node{kind: graph.Reduce, elem: graph.I64, fold: graph.Add}
	for _, a := range c.reduced {
		sum.over = append(sum.over, &axis{p.graph.Eval(a.Extent)})
		in.axes[a] = axisRefs(sum.over[len(sum.over)-1:])[0]
	}
	var index []*node
	for _, place := range c.index {
		index = append(index, in.axes[place.Axis])
	}
	results := volume(b.stage.axes)
	equal := &node{kind: graph.Eq, elem: graph.Bool, args: []*node{b.read(c.terms, index, results*volume(sum.over)), b.read(v, at, results)}}
	sum.args = []*node{{kind: graph.Cast, elem: graph.I64, args: []*node{equal}}}
	b.stage.root = sum
	for _, r := range p.ties[v] {
		r.table = counts
	}
}

func compareUnrivalled(kind graph.Kind) operation {
	plain := compare(kind, false)
	return func(out, a, b, ties row) {
		plain(out, a, b, row{})
		for i := range out.ints {
			if a.floats[i] == b.floats[i] && ties.bounds[i] <= 1 && finite(a.bounds[i]+b.bounds[i]) {
				out.bounds[i] = 0
			}
		}
	}
}
