package grid

import (
	"slices"
	"strconv"
	"strings"
)

// An EmptyError names rules that together leave no point.
type EmptyError struct {
	Rules  []Rule
	Proven bool // false if the search for a point gave up
}

func (e *EmptyError) Error() string {
	names := make([]string, len(e.Rules))
	for i, rule := range e.Rules {
		names[i] = strconv.Quote(rule.Name)
	}
	subject := "no schedule satisfies"
	if !e.Proven {
		subject = "a long search found no schedule that satisfies"
	}
	if len(names) == 1 {
		return subject + " the constraint " + names[0]
	}
	return subject + " these constraints together: " + strings.Join(names, ", ")
}

// blame drops every rule without which the group is still empty.
func blame(g *group, proven bool) *EmptyError {
	// Each failed search of an unprovable group is slow, so only so many are tried.
	slowSearches := 6
	for _, rule := range g.rules {
		if empty, sure := leavesNothing(g.sizes, []Rule{rule}); empty {
			return &EmptyError{Rules: []Rule{rule}, Proven: sure}
		}
	}
	rules := g.rules
	if near := nearPins(g); near != nil {
		rules, proven = near, true
	}
	for i := len(rules) - 1; i >= 0 && slowSearches > 0; i-- {
		others := slices.Delete(slices.Clone(rules), i, i+1)
		empty, sure := leavesNothing(g.sizes, others)
		if empty && (sure || !proven) {
			rules, proven = others, sure
		}
		if !sure {
			slowSearches--
		}
	}
	return &EmptyError{Rules: rules, Proven: proven}
}

// nearPins is the rules that meet an axis of one position, if those leave nothing, as they mostly do: a search of all takes far longer.
// The rules with the fewest points to judge are tried first.
func nearPins(g *group) []Rule {
	for most := 16.0; most <= 1<<16; most *= 16 {
		rules := slices.DeleteFunc(slices.Clone(g.rules), func(r Rule) bool {
			points, pinned := 1.0, false
			for _, axis := range r.Axes {
				points, pinned = points*float64(g.sizes[axis]), pinned || g.sizes[axis] == 1
			}
			return !pinned || points > most
		})
		if empty, sure := leavesNothing(g.sizes, rules); empty && sure {
			return rules
		}
	}
	return nil
}

func leavesNothing(sizes []int, rules []Rule) (empty, proven bool) {
	for _, part := range split(sizes, rules) {
		if p, proven := part.findPoint(); p == nil {
			return true, proven
		}
	}
	return false, true
}
