// Package prove answers questions about index arithmetic: ranges, equality and
// divisibility. Guard removal, overlap, alignment and index width all ask it.
//
// It keeps an index as a Sum of atoms with constant coefficients, and knows what a
// Scope has been told by the loops, bindings and conditions around the index. Every
// "yes" is sound; "no" means only that no proof was found.
package prove

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Sum is Const plus its Terms, which are sorted by atom and have no zero coefficient.
type Sum struct {
	Terms []Term
	Const int64
}

// Term is a multiple of an atom: a variable, a product of atoms, or anything that is not a sum.
type Term struct {
	Atom  *ir.Expr
	Coeff int64
}

// Linear multiplies out the scalar index e. It leaves the inside of atoms alone.
func Linear(e *ir.Expr) Sum { return linear(e, func(*ir.Expr) Sum { return itself }) }

// itself is how a leaf function says, without allocating, that the leaf is an atom as it stands.
var itself = Sum{Const: math.MinInt64}

func atom(e *ir.Expr) Sum { return Sum{Terms: []Term{{e, 1}}} }

func linear(e *ir.Expr, leaf func(*ir.Expr) Sum) Sum {
	if e.Op == ir.Const {
		return Sum{Const: e.Int}
	}
	sum := Sum{Terms: make([]Term, 0, 4)}
	sum.collect(1, e, leaf)
	return sum
}

// collect adds k*e to s in place. Every index passes through here many times, so it allocates little.
func (s *Sum) collect(k int64, e *ir.Expr, leaf func(*ir.Expr) Sum) {
	switch {
	case e.Op == ir.Const:
		s.Const += k * e.Int
	case e.Op == ir.Add:
		s.collect(k, e.Args[0], leaf)
		s.collect(k, e.Args[1], leaf)
	case e.Op == ir.Sub:
		s.collect(k, e.Args[0], leaf)
		s.collect(-k, e.Args[1], leaf)
	case e.Op == ir.Neg:
		s.collect(-k, e.Args[0], leaf)
	case e.Op == ir.Mul && e.Args[1].Op == ir.Const:
		s.collect(k*e.Args[1].Int, e.Args[0], leaf)
	case e.Op == ir.Mul:
		s.include(k, linear(e.Args[0], leaf).times(linear(e.Args[1], leaf)))
	default:
		if replaced := leaf(e); replaced.Terms == nil && replaced.Const == itself.Const {
			s.insert(Term{e, k})
		} else {
			s.include(k, replaced)
		}
	}
}

func (s *Sum) include(k int64, t Sum) {
	s.Const += k * t.Const
	for _, term := range t.Terms {
		s.insert(Term{term.Atom, k * term.Coeff})
	}
}

func (s *Sum) insert(term Term) {
	at, order := len(s.Terms), -1
	for ; at > 0; at-- {
		if order = ir.Compare(s.Terms[at-1].Atom, term.Atom); order <= 0 {
			break
		}
	}
	switch {
	case term.Coeff == 0:
	case order != 0:
		s.Terms = slices.Insert(s.Terms, at, term)
	case s.Terms[at-1].Coeff == -term.Coeff:
		s.Terms = slices.Delete(s.Terms, at-1, at)
	default:
		s.Terms[at-1].Coeff += term.Coeff
	}
}

// Plus is s + k*t.
func (s Sum) Plus(k int64, t Sum) Sum {
	out := Sum{Terms: s.Terms, Const: s.Const + k*t.Const}
	if k == 0 || len(t.Terms) == 0 {
		return out
	}
	out.Terms = make([]Term, 0, len(s.Terms)+len(t.Terms))
	rest := s.Terms
	for _, term := range t.Terms {
		term.Coeff *= k
		for len(rest) > 0 {
			order := ir.Compare(rest[0].Atom, term.Atom)
			if order > 0 {
				break
			}
			if order == 0 {
				term.Coeff += rest[0].Coeff
			} else {
				out.Terms = append(out.Terms, rest[0])
			}
			rest = rest[1:]
		}
		if term.Coeff != 0 {
			out.Terms = append(out.Terms, term)
		}
	}
	out.Terms = append(out.Terms, rest...)
	return out
}

func (s Sum) shifted(n int64) Sum { return Sum{s.Terms, s.Const + n} }

func (s Sum) times(t Sum) Sum {
	out := Sum{}.Plus(t.Const, s).Plus(s.Const, Sum{Terms: t.Terms})
	for _, a := range s.Terms {
		for _, b := range t.Terms {
			all := append(factors(a.Atom), factors(b.Atom)...)
			slices.SortFunc(all, ir.Compare)
			out = out.Plus(a.Coeff*b.Coeff, atom(product(all)))
		}
	}
	return out
}

func factors(e *ir.Expr) []*ir.Expr {
	if e.Op == ir.Mul {
		return append(factors(e.Args[0]), e.Args[1])
	}
	return []*ir.Expr{e}
}

func product(all []*ir.Expr) *ir.Expr {
	e := all[0]
	for _, factor := range all[1:] {
		e = ir.Apply(ir.Mul, e, factor)
	}
	return e
}

// Coeff is the coefficient of atom in s, or 0.
func (s Sum) Coeff(atom *ir.Expr) int64 {
	for _, term := range s.Terms {
		if ir.Equal(term.Atom, atom) {
			return term.Coeff
		}
	}
	return 0
}

// Split writes s as v*slope + rest, with v in neither; ok is false if s is not linear in v.
func (s Sum) Split(v *ir.Var) (slope, rest Sum, ok bool) {
	rest.Const = s.Const
	for _, term := range s.Terms {
		if !term.Atom.Uses(v) {
			rest.Terms = append(rest.Terms, term)
			continue
		}
		all := factors(term.Atom)
		at := slices.Index(all, v.Ref())
		if at < 0 {
			return slope, rest, false
		}
		if all = slices.Delete(all, at, at+1); len(all) == 0 {
			slope.Const += term.Coeff
		} else if others := product(all); others.Uses(v) {
			return slope, rest, false
		} else {
			slope = slope.Plus(term.Coeff, atom(others))
		}
	}
	return slope, rest, true
}

// Expr spells s with its positive terms first and its constant last.
func (s Sum) Expr() *ir.Expr {
	var e *ir.Expr
	scaled := func(term Term, coeff int64) *ir.Expr {
		if coeff == 1 {
			return term.Atom
		}
		return ir.Apply(ir.Mul, term.Atom, ir.Int(coeff))
	}
	for _, term := range s.Terms {
		if term.Coeff > 0 && e == nil {
			e = scaled(term, term.Coeff)
		} else if term.Coeff > 0 {
			e = ir.Apply(ir.Add, e, scaled(term, term.Coeff))
		}
	}
	constant := s.Const
	if e == nil {
		e, constant = ir.Int(constant), 0
	}
	for _, term := range s.Terms {
		if term.Coeff < 0 {
			e = ir.Apply(ir.Sub, e, scaled(term, -term.Coeff))
		}
	}
	switch {
	case constant > 0:
		return ir.Apply(ir.Add, e, ir.Int(constant))
	case constant < 0:
		return ir.Apply(ir.Sub, e, ir.Int(-constant))
	}
	return e
}

// spelledAs reports whether e is what Expr would build, in the common case of no negative term.
func (s Sum) spelledAs(e *ir.Expr) bool {
	if len(s.Terms) == 0 || s.Const < 0 {
		return false
	}
	if s.Const > 0 {
		if e.Op != ir.Add || !e.Args[1].IsInt(s.Const) {
			return false
		}
		e = e.Args[0]
	}
	for i, term := range slices.Backward(s.Terms) {
		last := e
		if i > 0 {
			if e.Op != ir.Add {
				return false
			}
			e, last = e.Args[0], e.Args[1]
		}
		if term.Coeff > 1 && last.Op == ir.Mul && last.Args[1].IsInt(term.Coeff) {
			last = last.Args[0]
		} else if term.Coeff != 1 {
			return false
		}
		if !ir.Equal(last, term.Atom) {
			return false
		}
	}
	return true
}

// multiples writes s as n*quotient + rest, where rest has the terms that n does not divide.
func (s Sum) multiples(n int64) (quotient, rest Sum) {
	quotient.Const, rest.Const = ir.EvalInt(ir.FloorDiv, s.Const, n), ir.EvalInt(ir.Mod, s.Const, n)
	for _, term := range s.Terms {
		if term.Coeff%n == 0 {
			quotient.Terms = append(quotient.Terms, Term{term.Atom, term.Coeff / n})
		} else {
			rest.Terms = append(rest.Terms, term)
		}
	}
	return quotient, rest
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}
