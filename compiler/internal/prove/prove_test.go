package prove

import (
	"math/rand/v2"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
)

type point map[*ir.Var]int64

func (p point) eval(e *ir.Expr) int64 {
	arg := func(i int) int64 { return p.eval(e.Args[i]) }
	switch e.Op {
	case ir.Const:
		return e.Int
	case ir.Ref:
		return p[e.Var]
	case ir.Select:
		return arg(2 - int(arg(0)))
	case ir.Not:
		return 1 - arg(0)
	case ir.And:
		return arg(0) & arg(1)
	case ir.Or:
		return arg(0) | arg(1)
	case ir.Eq, ir.Ne, ir.Lt, ir.Le:
		a, b := arg(0), arg(1)
		return truth(map[ir.Op]bool{ir.Eq: a == b, ir.Ne: a != b, ir.Lt: a < b, ir.Le: a <= b}[e.Op]).Int
	}
	return ir.EvalInt(e.Op, arg(0), arg(1))
}

type generator struct {
	*rand.Rand
	vars []*ir.Var
}

func (g *generator) index(depth int) *ir.Expr {
	constant := func() *ir.Expr { return ir.Int([]int64{-3, 0, 1, 2, 2, 3, 4, 4, 6, 8, 12}[g.IntN(11)]) }
	if depth == 0 {
		if g.IntN(4) == 0 {
			return constant()
		}
		return g.vars[g.IntN(len(g.vars))].Ref()
	}
	switch a := g.index(depth - 1); g.IntN(8) {
	case 0, 1, 2:
		return ir.Apply([]ir.Op{ir.Mul, ir.FloorDiv, ir.Mod}[g.IntN(3)], a, constant())
	case 3:
		n := constant()
		return ir.Apply(ir.Add, ir.Apply(ir.Mul, ir.Apply(ir.FloorDiv, a, n), n), ir.Apply(ir.Mod, a, n))
	case 4:
		return ir.Apply(ir.Select, g.condition(depth-1), a, g.index(g.IntN(depth)))
	default:
		ops := []ir.Op{ir.Add, ir.Add, ir.Add, ir.Sub, ir.Mul, ir.Min, ir.Max, ir.FloorDiv, ir.Mod}
		return ir.Apply(ops[g.IntN(len(ops))], a, g.index(g.IntN(depth)))
	}
}

func (g *generator) condition(depth int) *ir.Expr {
	switch choice := g.IntN(10); {
	case depth > 0 && choice == 0:
		return ir.Apply(ir.Not, g.condition(depth-1))
	case depth > 0 && choice < 3:
		return ir.Apply(ir.And+ir.Op(g.IntN(2)), g.condition(depth-1), g.condition(depth-1))
	}
	return ir.Apply([]ir.Op{ir.Lt, ir.Lt, ir.Le, ir.Eq, ir.Ne}[g.IntN(5)], g.index(depth), g.index(g.IntN(depth+1)))
}

// The scope is a size, two loops, a binding and a condition; every answer is checked at every point in it.
func TestEveryAnswerHoldsAtEveryPoint(t *testing.T) {
	checked := 0
	for seed := range uint64(4000) {
		n, i, j, v := ir.NewVar("n", ir.IndexType), ir.NewVar("i", ir.IndexType), ir.NewVar("j", ir.IndexType), ir.NewVar("v", ir.IndexType)
		g := &generator{rand.New(rand.NewPCG(seed, 0)), []*ir.Var{n}}
		outer := g.index(1)
		g.vars = append(g.vars, i)
		start, inner := g.index(0), g.index(1)
		g.vars = append(g.vars, j)
		value := g.index(2)
		g.vars = append(g.vars, v)
		guard, a, b, question := g.condition(1), g.index(3), g.index(1), g.condition(2)
		s := (*Scope)(nil).WithRange(i, ir.Int(0), outer).WithRange(j, start, inner).WithValue(v, value).Assume(guard)
		simple, answer, bounds := s.Simplify(a), s.Simplify(question), s.Bounds(a)
		equal, distinct, even := s.Equal(a, b), s.Distinct(a, b), s.Divisible(a, 2)
		for p := (point{}); p[n] < 6; p[n]++ {
			for p[i] = 0; p[i] < min(p.eval(outer), 9); p[i]++ {
				for p[j] = p.eval(start); p[j] < p.eval(start)+min(p.eval(inner), 9); p[j]++ {
					if p[v] = p.eval(value); p.eval(guard) == 0 {
						continue
					}
					checked++
					x, y := p.eval(a), p.eval(b)
					for name, wrong := range map[string]bool{
						"Simplify": p.eval(simple) != x, "Simplify of a condition": p.eval(answer) != p.eval(question),
						"Bounds": x < bounds.Min || x > bounds.Max, "Equal": equal && x != y, "Distinct": distinct && x == y, "Divisible": even && x%2 != 0,
					} {
						if wrong {
							t.Fatalf("seed %d: %s is wrong at n=%d i=%d j=%d", seed, name, p[n], p[i], p[j])
						}
					}
				}
			}
		}
	}
	if checked < 10000 {
		t.Fatalf("only %d points were in scope", checked)
	}
}

func TestProofsThatLoweringReliesOn(t *testing.T) {
	add := func(a, b *ir.Expr) *ir.Expr { return ir.Apply(ir.Add, a, b) }
	by := func(op ir.Op, a *ir.Expr, n int64) *ir.Expr { return ir.Apply(op, a, ir.Int(n)) }
	n, block, lane := ir.NewVar("n", ir.IndexType).Ref(), ir.NewVar("b", ir.IndexType), ir.NewVar("l", ir.IndexType)
	b, l := block.Ref(), lane.Ref()
	s := (*Scope)(nil).WithRange(block, ir.Int(0), by(ir.FloorDiv, n, 8)).WithRange(lane, ir.Int(0), ir.Int(8))
	i := add(by(ir.Mul, b, 8), l)
	for name, condition := range map[string]*ir.Expr{
		"whole tiles need no guard":     ir.Apply(ir.Lt, i, n),
		"a lane does not carry":         ir.Apply(ir.Eq, by(ir.FloorDiv, i, 32), by(ir.FloorDiv, b, 4)),
		"a reshape is undone":           ir.Apply(ir.Eq, add(by(ir.Mul, by(ir.FloorDiv, n, 35), 35), add(by(ir.Mul, by(ir.Mod, by(ir.FloorDiv, n, 5), 7), 5), by(ir.Mod, n, 5))), n),
		"even and odd differ":           ir.Apply(ir.Ne, by(ir.Mul, n, 2), by(ir.Add, by(ir.Mul, b, 4), 1)),
		"symbolic strides multiply out": ir.Apply(ir.Eq, ir.Apply(ir.Mul, by(ir.Add, b, 1), n), add(ir.Apply(ir.Mul, n, b), n)),
	} {
		if !s.Holds(condition) {
			t.Errorf("not proved: %s", name)
		}
	}
	if s.Holds(ir.Apply(ir.Lt, by(ir.Add, i, 1), n)) {
		t.Error("proved a guard that fails at the last element")
	}
}
