package reference

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/pairing"
	"github.com/autotune/autotune/internal/tensor"
)

// maxRecomputation is how many times over a producer may be computed to save storing it.
const maxRecomputation = 3

// largeTable is the number of elements from which a table costs more to fill than garbage does to collect.
const largeTable = 1 << 20

// plan cuts a graph into stages, from its outputs back to its inputs.
type plan struct {
	*evaluation
	graph  *graph.Graph
	stages []*stage // readers before producers
	reads  map[*graph.Value][]*read
	ties   map[*graph.Value][]*node // reads of the number of terms that equal an extreme
}

// A read is a use of a value whose producer is not planned yet.
type read struct {
	*node
	by    *builder
	count float64 // how often it is evaluated
}

func newPlan(ctx context.Context, g *graph.Graph, args Args) (*plan, error) {
	return &plan{evaluation: &evaluation{Args: args, ctx: ctx}, graph: g, reads: map[*graph.Value][]*read{}, ties: map[*graph.Value][]*node{}}, checkInputs(g, args.Inputs)
}

func (p *plan) addStage(shape []int64, to destination) *builder {
	s := &stage{to: to, strides: tensor.RowMajor(shape)}
	for _, extent := range shape {
		s.axes = append(s.axes, &axis{extent})
	}
	p.stages = append(p.stages, s)
	return &builder{plan: p, stage: s, nodes: map[nodeKey]*node{}}
}

func (p *plan) addOutput(v *graph.Value, to *Output) {
	b := p.addStage(to.Want.Shape, to)
	b.stage.root = b.read(v, axisRefs(b.stage.axes), volume(b.stage.axes))
}

// connect plans the producers of all that the stages read.
func (p *plan) connect() {
	for _, op := range slices.Backward(p.graph.Ops()) {
		for i, v := range op.Results() {
			p.provideTies(v)
			p.provide(v, op, op.Bodies()[i])
		}
	}
	for i, v := range p.graph.Inputs() {
		input := &table{Tensor: p.Inputs[i], given: true}
		for _, r := range p.reads[v] {
			r.table = input
		}
	}
	p.reads, p.ties = nil, nil
	for _, s := range p.stages {
		s.root = s.root.resolve()
	}
	markRunningMeans(p.stages)
}

func (p *plan) run() error {
	p.connect()
	tiled := tilings(p.stages)
	for i, s := range slices.Backward(p.stages) {
		tiles := tiled[s]
		p.stages[i] = nil // a table is garbage once its last reader has run
		if delete(tiled, s); tiles != nil && s != tiles.stages[len(tiles.stages)-1] {
			continue
		}
		if _, isTable := s.to.(*table); isTable && volume(s.axes) >= largeTable {
			runtime.GC() // so that it takes the place of one of those
		}
		var err error
		if tiles != nil {
			err = p.runTiles(tiles)
		} else {
			err = p.runStage(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// provide gives the readers of v either its expression or a table.
func (p *plan) provide(v *graph.Value, op *graph.Op, body *graph.Expr) {
	reads, shape, demand := p.reads[v], tensor.Extents(p.graph, v.Shape()), 0.0
	if len(reads) == 0 {
		return
	}
	for _, r := range reads {
		demand += r.count
	}
	inline := body.Kind == graph.Const || isMask(body) || demand <= maxRecomputation*float64(tensor.Count(shape))
	if contains(body, graph.Reduce, map[*graph.Expr]bool{}) {
		inline = inline && len(reads) == 1 && reads[0].by.stage.root == reads[0].node
	}
	if inline {
		for _, r := range reads {
			r.inlined = r.by.instance(op, r.args).build(body, r.count)
		}
		return
	}
	t := newTable(v.Type(), shape)
	b := p.addStage(shape, t)
	b.stage.root = b.instance(op, axisRefs(b.stage.axes)).build(body, volume(b.stage.axes))
	for _, r := range reads {
		r.table = t
	}
}

func contains(e *graph.Expr, kind graph.Kind, known map[*graph.Expr]bool) bool {
	found, ok := known[e]
	if !ok {
		found = e.Kind == kind || slices.ContainsFunc(e.Args, func(arg *graph.Expr) bool { return contains(arg, kind, known) })
		known[e] = found
	}
	return found
}

// builder makes the nodes of one stage, each only once.
type builder struct {
	*plan
	stage *stage
	nodes map[nodeKey]*node
}

type nodeKey struct {
	kind  graph.Kind
	elem  graph.DType
	int   int64
	float uint64
	value *graph.Value
	args  string
}

func (b *builder) intern(n *node, value *graph.Value) *node {
	var args []byte
	for _, arg := range n.args {
		args = fmt.Appendf(args, "%p", arg)
	}
	key := nodeKey{n.kind, n.elem, n.int, math.Float64bits(n.float), value, string(args)}
	if _, ok := b.nodes[key]; !ok {
		b.nodes[key] = n
	}
	return b.nodes[key]
}

func (b *builder) read(v *graph.Value, index []*node, count float64) *node {
	fresh := &node{kind: graph.Read, elem: v.Type(), args: index}
	n := b.intern(fresh, v)
	if n == fresh {
		b.reads[v] = append(b.reads[v], &read{n, b, count})
	}
	return n
}

// An instance is an operation computed at some index.
type instance struct {
	*builder
	op    *graph.Op
	axes  map[*graph.Axis]*node
	built map[*graph.Expr]*node
}

func (b *builder) instance(op *graph.Op, index []*node) *instance {
	in := &instance{b, op, map[*graph.Axis]*node{}, map[*graph.Expr]*node{}}
	for i, position := range index {
		in.axes[op.Axes()[i]] = position
	}
	return in
}

// build translates e, which is evaluated count times.
func (in *instance) build(e *graph.Expr, count float64) *node {
	n, ok := in.built[e]
	if !ok {
		n = in.translate(e, count)
		in.built[e] = n
	}
	return n
}

func (in *instance) translate(e *graph.Expr, count float64) *node {
	n := &node{kind: e.Kind, elem: e.Type, int: e.Int, float: tensor.Round(e.Type.Computed(), e.Float), fold: e.Fold}
	for _, a := range e.Axes {
		if in.axes[a] == nil {
			in.axes[a] = axisRefs([]*axis{{in.graph.Eval(a.Extent)}})[0]
		}
		n.over = append(n.over, in.axes[a].axis)
	}
	for _, arg := range e.Args {
		n.args = append(n.args, in.build(arg, count*volume(n.over)))
	}
	switch e.Kind {
	case graph.SizeRef:
		n.kind, n.int = graph.Const, in.graph.Eval(e)
	case graph.AxisRef:
		return in.axes[e.Axis]
	case graph.Read:
		return in.read(in.op.Operands()[e.Operand], n.args, count)
	case graph.Reduce:
		sum, _, _ := pairing.Written(in.graph, e)
		n.divisible = sum.Divisible()
		for _, step := range sum.Steps() {
			n.parts = append(n.parts, sum.Points(step.Over))
		}
		return n
	}
	return in.settleWinner(e, in.intern(n, nil))
}

// markRunningMeans finds the sums that are scaled and then feed another sum, as in a
// variance. A kernel may keep such a mean as it goes, which is not exact even on integers.
func markRunningMeans(stages []*stage) {
	roots := map[destination]*node{}
	for _, s := range stages {
		roots[s.to] = s.root
	}
	const inSum, scaled = 1, 2
	reached := map[*node]int{}
	var mark func(n *node, state int)
	mark = func(n *node, state int) {
		if before, ok := reached[n]; ok && before >= state {
			return
		}
		reached[n], n.inexact = state, state == scaled
		if n.isFloatSum() {
			state = max(state, inSum)
		} else if state == inSum && (n.kind == graph.Div || n.kind == graph.Mul && slices.ContainsFunc(n.args, isScale)) {
			state = scaled
		}
		for _, arg := range n.args {
			mark(arg, state)
		}
		if root := roots[n.table]; root != nil {
			mark(root, state)
		}
	}
	for _, s := range stages {
		mark(s.root, 0)
	}
}

func isScale(n *node) bool {
	return len(n.free) == 0 && (n.kind != graph.Const || n.float != math.Trunc(n.float))
}
