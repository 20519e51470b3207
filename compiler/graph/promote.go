package graph

import "slices"

// tier is an operand's weight in PyTorch's type promotion. An operand of a later tier changes the
// result's type only if it is of a higher category: boolean, then integer, then float.
type tier uint8

const (
	tensorTier  tier = iota // an element of a tensor that has axes, or a position along an axis
	scalarTier              // a scalar, or a tensor of rank 0
	literalTier             // made of numbers and sizes alone, with the types Bool, Index and F64
)

// stored is the type that an expression of type t has once it is put in a tensor.
func (t DType) stored(from tier) DType {
	switch {
	case t == Index:
		return I64
	case t == F64 && from == literalTier:
		return F32
	}
	return t
}

// promote gives the type of an operation on args.
func promote(args []*Expr) DType {
	var tiers [literalTier + 1]DType
	for _, arg := range args {
		tiers[arg.tier] = widest(tiers[arg.tier], arg.Type)
	}
	result, literal := outweigh(tiers[tensorTier], tiers[scalarTier]), tiers[literalTier]
	switch {
	case result == 0 && literal.IsInteger():
		return Index
	case result == 0:
		return literal
	case result == Index && literal == Index:
		return Index
	}
	return outweigh(result, literal.stored(literalTier))
}

// outweigh combines the types of two tiers, either of which may be absent.
func outweigh(heavy, light DType) DType {
	if heavy.IsFloat() || heavy.IsInteger() && heavy != Index && !light.IsFloat() {
		return heavy
	}
	return widest(heavy, light)
}

func widest(a, b DType) DType {
	a, b = min(a, b), max(a, b)
	switch {
	case a == 0 || a == b:
		return b
	case b == Index && a.IsFloat():
		return a
	case b == Index:
		return I64
	case a == I8 && b == U8:
		return I32 // PyTorch's int16 does not exist here
	case a == F16 && b == BF16:
		return F32
	}
	return b
}

// operandAs prepares e as an operand of an operation of type t. It never rounds to 16 bits, so
// x / n stays right for f16 data and an n past 65504.
func operandAs(e *Expr, t DType) *Expr {
	if e.Type == t || e.Kind == Const {
		return convert(e, t)
	}
	return convert(e, t.Computed())
}

// convert gives e the type t. Literals are respelled rather than cast, so f32 kernels hold no f64 arithmetic.
func convert(e *Expr, t DType) *Expr {
	switch {
	case e.Type == t:
		return e
	case e.tier == literalTier && e.Type == F64 && t == F32:
		return narrowLiteral(e)
	case e.tier == literalTier && e.Kind == Const && t.IsFloat():
		return floatConst(e.float(), t)
	case e.Kind == Const && !e.Type.IsFloat() && t.IsInteger() && t.holds(e.Int):
		return &Expr{Kind: Const, Type: t, Int: e.Int, tier: e.tier}
	case t == Bool:
		return node(Ne, Bool, e, convert(Int(0), e.Type))
	}
	return node(Cast, t, e)
}

// narrowLiteral respells an f64 expression over sizes in f32, as far as that only loses the last digit.
func narrowLiteral(root *Expr) *Expr {
	narrow := map[*Expr]*Expr{}
	for _, e := range Subexpressions(root) {
		switch {
		case e.Type != F64:
		case e.Kind == Const:
			narrow[e] = floatConst(e.Float, F32)
		case e.Kind == Cast:
			narrow[e] = node(Cast, F32, e.Args[0])
		case slices.Contains([]Kind{Add, Mul, Div, Neg, Sqrt, Rsqrt}, e.Kind):
			narrow[e] = node(e.Kind, F32, mapped(narrow, e.Args)...)
		default:
			narrow[e] = node(Cast, F32, e)
		}
	}
	return narrow[root]
}

func floatConst(value float64, t DType) *Expr {
	if t != F64 {
		value = float64(float32(value))
	}
	return &Expr{Kind: Const, Type: t, Float: value, tier: literalTier}
}

// float is the value of a constant of any type.
func (e *Expr) float() float64 {
	if e.Type.IsFloat() {
		return e.Float
	}
	return float64(e.Int)
}

// weighing returns e with another tier.
func (e *Expr) weighing(t tier) *Expr {
	if e.tier == t {
		return e
	}
	clone := *e
	clone.tier = t
	return &clone
}
