// Package reference evaluates a graph in float64, and says how far from that a
// correct kernel may be.
//
// Every number carries a bound on the distance to what a kernel may hold in its
// place. Each operation widens the bounds of its operands by its slope and adds
// its own rounding, in the type that the graph asks for. The allowances let a
// kernel fuse multiplications with additions, add in any order, multiply by a
// reciprocal, and use functions that are good to a few units in the last place.
// Where floor, a cast or a comparison could fall either way, the bound covers both.
// A bound of zero means that the arithmetic is exact; an infinite one, that
// anything may come out. Beside NaN or an infinity it is one of those two.
//
// A graph becomes a list of stages, each of which fills one table. Producers are
// folded into their readers unless that repeats much work, and a stage runs as a
// list of loops over rows of elements, on all cores. Stages with large tables between them run a tile at a time.
package reference

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// Args are the arguments of one call of a graph: its inputs in order, and the place in its random stream.
type Args struct {
	Inputs      []*tensor.Tensor
	Key, Offset int64
}

// Result is what a call must give.
type Result struct {
	Outputs []*Output
	// ExactSums is set if some sum of floats is the same in every order.
	ExactSums bool
	// LargeSums is set if some sum of floats would be, were its terms smaller or fewer.
	LargeSums bool
}

// Output is one output of a graph.
type Output struct {
	Want       *tensor.Tensor // row-major, in the output's type
	tolerances []uint16       // the leading bits of each float64, rounded up; nil if all are zero
}

const toleranceShift = 47

// Tolerance is how far element number i may be from Want. If it is infinite, NaN is right too.
func (o *Output) Tolerance(i int64) float64 {
	if o.tolerances == nil {
		return 0
	}
	return math.Float64frombits(uint64(o.tolerances[i]) << toleranceShift)
}

// Given is an output whose right value comes from elsewhere.
func Given(want *tensor.Tensor, tolerance func(i int64) float64) *Output {
	o := &Output{Want: want, tolerances: make([]uint16, want.Len())}
	for i := range want.Len() {
		o.tolerances[i] = packTolerance(tolerance(i))
	}
	return o
}

func packTolerance(bound float64) uint16 {
	return uint16((math.Float64bits(bound) + 1<<toleranceShift - 1) >> toleranceShift)
}

// evaluation is what the stages of one call share.
type evaluation struct {
	Args
	ctx                  context.Context
	exactSums, largeSums atomic.Bool
}

// Evaluate computes the outputs of g. A read outside its tensor gives an arbitrary number: see FindStray.
func Evaluate(ctx context.Context, g *graph.Graph, args Args) (*Result, error) {
	p, err := newPlan(ctx, g, args)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	for _, v := range g.Outputs() {
		output := &Output{Want: tensor.New(v.Type(), tensor.Extents(g, v.Shape())...)}
		result.Outputs = append(result.Outputs, output)
		p.addOutput(v, output)
	}
	if err := p.run(); err != nil {
		return nil, err
	}
	for _, output := range result.Outputs {
		if !slices.ContainsFunc(output.tolerances, func(t uint16) bool { return t != 0 }) {
			output.tolerances = nil
		}
	}
	result.ExactSums, result.LargeSums = p.exactSums.Load(), p.largeSums.Load()
	return result, nil
}

func checkInputs(g *graph.Graph, inputs []*tensor.Tensor) error {
	if len(inputs) != len(g.Inputs()) {
		return fmt.Errorf("%s takes %d inputs, but was given %d", g.Name(), len(g.Inputs()), len(inputs))
	}
	for i, v := range g.Inputs() {
		shape := tensor.Extents(g, v.Shape())
		if t := inputs[i]; t == nil || t.Type != v.Type() || !slices.Equal(t.Shape, shape) {
			return fmt.Errorf("input %s must be %s%s, but was given %v", v.Name(), v.Type(), tensor.FormatIndex(shape), t)
		}
	}
	return nil
}

func (o *Output) prepare(exact bool) {
	if !exact && o.tolerances == nil {
		o.tolerances = make([]uint16, o.Want.Len())
	}
}

// store rounds r to the output's type, as a kernel's store does.
func (o *Output) store(r row, first, step int64) {
	t, floats := o.Want.Type, tensor.View[float32](o.Want.Data)
	for i, bound := range r.bounds {
		at := first + int64(i)*step
		switch {
		case t == graph.F32 && math.Abs(r.floats[i])+bound < math.MaxFloat32:
			// A kernel's value is an f32 already, so only the reference moves.
			floats[at] = float32(r.floats[i])
			if bound != 0 {
				bound += math.Abs(float64(floats[at]) - r.floats[i])
			}
		case t.IsFloat():
			var x float64
			x, bound = rounded(t, r.floats[i], bound)
			o.Want.SetFloat(at, x)
		default:
			o.Want.SetInt(at, r.ints[i])
		}
		if bound != 0 {
			o.tolerances[at] = packTolerance(bound)
		}
	}
}
