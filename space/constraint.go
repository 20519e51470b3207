package space

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/autotune/autotune/space/internal/grid"
)

// A Constraint rules out combinations of values. Several small constraints prune sooner than one large one.
type Constraint struct {
	Name  string // what users read when it is to blame, such as "tile divides block"
	Knobs []string
	// Holds gets the values in the order of Knobs, and must not keep the slice. It is pure and may be
	// called concurrently. Where it divides by zero, as it may on a value that a user added, it does not hold.
	Holds func(values []Value) bool
}

func (s *Space) rule(c Constraint) (grid.Rule, error) {
	if c.Holds == nil {
		return grid.Rule{}, fmt.Errorf("constraint %q has no Holds function", c.Name)
	}
	axes := make([]int, len(c.Knobs))
	for i, name := range c.Knobs {
		var err error
		if axes[i], err = s.axis(name); err != nil {
			return grid.Rule{}, fmt.Errorf("constraint %q: %w", c.Name, err)
		}
	}
	buffers := sync.Pool{New: func() any { return new(make([]Value, len(axes))) }}
	holds := func(p grid.Point) bool {
		defer forgiveDivisionByZero()
		values := buffers.Get().(*[]Value)
		for i, axis := range axes {
			(*values)[i] = s.knobs[axis].Values[p[axis]]
		}
		ok := c.Holds(*values)
		buffers.Put(values)
		return ok
	}
	return grid.Rule{Name: c.Name, Axes: axes, Holds: holds}, nil
}

func forgiveDivisionByZero() {
	if r := recover(); r != nil {
		if err, ok := r.(runtime.Error); !ok || !strings.Contains(err.Error(), "divide by zero") {
			panic(r)
		}
	}
}

// explainEmpty adds the knobs whose values the user could change.
func (s *Space) explainEmpty(err error) error {
	empty, ok := errors.AsType[*grid.EmptyError](err)
	if !ok {
		return err
	}
	var knobs []string
	for axis, knob := range s.knobs {
		if slices.ContainsFunc(empty.Rules, func(r grid.Rule) bool { return slices.Contains(r.Axes, axis) }) {
			knobs = append(knobs, fmt.Sprintf("%s (now %s)", knob.Name, knob.choices()))
		}
	}
	if len(knobs) == 0 {
		return fmt.Errorf("%w; it depends on no knob, so relax or remove it", err)
	}
	return fmt.Errorf("%w; allow other values for %s", err, strings.Join(knobs, " or "))
}
