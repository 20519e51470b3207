// Package graph is the fusion graph: what a workload computes, with no word on how.
//
// A [Graph] owns values (tensors and scalars) and the operations that define them, and lists some values as
// inputs and outputs. There is one kind of operation, index notation:
//
//	result[i, j] = body
//
// where the body is a scalar [Expr] that reads elements of the operands and may reduce over further axes.
// Broadcasting, reshape, pad, sum and einsum are builders that write such bodies, so whatever consumes a graph
// needs no case for any of them. Extents are expressions over named sizes, each of which has a current value.
//
// What the outputs do not depend on is dead: it stays in the graph, but no query shows it. A refused call
// leaves the graph as it was. Any number of goroutines may read one graph while none edits it, and the
// slices that queries return must not be modified.
package graph

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
)

// Limits on a graph, past which building is refused.
const (
	MaxRank       = 8       // axes of a tensor, or of one reduction
	MaxElements   = 1 << 48 // elements that one tensor holds or spans
	MaxOperations = 20_000  // operations, the dead included
	MaxArguments  = 256     // inputs and outputs together, and sizes
	MaxNodes      = 500_000 // expression nodes in all operations together
	MaxDepth      = 5_000   // nesting of one expression
)

// Size is a named extent.
type Size struct {
	Name  string
	Value int64
	Fixed bool // the graph's structure relies on Value, so the size cannot stay symbolic
}

// Graph is a fusion graph.
type Graph struct {
	name     string
	sizes    []Size
	types    map[string]DType
	values   []*Value
	ops      []*Op
	inputs   []*Value
	outputs  []output
	position Position // given to new nodes
	named    int      // values made so far, which numbers the unnamed ones
	streams  int64    // random streams handed out
	nodes    int      // expression nodes in ops
	liveness atomic.Pointer[liveness]
}

// New returns an empty graph.
func New(name string) *Graph { return &Graph{name: name} }

// Name is the workload's name.
func (g *Graph) Name() string { return g.name }

// Clear empties the graph, keeping its name. Its former nodes belong to no graph.
func (g *Graph) Clear() {
	for _, v := range g.values {
		v.graph = nil
	}
	for _, op := range g.ops {
		op.graph = nil
	}
	*g = Graph{name: g.name}
}

// SetPosition sets the place in a workload file that nodes built from now on report in errors.
func (g *Graph) SetPosition(p Position) { g.position = p }

// Size declares a size with its current value, and returns the expression that stands for it.
func (g *Graph) Size(name string, value int64) (*Expr, error) {
	switch {
	case name == "":
		return nil, fmt.Errorf("a size needs a name")
	case g.size(name) != nil:
		return nil, fmt.Errorf("size %q is declared twice; declare it once and reuse the result", name)
	case len(g.sizes) >= MaxArguments:
		return nil, fmt.Errorf("too many sizes: the limit is %d", MaxArguments)
	}
	if err := checkSize(name, value); err != nil {
		return nil, err
	}
	g.sizes = append(g.sizes, Size{Name: name, Value: value})
	return &Expr{Kind: SizeRef, Type: Index, Name: name, tier: literalTier, usesSize: true}, nil
}

func checkSize(name string, value int64) error {
	if value < 0 || value > MaxElements {
		return fmt.Errorf("size %q is %d; it must be from 0 to %d", name, value, int64(MaxElements))
	}
	return nil
}

func (g *Graph) size(name string) *Size {
	for i := range g.sizes {
		if g.sizes[i].Name == name {
			return &g.sizes[i]
		}
	}
	return nil
}

// Sizes lists the sizes in the order of their declaration.
func (g *Graph) Sizes() []Size { return slices.Clone(g.sizes) }

// Fix records that the graph's structure relies on the current values of the sizes in exprs.
func (g *Graph) Fix(exprs ...*Expr) {
	for _, e := range Subexpressions(exprs...) {
		if size := g.size(e.Name); e.Kind == SizeRef && size != nil {
			size.Fixed = true
		}
	}
}

// SetType records the value of a type parameter, which is part of the problem's identity.
func (g *Graph) SetType(name string, t DType) {
	if g.types == nil {
		g.types = map[string]DType{}
	}
	g.types[name] = t
}

// Types returns the type parameters.
func (g *Graph) Types() map[string]DType {
	types := map[string]DType{}
	maps.Copy(types, g.types)
	return types
}

// owns refuses values that were removed or belong to another graph.
func (g *Graph) owns(values ...*Value) error {
	for _, v := range values {
		if v == nil {
			return fmt.Errorf("a value is nil")
		}
		if v.graph != g {
			return fmt.Errorf("%s does not belong to graph %q", v.name, g.name)
		}
	}
	return nil
}

// Must returns v, and panics if err is not nil. It is for graphs written out in Go, where a refusal is a bug.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
