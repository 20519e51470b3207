package reference

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// An axis is an index variable of one stage.
type axis struct{ extent int64 }

func extents(axes []*axis) []int64 {
	list := make([]int64, len(axes))
	for i, a := range axes {
		list[i] = a.extent
	}
	return list
}

func volume(axes []*axis) float64 {
	n := 1.0
	for _, a := range axes {
		n *= float64(a.extent)
	}
	return n
}

// A node is a graph.Expr with its sizes known and its operands resolved.
type node struct {
	kind  graph.Kind
	elem  graph.DType
	args  []*node
	int   int64
	float float64
	axis  *axis
	table *table // of a Read

	over      []*axis // of a Reduce
	fold      graph.Kind
	inexact   bool      // a sum that a kernel may compute as a running mean
	divisible bool      // a sum that a kernel may take in parts, and so give an infinity for NaN
	parts     []float64 // the lengths of those that the compiler takes at these sizes
	large     bool      // before it was cut into tiles
	sharing   int       // a kernel may add up to 2^sharing such sums as one

	inlined  *node   // the producer's expression, which takes the place of a Read
	free     []*axis // the axes that the node depends on, once resolved
	resolved bool
}

// A table is an input, or a value that a stage has computed.
type table struct {
	*tensor.Tensor
	bounds []float64 // nil if all are zero
	given  bool
	origin int64 // the offset that its first element would have, if it holds a tile alone
}

func (t *table) prepare(exact bool) {
	if t.Data == nil {
		t.Tensor = tensor.New(t.Type, t.Shape...)
	}
	if !exact && t.bounds == nil {
		t.bounds = make([]float64, t.Len())
	}
}

// holdOnly makes t an empty table for the elements from an index on. Reads still use indices of the whole.
func (t *table) holdOnly(first, shape []int64) {
	*t = *newTable(t.Type, shape)
	for i, stride := range t.Strides {
		t.origin += first[i] * stride
	}
}

func (t *table) store(r row, first, step int64) {
	words := tensor.View[int64](t.Data)
	for i, w := range r.ints {
		words[first+int64(i)*step] = w
	}
	if t.bounds != nil {
		for i, bound := range r.bounds {
			t.bounds[first+int64(i)*step] = bound
		}
	}
}

// fetch fills r with the stored elements from first on.
func (t *table) fetch(r row, first int64) {
	copy(r.ints, tensor.View[int64](t.Data)[first:])
	if clear(r.bounds); t.bounds != nil {
		copy(r.bounds, t.bounds[first:])
	}
}

// newTable describes a table for values of type elem. It has no storage until prepare.
func newTable(elem graph.DType, shape []int64) *table {
	held := graph.I64
	if elem.IsFloat() {
		held = graph.F64
	}
	return &table{Tensor: &tensor.Tensor{Type: held, Shape: shape, Strides: tensor.RowMajor(shape)}}
}

func axisRefs(axes []*axis) []*node {
	refs := make([]*node, len(axes))
	for i, a := range axes {
		refs[i] = &node{kind: graph.AxisRef, elem: graph.Index, axis: a, free: []*axis{a}, resolved: true}
	}
	return refs
}

// shifted is the place along an axis that is part of another, from first on.
func shifted(part *axis, first int64) *node {
	return (&node{kind: graph.Add, elem: graph.Index, args: append(axisRefs([]*axis{part}), &node{kind: graph.Const, elem: graph.Index, int: first})}).resolve()
}

func readOf(t *table, elem graph.DType, axes []*axis) *node {
	return &node{kind: graph.Read, elem: elem, args: axisRefs(axes), table: t, free: axes, resolved: true}
}

// resolve puts inlined producers in place, and finds the axes that each node depends on.
func (n *node) resolve() *node {
	for n.inlined != nil {
		n = n.inlined
	}
	if n.resolved {
		return n
	}
	n.resolved = true
	for i, arg := range n.args {
		n.args[i] = arg.resolve()
		for _, a := range n.args[i].free {
			if !n.dependsOn(a) && !slices.Contains(n.over, a) {
				n.free = append(n.free, a)
			}
		}
	}
	return n
}

func (n *node) dependsOn(a *axis) bool { return slices.Contains(n.free, a) }

func (n *node) isFloatSum() bool {
	return n.kind == graph.Reduce && n.fold == graph.Add && n.elem.IsFloat()
}

func (n *node) isTestOfIntegers() bool { return isComparison(n.kind) && !n.args[0].elem.IsFloat() }

// walk visits each node once and, while visit returns true, its operands.
func (n *node) walk(visit func(*node) bool) {
	seen := map[*node]bool{}
	var descend func(*node)
	descend = func(n *node) {
		if !seen[n] {
			seen[n] = true
			if visit(n) {
				for _, arg := range n.args {
					descend(arg)
				}
			}
		}
	}
	descend(n)
}

// with is n with a value in place of some of its nodes, all of which depend on an axis.
func (n *node) with(value *node, along *axis, replaces func(*node) bool) *node {
	done := map[*node]*node{}
	var copyOf func(*node) *node
	copyOf = func(n *node) *node {
		switch {
		case !n.dependsOn(along):
			return n
		case replaces(n):
			return value
		case done[n] == nil:
			twin := *n
			twin.args, twin.free, twin.resolved = nil, nil, false
			for _, arg := range n.args {
				twin.args = append(twin.args, copyOf(arg))
			}
			if done[n] = n; !slices.Equal(twin.args, n.args) {
				done[n] = twin.resolve()
			}
		}
		return done[n]
	}
	return copyOf(n)
}

// at is n with a value in place of the position along an axis.
func (n *node) at(a *axis, value *node) *node {
	return n.with(value, a, func(part *node) bool { return part.axis == a })
}

// An address is the offset of a Read: a constant, plus multiples of axes, plus multiples of other nodes.
type address struct {
	constant int64
	terms    []term
}

type term struct {
	*node
	scale int64
}

func addressOf(read *node) address {
	a := address{constant: -read.table.origin}
	for i, index := range read.args {
		a.add(index, read.table.Strides[i], 0)
	}
	return a
}

func (a *address) add(n *node, scale int64, depth int) {
	const maxDepth = 8 // a shared subexpression is expanded once for each use
	linear := n.elem == graph.Index && depth < maxDepth
	switch {
	case n.kind == graph.Const:
		a.constant += scale * n.int
	case linear && n.kind == graph.Add:
		a.add(n.args[0], scale, depth+1)
		a.add(n.args[1], scale, depth+1)
	case linear && n.kind == graph.Sub:
		a.add(n.args[0], scale, depth+1)
		a.add(n.args[1], -scale, depth+1)
	case linear && n.kind == graph.Mul && n.args[0].kind == graph.Const:
		a.add(n.args[1], scale*n.args[0].int, depth+1)
	case linear && n.kind == graph.Mul && n.args[1].kind == graph.Const:
		a.add(n.args[0], scale*n.args[1].int, depth+1)
	default:
		a.terms = append(a.terms, term{n, scale})
	}
}

// step is the distance between neighbours along an axis, if that is constant.
func (a address) step(along *axis) (step int64, constant bool) {
	for _, t := range a.terms {
		if t.dependsOn(along) {
			if t.kind != graph.AxisRef {
				return 0, false
			}
			step += t.scale
		}
	}
	return step, true
}
