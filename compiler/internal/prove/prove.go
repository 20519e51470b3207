package prove

import "github.com/autotune/autotune/compiler/internal/ir"

// Holds reports whether condition is provably true.
func (s *Scope) Holds(condition *ir.Expr) bool { return s.Simplify(condition).IsInt(1) }

// Normal is the scalar index e as a simplified sum, with bound variables written out.
func (s *Scope) Normal(e *ir.Expr) Sum { return s.sum(s.expand(e)) }

// Equal reports whether a and b provably have one value.
func (s *Scope) Equal(a, b *ir.Expr) bool {
	if ir.Equal(a, b) {
		return true
	}
	if a.Type != ir.IndexType || b.Type != ir.IndexType {
		return false
	}
	return s.bounds(s.Normal(a).Plus(-1, s.Normal(b))) == Interval{}
}

// Distinct reports whether the scalar indices a and b provably differ.
func (s *Scope) Distinct(a, b *ir.Expr) bool { return s.nonZero(s.Normal(a).Plus(-1, s.Normal(b))) }

// Divisible reports whether the scalar index e is provably a multiple of n.
func (s *Scope) Divisible(e *ir.Expr, n int64) bool {
	_, rest := s.Normal(e).multiples(n)
	return len(rest.Terms) == 0 && rest.Const == 0
}

func (s *Scope) nonZero(sum Sum) bool {
	var common int64
	for _, term := range sum.Terms {
		common = gcd(common, term.Coeff)
	}
	return common > 1 && sum.Const%common != 0 || s.nonNegative(sum.shifted(-1)) || s.nonNegative(negated(sum).shifted(-1))
}

// searchDepth limits how many facts and case splits one proof chains.
const searchDepth = 3

func (s *Scope) nonNegative(sum Sum) bool { return s.search(sum, searchDepth) }

func (s *Scope) search(sum Sum, depth int) bool {
	sum = reduced(sum)
	if i := s.interval(sum); i.Min >= 0 || i.Max < 0 || depth == 0 {
		return i.Min >= 0
	}
	for f := s.lastFact(); f != nil; f = f.previous {
		if k := cancelling(sum, f.sum, 1); k > 0 && s.before(f).search(sum.Plus(-k, f.sum), depth-1) {
			return true
		}
	}
	if first, second, both, ok := cases(sum); ok {
		if both {
			return s.search(first, depth-1) && s.search(second, depth-1)
		}
		return s.search(first, depth-1) || s.search(second, depth-1)
	}
	for _, term := range sum.Terms {
		if weaker, ok := withoutQuotient(sum, term); ok && s.search(weaker, depth-1) {
			return true
		}
	}
	return false
}

// withoutQuotient bounds sum from below by x - n + 1 <= n*(x/n) <= x, where term is a multiple of n*(x/n).
func withoutQuotient(sum Sum, term Term) (Sum, bool) {
	if term.Atom.Op != ir.FloorDiv && term.Atom.Op != ir.Quot {
		return sum, false
	}
	n, ok := term.Atom.Args[1].ConstInt()
	if !ok || n <= 0 || term.Coeff%n != 0 {
		return sum, false
	}
	x := Linear(term.Atom.Args[0])
	if term.Coeff > 0 {
		x = x.shifted(1 - n)
	}
	return sum.Plus(-term.Coeff, atom(term.Atom)).Plus(term.Coeff/n, x), true
}
