package space

import (
	"errors"
	"fmt"

	"github.com/autotune/autotune/space/internal/grid"
)

// Of returns the space of exactly these schedules, each of which sets every named knob.
func Of(names []string, schedules []Schedule) (*Space, error) {
	const constraintName = "is one of the listed schedules"
	if len(schedules) == 0 {
		return nil, errors.New("a space needs at least one schedule")
	}
	knobs := make([]Knob, len(names))
	points := make([]grid.Point, len(schedules))
	for axis, name := range names {
		knobs[axis].Name = name
		positions := map[Value]int{}
		for i, schedule := range schedules {
			v, set := schedule[name]
			if !set {
				return nil, fmt.Errorf("the schedule %s does not set the knob %s", schedule, name)
			}
			if _, known := positions[v]; !known {
				positions[v] = len(positions)
				knobs[axis].Values = append(knobs[axis].Values, v)
			}
			points[i] = append(points[i], positions[v])
		}
	}
	s, err := New(knobs, nil)
	if err != nil {
		return nil, err
	}
	s.grid = grid.Of(s.sizes(), points, constraintName)
	s.constraints = []Constraint{{Name: constraintName, Knobs: s.names(), Holds: s.has}}
	return s, nil
}

// has reports whether the values, one for each knob in order, are a point of the space.
func (s *Space) has(values []Value) bool {
	p := make(grid.Point, len(values))
	for axis, v := range values {
		if p[axis] = s.knobs[axis].position(v); p[axis] < 0 {
			return false
		}
	}
	return s.grid.Broken(p) == nil
}
