package reference

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/philox"
	"github.com/autotune/autotune/internal/tensor"
)

// A row holds neighbouring elements of a node. Its floats and ints are the same memory.
type row struct {
	floats []float64
	ints   []int64
	bounds []float64
	exact  bool // the bounds are zero whatever the data
}

func newRow(length int, exact bool) row {
	data := make([]byte, 16*length)
	floats := tensor.View[float64](data)
	return row{floats[:length], tensor.View[int64](data)[:length], floats[length:], exact}
}

func (r row) first(n int) row { return r.part(0, n) }

func (r row) part(from, to int) row {
	return row{r.floats[from:to], r.ints[from:to], r.bounds[from:to], r.exact}
}

func (r row) fill(word int64, bound float64) {
	for i := range r.ints {
		r.ints[i], r.bounds[i] = word, bound
	}
}

// A program computes one row at a time, for one goroutine. A reduction has an
// inner program, which leaves to the outer one whatever its own axes do not change.
type program struct {
	*evaluation
	outer     *program
	axes      []*axis
	positions []*int64 // along each axis; for the row's axis, that of its first element
	along     *axis    // the axis that rows lie along, or nil
	width     *int     // the length of the current row
	capacity  int

	steps             []func()
	computed, spreads map[*node]row
}

// inner returns a program that loops over axes. Its rows lie along one of them, or along the same axis as p's.
func (p *program) inner(axes []*axis, along *axis) *program {
	in := &program{evaluation: p.evaluation, outer: p, axes: axes, along: along, width: p.width, capacity: p.capacity,
		computed: map[*node]row{}, spreads: map[*node]row{}}
	if along == nil {
		in.width, in.capacity = new(1), 1
	} else if slices.Contains(axes, along) {
		in.width, in.capacity = new(int), int(max(1, min(along.extent, rowLength)))
	}
	for range axes {
		in.positions = append(in.positions, new(int64))
	}
	return in
}

// rows is the number of times that p must run.
func (p *program) rows() int64 {
	n := int64(1)
	for _, a := range p.axes {
		n *= p.stops(a)
	}
	return n
}

func (p *program) stops(a *axis) int64 {
	if a == p.along {
		return (a.extent + rowLength - 1) / rowLength
	}
	return a.extent
}

// run computes row number i.
func (p *program) run(i int64) {
	for k, a := range slices.Backward(p.axes) {
		stops := p.stops(a)
		*p.positions[k], i = i%stops, i/stops
		if a == p.along {
			*p.positions[k] *= rowLength
			*p.width = int(min(rowLength, a.extent-*p.positions[k]))
		}
	}
	for _, step := range p.steps {
		step()
	}
}

func (p *program) position(a *axis) *int64 {
	if k := slices.Index(p.axes, a); k >= 0 {
		return p.positions[k]
	}
	return p.outer.position(a)
}

// result makes the row of n, which has one element if n is the same all along it, and gives its current length.
func (p *program) result(n *node, exact bool) (row, *int) {
	if n.dependsOn(p.along) {
		return newRow(p.capacity, exact), p.width
	}
	return newRow(1, exact), new(1)
}

// spread is the row of n at full length.
func (p *program) spread(n *node) row {
	r := p.compute(n)
	if len(r.ints) == p.capacity {
		return r
	}
	full, ok := p.spreads[n]
	if !ok {
		full = newRow(p.capacity, r.exact)
		p.spreads[n] = full
		if n.kind == graph.Const {
			full.fill(r.ints[0], 0)
		} else {
			p.steps = append(p.steps, func() { full.first(*p.width).fill(r.ints[0], r.bounds[0]) })
		}
	}
	return full
}

// compute adds the steps for n, unless it has them, and returns the row that they fill.
func (p *program) compute(n *node) row {
	if p.outer.outer != nil && !slices.ContainsFunc(p.axes, n.dependsOn) {
		return p.outer.compute(n)
	}
	r, ok := p.computed[n]
	if !ok {
		var step func()
		if r, step = p.translate(n); step != nil {
			p.steps = append(p.steps, step)
		}
		p.computed[n] = r
	}
	return r
}

func (p *program) translate(n *node) (row, func()) {
	switch n.kind {
	case graph.Const:
		r := newRow(1, true)
		if r.ints[0] = n.int; n.elem.IsFloat() {
			r.floats[0] = n.float
		}
		return r, nil
	case graph.AxisRef:
		r, width := p.result(n, true)
		position := p.position(n.axis)
		return r, func() {
			for i := range *width {
				r.ints[i] = *position + int64(i)
			}
		}
	case graph.Read:
		return p.read(n)
	case graph.Reduce:
		return p.reduce(n)
	}
	var args [3]row
	exact := keepsExact(n)
	for i, arg := range n.args {
		if n.dependsOn(p.along) {
			args[i] = p.spread(arg)
		} else {
			args[i] = p.compute(arg)
		}
		exact = exact && args[i].exact
	}
	apply := p.operation(n)
	r, width := p.result(n, exact)
	return r, func() { apply(r.first(*width), args[0], args[1], args[2]) }
}

// keepsExact reports whether n leaves a kernel no choice, given exact operands.
func keepsExact(n *node) bool {
	switch n.kind {
	case graph.Select, graph.Min, graph.Max, graph.Neg, graph.Abs, graph.Floor, graph.Random:
		return true
	case graph.Cast:
		return !n.elem.IsFloat() || n.args[0].elem.IsFloat() || n.args[0].elem.Bytes() == 1
	}
	return !n.elem.IsFloat()
}

// An operation fills out from as many elements of its operands. It may be one of them.
type operation func(out, a, b, c row)

func (p *program) operation(n *node) operation {
	from := n.args[len(n.args)-1].elem
	switch {
	case n.kind == graph.Select:
		return choose(n.elem.IsFloat())
	case n.kind == unrivalled:
		return compareUnrivalled(n.fold)
	case n.kind == graph.Cast:
		return cast(from, n.elem)
	case n.kind == graph.Random:
		key := philox.StreamKey(p.Key, n.int)
		return func(out, position, _, _ row) {
			for i := range out.floats {
				out.floats[i] = float64(philox.Uniform(key, p.Offset, position.ints[i]))
			}
		}
	case from.IsFloat():
		return floatOperation(n)
	}
	return intOperation(n.kind, from)
}

func choose(floats bool) operation {
	return func(out, condition, yes, no row) {
		for i := range out.ints {
			chosen, other := &yes, &no
			if condition.ints[i] == 0 {
				chosen, other = other, chosen
			}
			bound := chosen.bounds[i]
			if condition.bounds[i] != 0 {
				gap := intDistance(yes.ints[i], no.ints[i])
				if floats {
					gap = distance(yes.floats[i], no.floats[i])
				}
				bound = max(bound, gap+other.bounds[i])
			}
			out.ints[i], out.bounds[i] = chosen.ints[i], bound
		}
	}
}

var unbounded = math.Inf(1)
