package grid

import "slices"

// A list holds the valid points of a grid that was given them outright.
type list struct {
	points []Point
	index  map[string]int
}

// Of returns the grid whose valid points are those given, at least one. Any other breaks the named rule.
func Of(sizes []int, points []Point, ruleName string) *Grid {
	l := &list{index: make(map[string]int, len(points))}
	for _, p := range points {
		if !l.has(p) {
			l.index[p.Key()] = len(l.points)
			l.points = append(l.points, p)
		}
	}
	rules := []Rule{{Name: ruleName, Holds: l.has}}
	g := &Grid{sizes: sizes, rules: rules, list: l}
	for axis := range sizes {
		rules[0].Axes = append(rules[0].Axes, axis)
		g.rulesOn = append(g.rulesOn, rules)
	}
	return g
}

func (l *list) has(p Point) bool {
	_, listed := l.index[string(p.AppendKey(make([]byte, 0, 64)))]
	return listed
}

func (l *list) after(p Point) Point {
	next := 0
	if p != nil {
		next = l.index[p.Key()] + 1
	}
	if next == len(l.points) {
		return nil
	}
	return slices.Clone(l.points[next])
}
