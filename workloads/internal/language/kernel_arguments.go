package language

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"go.starlark.net/starlark"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/answer"
	"github.com/autotune/autotune/internal/handwritten"
	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/space"
)

// nameOf names an input, an output or a size. Outputs that input() did not return go by their names.
func (k *kernelCall) nameOf(v starlark.Value) (string, error) {
	var known []string
	for _, input := range k.graph.Inputs() {
		known = append(known, input.Name())
	}
	for _, size := range k.graph.Sizes() {
		known = append(known, size.Name)
	}
	for position, output := range k.graph.Outputs() {
		name := k.graph.OutputName(position)
		input, updates := k.graph.AliasedInput(position)
		if !updates && slices.Contains(known, name) {
			return "", fmt.Errorf("the output %q has the name of an input or a size; rename it, or update that input with alias=", name)
		}
		if t, ok := v.(tensor); ok && t.value == output || v == starlark.String(name) {
			if updates {
				return k.graph.Inputs()[input].Name(), nil
			}
			return name, nil
		}
		known = append(known, name)
	}
	switch v := v.(type) {
	case starlark.String:
		if slices.Contains(known, string(v)) {
			return string(v), nil
		}
		return "", fmt.Errorf("no input, output or size is named %s%s; declare it before the kernel", v, suggest.Hint(string(v), known))
	case tensor:
		if slices.Contains(k.graph.Inputs(), v.value) {
			return v.value.Name(), nil
		}
	case element:
		if name, ok := k.elementName(v.expr); ok {
			return name, nil
		}
	}
	return "", fmt.Errorf(`this %s is not an input, output, scalar or size; declare a number with scalar("name", i32, value)`, v.Type())
}

func (k *kernelCall) elementName(e *graph.Expr) (string, bool) {
	if name, isScalar := k.scalars[e]; isScalar {
		return name, true
	}
	return e.Name, e.Kind == graph.SizeRef
}

func (k *kernelCall) array(v starlark.Value) (*graph.Value, error) {
	name, err := k.nameOf(v)
	if input := k.Input(name); err != nil || input != nil && !input.IsScalar() {
		return input, err
	}
	return nil, fmt.Errorf("%s is not a tensor that input() declared", name)
}

func (k *kernelCall) write(arrays starlark.Value, a answer.Answer, zeroed bool) error {
	for _, item := range list(arrays) {
		input, err := k.array(item)
		if err != nil {
			return err
		}
		if k.IsWritten(input) {
			return fmt.Errorf("%s is already declared as written; name it once", input.Name())
		}
		if err := k.Write(input, handwritten.Expectation{Answer: a}); err != nil {
			return err
		}
		if zeroed {
			k.Fills[input.Name()] = handwritten.Constant(space.Int(0))
		}
	}
	return nil
}

func (k *kernelCall) content(v starlark.Value) (handwritten.Fill, error) {
	if path, ok := starlark.AsString(v); ok && path != "" {
		return handwritten.FromFile(k.Folder, path), nil
	}
	if value, err := knobValue(v); err == nil && v.Type() != "string" {
		return handwritten.Constant(value), nil
	}
	return handwritten.Fill{}, fmt.Errorf("got %s, want a number or the path of a .npy file; a tensor expression goes in output()", v.Type())
}

func (k *kernelCall) fill() error {
	return entries(k.data, func(name string, v starlark.Value) error {
		input, err := k.array(starlark.String(name))
		if err == nil {
			k.Fills[input.Name()], err = k.content(v)
		}
		return err
	})
}

func (k *kernelCall) refer() error {
	return entries(k.reference, func(name string, v starlark.Value) (err error) {
		e := k.Expectations[name]
		if e.Source != answer.Baseline {
			return errors.New("it is not among writes or updates; add it there")
		}
		e.Source = answer.Given
		e.Fill, err = k.content(v)
		k.Expectations[name] = e
		return err
	})
}

// tolerate leaves integers exact.
func (k *kernelCall) tolerate() error {
	if !given(k.tolerance) {
		return nil
	}
	var bounds []float64
	for _, item := range list(k.tolerance) {
		x, ok := starlark.AsFloat(item)
		if bounds = append(bounds, x); !ok || !(x >= 0) || math.IsInf(x, 0) {
			bounds = nil
			break
		}
	}
	if len(bounds) != 1 && len(bounds) != 2 {
		return errors.New("want a number that is not negative, or two as (absolute, relative)")
	}
	for position, output := range k.graph.Outputs() {
		if e := k.Expectations[k.graph.OutputName(position)]; output.Type().IsFloat() {
			e.Tolerance = &answer.Tolerance{Absolute: bounds[0], Relative: bounds[len(bounds)-1]}
			k.Expectations[k.graph.OutputName(position)] = e
		}
	}
	return nil
}

func (k *kernelCall) copyConstants() error {
	for _, item := range list(k.constants) {
		input, err := k.array(item)
		if err != nil {
			return err
		}
		k.Arguments = append(k.Arguments, handwritten.Argument{Name: input.Name(), Symbol: true})
	}
	return nil
}

func (k *kernelCall) pass() error {
	for i, item := range list(k.arguments) {
		name, err := k.nameOf(item)
		if err != nil {
			return fmt.Errorf("number %d: %w", i+1, err)
		}
		k.Arguments = append(k.Arguments, handwritten.Argument{Name: name, Passed: true})
	}
	if len(k.graph.Outputs()) == 0 {
		return errors.New("none is written; name the results in writes=[...], or give their values with output() before the kernel")
	}
	var missing error
	for position := range k.graph.Outputs() {
		name, err := k.nameOf(starlark.String(k.graph.OutputName(position)))
		if missing = cmp.Or(missing, err); missing == nil && !slices.Contains(k.Arguments, handwritten.Argument{Name: name, Passed: true}) {
			missing = fmt.Errorf("the kernel could not write %s, which is not among them; add %q", name, name)
		}
	}
	return missing
}
