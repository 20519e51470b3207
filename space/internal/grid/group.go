package grid

import (
	"math/big"
	"slices"
	"sync"
)

// A group is a set of axes that rules tie together, in the order in which walks assign them.
type group struct {
	sizes    []int // of the whole grid
	axes     []int
	rules    []Rule
	decided  [][]Rule // decided[depth] can be judged once axes[:depth+1] are assigned
	switched bool     // the first axis chooses between sets of the others
	witness  Point    // some valid point
	diagram  func() *diagram
	count    func() (*big.Int, bool)
}

// split divides the axes into independent groups.
func split(sizes []int, rules []Rule) (groups []*group) {
	for _, axes := range connected(len(sizes), rules) {
		groups = append(groups, newGroup(sizes, axes, rulesWithin(axes, rules)))
	}
	return groups
}

// connected lists the sets of axes that rules tie together.
func connected(count int, rules []Rule) (sets [][]int) {
	label := make([]int, count)
	for axis := range label {
		label[axis] = axis
	}
	for _, rule := range rules {
		for _, axis := range rule.Axes {
			relabel(label, label[axis], label[rule.Axes[0]])
		}
	}
	for first := range label {
		if slices.Index(label, label[first]) != first {
			continue
		}
		var axes []int
		for axis := range label {
			if label[axis] == label[first] {
				axes = append(axes, axis)
			}
		}
		sets = append(sets, axes)
	}
	return sets
}

// rulesWithin copies no others, as each of a thousand groups would hold on to room for all.
func rulesWithin(set []int, rules []Rule) (within []Rule) {
	for _, r := range rules {
		if len(r.Axes) > 0 && slices.Contains(set, r.Axes[0]) {
			within = append(within, r)
		}
	}
	return within
}

func relabel(label []int, from, to int) {
	for i := range label {
		if label[i] == from {
			label[i] = to
		}
	}
}

func newGroup(sizes, axes []int, rules []Rule) *group {
	g := &group{sizes: sizes, rules: rules, decided: make([][]Rule, len(axes))}
	g.axes, g.switched = orderAxes(sizes, axes, rules)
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

// fits reports whether p passes the rules that become decidable at this depth.
func (g *group) fits(p Point, depth int) bool { return firstBroken(g.decided[depth], p) == nil }
