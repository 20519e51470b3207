// Package space describes what can be tuned and decides what to try next.
//
// A Space is a list of knobs and the constraints between them; a Schedule is one point of it. A
// space is counted, sampled and searched without being listed. A Search proposes schedules (Ask)
// and learns what they measured (Tell); it knows nothing of what is being measured.
package space

import (
	"errors"
	"fmt"
	"iter"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/space/internal/grid"
)

// A Space holds at least one valid schedule. It is immutable and safe for concurrent use.
type Space struct {
	knobs       []Knob
	constraints []Constraint
	grid        *grid.Grid
}

// New builds a space. If the constraints leave no schedule, the error names those to blame.
func New(knobs []Knob, constraints []Constraint) (*Space, error) {
	s := &Space{constraints: slices.Clone(constraints)}
	for _, knob := range knobs {
		switch {
		case knob.Name == "":
			return nil, errors.New("a knob has no name")
		case len(knob.Values) == 0:
			return nil, fmt.Errorf("knob %s has no values: give it at least one", knob.Name)
		case slices.ContainsFunc(s.knobs, func(k Knob) bool { return k.Name == knob.Name }):
			return nil, fmt.Errorf("two knobs are named %s: rename one", knob.Name)
		}
		knob.Values = distinct(knob.Values)
		s.knobs = append(s.knobs, knob)
	}
	rules := make([]grid.Rule, len(constraints))
	var err error
	for i, constraint := range constraints {
		if rules[i], err = s.rule(constraint); err != nil {
			return nil, err
		}
	}
	if s.grid, err = grid.New(s.sizes(), rules); err != nil {
		return nil, s.explainEmpty(err)
	}
	return s, nil
}

// Knobs returns the knobs in the order given to New.
func (s *Space) Knobs() []Knob {
	knobs := slices.Clone(s.knobs)
	for i := range knobs {
		knobs[i].Values = slices.Clone(knobs[i].Values)
	}
	return knobs
}

// Count returns the number of valid schedules. Where counting would take long it is an estimate, and exact is false.
func (s *Space) Count() (n *big.Int, exact bool) { return s.grid.Count() }

// All yields every valid schedule once, always in the same order.
func (s *Space) All() iter.Seq[Schedule] {
	return func(yield func(Schedule) bool) {
		for p := s.grid.Next(nil); p != nil; p = s.grid.Next(p) {
			if !yield(s.schedule(p)) {
				return
			}
		}
	}
}

// Sample draws a valid schedule. The draw is uniform, except in spaces both vast and very sparse.
func (s *Space) Sample(rng *rand.Rand) Schedule { return s.schedule(s.grid.Sample(rng)) }

// Narrow returns the space in which one knob takes only the given values. They need not be among
// its own, but the constraints still judge them.
func (s *Space) Narrow(name string, values []Value) (*Space, error) {
	axis, err := s.axis(name)
	if err != nil {
		return nil, err
	}
	knobs := slices.Clone(s.knobs)
	knobs[axis].Values = make([]Value, len(values))
	for i, v := range values {
		if knobs[axis].Values[i], err = s.knobs[axis].convert(v); err != nil {
			return nil, err
		}
	}
	return New(knobs, s.constraints)
}

// ParseKnob reads the arguments of Narrow from a text such as "block_x=128,256".
func ParseKnob(text string) (name string, values []Value, err error) {
	name, list, _ := strings.Cut(text, "=")
	for _, field := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(",; \t[]{}", r) }) {
		values = append(values, ParseValue(field))
	}
	if name = strings.TrimSpace(name); name == "" || len(values) == 0 || strings.Contains(list, "=") {
		return "", nil, fmt.Errorf("cannot read %q: write one knob and its values, as in block=128,256", text)
	}
	return name, values, nil
}

// Resolve respells a schedule, which may be partial, as the knobs do: 1 becomes on for a switch, and
// letter case is put right. Unknown knobs and values of the wrong kind are errors; unlisted values are not.
func (s *Space) Resolve(schedule Schedule) (Schedule, error) {
	resolved := make(Schedule, len(schedule))
	for _, name := range schedule.names() {
		axis, err := s.axis(name)
		if err != nil {
			return nil, err
		}
		knob := s.knobs[axis]
		if resolved[knob.Name], err = knob.convert(schedule[name]); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// Check returns nil if the schedule is a point of the space, and otherwise says why it is not.
func (s *Space) Check(schedule Schedule) error {
	_, err := s.point(schedule)
	return err
}

func (s *Space) point(schedule Schedule) (grid.Point, error) {
	schedule, err := s.Resolve(schedule)
	if err != nil {
		return nil, err
	}
	p := make(grid.Point, len(s.knobs))
	for axis, knob := range s.knobs {
		v, set := schedule[knob.Name]
		if !set {
			return nil, fmt.Errorf("knob %s is not set: give it one of %s", knob.Name, knob.choices())
		}
		if p[axis] = knob.position(v); p[axis] < 0 {
			return nil, fmt.Errorf("knob %s cannot be %s: choose from %s", knob.Name, v.quoted(), knob.choices())
		}
	}
	if rule := s.grid.Broken(p); rule != nil {
		involved := Schedule{}
		for _, axis := range rule.Axes {
			involved[s.knobs[axis].Name] = s.knobs[axis].Values[p[axis]]
		}
		return nil, fmt.Errorf("the constraint %q rules out %s: change one of these", rule.Name, involved)
	}
	return p, nil
}

func (s *Space) schedule(p grid.Point) Schedule {
	schedule := make(Schedule, len(p))
	for axis, knob := range s.knobs {
		schedule[knob.Name] = knob.Values[p[axis]]
	}
	return schedule
}

func (s *Space) axis(name string) (int, error) {
	if axis := slices.IndexFunc(s.knobs, func(k Knob) bool { return k.Name == name }); axis >= 0 {
		return axis, nil
	}
	if axis := slices.IndexFunc(s.knobs, func(k Knob) bool { return strings.EqualFold(k.Name, name) }); axis >= 0 {
		return axis, nil
	}
	return 0, unknown("knob", name, s.names())
}

func (s *Space) names() []string {
	names := make([]string, len(s.knobs))
	for axis, knob := range s.knobs {
		names[axis] = knob.Name
	}
	return names
}

func (s *Space) sizes() []int {
	sizes := make([]int, len(s.knobs))
	for axis, knob := range s.knobs {
		sizes[axis] = len(knob.Values)
	}
	return sizes
}

func unknown(what, name string, known []string) error {
	return fmt.Errorf("unknown %s %q%s: choose from %s", what, name, suggest.Hint(name, known), strings.Join(known, ", "))
}
