package space

import (
	"math"
	"slices"

	"github.com/autotune/autotune/space/internal/grid"
	"github.com/autotune/autotune/space/internal/search"
)

// problem restates a search in positions, which is all that the strategies see.
func (s *Space) problem(options Options) search.Problem {
	problem := search.Problem{Grid: s.grid}
	for _, knob := range s.knobs {
		problem.Numbers = append(problem.Numbers, knob.numbers())
	}
	if after, err := s.point(options.After); err == nil && options.After != nil {
		problem.After = after
	}
	if options.Features != nil {
		problem.Features = func(p grid.Point) []float64 { return options.Features(s.schedule(p)) }
	}
	for _, results := range options.Priors {
		var trials []search.Trial
		for _, r := range results {
			if p := s.nearest(r.Schedule.SpeltAs(s.names())); p != nil && (r.Failed || r.Costs(options.Objectives) != nil) {
				trials = append(trials, r.trial(p, options))
			}
		}
		problem.Priors = append(problem.Priors, trials)
	}
	return problem
}

func (r Result) trial(p grid.Point, options Options) search.Trial {
	return search.Trial{Point: p, Costs: r.Costs(options.Objectives), Excess: r.excess(options.Limits)}
}

// nearest maps a schedule of a related space onto this one's values, or returns nil if it sets
// under half of the knobs. A knob that it does not know takes its first value.
func (s *Space) nearest(schedule Schedule) grid.Point {
	p, known := make(grid.Point, len(s.knobs)), 0
	for axis, knob := range s.knobs {
		if v, set := schedule[knob.Name]; set {
			p[axis] = knob.nearest(v)
			known++
		}
	}
	if 2*known < len(s.knobs) {
		return nil
	}
	return p
}

func (k Knob) nearest(v Value) int {
	if i := k.position(v); i >= 0 {
		return i
	}
	best, numbers := 0, k.numbers()
	for i, x := range numbers {
		if math.Abs(x-v.Float()) < math.Abs(numbers[best]-v.Float()) {
			best = i
		}
	}
	return best
}

// numbers returns nil for a knob whose values have no order.
func (k Knob) numbers() []float64 {
	if slices.ContainsFunc(k.Values, func(v Value) bool { return v.kind == textKind }) {
		return nil
	}
	numbers := make([]float64, len(k.Values))
	for i, v := range k.Values {
		numbers[i] = v.Float()
	}
	return numbers
}
