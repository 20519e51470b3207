package grid

import (
	"math/big"
	"slices"
	"sync"
)

// A group is a set of axes that rules tie together, in the order in which walks assign them.
type group struct {
	sizes   []int // of the whole grid
	axes    []int
	rules   []Rule
	decided [][]Rule // decided[depth] can be judged once axes[:depth+1] are assigned
	witness Point    // some valid point
	diagram func() *diagram
	count   func() (*big.Int, bool)
}

// split divides the axes into independent groups.
func split(sizes []int, rules []Rule) []*group {
	label := make([]int, len(sizes))
	for axis := range label {
		label[axis] = axis
	}
	for _, rule := range rules {
		for _, axis := range rule.Axes {
			relabel(label, label[axis], label[rule.Axes[0]])
		}
	}
	var groups []*group
	for first := range sizes {
		if slices.Index(label, label[first]) != first {
			continue
		}
		var axes []int
		for axis := range sizes {
			if label[axis] == label[first] {
				axes = append(axes, axis)
			}
		}
		own := slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool {
			return len(r.Axes) == 0 || label[r.Axes[0]] != label[first]
		})
		groups = append(groups, newGroup(sizes, axes, own))
	}
	return groups
}

func relabel(label []int, from, to int) {
	for i := range label {
		if label[i] == from {
			label[i] = to
		}
	}
}

func newGroup(sizes, axes []int, rules []Rule) *group {
	g := &group{sizes: sizes, axes: walkOrder(sizes, axes, rules), rules: rules, decided: make([][]Rule, len(axes))}
	for _, rule := range rules {
		depth := g.lastDepth(rule)
		g.decided[depth] = append(g.decided[depth], rule)
	}
	g.diagram = sync.OnceValue(g.buildDiagram)
	g.count = sync.OnceValues(g.countPoints)
	return g
}

func (g *group) lastDepth(rule Rule) int {
	depth := len(g.axes) - 1
	for !slices.Contains(rule.Axes, g.axes[depth]) {
		depth--
	}
	return depth
}

// walkOrder repeatedly takes the axes of the rule that is cheapest to decide next, preferring
// rules that are already begun so that few assigned axes still matter at any depth.
func walkOrder(sizes, axes []int, rules []Rule) []int {
	var order []int
	placed := make([]bool, len(sizes))
	place := func(axes []int) {
		for _, axis := range axes {
			if !placed[axis] {
				placed[axis] = true
				order = append(order, axis)
			}
		}
	}
	for {
		var next []int
		var least float64
		for _, rule := range rules {
			if cost, open := decisionCost(rule, sizes, placed); open && (next == nil || cost < least) {
				next, least = rule.Axes, cost
			}
		}
		if next == nil {
			place(axes)
			return order
		}
		place(next)
	}
}

func decisionCost(rule Rule, sizes []int, placed []bool) (cost float64, open bool) {
	const notBegunPenalty = 16
	cost, begun := 1.0, false
	for _, axis := range rule.Axes {
		if placed[axis] {
			begun = true
		} else {
			cost, open = cost*float64(sizes[axis]), true
		}
	}
	if !begun {
		cost *= notBegunPenalty
	}
	return cost, open
}

// fits reports whether p passes the rules that become decidable at this depth.
func (g *group) fits(p Point, depth int) bool { return firstBroken(g.decided[depth], p) == nil }
