package fuse

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A position plus data, as in a slice at an offset that a tensor holds, is i64 arithmetic. That hides its stride, and so
// each lane would load by itself. Here the data becomes one term of an index: index(i64(k) + p) is k + index(p).

// farShift moves every modest position out of every modest range, as any farther one does.
const farShift, modestPosition = 1 << 30, 1 << 29

// shifted is an i64 as a sum. Data may be nil.
type shifted struct{ position, data *ir.Expr }

// withShift is the index of a read along an axis of the given extent, with its data as one term where that is exact.
func (s *site) withShift(index, extent *ir.Expr, guarded bool) *ir.Expr {
	if !s.forCPU || s.program.Tier < Shifts || index.Op != ir.Cast || !simplifiable(index) || !hasPosition(index.Args[0]) {
		return index
	}
	sum, ok := splitShift(index.Args[0])
	switch {
	case !ok:
		return index
	case guarded && s.isModest(sum.position) && s.isModest(extent):
		sum = sum.clamped()
	case guarded && !cannotWrap(sum.data): // an unguarded index was found in range before the run
		return index
	}
	if guarded {
		s.guardedShifts++
	}
	return s.tidy(s.scope, sum.index())
}

// asIndexTests turns the comparisons of a position with data into those of indices, so that they can be decided along with a shifted load's mask.
func (s *site) asIndexTests(condition *ir.Expr) *ir.Expr {
	switch {
	case !simplifiable(condition):
	case condition.Op == ir.And, condition.Op == ir.Or, condition.Op == ir.Not:
		return s.tidy(s.scope, condition.MapArgs(s.asIndexTests))
	case condition.Op == ir.Lt, condition.Op == ir.Le:
		for i, side := range condition.Args {
			other := condition.Args[1-i]
			sum, ok := splitShift(side)
			if !ok || !hasPosition(side) || hasPosition(other) || !s.isModest(sum.position) {
				continue
			}
			var tested [2]*ir.Expr
			if limit, literal := other.ConstInt(); sum.data == nil {
				tested[i], tested[1-i] = sum.position, ir.Convert(graph.Index, nearby(other))
			} else if literal && limit > -modestPosition && limit < modestPosition && cannotWrap(sum.data) {
				tested[i], tested[1-i] = sum.clamped().index(), ir.Int(limit)
			} else {
				continue
			}
			return s.tidy(s.scope, ir.Apply(condition.Op, tested[:]...))
		}
	}
	return condition
}

func (s *site) isModest(index *ir.Expr) bool {
	return s.scope.Bounds(index).Within(1-modestPosition, modestPosition-1)
}

// nearby clamps data, so that indices can keep to 32 bits.
func nearby(data *ir.Expr) *ir.Expr {
	if prove.DataBounds(data).Within(-farShift, farShift) {
		return data
	}
	return ir.Apply(ir.Max, ir.Apply(ir.Min, data, ir.Number(graph.I64, farShift)), ir.Number(graph.I64, -farShift))
}

func cannotWrap(data *ir.Expr) bool {
	return data == nil || prove.DataBounds(data).Within(-1<<34, 1<<34)
}

func (sum shifted) clamped() shifted {
	switch {
	case sum.data == nil:
	case sum.data.Op == ir.Neg:
		sum.data = sum.data.MapArgs(nearby)
	default:
		sum.data = nearby(sum.data)
	}
	return sum
}

func (sum shifted) index() *ir.Expr {
	switch {
	case sum.data == nil:
		return sum.position
	case sum.data.Op == ir.Neg: // so that k - p and p <= k have the same term
		return ir.Apply(ir.Sub, sum.position, ir.Convert(graph.Index, sum.data.Args[0]))
	}
	return ir.Apply(ir.Add, sum.position, ir.Convert(graph.Index, sum.data))
}

// hasPosition reports whether e is made from an index, other than through a load.
func hasPosition(e *ir.Expr) (has bool) {
	e.Walk(func(n *ir.Expr) bool {
		has = has || n.Type == ir.IndexType
		return !has && n.Op != ir.Load
	})
	return has
}

func splitShift(e *ir.Expr) (sum shifted, ok bool) {
	switch {
	case e.Type.Elem != graph.I64:
		return sum, false
	case e.Op == ir.Const && e.Int > -modestPosition && e.Int < modestPosition:
		return shifted{ir.Int(e.Int), nil}, true
	case !hasPosition(e):
		return shifted{ir.Int(0), e}, true
	case e.Op == ir.Cast:
		return shifted{e.Args[0], nil}, e.Args[0].Type == ir.IndexType
	case len(e.Args) != 2:
		return sum, false
	}
	a, splitsA := splitShift(e.Args[0])
	b, splitsB := splitShift(e.Args[1])
	switch {
	case !splitsA || !splitsB:
		return sum, false
	case e.Op == ir.Min, e.Op == ir.Max, (e.Op == ir.Mod || e.Op == ir.FloorDiv) && b.data == nil && !b.position.ReadsMemory():
		return shifted{ir.Apply(e.Op, a.index(), b.index()), nil}, cannotWrap(a.data) && cannotWrap(b.data)
	case e.Op != ir.Add && e.Op != ir.Sub:
		return sum, false
	case a.data != nil && b.data != nil:
		sum.data = ir.Apply(e.Op, a.data, b.data)
	case b.data == nil:
		sum.data = a.data
	case e.Op == ir.Sub:
		sum.data = ir.Apply(ir.Neg, b.data)
	default:
		sum.data = b.data
	}
	sum.position = ir.Apply(e.Op, a.position, b.position)
	return sum, true
}
