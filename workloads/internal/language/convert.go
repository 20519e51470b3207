package language

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/autotune/autotune/compiler/graph"
)

func toOperand(v starlark.Value) (graph.Operand, error) {
	switch v := v.(type) {
	case tensor:
		return v.value, nil
	case element:
		return v.expr, nil
	case starlark.Bool:
		return graph.Boolean(bool(v)), nil
	case starlark.Float:
		return graph.Float(float64(v)), nil
	case starlark.Int:
		n, ok := v.Int64()
		if !ok {
			return nil, fmt.Errorf("the integer does not fit in 64 bits; write it as a float or, for its bits, subtract 1 << 64")
		}
		return graph.Int(n), nil
	}
	return nil, fmt.Errorf("got %s, want a number, size, index or tensor", v.Type())
}

// expr converts what has a single value: a number, an element or a tensor of rank 0.
func (b *builder) expr(v starlark.Value) (*graph.Expr, error) {
	operand, err := toOperand(v)
	if err != nil {
		return nil, err
	}
	return b.operandExpr(operand)
}

func (b *builder) operandExpr(operand graph.Operand) (*graph.Expr, error) {
	v, isTensor := operand.(*graph.Value)
	if !isTensor {
		return operand.(*graph.Expr), nil
	}
	if len(v.Shape()) > 0 {
		return nil, fmt.Errorf("got a whole tensor of shape %s, want one value; read elements inside compute, as in compute([n], lambda i: x[index[i]])", b.graph.ShapeString(v.Shape()))
	}
	return v.At()
}

// toTensor also accepts a single value, as a tensor of rank 0.
func (b *builder) toTensor(v starlark.Value) (*graph.Value, error) {
	if t, ok := v.(tensor); ok {
		return t.value, nil
	}
	e, err := b.expr(v)
	if err != nil {
		return nil, err
	}
	return b.graph.Compute(nil, e)
}

// items lists a list, tuple or range. Anything else counts as a list of itself, and isList is false.
func items(v starlark.Value) (list []starlark.Value, isList bool) {
	if sequence, ok := v.(starlark.Sequence); ok {
		return slices.Collect(starlark.Elements(sequence)), true
	}
	return []starlark.Value{v}, false
}

func convertAll[T any](v starlark.Value, convert func(starlark.Value) (T, error)) ([]T, error) {
	if n := starlark.Len(v); n > graph.MaxArguments {
		return nil, fmt.Errorf("a list of %d items is too long: a tensor has at most %d axes", n, graph.MaxRank)
	}
	list, _ := items(v)
	converted := make([]T, len(list))
	for i, item := range list {
		var err error
		if converted[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func (b *builder) exprs(v starlark.Value) ([]*graph.Expr, error) { return convertAll(v, b.expr) }

func ints(v starlark.Value) ([]int, error) { return convertAll(v, starlark.AsInt32) }

func given(v starlark.Value) bool { return v != nil && v != starlark.None }

// spread gives the arguments of a call that takes either f(a, b) or f([a, b]).
func (c call) spread() (starlark.Value, error) {
	if len(c.kwargs) > 0 {
		return nil, fmt.Errorf("%s takes no keyword arguments", c.name)
	}
	if len(c.args) == 1 {
		return c.args[0], nil
	}
	return c.args, nil
}

// about says which argument of the call err is about.
func (c call) about(argument string, err error) error {
	return fmt.Errorf("%s: for parameter %s: %w", c.name, argument, err)
}
