package graph

import (
	"errors"
	"fmt"
	"slices"
)

// Op is an operation in index notation: Results[r][Axes...] = Bodies[r] for every r.
type Op struct {
	graph    *Graph
	operands []*Value
	results  []*Value
	axes     []*Axis
	bodies   []*Expr
	nodes    int
	position Position
}

// Operands lists the values that the bodies read, each once. A Read names one by its position here.
func (op *Op) Operands() []*Value { return op.operands }

// Results lists the values that op defines. They share one shape.
func (op *Op) Results() []*Value { return op.results }

// Axes lists one index variable for each axis of the results.
func (op *Op) Axes() []*Axis { return op.axes }

// Bodies lists the expression for an element of each result.
func (op *Op) Bodies() []*Expr { return op.bodies }

// Position is where op was made.
func (op *Op) Position() Position { return op.position }

// NewAxes returns fresh index variables that run over shape.
func NewAxes(shape ...*Expr) []*Axis { return namedAxes("ijklmnpq", shape) }

func namedAxes(letters string, shape []*Expr) []*Axis {
	axes := make([]*Axis, len(shape))
	for i, extent := range shape {
		axes[i] = &Axis{Name: string(letters[i%len(letters)]), Extent: extent}
	}
	return axes
}

func refs(axes []*Axis) []*Expr {
	index := make([]*Expr, len(axes))
	for i, axis := range axes {
		index[i] = axis.Ref()
	}
	return index
}

func extents(axes []*Axis) []*Expr {
	shape := make([]*Expr, len(axes))
	for i, axis := range axes {
		shape[i] = axis.Extent
	}
	return shape
}

// Compute adds the tensor whose element at axes is body.
func (g *Graph) Compute(axes []*Axis, body *Expr) (*Value, error) {
	results, err := g.computeAll(axes, body)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// ComputeScalar adds the scalar whose value is body: a constant, if body reads nothing.
func (g *Graph) ComputeScalar(body *Expr) (*Value, error) {
	v, err := g.Compute(nil, body)
	if err != nil {
		return nil, err
	}
	v.scalar = true
	return v, nil
}

func (g *Graph) computeAll(axes []*Axis, bodies ...*Expr) ([]*Value, error) {
	op, err := g.newOp(axes, bodies)
	if err != nil {
		return nil, err
	}
	for _, body := range op.bodies {
		op.results = append(op.results, g.newValue("", body.Type, extents(axes)))
	}
	g.attach(op)
	return op.results, nil
}

// Define adds an operation as the definition of existing values, and removes the operations that defined them before.
func (g *Graph) Define(results []*Value, axes []*Axis, bodies []*Expr) (*Op, error) {
	if len(results) == 0 || len(results) != len(bodies) {
		return nil, fmt.Errorf("an operation needs one body for each result, not %d for %d", len(bodies), len(results))
	}
	if err := g.owns(results...); err != nil {
		return nil, err
	}
	op, err := g.newOp(axes, bodies)
	if err != nil {
		return nil, err
	}
	for r, v := range results {
		switch {
		case v.input:
			return nil, fmt.Errorf("%s is an input, so nothing can define it; update it with an aliased output", v.name)
		case slices.Index(results, v) != r:
			return nil, fmt.Errorf("%s is listed as a result twice", v.name)
		case v.dtype != op.bodies[r].Type:
			return nil, fmt.Errorf("%s has type %s but its body has type %s; cast the body", v.name, v.dtype, op.bodies[r].Type)
		case !g.equalShapes(v.shape, extents(axes)):
			return nil, fmt.Errorf("%s has shape %s but the operation has shape %s", v.name, g.ShapeString(v.shape), g.ShapeString(extents(axes)))
		case dependsOn(op.operands, v):
			return nil, &Error{g.position, fmt.Errorf("%s would depend on itself, which is a cycle; compute a new value instead", v.name)}
		}
	}
	for _, v := range results {
		g.assumeShapes(v.shape, extents(axes))
		if v.def != nil {
			g.detach(v.def)
		}
	}
	op.results = slices.Clone(results)
	g.attach(op)
	g.changed()
	return op, nil
}

// dependsOn reports whether target is among roots or what they are computed from.
// It looks through inputs, which may be unlisted later.
func dependsOn(roots []*Value, target *Value) bool {
	if len(target.readers) == 0 {
		return slices.Contains(roots, target)
	}
	seen := map[*Op]bool{}
	for stack := slices.Clone(roots); len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if v == target {
			return true
		}
		if v.def != nil && !seen[v.def] {
			seen[v.def] = true
			stack = append(stack, v.def.operands...)
		}
	}
	return false
}

// newOp checks bodies and numbers the values that they read. It does not change the graph.
func (g *Graph) newOp(axes []*Axis, bodies []*Expr) (*Op, error) {
	if err := g.checkShape(extents(axes)); err != nil {
		return nil, err
	}
	op := &Op{graph: g, axes: slices.Clone(axes), position: g.position}
	for _, body := range bodies {
		if body.depth > MaxDepth {
			return nil, errTooDeep
		}
		for _, axis := range body.FreeAxes() {
			if !slices.Contains(axes, axis) {
				return nil, fmt.Errorf("index %s is used outside the compute or reduction that it belongs to, or together with a whole tensor; there, read elements as in x[%[1]s]", axis.Name)
			}
		}
		op.bodies = append(op.bodies, convert(body, body.Type.stored(body.tier)))
	}
	nodes := Subexpressions(op.bodies...)
	op.nodes = len(nodes)
	if len(g.ops) >= MaxOperations || g.nodes+op.nodes > MaxNodes {
		return nil, fmt.Errorf("the graph is too large: the limits are %d operations and %d expression nodes; write long loops as reductions", MaxOperations, MaxNodes)
	}
	for _, e := range nodes {
		if err := g.checkNode(e); err != nil {
			return nil, err
		}
	}
	op.numberOperands(nodes)
	return op, nil
}

func (g *Graph) checkNode(e *Expr) error {
	switch e.Kind {
	case SizeRef:
		if g.size(e.Name) == nil {
			return fmt.Errorf("size %q does not belong to graph %q", e.Name, g.name)
		}
	case Read:
		if e.source == nil {
			return errors.New("a body must read its operands through Value.At")
		}
		return g.owns(e.source)
	case Reduce:
		return g.checkReduce(e)
	}
	return nil
}

func (g *Graph) checkReduce(e *Expr) error {
	shape := extents(e.Axes)
	if err := g.checkShape(shape); err != nil {
		return err
	}
	if e.Fold != Add && g.isEmpty(shape) {
		return fmt.Errorf("the %s over the empty extents %s has no value; make them 1 or more", e.Fold, g.ShapeString(shape))
	}
	return nil
}

// numberOperands rewrites the bodies, whose nodes are given, to name what they read by position.
func (op *Op) numberOperands(nodes []*Expr) {
	numbers := map[*Value]int{}
	rewritten := map[*Expr]*Expr{}
	for _, e := range nodes {
		if e.Kind != Read && !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return rewritten[arg] != arg }) {
			rewritten[e] = e
			continue
		}
		clone := *e
		clone.Args = mapped(rewritten, e.Args)
		if e.Kind == Read {
			if _, known := numbers[e.source]; !known {
				numbers[e.source] = len(op.operands)
				op.operands = append(op.operands, e.source)
			}
			clone.Operand, clone.source = numbers[e.source], nil
		}
		rewritten[e] = &clone
	}
	op.bodies = mapped(rewritten, op.bodies)
}

func mapped[T comparable](to map[T]T, from []T) []T {
	var result []T
	for _, item := range from {
		result = append(result, to[item])
	}
	return result
}
