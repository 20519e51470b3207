package language

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/autotune/autotune/compiler/graph"
)

// elementType is f32, i64 and the like.
type elementType graph.DType

func (t elementType) String() string        { return graph.DType(t).String() }
func (t elementType) Type() string          { return "dtype" }
func (t elementType) Freeze()               {}
func (t elementType) Truth() starlark.Bool  { return true }
func (t elementType) Hash() (uint32, error) { return uint32(t), nil }

// Unpack lets a type be given by its name too.
func (t *elementType) Unpack(v starlark.Value) error {
	name, _ := starlark.AsString(v)
	if given, ok := v.(elementType); ok {
		name = given.String()
	}
	parsed, err := parseType(name, v.String())
	*t = elementType(parsed)
	return err
}

func parseType(name, spelled string) (graph.DType, error) {
	if t, ok := graph.ParseDType(strings.ToLower(name)); ok && t != graph.Index {
		return t, nil
	}
	return 0, fmt.Errorf("%s is not a type; use f16, bf16, f32, f64, i8, u8, i32, i64 or boolean", spelled)
}

// symbol is a tensor or an element: what the two share.
type symbol struct {
	b       *builder
	operand graph.Operand
}

type (
	tensor struct {
		symbol
		value *graph.Value
	}
	element struct {
		symbol
		expr *graph.Expr
	}
)

func (b *builder) tensor(v *graph.Value, err error) (starlark.Value, error) {
	if err != nil {
		return nil, err
	}
	return b.wrap(v), nil
}

func (b *builder) wrap(v *graph.Value) tensor { return tensor{symbol{b, v}, v} }

// element wraps e, or gives a plain number for a literal, so that sqrt(2) can go wherever a number can.
func (b *builder) element(e *graph.Expr) starlark.Value {
	if e.Kind == graph.Const && (e.Type == graph.Index || e.Type == graph.F64 || e.Type == graph.Bool) {
		return number(e)
	}
	return element{symbol{b, e}, e}
}

func number(constant *graph.Expr) starlark.Value {
	switch {
	case constant.Type == graph.Bool:
		return starlark.Bool(constant.Int != 0)
	case constant.Type.IsFloat():
		return starlark.Float(constant.Float)
	}
	return starlark.MakeInt64(constant.Int)
}

func (s symbol) Freeze() {}

func (s symbol) Hash() (uint32, error) {
	return 0, errors.New("a tensor, index or size cannot be a key; for a size, use int(n)")
}

// Truth is reached only through built-ins such as any(): conditions in the file are rewritten to call test.
func (s symbol) Truth() starlark.Bool {
	holds, err := s.test()
	if err != nil && s.b.misuse == nil {
		s.b.misuse = &graph.Error{Position: s.b.here(), Err: err}
		s.b.thread.Cancel("")
	}
	return holds
}

func (s symbol) test() (starlark.Bool, error) {
	if n, ok := s.fixed(); ok {
		return n.Truth(), nil
	}
	return false, errors.New("a tensor, element or index has no truth value while the file runs; choose with where(condition, a, b), and write & | ~ for and, or, not")
}

// fixed gives the current value of an expression over sizes, which from then on cannot stay symbolic.
func (s symbol) fixed() (starlark.Value, bool) {
	e, ok := s.operand.(*graph.Expr)
	if !ok {
		return nil, false
	}
	constant, ok := s.b.graph.Constant(e)
	if !ok {
		return nil, false
	}
	s.b.graph.Fix(e)
	return number(constant), true
}

var binaryKinds = map[syntax.Token]graph.Kind{
	syntax.PLUS: graph.Add, syntax.MINUS: graph.Sub, syntax.STAR: graph.Mul, syntax.SLASH: graph.Div,
	syntax.SLASHSLASH: graph.FloorDiv, syntax.PERCENT: graph.Mod, syntax.AMP: graph.And, syntax.PIPE: graph.Or,
}

func (s symbol) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	kind, known := binaryKinds[op]
	operand, err := toOperand(other)
	if known && err == nil {
		if side == starlark.Left {
			return s.b.apply(kind, s.operand, operand)
		}
		return s.b.apply(kind, operand, s.operand)
	}
	if n, ok := s.fixed(); ok && op != syntax.CIRCUMFLEX { // as in n >> 1 and [0] * n
		if side == starlark.Left {
			return starlark.Binary(op, n, other)
		}
		return starlark.Binary(op, other, n)
	}
	if known {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return nil, fmt.Errorf("%s does not work on tensors and indices; use power(a, b) for powers, (a | b) & ~(a & b) for exclusive or, and * or // for shifts", op)
}

func (s symbol) Unary(op syntax.Token) (starlark.Value, error) {
	switch op {
	case syntax.MINUS:
		return s.b.apply(graph.Neg, s.operand)
	case syntax.TILDE:
		return s.b.apply(graph.Not, s.operand)
	}
	if v, ok := s.operand.(*graph.Value); ok {
		return s.b.wrap(v), nil
	}
	return s.b.element(s.operand.(*graph.Expr)), nil
}

// apply gives a tensor if an operand is one, except that in index notation a tensor of rank 0 stands for its element.
func (b *builder) apply(kind graph.Kind, operands ...graph.Operand) (starlark.Value, error) {
	b.here()
	args := make([]*graph.Expr, len(operands))
	for i, operand := range operands {
		v, isTensor := operand.(*graph.Value)
		if isTensor && (len(v.Shape()) > 0 || !slices.ContainsFunc(operands, b.varies)) {
			return b.tensor(b.graph.Apply(kind, operands...))
		}
		var err error
		if args[i], err = b.operandExpr(operand); err != nil {
			return nil, err
		}
	}
	e, err := graph.Apply(kind, args...)
	if err != nil {
		return nil, err
	}
	return b.element(e), nil
}

// varies reports whether operand may depend on an index.
func (b *builder) varies(operand graph.Operand) bool {
	_, isElement := operand.(*graph.Expr)
	return isElement && b.lambdas > 0
}

func (e element) Type() string { return "element" }

// String gives a size as its value, so that print and messages show something useful.
func (e element) String() string {
	if constant, ok := e.b.graph.Constant(e.expr); ok {
		return number(constant).String()
	}
	return e.expr.String()
}

func (e element) AttrNames() []string { return []string{"astype"} }

func (e element) Attr(name string) (starlark.Value, error) {
	if name != "astype" {
		return nil, nil
	}
	return e.b.builtin(name, func(c call) (starlark.Value, error) {
		var t elementType
		if err := c.unpack("dtype", &t); err != nil {
			return nil, err
		}
		cast := e.expr.As(graph.DType(t))
		return element{symbol{e.b, cast}, cast}, nil
	}), nil
}

func (t tensor) Type() string { return "tensor" }

func (t tensor) String() string {
	return t.value.Type().String() + t.b.graph.ShapeString(t.value.Shape())
}

// Get is x[i, j].
func (t tensor) Get(key starlark.Value) (starlark.Value, bool, error) {
	t.b.here()
	index, err := t.b.exprs(key)
	if err != nil {
		return nil, false, fmt.Errorf("index: %w", err)
	}
	e, err := t.value.At(index...)
	if err != nil {
		return nil, false, err
	}
	return t.b.element(e), true, nil
}

func (t tensor) AttrNames() []string {
	return append(slices.Sorted(maps.Keys(t.methods())), "T", "dtype", "ndim", "shape")
}

func (t tensor) Attr(name string) (starlark.Value, error) {
	switch name {
	case "T":
		t.b.here()
		return t.b.tensor(t.b.graph.Transpose(t.value))
	case "dtype":
		return elementType(t.value.Type()), nil
	case "ndim":
		return starlark.MakeInt(len(t.value.Shape())), nil
	case "shape":
		var shape starlark.Tuple
		for _, extent := range t.value.Shape() {
			shape = append(shape, t.b.element(extent))
		}
		return shape, nil
	}
	if method := t.methods()[name]; method != nil {
		return t.b.builtin(name, method), nil
	}
	return nil, nil
}
