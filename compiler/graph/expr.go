package graph

import (
	"fmt"
	"slices"
)

// Kind says what an Expr computes.
type Kind uint8

// The kinds of expression. Operands of an arithmetic or comparing kind share one
// computed type: promotion is spelled out with Cast, except that a 16-bit float
// expression may take an f32 operand unrounded. Meanings are NumPy's.
const (
	Const   Kind = iota + 1 // Int for integers and booleans, else Float
	SizeRef                 // the size called Name
	AxisRef                 // the position along Axis
	Read                    // element Args of the operation's operand number Operand
	Reduce                  // Args[0] folded over Axes with Fold: Add, Max or Min
	Random                  // uniform f32 in [0, 1) at flat position Args[0] of stream Int
	Cast                    // to a 16-bit float it rounds; to an integer it truncates, saturates, and gives 0 for NaN
	Select                  // Args[0] ? Args[1] : Args[2]; only the chosen arm is read
	Add
	Sub
	Mul
	Div      // floats only
	FloorDiv // an integer divided by zero gives 0
	Mod      // takes the divisor's sign; an integer modulo zero gives 0
	Pow
	Min // NaN if either operand is
	Max // NaN if either operand is
	And // bitwise on integers
	Or  // bitwise on integers
	Eq
	Ne
	Lt
	Le
	Not // bitwise on integers
	Neg
	Abs
	Floor
	Exp
	Log
	Sqrt
	Rsqrt
	Tanh
	Erf
	Sigmoid
	Sin
	Cos
)

var kindNames = [...]string{
	"invalid", "const", "size", "axis", "read", "reduce", "random", "cast", "where",
	"+", "-", "*", "/", "//", "%", "power", "minimum", "maximum", "&", "|", "==", "!=", "<", "<=",
	"~", "-", "abs", "floor", "exp", "log", "sqrt", "rsqrt", "tanh", "erf", "sigmoid", "sin", "cos",
}

// String is the kind's operator or function in a workload file.
func (k Kind) String() string { return kindNames[k] }

func (k Kind) compares() bool { return k >= Eq && k <= Le }

// Expr is a scalar expression: an extent, an index, or one element of a result.
// It is immutable and names operands by position, so graphs may share it, and one
// body may use a subexpression many times.
//
// An expression of a 16-bit float type is computed in f32. Only Cast and the
// store of an output round.
type Expr struct {
	Kind    Kind
	Type    DType
	Args    []*Expr
	Int     int64
	Float   float64
	Name    string
	Operand int
	Axis    *Axis
	Axes    []*Axis
	Fold    Kind

	tier     tier      // its weight in type promotion
	depth    int       // the longest path to a leaf
	usesSize bool      // it or an operand is a SizeRef
	source   *Value    // what a Read reads, until an operation gives it an operand number
	where    *Position // of a Read, for errors
}

// Axis is an index variable that runs from 0 up to Extent, which depends on sizes alone.
type Axis struct {
	Name   string
	Extent *Expr
}

// Ref is the position along a, as an expression.
func (a *Axis) Ref() *Expr { return &Expr{Kind: AxisRef, Type: Index, Axis: a} }

// Position is a place in a workload file.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Error is a fault at a place in a workload file.
type Error struct {
	Position Position
	Err      error
}

func (e *Error) Error() string {
	if e.Position.Line == 0 {
		return e.Err.Error()
	}
	return fmt.Sprintf("%s: %v", e.Position, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Subexpressions lists every distinct node under roots once, operands first.
// It does not enter the extents of axes.
func Subexpressions(roots ...*Expr) []*Expr {
	var order []*Expr
	seen := map[*Expr]bool{}
	var visit func(e *Expr)
	visit = func(e *Expr) {
		if seen[e] {
			return
		}
		seen[e] = true
		for _, arg := range e.Args {
			visit(arg)
		}
		order = append(order, e)
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

// FreeAxes lists the axes that e uses and no reduction within e binds.
func (e *Expr) FreeAxes() []*Axis {
	free := map[*Expr][]*Axis{}
	for _, node := range Subexpressions(e) {
		if node.Kind == AxisRef {
			free[node] = []*Axis{node.Axis}
		}
		for _, arg := range node.Args {
			for _, axis := range free[arg] {
				if !slices.Contains(free[node], axis) && !slices.Contains(node.Axes, axis) {
					free[node] = append(free[node], axis)
				}
			}
		}
	}
	return free[e]
}

// node makes an expression that weighs in promotion as much as its weightiest operand.
func node(kind Kind, t DType, args ...*Expr) *Expr {
	e := &Expr{Kind: kind, Type: t, Args: args, tier: literalTier}
	for _, arg := range args {
		e.tier = min(e.tier, arg.tier)
		e.depth = max(e.depth, arg.depth+1)
		e.usesSize = e.usesSize || arg.usesSize
	}
	return e
}
