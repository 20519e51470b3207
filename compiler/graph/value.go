package graph

import (
	"fmt"
	"math"
	"slices"
)

// Value is a tensor or a scalar. At most one operation defines it.
type Value struct {
	graph    *Graph
	name     string
	dtype    DType
	shape    []*Expr
	strides  []*Expr
	scalar   bool
	input    bool
	fallback float64 // of a scalar input
	lo, hi   *Expr   // the range of test data, or nil
	def      *Op
	readers  []*Op // the dead included
	position Position
}

// NewTensor adds a row-major tensor that has no definition yet. An empty name is replaced by a numbered one.
func (g *Graph) NewTensor(name string, t DType, shape ...*Expr) (*Value, error) {
	if t < Bool || t > Index {
		return nil, fmt.Errorf("%s has no valid type", name)
	}
	if err := g.checkShape(shape); err != nil {
		return nil, err
	}
	return g.newValue(name, t, shape), nil
}

// NewScalar adds a scalar that has no definition yet. As an input it is passed by value, and defaults to fallback.
func (g *Graph) NewScalar(name string, t DType, fallback float64) (*Value, error) {
	if t.IsInteger() && (fallback != math.Trunc(fallback) || math.Abs(fallback) > 1<<53 || !t.holds(int64(fallback))) ||
		t == Bool && fallback != 0 && fallback != 1 {
		return nil, fmt.Errorf("scalar %s has type %s, which cannot hold %v", name, t, fallback)
	}
	v, err := g.NewTensor(name, t)
	if err != nil {
		return nil, err
	}
	v.scalar, v.fallback = true, fallback
	return v, nil
}

func (g *Graph) newValue(name string, t DType, shape []*Expr) *Value {
	if name == "" {
		name = fmt.Sprint("t", g.named)
		g.named++
	}
	v := &Value{graph: g, name: name, dtype: t, shape: slices.Clone(shape), strides: rowMajor(shape), position: g.position}
	g.values = append(g.values, v)
	return v
}

// Name is the name given to the value, or a numbered one. Outputs have their own names: see [Graph.OutputName].
func (v *Value) Name() string { return v.name }

// Type is the type of the elements.
func (v *Value) Type() DType { return v.dtype }

// Shape lists the extents.
func (v *Value) Shape() []*Expr { return v.shape }

// Strides lists the distance in elements between neighbours along each axis.
// An output that updates an input has that input's strides.
func (v *Value) Strides() []*Expr {
	if v.graph != nil {
		for _, out := range v.graph.outputs {
			if out.value == v && out.alias != nil {
				return out.alias.strides
			}
		}
	}
	return v.strides
}

// IsScalar reports whether v is held by value. A tensor of rank 0 is not.
func (v *Value) IsScalar() bool { return v.scalar }

// IsGlobal reports whether v must live in global memory, as the tensors among the inputs and outputs do.
func (v *Value) IsGlobal() bool {
	return v.graph != nil && !v.scalar && (v.input || v.graph.isOutput(v))
}

// Def is the operation that computes v. An input has none, even if it was computed before it became one.
func (v *Value) Def() *Op {
	if v.input {
		return nil
	}
	return v.def
}

// Uses lists the live operations that read v, each once, in the order of [Graph.Ops].
func (v *Value) Uses() []*Op {
	if v.graph == nil {
		return nil
	}
	return v.graph.live().uses[v]
}

// Default is the value of a scalar input for which the caller gives none.
func (v *Value) Default() float64 { return v.fallback }

// Position is where v was made.
func (v *Value) Position() Position { return v.position }

// Range is the interval that test data for an input keeps to. For integers it excludes hi.
func (v *Value) Range() (lo, hi float64, ok bool) {
	if v.lo == nil || v.graph == nil {
		return 0, 0, false
	}
	return v.graph.number(v.lo), v.graph.number(v.hi), true
}

// SetRange sets the interval of v's test data, from literals and sizes.
func (g *Graph) SetRange(v *Value, lo, hi *Expr) error {
	if err := g.owns(v); err != nil {
		return err
	}
	if err := g.checkRange(v, lo, hi); err != nil {
		return err
	}
	v.lo, v.hi = lo, hi
	return nil
}

func (g *Graph) checkRange(v *Value, lo, hi *Expr) error {
	for _, bound := range []*Expr{lo, hi} {
		if _, ok := g.Constant(bound); !ok {
			return fmt.Errorf("the range of %s may use numbers and sizes only", v.name)
		}
	}
	from, to := g.number(lo), g.number(hi)
	least, most := v.dtype.limits()
	switch {
	case !(from <= to):
		return fmt.Errorf("the range (%v, %v) of %s is empty; give (lo, hi) with lo below hi", from, to, v.name)
	case v.dtype.IsFloat() && (from < least || to > most), !v.dtype.IsFloat() && (from < least || to > most+1):
		return fmt.Errorf("the range (%v, %v) of %s does not fit in %s, which holds %v to %v", from, to, v.name, v.dtype, least, most)
	case !v.dtype.IsFloat() && (from != math.Trunc(from) || to != math.Trunc(to)):
		return fmt.Errorf("the range (%v, %v) of %s must be whole numbers, as its type is %s", from, to, v.name, v.dtype)
	case !v.dtype.IsFloat() && from == to && !g.isEmpty(v.shape):
		return fmt.Errorf("the range (%v, %v) of %s is empty, as an integer range excludes its upper end", from, to, v.name)
	}
	return nil
}

// At is the element of v at index, for use in the body of an operation. An index read from data may have any integer type.
func (v *Value) At(index ...*Expr) (*Expr, error) {
	if v.graph == nil {
		return nil, fmt.Errorf("%s belongs to no graph", v.name)
	}
	if len(index) != len(v.shape) {
		return nil, fmt.Errorf("%s has shape %s, so it takes one index for each axis, not %d", v.label(), v.graph.ShapeString(v.shape), len(index))
	}
	args := make([]*Expr, len(index))
	for i, e := range index {
		if !e.Type.IsInteger() {
			return nil, fmt.Errorf("index %d of %s has type %s, not an integer type; divide with // or convert with .astype(i32)", i, v.label(), e.Type.stored(e.tier))
		}
		args[i] = convert(e, Index)
	}
	return v.read(args), nil
}

func (v *Value) read(index []*Expr) *Expr {
	e := node(Read, v.dtype, index...)
	e.source, e.where, e.tier = v, new(v.graph.position), tensorTier
	if len(index) == 0 {
		e.tier = scalarTier
	}
	return e
}

// label names v in an error: by its name if the user chose one, else by where it was made.
func (v *Value) label() string {
	if v.Def() != nil && v.position.Line > 0 {
		return fmt.Sprintf("the tensor computed on line %d", v.position.Line)
	}
	return v.name
}
