package grid

import "slices"

// orderAxes is walkOrder, unless a large group is held together by one axis, such as a switch between sets of
// knobs. That one then goes first, and the parts follow one at a time, so that a diagram forgets each before the next.
func orderAxes(sizes, axes []int, rules []Rule) (order []int, switched bool) {
	const manyAxes = 16
	if len(axes) <= manyAxes {
		return walkOrder(sizes, axes, rules), false
	}
	for _, hub := range axes {
		rest, met := without(hub, rules)
		if len(met) < len(axes) {
			continue
		}
		parts := slices.DeleteFunc(connected(len(sizes), rest), func(part []int) bool { return part[0] == hub || !met[part[0]] })
		if len(parts) < 2 {
			continue
		}
		order = []int{hub}
		for _, part := range parts {
			order = append(order, walkOrder(sizes, part, rulesWithin(part, rest))...)
		}
		return order, true
	}
	return walkOrder(sizes, axes, rules), false
}

// without gives the rules with an axis left out, fit only for ordering, and the axes that share a rule with it.
func without(axis int, rules []Rule) (rest []Rule, met map[int]bool) {
	met = map[int]bool{}
	for _, rule := range rules {
		others := slices.DeleteFunc(slices.Clone(rule.Axes), func(a int) bool { return a == axis })
		if len(others) < len(rule.Axes) {
			for _, a := range rule.Axes {
				met[a] = true
			}
		}
		rest = append(rest, Rule{Axes: others})
	}
	return rest, met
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
