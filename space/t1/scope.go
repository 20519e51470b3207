package t1

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/internal/pyexpr"
)

// Scope holds the names that expressions may use: knobs and constants.
type Scope struct {
	knobs []space.Knob
	names pyexpr.Scope
}

// NewScope returns a scope without names.
func NewScope() *Scope {
	return &Scope{names: pyexpr.Scope{Constants: map[string]pyexpr.Value{}, Variables: map[string]pyexpr.Value{}}}
}

// AddConstant names a number.
func (s *Scope) AddConstant(name string, value int64) { s.names.Constants[name] = pyexpr.Int(value) }

// AddKnob names a knob. Alone in min, max or len it stands for all its values.
func (s *Scope) AddKnob(knob space.Knob) {
	s.knobs, s.names.Variables[knob.Name] = append(s.knobs, knob), pythonList(knob.Values)
}

// HasKnob reports whether a knob has this name.
func (s *Scope) HasKnob(name string) bool {
	_, has := s.names.Variables[name]
	return has
}

// Space is the knobs' combinations that meet the conditions.
func (s *Scope) Space(conditions []string) (*space.Space, error) {
	var constraints []space.Constraint
	for i, condition := range conditions {
		constraint, err := s.condition(condition)
		if err != nil {
			return nil, fmt.Errorf("condition %d, %.200q: %w", i+1, condition, err)
		}
		constraints = append(constraints, constraint)
	}
	return space.New(s.knobs, constraints)
}

// condition tries the expression on every value of its parameters, so that a mistake in it is
// an error now and not a silently smaller space.
func (s *Scope) condition(source string) (space.Constraint, error) {
	expr, err := pyexpr.Compile(source, s.names)
	if err != nil {
		return space.Constraint{}, err
	}
	lists, longest := make([][]pyexpr.Value, len(expr.Variables)), 1
	for i, name := range expr.Variables {
		if lists[i] = s.names.Variables[name].Go().([]pyexpr.Value); len(lists[i]) == 0 {
			return space.Constraint{}, fmt.Errorf("parameter %s has no values: give it at least one", name)
		}
		longest = max(longest, len(lists[i]))
	}
	for n := range longest {
		_, err := expr.Eval(func(i int) pyexpr.Value { return lists[i][min(n, len(lists[i])-1)] })
		if err != nil && !errors.Is(err, pyexpr.ErrDivisionByZero) {
			return space.Constraint{}, err
		}
	}
	holds := func(values []space.Value) bool {
		result, err := expr.Eval(func(i int) pyexpr.Value { return pythonValue(values[i]) })
		return err == nil && result.Truth()
	}
	return space.Constraint{Name: source, Knobs: expr.Variables, Holds: holds}, nil
}

func (s *Scope) values(data json.RawMessage) ([]space.Value, error) {
	var source string
	if json.Unmarshal(data, &source) != nil {
		return listFromJSON(data)
	}
	expr, err := pyexpr.Compile(source, s.names)
	if err != nil {
		return nil, err
	}
	if len(expr.Variables) > 0 {
		return nil, fmt.Errorf("they depend on the parameter %s: list every value, and add a condition", expr.Variables[0])
	}
	result, err := expr.Eval(nil)
	if err != nil {
		return nil, err
	}
	return knobValues(result)
}

// Formula works out a number for a schedule. Goroutines may share it.
type Formula func(space.Schedule) (space.Value, error)

// Formula compiles an expression over the knobs.
func (s *Scope) Formula(source Expression) (Formula, error) {
	expr, err := pyexpr.Compile(string(source), s.names)
	if err != nil {
		return nil, source.explain(err)
	}
	return func(schedule space.Schedule) (space.Value, error) {
		return source.number(expr.Eval(func(i int) pyexpr.Value { return pythonValue(schedule[expr.Variables[i]]) }))
	}, nil
}

// Constant works out an expression that must be the same for all schedules.
func (s *Scope) Constant(source Expression) (space.Value, error) {
	expr, err := s.fixed(source, "")
	if err != nil {
		return space.Value{}, err
	}
	return source.number(expr.Eval(nil))
}

// Series compiles an expression over the position i, and no knob that varies.
func (s *Scope) Series(source Expression) (func(i int64) (space.Value, error), error) {
	expr, err := s.fixed(source, "i")
	if err != nil {
		return nil, err
	}
	return func(i int64) (space.Value, error) {
		return source.number(expr.Eval(func(int) pyexpr.Value { return pyexpr.Int(i) }))
	}, nil
}

// fixed compiles an expression in which only position varies. It may use knobs of one value.
func (s *Scope) fixed(source Expression, position string) (*pyexpr.Expr, error) {
	names := pyexpr.Scope{Constants: s.names.Constants, Variables: maps.Clone(s.names.Variables), Pinned: true}
	if position != "" {
		names.Variables[position] = pyexpr.List(nil)
	}
	expr, err := pyexpr.Compile(string(source), names)
	if err != nil {
		return nil, source.explain(err)
	}
	for _, name := range expr.Variables {
		if name != position {
			return nil, source.explain(fmt.Errorf("it depends on %s, but all schedules share their data: write max(%[1]s)", name))
		}
	}
	return expr, nil
}

// Expression is Python. In JSON it is a string, a number, or a list of one of those.
type Expression string

// UnmarshalJSON takes any other JSON as an expression too, so that the error comes where its meaning is known.
func (e *Expression) UnmarshalJSON(data []byte) error {
	var text string
	var list []Expression
	switch {
	case json.Unmarshal(data, &text) == nil:
		*e = Expression(strings.TrimSpace(text))
	case json.Unmarshal(data, &list) == nil && len(list) == 1:
		*e = list[0]
	default:
		*e = Expression(strings.NewReplacer("true", "True", "false", "False").Replace(string(data)))
	}
	return nil
}

func (e Expression) explain(err error) error { return fmt.Errorf("%.200q: %w", e, err) }

func (e Expression) number(result pyexpr.Value, err error) (space.Value, error) {
	if err != nil {
		return space.Value{}, e.explain(err)
	}
	switch x := result.Go().(type) {
	case int64:
		return space.Int(x), nil
	case float64:
		return space.Float(x), nil
	case bool:
		return space.Int(space.Bool(x).Int()), nil
	}
	return space.Value{}, e.explain(errors.New("it must give one number"))
}
