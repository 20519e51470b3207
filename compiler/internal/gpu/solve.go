package gpu

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// equation says that an index of one thread equals an index of another.
type equation struct{ left, right *ir.Expr }

// atoms is a set of expressions in the kernel's own variables.
type atoms []*ir.Expr

func (s atoms) has(e *ir.Expr) bool {
	return slices.ContainsFunc(s, func(member *ir.Expr) bool { return ir.Equal(member, e) })
}

// digit is one term of left - right, a multiple of a value from low to high. If both
// sides have the term, that value is the difference between their copies of origin.
type digit struct {
	coeff     int64
	low, high float64 // floats, so that unbounded ranges do not wrap
	origin    *ir.Expr
	copies    equation
}

// solve finds atoms that are equal in both threads wherever all equations hold. It
// reads an index as a numeral: 64*a + b == 64*c + d with b and d below 64 gives a == c and b == d.
func (p *pairing) solve(equations []equation) atoms {
	var same atoms
	for known := -1; known < len(same); {
		known = len(same)
		for _, eq := range equations {
			digits := p.digits(eq, same)
			for i, d := range digits {
				if d.origin != nil && mustVanish(digits, i) {
					same = append(same, d.origin)
					equations = append(equations, p.undoDivision(d, same)...)
				}
			}
		}
	}
	return same
}

// digits lists the terms of eq, but for those of atoms known to be the same.
func (p *pairing) digits(eq equation, same atoms) []digit {
	difference := p.withPinnedTwins(p.scope.Normal(eq.left).Plus(-1, p.scope.Normal(eq.right)))
	digits := []digit{{coeff: difference.Const, low: 1, high: 1}}
	terms := slices.Clone(difference.Terms)
	for len(terms) > 0 {
		term, origin := terms[0], terms[0].Atom.Substitute(p.origins)
		terms = terms[1:]
		bounds := p.scope.Bounds(term.Atom)
		d := digit{coeff: term.Coeff, low: float64(bounds.Min), high: float64(bounds.Max)}
		twin := slices.IndexFunc(terms, func(other prove.Term) bool {
			return other.Coeff == -term.Coeff && ir.Equal(other.Atom.Substitute(p.origins), origin)
		})
		if twin >= 0 {
			other := p.scope.Bounds(terms[twin].Atom)
			d.low, d.high = d.low-float64(other.Max), d.high-float64(other.Min)
			d.origin, d.copies = origin, equation{term.Atom, terms[twin].Atom}
			terms = slices.Delete(terms, twin, twin+1)
		}
		if d.origin == nil || !same.has(d.origin) {
			digits = append(digits, d)
		}
	}
	return digits
}

// withPinnedTwins is sum with a twin for each hardware index that lacks one only
// because a condition fixes the other thread's, which so has become a constant.
func (p *pairing) withPinnedTwins(sum prove.Sum) prove.Sum {
	for a := range p.separate.each {
		for i, t := range p.threads {
			own, other := t.index[a], p.threads[1-i].index[a]
			if coeff := sum.Coeff(own); coeff != 0 && other.Op == ir.Ref && sum.Coeff(other) == 0 {
				if bounds := p.scope.Bounds(other); bounds.Min == bounds.Max {
					sum = sum.Plus(-coeff, prove.Linear(ir.Apply(ir.Sub, other, ir.Int(bounds.Min))))
				}
			}
		}
	}
	return sum
}

// mustVanish reports whether digit i is zero wherever all digits add up to zero:
// the others are too small to cancel it, or move in steps that it cannot reach.
func mustVanish(digits []digit, i int) bool {
	var low, high float64
	var step int64
	for j, other := range digits {
		if j != i {
			a, b := float64(other.coeff)*other.low, float64(other.coeff)*other.high
			low, high, step = low+min(a, b), high+max(a, b), gcd(step, other.coeff)
		}
	}
	d := digits[i]
	if size := math.Abs(float64(d.coeff)); -size < low && high < size {
		return true
	}
	return max(-d.low, d.high) < float64(step/gcd(step, d.coeff))
}

// undoDivision equates the dividends of d, if what is known of their quotients and remainders pins them.
func (p *pairing) undoDivision(d digit, same atoms) []equation {
	other, divides := map[ir.Op]ir.Op{ir.Quot: ir.Rem, ir.Rem: ir.Quot, ir.FloorDiv: ir.Mod, ir.Mod: ir.FloorDiv}[d.origin.Op]
	if !divides || d.origin.Args[1].Op != ir.Const || d.origin.Args[1].Int <= 0 {
		return nil
	}
	dividends := equation{d.copies.left.Args[0], d.copies.right.Args[0]}
	gap, divisor := p.scope.Bounds(ir.Apply(ir.Sub, dividends.left, dividends.right)), d.origin.Args[1].Int
	isRemainder := d.origin.Op == ir.Rem || d.origin.Op == ir.Mod
	if same.has(ir.Apply(other, d.origin.Args...)) || isRemainder && gap.Within(1-divisor, divisor-1) {
		return []equation{dividends}
	}
	return nil
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}
