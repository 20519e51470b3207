// Package prove answers questions about index arithmetic: ranges, equality and
// divisibility. Guard removal, overlap, alignment and index width all ask it.
//
// It keeps an index as a Sum of atoms with constant coefficients, and knows what a
// Scope has been told by the loops, bindings and conditions around the index. Every
// "yes" is sound; "no" means only that no proof was found.
package prove

import (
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
func Linear(e *ir.Expr) Sum { return linear(e, atom) }

func atom(e *ir.Expr) Sum { return Sum{Terms: []Term{{e, 1}}} }

func linear(e *ir.Expr, leaf func(*ir.Expr) Sum) Sum {
	switch e.Op {
	case ir.Const:
		return Sum{Const: e.Int}
	case ir.Add:
		return linear(e.Args[0], leaf).Plus(1, linear(e.Args[1], leaf))
	case ir.Sub:
		return linear(e.Args[0], leaf).Plus(-1, linear(e.Args[1], leaf))
	case ir.Neg:
		return Sum{}.Plus(-1, linear(e.Args[0], leaf))
	case ir.Mul:
		return linear(e.Args[0], leaf).times(linear(e.Args[1], leaf))
	}
	return leaf(e)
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
