package cut

import (
	"fmt"
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

var constantOperators = map[string]func(*call) *value{
	"Constant": (*call).constantNode, "ConstantOfShape": (*call).constantOfShape, "Shape": (*call).shapeOf, "Range": (*call).arange,
	"Size": func(c *call) *value { return c.integers(nil, c.shaped(0).count()) },
}

func (c *call) constantNode() *value {
	for name, a := range c.node.Attributes {
		c.need(len(c.node.Attributes) == 1, "one attribute")
		switch c.ignore(name); {
		case name == "value" && a.Tensor != nil:
			return c.stored(a.Tensor)
		case name == "value_int":
			return c.integers(nil, a.Ints...)
		case name == "value_ints":
			return c.integers([]int64{int64(len(a.Ints))}, a.Ints...)
		case name == "value_float" && len(a.Floats) <= 1:
			return c.known(tensor.Of(graph.F32, nil, a.Floats...))
		case name == "value_floats":
			return c.known(tensor.Of(graph.F32, []int64{int64(len(a.Floats))}, a.Floats...))
		}
	}
	c.refuse("kernels lack the type of its output")
	return nil
}

func (c *call) constantOfShape() *value {
	fill := tensor.New(graph.F32)
	if given := c.attribute("value").Tensor; given != nil {
		v := c.stored(given)
		c.need(v.count() == 1, "a single value")
		fill = c.data(v)
	}
	return c.filled(c.ints("", 0), literal(fill), fill.Type)
}

// filled goes by way of an index, which has astype where a number has not.
func (c *call) filled(shape []int64, number string, dtype graph.DType) *value {
	one := c.emit(pointwise, "compute([1], lambda i: where(i == 0, %s, i.astype(%s)))", number, dtype)
	one = c.cast(one, dtype)
	return c.compute(pointwise, shape, func([]string) string { return at(one, "0") })
}

func (c *call) shapeOf() *value {
	shape := c.shaped(0).shape
	rank := int64(len(shape))
	start := clampIndex(c.int("start", 0), rank, 0, rank)
	end := max(start, clampIndex(c.int("end", rank), rank, 0, rank))
	return c.integers([]int64{end - start}, shape[start:end]...)
}

// clampIndex counts a negative index from the end, and keeps it from lo to hi.
func clampIndex(index, extent, lo, hi int64) int64 {
	if index < 0 {
		index += extent
	}
	return min(max(index, lo), hi)
}

func (c *call) arange() *value {
	start, limit, delta := c.scalar(0), c.scalar(1), c.scalar(2)
	count := math.Ceil((limit.Float(0) - start.Float(0)) / delta.Float(0))
	c.need(count <= graph.MaxElements, "a step that reaches its limit")
	c.ignore("stash_type")
	first, stride := c.reshape(c.in(0), nil), c.reshape(c.in(2), nil)
	return c.compute(pointwise, []int64{int64(max(count, 0))}, func(i []string) string {
		return fmt.Sprintf("(%s + %s * %s).astype(%s)", at(first), i[0], at(stride), start.Type)
	})
}
