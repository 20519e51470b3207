package graph

import "slices"

// liveness is what the outputs depend on. It is worked out on demand and dropped by every edit that can change it.
type liveness struct {
	ops    []*Op
	values []*Value
	uses   map[*Value][]*Op
}

func (g *Graph) changed() { g.liveness.Store(nil) }

func (g *Graph) live() *liveness {
	if l := g.liveness.Load(); l != nil {
		return l
	}
	l := &liveness{uses: map[*Value][]*Op{}}
	l.ops, l.values = walk(g.Outputs())
	for _, op := range l.ops {
		for _, v := range op.operands {
			l.uses[v] = append(l.uses[v], op)
		}
	}
	g.liveness.Store(l)
	return l
}

// walk lists the operations that roots depend on and the values that those touch, producers first.
// It keeps its own stack, as a chain of operations may be long.
func walk(roots []*Value) (ops []*Op, values []*Value) {
	type frame struct {
		op      *Op
		pending []*Value
	}
	seen := map[*Value]bool{}
	stack := []frame{{pending: roots}}
	for {
		top := &stack[len(stack)-1]
		if len(top.pending) == 0 {
			if top.op == nil {
				return slices.Clip(ops), slices.Clip(values)
			}
			ops = append(ops, top.op)
			for _, v := range top.op.results {
				if !v.input {
					seen[v] = true
					values = append(values, v)
				}
			}
			stack = stack[:len(stack)-1]
			continue
		}
		v := top.pending[0]
		top.pending = top.pending[1:]
		switch op := v.Def(); {
		case seen[v]:
		case op != nil:
			stack = append(stack, frame{op, op.operands})
		default:
			seen[v] = true
			values = append(values, v)
		}
	}
}

func filter[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Ops lists each live operation once, producers first, in an order that depends only on the graph's structure.
func (g *Graph) Ops() []*Op { return g.live().ops }

// Values lists the outputs, all that they depend on, and the unread results of live operations, producers first.
func (g *Graph) Values() []*Value { return g.live().values }

// TerminalValues lists those of Values that are computed and never read.
func (g *Graph) TerminalValues() []*Value {
	return filter(g.Values(), func(v *Value) bool { return v.Def() != nil && len(v.Uses()) == 0 })
}

// TerminalOutputs lists the outputs that no other output depends on, each once.
func (g *Graph) TerminalOutputs() []*Value {
	var terminal []*Value
	for _, v := range g.Outputs() {
		if len(v.Uses()) == 0 && !slices.Contains(terminal, v) {
			terminal = append(terminal, v)
		}
	}
	return terminal
}

// Sources lists the inputs, then the results of live operations that read no tensor.
func (g *Graph) Sources() []*Value {
	return slices.Concat(g.inputs, filter(g.Values(), func(v *Value) bool {
		return v.Def() != nil && !slices.ContainsFunc(v.def.operands, func(operand *Value) bool { return !operand.scalar })
	}))
}

// Leaves lists the values without a definition that v depends on.
func (v *Value) Leaves() []*Value {
	_, values := walk([]*Value{v})
	return filter(values, func(v *Value) bool { return v.Def() == nil })
}

// Stochastic reports whether a live operation draws random numbers.
func (g *Graph) Stochastic() bool {
	return slices.ContainsFunc(g.Ops(), func(op *Op) bool {
		return slices.ContainsFunc(Subexpressions(op.bodies...), func(e *Expr) bool { return e.Kind == Random })
	})
}
