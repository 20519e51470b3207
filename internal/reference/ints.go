package reference

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// intFunctions are the operations on integers and booleans. Over an interval,
// a smooth one is furthest from its value in the middle at one of the ends.
var intFunctions = map[graph.Kind]struct {
	f      func(a, b int64) int64
	smooth bool
}{
	graph.Add:      {func(a, b int64) int64 { return a + b }, true},
	graph.Sub:      {func(a, b int64) int64 { return a - b }, true},
	graph.Mul:      {func(a, b int64) int64 { return a * b }, true},
	graph.Min:      {func(a, b int64) int64 { return min(a, b) }, true},
	graph.Max:      {func(a, b int64) int64 { return max(a, b) }, true},
	graph.Lt:       {func(a, b int64) int64 { return truth(a < b) }, true},
	graph.Le:       {func(a, b int64) int64 { return truth(a <= b) }, true},
	graph.Not:      {func(a, _ int64) int64 { return ^a }, true},
	graph.Neg:      {func(a, _ int64) int64 { return -a }, true},
	graph.Abs:      {func(a, _ int64) int64 { return max(a, -a) }, true},
	graph.Floor:    {func(a, _ int64) int64 { return a }, true},
	graph.And:      {func(a, b int64) int64 { return a & b }, false},
	graph.Or:       {func(a, b int64) int64 { return a | b }, false},
	graph.Eq:       {func(a, b int64) int64 { return truth(a == b) }, false},
	graph.Ne:       {func(a, b int64) int64 { return truth(a != b) }, false},
	graph.Pow:      {tensor.Power, false},
	graph.FloorDiv: {floorDiv, false},
	graph.Mod:      {func(a, b int64) int64 { return truth(b != 0) * (a - floorDiv(a, b)*b) }, false},
}

func floorDiv(a, b int64) int64 {
	if b == 0 {
		return 0
	}
	return a/b - truth(a%b != 0 && a^b < 0)
}

func isComparison(kind graph.Kind) bool { return kind >= graph.Eq && kind <= graph.Le }

func intOperation(kind graph.Kind, t graph.DType) operation {
	function := intFunctions[kind]
	switch {
	case isComparison(kind):
		return intLoop(t, graph.Bool, function.smooth, function.f)
	case kind == graph.Not && t == graph.Bool:
		return intLoop(t, t, true, func(a, _ int64) int64 { return a ^ 1 })
	}
	return intLoop(t, t, function.smooth, function.f)
}

// intLoop applies f and wraps its result. Operands are in doubt only after a near tie between floats.
func intLoop(from, to graph.DType, smooth bool, f func(a, b int64) int64) operation {
	least, greatest := tensor.Limits(to)
	return func(out, a, b, _ row) {
		if b.ints == nil {
			b = row{ints: a.ints, bounds: noBounds[:]}
		}
		for i := range out.ints {
			x, y, xBound, yBound := a.ints[i], b.ints[i], a.bounds[i], b.bounds[i]
			out.ints[i], out.bounds[i] = tensor.Wrap(to, f(x, y)), 0
			if xBound+yBound == 0 {
				continue
			}
			allTried := max(xBound, yBound) <= 1
			for _, x := range neighbours(from, x, xBound) {
				for _, y := range neighbours(from, y, yBound) {
					corner := f(x, y)
					out.bounds[i] = max(out.bounds[i], intDistance(tensor.Wrap(to, corner), out.ints[i]))
					if !allTried && (!smooth || corner < least || corner > greatest || max(xBound, yBound) > 0x1p30) {
						out.bounds[i] = intDistance(least, greatest)
					}
				}
			}
		}
	}
}

var noBounds [rowLength]float64

// neighbours is n and the ends of its interval, kept within type t.
func neighbours(t graph.DType, n int64, bound float64) [3]int64 {
	least, greatest := tensor.Limits(t)
	return [3]int64{n - int64(min(bound, intDistance(least, n), 0x1p62)), n, n + int64(min(bound, intDistance(n, greatest), 0x1p62))}
}
