package cut

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

var normOperators = map[string]func(*call) *value{
	"BatchNormalization": (*call).batchNorm, "InstanceNormalization": (*call).instanceNorm, "GroupNormalization": (*call).groupNorm,
	"RMSNormalization": (*call).rmsNorm, "LpNormalization": (*call).lpNorm, "LRN": (*call).localResponse,
}

// inverseRoot is 1 / sqrt(mean(x * x) + epsilon).
func (c *call) inverseRoot(x *value, axes []int) *value {
	c.ignore("stash_type") // 16-bit arithmetic runs in f32 anyway
	return c.emit(pointwise, "rsqrt(%v + %s)", c.fold(c.apply("%v * %[1]v", x), "mean", axes), c.float("epsilon", 1e-5))
}

func (c *call) standardize(x *value, axes []int) (y, mean, inverseDeviation *value) {
	mean = c.fold(x, "mean", axes)
	centred := c.emit(pointwise, "%v - %v", x, mean)
	inverseDeviation = c.inverseRoot(centred, axes)
	return c.emit(pointwise, "%v * %v", centred, inverseDeviation), mean, inverseDeviation
}

func (c *call) lastAxes(x *value) []int { return span(c.axis(c.int("axis", -1), x.rank()), x.rank()) }

func (c *call) layerNorm() []*value {
	y, mean, inverseDeviation := c.standardize(c.in(0), c.lastAxes(c.in(0)))
	if y = c.emit(pointwise, "%v * %v", y, c.in(1)); c.has(2) {
		y = c.emit(pointwise, "%v + %v", y, c.in(2))
	}
	return []*value{y, c.cast(mean, graph.F32), c.cast(inverseDeviation, graph.F32)}
}

func (c *call) rmsNorm() *value {
	x := c.in(0)
	return c.cast(c.emit(pointwise, "%v * %v * %v", x, c.inverseRoot(x, c.lastAxes(x)), c.in(1)), c.in(1).dtype)
}

func (c *call) instanceNorm() *value {
	x := c.ranked(0, 3)
	y, _, _ := c.standardize(x, span(2, x.rank()))
	return c.emit(pointwise, "%v * %v + %v", y, c.perChannel(c.in(1), x), c.perChannel(c.in(2), x))
}

// groupNorm has a gain for each channel or, in opset 18, for each group.
func (c *call) groupNorm() *value {
	x, groups := c.ranked(0, 2), c.int("num_groups", 0)
	c.need(groups > 0, "a number of groups")
	y, _, _ := c.standardize(c.reshape(x, []int64{x.shape[0], groups, x.shape[1] / groups, tensor.Count(x.shape[2:])}), []int{2, 3})
	shape := []int64{groups, c.in(1).count() / groups, 1}
	return c.reshape(c.emit(pointwise, "%v * %v + %v", y, c.reshape(c.in(1), shape), c.reshape(c.in(2), shape)), x.shape)
}

// batchNorm works its statistics into one gain and one bias, which are constants in a trained model.
func (c *call) batchNorm() *value {
	c.ignore("momentum")
	if c.flag("training_mode") || c.opset < 7 && !c.flag("is_test") || c.int("spatial", 1) != 1 {
		c.refuse("training mode is not supported")
	}
	x := c.ranked(0, 2)
	gain := c.emit(pointwise, "%v * rsqrt(%v + %s)", c.in(1), c.in(4), c.float("epsilon", 1e-5)).within(c.in(4), 0.5, 2)
	bias := c.emit(pointwise, "%v - %v * %v", c.in(2), c.in(3), gain)
	return c.cast(c.emit(pointwise, "%v * %v + %v", x, c.perChannel(gain, x), c.perChannel(bias, x)), x.dtype)
}

func (c *call) lpNorm() *value {
	x, p := c.in(0), c.int("p", 2)
	c.need(p == 1 || p == 2, "a p of 1 or 2")
	r := reducers[fmt.Sprint("ReduceL", p)]
	norm := c.apply(r[2], c.fold(c.apply(r[0], x), r[1], []int{c.axis(c.int("axis", -1), x.rank())}))
	return c.emit(pointwise, "where(%v == 0, 0, %v / %[1]v)", norm, x)
}

func (c *call) localResponse() *value {
	x, size := c.ranked(0, 2), c.int("size", 0)
	c.need(size > 0, "a size")
	none := slices.Repeat([]int64{0}, x.rank())
	padded := c.pad(x, with(none, 1, (size-1)/2), with(none, 1, size/2), "0")
	squares := c.compute(reduction, x.shape, func(index []string) string {
		return over("reduce_sum", "r", []int64{size}, func(r []string) string {
			return fmt.Sprintf("power(%s, 2)", at(padded, with(index, 1, index[1]+" + "+r[0])...))
		})
	})
	return c.emit(pointwise, "%v / power(%s + %s / %d * %v, %s)", x, c.float("bias", 1), c.float("alpha", 1e-4), size, squares, c.float("beta", 0.75))
}
