// Package ir is the loop IR: loop nests over buffers, from the scheduled graph
// down to what the printers spell.
//
// Expressions and statements are immutable; a pass builds new ones and shares
// what it leaves alone. Variables and buffers have identity, and their names are
// only hints. Arithmetic on graph.Index never wraps, so the prover may rearrange
// it; arithmetic on every other type is kept as written.
package ir

import (
	"math"
	"sync/atomic"

	"github.com/autotune/autotune/compiler/graph"
)

// Type is an element type and a lane count, 1 for a scalar. No expression has a
// 16-bit float type: loads widen and stores round.
type Type struct {
	Elem  graph.DType
	Lanes int
}

// Scalar types that passes name often.
var (
	IndexType = Type{graph.Index, 1}
	BoolType  = Type{graph.Bool, 1}
)

// Op says what an Expr computes.
type Op uint8

// The operations. Those that graph.Kind also has mean the same, lane by lane.
// Operands of arithmetic and comparisons have one type, lanes included.
const (
	Const Op = iota + 1 // Int for integers and booleans, else Float; always scalar
	Ref                 // Var
	Load                // Buffer at Args, see Access
	Cast
	Select // with a scalar condition only the chosen arm is evaluated; with a vector one, both
	Add
	Sub
	Mul
	Div
	FloorDiv
	Mod
	Quot // FloorDiv of a dividend >= 0 by a divisor > 0
	Rem  // Mod of a dividend >= 0 by a divisor > 0
	Pow
	Min
	Max
	And // evaluates both operands
	Or  // evaluates both operands
	Eq
	Ne
	Lt
	Le
	Not
	Neg
	Abs
	Floor
	Exp
	Decay  // Exp of a Gap that is never positive
	Weight // Decay of an f32 that a GPU only sums: its operand may be rounded once more, and a subnormal result be 0
	Log
	Sqrt
	Rsqrt
	Tanh
	Erf
	Sigmoid
	Gate // Sigmoid in place of (1 + tanh(x/2)) / 2, so it may lose a few last bits where it is tiny
	Sin
	Cos
	RoundF16  // an f32 rounded to the nearest f16, as f32
	RoundBF16 // an f32 rounded to the nearest bf16, as f32
	Gap       // Sub whose first operand is rounded first: a product fused into it would differ from its own maximum
	Pin       // its float operand, which the native compiler must work out here and not where it is used
	Random    // (key i64, offset i64, position index), all scalar; lane l draws position+l
	Splat     // a scalar in every lane
	Ramp      // (base, stride) of type index: base + lane*stride
	Pack      // one scalar for each lane
	Lane      // lane Int of a vector
	Permute   // (a, b, constants...): the listed lanes of a followed by b
	Funnel    // (a, b, n index): the last n lanes of a, and then the first ones of b
	Pick      // (table, places i32): each lane is that of table at its place, modulo its lanes; table is f32 of as many lanes, or a load of any
	Words     // the bytes that a vector load of bf16 or bytes reads, as i32
	PairBF16  // (a, b) of f32 that bf16 holds: an i32 with a in its low half
	DotBF16   // (a, b i32): the f32 sum of the products of their bf16 halves; subnormal numbers may count as 0
	DotI16    // (a, b i32): the sum of the products of their signed halves
	DotBytes  // (a, b i32): the sum of the products of a's unsigned bytes and b's signed ones
	FoldAdd   // the sum of a vector's lanes, in any order
	FoldMin
	FoldMax
)

// DrawSteps is how many values Random has, evenly spaced in [0, 1).
const DrawSteps = 1 << 24

// Expr is a value. Build it with the constructors, which fill in the hash.
type Expr struct {
	Op     Op
	Type   Type
	Args   []*Expr
	Var    *Var
	Buffer *Buffer
	Mask   *Expr // of a Load; nil reads every lane
	Int    int64
	Float  float64

	hash uint64
}

// Var is an immutable scalar or vector: an argument, a loop variable, a binding
// or a hardware index. Arguments of type index are sizes, and never negative.
type Var struct {
	Name string
	Type Type
	Axis Axis // set on the hardware indices alone

	id  uint64
	ref *Expr
}

// Identities only order nodes made by one goroutine, so output does not depend on their values.
var lastID atomic.Uint64

// NewVar returns a variable distinct from all others.
func NewVar(name string, t Type) *Var {
	v := &Var{Name: name, Type: t, id: lastID.Add(1)}
	v.ref = New(Expr{Op: Ref, Type: t, Var: v})
	return v
}

// Ref is the expression that reads v.
func (v *Var) Ref() *Expr { return v.ref }

// New returns e as an immutable node.
func New(e Expr) *Expr {
	if e.Op == Ref && e.Var.ref != nil {
		return e.Var.ref
	}
	h := mix(uint64(e.Op)<<32|uint64(e.Type.Elem)<<16|uint64(e.Type.Lanes), uint64(e.Int)^math.Float64bits(e.Float))
	for _, arg := range e.Args {
		h = mix(h, arg.hash)
	}
	if e.Var != nil {
		h = mix(h, e.Var.id)
	}
	if e.Buffer != nil {
		h = mix(h, e.Buffer.id)
	}
	if e.Mask != nil {
		h = mix(h, e.Mask.hash)
	}
	e.hash = h
	return &e
}

func mix(a, b uint64) uint64 {
	h := (a*0x9E3779B97F4A7C15 ^ b) * 0xD6E8FEB86659FD93
	return h ^ h>>32
}

// Hash is equal for Equal expressions. It differs between runs, so nothing may be ordered by it.
func (e *Expr) Hash() uint64 { return e.hash }

// ConstInt returns the value of an integer or boolean constant.
func (e *Expr) ConstInt() (int64, bool) {
	return e.Int, e.Op == Const && !e.Type.Elem.IsFloat()
}

// IsInt reports whether e is the integer or boolean constant n.
func (e *Expr) IsInt(n int64) bool {
	value, ok := e.ConstInt()
	return ok && value == n
}
