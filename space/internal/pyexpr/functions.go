package pyexpr

import (
	"math"
	"slices"
)

// A function takes between least and most arguments.
type function struct {
	least, most int
	call        func(f *frame, args []Value) Value
}

var functions = map[string]function{
	"range": {1, 3, rangeOf},
	"min":   {1, math.MaxInt, func(f *frame, args []Value) Value { return slices.MinFunc(f.candidates(args), order) }},
	"max":   {1, math.MaxInt, func(f *frame, args []Value) Value { return slices.MaxFunc(f.candidates(args), order) }},
	"pow":   {2, 2, func(f *frame, args []Value) Value { return power(f, args[0], args[1]) }},
	"list":  unary(func(f *frame, v Value) Value { return List(f.visit(v)) }),
	"len":   unary(func(f *frame, v Value) Value { return Int(int64(len(f.visit(v)))) }),
	"any":   unary(func(f *frame, v Value) Value { return Bool(slices.ContainsFunc(f.visit(v), Value.Truth)) }),
	"all":   unary(func(f *frame, v Value) Value { return Bool(!slices.ContainsFunc(f.visit(v), isFalse)) }),
	"sum":   unary(sum),
	"abs":   unary(abs),
	"bool":  unary(func(_ *frame, v Value) Value { return Bool(v.Truth()) }),
	"float": unary(func(_ *frame, v Value) Value { return Float(v.float()) }),
	"log2":  unary(func(_ *frame, v Value) Value { return finite(math.Log2(v.float())) }),
	"sqrt":  unary(func(_ *frame, v Value) Value { return finite(math.Sqrt(v.float())) }),
	"int":   rounding(math.Trunc),
	"round": rounding(math.RoundToEven),
	"floor": rounding(math.Floor),
	"ceil":  rounding(math.Ceil),
}

func unary(call func(*frame, Value) Value) function {
	return function{1, 1, func(f *frame, args []Value) Value { return call(f, args[0]) }}
}

func rounding(round func(float64) float64) function {
	return unary(func(_ *frame, v Value) Value {
		if v.whole() {
			return Int(v.bits)
		}
		x := round(v.float())
		return exactOr(int64(x), x)
	})
}

func isFalse(v Value) bool { return !v.Truth() }

func abs(f *frame, v Value) Value {
	if v.float() < 0 {
		return subtract(f, Int(0), v)
	}
	return v
}

func sum(f *frame, list Value) Value {
	total := Int(0)
	for _, item := range f.visit(list) {
		total = add(f, total, item)
	}
	return total
}

// candidates gives what min and max choose from: their arguments, or the items of the only one.
func (f *frame) candidates(args []Value) []Value {
	if len(args) == 1 {
		args = f.visit(args[0])
	}
	if len(args) == 0 {
		fail("an empty list has no min or max")
	}
	return args
}

func rangeOf(f *frame, args []Value) Value {
	start, stop, step := int64(0), args[0].int(), int64(1)
	if len(args) > 1 {
		start, stop = stop, args[1].int()
	}
	if len(args) > 2 {
		step = args[2].int()
	}
	if step == 0 {
		fail("the step of a range is zero")
	}
	count := int(min(max(math.Ceil((float64(stop)-float64(start))/float64(step)), 0), math.MaxInt32))
	f.spend(count)
	items := make([]Value, count)
	for i := range items {
		items[i] = Int(start + int64(i)*step)
	}
	return List(items)
}
