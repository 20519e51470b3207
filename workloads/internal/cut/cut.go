// Package cut turns an ONNX model into workload files, one for each distinct fusion.
//
// Each node becomes a few steps, and a step is one expression of the workload language. The language itself gives
// a step's shape and type, and the reference evaluator its value where all operands are constant, so an operator
// is defined once, by its text. Steps are then grouped by what the compiler can put in one kernel, and each group
// is printed. Groups with the same text are one fusion that runs several times.
//
// A node is translated whole or not at all. One with an attribute, input or output that its translation did not look
// at is left out, so a newer opset cannot change a meaning unnoticed.
package cut

import (
	"context"
	"slices"

	"github.com/autotune/autotune/workloads/internal/onnx"
)

// Plan is a model as calls of fusions.
type Plan struct {
	// Dimensions holds the values of the dynamic dimensions.
	Dimensions map[string]int64
	// Fusions are in the order of their first calls.
	Fusions []*Fusion
	LeftOut []LeftOut

	inputs, outputs []*value
	calls           []fusionCall
}

// Fusion is a part of a model, as a workload file.
type Fusion struct {
	// Name depends on what the fusion computes and on its shapes, and not on its place or its weights.
	Name string
	Text string
	// Operators are those that it is made of, in order.
	Operators []string
	// Nodes names the node at the heart of each of its calls.
	Nodes []string
}

// LeftOut lists the nodes of one operator that are in no fusion for one reason.
type LeftOut struct {
	Operator string   `json:"operator"`
	Reason   string   `json:"reason"`
	Nodes    []string `json:"nodes"`
}

type fusionCall struct {
	fusion          *Fusion
	inputs, outputs []*value
}

// Model cuts m. Set gives its dynamic dimensions, and may hold other names too.
func Model(ctx context.Context, m *onnx.Model, set map[string]string) (*Plan, error) {
	dimensions, err := settle(m.Graph, set)
	if err != nil {
		return nil, err
	}
	t := newTranslator(ctx, m, &Plan{Dimensions: dimensions})
	if err := t.translate(); err != nil {
		return nil, err
	}
	kept := slices.Concat(t.plan.outputs, t.readOutside)
	byBody := map[string]*Fusion{}
	for _, g := range groupSteps(t.steps, kept) {
		p := printGroup(g)
		fusion := byBody[p.body]
		if fusion == nil {
			fusion = p.fusion(dimensions)
			byBody[p.body], t.plan.Fusions = fusion, append(t.plan.Fusions, fusion)
		}
		fusion.Nodes = append(fusion.Nodes, nodeName(g.heart().node))
		t.plan.calls = append(t.plan.calls, fusionCall{fusion, p.inputs, p.outputs})
	}
	return t.plan, nil
}

func (p *Plan) leaveOut(node *onnx.Node, reason string) {
	i := slices.IndexFunc(p.LeftOut, func(l LeftOut) bool { return l.Operator == node.Operator && l.Reason == reason })
	if i < 0 {
		i, p.LeftOut = len(p.LeftOut), append(p.LeftOut, LeftOut{Operator: node.Operator, Reason: reason})
	}
	p.LeftOut[i].Nodes = append(p.LeftOut[i].Nodes, nodeName(node))
}

// nodeName falls back on the first output, since names are optional.
func nodeName(node *onnx.Node) string {
	if node.Name == "" && len(node.Outputs) > 0 {
		return node.Outputs[0]
	}
	return node.Name
}
