package graph

import (
	"math/rand/v2"
	"testing"
)

// indexMaker draws random index expressions and conditions over two axes.
type indexMaker struct {
	*rand.Rand
	axes   []*Axis
	affine bool
}

func (m indexMaker) index(depth int) *Expr {
	constant := Int(m.Int64N(9) - 2)
	if depth == 0 {
		return []*Expr{m.axes[0].Ref(), m.axes[1].Ref(), m.axes[0].Ref(), constant}[m.IntN(4)]
	}
	x, y, choices := m.index(depth-1), m.index(m.IntN(depth)), 14
	if m.affine {
		choices = 9
	}
	switch choice := m.IntN(choices); choice {
	case 0, 1, 2, 3:
		return apply([]Kind{Add, Sub, Min, Max}[choice], x, y)
	case 4, 5, 6:
		return apply([]Kind{Mul, FloorDiv, Mod}[choice-4], x, constant)
	case 7:
		return apply([]Kind{Abs, Neg, Not}[m.IntN(3)], x)
	case 8:
		return apply(Select, m.condition(depth-1), x, y)
	case 9:
		return apply(Mul, x, Int(40)).As([]DType{I8, U8}[m.IntN(2)]).As(I64)
	case 10:
		return apply(Mul, x, Float(float64(m.IntN(9)-2)/3)).As(I32)
	}
	return apply([]Kind{Mul, FloorDiv, Mod, And, Or}[m.IntN(5)], x, y)
}

func (m indexMaker) condition(depth int) *Expr {
	switch choice := m.IntN(6); {
	case depth > 0 && choice < 2:
		return apply([]Kind{And, Or}[choice], m.condition(depth-1), m.condition(depth-1))
	case depth > 0 && choice == 2:
		return apply(Not, m.condition(depth-1))
	case choice == 3:
		return apply(Lt, m.index(depth), Float(float64(m.IntN(12))/2))
	}
	return apply([]Kind{Lt, Le, Eq, Ne}[m.IntN(4)], m.index(depth), m.index(0))
}

// valueAt evaluates e directly, wrapping narrow integers.
func valueAt(e *Expr, at map[*Axis]int64) *Expr {
	if e.Kind == Const {
		return e
	}
	if e.Kind == AxisRef {
		return Int(at[e.Axis])
	}
	var args []*Expr
	for _, arg := range e.Args {
		args = append(args, valueAt(arg, at))
	}
	switch x := args[0]; {
	case e.Kind == Cast && e.Type == I8:
		return Int(int64(int8(x.Int)))
	case e.Kind == Cast && e.Type == U8:
		return Int(int64(uint8(x.Int)))
	case e.Kind == Cast && e.Type.IsInteger():
		return Int(int64(x.float()))
	case e.Kind == Neg:
		return Int(-x.Int)
	case e.Kind == Abs:
		return Int(max(x.Int, -x.Int))
	}
	return calculate(e, args)
}

func TestValidateAgreesWithTryingEveryIndex(t *testing.T) {
	var safe, missed, unsafe int
	for seed := range uint64(6000) {
		m := indexMaker{Rand: rand.New(rand.NewPCG(seed, 1)), affine: seed%2 == 0}
		rows, cols, length := m.Int64N(7), 1+m.Int64N(6), m.Int64N(12)
		m.axes = NewAxes(Int(rows), Int(cols))
		condition, index, negated := m.condition(m.IntN(3)), m.index(m.IntN(4)), m.IntN(2) == 0
		g := New("random")
		arms := []*Expr{Must(Must(g.Input("x", F32, Int(length))).At(index)), Float(0)}
		if negated {
			arms[0], arms[1] = arms[1], arms[0]
		}
		accept(t, g.AddOutput("y", Must(g.Compute(m.axes, apply(Select, condition, arms[0], arms[1])))))

		leaves := false
		for point := range rows * cols {
			at := map[*Axis]int64{m.axes[0]: point / cols, m.axes[1]: point % cols}
			position := valueAt(index, at).Int
			leaves = leaves || (valueAt(condition, at).Int == 0) == negated && (position < 0 || position >= length)
		}
		switch err := g.Validate(); {
		case leaves && err == nil:
			t.Fatalf("seed %d: accepted a read that leaves its tensor:\n%s", seed, g.Math(false))
		case leaves:
			unsafe++
		case m.affine:
			safe++
			if err != nil {
				missed++
			}
		}
	}
	t.Logf("%d unsafe reads refused; %d of %d safe affine reads not proved", unsafe, missed, safe)
	if unsafe < 1000 || safe < 1000 || missed*100 > safe {
		t.Error("want over 1000 reads of each kind, and at most 1% of the safe affine ones refused")
	}
}

func TestSharedSubexpressionsAreVisitedOnce(t *testing.T) {
	build := func(guarded bool) *Graph {
		g, n, in := vectors("x")
		extent := n
		for range 100 {
			extent = apply(Max, extent, extent)
		}
		axes := NewAxes(extent)
		i := axes[0].Ref()
		condition, index, scale := apply(Le, Int(1), i), apply(Sub, i, Int(1)), apply(Sqrt, n)
		for range 100 {
			condition, index, scale = apply(And, condition, condition), apply(Min, index, index), apply(Mul, scale, scale)
		}
		body := apply(Mul, Must(in[0].At(index)), scale)
		for k := range int64(100) {
			body = apply(Select, apply(Lt, i, Int(100+k)), body, apply(Add, body, body))
		}
		if guarded {
			body = apply(Select, condition, body, Float(0))
		}
		accept(t, g.AddOutput("y", Must(g.Reshape(Must(g.Compute(axes, body)), Int(-1), Int(2)))))
		return g
	}
	g := build(true)
	accept(t, g.Validate())
	if c, _ := g.Copy(); c.Hash() != g.Hash() || len(g.Math(false)) > 100_000 || g.Stochastic() {
		t.Errorf("hashes %s and %s, %d bytes of text", c.Hash(), g.Hash(), len(g.Math(false)))
	}
	g = build(false)
	refuse(t, g, "can leave axis 0 of x", g.Validate)
}

func TestEachGuardOfASharedReadCounts(t *testing.T) {
	for _, last := range []int64{1, 0} {
		g, n, in := vectors("x")
		axes := NewAxes(n)
		i := axes[0].Ref()
		read, body := Must(in[0].At(apply(Sub, i, Int(1)))), Float(0)
		for _, from := range []int64{1, 2, 3, last} {
			body = apply(Add, body, apply(Select, apply(Le, Int(from), i), read, Float(0)))
		}
		accept(t, g.AddOutput("y", Must(g.Compute(axes, body))))
		if err := g.Validate(); (err == nil) != (last == 1) {
			t.Errorf("with a last guard of i >= %d: %v", last, err)
		}
	}
}
