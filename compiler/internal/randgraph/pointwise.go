package randgraph

var unaries = [...][]string{
	booleans: {"~X"},
	integers: {"-X", "~X", "abs(X)", "power(X, 2)", "X * 3 + 1", "X // 3", "X % 5"},
	floats: {
		"-X", "abs(X)", "exp(minimum(X, 2))", "log(abs(X) + 1)", "sqrt(abs(X) + 0.5)", "rsqrt(X * X + 1)",
		"tanh(X)", "erf(X)", "sigmoid(X)", "sin(X)", "cos(X)", "floor(X * 4)", "maximum(X, 0)",
		"power(X, 2)", "power(abs(X) + 0.5, 0.7)", "X % 0.75", "X // 0.375", "X * sigmoid(X)",
	},
}

var binaries = [...][]string{
	booleans: {"X & Y", "X | Y", "X & ~Y"},
	integers: {"X + Y", "X - Y", "X * Y", "X // Y", "X % Y", "X & Y", "X | Y", "minimum(X, Y)", "maximum(X, Y)"},
	floats: {
		"X + Y", "X + Y", "X - Y", "Y - X", "X * Y", "X * Y", "X * Y + X", "X / (abs(Y) + 0.5)", "Y / (X * X + 1)",
		"minimum(X, Y)", "maximum(X, Y)", "power(abs(X) + 0.5, tanh(Y))",
	},
}

// pointwise is a step whose result has the shape of x. The text is asked for once the step is paid.
func (g *generator) pointwise(x *value, c category, text func() string) *value {
	if !g.spend(x.shape.points()) {
		return nil
	}
	return g.define(x.shape, c, "%s", text())
}

func (g *generator) unary(x *value) *value {
	if x.category == integers && g.chance(0.3) {
		return g.pointwise(x, floats, func() string { return fill(pick(g, "X / 8", "tanh(X)", "X * 0.25"), x.name) })
	}
	return g.pointwise(x, x.category, func() string { return fill(pick(g, unaries[x.category]...), x.name) })
}

func (g *generator) binary(x *value) *value {
	if g.chance(0.15) {
		other := pick(g, booleans, integers, floats)
		return g.pointwise(x, max(x.category, other), func() string { return x.name + pick(g, " + ", " * ") + g.partner(x, other) })
	}
	if len(x.shape) < 3 && x.shape.points()*4 <= g.room() && g.chance(0.15) {
		s := append(shape{g.newSize(g.room() / 2 / x.shape.points())}, x.shape...)
		g.spend(s.points())
		other := g.input(append(shape{s[0]}, shape{one, one}[:len(x.shape)]...), x.category)
		return g.define(s, x.category, "%s", fill(pick(g, binaries[x.category]...), x.name, other.name))
	}
	return g.pointwise(x, x.category, func() string { return fill(pick(g, binaries[x.category]...), x.name, g.operand(x, x.category)) })
}

func (g *generator) comparison(x *value) string {
	if x.category == floats {
		return x.name + pick(g, " < ", " <= ", " > ", " >= ") + g.operand(x, floats)
	}
	return x.name + pick(g, " == ", " != ", " < ", " >= ") + g.operand(x, x.category)
}

func (g *generator) compare(x *value) *value {
	return g.pointwise(x, booleans, func() string { return g.comparison(x) })
}

func (g *generator) choose(x *value) *value {
	if x.category == booleans {
		return g.pointwise(x, floats, func() string { return fill("where(X, Y, Z)", x.name, g.partner(x, floats), g.operand(x, floats)) })
	}
	return g.pointwise(x, x.category, func() string {
		condition := pick(g, g.comparison, func(x *value) string { return g.partner(x, booleans) })(x)
		return fill("where(X, Y, Z)", condition, x.name, g.operand(x, x.category))
	})
}

func (g *generator) cast(x *value) *value {
	c := pick(g, booleans, integers, floats, floats)
	return g.pointwise(x, c, func() string {
		switch {
		case c == floats:
			return x.name + ".astype(" + pick(g, "f16", "bf16", "f32", "f64") + ")"
		case x.category == floats:
			return "floor(" + x.name + " * 5).astype(" + g.typeOf(c) + ")"
		}
		return x.name + ".astype(" + g.typeOf(c) + ")"
	})
}

func (g *generator) dropout(x *value) *value {
	return g.pointwise(x, floats, func() string {
		return fill(pick(g, "where(rand(X.shape) < 0.25, 0.0, X / 0.75)", "X + rand(Y)"), x.name, g.narrower(x.shape).String())
	})
}
