package graph

import (
	"errors"
	"math"
)

// Eval is the value of an extent or stride at the current sizes. It panics on an expression that has none.
func (g *Graph) Eval(extent *Expr) int64 {
	c, ok := g.Constant(extent)
	if !ok {
		panic("graph: Eval of an expression that does not depend on sizes alone")
	}
	return c.Int
}

// Constant works e out at the current sizes, if it is made of literals and sizes alone and does not overflow.
func (g *Graph) Constant(e *Expr) (*Expr, bool) {
	if e.Kind == Const {
		return e, true
	}
	if size := g.size(e.Name); e.Kind == SizeRef && size != nil {
		return Int(size.Value), true
	}
	return evaluate(e, g.size)
}

func (g *Graph) number(e *Expr) float64 {
	c, _ := g.Constant(e)
	return c.float()
}

func evaluate(root *Expr, sizes func(name string) *Size) (*Expr, bool) {
	values := map[*Expr]*Expr{}
	for _, e := range Subexpressions(root) {
		var value *Expr
		switch {
		case e.Kind == Const:
			value = e
		case e.Kind == SizeRef && sizes(e.Name) != nil:
			value = Int(sizes(e.Name).Value)
		case e.Kind >= Cast:
			value = calculate(e, mapped(values, e.Args))
		}
		if value == nil {
			return nil, false
		}
		values[e] = value
	}
	return values[root], true
}

// foldLiteral works out an expression of the literal tier that uses no size.
func foldLiteral(e *Expr) (*Expr, error) {
	if e.usesSize {
		return e, nil
	}
	value, ok := evaluate(e, nil)
	if !ok {
		return nil, errors.New("the result does not fit in 64 bits")
	}
	return value, nil
}

// calculate applies e's kind to constants. It gives nil on overflow, and for types that literals do not have.
func calculate(e *Expr, args []*Expr) *Expr {
	x, y := args[0], args[len(args)-1]
	switch {
	case e.Kind == Select && x.Int != 0:
		return args[1]
	case e.Kind == Select:
		return y
	case e.Kind.compares() && x.Type.IsFloat():
		return Boolean(compare(e.Kind, x.Float, y.Float))
	case e.Kind.compares():
		return Boolean(compare(e.Kind, x.Int, y.Int))
	case e.Type == F64 || e.Type == F32:
		return floatConst(floatOp(e.Kind, x.float(), y.float()), e.Type)
	case e.Type == Bool && e.Kind == Not:
		return Boolean(x.Int == 0)
	case e.Type.IsFloat() || x.Type.IsFloat():
		return nil
	}
	n, ok := intOp(e.Kind, x.Int, y.Int)
	if !ok || !e.Type.holds(n) {
		return nil
	}
	return &Expr{Kind: Const, Type: e.Type, Int: n, tier: literalTier}
}

func compare[T int64 | float64](kind Kind, x, y T) bool {
	return kind == Eq && x == y || kind == Ne && x != y || kind == Lt && x < y || kind == Le && x <= y
}

// intOp is exact: ok is false on overflow.
func intOp(kind Kind, x, y int64) (n int64, ok bool) {
	switch kind {
	case Cast:
		return x, true
	case Add:
		return x + y, (x+y > x) == (y > 0)
	case Sub:
		return x - y, (x-y < x) == (y > 0)
	case Mul:
		return x * y, x == 0 || x*y/x == y && (x != -1 || y != math.MinInt64)
	case FloorDiv, Mod:
		quotient, rest := floorDivMod(x, y)
		if kind == Mod {
			return rest, true
		}
		return quotient, x != math.MinInt64 || y != -1
	case Pow:
		exact := math.Pow(float64(x), float64(y))
		return int64(exact), y >= 0 && math.Abs(exact) < 1<<53
	case Min:
		return min(x, y), true
	case Max:
		return max(x, y), true
	case And:
		return x & y, true
	case Or:
		return x | y, true
	case Not:
		return ^x, true
	}
	return 0, false
}

func floorDivMod(x, y int64) (quotient, rest int64) {
	if y == 0 {
		return 0, 0
	}
	quotient, rest = x/y, x%y
	if rest != 0 && (rest < 0) != (y < 0) {
		return quotient - 1, rest + y
	}
	return quotient, rest
}

var floatFunctions = map[Kind]func(float64) float64{
	Abs: math.Abs, Floor: math.Floor, Exp: math.Exp, Log: math.Log, Sqrt: math.Sqrt,
	Tanh: math.Tanh, Erf: math.Erf, Sin: math.Sin, Cos: math.Cos,
	Cast:    func(x float64) float64 { return x },
	Neg:     func(x float64) float64 { return -x },
	Rsqrt:   func(x float64) float64 { return 1 / math.Sqrt(x) },
	Sigmoid: func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
}

func floatOp(kind Kind, x, y float64) float64 {
	switch kind {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Div:
		return x / y
	case FloorDiv:
		if y == 0 {
			return x / y
		}
		return math.Round((x - floatOp(Mod, x, y)) / y)
	case Mod:
		rest := math.Mod(x, y)
		if rest != 0 && (rest < 0) != (y < 0) {
			return rest + y
		}
		return rest
	case Pow:
		return math.Pow(x, y)
	case Min:
		return min(x, y)
	case Max:
		return max(x, y)
	}
	return floatFunctions[kind](x)
}
