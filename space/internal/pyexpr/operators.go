package pyexpr

import (
	"math"
	"slices"
)

type operator func(f *frame, a, b Value) Value

var operators = map[string]operator{
	"+": add, "-": subtract, "*": multiply, "/": divide, "//": floorDivide, "%": modulo, "**": power,
	"&":  func(_ *frame, a, b Value) Value { return Int(a.int() & b.int()) },
	"|":  func(_ *frame, a, b Value) Value { return Int(a.int() | b.int()) },
	"^":  func(_ *frame, a, b Value) Value { return Int(a.int() ^ b.int()) },
	"<<": func(f *frame, a, b Value) Value { return multiply(f, Int(a.int()), power(f, Int(2), Int(shift(b)))) },
	">>": func(_ *frame, a, b Value) Value { return Int(a.int() >> shift(b)) },
	"[]": index,
}

var comparisons = map[string]func(f *frame, a, b Value) bool{
	"==":     (*frame).equal,
	"!=":     func(f *frame, a, b Value) bool { return !f.equal(a, b) },
	"<":      func(_ *frame, a, b Value) bool { return order(a, b) < 0 },
	"<=":     func(_ *frame, a, b Value) bool { return order(a, b) <= 0 },
	">":      func(_ *frame, a, b Value) bool { return order(a, b) > 0 },
	">=":     func(_ *frame, a, b Value) bool { return order(a, b) >= 0 },
	"in":     member,
	"not in": func(f *frame, a, b Value) bool { return !member(f, a, b) },
}

// exactOr returns an integer result unless its floating-point twin shows that it may have overflowed.
func exactOr(exact int64, approximate float64) Value {
	const safe = 0x1.fffffffp62
	if math.Abs(approximate) < safe {
		return Int(exact)
	}
	return finite(approximate)
}

func finite(x float64) Value {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		fail("a result is too large or not a real number")
	}
	return Float(x)
}

func add(f *frame, a, b Value) Value {
	switch {
	case a.whole() && b.whole():
		return exactOr(a.bits+b.bits, float64(a.bits)+float64(b.bits))
	case a.kind == listKind:
		return List(slices.Concat(f.visit(a), f.visit(b)))
	default:
		return finite(a.float() + b.float())
	}
}

func subtract(_ *frame, a, b Value) Value {
	if a.whole() && b.whole() {
		return exactOr(a.bits-b.bits, float64(a.bits)-float64(b.bits))
	}
	return finite(a.float() - b.float())
}

func multiply(f *frame, a, b Value) Value {
	switch {
	case a.whole() && b.whole():
		return exactOr(a.bits*b.bits, float64(a.bits)*float64(b.bits))
	case a.kind == listKind:
		times := int(min(max(b.int(), 0), math.MaxInt32))
		f.spend(times * len(a.items))
		return List(slices.Repeat(a.items, times))
	case b.kind == listKind:
		return multiply(f, b, a)
	default:
		return finite(a.float() * b.float())
	}
}

func divisor(v Value) float64 {
	if v.float() == 0 {
		panic(failure{ErrDivisionByZero})
	}
	return v.float()
}

func divide(_ *frame, a, b Value) Value { return finite(a.float() / divisor(b)) }

func floorDivide(f *frame, a, b Value) Value {
	exact := subtract(f, a, modulo(f, a, b))
	if exact.whole() {
		return Int(exact.bits / b.bits)
	}
	return finite(math.Round(exact.float() / b.float()))
}

// modulo takes the sign of the divisor.
func modulo(_ *frame, a, b Value) Value {
	d := divisor(b)
	if a.whole() && b.whole() {
		r := a.bits % b.bits
		if r != 0 && (r < 0) != (d < 0) {
			r += b.bits
		}
		return Int(r)
	}
	r := math.Mod(a.float(), d)
	if r != 0 && (r < 0) != (d < 0) {
		r += d
	}
	return Float(r)
}

func power(_ *frame, a, b Value) Value {
	if b.float() < 0 {
		divisor(a)
	}
	approximate := math.Pow(a.float(), b.float())
	if !a.whole() || !b.whole() || b.bits < 0 {
		return finite(approximate)
	}
	exact := int64(1)
	for base, exponent := a.bits, b.bits; exponent > 0; base, exponent = base*base, exponent>>1 {
		if exponent&1 == 1 {
			exact *= base
		}
	}
	return exactOr(exact, approximate)
}

func shift(v Value) int64 {
	if v.int() < 0 {
		fail("a shift count is negative")
	}
	return v.bits
}

func index(_ *frame, list, position Value) Value {
	if list.kind != listKind {
		fail("a value of type %s cannot be indexed", list.kind)
	}
	i, n := position.int(), int64(len(list.items))
	if i < -n || i >= n {
		fail("index %d is outside a list of %d", i, n)
	}
	return list.items[(i+n)%n]
}

func member(f *frame, item, list Value) bool {
	return slices.ContainsFunc(f.visit(list), func(other Value) bool { return f.equal(item, other) })
}
