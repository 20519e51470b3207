package ir

import "github.com/autotune/autotune/compiler/graph"

// The boolean constants.
var (
	True  = Number(graph.Bool, 1)
	False = Number(graph.Bool, 0)
)

// Int is the index constant n.
func Int(n int64) *Expr {
	if n >= 0 && n < int64(len(smallInts)) {
		return smallInts[n]
	}
	return Number(graph.Index, n)
}

// smallInts spares most constants an allocation.
var smallInts = func() (ints [1025]*Expr) {
	for n := range ints {
		ints[n] = Number(graph.Index, int64(n))
	}
	return ints
}()

// Number is the constant n in the type that t computes in.
func Number(t graph.DType, n int64) *Expr {
	if t.IsFloat() {
		return Float(t, float64(n))
	}
	return New(Expr{Op: Const, Type: Type{t, 1}, Int: n})
}

// Float is the constant x in the float type that t computes in.
func Float(t graph.DType, x float64) *Expr {
	if t = t.Computed(); t == graph.F32 {
		x = float64(float32(x))
	}
	return New(Expr{Op: Const, Type: Type{t, 1}, Float: x})
}

// Apply builds an operation whose type follows from its operands. It folds nothing.
func Apply(op Op, args ...*Expr) *Expr {
	t := args[0].Type
	switch op {
	case Select:
		t = args[1].Type
	case Eq, Ne, Lt, Le:
		t.Elem = graph.Bool
	case FoldAdd, FoldMin, FoldMax:
		t.Lanes = 1
	case Words:
		t = Type{graph.I32, t.Lanes / InWord(t.Elem)}
	case PairBF16:
		t.Elem = graph.I32
	case DotBF16:
		t.Elem = graph.F32
	case Pick:
		t.Lanes = args[1].Type.Lanes
	case Pack:
		t.Lanes = len(args)
	case Permute:
		t.Lanes = len(args) - 2
	}
	return New(Expr{Op: op, Type: t, Args: args})
}

// LaneNumbers is the vector of indices 0, 1, 2 and so on.
func LaneNumbers(lanes int) *Expr {
	return New(Expr{Op: Ramp, Type: Type{graph.Index, lanes}, Args: []*Expr{Int(0), Int(1)}})
}

// IsDot reports whether e sums the products within two words.
func (e *Expr) IsDot() bool { return e.Op == DotBF16 || e.Op == DotI16 || e.Op == DotBytes }

// InWord is how many lanes of type t make one of Words.
func InWord(t graph.DType) int {
	if t == graph.F32 {
		return 2
	}
	return 4
}

// Convert is e as element type t, which is not a 16-bit float.
func Convert(t graph.DType, e *Expr) *Expr {
	if e.Type.Elem == t {
		return e
	}
	return New(Expr{Op: Cast, Type: Type{t, e.Type.Lanes}, Args: []*Expr{e}})
}

// Widen is e in every one of lanes lanes, unless it has them already.
func Widen(e *Expr, lanes int) *Expr {
	if e.Type.Lanes == lanes {
		return e
	}
	return New(Expr{Op: Splat, Type: Type{e.Type.Elem, lanes}, Args: []*Expr{e}})
}

// Unsplat undoes Widen.
func (e *Expr) Unsplat() *Expr {
	if e.Op == Splat {
		return e.Args[0]
	}
	return e
}

// LaneOf is one lane of the vector e.
func LaneOf(e *Expr, lane int) *Expr {
	return New(Expr{Op: Lane, Type: Type{e.Type.Elem, 1}, Args: []*Expr{e}, Int: int64(lane)})
}

// All is the conjunction of conditions; True for none.
func All(conditions ...*Expr) *Expr {
	all := True
	for _, c := range conditions {
		switch {
		case all.IsInt(1):
			all = c
		case !c.IsInt(1):
			all = Apply(And, all, c)
		}
	}
	return all
}

// Conjuncts undoes All.
func Conjuncts(condition *Expr) []*Expr {
	if condition.Op == And && condition.Type.Elem == graph.Bool {
		return append(Conjuncts(condition.Args[0]), Conjuncts(condition.Args[1])...)
	}
	return []*Expr{condition}
}

// WithArgs is e with other operands of the same types.
func (e *Expr) WithArgs(args ...*Expr) *Expr {
	copied := *e
	copied.Args = args
	return New(copied)
}

// Mix is the Permute of a and b that takes each of its lanes from source(lane).
func Mix(a, b *Expr, source func(lane int64) int64) *Expr {
	args := []*Expr{a, b}
	for lane := range int64(a.Type.Lanes) {
		args = append(args, Int(source(lane)))
	}
	return Apply(Permute, args...)
}
