// Package randgraph writes random workload files for property tests, so that a failing
// case is a bug report that a person can read and run.
//
// A file is a few declarations and a short chain of steps, each of which takes an earlier
// value and names a new one. Sizes are small and awkward. Functions are kept inside their
// domains and away from poles, so that the reference's tolerances stay tight.
package randgraph

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Limits on the points that are computed, counting those of reduced axes.
const (
	totalWork   = 20_000
	stepWork    = 8_000
	firstTensor = 2_400
)

// Source returns a valid workload file that depends on rng alone.
func Source(rng *rand.Rand) string {
	g := &generator{rng: rng, work: totalWork, counts: map[string]int{}}
	g.floats = pick(g, []string{"f32"}, []string{"f32"}, []string{"f32"}, []string{"f32", "f16", "bf16", "f64"}, []string{"f16"}, []string{"bf16"}, []string{"f64"})
	g.empties = g.chance(0.1)
	g.values = []*value{g.input(g.newShape(), pick(g, floats, floats, floats, floats, floats, integers))}
	wanted := 1 + pick(g, 1, 1, 2, 2, 3, 3, 4, 5, 7)
	for tries := 0; len(g.values) < wanted && tries < 50; tries++ {
		x := g.values[len(g.values)-1]
		if g.chance(0.2) {
			x = pick(g, g.values...)
		}
		if result := pick(g, steps...)(g, x); result != nil {
			x.used, g.values = true, append(g.values, result)
		}
	}
	g.outputs()
	return strings.Join(slices.Concat(g.declarations, g.lines), "\n") + "\n"
}

// step writes a new value made from x, or writes nothing and returns nil where it does not apply.
type step func(g *generator, x *value) *value

// steps has the common kinds more than once.
var steps = []step{
	(*generator).unary, (*generator).unary, (*generator).binary, (*generator).binary, (*generator).binary,
	(*generator).compare, (*generator).choose, (*generator).cast, (*generator).dropout,
	(*generator).reduce, (*generator).reduce, (*generator).reduce, (*generator).normalise, (*generator).normalise,
	(*generator).matmul, (*generator).matmul, (*generator).einsum,
	(*generator).transpose, (*generator).reshape, (*generator).pad,
	(*generator).stencil, (*generator).window, (*generator).remap, (*generator).nested, (*generator).gather,
}

// category is as much of a type as decides which operations apply.
type category uint8

const (
	booleans category = iota
	integers
	floats
)

type value struct {
	name     string
	shape    shape
	category category
	used     bool
}

type generator struct {
	rng     *rand.Rand
	floats  []string // the types of float inputs
	empties bool     // sizes may be 0
	work    int      // what is left of totalWork
	counts  map[string]int

	declarations, lines []string
	sizes               []extent
	values              []*value
	updatable           []*value // inputs whose elements do not overlap
}

func pick[T any](g *generator, choices ...T) T { return choices[g.rng.IntN(len(choices))] }

func (g *generator) chance(p float64) bool { return g.rng.Float64() < p }

func (g *generator) name(stem string) string {
	g.counts[stem]++
	return fmt.Sprint(stem, g.counts[stem])
}

// declare binds a new name to a call of function with that name and the arguments.
func (g *generator) declare(stem, function string, arguments ...string) string {
	name := g.name(stem)
	g.declarations = append(g.declarations, fmt.Sprintf("%s = %s(%q, %s)", name, function, name, strings.Join(arguments, ", ")))
	return name
}

func (g *generator) room() int { return min(g.work, stepWork) }

// spend takes work from the budget, if it has that much.
func (g *generator) spend(work int) bool {
	if work > g.room() {
		return false
	}
	g.work -= work
	return true
}

func (g *generator) define(s shape, c category, format string, args ...any) *value {
	v := &value{name: g.name("t"), shape: s, category: c}
	g.lines = append(g.lines, v.name+" = "+fmt.Sprintf(format, args...))
	return v
}

// fill puts the arguments in place of X, Y and Z.
func fill(template string, arguments ...string) string {
	var pairs []string
	for i, argument := range arguments {
		pairs = append(pairs, "XYZ"[i:i+1], argument)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// float spells v as floats.
func (v *value) float() string {
	if v.category == floats {
		return v.name
	}
	return v.name + ".astype(f32)"
}

// number spells v as something that can be subtracted and multiplied.
func (v *value) number() (string, category) {
	if v.category == booleans {
		return v.name + ".astype(i32)", integers
	}
	return v.name, v.category
}

func (v *value) at(index ...string) string {
	return v.name + "[" + strings.Join(index, ", ") + "]"
}
