package reference

import (
	"context"
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
)

// A Stray is an index, taken from data, that lies outside its tensor.
type Stray struct {
	Tensor        *graph.Value
	Axis          int
	Index, Extent int64
	Sources       []*graph.Value // the inputs that the index comes from
}

// inRange is what a search for strays finds if there are none.
const inRange = math.MinInt64

// FindStray returns an index that leaves its tensor where no Select guards it, or nil.
// Indices that do not come from data are the graph's to prove.
func FindStray(ctx context.Context, g *graph.Graph, args Args) (*Stray, error) {
	p, err := newPlan(ctx, g, args)
	if err != nil {
		return nil, err
	}
	var candidates []*Stray
	var found []*table
	for _, op := range g.Ops() {
		fromData := map[*graph.Expr]bool{}
		for _, read := range readsOf(op.Bodies()...) {
			for axis, index := range read.Args {
				if contains(index, graph.Read, fromData) {
					v := op.Operands()[read.Operand]
					stray := &Stray{Tensor: v, Axis: axis, Extent: g.Eval(v.Shape()[axis]), Sources: sources(g, op, index)}
					candidates, found = append(candidates, stray), append(found, p.addSearch(op, read, outside(index, stray.Extent)))
				}
			}
		}
	}
	if err := p.run(); err != nil {
		return nil, err
	}
	for i, stray := range candidates {
		if stray.Index = found[i].Int(0); stray.Index != inRange {
			return stray, nil
		}
	}
	return nil, nil
}

// addSearch adds a stage for the largest value that probe takes wherever op evaluates read.
func (p *plan) addSearch(op *graph.Op, read, probe *graph.Expr) *table {
	s := search{read: probe}
	result := newTable(graph.Index, nil)
	b := p.addStage(nil, result)
	b.stage.root = b.instance(op, nil).build(largestOver(op.Axes(), s.inAll(op.Bodies())), 1)
	return result
}

// A search maps an expression to the largest probe that its evaluation reaches, or to nil if it reaches none.
type search map[*graph.Expr]*graph.Expr

func (s search) in(e *graph.Expr) *graph.Expr {
	found, ok := s[e]
	if ok {
		return found
	}
	switch found = s.inAll(e.Args); {
	case found == nil:
	case e.Kind == graph.Reduce:
		found = largestOver(e.Axes, found)
	case e.Kind == graph.Select:
		orNone := func(arm *graph.Expr) *graph.Expr { return larger(constant(inRange), s.in(arm)) }
		found = larger(s.in(e.Args[0]), expr(graph.Select, graph.Index, e.Args[0], orNone(e.Args[1]), orNone(e.Args[2])))
	}
	s[e] = found
	return found
}

func (s search) inAll(list []*graph.Expr) (found *graph.Expr) {
	for _, e := range list {
		found = larger(found, s.in(e))
	}
	return found
}

// outside is index where it is not below extent or is negative, and inRange elsewhere.
func outside(index *graph.Expr, extent int64) *graph.Expr {
	inside := expr(graph.And, graph.Bool, expr(graph.Le, graph.Bool, constant(0), index), expr(graph.Lt, graph.Bool, index, constant(extent)))
	return expr(graph.Select, graph.Index, inside, constant(inRange), larger(index, constant(inRange+1)))
}

func expr(kind graph.Kind, t graph.DType, args ...*graph.Expr) *graph.Expr {
	return &graph.Expr{Kind: kind, Type: t, Args: args}
}

func constant(n int64) *graph.Expr { return &graph.Expr{Kind: graph.Const, Type: graph.Index, Int: n} }

func larger(a, b *graph.Expr) *graph.Expr {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return expr(graph.Max, graph.Index, a, b)
}

func largestOver(axes []*graph.Axis, e *graph.Expr) *graph.Expr {
	return &graph.Expr{Kind: graph.Reduce, Type: graph.Index, Args: []*graph.Expr{e}, Axes: axes, Fold: graph.Max}
}

// readsOf lists the Reads in some expressions, those inside an index before the one that it serves.
func readsOf(roots ...*graph.Expr) (reads []*graph.Expr) {
	seen := map[*graph.Expr]bool{}
	var visit func([]*graph.Expr)
	visit = func(list []*graph.Expr) {
		for _, e := range list {
			if !seen[e] {
				seen[e] = true
				if visit(e.Args); e.Kind == graph.Read {
					reads = append(reads, e)
				}
			}
		}
	}
	visit(roots)
	return reads
}

func sources(g *graph.Graph, op *graph.Op, index *graph.Expr) []*graph.Value {
	used := map[*graph.Value]bool{}
	for _, read := range readsOf(index) {
		used[op.Operands()[read.Operand]] = true
	}
	for _, producer := range slices.Backward(g.Ops()) {
		if slices.ContainsFunc(producer.Results(), func(v *graph.Value) bool { return used[v] }) {
			for _, v := range producer.Operands() {
				used[v] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(g.Inputs()), func(v *graph.Value) bool { return !used[v] })
}
