package graph

import (
	"math"

	"github.com/autotune/autotune/compiler/graph/internal/linear"
)

// condition gives what follows from a boolean being true, and from its being false.
func (m *model) condition(e *Expr, args []*meaning) (yes, no *linear.Formula) {
	switch {
	case e.Kind == Not:
		return args[0].no, args[0].yes
	case e.Kind == And:
		return linear.All(args[0].yes, args[1].yes), linear.Either(args[0].no, args[1].no)
	case e.Kind == Or:
		return linear.Either(args[0].yes, args[1].yes), linear.All(args[0].no, args[1].no)
	case e.Kind == Select:
		test, a, b := args[0], args[1], args[2]
		return linear.Either(linear.All(test.yes, a.yes), linear.All(test.no, b.yes)), linear.Either(linear.All(test.yes, a.no), linear.All(test.no, b.no))
	case !e.Kind.compares():
		return nil, nil
	}
	x, knowX := m.comparable(e.Args[0])
	y, knowY := m.comparable(e.Args[1])
	switch {
	case !knowX || !knowY:
		return nil, nil
	case e.Kind == Lt:
		return linear.AtMost(x, 1, y), linear.AtMost(y, 0, x)
	case e.Kind == Le:
		return linear.AtMost(x, 0, y), linear.AtMost(y, 1, x)
	}
	equal, unequal := linear.Equal(x, y), linear.Either(linear.AtMost(x, 1, y), linear.AtMost(y, 1, x))
	if e.Kind == Eq {
		return equal, unequal
	}
	return unequal, equal
}

// comparable gives a sum that orders as e does. A float, as in i < n / 3, is known if it is an exactly converted
// integer or a constant. It is doubled, so that odd numbers can stand for what lies between two integers.
func (m *model) comparable(e *Expr) (linear.Sum, bool) {
	x := m.meanings[e]
	switch {
	case e.Type.IsInteger():
		return x.sum, true
	case !e.Type.IsFloat() || !x.bounds.within(interval{-1 << 24, 1 << 24}):
	case x.constant != nil:
		return constantSum(int64(math.Floor(x.constant.Float) + math.Ceil(x.constant.Float))), true
	case e.Kind == Cast && e.Args[0].Type.IsInteger() && m.meanings[e.Args[0]].bounds == x.bounds:
		return linear.Combine(2, m.meanings[e.Args[0]].sum, 0, linear.Sum{})
	}
	return linear.Sum{}, false
}
