package tensor

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
)

// For returns zeros of the type and layout that v has at the sizes of g.
func For(g *graph.Graph, v *graph.Value) *Tensor {
	return Strided(v.Type(), Extents(g, v.Shape()), Extents(g, v.Strides()))
}

// Extents evaluates a shape or its strides at the sizes of g.
func Extents(g *graph.Graph, list []*graph.Expr) []int64 {
	values := make([]int64, len(list))
	for i, extent := range list {
		values[i] = g.Eval(extent)
	}
	return values
}

// Conform returns the user's data t laid out as the input v, or t itself if it is
// already. Shape and type must match, but a bf16 input also takes f32, rounded.
func Conform(g *graph.Graph, v *graph.Value, t *Tensor) (*Tensor, error) {
	shape, strides := Extents(g, v.Shape()), Extents(g, v.Strides())
	if !slices.Equal(t.Shape, shape) {
		return nil, fmt.Errorf("input %s has shape %s, but its data has shape %s: change the sizes with --set, or give other data",
			v.Name(), FormatIndex(shape), FormatIndex(t.Shape))
	}
	if t.Type != v.Type() && (t.Type != graph.F32 || v.Type() != graph.BF16) {
		return nil, fmt.Errorf("input %s is %s, but its data is %s: convert the data with astype, or change the input's type",
			v.Name(), v.Type(), t.Type)
	}
	if t.Type == v.Type() && slices.Equal(t.Strides, strides) {
		return t, nil
	}
	laid := t.As(v.Type(), strides)
	if i, clash := firstOverwritten(t, laid); clash {
		return nil, fmt.Errorf("input %s has strides %s, so elements share memory, but its data differs between them at %s: "+
			"give data that repeats, or change the strides", v.Name(), FormatIndex(strides), FormatIndex(t.Index(i)))
	}
	return laid, nil
}

func firstOverwritten(t, laid *Tensor) (int64, bool) {
	if laid.IsRowMajor() {
		return 0, false
	}
	dense := RowMajor(t.Shape)
	want, got := t.As(laid.Type, dense).Data, laid.As(laid.Type, dense).Data
	for i := range want {
		if want[i] != got[i] {
			return int64(i / laid.Type.Bytes()), true
		}
	}
	return 0, false
}
