// Package linear decides whether linear inequalities over the integers can hold together.
//
// It eliminates one variable at a time (Fourier and Motzkin's method), rounding each inequality to the integers,
// and splits alternatives into cases. The answer "impossible" is a proof. The other answer only means that none
// was found within a fixed amount of work.
package linear

import (
	"cmp"
	"math"
	"slices"
)

// Var numbers an unknown integer.
type Var int

// Term is a multiple of a variable.
type Term struct {
	Var   Var
	Coeff int64
}

// Sum is a constant plus terms, which are sorted by variable and never zero.
type Sum struct {
	Const int64
	Terms []Term
}

// Of is the sum that is just v.
func Of(v Var) Sum { return Sum{Terms: []Term{{v, 1}}} }

// Combine is a*x + b*y. It reports false if that comes near to overflowing.
func Combine(a int64, x Sum, b int64, y Sum) (Sum, bool) {
	fits := true
	mix := func(p, q int64) int64 {
		fits = fits && math.Abs(float64(a)*float64(p))+math.Abs(float64(b)*float64(q)) < 1<<62
		return a*p + b*q
	}
	sum := Sum{Const: mix(x.Const, y.Const)}
	for left, right := x.Terms, y.Terms; len(left)+len(right) > 0; {
		var p, q Term
		takeLeft := len(right) == 0 || len(left) > 0 && left[0].Var <= right[0].Var
		takeRight := len(left) == 0 || len(right) > 0 && right[0].Var <= left[0].Var
		if takeLeft {
			p, left = left[0], left[1:]
		}
		if takeRight {
			q, right = right[0], right[1:]
		}
		if coeff := mix(p.Coeff, q.Coeff); coeff != 0 {
			sum.Terms = append(sum.Terms, Term{max(p.Var, q.Var), coeff})
		}
	}
	return sum, fits
}

func (s Sum) coeff(v Var) int64 {
	i, found := slices.BinarySearchFunc(s.Terms, v, func(t Term, v Var) int { return cmp.Compare(t.Var, v) })
	if !found {
		return 0
	}
	return s.Terms[i].Coeff
}

// tightened divides s >= 0 by the common factor of its terms, rounding the constant down.
func (s Sum) tightened() Sum {
	var factor int64
	for _, t := range s.Terms {
		for rest := max(t.Coeff, -t.Coeff); rest != 0; {
			factor, rest = rest, factor%rest
		}
	}
	if factor <= 1 {
		return s
	}
	tight := Sum{Const: s.Const / factor}
	if s.Const%factor < 0 {
		tight.Const--
	}
	for _, t := range s.Terms {
		tight.Terms = append(tight.Terms, Term{t.Var, t.Coeff / factor})
	}
	return tight
}
