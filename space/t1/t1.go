// Package t1 reads the tuning space of a T1 problem description, the JSON format of Kernel Tuner and KTT.
//
// Only ConfigurationSpace is read, and ProblemSize if an expression refers to it. Value lists and
// conditions are Python expressions, evaluated in a sandbox.
package t1

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/internal/jsonfile"
	"github.com/autotune/autotune/space/internal/pyexpr"
)

type problem struct {
	ConfigurationSpace struct {
		TuningParameters []parameter
		// A condition also lists its parameters, but real files get that list wrong.
		Conditions []struct{ Expression string }
	}
	KernelSpecification struct{ ProblemSize json.RawMessage }
}

type parameter struct {
	Name   string
	Values json.RawMessage // a Python expression in a string, or a JSON list
}

// ReadSpace reads a T1 file's parameters and conditions.
func ReadSpace(path string) (*space.Space, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func parse(data []byte) (*space.Space, error) {
	var file problem
	if err := jsonfile.Decode(bytes.TrimPrefix(data, []byte("\ufeff")), &file); err != nil {
		return nil, err
	}
	if len(file.ConfigurationSpace.TuningParameters) == 0 {
		return nil, errors.New("this is not a T1 problem: it has no ConfigurationSpace with TuningParameters")
	}
	scope := pyexpr.Scope{Constants: map[string]pyexpr.Value{}, Variables: map[string]pyexpr.Value{}}
	if size, err := listFromJSON(file.KernelSpecification.ProblemSize); err == nil {
		scope.Constants["ProblemSize"] = pythonList(size)
	}
	var knobs []space.Knob
	for _, p := range file.ConfigurationSpace.TuningParameters {
		values, err := p.values(scope)
		if err != nil {
			return nil, fmt.Errorf("the Values of parameter %s: %w", p.Name, err)
		}
		knobs = append(knobs, space.Knob{Name: p.Name, Values: values})
		scope.Variables[p.Name] = pythonList(values)
	}
	var constraints []space.Constraint
	for i, condition := range file.ConfigurationSpace.Conditions {
		constraint, err := compileCondition(condition.Expression, scope)
		if err != nil {
			return nil, fmt.Errorf("condition %d, %.200q: %w", i+1, condition.Expression, err)
		}
		constraints = append(constraints, constraint)
	}
	return space.New(knobs, constraints)
}

func (p parameter) values(scope pyexpr.Scope) ([]space.Value, error) {
	var source string
	if json.Unmarshal(p.Values, &source) != nil {
		return listFromJSON(p.Values)
	}
	expr, err := pyexpr.Compile(source, scope)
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

// compileCondition tries the condition on every value of its parameters, so that a mistake in it is
// an error now and not a silently smaller space.
func compileCondition(source string, scope pyexpr.Scope) (space.Constraint, error) {
	expr, err := pyexpr.Compile(source, scope)
	if err != nil {
		return space.Constraint{}, err
	}
	lists, longest := make([][]pyexpr.Value, len(expr.Variables)), 1
	for i, name := range expr.Variables {
		if lists[i] = scope.Variables[name].Go().([]pyexpr.Value); len(lists[i]) == 0 {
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
