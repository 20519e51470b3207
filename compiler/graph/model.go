package graph

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/autotune/autotune/compiler/graph/internal/linear"
)

// model restates the integer and boolean expressions of one operation, at the current sizes, as linear sums and
// formulas. What is not linear becomes a new variable, with whatever is known about it.
type model struct {
	graph     *Graph
	meanings  map[*Expr]*meaning
	variables []variable
	axes      map[*Axis]linear.Sum
	quotients map[string][2]linear.Sum
}

type variable struct {
	bounds interval
	known  *linear.Formula
}

type meaning struct {
	constant *Expr // if it depends on sizes alone
	fromData bool
	bounds   interval
	sum      linear.Sum      // of an integer
	yes, no  *linear.Formula // what follows from a boolean being true, and being false
}

// maxTerms keeps long sums from making the model quadratic.
const maxTerms = 32

func (g *Graph) newModel(nodes []*Expr) *model {
	m := &model{graph: g, meanings: make(map[*Expr]*meaning, len(nodes)), axes: map[*Axis]linear.Sum{}, quotients: map[string][2]linear.Sum{}}
	for _, e := range nodes {
		m.meanings[e] = m.interpret(e)
	}
	return m
}

func (m *model) interpret(e *Expr) *meaning {
	args := make([]*meaning, len(e.Args))
	constants, bounds := make([]*Expr, len(e.Args)), make([]interval, len(e.Args))
	result := &meaning{fromData: e.Kind == Read || e.Kind == Random}
	for i, arg := range e.Args {
		args[i] = m.meanings[arg]
		constants[i], bounds[i] = args[i].constant, args[i].bounds
		result.fromData = result.fromData || args[i].fromData
	}
	if e.Kind == Const || e.Kind == SizeRef {
		result.constant, _ = m.graph.Constant(e)
	} else if e.Kind >= Cast && !slices.Contains(constants, nil) {
		result.constant = calculate(e, constants)
	}
	switch c := result.constant; {
	case c != nil && e.Type == Bool && c.Int != 0:
		result.no, result.bounds = linear.False, interval{1, 1}
	case c != nil && e.Type == Bool:
		result.yes = linear.False
	case c != nil && !math.IsNaN(c.Float):
		result.sum, result.bounds = constantSum(c.Int), interval{c.float(), c.float()}
	case e.Type == Bool:
		result.yes, result.no = m.condition(e, args)
		result.bounds = interval{0, 1}
	case e.Type.IsFloat():
		result.bounds = floatRange(e, bounds)
	default:
		sum, fits := m.integer(e, args)
		if !fits || len(sum.Terms) > maxTerms || !m.bounds(sum).within(typeRange(e.Type)) { // it may wrap
			sum = m.unknown(typeRange(e.Type))
		}
		result.sum, result.bounds = sum, m.bounds(sum)
	}
	return result
}

func constantSum(n int64) linear.Sum { return linear.Sum{Const: n} }

func (m *model) bounds(sum linear.Sum) interval {
	total := interval{float64(sum.Const), float64(sum.Const)}.exact()
	for _, t := range sum.Terms {
		part := corners(Mul, interval{float64(t.Coeff), float64(t.Coeff)}, m.variables[t.Var].bounds).exact()
		total = interval{total.lo + part.lo, total.hi + part.hi}.exact()
	}
	return total
}

// unknown adds a variable that lies within bounds.
func (m *model) unknown(bounds interval) linear.Sum {
	bounds = bounds.exact()
	v := linear.Of(linear.Var(len(m.variables)))
	m.variables = append(m.variables, variable{bounds: bounds})
	if bounds.lo > everything.lo {
		m.learn(v, linear.AtMost(constantSum(int64(bounds.lo)), 0, v))
	}
	if bounds.hi < everything.hi {
		m.learn(v, linear.AtMost(v, 0, constantSum(int64(bounds.hi))))
	}
	return v
}

// learn adds to what is known of a variable that unknown returned.
func (m *model) learn(v linear.Sum, facts ...*linear.Formula) linear.Sum {
	known := &m.variables[v.Terms[0].Var].known
	*known = linear.All(append(facts, *known)...)
	return v
}

// integer gives the value of e without wrapping, or false if nothing is known of it.
func (m *model) integer(e *Expr, args []*meaning) (linear.Sum, bool) {
	switch e.Kind {
	case AxisRef:
		if _, seen := m.axes[e.Axis]; !seen {
			m.axes[e.Axis] = m.unknown(interval{0, float64(max(m.graph.Eval(e.Axis.Extent)-1, 0))})
		}
		return m.axes[e.Axis], true
	case Cast:
		return m.cast(e.Args[0].Type, args[0]), true
	case Select:
		return m.choice(args[0].yes, args[1].sum, args[0].no, args[2].sum), true
	case Neg:
		return linear.Combine(-1, args[0].sum, 0, linear.Sum{})
	case Not:
		return linear.Combine(-1, args[0].sum, -1, constantSum(1))
	case Abs:
		negated, fits := linear.Combine(-1, args[0].sum, 0, linear.Sum{})
		return m.extreme(Max, args[0].sum, negated), fits
	case Add:
		return linear.Combine(1, args[0].sum, 1, args[1].sum)
	case Sub:
		return linear.Combine(1, args[0].sum, -1, args[1].sum)
	case Min, Max:
		return m.extreme(e.Kind, args[0].sum, args[1].sum), true
	case Mul:
		return m.product(args[0], args[1])
	case FloorDiv, Mod:
		return m.divide(e.Kind, args[0], args[1]), true
	case And, Or:
		return m.bitwise(e.Kind, args[0], args[1])
	}
	return linear.Sum{}, false
}

func (m *model) cast(from DType, x *meaning) linear.Sum {
	switch {
	case from == Bool:
		return m.choice(x.yes, constantSum(1), x.no, constantSum(0))
	case from.IsFloat():
		ofNaN := interval{0, 0}
		return m.unknown(interval{math.Trunc(x.bounds.lo), math.Trunc(x.bounds.hi)}.hull(ofNaN))
	}
	return x.sum
}

func (m *model) choice(first *linear.Formula, x linear.Sum, second *linear.Formula, y linear.Sum) linear.Sum {
	v := m.unknown(m.bounds(x).hull(m.bounds(y)))
	return m.learn(v, linear.Either(linear.All(first, linear.Equal(v, x)), linear.All(second, linear.Equal(v, y))))
}

func (m *model) extreme(kind Kind, x, y linear.Sum) linear.Sum {
	if difference, fits := linear.Combine(1, x, -1, y); fits { // often one side always wins
		switch gap := m.bounds(difference); {
		case kind == Min && gap.hi <= 0, kind == Max && gap.lo >= 0:
			return x
		case kind == Min && gap.lo >= 0, kind == Max && gap.hi <= 0:
			return y
		}
	}
	v := m.unknown(corners(kind, m.bounds(x), m.bounds(y)))
	if kind == Min {
		return m.learn(v, linear.AtMost(v, 0, x), linear.AtMost(v, 0, y), linear.Either(linear.AtMost(x, 0, v), linear.AtMost(y, 0, v)))
	}
	return m.learn(v, linear.AtMost(x, 0, v), linear.AtMost(y, 0, v), linear.Either(linear.AtMost(v, 0, x), linear.AtMost(v, 0, y)))
}

func (m *model) product(x, y *meaning) (linear.Sum, bool) {
	if len(x.sum.Terms) == 0 {
		x, y = y, x
	}
	if len(y.sum.Terms) == 0 {
		return linear.Combine(y.sum.Const, x.sum, 0, linear.Sum{})
	}
	v, zero := m.unknown(corners(Mul, x.bounds, y.bounds)), linear.Sum{}
	negativeFactor := linear.Either(linear.AtMost(x.sum, 1, zero), linear.AtMost(y.sum, 1, zero))
	return m.learn(v, linear.Either(linear.AtMost(zero, 0, v), negativeFactor)), true
}

func (m *model) divide(kind Kind, x, y *meaning) linear.Sum {
	zero := linear.Sum{}
	switch constant := len(y.sum.Terms) == 0 && y.bounds.exact() == y.bounds; {
	case constant && y.sum.Const == 0:
		return zero
	case constant && kind == FloorDiv:
		return m.quotient(x, y)[0]
	case constant:
		return m.quotient(x, y)[1]
	case kind == Mod:
		v := m.unknown(interval{min(y.bounds.lo+1, 0), max(y.bounds.hi-1, 0)})
		return m.learn(v, linear.Either(linear.AtMost(y.sum, 0, zero), linear.All(linear.AtMost(zero, 0, v), linear.AtMost(v, 1, y.sum))))
	case x.bounds.lo >= 0 && y.bounds.lo >= 0:
		v := m.unknown(interval{0, math.Floor(x.bounds.hi / max(y.bounds.lo, 1))})
		return m.learn(v, linear.AtMost(v, 0, x.sum))
	}
	most := max(-x.bounds.lo, x.bounds.hi)
	return m.unknown(interval{-most, most})
}

// quotient gives x // y and x % y for a constant y, as the same two variables wherever the same division occurs.
func (m *model) quotient(x, y *meaning) [2]linear.Sum {
	key := fmt.Sprint(x.sum, y.sum)
	if pair, seen := m.quotients[key]; seen {
		return pair
	}
	divisor := y.bounds.lo
	q := m.unknown(corners(FloorDiv, x.bounds, y.bounds))
	r := m.unknown(interval{min(divisor+1, 0), max(divisor-1, 0)})
	whole, _ := linear.Combine(y.sum.Const, q, 1, r) // fits, as y is exact
	definition := linear.Equal(whole, x.sum)
	m.quotients[key] = [2]linear.Sum{m.learn(q, definition), m.learn(r, definition)}
	return m.quotients[key]
}

func (m *model) bitwise(kind Kind, x, y *meaning) (linear.Sum, bool) {
	if x.bounds.lo < 0 || y.bounds.lo >= 0 && y.bounds.hi < x.bounds.hi {
		x, y = y, x
	}
	switch {
	case kind == And && x.bounds.lo >= 0:
		v := m.unknown(interval{0, x.bounds.hi})
		return m.learn(v, linear.AtMost(v, 0, x.sum)), true
	case kind == Or && x.bounds.lo >= 0 && y.bounds.lo >= 0 && y.bounds.hi < everything.hi:
		allOnes := float64(int64(1)<<bits.Len64(uint64(y.bounds.hi)) - 1)
		return m.unknown(interval{0, min(allOnes, x.bounds.hi+y.bounds.hi)}), true
	}
	return linear.Sum{}, false
}
