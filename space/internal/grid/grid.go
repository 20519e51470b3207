// Package grid counts, lists and samples the points of a box that satisfy a set of rules.
//
// It sees no values, only their positions. Axes that share a rule form a group, and groups are
// independent: their counts multiply and they are sampled apart. Within a group the axes are
// ordered so that rules can be judged early, which prunes every walk.
package grid

import (
	"encoding/binary"
	"math/big"
	"math/rand/v2"
	"slices"
)

// A Point holds one position on each axis.
type Point []int

// Key identifies the point in a map.
func (p Point) Key() string { return string(p.AppendKey(make([]byte, 0, 64))) }

// AppendKey is Key for look-ups that should not allocate.
func (p Point) AppendKey(key []byte) []byte {
	for _, position := range p {
		key = binary.AppendUvarint(key, uint64(position))
	}
	return key
}

// With returns a copy of p with one axis moved.
func (p Point) With(axis, position int) Point {
	moved := slices.Clone(p)
	moved[axis] = position
	return moved
}

// A Rule accepts or rejects a point, looking only at the given axes.
type Rule struct {
	Name  string
	Axes  []int
	Holds func(Point) bool
}

// A Grid has at least one valid point. It is safe for concurrent use.
type Grid struct {
	sizes   []int
	rules   []Rule
	rulesOn [][]Rule // by axis
	groups  []*group
	list    *list // instead of groups, if the points were given
}

// New returns the grid with sizes[i] > 0 positions on axis i, or an *EmptyError.
func New(sizes []int, rules []Rule) (*Grid, error) {
	g := &Grid{sizes: sizes, rules: rules, rulesOn: make([][]Rule, len(sizes))}
	for _, rule := range rules {
		if len(rule.Axes) == 0 && !rule.Holds(nil) {
			return nil, &EmptyError{Rules: []Rule{rule}, Proven: true}
		}
		for _, axis := range rule.Axes {
			g.rulesOn[axis] = append(g.rulesOn[axis], rule)
		}
	}
	g.groups = split(sizes, rules)
	for _, part := range g.groups {
		var proven bool
		if part.witness, proven = part.findPoint(); part.witness == nil {
			return nil, blame(part, proven)
		}
	}
	return g, nil
}

// Sizes gives the number of positions on each axis.
func (g *Grid) Sizes() []int { return g.sizes }

// Broken returns the first rule that rejects p, or nil.
func (g *Grid) Broken(p Point) *Rule { return firstBroken(g.rules, p) }

// ValidAt reports whether p satisfies the rules that look at one axis.
func (g *Grid) ValidAt(p Point, axis int) bool { return firstBroken(g.rulesOn[axis], p) == nil }

func firstBroken(rules []Rule, p Point) *Rule {
	for i := range rules {
		if !rules[i].Holds(p) {
			return &rules[i]
		}
	}
	return nil
}

// Count returns the number of valid points, estimated where counting would take long.
func (g *Grid) Count() (n *big.Int, exact bool) {
	if g.list != nil {
		return big.NewInt(int64(len(g.list.points))), true
	}
	n, exact = big.NewInt(1), true
	for _, part := range g.groups {
		count, partExact := part.count()
		n.Mul(n, count)
		exact = exact && partExact
	}
	return n, exact
}

// Sample draws a valid point: uniformly, unless a group is both too large to count and very sparse.
func (g *Grid) Sample(rng *rand.Rand) Point {
	if g.list != nil {
		return slices.Clone(g.list.points[rng.IntN(len(g.list.points))])
	}
	p := make(Point, len(g.sizes))
	for _, part := range g.groups {
		part.sample(p, rng)
	}
	return p
}

// Draw is Sample for a search. The sides of a switch between sets of axes get equal chances, as one may have a billion times the points of another.
func (g *Grid) Draw(rng *rand.Rand) Point {
	p := g.Sample(rng)
	for _, part := range g.groups {
		if part.switched && part.diagram() != nil {
			part.diagram().sampleEitherSide(p, rng)
		}
	}
	return p
}

// Next returns the valid point that follows p, the first one if p is nil, and nil after the last.
func (g *Grid) Next(p Point) Point {
	if g.list != nil {
		return g.list.after(p)
	}
	next := slices.Clone(p)
	restart := 0
	if p == nil {
		next = make(Point, len(g.sizes))
	} else {
		restart = len(g.groups)
		for restart > 0 && !g.groups[restart-1].advance(next) {
			restart--
		}
		if restart == 0 {
			return nil
		}
	}
	for _, part := range g.groups[restart:] {
		part.rewind(next)
	}
	return next
}
