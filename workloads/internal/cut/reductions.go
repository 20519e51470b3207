package cut

import (
	"fmt"
)

// reducers give the formula of the terms, the method that folds them, and the formula of the result.
var reducers = map[string][3]string{
	"ReduceSum": {"", "sum"}, "ReduceMean": {"", "mean"}, "ReduceMax": {"", "max"}, "ReduceMin": {"", "min"},
	"ReduceL1": {"abs(%v)", "sum"}, "ReduceSumSquare": {"%v * %[1]v", "sum"}, "ReduceL2": {"%v * %[1]v", "sum", "sqrt(%v)"},
	"ReduceLogSum": {"", "sum", "log(%v)"},
}

func reductionOperators() map[string]func(*call) *value {
	table := map[string]func(*call) *value{
		"Softmax": alongAxis((*call).softmax), "LogSoftmax": alongAxis((*call).logSoftmax),
		"ArgMax": position("max"), "ArgMin": position("min"), "CumSum": (*call).runningSum,
		"ReduceLogSumExp": reduceNode((*call).logSumExp), "ReduceProd": reduceNode((*call).constantProduct),
	}
	for name, r := range reducers {
		table[name] = reduceNode(func(c *call, x *value, axes []int) *value {
			return c.apply(r[2], c.fold(c.apply(r[0], x), r[1], axes))
		})
	}
	return table
}

func (c *call) apply(format string, v *value) *value {
	if format == "" {
		return v
	}
	return c.emit(pointwise, format, v)
}

// fold keeps the folded axes, with extent 1.
func (c *call) fold(x *value, method string, axes []int) *value {
	if len(axes) == 0 {
		return x
	}
	return c.emit(reduction, "%v.%s(axis=%s, keepdims=True)", x, method, axisList(axes))
}

func reduceNode(reduce func(c *call, x *value, axes []int) *value) func(*call) *value {
	return func(c *call) *value {
		x := c.in(0)
		axes := c.axes(c.ints("axes", 1), x.rank())
		if !c.flag("noop_with_empty_axes") && len(axes) == 0 {
			axes = span(0, x.rank())
		}
		return c.dropAxes(c.cast(reduce(c, x, axes), x.dtype), axes)
	}
}

func (c *call) dropAxes(y *value, axes []int) *value {
	if c.int("keepdims", 1) != 0 {
		return y
	}
	return c.reshape(y, without(y.shape, axes))
}

func (c *call) logSumExp(x *value, axes []int) *value {
	top := c.emit(pointwise, "where(abs(%v) < inf, %[1]v, 0)", c.fold(x, "max", axes))
	return c.emit(pointwise, "log(%v) + %v", c.fold(c.emit(pointwise, "exp(%v - %v)", x, top), "sum", axes), top)
}

// constantProduct is there for counting elements from a shape. The language folds no products.
func (c *call) constantProduct(x *value, axes []int) *value {
	if !x.isConstant() || x.count() == 0 || x.count() > 64 {
		c.refuse("it is supported for shapes only")
	}
	for _, axis := range axes {
		whole := x
		x = c.strided(whole, axis, 0, 1, 1)
		for i := int64(1); i < whole.shape[axis]; i++ {
			x = c.emit(pointwise, "%v * %v", x, c.strided(whole, axis, i, 1, 1))
		}
	}
	return x
}

// runningSum is there for positions that follow from a shape. As a kernel it would take quadratic time.
func (c *call) runningSum() *value {
	x := c.in(0)
	if !x.isConstant() {
		c.refuse("it is supported for constants only")
	}
	axis, test := c.axis(c.scalar(1).Int(0), x.rank()), "<"
	if c.flag("reverse") {
		test = ">"
	}
	if !c.flag("exclusive") {
		test += "="
	}
	return c.cast(c.compute(reduction, x.shape, func(index []string) string {
		return over("reduce_sum", "r", x.shape[axis:axis+1], func(r []string) string {
			return fmt.Sprintf("where(%s %s %s, %s, 0)", r[0], test, index[axis], at(x, with(index, axis, r[0])...))
		})
	}), x.dtype)
}

// alongAxis follows the opsets before 13 in taking all axes from the given one on.
func alongAxis(f func(c *call, x *value, axis int) *value) func(*call) *value {
	return func(c *call) *value {
		x := c.in(0)
		if c.opset >= 13 {
			return f(c, x, c.axis(c.int("axis", -1), x.rank()))
		}
		axis := c.axis(c.int("axis", 1), x.rank())
		if axis == x.rank()-1 {
			return f(c, x, axis)
		}
		return c.reshape(f(c, c.asMatrix(x, axis), 1), x.shape)
	}
}

// softmax is spelled the way that the compiler knows attention by.
func (c *call) softmax(x *value, axis int) *value {
	e := c.emit(pointwise, "exp(%v - %v)", x, c.fold(x, "max", []int{axis}))
	y := c.emit(pointwise, "%v / %v", e, c.fold(e, "sum", []int{axis}))
	if y.step != nil {
		y.step.softmax = axis == x.rank()-1
	}
	return y
}

func (c *call) logSoftmax(x *value, axis int) *value {
	shifted := c.emit(pointwise, "%v - %v", x, c.fold(x, "max", []int{axis}))
	return c.emit(pointwise, "%v - log(%v)", shifted, c.fold(c.apply("exp(%v)", shifted), "sum", []int{axis}))
}

// position finds the first or the last place of an extreme, which may be NaN.
func position(extreme string) func(*call) *value {
	return func(c *call) *value {
		x := c.in(0)
		axis := c.axis(c.int("axis", 0), x.rank())
		best, pick, none := c.fold(x, extreme, []int{axis}), "min", x.shape[axis]-1
		if c.flag("select_last_index") {
			pick, none = "max", 0
		}
		places := c.compute(pointwise, x.shape, func(index []string) string {
			element := at(x, index...)
			return fmt.Sprintf("where((%s == %s) | (%[1]s != %[1]s), %[3]s, %d)", element, at(best, with(index, axis, "0")...), index[axis], none)
		})
		return c.dropAxes(c.fold(places, pick, []int{axis}), []int{axis})
	}
}
