package language

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/autotune/autotune/compiler/graph"
)

func elementwise(kind graph.Kind) function {
	return func(c call) (starlark.Value, error) {
		if len(c.kwargs) > 0 {
			return nil, fmt.Errorf("%s takes no keyword arguments", c.name)
		}
		operands, err := convertAll(c.args, toOperand)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		return c.apply(kind, operands...)
	}
}

// extreme is Starlark's min or max, which on symbolic arguments means minimum or maximum.
func extreme(kind graph.Kind) function {
	return func(c call) (starlark.Value, error) {
		list := []starlark.Value(c.args)
		if len(list) == 1 && isSymbolic(list[0]) {
			return nil, fmt.Errorf("write x.%s() to reduce a tensor, or %s(a, b) to compare two", c.name, kind)
		}
		if len(list) == 1 && (list[0].Type() == "list" || list[0].Type() == "tuple") {
			list, _ = items(list[0])
		}
		if len(c.kwargs) > 0 || !slices.ContainsFunc(list, isSymbolic) {
			return c.standard(c.args)
		}
		result := list[0]
		for _, next := range list[1:] {
			var err error
			if result, err = elementwise(kind)(call{c.builder, c.name, starlark.Tuple{result, next}, nil}); err != nil {
				return nil, err
			}
		}
		return result, nil
	}
}

func isSymbolic(v starlark.Value) bool {
	switch v.(type) {
	case tensor, element:
		return true
	}
	return false
}

// standard calls Starlark's own function of the same name.
func (c call) standard(args starlark.Tuple) (starlark.Value, error) {
	return starlark.Call(c.thread, starlark.Universe[c.name], args, c.kwargs)
}

// onNumbers is a standard function that gets sizes as their current values.
func (c call) onNumbers() (starlark.Value, error) {
	args, err := plain(c.args, 0)
	if err != nil {
		return nil, fmt.Errorf("%s takes numbers and sizes; convert a tensor or an index with .astype, and loop up to one with reduce_sum and where", c.name)
	}
	return c.standard(args.(starlark.Tuple))
}

// float leaves a size symbolic.
func (c call) float() (starlark.Value, error) {
	if len(c.args) == 1 && isSymbolic(c.args[0]) {
		if _, err := c.current(c.args[0]); err == nil {
			return c.apply(graph.Mul, c.args[0].(element).expr, graph.Float(1))
		}
	}
	return c.onNumbers()
}

func (c call) matmul() (starlark.Value, error) {
	var a, b tensor
	if err := c.unpack("a", &a, "b", &b); err != nil {
		return nil, err
	}
	return c.tensor(c.graph.Matmul(a.value, b.value))
}

func (c call) einsum() (starlark.Value, error) {
	if len(c.args) < 2 || len(c.kwargs) > 0 || c.args[0].Type() != "string" {
		return nil, fmt.Errorf(`einsum takes a string and tensors, as in einsum("ik,kj->ij", a, b)`)
	}
	operands, err := convertAll(c.args[1:], c.toTensor)
	if err != nil {
		return nil, fmt.Errorf("einsum: %w", err)
	}
	spec, _ := starlark.AsString(c.args[0])
	return c.tensor(c.graph.Einsum(spec, operands...))
}

func (c call) rand() (starlark.Value, error) {
	var extents starlark.Value
	if err := c.unpack("shape", &extents); err != nil {
		return nil, err
	}
	if c.lambdas > 0 {
		return nil, fmt.Errorf("rand here would give every element the same numbers; call rand(shape) outside the lambda and index the result")
	}
	shape, err := c.exprs(extents)
	if err != nil {
		return nil, c.about("shape", err)
	}
	return c.tensor(c.graph.Rand(shape...))
}

func (c call) pad() (starlark.Value, error) {
	var x tensor
	var width starlark.Value
	mode, constant := "constant", starlark.Value(starlark.MakeInt(0))
	if err := c.unpack("array", &x, "pad_width", &width, "mode?", &mode, "constant_values?", &constant); err != nil {
		return nil, fmt.Errorf("%w; write pad(x, [(before, after), ...], constant_values=0)", err)
	}
	if mode != "constant" {
		return nil, fmt.Errorf("pad has no mode %q; write it with compute, as in x[minimum(maximum(i - 1, 0), n - 1)] for the edge", mode)
	}
	fill, err := c.expr(constant)
	if err != nil {
		return nil, c.about("constant_values", err)
	}
	widths, err := c.padWidths(width)
	if err != nil {
		return nil, c.about("pad_width", err)
	}
	if len(widths) == 1 {
		widths = slices.Repeat(widths, len(x.value.Shape()))
	}
	return c.tensor(c.graph.Pad(x.value, widths, fill))
}

// padWidths reads NumPy's forms: n, (before, after), or a list of those pairs.
func (c call) padWidths(width starlark.Value) ([][2]*graph.Expr, error) {
	pair := func(v starlark.Value) ([2]*graph.Expr, error) {
		ends, err := c.exprs(v)
		if err != nil || len(ends) < 1 || len(ends) > 2 {
			return [2]*graph.Expr{}, fmt.Errorf("want a number, (before, after), or a list with one such pair for each axis")
		}
		return [2]*graph.Expr{ends[0], ends[len(ends)-1]}, nil
	}
	if single, err := pair(width); err == nil {
		return [][2]*graph.Expr{single}, nil
	}
	return convertAll(width, func(v starlark.Value) ([2]*graph.Expr, error) {
		if _, isList := v.(starlark.Sequence); !isList {
			return pair(starlark.None)
		}
		return pair(v)
	})
}

func (c call) compute() (starlark.Value, error) {
	axes, body, err := c.indexed("i")
	if err != nil {
		return nil, err
	}
	return c.tensor(c.graph.Compute(axes, body))
}

func reduceWith(kind graph.Kind) function {
	return func(c call) (starlark.Value, error) {
		axes, body, err := c.indexed("r")
		if err != nil {
			return nil, err
		}
		e, err := graph.Fold(kind, axes, body)
		if err != nil {
			return nil, err
		}
		if c.lambdas == 0 { // a tensor of its own, so that it is not worked out again for each element it meets
			return c.tensor(c.graph.Compute(nil, e))
		}
		return c.element(e), nil
	}
}

// indexed reads the arguments (shape, lambda i, j: ...) and calls the function on fresh axes.
func (c call) indexed(stem string) ([]*graph.Axis, *graph.Expr, error) {
	var extents starlark.Value
	var f *starlark.Function
	if err := c.unpack("shape", &extents, "body", &f); err != nil {
		return nil, nil, err
	}
	shape, err := c.exprs(extents)
	if err != nil {
		return nil, nil, c.about("shape", err)
	}
	axes := graph.NewAxes(shape...)
	named := f.NumParams() - f.NumKwonlyParams()
	if f.HasVarargs() || f.HasKwargs() {
		named = 0
	} else if len(axes) > named || len(axes) < named && f.ParamDefault(len(axes)) == nil {
		return nil, nil, fmt.Errorf("%s over shape %s needs a function with one index for each axis, not %d", c.name, c.graph.ShapeString(shape), named)
	}
	var index starlark.Tuple
	for i, axis := range axes {
		if axis.Name = fmt.Sprint(stem, i); i < named {
			axis.Name, _ = f.Param(i)
		}
		index = append(index, c.element(axis.Ref()))
	}
	c.lambdas++
	result, err := starlark.Call(c.thread, f, index, nil)
	c.lambdas--
	if err != nil {
		return nil, nil, err
	}
	c.here()
	body, err := c.expr(result)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: the function's result: %w", c.name, err)
	}
	return axes, body, nil
}
