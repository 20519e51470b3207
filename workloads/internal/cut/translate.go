package cut

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/workloads/internal/onnx"
)

const (
	maxNodes     = 500_000 // with functions written out
	maxCallDepth = 64
)

// translator turns the nodes of a model into steps.
type translator struct {
	ctx    context.Context
	model  *onnx.Model
	plan   *Plan
	values []*value // by id
	steps  []*step
	// readOutside holds what the nodes that are left out read.
	readOutside []*value
	graphs      map[string]*graph.Graph // of single steps, by their text
	nodes       int
}

// scope holds the names of a graph, or of one call of a function.
type scope struct {
	outer      *scope
	depth      int
	values     map[string]*value
	declared   map[string]onnx.Declaration
	attributes map[string]*onnx.Attribute
}

func newTranslator(ctx context.Context, m *onnx.Model, plan *Plan) *translator {
	return &translator{ctx: ctx, model: m, plan: plan, graphs: map[string]*graph.Graph{}}
}

func (s *scope) lookUp(name string) *value {
	for ; s != nil; s = s.outer {
		if v := s.values[name]; v != nil {
			return v
		}
	}
	return nil
}

func (t *translator) translate() (err error) {
	top := &scope{values: map[string]*value{}}
	for _, input := range realInputs(t.model.Graph) {
		v := t.declaredValue(input, fmt.Sprintf("the input %q", input.Name))
		if input.HasShape && v.lostAt != "" {
			return fmt.Errorf("the input %q would have more than %d elements: check --set", input.Name, int64(graph.MaxElements))
		}
		top.values[input.Name], t.plan.inputs = v, append(t.plan.inputs, v)
	}
	t.plan.outputs, err = t.graph(t.model.Graph, top)
	return err
}

func (t *translator) declaredValue(declared onnx.Declaration, source string) *value {
	if shape, ok := extents(declared, t.plan.Dimensions); ok && fits(shape) {
		return t.newValue(declared.Type, shape)
	}
	return t.unknownValue(source)
}

func (t *translator) graph(g *onnx.Graph, s *scope) ([]*value, error) {
	s.declared = map[string]onnx.Declaration{}
	for _, initializer := range g.Initializers {
		s.values[initializer.Name] = t.stored(initializer)
		s.values[initializer.Name].trained = len(initializer.Shape) > 0
	}
	for _, other := range g.Others {
		s.declared[other.Name] = other
	}
	var outputs []string
	for _, output := range g.Outputs {
		s.declared[output.Name], outputs = output, append(outputs, output.Name)
	}
	return t.body(g.Nodes, outputs, s)
}

func (t *translator) body(nodes []*onnx.Node, outputs []string, s *scope) ([]*value, error) {
	for _, node := range nodes {
		if t.nodes++; t.nodes > maxNodes || s.depth > maxCallDepth {
			return nil, fmt.Errorf("the model has more than %d nodes, or functions nested more than %d deep: export a part of it", maxNodes, maxCallDepth)
		}
		results, err := t.node(s.resolve(node), s)
		if err := errors.Join(err, t.ctx.Err()); err != nil {
			return nil, err
		}
		for i, name := range node.Outputs[:min(len(results), len(node.Outputs))] {
			s.values[name] = results[i]
		}
	}
	return s.lookUpAll(outputs)
}

// lookUpAll gives nil for an empty name.
func (s *scope) lookUpAll(names []string) ([]*value, error) {
	values := make([]*value, len(names))
	for i, name := range names {
		if name == "" {
			continue
		}
		if values[i] = s.lookUp(name); values[i] == nil {
			return nil, fmt.Errorf("the model uses %q before any node makes it: export it again, or test it with onnx.checker", name)
		}
	}
	return values, nil
}

// resolve gives a node within a function the attributes of the call that it refers to.
func (s *scope) resolve(node *onnx.Node) *onnx.Node {
	resolved := *node
	resolved.Attributes = map[string]*onnx.Attribute{}
	for name, attribute := range node.Attributes {
		if attribute.Reference != "" {
			attribute = s.attributes[attribute.Reference]
		}
		if attribute != nil {
			resolved.Attributes[name] = attribute
		}
	}
	return &resolved
}

func (t *translator) node(node *onnx.Node, s *scope) ([]*value, error) {
	inputs, err := s.lookUpAll(node.Inputs)
	if err != nil {
		return nil, err
	}
	if function := t.model.Functions[[2]string{node.Operator, node.Overload}]; function != nil {
		return t.inline(function, node, inputs, s.depth+1)
	}
	if branch := takenBranch(node, inputs); branch != nil {
		return t.graph(branch, &scope{outer: s, depth: s.depth + 1, values: map[string]*value{}, attributes: s.attributes})
	}
	c := newCall(t, node, inputs)
	results, err := c.attempt(c.translate)
	var refused refusal
	if !errors.As(err, &refused) {
		return results, err
	}
	if refused.misfit && len(t.plan.LeftOut) == 0 && len(t.plan.Dimensions) > 0 {
		return nil, fmt.Errorf("the model does not run at these dimensions: at its %s node %q, %s; check --set", node.Operator, nodeName(node), refused.reason)
	}
	t.plan.leaveOut(node, refused.reason)
	t.readOutside = append(append(t.readOutside, inputs...), s.captured(node)...)
	return c.passOver(s.declared), nil
}

func (t *translator) inline(function *onnx.Function, node *onnx.Node, inputs []*value, depth int) ([]*value, error) {
	s := &scope{depth: depth, values: map[string]*value{}, attributes: maps.Clone(function.Defaults)}
	maps.Copy(s.attributes, node.Attributes)
	absent := map[string]bool{}
	for i, name := range function.Inputs {
		if absent[name] = i >= len(inputs) || inputs[i] == nil; !absent[name] {
			s.values[name] = inputs[i]
		}
	}
	nodes := make([]*onnx.Node, len(function.Nodes))
	for i, inner := range function.Nodes {
		nodes[i] = new(*inner)
		nodes[i].Name, nodes[i].Inputs = nodeName(node)+"/"+nodeName(inner), make([]string, len(inner.Inputs))
		for j, name := range inner.Inputs {
			if !absent[name] {
				nodes[i].Inputs[j] = name
			}
		}
	}
	return t.body(nodes, function.Outputs, s)
}

// takenBranch is the branch of an If whose condition follows from shapes and constants.
func takenBranch(node *onnx.Node, inputs []*value) *onnx.Graph {
	if node.Operator != "If" || len(inputs) != 1 || inputs[0] == nil || !inputs[0].isConstant() || inputs[0].count() != 1 {
		return nil
	}
	condition, err := inputs[0].load()
	if err != nil {
		return nil
	}
	branch := node.Attributes["then_branch"]
	if condition.Int(0) == 0 {
		branch = node.Attributes["else_branch"]
	}
	if branch == nil {
		return nil
	}
	return branch.Graph
}

// captured lists the values that the graphs within a node, such as a loop's body, take from around it.
func (s *scope) captured(node *onnx.Node) (values []*value) {
	for _, attribute := range node.Attributes {
		if attribute.Graph == nil {
			continue
		}
		for _, output := range attribute.Graph.Outputs {
			values = append(values, s.lookUp(output.Name))
		}
		for _, inner := range attribute.Graph.Nodes {
			for _, name := range inner.Inputs {
				values = append(values, s.lookUp(name))
			}
			values = append(values, s.captured(inner)...)
		}
	}
	return values
}
