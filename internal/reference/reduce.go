package reference

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// An accumulator folds rows together, element by element.
type accumulator interface {
	reset()
	add(r row)
	// collapse folds all elements into the first.
	collapse()
	finish(out row)
}

func (e *evaluation) newAccumulator(n *node, capacity int) accumulator {
	if n.isFloatSum() {
		return e.newSums(n, capacity)
	}
	return newFold(n, capacity)
}

// reduce folds whole rows if the result changes along them. If not, it lays rows along a reduced axis.
func (p *program) reduce(n *node) (row, func()) {
	along, across := p.along, !n.dependsOn(p.along)
	if across {
		along, _ = cheapestAxis(n.args[0], n.over, n.over)
	}
	inner := p.inner(n.over, along)
	terms, rows := inner.spread(n.args[0]), p.rowsWithin(n, inner)
	r, width := p.result(n, terms.exact && !n.isFloatSum())
	total := p.newAccumulator(n, inner.capacity)
	return r, func() {
		total.reset()
		for i, end := rows(); i < end; i++ {
			inner.run(i)
			total.add(terms.first(*inner.width))
		}
		if across {
			total.collapse()
		}
		total.finish(r.first(*width))
	}
}

// fold is any reduction whose order does not matter.
type fold struct {
	row
	identity int64
	combine  operation
}

func newFold(n *node, capacity int) *fold {
	f := &fold{row: newRow(capacity, false)}
	if n.elem.IsFloat() {
		sign := map[graph.Kind]float64{graph.Min: -1, graph.Max: 1}[n.fold]
		f.identity, f.combine = int64(math.Float64bits(-sign*math.Inf(1))), extreme(sign)
	} else {
		least, greatest := tensor.Limits(n.elem)
		f.identity, f.combine = map[graph.Kind]int64{graph.Min: greatest, graph.Max: least}[n.fold], intOperation(n.fold, n.elem)
	}
	return f
}

func (f *fold) reset()    { f.fill(f.identity, 0) }
func (f *fold) add(r row) { f.combine(f.first(len(r.ints)), f.row, r, row{}) }

func (f *fold) collapse() {
	for n := len(f.ints); n > 1; n -= n / 2 {
		f.add(f.part(n-n/2, n))
	}
}

func (f *fold) finish(out row) {
	copy(out.ints, f.ints)
	copy(out.bounds, f.bounds)
}
