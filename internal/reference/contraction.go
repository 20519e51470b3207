package reference

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/parallel"
	"github.com/autotune/autotune/internal/tensor"
)

const (
	minReuse      = 4 // how often each factor must be used for packing to pay
	linesPerBlock = 32
)

// A contraction is a sum of products in which each factor lacks some of the other's axes.
// The factors are packed as lines along the summed axes, and each result is a dot product of two lines.
type contraction struct {
	sum                  *node
	factors              [2]*node
	batch, rows, columns []*axis
	// masked says that a test of whole terms was moved to the first factor. That is the same only if the second is finite.
	masked bool
}

func asContraction(n *node) (contraction, bool) {
	if n.kind != graph.Reduce || n.fold != graph.Add {
		return contraction{}, false
	}
	term := n.args[0]
	if !n.elem.IsFloat() {
		return asIntegerContraction(n)
	}
	arm := countedArm(n, term)
	if arm == 0 {
		for _, factors := range factorings(n, term) {
			if c, ok := (contraction{sum: n, factors: factors}).arranged(); ok {
				return c, true
			}
		}
		return contraction{}, false
	}
	for _, factors := range factorings(n, term.args[arm]) {
		for i, first := range factors {
			masked := &node{kind: graph.Select, elem: term.elem, args: slices.Clone(term.args)}
			masked.args[arm] = first
			if c, ok := (contraction{sum: n, factors: [2]*node{masked.resolve(), factors[1-i]}, masked: true}).arranged(); ok {
				return c, true
			}
		}
	}
	return contraction{}, false
}

// arranged sorts the axes by the factors that have them, and reports whether packing pays.
func (c contraction) arranged() (contraction, bool) {
	n := c.sum
	for _, a := range n.free {
		switch left, right := c.factors[0].dependsOn(a), c.factors[1].dependsOn(a); {
		case left && right:
			c.batch = append(c.batch, a)
		case left:
			c.rows = append(c.rows, a)
		default:
			c.columns = append(c.columns, a)
		}
	}
	batch, m, k, columns := volume(c.batch), volume(c.rows), volume(n.over), volume(c.columns)
	return c, min(m, k, columns) >= minReuse && batch > 0 && k <= maxPacked && batch*m*columns <= maxTabulated
}

// contract gives no table if the terms must be taken one by one after all.
func (e *evaluation) contract(c contraction) (*table, []*axis, error) {
	if along := c.overflowing(); along != nil {
		return e.contractInSlabs(c, along)
	}
	var factors [2]*factor
	for i, own := range [2][]*axis{c.rows, c.columns} {
		var err error
		if factors[i], err = e.pack(c.factors[i], slices.Concat(c.batch, own), c.sum.over); err != nil {
			return nil, nil, err
		}
	}
	if c.masked && slices.ContainsFunc(factors[1].summaries, func(s summary) bool { return !finite(s.values.total + s.bounds.total) }) {
		return nil, nil, nil
	}
	integers := !c.sum.elem.IsFloat()
	if integers && !c.fitsFloats(factors) {
		return nil, nil, nil
	}
	axes := slices.Concat(c.batch, c.rows, c.columns)
	result := newTable(c.sum.elem, extents(axes))
	result.prepare(integers)
	whole := tensor.View[int64](result.Data)
	a, b, rule, values := factors[0], factors[1], e.summation(c.sum), tensor.View[float64](result.Data)
	m, n := int64(volume(c.rows)), int64(volume(c.columns))
	down, across := (m+linesPerBlock-1)/linesPerBlock, (n+linesPerBlock-1)/linesPerBlock
	block := func(number int64) {
		batch, top, left := number/(down*across), number/across%down*linesPerBlock, number%across*linesPerBlock
		bottom, right := min(top+linesPerBlock, m), min(left+linesPerBlock, n)
		for j := left; j < right; j += 2 {
			for i := top; i < bottom; i += 3 {
				// Past the edge, the last line is taken again.
				rows := [3]int64{batch*m + i, batch*m + min(i+1, bottom-1), batch*m + min(i+2, bottom-1)}
				columns := [2]int64{batch*n + j, batch*n + min(j+1, right-1)}
				for k, sum := range dots(a.line(rows[0]), a.line(rows[1]), a.line(rows[2]), b.line(columns[0]), b.line(columns[1])) {
					x, y, at := &a.summaries[rows[k/2]], &b.summaries[columns[k%2]], rows[k/2]*n+columns[k%2]-batch*n
					if integers {
						whole[at] = tensor.Wrap(c.sum.elem, int64(sum))
					} else {
						values[at], result.bounds[at] = boundDot(&rule, sum, x, y)
					}
				}
			}
		}
	}
	return result, axes, parallel.Each(e.ctx, int64(volume(c.batch))*down*across, block)
}

// dots multiplies three lines by two, which is as many sums as stay in registers.
func dots(a0, a1, a2, b0, b1 []float64) [6]float64 {
	var s00, s01, s10, s11, s20, s21 float64
	a1, a2, b0, b1 = a1[:len(a0)], a2[:len(a0)], b0[:len(a0)], b1[:len(a0)]
	for k, x0 := range a0 {
		x1, x2, y0, y1 := a1[k], a2[k], b0[k], b1[k]
		s00, s01 = s00+x0*y0, s01+x0*y1
		s10, s11 = s10+x1*y0, s11+x1*y1
		s20, s21 = s20+x2*y0, s21+x2*y1
	}
	return [6]float64{s00, s01, s10, s11, s20, s21}
}

// boundDot takes the sizes of the terms from the norms of the lines, which spares a second pass.
func boundDot(rule *summation, sum float64, x, y *summary) (float64, float64) {
	if !finite(x.bounds.largest+y.bounds.largest) || math.IsNaN(sum) && (x.kinds.infinitelyScaled() || y.kinds.infinitelyScaled()) {
		return sum, unbounded
	}
	if math.IsInf(sum, 0) && (x.mayCancelInfinity(y) || y.mayCancelInfinity(x) || x.largestFinite*y.largestFinite > rule.largest) {
		return sum, unbounded
	}
	if !finite(sum) {
		return rule.bound(sum, 0, 0, 0)
	}
	inherited := 0.0
	if x.bounds.largest+y.bounds.largest > 0 {
		inherited = x.bounds.dot(y.values) + x.values.dot(y.bounds) + x.bounds.dot(y.bounds)
	}
	return rule.bound(sum, x.values.dot(y.values), inherited, x.grain*y.grain)
}
