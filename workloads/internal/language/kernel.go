package language

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"go.starlark.net/starlark"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/answer"
	"github.com/autotune/autotune/internal/handwritten"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/t1"
)

// kernelCall is the parameters of kernel(), on their way into a declaration. It opens no file.
type kernelCall struct {
	call
	*handwritten.Declaration
	arguments, constants, writes, updates, scratch starlark.Value
	constraints, block, grid, shared, options      starlark.Value
	tolerance                                      starlark.Value
	knobs, defaults, data, reference               *starlark.Dict
}

func (c call) kernel() (starlark.Value, error) {
	if c.handwritten != nil {
		return nil, errors.New("a workload has one kernel; give each a file of its own")
	}
	k := &kernelCall{call: c, Declaration: &handwritten.Declaration{
		Graph: c.graph, Folder: filepath.Dir(c.here().File), Scope: t1.NewScope(), Wishes: space.Schedule{},
		Fills: map[string]handwritten.Fill{}, Expectations: map[string]handwritten.Expectation{},
	}, knobs: &starlark.Dict{}, defaults: &starlark.Dict{}, data: &starlark.Dict{}, reference: &starlark.Dict{}}
	err := c.unpack("source", &k.File, "name", &k.Name, "arguments", &k.arguments, "knobs", &k.knobs,
		"default?", &k.defaults, "constraints?", &k.constraints, "block?", &k.block, "grid?", &k.grid, "shared?", &k.shared,
		"writes?", &k.writes, "updates?", &k.updates, "scratch?", &k.scratch, "constants?", &k.constants,
		"data?", &k.data, "reference?", &k.reference, "tolerance?", &k.tolerance, "options?", &k.options, "language?", &k.Language)
	if err != nil {
		return nil, err
	}
	for _, step := range []struct {
		parameter string
		do        func() error
	}{
		{"knobs", k.declareKnobs}, {"constraints", k.constrain}, {"default", k.wish},
		{"block", func() error { return expressions(k.block, k.Launch.Block[:]) }},
		{"grid", func() error { return expressions(k.grid, k.Launch.Grid[:]) }},
		{"shared", k.shareMemory}, {"options", func() (err error) { k.Options, err = texts(k.options); return err }},
		{"writes", func() error { return k.write(k.writes, answer.Answer{Source: answer.Baseline, WriteOnly: true}, true) }},
		{"updates", func() error { return k.write(k.updates, answer.Answer{Source: answer.Baseline}, false) }},
		{"scratch", func() error { return k.write(k.scratch, answer.Answer{Source: answer.Nobody}, true) }},
		{"data", k.fill}, {"reference", k.refer}, {"tolerance", k.tolerate}, {"constants", k.copyConstants}, {"arguments", k.pass},
	} {
		if err := step.do(); err != nil {
			return nil, c.about(step.parameter, err)
		}
	}
	c.handwritten = k.Declaration
	return starlark.None, nil
}

// list is items, but nothing for a parameter that was left out.
func list(v starlark.Value) []starlark.Value {
	if !given(v) {
		return nil
	}
	values, _ := items(v)
	return values
}

func texts(v starlark.Value) (all []string, err error) {
	for _, item := range list(v) {
		text, ok := starlark.AsString(item)
		if !ok {
			return nil, fmt.Errorf("got %s, want a text in quotes", item.Type())
		}
		all = append(all, text)
	}
	return all, nil
}

func knobValue(v starlark.Value) (space.Value, error) {
	switch v := v.(type) {
	case starlark.Bool:
		return space.Bool(bool(v)), nil
	case starlark.String:
		return space.Text(string(v)), nil
	case starlark.Float:
		if x := float64(v); !math.IsNaN(x) && !math.IsInf(x, 0) {
			return space.Float(x), nil
		}
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return space.Int(n), nil
		}
	}
	return space.Value{}, fmt.Errorf("got %.40s, want a finite number, True, False or a text; int(n) gives the value of a size", v)
}

// entries visits a dictionary whose keys are names.
func entries(d *starlark.Dict, visit func(name string, v starlark.Value) error) error {
	for key, v := range d.Entries() {
		name, ok := starlark.AsString(key)
		if !ok {
			return fmt.Errorf("got a key of type %s, want a name in quotes", key.Type())
		}
		if err := visit(name, v); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (k *kernelCall) declareKnobs() error {
	for _, size := range k.graph.Sizes() {
		k.Scope.AddConstant(size.Name, size.Value)
	}
	if k.knobs.Len() == 0 {
		return errors.New(`there is nothing to tune; name a macro and its values, as in {"TILE": [1, 2, 4]}`)
	}
	return entries(k.knobs, func(name string, values starlark.Value) error {
		if slices.ContainsFunc(k.graph.Sizes(), func(s graph.Size) bool { return s.Name == name }) {
			return errors.New("a size has this name too; rename one")
		}
		knob := space.Knob{Name: name}
		for _, item := range list(values) {
			value, err := knobValue(item)
			if err != nil {
				return err
			}
			knob.Values = append(knob.Values, value)
		}
		k.Scope.AddKnob(knob)
		return nil
	})
}

func (k *kernelCall) constrain() error {
	conditions, err := texts(k.constraints)
	if err == nil {
		k.Space, err = k.Scope.Space(conditions)
	}
	return err
}

// wish refuses a default that no valid schedule has.
func (k *kernelCall) wish() error {
	left := k.Space
	return entries(k.defaults, func(name string, v starlark.Value) error {
		value, err := knobValue(v)
		if err == nil {
			left, err = left.Narrow(name, []space.Value{value})
		}
		if err != nil {
			return err
		}
		resolved, err := left.Resolve(space.Schedule{name: value})
		maps.Copy(k.Wishes, resolved)
		for _, knob := range k.Space.Knobs() {
			if wish, wished := resolved[knob.Name]; wished && !slices.Contains(knob.Values, wish) {
				return fmt.Errorf("%s is not among its values; add it to them", wish)
			}
		}
		return err
	})
}

func expressions(v starlark.Value, into []t1.Expression) error {
	if len(list(v)) > len(into) {
		return fmt.Errorf("got %d sizes, want at most %d", len(list(v)), len(into))
	}
	for i, item := range list(v) {
		value, err := knobValue(item)
		if err != nil {
			return fmt.Errorf(`got %s, want a number or an expression in quotes, such as "n / BLOCK"`, item.Type())
		}
		into[i] = t1.Expression(value.String())
	}
	return nil
}

func (k *kernelCall) shareMemory() error {
	bytes := make([]t1.Expression, 1)
	err := expressions(k.shared, bytes)
	k.Launch.SharedBytes = bytes[0]
	return err
}
