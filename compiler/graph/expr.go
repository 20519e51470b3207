package graph

// Kind says what an Expr computes.
type Kind uint8

// The kinds of expression. Operands of an arithmetic or comparing kind share one
// type: promotion is spelled out with Cast. Meanings are NumPy's.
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
}

// Axis is an index variable that runs from 0 up to Extent, which depends on sizes alone.
type Axis struct {
	Name   string
	Extent *Expr
}

// Position is a place in a workload file.
type Position struct {
	File         string
	Line, Column int
}
