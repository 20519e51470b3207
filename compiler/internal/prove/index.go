package prove

import "github.com/autotune/autotune/compiler/internal/ir"

// sum is the scalar index e with every atom simplified.
func (s *Scope) sum(e *ir.Expr) Sum { return s.rejoined(linear(e, s.leaf)) }

func (s *Scope) leaf(e *ir.Expr) Sum {
	switch e.Op {
	case ir.Ref:
		if i := s.atomInterval(e); i.Min == i.Max {
			return Sum{Const: i.Min}
		}
		return itself
	case ir.FloorDiv, ir.Quot, ir.Mod, ir.Rem, ir.Min, ir.Max:
		return recentSums.recall(s, e, (*Scope).divisionOrExtreme)
	}
	return Linear(s.simplifyNode(e))
}

func (s *Scope) divisionOrExtreme(e *ir.Expr) Sum {
	a, b := s.sum(e.Args[0]), s.sum(e.Args[1])
	if e.Op == ir.Min || e.Op == ir.Max {
		return s.extreme(e.Op, a, b)
	}
	quotient, remainder := s.divide(a, b)
	if e.Op == ir.Mod || e.Op == ir.Rem {
		return remainder
	}
	return quotient
}

// atLeastZero is nonNegative for a sum that may name bound variables.
func (s *Scope) atLeastZero(sum Sum) bool { return s.nonNegative(s.written(sum)) }

// written is sum with bound variables written out, as facts are.
func (s *Scope) written(sum Sum) Sum {
	if s == nil || s.values == nil || len(sum.Terms) == 0 {
		return sum
	}
	e := sum.Expr()
	if expanded := s.expand(e); expanded != e {
		return s.sum(expanded)
	}
	return sum
}

func (s *Scope) extreme(op ir.Op, a, b Sum) Sum {
	switch {
	case s.atLeastZero(a.Plus(-1, b)):
		a, b = b, a
	case !s.atLeastZero(b.Plus(-1, a)):
		x, y := a.Expr(), b.Expr()
		if ir.Compare(x, y) < 0 {
			x, y = y, x
		}
		return atom(ir.Apply(op, x, y))
	}
	if op == ir.Min {
		return a
	}
	return b
}

func (s *Scope) divide(a, b Sum) (quotient, remainder Sum) {
	switch {
	case len(b.Terms) == 0 && b.Const > 0:
		return s.divideByConstant(a, b.Const)
	case len(b.Terms) == 0 && (b.Const == 0 || len(a.Terms) == 0):
		return Sum{Const: ir.EvalInt(ir.FloorDiv, a.Const, b.Const)}, Sum{Const: ir.EvalInt(ir.Mod, a.Const, b.Const)}
	case s.atLeastZero(a) && s.atLeastZero(b.Plus(-1, a).shifted(-1)):
		return Sum{}, a
	}
	return opaqueDivision(a, b)
}

func opaqueDivision(a, b Sum) (quotient, remainder Sum) {
	x, y := a.Expr(), b.Expr()
	return atom(ir.Apply(ir.FloorDiv, x, y)), atom(ir.Apply(ir.Mod, x, y))
}

func (s *Scope) divideByConstant(a Sum, n int64) (quotient, remainder Sum) {
	whole, rest := a.multiples(n)
	if bucket, ok := s.bucket(rest, n); ok {
		return whole.shifted(bucket), rest.shifted(-bucket * n)
	}
	// With rest = g*high + low and 0 <= low < g, the low part cannot carry into the quotient.
	for _, term := range rest.Terms {
		if g := gcd(term.Coeff, n); g > 1 {
			high, low := rest.multiples(g)
			if bucket, ok := s.bucket(low, g); ok {
				quotient, remainder = s.divideByConstant(high.shifted(bucket), n/g)
				return whole.Plus(1, quotient), low.shifted(-bucket*g).Plus(g, remainder)
			}
		}
	}
	quotient, remainder = opaqueDivision(rest, Sum{Const: n})
	if len(rest.Terms) == 1 && rest.Terms[0].Coeff == 1 && rest.Const == 0 {
		inner := rest.Terms[0].Atom
		if inner.Op == ir.FloorDiv || inner.Op == ir.Mod {
			m, constant := inner.Args[1].ConstInt()
			if constant && m > 0 && inner.Op == ir.FloorDiv && saturatingMul(m, n) != Unbounded {
				quotient, _ = s.divideByConstant(Linear(inner.Args[0]), m*n)
			} else if constant && m > 0 && inner.Op == ir.Mod && m%n == 0 {
				_, remainder = s.divideByConstant(Linear(inner.Args[0]), n)
			}
		}
	}
	return whole.Plus(1, quotient), remainder
}

// bucket is sum divided by n, where that is the same for all its values.
func (s *Scope) bucket(sum Sum, n int64) (int64, bool) {
	i := quotientInterval(s.bounds(sum), Interval{n, n})
	return i.Min, i.Min == i.Max && i.Min != Unbounded && i.Min != -Unbounded
}

// rejoined turns n*(x/n) + x%n back into x, which undoes a reshape of contiguous memory.
func (s *Scope) rejoined(sum Sum) Sum {
	for _, term := range sum.Terms {
		if term.Atom.Op != ir.Mod || len(sum.Terms) < 2 {
			continue
		}
		n, ok := term.Atom.Args[1].ConstInt()
		if !ok || n <= 0 {
			continue
		}
		x := Linear(term.Atom.Args[0])
		quotient, _ := s.divideByConstant(x, n)
		if len(quotient.Terms) == 1 && sum.Coeff(quotient.Terms[0].Atom) == quotient.Terms[0].Coeff*term.Coeff*n {
			return s.rejoined(sum.Plus(-term.Coeff, atom(term.Atom)).Plus(-term.Coeff*n, quotient).Plus(term.Coeff, x))
		}
	}
	return sum
}
