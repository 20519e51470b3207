package passes

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A slope describes a vector whose lanes never fall: all lie from least to most, and the last is at most rise above the first.
type slope struct{ least, most, rise float64 }

func (s slope) plus(o slope) slope { return slope{s.least + o.least, s.most + o.most, s.rise + o.rise} }

func (s slope) times(c float64) slope { return slope{s.least * c, s.most * c, s.rise * c} }

// whole is s after rounding each lane up or down alike.
func (s slope) whole() slope { return slope{math.Floor(s.least), math.Ceil(s.most), math.Ceil(s.rise)} }

// rounded allows for one operation in f32, fused or not.
func (s slope) rounded() slope {
	slip := max(-s.least, s.most) * 0x1p-22
	if s.least -= slip; s.rise > 0 {
		s.rise += 2 * slip
	}
	s.most += slip
	return s
}

// slopes finds those of vectors that are worked out from positions and constants.
type slopes struct {
	scope *prove.Scope
	known map[*ir.Var]slope // of the bindings so far
}

// of fails where a lane might wrap or lose its units.
func (f slopes) of(e *ir.Expr) (slope, bool) {
	s, ok := f.unchecked(e)
	switch elem := e.Type.Elem; {
	case elem.IsFloat():
		s = s.rounded()
	case elem != graph.Index && elem.Bytes() < 4:
		ok = false
	}
	return s, ok && max(-s.least, s.most) < 1<<30
}

func (f slopes) unchecked(e *ir.Expr) (slope, bool) {
	switch {
	case e.Type == ir.IndexType:
		bounds := f.scope.Bounds(e)
		return slope{float64(bounds.Min), float64(bounds.Max), 0}, true
	case e.Op == ir.Const:
		return slope{e.Float + float64(e.Int), e.Float + float64(e.Int), 0}, true
	case e.Op == ir.Ref:
		s, ok := f.known[e.Var]
		return s, ok
	case len(e.Args) == 0 || e.Op == ir.Load:
		return slope{}, false
	}
	a, ok := f.of(e.Args[0])
	switch {
	case !ok:
	case e.Op == ir.Splat, e.Op == ir.Pin, e.Op == ir.Cast && e.Type.Elem.IsFloat():
		return a, true
	case e.Op == ir.Floor, e.Op == ir.Cast:
		return a.whole(), true
	case len(e.Args) == 2:
		if b, ok := f.of(e.Args[1]); ok {
			return combined(e, a, b)
		}
	}
	return slope{}, false
}

func combined(e *ir.Expr, a, b slope) (slope, bool) {
	switch e.Op {
	case ir.Ramp:
		rise := b.most * float64(e.Type.Lanes-1)
		return slope{a.least, a.most + rise, rise}, b.least >= 0
	case ir.Add:
		return a.plus(b), true
	case ir.Sub:
		return a.plus(slope{-b.most, -b.least, 0}), b.rise == 0
	case ir.Min:
		return slope{min(a.least, b.least), min(a.most, b.most), max(a.rise, b.rise)}, true
	case ir.Max:
		return slope{max(a.least, b.least), max(a.most, b.most), max(a.rise, b.rise)}, true
	case ir.Mul:
		if a.rise == 0 {
			a, b = b, a
		}
		return a.scaled(b.least, b.most), b.rise == 0 && b.least >= 0
	case ir.Div:
		return a.scaled(1/b.most, 1/b.least), b.rise == 0 && b.least > 0
	case ir.FloorDiv, ir.Quot:
		return a.scaled(1/b.most, 1/b.least).rounded().whole(), b.rise == 0 && b.least > 0
	}
	return slope{}, false
}

// scaled is s times any factor from least to most, neither of which is negative.
func (s slope) scaled(least, most float64) slope {
	low, high := s.times(least), s.times(most)
	return slope{min(low.least, high.least), max(low.most, high.most), high.rise}
}
