package reference

import (
	"slices"

	"github.com/autotune/autotune/internal/tensor"
)

// maxPacked is the most elements in a packed factor. The windows of a large convolution have more, and taken term by term they would need minutes.
var maxPacked = float64(1 << 26)

// slabLines is enough lines of one factor to pay for packing the other again.
const slabLines = 1 << 13

func (c contraction) mostLines() float64 {
	terms := c.longestRun()
	return min(maxPacked/terms, max(runElements/terms, slabLines))
}

// overflowing is the axis to cut a contraction along, if a factor is too large to pack at once.
func (c contraction) overflowing() *axis {
	lines := c.larger()
	if volume(lines) <= c.mostLines() {
		return nil
	}
	return lines[slices.IndexFunc(lines, func(a *axis) bool { return a.extent > 1 })]
}

// larger is the axes of the lines of the larger factor.
func (c contraction) larger() []*axis {
	if volume(c.rows) > volume(c.columns) {
		return slices.Concat(c.batch, c.rows)
	}
	return slices.Concat(c.batch, c.columns)
}

func (e *evaluation) contractInSlabs(c contraction, along *axis) (*table, []*axis, error) {
	axes := slices.Concat(c.batch, c.rows, c.columns)
	result, inner := newTable(c.sum.elem, extents(axes)), int64(volume(axes[slices.Index(axes, along)+1:]))
	result.prepare(!c.sum.elem.IsFloat())
	thickness := max(int64(c.mostLines()/volume(c.larger())*float64(along.extent)), 1)
	for first := int64(0); first < along.extent; first += thickness {
		part := &axis{min(thickness, along.extent-first)}
		slab, _, err := e.contract(c.within(along, part, first))
		if slab == nil || err != nil {
			return nil, nil, err
		}
		run := part.extent * inner
		for outer := range slab.Len() / run {
			to := (outer*along.extent + first) * inner
			copy(tensor.View[int64](result.Data)[to:][:run], tensor.View[int64](slab.Data)[outer*run:])
			if result.bounds != nil {
				copy(result.bounds[to:][:run], slab.bounds[outer*run:])
			}
		}
	}
	return result, axes, nil
}

// within is c with part in place of an axis, from its place first on.
func (c contraction) within(along, part *axis, first int64) contraction {
	place := shifted(part, first)
	c.factors = [2]*node{c.factors[0].at(along, place), c.factors[1].at(along, place)}
	for _, axes := range []*[]*axis{&c.batch, &c.rows, &c.columns} {
		if at := slices.Index(*axes, along); at >= 0 {
			*axes = slices.Clone(*axes)
			(*axes)[at] = part
		}
	}
	return c
}
