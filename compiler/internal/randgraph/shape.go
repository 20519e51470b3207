package randgraph

import (
	"fmt"
	"slices"
	"strings"
)

// extent is an expression over sizes, which can stand as an operand, and its value.
type extent struct {
	text  string
	value int
}

var one = extent{"1", 1}

func (e extent) plus(n int) extent {
	switch {
	case n > 0:
		return extent{fmt.Sprintf("(%s + %d)", e.text, n), e.value + n}
	case n < 0:
		return extent{fmt.Sprintf("(%s - %d)", e.text, -n), e.value + n}
	}
	return e
}

func (e extent) times(other extent) extent {
	switch one {
	case e:
		return other
	case other:
		return e
	}
	return extent{"(" + e.text + " * " + other.text + ")", e.value * other.value}
}

type shape []extent

func (s shape) String() string {
	texts := make([]string, len(s))
	for i, e := range s {
		texts[i] = e.text
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// points counts an empty axis as 1, since reducing it away brings the others back.
func (s shape) points() int {
	n := 1
	for _, e := range s {
		n *= max(e.value, 1)
	}
	return n
}

func (s shape) empty() bool {
	return slices.ContainsFunc(s, func(e extent) bool { return e.value == 0 })
}

// with is s with the given extents in place of one axis.
func (s shape) with(axis int, extents ...extent) shape { return replaced(s, axis, extents...) }

func replaced[S ~[]T, T any](list S, at int, with ...T) S {
	return slices.Concat(list[:at], S(with), list[at+1:])
}

// indices names the axes of a shape of the given rank.
func indices(rank int) []string { return strings.Split("ijklmnop"[:rank], "") }

// awkward has primes, sizes one past a tile, and a few that vectors divide.
var awkward = []int{1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 32, 33, 64, 65, 129, 257, 1031}

// newSize is a size of at most limit, and now and then one that exists.
func (g *generator) newSize(limit int) extent {
	if len(g.sizes) > 0 && g.chance(0.15) {
		if e := pick(g, g.sizes...); e.value <= limit {
			return e
		}
	}
	fitting, _ := slices.BinarySearch(awkward, max(limit, 1)+1)
	n := awkward[max(g.rng.IntN(fitting), g.rng.IntN(fitting))]
	if g.empties && g.chance(0.3) {
		n = 0
	}
	e := extent{g.declare("n", "size", fmt.Sprint(n)), n}
	g.sizes = append(g.sizes, e)
	return e
}

func (g *generator) newShape() shape {
	var s shape
	for left := pick(g, 1, 2, 2, 2, 2, 3, 3, 4); left > 0; left-- {
		s = append(s, g.newSize(firstTensor/s.points()>>(2*(left-1))))
	}
	g.rng.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
	return s
}

// narrower is a shape that broadcasts to s.
func (g *generator) narrower(s shape) shape {
	if g.chance(0.4) {
		return s
	}
	s = slices.Clone(s[g.rng.IntN(len(s)+1)*g.rng.IntN(2):])
	for i := range s {
		if g.chance(0.3) {
			s[i] = one
		}
	}
	return s
}

func broadcastsTo(from, to shape) bool {
	return len(from) <= len(to) && slices.EqualFunc(from, to[len(to)-len(from):], func(a, b extent) bool { return a == b || a == one })
}
