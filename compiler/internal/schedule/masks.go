package schedule

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Mask says which part of K the results from a first to a last row and column need: all their terms before a From
// or after a To count for nothing, as scores of minus infinity do. The bounds may lie outside the axis.
// Outside a contraction they are those of one row, and may read data of it.
type Mask struct {
	FirstRow, LastRow       *ir.Var
	FirstColumn, LastColumn *ir.Var
	From, To                []*ir.Expr
	Assumes                 []*ir.Expr // what must hold of data for the bounds to be right
	// What the zeros multiply along the columns and along the rows, which must be finite. Either may be nil.
	Values, RowValues *ir.Expr

	x, y, k fuse.Axis
}

func (p *Plan) newMask() *Mask {
	index := func(name string) *ir.Var { return ir.NewVar(name, ir.IndexType) }
	return &Mask{FirstRow: index("first_row"), LastRow: index("last_row"), FirstColumn: index("first_column"), LastColumn: index("last_column"), x: p.X, y: p.Y, k: p.K()}
}

// findMask is nil unless the scores have a mask that bounds K.
func (p *Plan) findMask() *Mask {
	m := p.newMask()
	m.Values = p.Sweeps[0].Reductions[0].Value.Args[1]
	if score := p.Scores.Sweeps[1].Stores[0].Value; p.Kernel.Softmax.Top != nil {
		m.unmasked(score, math.Inf(-1))
	} else {
		m.unmasked(score, 0)
	}
	if len(m.From)+len(m.To) == 0 || fuse.Users(p.Y.Var, m.Values)[m.Values] {
		return nil
	}
	zeros, _ := p.Kernel.Factors()
	if slices.ContainsFunc(zeros, func(zero *ir.Expr) bool { return !m.staysZero(zero) }) {
		return nil
	}
	return m
}

// probeAhead has a kernel ahead look through the values of each key, as a GPU's many blocks of queries would each read all that they skip.
func (p *Plan) probeAhead() {
	const manyQueries = 2048 // with half as many, an H100 lost more to the launch than it gained
	if values := p.Mask.Values; (p.Y.Size >= manyQueries || p.AlwaysProbe) && len(p.Sweeps[0].Inner) == 1 {
		keys := append(fuse.UsedBy(values, p.Batch), p.K())
		p.Mask.Values = p.totalAhead(ir.Apply(ir.Mul, values, ir.Number(values.Type.Elem, 0)), keys, []fuse.Axis{p.X}, 1)
	}
}

// LongestFirst is how many neighbours in the batch start their blocks together, from the last rows back, as those have the most keys and would otherwise
// run on alone. Their keys and values share the second-level cache. It is 0 if rows need no such order.
func (p *Plan) LongestFirst(c Config) int64 {
	const cachedBytes = 32 << 20
	if !p.GPU || p.Scores == nil || p.Mask == nil || c[SkipMasked] == 0 || len(p.Mask.From) > 0 || len(p.Program.Sizes) > 0 ||
		!slices.ContainsFunc(p.Mask.To, func(bound *ir.Expr) bool { return bound.Uses(p.Mask.LastRow) }) {
		return 0
	}
	if len(p.Batch) == 0 {
		return 1
	}
	size := p.Batch[len(p.Batch)-1].Size
	together := min(max(cachedBytes/(p.K().Size*(p.X.Size+p.Scores.depth())*p.VectorBytes/p.lanes), 1), size)
	for size%together != 0 {
		together--
	}
	return together
}

// staysZero notes what must hold for a product or quotient of 0 not to be NaN. It is false if that may differ between a block's weights.
func (m *Mask) staysZero(zero *ir.Expr) bool {
	if zero.Op == ir.Mul && slices.ContainsFunc(zero.Args, func(e *ir.Expr) bool { return e.Op == ir.Cast && !e.Args[0].Type.Elem.IsFloat() }) {
		return true
	}
	if zero.LargerThan(largestCondition) || zero.Uses(m.k.Var) || zero.Uses(m.y.Var) {
		return false
	}
	m.Assumes = append(m.Assumes, ir.Apply(ir.Eq, zero, ir.Number(zero.Type.Elem, 0)))
	return true
}

// unmasked notes what must hold for score not to be blank, which is minus infinity or 0.
func (m *Mask) unmasked(score *ir.Expr, blank float64) {
	if !score.Type.Elem.IsFloat() {
		return
	}
	for i, arg := range score.Args {
		var passes bool // its blank on. A sum does not: its other term may be NaN
		switch score.Op {
		case ir.Cast, ir.RoundF16, ir.RoundBF16:
			passes = true
		case ir.Mul, ir.Div:
			passes = (i == 0 || score.Op == ir.Mul) && fuse.IsPositive(score.Args[1-i])
		case ir.Select:
			if passes = i > 0 && score.Args[3-i].Op == ir.Const && score.Args[3-i].Float == blank; passes {
				m.require(score.Args[0], i == 1)
			}
		case ir.Exp, ir.Sigmoid:
			if blank == 0 {
				m.unmasked(arg, math.Inf(-1))
			}
		}
		if passes {
			m.unmasked(arg, blank)
		}
	}
}

// largestCondition keeps a bound cheap to work out for each tile.
const largestCondition = 256

// require notes the bounds that follow from a condition that holds, or fails.
func (m *Mask) require(condition *ir.Expr, holds bool) {
	switch op := condition.Op; {
	case condition.LargerThan(largestCondition):
	case op == ir.Not:
		m.require(condition.Args[0], !holds)
	case op == ir.And && holds, op == ir.Or && !holds:
		m.require(condition.Args[0], holds)
		m.require(condition.Args[1], holds)
	case op == ir.Eq && holds, op == ir.Ne && !holds:
		m.order(condition.Args[0], condition.Args[1], 0)
		m.order(condition.Args[1], condition.Args[0], 0)
	case op == ir.Le && holds:
		m.order(condition.Args[0], condition.Args[1], 0)
	case op == ir.Lt && holds:
		m.order(condition.Args[0], condition.Args[1], 1)
	case op == ir.Lt:
		m.order(condition.Args[1], condition.Args[0], 0)
	case op == ir.Le:
		m.order(condition.Args[1], condition.Args[0], 1)
	}
}

// order notes the bounds that follow from a + gap <= b.
func (m *Mask) order(a, b *ir.Expr, gap int64) {
	if a, b = m.asIndex(a), m.asIndex(b); a != nil && b != nil {
		m.solve(prove.Linear(b).Plus(-1, prove.Linear(a)).Plus(-gap, prove.Sum{Const: 1}))
	}
}

// Bounds have no constant beyond largestOffset, and no factor beyond largestFactor, so that they cannot overflow.
const largestOffset, largestFactor = 1 << 28, 1 << 16

// asIndex is nil unless e is an index, or i64 arithmetic that does not wrap if the mask's assumptions hold.
func (m *Mask) asIndex(e *ir.Expr) *ir.Expr {
	switch {
	case e.Any(func(n *ir.Expr) bool { return n.Op == ir.Load && n.Buffer.Memory != ir.Global }):
		return nil
	case e.Type == ir.IndexType:
		return e
	case e.Type.Elem != graph.I64:
		return nil
	case e.Op == ir.Const:
		return ir.Int(e.Int)
	case e.Op == ir.Cast && e.Args[0].Type == ir.IndexType:
		return e.Args[0]
	case !e.Uses(m.k.Var) && !e.Uses(m.y.Var) && !e.Uses(m.x.Var):
		clamped := ir.Apply(ir.Max, ir.Apply(ir.Min, e, ir.Number(graph.I64, largestOffset)), ir.Number(graph.I64, -largestOffset))
		m.Assumes = append(m.Assumes, ir.Apply(ir.Eq, clamped, e))
		return ir.Convert(graph.Index, clamped)
	case !slices.Contains([]ir.Op{ir.Add, ir.Sub, ir.Mul, ir.FloorDiv, ir.Min, ir.Max, ir.Neg, ir.Abs}, e.Op):
		return nil
	}
	args := make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = m.asIndex(arg); args[i] == nil || e.Op == ir.Mul && e.Args[0].Op != ir.Const && e.Args[1].Op != ir.Const {
			return nil
		}
	}
	if e.Op == ir.Abs {
		return ir.Apply(ir.Max, args[0], ir.Apply(ir.Neg, args[0]))
	}
	return ir.Apply(e.Op, args...)
}

// moderate reports whether a sum keeps to the limits, and so do those inside its terms.
func moderate(sum prove.Sum) bool {
	within := func(n, limit int64) bool { return n >= -limit && n <= limit }
	return within(sum.Const, largestOffset) && !slices.ContainsFunc(sum.Terms, func(t prove.Term) bool {
		return !within(t.Coeff, largestFactor) || constantDivisor(t.Atom) > largestFactor ||
			slices.ContainsFunc(t.Atom.Args, func(arg *ir.Expr) bool { return arg.Type == ir.IndexType && !moderate(prove.Linear(arg)) })
	})
}

// solve notes the bounds that follow from sum >= 0.
func (m *Mask) solve(sum prove.Sum) {
	place := slices.IndexFunc(sum.Terms, func(t prove.Term) bool { return t.Atom.Uses(m.k.Var) })
	if place < 0 || !moderate(sum) {
		return
	}
	term := sum.Terms[place]
	rest, atom := sum.Plus(-term.Coeff, prove.Linear(term.Atom)), term.Atom
	if rest.Expr().Uses(m.k.Var) {
		return
	}
	switch divisor := constantDivisor(atom); {
	case atom.Op == ir.Max && term.Coeff < 0, atom.Op == ir.Min && term.Coeff > 0:
		m.solve(rest.Plus(term.Coeff, prove.Linear(atom.Args[0])))
		m.solve(rest.Plus(term.Coeff, prove.Linear(atom.Args[1])))
	case divisor > 0 && term.Coeff == 1:
		m.solve(prove.Linear(atom.Args[0]).Plus(divisor, rest))
	case divisor > 0 && term.Coeff == -1:
		m.solve(prove.Sum{Const: divisor - 1}.Plus(divisor, rest).Plus(-1, prove.Linear(atom.Args[0])))
	case atom.Op == ir.Ref:
		greatest := m.extreme(rest.Expr(), true)
		if greatest == nil {
			return
		}
		bound := ir.Apply(ir.FloorDiv, greatest, ir.Int(max(term.Coeff, -term.Coeff)))
		if term.Coeff < 0 {
			m.To = append(m.To, bound)
		} else {
			m.From = append(m.From, prove.Sum{}.Plus(-1, prove.Linear(bound)).Expr())
		}
	}
}

// extreme bounds the index e over the rows and columns, from above or below. It is nil if a term may both rise and fall.
func (m *Mask) extreme(e *ir.Expr, greatest bool) *ir.Expr {
	sum := prove.Linear(e)
	bound := prove.Sum{Const: sum.Const}
	for _, term := range sum.Terms {
		atom, rises := term.Atom, greatest == (term.Coeff > 0)
		switch {
		case !atom.Uses(m.y.Var) && !atom.Uses(m.x.Var):
		case atom.Op == ir.Ref && rises:
			atom = map[*ir.Var]*ir.Var{m.y.Var: m.LastRow, m.x.Var: m.LastColumn}[atom.Var].Ref()
		case atom.Op == ir.Ref:
			atom = map[*ir.Var]*ir.Var{m.y.Var: m.FirstRow, m.x.Var: m.FirstColumn}[atom.Var].Ref()
		case constantDivisor(atom) > 0 || atom.Op == ir.Min || atom.Op == ir.Max:
			a, b := m.extreme(atom.Args[0], rises), m.extreme(atom.Args[1], rises)
			if a == nil || b == nil {
				return nil
			}
			atom = ir.Apply(atom.Op, a, b)
		default:
			return nil
		}
		bound = bound.Plus(term.Coeff, prove.Linear(atom))
	}
	return bound.Expr()
}

// constantDivisor is 0 unless e is a quotient by a constant.
func constantDivisor(e *ir.Expr) int64 {
	if e.Op == ir.FloorDiv && e.Args[1].Op == ir.Const {
		return e.Args[1].Int
	}
	return 0
}

// UnmaskedShare estimates the share of the scores or terms that lie within the mask's bounds.
// A bound that data moves counts as none, and so does one that attention's batch moves.
func (p *Plan) UnmaskedShare() float64 {
	if p.Mask == nil || len(p.Mask.From)+len(p.Mask.To) == 0 {
		return 1 - p.idleShare
	}
	varies := func(e *ir.Expr) bool {
		return e.Op == ir.Load || e.Op == ir.Select || e.Op == ir.Cast || p.Scores != nil && slices.ContainsFunc(p.Batch, func(a fuse.Axis) bool { return a.Var == e.Var })
	}
	samples, kept := min(p.Y.Size, 1024), int64(0)
	if p.Scores == nil {
		samples = 256
	}
	for i := range samples {
		at, from, to := p.sample(i, samples), int64(0), p.K().Size-1
		for _, bound := range p.Mask.From {
			if !bound.Any(varies) {
				from = max(from, p.Program.Eval(bound, at))
			}
		}
		for _, bound := range p.Mask.To {
			if !bound.Any(varies) {
				to = min(to, p.Program.Eval(bound, at))
			}
		}
		kept += max(to-from+1, 0)
	}
	return float64(kept) / float64(samples*p.K().Size)
}

// sample is one of count results that are spread evenly over the rows, and by irrational steps over the other axes.
func (p *Plan) sample(i, count int64) map[*ir.Var]int64 {
	at := map[*ir.Var]int64{p.Y.Var: (2*i + 1) * p.Y.Size / (2 * count)}
	for n, a := range slices.Concat([]fuse.Axis{p.Mask.x}, p.Batch, p.Sweeps[0].Lead) {
		_, place := math.Modf((float64(i) + 0.5) * math.Pow(math.Phi, 1/float64(n+1)))
		at[a.Var] = int64(place * float64(a.Size))
	}
	m := p.Mask
	at[m.FirstRow], at[m.LastRow], at[m.FirstColumn], at[m.LastColumn] = at[p.Y.Var], at[p.Y.Var], at[m.x.Var], at[m.x.Var]
	return at
}
