package language

import (
	"go.starlark.net/starlark"

	"github.com/autotune/autotune/compiler/graph"
)

func (t tensor) methods() map[string]function {
	return map[string]function{
		"sum": t.fold(graph.Add), "max": t.fold(graph.Max), "min": t.fold(graph.Min),
		"mean": t.mean, "var": t.variance, "moments": t.moments,
		"transpose": t.transpose, "reshape": t.reshape, "astype": t.astype,
	}
}

// over reads axis and keepdims, and any further parameters.
func (c call) over(more ...any) (over graph.Over, err error) {
	var axis starlark.Value
	if err := c.unpack(append([]any{"axis?", &axis, "keepdims?", &over.KeepDims}, more...)...); err != nil || !given(axis) {
		return over, err
	}
	if over.Axes, err = ints(axis); err != nil {
		return over, c.about("axis", err)
	}
	return over, nil
}

func (t tensor) fold(kind graph.Kind) function {
	return func(c call) (starlark.Value, error) {
		over, err := c.over()
		if err != nil {
			return nil, err
		}
		return c.tensor(c.graph.Reduce(kind, t.value, over))
	}
}

func (t tensor) mean(c call) (starlark.Value, error) {
	over, err := c.over()
	if err != nil {
		return nil, err
	}
	return c.tensor(c.graph.Mean(t.value, over))
}

func (t tensor) variance(c call) (starlark.Value, error) {
	var ddof int32
	over, err := c.over("ddof?", &ddof)
	if err != nil {
		return nil, err
	}
	return c.tensor(c.graph.Variance(t.value, over, int64(ddof)))
}

func (t tensor) moments(c call) (starlark.Value, error) {
	over, err := c.over()
	if err != nil {
		return nil, err
	}
	mean, variance, count, err := c.graph.Moments(t.value, over)
	if err != nil {
		return nil, err
	}
	return starlark.Tuple{c.wrap(mean), c.wrap(variance), c.wrap(count)}, nil
}

func (t tensor) transpose(c call) (starlark.Value, error) {
	args, err := c.spread()
	if err != nil {
		return nil, err
	}
	order, err := ints(args)
	if err != nil {
		return nil, c.about("axes", err)
	}
	return c.tensor(c.graph.Transpose(t.value, order...))
}

func (t tensor) reshape(c call) (starlark.Value, error) {
	args, err := c.spread()
	if err != nil {
		return nil, err
	}
	shape, err := c.exprs(args)
	if err != nil {
		return nil, c.about("shape", err)
	}
	return c.tensor(c.graph.Reshape(t.value, shape...))
}

func (t tensor) astype(c call) (starlark.Value, error) {
	var to elementType
	if err := c.unpack("dtype", &to); err != nil {
		return nil, err
	}
	return c.tensor(c.graph.Cast(t.value, graph.DType(to)))
}
