package grid

import "testing"

func TestAGroupHoldsNoRoomForTheRulesOfOthers(t *testing.T) {
	var sizes []int
	var rules []Rule
	for axis := range 100 {
		sizes, rules = append(sizes, 2), append(rules, Rule{Axes: []int{axis}, Holds: func(Point) bool { return true }})
	}
	for _, g := range split(sizes, rules) {
		if len(g.rules) != 1 || cap(g.rules) > 4 {
			t.Fatalf("the group of %v has %d rules, and room for %d", g.axes, len(g.rules), cap(g.rules))
		}
	}
}
