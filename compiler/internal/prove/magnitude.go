package prove

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Fits reports whether every index in e stays from -limit to limit in every lane,
// the intermediate results of e as it is written included.
func (s *Scope) Fits(e *ir.Expr, limit int64) bool {
	_, fits := s.span(e, limit)
	return fits
}

// span bounds all lanes of the index e, and is Fits besides.
func (s *Scope) span(e *ir.Expr, limit int64) (whole Interval, fits bool) {
	fits = true
	var span func(*ir.Expr) Interval
	span = func(e *ir.Expr) Interval {
		if e == nil {
			return anything
		}
		span(e.Mask)
		var args [3]Interval
		for i, arg := range e.Args {
			args[min(i, 2)] = span(arg)
		}
		if e.Type.Elem != graph.Index {
			return anything
		}
		i := s.spanOf(e, args)
		fits = fits && i.Within(-limit, limit)
		return i
	}
	whole = span(e)
	return whole, fits
}

func (s *Scope) spanOf(e *ir.Expr, args [3]Interval) Interval {
	switch e.Op {
	case ir.Const:
		return Interval{e.Int, e.Int}
	case ir.Ref:
		if e.Type.Lanes > 1 {
			i, _ := s.knownInterval(e)
			return i
		}
		return s.atomInterval(e)
	case ir.Add:
		return args[0].plus(args[1])
	case ir.Sub:
		return args[0].plus(Interval{-args[1].Max, -args[1].Min})
	case ir.Cast:
		return s.dataBounds(e.Args[0]).meet(numberInterval(e.Args[0]))
	case ir.Splat, ir.Lane:
		return args[0]
	case ir.Ramp:
		return args[0].plus(args[1].times(Interval{0, int64(e.Type.Lanes - 1)}))
	}
	return operationInterval(e, func(n int) Interval { return args[n] })
}
