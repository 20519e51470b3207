package randgraph

import (
	"fmt"
	"slices"
	"strings"
)

func (g *generator) typeOf(c category) string {
	switch c {
	case booleans:
		return "boolean"
	case integers:
		return pick(g, "i8", "u8", "i32", "i32", "i64")
	}
	return pick(g, g.floats...)
}

func (g *generator) input(s shape, c category) *value {
	t := g.typeOf(c)
	arguments := []string{t, s.String()}
	if g.chance(0.05) {
		arguments[0] = g.declare("type", "dtype", t)
	}
	overlaps := false
	if len(s) > 0 && g.chance(0.15) {
		var strides shape
		strides, overlaps = g.strides(s)
		arguments = append(arguments, "strides="+strides.String())
	}
	switch {
	case c == integers && t == "u8":
		arguments = append(arguments, pick(g, "range=(0, 9)", "range=(0, 256)"))
	case c == integers:
		arguments = append(arguments, pick(g, "range=(-5, 9)", "range=(-100, 100)"))
	case c == floats && g.chance(0.15):
		arguments = append(arguments, pick(g, "range=(0.5, 2)", "range=(-3, -1)"))
	}
	v := &value{name: g.declare("x", "input", arguments...), shape: s, category: c}
	if !overlaps && len(s) > 0 {
		g.updatable = append(g.updatable, v)
	}
	return v
}

// strides lays s out in any order of axes, with gaps, and now and then with one axis repeated.
func (g *generator) strides(s shape) (strides shape, overlaps bool) {
	strides = make(shape, len(s))
	step := pick(g, one, one, extent{"2", 2})
	for _, axis := range g.rng.Perm(len(s)) {
		if g.chance(0.1) {
			strides[axis], overlaps = extent{"0", 0}, true
			continue
		}
		strides[axis], step = step, step.times(s[axis].plus(pick(g, 0, 0, 1, 3)))
	}
	return strides, overlaps
}

// partner is a tensor of the given category that broadcasts to the shape of x.
func (g *generator) partner(x *value, c category) string {
	var earlier []*value
	for _, v := range g.values {
		if v != x && v.category == c && broadcastsTo(v.shape, x.shape) {
			earlier = append(earlier, v)
		}
	}
	if len(earlier) == 0 || g.chance(0.4) {
		return g.input(g.narrower(x.shape), c).name
	}
	v := pick(g, earlier...)
	v.used = true
	return v.name
}

// operand is a partner, a scalar argument or a number.
func (g *generator) operand(x *value, c category) string {
	number, t := pick(g, "0.125", "0.5", "1.25"), pick(g, "f32", "f32", "f64")
	if c == integers {
		number, t = pick(g, "2", "3", "7"), pick(g, "i32", "i64")
	}
	switch {
	case c == booleans || g.chance(0.7):
		return g.partner(x, c)
	case g.chance(0.5):
		return g.declare("a", "scalar", t, number)
	}
	return number
}

// outputs lists the last value, most others that nothing reads, and a few that something does.
func (g *generator) outputs() {
	last := g.values[len(g.values)-1]
	updated := g.chance(0.2) && g.update(last)
	for _, v := range g.values[min(1, len(g.values)-1):] {
		if v == last && !updated || !v.used && g.chance(0.8) || g.chance(0.1) {
			g.lines = append(g.lines, fmt.Sprintf("output(%q, %s)", g.name("y"), v.name))
		}
	}
}

// update writes an input in place, from last where that fits, and often from its other positions.
func (g *generator) update(last *value) bool {
	if len(g.updatable) == 0 {
		return false
	}
	x := pick(g, g.updatable[0], pick(g, g.updatable...))
	if !g.spend(x.shape.points()) {
		return false
	}
	axis, index := g.rng.IntN(len(x.shape)), indices(len(x.shape))
	moved := fill(pick(g, "Y - 1 - X", "(X + 1) % Y", "maximum(X - 1, 0)"), index[axis], x.shape[axis].text)
	result := pick(g, x.name, x.name,
		compute(x.shape, x.at(replaced(index, axis, moved)...)),
		fmt.Sprintf("%s + %[1]s.sum(axis=%d, keepdims=True)", x.name, axis))
	fits := broadcastsTo(last.shape, x.shape)
	if fits {
		result, last.used = result+" + "+last.name, true
	} else {
		result = "(" + result + ") * 2"
	}
	g.lines = append(g.lines, fmt.Sprintf("output(%q, %s, alias=%s)", g.name("y"), result, x.name))
	return fits
}

func compute(s shape, body string) string {
	return fmt.Sprintf("compute(%s, lambda %s: %s)", s, strings.Join(indices(len(s)), ", "), body)
}

func joinInts(list []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ", ")
}

func permuted(s shape, order []int) shape {
	out := slices.Clone(s)
	for i, from := range order {
		out[i] = s[from]
	}
	return out
}
