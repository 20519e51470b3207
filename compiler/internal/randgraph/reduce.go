package randgraph

import (
	"fmt"
	"slices"
	"strings"
)

// axes picks what to reduce x over. It gives the argument that says so, and the shapes that go and stay.
func (g *generator) axes(x *value, keep bool) (argument string, gone, kept shape) {
	rank := len(x.shape)
	chosen := pick(g, []int{rank - 1}, []int{rank - 1}, []int{0}, g.rng.Perm(rank)[:1+g.rng.IntN(rank)])
	for axis, e := range x.shape {
		if !slices.Contains(chosen, axis) {
			kept = append(kept, e)
		} else if gone = append(gone, e); keep {
			kept = append(kept, one)
		}
	}
	var arguments []string
	switch {
	case len(chosen) == rank:
	case len(chosen) > 1:
		arguments = []string{"axis=(" + joinInts(chosen) + ")"}
	default:
		arguments = []string{fmt.Sprint("axis=", chosen[0]-pick(g, 0, rank))}
	}
	if keep {
		arguments = append(arguments, "keepdims=True")
	}
	return strings.Join(arguments, ", "), gone, kept
}

func (g *generator) reduce(x *value) *value {
	if len(x.shape) == 0 || !g.spend(x.shape.points()) {
		return nil
	}
	argument, gone, kept := g.axes(x, g.chance(0.35))
	switch method := pick(g, "sum", "sum", "sum", "max", "min", "mean", "var"); {
	case gone.empty() || method == "sum":
		return g.define(kept, max(x.category, integers), "%s.sum(%s)", x.name, argument)
	case method == "mean" || method == "var":
		return g.define(kept, floats, "%s.%s(%s)", x.float(), method, argument)
	default:
		return g.define(kept, x.category, "%s.%s(%s)", x.name, method, argument)
	}
}

var normalisations = []string{
	"exp(X - X.max(Y)) / exp(X - X.max(Y)).sum(Y)",
	"X - X.max(Y) - log(exp(X - X.max(Y)).sum(Y))",
	"(X - X.mean(Y)) * rsqrt(X.var(Y) + 0.01)",
	"X * rsqrt((X * X).mean(Y) + 0.01)",
	"(X - X.min(Y)) / (X.max(Y) - X.min(Y) + 1)",
	"X / (abs(X).sum(Y) + 1)",
	"X - X.mean(Y)",
}

func (g *generator) normalise(x *value) *value {
	if len(x.shape) == 0 || !g.spend(3*x.shape.points()) {
		return nil
	}
	argument, gone, _ := g.axes(x, true)
	if x.category != floats {
		x = g.define(x.shape, floats, "%s / 8", x.name)
	}
	switch {
	case gone.empty():
		return g.define(x.shape, floats, "%s - %[1]s.sum(%s)", x.name, argument)
	case g.chance(0.25): // as people write a softmax, with the exponentials shared
		e := g.define(x.shape, floats, "exp(%s - %[1]s.max(%s))", x.name, argument)
		return g.define(x.shape, floats, "%s / %[1]s.sum(%s)", e.name, argument)
	}
	return g.define(x.shape, floats, "%s", fill(pick(g, normalisations...), x.name, argument))
}

// newAxis pays for a contraction of x and gives the extent that it adds.
func (g *generator) newAxis(x *value) (extent, bool) {
	if len(x.shape) == 0 || x.shape.points() > g.room() {
		return extent{}, false
	}
	n := g.newSize(g.room() / x.shape.points())
	return n, g.spend(x.shape.points() * max(n.value, 1))
}

func (g *generator) matmul(x *value) *value {
	n, ok := g.newAxis(x)
	if !ok {
		return nil
	}
	a, c := x.number()
	last := len(x.shape) - 1
	k, batch := x.shape[last], g.narrower(x.shape[:max(last-1, 0)])
	switch form := g.rng.IntN(8); {
	case form == 0:
		return g.define(x.shape[:last], c, "matmul(%s, %s)", a, g.input(shape{k}, c).name)
	case form == 1:
		return g.define(x.shape.with(last, n), c, "matmul(%s, %s.T)", a, g.input(shape{n, k}, c).name)
	case form == 2 && last > 0:
		return g.define(x.shape.with(last-1, n), c, "matmul(%s, %s)", g.input(shape{n, x.shape[last-1]}, c).name, a)
	}
	product := g.define(x.shape.with(last, n), c, "matmul(%s, %s)", a, g.input(slices.Concat(batch, shape{k, n}), c).name)
	if g.chance(0.3) {
		return g.define(product.shape, c, "maximum(%s + %s, 0)", product.name, g.input(shape{n}, c).name)
	}
	return product
}

// einsum gives each axis of x a role: x's alone, a batch, contracted, or summed within x.
func (g *generator) einsum(x *value) *value {
	n, ok := g.newAxis(x)
	if !ok {
		return nil
	}
	letters, extents := append(indices(len(x.shape)), "z"), append(slices.Clone(x.shape), n)
	other, result := []int{len(x.shape)}, []int{len(x.shape)}
	for axis := range x.shape {
		role := pick(g, "own", "own", "own", "batch", "contracted", "contracted", "contracted", "summed")
		if role == "batch" || role == "contracted" {
			other = append(other, axis)
		}
		if (role == "own" || role == "batch") && len(result) < maxRank {
			result = append(result, axis)
		}
	}
	term := func(axes []int) (text string, s shape) {
		for _, i := range g.rng.Perm(len(axes)) {
			text, s = text+letters[axes[i]], append(s, extents[axes[i]])
		}
		return text, s
	}
	otherText, otherShape := term(other)
	resultText, resultShape := term(result)
	a, c := x.number()
	return g.define(resultShape, c, `einsum("%s,%s->%s", %s, %s)`, strings.Join(indices(len(x.shape)), ""), otherText, resultText, a, g.input(otherShape, c).name)
}
