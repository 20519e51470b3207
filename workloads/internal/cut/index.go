package cut

import (
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
)

var indexOperators = map[string]func(*call) *value{
	"Slice": (*call).slice, "Pad": (*call).padNode, "Trilu": (*call).triangle, "Resize": (*call).resize, "Upsample": (*call).resize,
	"Concat": func(c *call) *value { return c.concat(c.all(), c.axis(c.int("axis", 1), c.in(0).rank())) },
	"Gather": (*call).gather, "GatherElements": (*call).gatherElements, "GatherND": (*call).gatherND, "RotaryEmbedding": (*call).rotary,
}

// strided views count elements of x along one axis.
func (c *call) strided(x *value, axis int, start, step, count int64) *value {
	if start == 0 && step == 1 && count == x.shape[axis] {
		return x
	}
	return c.compute(view, with(x.shape, axis, count), func(index []string) string {
		return at(x, with(index, axis, affine(index[axis], step, start))...)
	})
}

// listedAxes are the first n axes of x, unless the node lists others.
func (c *call) listedAxes(x *value, input, n int) []int {
	axes := c.axes(c.ints("axes", input), x.rank())
	if len(axes) == 0 {
		axes = span(0, min(n, x.rank()))
	}
	c.need(len(axes) == n, "as many numbers as axes")
	return axes
}

func (c *call) slice() *value {
	x, starts, ends, steps := c.in(0), c.ints("starts", 1), c.ints("ends", 2), c.ints("", 4)
	if len(steps) == 0 {
		steps = ones(len(starts))
	}
	c.need(len(ends) == len(starts) && len(steps) == len(starts) && !slices.Contains(steps, 0), "an end and a step for each start")
	for i, axis := range c.listedAxes(x, 3, len(starts)) {
		n := x.shape[axis]
		step := min(max(steps[i], -n-1), n+1)
		start, end := clampIndex(starts[i], n, 0, n), clampIndex(ends[i], n, 0, n)
		count := ceilDiv(end-start, step)
		if step < 0 {
			start, end = clampIndex(starts[i], n, 0, n-1), clampIndex(ends[i], n, -1, n-1)
			count = ceilDiv(start-end, -step)
		}
		x = c.strided(x, axis, start, step, max(count, 0))
	}
	return x
}

func (c *call) split() (parts []*value) {
	x, lengths := c.in(0), c.ints("split", 1)
	axis, n := c.axis(c.int("axis", 0), x.rank()), int64(len(c.node.Outputs))
	if c.ignore("num_outputs"); len(lengths) == 0 {
		for left := x.shape[axis]; int64(len(lengths)) < n; left -= lengths[len(lengths)-1] {
			lengths = append(lengths, min(left, ceilDiv(x.shape[axis], n)))
		}
	}
	start := int64(0)
	for _, length := range lengths {
		parts, start = append(parts, c.strided(x, axis, start, 1, length)), start+length
	}
	return parts
}

func (c *call) concat(parts []*value, axis int) *value {
	first := parts[0]
	parts = slices.DeleteFunc(slices.Clone(parts), func(v *value) bool { return v.count() == 0 })
	if len(parts) <= 1 {
		return append(parts, first)[0]
	}
	starts := []int64{0}
	for i, part := range parts {
		c.need(part.rank() == parts[0].rank() && axis < part.rank() && slices.Equal(with(part.shape, axis, 0), with(parts[0].shape, axis, 0)), "inputs that differ along one axis")
		starts = append(starts, starts[i]+part.shape[axis])
	}
	return c.compute(gather, with(parts[0].shape, axis, starts[len(parts)]), func(index []string) string {
		var among func(lo, hi int) string
		among = func(lo, hi int) string {
			if middle := (lo + hi) / 2; middle > lo {
				return fmt.Sprintf("where(%s < %d, %s, %s)", index[axis], starts[middle], among(lo, middle), among(middle, hi))
			}
			return at(parts[lo], with(index, axis, affine(index[axis], 1, -starts[lo]))...)
		}
		return among(0, len(parts))
	})
}

func (c *call) padNode() *value {
	x, widths := c.in(0), c.ints("pads", 1)
	mode, fill := c.choice("mode", "constant", "edge", "reflect", "wrap"), "0"
	if c.has(2) {
		fill = literal(c.scalar(2))
	} else if x.dtype.IsFloat() {
		fill = c.float("value", 0)
	}
	before, after := make([]int64, x.rank()), make([]int64, x.rank())
	for i, axis := range c.listedAxes(x, 3, len(widths)/2) {
		lo, hi := widths[i], widths[i+len(widths)/2]
		x = c.strided(x, axis, max(-lo, 0), 1, x.shape[axis]+min(lo, 0)+min(hi, 0))
		before[axis], after[axis] = max(lo, 0), max(hi, 0)
	}
	if mode == "constant" {
		return c.pad(x, before, after, fill)
	}
	return c.extend(x, before, after, mode)
}

// pad pads the last axes of x.
func (c *call) pad(x *value, before, after []int64, fill string) *value {
	if !slices.ContainsFunc(slices.Concat(before, after), func(width int64) bool { return width != 0 }) {
		return x
	}
	pairs := slices.Repeat([]string{"(0, 0)"}, x.rank()-len(before))
	for i := range before {
		pairs = append(pairs, fmt.Sprintf("(%d, %d)", before[i], after[i]))
	}
	if x.dtype == graph.Bool && fill == "0" {
		fill = "False"
	}
	return c.emit(view, "pad(%v, [%s], constant_values=%s)", x, strings.Join(pairs, ", "), fill)
}

// extend pads x with its own elements.
func (c *call) extend(x *value, before, after []int64, mode string) *value {
	shape := slices.Clone(x.shape)
	for axis := range shape {
		shape[axis] += before[axis] + after[axis]
	}
	return c.compute(gather, shape, func(index []string) string {
		index = slices.Clone(index)
		for axis, n := range x.shape {
			switch i := affine(index[axis], 1, -before[axis]); {
			case shape[axis] == n:
			case mode == "wrap":
				index[axis] = fmt.Sprintf("(%s) %% %d", i, n)
			case mode == "edge" || n == 1:
				index[axis] = clamp(i, n)
			default:
				index[axis] = fmt.Sprintf("%d - abs((%s) %% %d - %[1]d)", n-1, i, 2*(n-1))
			}
		}
		return at(x, index...)
	})
}

func clamp(index string, extent int64) string {
	return fmt.Sprintf("minimum(maximum(%s, 0), %d)", index, extent-1)
}

func (c *call) triangle() *value {
	x, diagonal, test := c.ranked(0, 2), int64(0), "<="
	if c.has(1) {
		diagonal = min(max(c.scalar(1).Int(0), -graph.MaxElements), graph.MaxElements)
	}
	if c.int("upper", 1) != 0 {
		test = ">="
	}
	return c.compute(pointwise, x.shape, func(index []string) string {
		row, col := index[x.rank()-2], index[x.rank()-1]
		return fmt.Sprintf("where(%s %s %s, %s, False)", col, test, affine(row, 1, diagonal), at(x, index...))
	})
}

// wrapped spells an index that comes from data, and may count from the end.
func wrapped(index string, extent int64) string {
	return fmt.Sprintf("%s.astype(i64) %% %d", index, extent)
}

func (c *call) gather() *value {
	return c.lookUp(c.in(0), c.in(1), c.axis(c.int("axis", 0), c.in(0).rank()))
}

func (c *call) lookUp(x, indices *value, axis int) *value {
	n, shape := x.shape[axis], slices.Concat(x.shape[:axis], indices.shape, x.shape[axis+1:])
	if indices.isConstant() && indices.count() == 1 {
		return c.reshape(c.strided(x, axis, int64(c.axis(c.data(indices).Int(0), int(n))), 1, 1), shape)
	}
	return c.compute(gather, shape, func(index []string) string {
		end := axis + indices.rank()
		return at(x, slices.Concat(index[:axis], []string{wrapped(at(indices, index[axis:end]...), x.shape[axis])}, index[end:])...)
	}).within(indices, 0, x.shape[axis])
}

func (c *call) gatherElements() *value {
	x, indices := c.in(0), c.in(1)
	c.need(x.rank() == indices.rank(), "indices with as many axes as its data")
	axis := c.axis(c.int("axis", 0), x.rank())
	return c.compute(gather, indices.shape, func(index []string) string {
		return at(x, with(index, axis, wrapped(at(indices, index...), x.shape[axis]))...)
	}).within(indices, 0, x.shape[axis])
}

func (c *call) gatherND() *value {
	x, indices := c.in(0), c.ranked(1, 1)
	batch, lead := c.axis(c.int("batch_dims", 0), indices.rank()), indices.rank()-1
	end := batch + int(indices.shape[lead])
	c.need(batch < end && end <= x.rank(), "no more indices than its data has axes")
	return c.compute(gather, slices.Concat(indices.shape[:lead], x.shape[end:]), func(index []string) string {
		place := slices.Clone(index[:batch])
		for i, extent := range x.shape[batch:end] {
			place = append(place, wrapped(at(indices, append(slices.Clone(index[:lead]), fmt.Sprint(i))...), extent))
		}
		return at(x, append(place, index[lead:]...)...)
	}).within(indices, 0, slices.Min(x.shape[batch:end]))
}
