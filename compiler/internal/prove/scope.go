package prove

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Scope is what is known at one place in a program. It is immutable, and nil is
// the scope that knows nothing.
//
// An index variable that it was not told about counts as a size or a hardware
// index, so as 0 or more: enter every loop and binding on the way in. Two equal
// loads in one question count as one value, but nothing that reads memory is remembered.
type Scope struct {
	ranges *known
	values *binding
	facts  *fact

	// Facts narrow the operands of an atom, but not theirs in turn: the cost would multiply at every level.
	insideAtom bool
}

type known struct {
	atom     *ir.Expr
	interval Interval
	previous *known
}

type binding struct {
	v        *ir.Var
	value    *ir.Expr
	previous *binding
}

// fact says that sum is 0 or more.
type fact struct {
	sum      Sum
	previous *fact
}

func (s *Scope) clone() *Scope {
	if s == nil {
		return &Scope{}
	}
	c := *s
	return &c
}

func (s *Scope) lastFact() *fact {
	if s == nil {
		return nil
	}
	return s.facts
}

// before is s without f and later facts, which keeps a search through facts finite.
func (s *Scope) before(f *fact) *Scope { return &Scope{s.ranges, s.values, f.previous, s.insideAtom} }

func (s *Scope) knownInterval(atom *ir.Expr) (Interval, bool) {
	if s != nil {
		for k := s.ranges; k != nil; k = k.previous {
			if k.atom == atom || atom.Op != ir.Ref && ir.Equal(k.atom, atom) {
				return k.interval, true
			}
		}
	}
	return anything, false
}

func (s *Scope) withInterval(atom *ir.Expr, i Interval) *Scope {
	c := s.clone()
	c.ranges = &known{atom, i, c.ranges}
	return c
}

// Enter is the scope inside a For or a Launch, or after a statement that binds a variable.
func (s *Scope) Enter(stmt ir.Stmt) *Scope {
	switch stmt := stmt.(type) {
	case *ir.For:
		return s.WithRange(stmt.Var, stmt.Start, stmt.Extent)
	case *ir.Let:
		return s.WithValue(stmt.Var, stmt.Value)
	case *ir.Shuffle:
		return s.withUnknown(stmt.Var)
	case *ir.AtomicAdd:
		return s.withUnknown(stmt.Old)
	case *ir.Launch:
		for a := ir.BlockX; a <= ir.ThreadZ; a++ {
			if extent := stmt.Extent(a); extent != nil {
				s = s.WithRange(a.Var(), ir.Int(0), extent)
			}
		}
	}
	return s
}

func (s *Scope) withUnknown(v *ir.Var) *Scope {
	if v == nil || v.Type != ir.IndexType {
		return s
	}
	return s.withInterval(v.Ref(), anything)
}

// WithRange adds that v runs from start up to start+extent.
func (s *Scope) WithRange(v *ir.Var, start, extent *ir.Expr) *Scope {
	first := s.Normal(start)
	last := first.Plus(1, s.Normal(extent)).shifted(-1)
	low := s.bounds(first).Min
	s = s.withInterval(v.Ref(), Interval{low, max(low, s.bounds(last).Max)})
	if len(first.Terms) > 0 {
		s = s.withFact(atom(v.Ref()).Plus(-1, first))
	}
	if len(last.Terms) > 0 {
		s = s.withFact(last.Plus(-1, atom(v.Ref())))
	}
	return s
}

// MaxIndexNodes is the size of the largest index worth reasoning about. Chains of
// bindings or reshapes can double an index at every step.
const MaxIndexNodes = 200

// WithValue adds that v is value.
func (s *Scope) WithValue(v *ir.Var, value *ir.Expr) *Scope {
	if v.Type.Elem != graph.Index {
		if v.Type.Elem.IsInteger() && (value.Op == ir.Min || value.Op == ir.Max) {
			return s.withInterval(v.Ref(), s.dataBounds(value)) // a clamp, which may go on to be an index
		}
		return s
	}
	if v.Type.Lanes > 1 {
		lanes, _ := s.span(value, Unbounded)
		return s.withInterval(v.Ref(), lanes)
	}
	s = s.withInterval(v.Ref(), s.Bounds(value))
	if expanded := s.expand(value); !expanded.LargerThan(MaxIndexNodes) && !expanded.ReadsMemory() {
		s.values = &binding{v, expanded, s.values}
	}
	return s
}

// expand replaces bound variables by their values.
func (s *Scope) expand(e *ir.Expr) *ir.Expr {
	if s == nil || s.values == nil {
		return e
	}
	return e.Rewrite(func(n *ir.Expr) *ir.Expr {
		if n.Op == ir.Ref {
			for b := s.values; b != nil; b = b.previous {
				if b.v == n.Var {
					return b.value
				}
			}
		}
		return n
	})
}

// Assume adds that the scalar condition holds.
func (s *Scope) Assume(condition *ir.Expr) *Scope { return s.assume(condition, true) }

func (s *Scope) assume(c *ir.Expr, holds bool) *Scope {
	switch {
	case c.Type != ir.BoolType:
		return s
	case c.Op == ir.Not:
		return s.assume(c.Args[0], !holds)
	case c.Op == ir.And && holds, c.Op == ir.Or && !holds:
		return s.assume(c.Args[0], holds).assume(c.Args[1], holds)
	case !comparesIndices(c):
		return s
	}
	gap := s.Normal(c.Args[1]).Plus(-1, s.Normal(c.Args[0]))
	switch {
	case c.Op == ir.Lt && holds:
		return s.withFact(gap.shifted(-1))
	case c.Op == ir.Le && holds:
		return s.withFact(gap)
	case c.Op == ir.Lt:
		return s.withFact(negated(gap))
	case c.Op == ir.Le:
		return s.withFact(negated(gap).shifted(-1))
	case (c.Op == ir.Eq) == holds:
		return s.withFact(gap).withFact(negated(gap))
	}
	return s
}

func comparesIndices(c *ir.Expr) bool {
	return c.Op >= ir.Eq && c.Op <= ir.Le && c.Args[0].Type == ir.IndexType
}

func negated(sum Sum) Sum { return Sum{}.Plus(-1, sum) }

func (s *Scope) withFact(sum Sum) *Scope {
	sum = reduced(sum)
	for _, term := range sum.Terms {
		if term.Atom.ReadsMemory() {
			return s
		}
	}
	if first, second, both, ok := cases(sum); ok && both {
		s = s.withFact(first).withFact(second)
	}
	switch len(sum.Terms) {
	case 0:
		return s
	case 1:
		term, limit := sum.Terms[0], Interval{-sum.Const, Unbounded}
		if term.Coeff < 0 {
			limit = Interval{-Unbounded, sum.Const}
		}
		if i := s.atomInterval(term.Atom).meet(limit); i.Min <= i.Max {
			return s.withInterval(term.Atom, i)
		}
		return s
	}
	c := s.clone()
	c.facts = &fact{sum, c.facts}
	return c
}

// reduced divides the inequality sum >= 0 by the common factor of its coefficients.
func reduced(sum Sum) Sum {
	var common int64
	for _, term := range sum.Terms {
		common = gcd(common, term.Coeff)
	}
	if common > 1 {
		sum, _ = sum.multiples(common)
	}
	return sum
}

// cases splits sum at a minimum or maximum in it: it is 0 or more exactly when
// both results are or, if both is false, when either is.
func cases(sum Sum) (first, second Sum, both, ok bool) {
	for _, term := range sum.Terms {
		if op := term.Atom.Op; op == ir.Min || op == ir.Max {
			rest := sum.Plus(-term.Coeff, atom(term.Atom))
			first, second = rest.Plus(term.Coeff, Linear(term.Atom.Args[0])), rest.Plus(term.Coeff, Linear(term.Atom.Args[1]))
			return first, second, (op == ir.Min) == (term.Coeff > 0), true
		}
	}
	return first, second, false, false
}
