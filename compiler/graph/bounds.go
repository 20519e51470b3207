package graph

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/graph/internal/linear"
)

// guard is the conditions of the Selects on one path from a body to a node, innermost first. Nil has none.
type guard struct {
	fact  *linear.Formula
	outer *guard
	depth int
}

const (
	// maxPaths bounds the guards kept for a node, as shared subexpressions can be reached in exponentially many
	// ways. Past it, only the conditions common to all paths count.
	maxPaths = 64
	// nearFacts is how many inner conditions are tried alone first, which keeps long chains of else-arms linear.
	nearFacts = 4
)

func (g *guard) inside(fact *linear.Formula) *guard {
	if fact == nil {
		return g
	}
	return &guard{fact, g, g.length() + 1}
}

func (g *guard) length() int {
	if g == nil {
		return 0
	}
	return g.depth
}

func (g *guard) facts(limit int) (facts []*linear.Formula) {
	for ; g != nil && len(facts) < limit; g = g.outer {
		facts = append(facts, g.fact)
	}
	return facts
}

func addPath(paths []*guard, path *guard) []*guard {
	if slices.Contains(paths, path) {
		return paths
	}
	if len(paths) < maxPaths {
		return append(paths, path)
	}
	for _, other := range paths {
		for path != other {
			if path.length() < other.length() {
				path, other = other, path
			}
			path = path.outer
		}
	}
	return []*guard{path}
}

// checkReads proves that each index of op that does not come from data is in range wherever it is evaluated.
func (g *Graph) checkReads(op *Op) error {
	if g.isEmpty(extents(op.axes)) {
		return nil
	}
	nodes := Subexpressions(op.bodies...)
	m := g.newModel(nodes)
	paths := make(map[*Expr][]*guard, len(nodes))
	for _, body := range op.bodies {
		paths[body] = []*guard{nil}
	}
	for _, e := range slices.Backward(nodes) {
		if e.Kind == Reduce && g.isEmpty(extents(e.Axes)) {
			continue
		}
		for _, path := range paths[e] {
			for i, arg := range e.Args {
				inner := path
				switch {
				case e.Kind == Select && i == 1:
					inner = path.inside(m.meanings[e.Args[0]].yes)
				case e.Kind == Select && i == 2:
					inner = path.inside(m.meanings[e.Args[0]].no)
				case e.Kind == Read:
					if err := m.checkIndex(op.operands[e.Operand], i, arg, path); err != nil {
						return &Error{*e.where, err}
					}
				}
				paths[arg] = addPath(paths[arg], inner)
			}
		}
		delete(paths, e)
	}
	return nil
}

func (m *model) checkIndex(tensor *Value, axis int, index *Expr, path *guard) error {
	at, extent := m.meanings[index], m.graph.Eval(tensor.shape[axis])
	var fault, fix string
	switch {
	case at.fromData:
		return nil
	case at.bounds.lo < 0 && !m.impossible(linear.AtMost(at.sum, 1, constantSum(0)), path):
		if index.Kind == Const {
			return fmt.Errorf("index %d of %s is negative, and negative indices do not wrap; write %s - %d", index.Int, tensor.label(), brief(tensor.shape[axis]), -index.Int)
		}
		fault, fix = "is 0 or more (negative indices do not wrap)", fmt.Sprintf("%s >= 0", brief(index))
	case at.bounds.hi >= float64(extent) && !m.impossible(linear.AtMost(constantSum(extent), 0, at.sum), path):
		fault, fix = fmt.Sprintf("is below %d", extent), fmt.Sprintf("%s < %s", brief(index), brief(tensor.shape[axis]))
	default:
		return nil
	}
	return fmt.Errorf("index %s can leave axis %d of %s, whose shape is %s: nothing shows that it %s; shrink the extent that it runs over, guard the read with where(%s, ...), or clamp it with minimum and maximum",
		brief(index), axis, tensor.label(), m.graph.ShapeString(tensor.shape), fault, fix)
}

func (m *model) impossible(event *linear.Formula, path *guard) bool {
	given := func(limit int) bool {
		return linear.Impossible(append([]*linear.Formula{event}, path.facts(limit)...), func(v linear.Var) *linear.Formula { return m.variables[v].known })
	}
	return given(nearFacts) || path.length() > nearFacts && given(path.length())
}

// brief spells e for a message.
func brief(e *Expr) string {
	const limit = 80
	if text := []rune(e.String()); len(text) > limit {
		return string(text[:limit]) + "..."
	}
	return e.String()
}
