package randgraph

import (
	"fmt"
	"slices"
	"strings"
)

// along is one axis of a tensor, read inside compute.
type along struct {
	*value
	axis   int
	extent extent
	index  string
}

// along picks an axis of x, if x holds numbers and the budget has cost for each of its points.
func (g *generator) along(x *value, cost int) (along, bool) {
	if len(x.shape) == 0 || x.category == booleans || !g.spend(cost*x.shape.points()) {
		return along{}, false
	}
	axis := pick(g, len(x.shape)-1, g.rng.IntN(len(x.shape)))
	return along{x, axis, x.shape[axis], indices(len(x.shape))[axis]}, true
}

// spell puts the index in place of X and the extent in place of Y, and reads the tensor at each @position@.
func (a along) spell(template string) string {
	parts := strings.Split(fill(template, a.index, a.extent.text), "@")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = a.at(replaced(indices(len(a.shape)), a.axis, parts[i])...)
	}
	return strings.Join(parts, "")
}

// resized defines a tensor whose axis has another extent.
func (g *generator) resized(a along, e extent, c category, template string) *value {
	s := a.shape.with(a.axis, e)
	return g.define(s, c, "%s", compute(s, a.spell(template)))
}

func (g *generator) stencil(x *value) *value {
	a, ok := g.along(x, 3)
	if !ok {
		return nil
	}
	if a.extent.value >= 2 && g.chance(0.4) {
		return g.resized(a, a.extent.plus(-2), x.category, "@X@ + 2 * @X + 1@ - @X + 2@")
	}
	return g.resized(a, a.extent, x.category, pick(g,
		"where(X >= 1, @X - 1@, 0) + @X@ + where(X + 1 < Y, @X + 1@, 0)",
		"where(X >= 5, @X - 5@ * @X - 5@, @X@)",
		"where((X > 0) & (X < Y - 1), @X + 1@ - @X - 1@, 1)",
		"@maximum(X - 1, 0)@ - @minimum(X + 2, Y - 1)@"))
}

// window reduces over small boxes that slide along the last two axes: pools and convolutions.
func (g *generator) window(x *value) *value {
	if len(x.shape) == 0 || x.category == booleans {
		return nil
	}
	s, index := slices.Clone(x.shape), indices(len(x.shape))
	var box shape
	var offsets []string
	for axis := max(len(s)-pick(g, 1, 2, 2), 0); axis < len(s); axis++ {
		width, offset := pick(g, 2, 3, 3), "rs"[len(box):len(box)+1]
		if s[axis].value < width {
			return nil
		}
		if g.chance(0.25) {
			s[axis] = extent{fmt.Sprintf("((%s - %d) // 2 + 1)", s[axis].text, width), (s[axis].value-width)/2 + 1}
			index[axis] = "2 * " + index[axis]
		} else {
			s[axis] = s[axis].plus(1 - width)
		}
		index[axis] += " + " + offset
		box, offsets = append(box, extent{fmt.Sprint(width), width}), append(offsets, offset)
	}
	if !g.spend(s.points() * box.points()) {
		return nil
	}
	fold, body := pick(g, "sum", "sum", "max", "min"), x.at(index...)
	if fold == "sum" && g.chance(0.6) {
		body += " * " + g.input(box, x.category).at(offsets...)
	}
	return g.define(s, x.category, "%s", compute(s, fmt.Sprintf("reduce_%s(%s, lambda %s: %s)", fold, box, strings.Join(offsets, ", "), body)))
}

// remap moves elements about, or mixes their positions in.
func (g *generator) remap(x *value) *value {
	a, ok := g.along(x, 2)
	if !ok {
		return nil
	}
	twice := a.extent.times(extent{"2", 2})
	switch g.rng.IntN(6) {
	case 0:
		return g.resized(a, extent{"(" + a.extent.text + " // 2)", a.extent.value / 2}, x.category, "@2 * X@ - @2 * X + 1@")
	case 1:
		return g.resized(a, twice, x.category, pick(g, "@X // 2@", "where(X < Y, @X@, -@X - Y@)"))
	case 2:
		return g.resized(a, a.extent, floats, "@X@ + X / (Y + 1)")
	}
	return g.resized(a, a.extent, x.category, pick(g, "@Y - 1 - X@", "@(X + 3) % Y@", "where(X % 3 == 0, @X@, 1)", "where(i <= X, @X@, 0)", "@X@ - @0@"))
}

// nested has reductions that depend on the position, or stand inside others.
func (g *generator) nested(x *value) *value {
	if len(x.shape) == 0 || x.shape.empty() {
		return nil
	}
	a, ok := g.along(x, 3*slices.MaxFunc(x.shape, func(a, b extent) int { return a.value - b.value }).value)
	if ok {
		return g.resized(a, a.extent, x.category, pick(g,
			"reduce_sum([Y], lambda r: where(r <= X, @r@, 0))",
			"reduce_sum([Y], lambda r: @r@ * @(X + r) % Y@)",
			"reduce_max([Y], lambda r: @r@ - reduce_sum([2], lambda s: @minimum(X + s, Y - 1)@))"))
	}
	if a, ok = g.along(x, 3); !ok {
		return nil
	}
	return g.resized(a, extent{"2", 2}, x.category, pick(g,
		"reduce_sum([Y], lambda r: reduce_max([2], lambda s: @minimum(r + s + X, Y - 1)@))",
		"reduce_min([Y], lambda r: @r@) + X * reduce_sum([Y], lambda r: @r@)"))
}

// gather reads x at positions that an input holds.
func (g *generator) gather(x *value) *value {
	if x.shape.empty() {
		return nil
	}
	a, ok := g.along(x, 0)
	if !ok {
		return nil
	}
	rows := x.shape.with(a.axis).points()
	n := g.newSize(g.room() / 3 / rows)
	if !g.spend(3 * rows * max(n.value, 1)) {
		return nil
	}
	positions := func(s shape) *value {
		return &value{name: g.declare("ids", "input", pick(g, "i32", "i64"), s.String(), fmt.Sprintf("range=(0, %s)", a.extent.text))}
	}
	switch g.rng.IntN(3) {
	case 0:
		return g.resized(a, n, x.category, "@"+positions(shape{n}).at("X")+"@")
	case 1:
		return g.resized(a, n, x.category, "@"+positions(x.shape.with(a.axis, n)).at(indices(len(x.shape))...)+"@")
	}
	return g.resized(a, n, x.category, "reduce_sum([3], lambda r: @"+positions(shape{n, {"3", 3}}).at("X", "r")+"@)")
}
