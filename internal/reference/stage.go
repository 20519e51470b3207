package reference

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/parallel"
)

// rowLength is the most elements that are computed together: few enough to stay in cache.
const rowLength = 512

// maxTabulated is the most elements in a table that only serves to save time.
const maxTabulated = 1 << 28

// A stage computes root at every position along its axes.
type stage struct {
	axes []*axis
	root *node
	to   destination
	// The number of the element at each position is first, plus the position times the strides.
	strides []int64
	first   int64
}

// A destination takes the elements of a stage, numbered row-major. It is prepared again for each tile.
type destination interface {
	prepare(exact bool)
	store(r row, first, step int64)
}

func (e *evaluation) runStage(s *stage) error {
	if volume(s.axes) == 0 {
		s.to.prepare(true)
		return nil
	}
	if err := e.extractTables(s.root); err != nil {
		return err
	}
	along, _ := cheapestAxis(s.root, append(slices.Clone(s.axes), nil), nil)
	sample, result := e.newProgram(s, along)
	s.to.prepare(result.exact)
	step := int64(0)
	if along != nil {
		step = s.strides[slices.Index(s.axes, along)]
	}
	return parallel.Ranges(e.ctx, sample.rows(), func() func(from, to int64) {
		p, out := e.newProgram(s, along)
		return func(from, to int64) {
			for i := from; i < to; i++ {
				p.run(i)
				offset := s.first
				for k, position := range p.positions {
					offset += *position * s.strides[k]
				}
				s.to.store(out.first(*p.width), offset, step)
			}
		}
	})
}

// tabulate computes n at every position along axes.
func (e *evaluation) tabulate(n *node, axes []*axis) (*table, error) {
	t := newTable(n.elem, extents(axes))
	return t, e.runStage(&stage{axes: axes, root: n, to: t, strides: t.Strides})
}

// extractTables computes each chain, contraction, scan and scatter under root, and puts a read of the result in its place.
func (e *evaluation) extractTables(root *node) (err error) {
	root.walk(func(n *node) bool {
		var result *table
		var axes []*axis
		if err != nil {
			return false
		}
		joinSums(n)
		if err = e.encloseTerms(n); err != nil {
			return false
		}
		if c, ok := asChain(n); ok {
			result, axes, err = e.chain(c)
		} else if s, ok := asScan(n); ok {
			result, axes, err = e.scan(s)
		} else if s, ok := asScatter(n); ok {
			result, axes, err = e.scatter(s)
		} else if n.picksOneTerm() {
			return true
		} else if c, ok := asContraction(n); ok { // a scan or a scatter with weights is one too, but of far more terms
			result, axes, err = e.contract(c)
		} else if parts := distributed(n); parts != nil {
			*n = *parts
		}
		if result != nil {
			*n = *readOf(result, n.elem, axes)
		}
		return true
	})
	return err
}

func (e *evaluation) newProgram(s *stage, along *axis) (*program, row) {
	p := (&program{evaluation: e}).inner(s.axes, along)
	return p, p.spread(s.root)
}

// cheapestAxis picks the axis along which to lay rows; a nil one stands for single elements.
// The cost, in units of one operation on one element, leaves out what does not depend on within.
func cheapestAxis(root *node, candidates, within []*axis) (best *axis, least float64) {
	least = math.Inf(1)
	for _, a := range slices.Backward(candidates) {
		if c := cost(root, a, within); c < least {
			best, least = a, c
		}
	}
	return best, least
}

func cost(root *node, along *axis, within []*axis) float64 {
	const perRow, scattered = 12, 3
	width := 1.0
	if along != nil {
		width = float64(max(1, min(along.extent, rowLength)))
	}
	total := perRow / width
	root.walk(func(n *node) bool {
		if within != nil && !slices.ContainsFunc(within, n.dependsOn) {
			return false
		}
		total += perRow / width
		switch {
		case n.kind == graph.Reduce && n.dependsOn(along):
			total += likelyTerms(n, along) * cost(n.args[0], along, n.over)
		case n.kind == graph.Reduce:
			_, each := cheapestAxis(n.args[0], n.over, n.over)
			total += (likelyTerms(n, along)*each + 4*perRow) / width
		case n.kind == graph.Read && n.dependsOn(along):
			if step, constant := addressOf(n).step(along); !constant || step > 1 {
				total += scattered
			}
		}
		return n.kind != graph.Reduce
	})
	return total
}
