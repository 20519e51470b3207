package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A step is an operation that keeps a weight of 0 at 0: a product, a quotient, or a choice of it or 0. The weight is argument number through.
type step struct {
	node    *ir.Expr
	through int
}

// mostSteps bounds the search for a weight, which tries both sides of every product.
const mostSteps = 8

// operand is the step's factor, divisor or condition.
func (s step) operand() *ir.Expr {
	if s.through == 0 {
		return s.node.Args[1]
	}
	return s.node.Args[0]
}

func (s step) input() *ir.Expr { return s.node.Args[s.through] }

// scaling is e as a product with a positive constant, or a quotient by one. Such a step keeps the order of its inputs.
func scaling(e *ir.Expr) step {
	for i := range e.Args {
		if s := (step{e, i}); (e.Op == ir.Mul || e.Op == ir.Div && i == 0) && IsPositive(s.operand()) {
			return s
		}
	}
	return step{}
}

// IsPositive reports whether e is a finite constant above 0, which may be written with roots, as 1 / sqrt(d) is.
func IsPositive(e *ir.Expr) bool {
	const mostNodes, moderate = 7, 1 << 24 // so that no product of them leaves the range of f32
	if e.Op == ir.Const {
		return e.Float > 0 && !math.IsInf(e.Float, 1)
	}
	return !e.LargerThan(mostNodes) && !e.Any(func(n *ir.Expr) bool {
		if n.Op == ir.Const {
			return !(n.Float >= 1.0/moderate && n.Float <= moderate)
		}
		return n.Op != ir.Sqrt && n.Op != ir.Rsqrt && n.Op != ir.Mul && n.Op != ir.Div && (n.Op != ir.Cast || !n.Type.Elem.IsFloat())
	})
}

// of is the step taken with another weight.
func (s step) of(weight *ir.Expr) *ir.Expr {
	args := slices.Clone(s.node.Args)
	args[s.through] = weight
	return s.node.WithArgs(args...)
}

// stepsFrom finds a weight in e, and lists the steps from there out to e. The weight is nil if there is none.
func stepsFrom(sought func(*ir.Expr) bool, e *ir.Expr, most int) (weight *ir.Expr, steps []step) {
	if sought(e) {
		return e, nil
	}
	for i, arg := range e.Args {
		passes := e.Op == ir.Mul || e.Op == ir.Div && i == 0 || e.Op == ir.Select && i > 0 && isZero(e.Args[3-i])
		if passes && most > 0 {
			if weight, steps = stepsFrom(sought, arg, most-1); weight != nil {
				return weight, append(steps, step{e, i})
			}
		}
	}
	return nil, nil
}

func isZero(e *ir.Expr) bool { return e.Type.Elem.IsFloat() && ir.Equal(e, ir.Number(e.Type.Elem, 0)) }

// share sorts the steps from a weight to a term of the contraction into a scale for the row, a thinning
// of the weights, and the values that they weigh. It reports whether each step is one of those.
func (m *running) share(steps []step) bool {
	k, one := m.stage.reduced[0], ir.Number(m.weight.Type.Elem, 1)
	var values *ir.Expr
	scale, thinned, drops := one, m.weight, false
	if m.ownTop != nil {
		scale = ir.Apply(ir.Exp, m.ownTop)
	}
	for _, s := range steps {
		operand, chooses := s.operand(), s.node.Op == ir.Select
		uses := func(a Axis) bool { return Users(a.Var, operand)[operand] }
		switch {
		case slices.ContainsFunc(m.stage.kept, func(a Axis) bool { return uses(a) && !slices.Contains(m.axes, a) }):
			if values != nil || s.node.Op != ir.Mul {
				return false
			}
			values = operand
		case !chooses && !uses(k) && slices.Contains(Loads(operand), m.total):
			if drops { // a NaN total would then spoil the dropped weights too
				return false
			}
			if scale = s.of(scale); s.node.Op == ir.Mul && scale.Args[s.through] == one {
				scale = operand
			}
		case chooses && values != nil: // it would hide a NaN among the values
			return false
		default:
			thinned, drops = s.of(thinned), drops || chooses
		}
	}
	m.values, m.scale, m.thinned = values, scale, thinned
	return values != nil
}

// dividesThenWeighs reports whether the steps are those of a plain softmax.
func (m *running) dividesThenWeighs(steps []step) bool {
	return len(steps) == 2 && steps[0].node.Op == ir.Div && steps[0].operand() == m.total
}

// Factors lists what the weights are multiplied or divided by when they are thinned, each as that step taken with 0. Drops says that some are replaced by 0.
func (k *Kernel) Factors() (zeros []*ir.Expr, drops bool) {
	weight, steps := stepsFrom(func(e *ir.Expr) bool { return e == k.Weight() }, k.Softmax.Thinned, mostSteps)
	for _, s := range steps {
		if s.node.Op == ir.Select {
			drops = true
		} else {
			zeros = append(zeros, s.of(ir.Number(weight.Type.Elem, 0)))
		}
	}
	return zeros, drops
}
