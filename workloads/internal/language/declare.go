package language

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/autotune/autotune/compiler/graph"
)

const maxNameLength = 100

func checkName(name string) error {
	if name == "" || utf8.RuneCountInString(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%.40q is not a usable name: it must be 1 to %d characters of text, on one line", name, maxNameLength)
	}
	return nil
}

func (b *builder) declare(name string) error {
	if earlier, taken := b.declared[name]; taken {
		return fmt.Errorf("the name %q is already declared on line %d; use another, or reuse that value", name, earlier.Line)
	}
	b.declared[name] = b.here()
	return checkName(name)
}

// setting declares a name that the caller may set, and returns the caller's text for it.
func (b *builder) setting(name string) (text string, isSet bool, err error) {
	b.settings = append(b.settings, name)
	text, isSet = b.set[name]
	return strings.TrimSpace(text), isSet, b.declare(name)
}

// current is the value that a number or an expression over sizes has now.
func (b *builder) current(v starlark.Value) (*graph.Expr, error) {
	e, err := b.expr(v)
	if err != nil {
		return nil, err
	}
	constant, ok := b.graph.Constant(e)
	if !ok {
		return nil, errors.New("it must be a number")
	}
	return constant, nil
}

func (c call) size() (starlark.Value, error) {
	var name string
	var fallback starlark.Value
	if err := c.unpack("name", &name, "default", &fallback); err != nil {
		return nil, err
	}
	constant, err := c.current(fallback)
	if err != nil {
		return nil, c.about("default", err)
	}
	if constant.Type != graph.Index {
		return nil, fmt.Errorf("the default of size %q is %s; it must be an integer, so divide with //", name, fallback)
	}
	value := constant.Int
	text, isSet, err := c.setting(name)
	if err != nil {
		return nil, err
	}
	if isSet {
		if value, err = strconv.ParseInt(text, 10, 64); err != nil {
			return nil, fmt.Errorf("size %q is set to %q; it must be a whole number from 0 to %d", name, text, int64(graph.MaxElements))
		}
	}
	e, err := c.graph.Size(name, value)
	if err != nil {
		return nil, err
	}
	return c.element(e), nil
}

func (c call) dtype() (starlark.Value, error) {
	var name string
	var fallback elementType
	if err := c.unpack("name", &name, "default", &fallback); err != nil {
		return nil, err
	}
	t := graph.DType(fallback)
	text, isSet, err := c.setting(name)
	if err != nil {
		return nil, err
	}
	if isSet {
		if t, err = parseType(text, fmt.Sprintf("the setting %s=%s", name, text)); err != nil {
			return nil, err
		}
	}
	c.graph.SetType(name, t)
	return elementType(t), nil
}

func (c call) scalar() (starlark.Value, error) {
	var name string
	var t elementType
	var fallback starlark.Value
	if err := c.unpack("name", &name, "type", &t, "default", &fallback); err != nil {
		return nil, err
	}
	constant, err := c.current(fallback)
	if err != nil {
		return nil, c.about("default", err)
	}
	value := constant.Float + float64(constant.Int)
	text, isSet, err := c.setting(name)
	if err != nil {
		return nil, err
	}
	if isSet {
		if value, err = strconv.ParseFloat(text, 64); err != nil {
			return nil, fmt.Errorf("scalar %q is set to %q; it must be a number", name, text)
		}
	}
	v, err := c.graph.NewScalar(name, graph.DType(t), value)
	if err != nil {
		return nil, err
	}
	if err := c.graph.AddInput(v); err != nil {
		return nil, err
	}
	read := graph.Must(v.At())
	c.scalars[read] = name
	return c.element(read), nil
}

func (c call) input() (starlark.Value, error) {
	var name string
	var t elementType
	var extents, strides, limits, order starlark.Value
	if err := c.unpack("name", &name, "type", &t, "shape", &extents, "strides?", &strides, "range?", &limits, "order?", &order); err != nil {
		return nil, err
	}
	if err := c.declare(name); err != nil {
		return nil, err
	}
	shape, err := c.exprs(extents)
	if err != nil {
		return nil, c.about("shape", err)
	}
	v, err := c.graph.Input(name, graph.DType(t), shape...)
	if err != nil {
		return nil, err
	}
	if given(limits) {
		bounds, err := c.exprs(limits)
		if err != nil || len(bounds) != 2 {
			return nil, fmt.Errorf("the range of %s must be two numbers, (lo, hi)", name)
		}
		if err := c.graph.SetRange(v, bounds[0], bounds[1]); err != nil {
			return nil, err
		}
	}
	return c.tensor(v, c.layOut(v, strides, order))
}

func (c call) layOut(v *graph.Value, strides, order starlark.Value) error {
	switch {
	case given(strides) && given(order):
		return fmt.Errorf("%s: give strides or order, not both", c.name)
	case given(strides):
		steps, err := c.exprs(strides)
		if err != nil {
			return c.about("strides", err)
		}
		return c.graph.SetStrides(v, steps...)
	case given(order):
		axes, err := ints(order)
		if err != nil {
			return c.about("order", err)
		}
		return c.graph.SetOrder(v, axes...)
	}
	return nil
}

func (c call) output() (starlark.Value, error) {
	var name string
	var value, alias, strides, order starlark.Value
	if err := c.unpack("name", &name, "value", &value, "alias?", &alias, "strides?", &strides, "order?", &order); err != nil {
		return nil, err
	}
	if c.handwritten != nil {
		return nil, fmt.Errorf("output %q comes after the kernel that should write it; move it up", name)
	}
	if err := checkName(name); err != nil {
		return nil, err
	}
	v, err := c.toTensor(value)
	if err != nil {
		return nil, c.about("value", err)
	}
	if v.IsGlobal() { // an input, or an output already: this output needs a buffer of its own
		if v, err = c.graph.Reshape(v, v.Shape()...); err != nil {
			return nil, err
		}
	}
	if !given(alias) {
		return starlark.None, cmp.Or(c.layOut(v, strides, order), c.graph.AddOutput(name, v))
	}
	target, ok := alias.(tensor)
	switch {
	case !ok:
		return nil, fmt.Errorf("output %q can only update a tensor that input() returned, not this %s", name, alias.Type())
	case given(strides) || given(order):
		return nil, fmt.Errorf("output %q has the layout of the input that it updates; give strides or order there", name)
	}
	_, err = c.graph.AddUpdate(name, v, target.value)
	return starlark.None, err
}
