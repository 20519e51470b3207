package space

import (
	"cmp"
	"slices"
)

// Hypervolume measures a Pareto front: the volume between the points and a reference that bounds
// every objective from above. Larger is better. Points beyond the reference add nothing.
func Hypervolume(points [][]float64, reference []float64) float64 {
	last := len(reference) - 1
	points = slices.Clone(points)
	slices.SortFunc(points, func(a, b []float64) int { return cmp.Compare(a[last], b[last]) })
	// Sweep along the last objective, keeping the front of the others and its cross-section.
	var front [][]float64
	volume, section := 0.0, 0.0
	for _, p := range points {
		rest := p[:last]
		if !noWorse(p, reference) || slices.ContainsFunc(front, func(q []float64) bool { return noWorse(q, rest) }) {
			continue
		}
		front = append(slices.DeleteFunc(front, func(q []float64) bool { return noWorse(rest, q) }), rest)
		grown := 1.0
		if last > 0 {
			grown = Hypervolume(front, reference[:last])
		}
		volume += (grown - section) * (reference[last] - p[last])
		section = grown
	}
	return volume
}

// Front gives the results within the limits that no other beats on every objective, ordered by
// the objectives. Of equal ones it keeps the first.
func Front(results []Result, objectives []string, limits []Limit) []Result {
	type costed struct {
		Result
		costs []float64
	}
	var usable, kept []costed
	for _, r := range results {
		if costs := r.Costs(objectives); costs != nil && r.Within(limits) {
			usable = append(usable, costed{r, costs})
		}
	}
	slices.SortStableFunc(usable, func(a, b costed) int { return slices.Compare(a.costs, b.costs) })
	var front []Result
	for _, r := range usable {
		if !slices.ContainsFunc(kept, func(k costed) bool { return noWorse(k.costs, r.costs) }) {
			kept, front = append(kept, r), append(front, r.Result)
		}
	}
	return front
}

func noWorse(a, b []float64) bool {
	for i := range a {
		if a[i] > b[i] {
			return false
		}
	}
	return true
}
