package cut

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/internal/tensor"
)

var layoutOperators = map[string]func(*call) *value{
	"Reshape": (*call).reshapeNode, "Flatten": (*call).flatten, "Squeeze": (*call).squeeze, "Unsqueeze": (*call).unsqueeze,
	"Transpose": (*call).transposeNode, "Expand": (*call).expand, "Tile": (*call).tile,
	"DepthToSpace": (*call).depthToSpace, "SpaceToDepth": (*call).spaceToDepth,
}

func withoutOnes(shape []int64) []int64 {
	return slices.DeleteFunc(slices.Clone(shape), func(extent int64) bool { return extent == 1 })
}

func (c *call) reshape(v *value, shape []int64) *value {
	if !fits(shape) || tensor.Count(shape) != v.count() {
		panic(stop{refusal{fmt.Sprintf("shape %s cannot be reshaped to %s", list(v.shape), list(shape)), true}})
	}
	// Exporters wrap products in reshapes that undo each other, and would hide an epilogue.
	if v = v.behind(alias); slices.Equal(v.shape, shape) {
		return v
	}
	return c.emit(alias, "%v.reshape(%s)", v, list(shape)).alignedIf(slices.Equal(withoutOnes(v.shape), withoutOnes(shape)))
}

func (v *value) alignedIf(aligned bool) *value {
	if v.step != nil {
		v.step.aligned = aligned
	}
	return v
}

func (c *call) transpose(v *value, order ...int) *value {
	c.need(len(order) == v.rank(), "an order of all its axes")
	var shape []int64
	for _, axis := range order {
		shape = append(shape, v.shape[axis])
	}
	if slices.IsSorted(slices.DeleteFunc(slices.Clone(order), func(axis int) bool { return v.shape[axis] == 1 })) {
		return c.reshape(v, shape)
	}
	return c.emit(view, "%v.transpose(%s)", v, axisList(order)).alignedIf(true)
}

// perChannel shapes a vector to broadcast along axis 1 of x.
func (c *call) perChannel(vector, x *value) *value {
	return c.reshape(vector, slices.Concat([]int64{vector.count()}, ones(x.rank()-2)))
}

func (c *call) reshapeNode() *value {
	x, shape := c.in(0), slices.Clone(c.ints("shape", 1))
	keepZeros := c.flag("allowzero")
	for axis, extent := range shape {
		if extent == 0 && !keepZeros && axis < x.rank() {
			shape[axis] = x.shape[axis]
		}
	}
	if open := slices.Index(shape, -1); open >= 0 {
		if rest := tensor.Count(with(shape, open, 1)); rest > 0 && x.count()%rest == 0 {
			shape[open] = x.count() / rest
		}
	}
	return c.reshape(x, shape)
}

func (c *call) flatten() *value {
	x := c.in(0)
	if axis := c.int("axis", 1); axis != int64(x.rank()) {
		return c.asMatrix(x, c.axis(axis, x.rank()))
	}
	return c.asMatrix(x, x.rank())
}

func (c *call) asMatrix(x *value, axis int) *value {
	return c.reshape(x, []int64{tensor.Count(x.shape[:axis]), tensor.Count(x.shape[axis:])})
}

func (c *call) squeeze() *value {
	x := c.in(0)
	axes := c.axes(c.ints("axes", 1), x.rank())
	if len(axes) == 0 {
		return c.reshape(x, withoutOnes(x.shape))
	}
	return c.reshape(x, without(x.shape, axes))
}

func without(shape []int64, axes []int) (rest []int64) {
	for axis, extent := range shape {
		if !slices.Contains(axes, axis) {
			rest = append(rest, extent)
		}
	}
	return rest
}

func (c *call) unsqueeze() *value {
	x, given := c.in(0), c.ints("axes", 1)
	shape := slices.Clone(x.shape)
	for _, axis := range slices.Sorted(slices.Values(c.axes(given, x.rank()+len(given)))) {
		shape = slices.Insert(shape, axis, 1)
	}
	return c.reshape(x, shape)
}

func (c *call) transposeNode() *value {
	x := c.in(0)
	order := c.axes(c.attribute("perm").Ints, x.rank())
	if len(order) == 0 {
		order = span(0, x.rank())
		slices.Reverse(order)
	}
	return c.transpose(x, order...)
}

func (c *call) expand() *value {
	x, shape := c.in(0), c.ints("", 1)
	shape = slices.Concat(ones(max(x.rank()-len(shape), 0)), shape)
	added := len(shape) - x.rank()
	for axis, extent := range x.shape {
		if extent != 1 {
			c.need(shape[added+axis] == 1 || shape[added+axis] == extent, "a shape that its input broadcasts to")
			shape[added+axis] = extent
		}
	}
	return c.repeat(x, shape)
}

func (c *call) tile() *value {
	x, repeats := c.in(0), c.ints("", 1)
	c.need(len(repeats) == x.rank() && fits(repeats), "a count for each axis")
	for axis := range repeats {
		repeats[axis] *= x.shape[axis]
	}
	return c.repeat(x, repeats)
}

// repeat fills shape with copies of x.
func (c *call) repeat(x *value, shape []int64) *value {
	added := len(shape) - x.rank()
	if slices.Equal(shape, slices.Concat(ones(added), x.shape)) {
		return c.reshape(x, shape)
	}
	return c.compute(view, shape, func(index []string) string {
		index = slices.Clone(index[added:])
		for axis, extent := range x.shape {
			if extent == 1 {
				index[axis] = "0"
			} else if extent != shape[added+axis] {
				index[axis] += fmt.Sprintf(" %% %d", extent)
			}
		}
		return at(x, index...)
	})
}

func (c *call) image() (x *value, batch, channels, rows, cols, block int64) {
	x, block = c.in(0), c.int("blocksize", 0)
	c.need(x.rank() == 4 && block > 0 && block < 1<<24, "four axes and a block size")
	return x, x.shape[0], x.shape[1], x.shape[2], x.shape[3], block
}

func (c *call) depthToSpace() *value {
	x, batch, channels, rows, cols, block := c.image()
	depth := channels / (block * block)
	if c.choice("mode", "DCR", "CRD") == "DCR" {
		x = c.transpose(c.reshape(x, []int64{batch, block, block, depth, rows, cols}), 0, 3, 4, 1, 5, 2)
	} else {
		x = c.transpose(c.reshape(x, []int64{batch, depth, block, block, rows, cols}), 0, 1, 4, 2, 5, 3)
	}
	return c.reshape(x, []int64{batch, depth, rows * block, cols * block})
}

func (c *call) spaceToDepth() *value {
	x, batch, channels, rows, cols, block := c.image()
	x = c.transpose(c.reshape(x, []int64{batch, channels, rows / block, block, cols / block, block}), 0, 3, 5, 1, 2, 4)
	return c.reshape(x, []int64{batch, channels * block * block, rows / block, cols / block})
}
