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
	along := c.overflowing()
	if along != nil || volume(c.sum.over) > c.longestRun() {
		for _, factor := range c.factors { // a scan would not be known again with its axis shifted
			if err := e.extractTables(factor); err != nil {
				return nil, nil, err
			}
		}
	}
	if along != nil {
		return e.contractInSlabs(c, along)
	}
	axes := slices.Concat(c.batch, c.rows, c.columns)
	result := newTable(c.sum.elem, extents(axes))
	result.prepare(!c.sum.elem.IsFloat())
	var summaries [2][]summary
	for _, part := range (run{c.factors, c.sum.over}).cut(c.longestRun()) {
		var factors [2]*factor
		for i, own := range [2][]*axis{c.rows, c.columns} {
			var err error
			if factors[i], err = e.pack(part.factors[i], slices.Concat(c.batch, own), part.over); err != nil {
				return nil, nil, err
			}
			summaries[i] = joinSummaries(summaries[i], factors[i].summaries)
		}
		if !c.suits(summaries) {
			return nil, nil, nil
		}
		if err := e.addDots(c, factors[0], factors[1], tensor.View[float64](result.Data)); err != nil {
			return nil, nil, err
		}
	}
	return result, axes, e.finishDots(c, summaries, result)
}

// suits reports whether dot products of such lines, in f64, are the sum as it is written.
func (c contraction) suits(lines [2][]summary) bool {
	if c.masked && slices.ContainsFunc(lines[1], func(s summary) bool { return !finite(s.values.total + s.bounds.total) }) {
		return false
	}
	return c.sum.elem.IsFloat() || c.fitsFloats(lines)
}

func (e *evaluation) addDots(c contraction, a, b *factor, sums []float64) error {
	m, n := int64(volume(c.rows)), int64(volume(c.columns))
	down, across := (m+linesPerBlock-1)/linesPerBlock, (n+linesPerBlock-1)/linesPerBlock
	return parallel.Each(e.ctx, int64(volume(c.batch))*down*across, func(block int64) {
		batch, top, left := block/(down*across), block/across%down*linesPerBlock, block%across*linesPerBlock
		bottom, right := min(top+linesPerBlock, m), min(left+linesPerBlock, n)
		// Past the edge, the last line is taken again.
		row := func(i int64) []float64 { return a.line(batch*m + min(i, bottom-1)) }
		column := func(j int64) []float64 { return b.line(batch*n + min(j, right-1)) }
		for j := left; j < right; j += 2 {
			for i := top; i < bottom; i += 3 {
				for k, sum := range dots(row(i), row(i+1), row(i+2), column(j), column(j+1)) {
					if i, j := i+int64(k/2), j+int64(k%2); i < bottom && j < right {
						sums[(batch*m+i)*n+j] += sum
					}
				}
			}
		}
	})
}

// finishDots gives float sums their bounds, and turns the others into integers.
func (e *evaluation) finishDots(c contraction, lines [2][]summary, result *table) error {
	m, n, rule := int64(volume(c.rows)), int64(volume(c.columns)), e.summation(c.sum)
	sums, whole := tensor.View[float64](result.Data), tensor.View[int64](result.Data)
	return parallel.Each(e.ctx, int64(len(lines[0])), func(row int64) {
		for j := range n {
			if at := row*n + j; c.sum.elem.IsFloat() {
				sums[at], result.bounds[at] = boundDot(&rule, sums[at], &lines[0][row], &lines[1][row/m*n+j])
			} else {
				whole[at] = tensor.Wrap(c.sum.elem, int64(sums[at]))
			}
		}
	})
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
