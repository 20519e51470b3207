package graph

import (
	"fmt"
	"math"
	"slices"
)

var errTooDeep = fmt.Errorf("the expression is nested more than %d deep; write long loops as reductions", MaxDepth)

// Int is an integer literal. Like the other literals and sizes it is weak: it takes the type of the tensor it meets.
func Int(n int64) *Expr { return &Expr{Kind: Const, Type: Index, Int: n, tier: literalTier} }

// Float is a floating-point literal.
func Float(f float64) *Expr { return floatConst(f, F64) }

// Boolean is the literal true or false.
func Boolean(b bool) *Expr {
	e := &Expr{Kind: Const, Type: Bool, tier: literalTier}
	if b {
		e.Int = 1
	}
	return e
}

// Apply builds the expression kind(args...), for Select and the kinds after it, promoting types as PyTorch does.
func Apply(kind Kind, args ...*Expr) (*Expr, error) {
	if kind < Select || kind > Cos {
		return nil, fmt.Errorf("expression kind %d is not an operator", kind)
	}
	if len(args) != kind.arity() {
		return nil, fmt.Errorf("%s takes %s, not %d", kind, [...]string{1: "one operand", 2: "two operands", 3: "three operands"}[kind.arity()], len(args))
	}
	whole := node(kind, 0, args...)
	if whole.depth > MaxDepth {
		return nil, errTooDeep
	}
	if kind == Select {
		return choose(args[0], args[1], args[2], whole.tier)
	}
	t, err := operandType(kind, args, whole.tier)
	if err != nil {
		return nil, err
	}
	operands, err := operandsAs(t, args...)
	if err != nil {
		return nil, err
	}
	e, err := typed(kind, t, operands)
	if err != nil {
		return nil, err
	}
	if whole.tier == literalTier {
		return foldLiteral(e)
	}
	return e.weighing(whole.tier), nil
}

func (k Kind) arity() int {
	switch {
	case k == Select:
		return 3
	case k < Not:
		return 2
	}
	return 1
}

// operandType is the type that kind works in.
func operandType(kind Kind, args []*Expr, weight tier) (DType, error) {
	t := promote(args)
	// A comparison must not wrap a light operand into the tensor's type: every u8 is below 300.
	mayNotFit := func(e *Expr) bool {
		return e.tier > weight && (e.Kind != Const || !t.holds(e.Int)) && e.Type.Bytes() > t.Bytes()
	}
	negativePower := kind == Pow && weight == literalTier && args[1].Kind == Const && args[1].Int < 0
	switch {
	case (kind == Div || kind >= Exp || negativePower) && !t.IsFloat():
		if weight == literalTier {
			return F64, nil
		}
		return F32, nil
	case (kind == And || kind == Or || kind == Not) && t.IsFloat():
		return 0, fmt.Errorf("%s needs booleans or integers, not %s; if it joins comparisons, put each in parentheses, as in (a < b) & (c < d)", kind, t.stored(weight))
	case t == Bool && (kind == Sub || kind == Neg || kind == FloorDiv || kind == Mod || kind == Pow):
		return 0, fmt.Errorf("%s does not work on booleans; use ~, & and |, or convert with .astype(i32)", kind)
	case t == Bool && kind.compares():
		return I32, nil
	case t.IsInteger() && kind.compares() && slices.ContainsFunc(args, mayNotFit):
		return I64, nil
	}
	return t, nil
}

func operandsAs(t DType, args ...*Expr) ([]*Expr, error) {
	operands := make([]*Expr, len(args))
	for i, arg := range args {
		if arg.Kind == Const && arg.Type == Index && t.IsInteger() && !t.holds(arg.Int) {
			return nil, fmt.Errorf("%d does not fit in %s; widen the tensor with .astype", arg.Int, t)
		}
		operands[i] = operandAs(arg, t)
	}
	return operands, nil
}

// typed builds kind on operands that are ready for type t, leaving out the forms that have a simpler equal.
func typed(kind Kind, t DType, operands []*Expr) (*Expr, error) {
	x := operands[0]
	switch {
	case kind.compares():
		for i, operand := range operands {
			if operand.Kind == Const && t != t.Computed() {
				operands[i] = node(Cast, t, floatConst(operand.Float, F32)) // so that f16 0.1 equals 0.1
			}
		}
		return node(kind, Bool, operands...), nil
	case t == Bool && (kind == Add || kind == Max):
		return node(Or, t, operands...), nil
	case t == Bool && (kind == Mul || kind == Min):
		return node(And, t, operands...), nil
	case kind == Floor && !t.IsFloat(), kind == Abs && (t == Bool || t == U8):
		return x, nil
	case kind == Pow:
		return power(t, x, operands[1])
	case t == Index && kind == Neg:
		return node(Sub, t, Int(0), x), nil
	case t == Index && kind == Abs:
		return node(Max, t, x, node(Sub, t, Int(0), x)), nil
	case t == Index && len(operands) == 2:
		return indexOp(kind, x, operands[1]), nil
	}
	return node(kind, t, operands...), nil
}

// power multiplies out constant exponents: any for integers, and for floats those small enough to lose no accuracy.
func power(t DType, base, exponent *Expr) (*Expr, error) {
	n := exponent.float()
	switch {
	case exponent.Kind != Const:
	case !t.IsFloat() && n < 0:
		return nil, fmt.Errorf("an integer cannot be raised to the negative power %d; convert it with .astype(f32)", exponent.Int)
	case !t.IsFloat():
		return repeatedProduct(t, base, exponent.Int), nil
	case n == math.Trunc(n) && n >= 2 && n <= 4:
		return repeatedProduct(t, base, int64(n)), nil
	}
	return node(Pow, t, base, exponent), nil
}

func repeatedProduct(t DType, base *Expr, n int64) *Expr {
	switch {
	case n == 0:
		return convert(Int(1), t)
	case n == 1:
		return base
	case n%2 == 1:
		return node(Mul, t, repeatedProduct(t, base, n-1), base)
	}
	half := repeatedProduct(t, base, n/2)
	return node(Mul, t, half, half)
}

func choose(condition, yes, no *Expr, weight tier) (*Expr, error) {
	t := promote([]*Expr{yes, no})
	if min(yes.tier, no.tier) == literalTier && weight != literalTier {
		t = t.stored(literalTier)
	}
	arms, err := operandsAs(t, yes, no)
	if err != nil {
		return nil, err
	}
	e := node(Select, t, convert(condition, Bool), arms[0], arms[1])
	if weight == literalTier {
		return foldLiteral(e)
	}
	return e, nil
}

// As is e cast to t. Casting to Bool tests for non-zero.
func (e *Expr) As(t DType) *Expr {
	weight := min(e.tier, scalarTier)
	if e.tier == literalTier && t != t.Computed() {
		return node(Cast, t, convert(e, F32)).weighing(weight)
	}
	return convert(e, t).weighing(weight)
}

// Fold builds the sum, maximum or minimum (Add, Max or Min) of body over axes. Integers and booleans are summed as I64.
func Fold(kind Kind, axes []*Axis, body *Expr) (*Expr, error) {
	if kind != Add && kind != Max && kind != Min {
		return nil, fmt.Errorf("a reduction folds with +, maximum or minimum")
	}
	t := body.Type.stored(body.tier)
	switch {
	case kind == Add && !t.IsFloat():
		t = I64
	case t == Bool:
		return fold(kind, axes, body.As(I32)).As(Bool), nil
	}
	return fold(kind, axes, body.As(t)), nil
}

func fold(kind Kind, axes []*Axis, body *Expr) *Expr {
	if len(axes) == 0 {
		return body
	}
	e := node(Reduce, body.Type, body)
	e.Fold, e.Axes = kind, slices.Clone(axes)
	return e
}
