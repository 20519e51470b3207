package fuse

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

func newInliner(g *graph.Graph, o Options) *inliner {
	p := &Program{Name: g.Name(), Tier: o.Tier, Shortcuts: map[string]bool{}, values: map[*ir.Var]int64{}}
	in := &inliner{
		pool:  *newPool(p),
		graph: g, sizes: map[string]*ir.Expr{}, inputs: map[*graph.Value]ir.Param{}, stored: overused(g, o.Tier),
		byResult: map[*ir.Buffer]*stage{}, bySource: map[stageSource]*stage{}, byContent: map[stageContent]*stage{},
		picks:     map[*ir.Expr]pick{},
		shortcuts: map[*stage]reading{}, parts: map[*graph.Expr]*graph.Expr{}, joinedSums: map[*graph.Expr]*graph.Expr{}, testsRemainders: o.Tier >= Algebra && testsRemainders(g),
		forCPU: o.CPU, fastF64: o.FastF64, lanes: o.Lanes, ofGroups: map[*ir.Buffer]bool{},
	}
	for _, size := range g.Sizes() {
		in.sizes[size.Name] = ir.Int(size.Value)
		if o.Symbolic && !size.Fixed {
			v := ir.NewVar(size.Name, ir.IndexType)
			in.sizes[size.Name], p.values[v], p.Sizes = v.Ref(), size.Value, append(p.Sizes, v)
		}
	}
	for _, v := range g.Inputs() {
		var param ir.Param
		if v.IsScalar() {
			param.Var = ir.NewVar(v.Name(), ir.Type{Elem: v.Type().Computed(), Lanes: 1})
		} else {
			param.Buffer = in.storage(v.Name(), v)
		}
		in.inputs[v], p.Inputs = param, append(p.Inputs, param)
	}
	for i, v := range g.Outputs() {
		p.Outputs = append(p.Outputs, in.storage(g.OutputName(i), in.layout(i, v)))
	}
	if g.Stochastic() {
		word := ir.Type{Elem: graph.I64, Lanes: 1}
		p.Key, p.Offset = ir.NewVar("key", word), ir.NewVar("offset", word)
	}
	return in
}

// layout is the value whose strides output number position is written with.
func (in *inliner) layout(position int, output *graph.Value) *graph.Value {
	if input, ok := in.graph.AliasedInput(position); ok {
		return in.graph.Inputs()[input]
	}
	return output
}

// storage is the flat buffer that holds v: up to its last element, or nothing if it has none.
func (in *inliner) storage(name string, v *graph.Value) *ir.Buffer {
	var last []*ir.Expr
	elements, present := ir.Int(1), ir.Int(1)
	for _, extent := range in.extents(v.Shape()) {
		last = append(last, ir.Apply(ir.Sub, extent, ir.Int(1)))
		elements, present = ir.Apply(ir.Mul, elements, extent), ir.Apply(ir.Mul, present, ir.Apply(ir.Min, extent, ir.Int(1)))
	}
	length := in.tidy(nil, ir.Apply(ir.Add, in.offset(v, last), ir.Int(1)))
	if length != in.tidy(nil, elements) {
		length = in.tidy(nil, ir.Apply(ir.Mul, length, present))
	}
	return ir.NewBuffer(name, v.Type(), ir.Global, length)
}

// offset is the position of v's element at index, unsimplified.
func (in *inliner) offset(v *graph.Value, index []*ir.Expr) *ir.Expr {
	offset := ir.Int(0)
	for i, stride := range in.extents(v.Strides()) {
		offset = ir.Apply(ir.Add, offset, ir.Apply(ir.Mul, index[i], stride))
	}
	return offset
}

func (in *inliner) extents(list []*graph.Expr) []*ir.Expr {
	var extents []*ir.Expr
	for _, e := range list {
		extents = append(extents, in.newSite(nil).frame(nil, nil, nil, false).translate(e, false))
	}
	return extents
}
