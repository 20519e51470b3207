package fuse

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// stage is something that is computed once and not inlined: a reduction, an
// output, or a value that is stored. Others load its result at a list of indices.
type stage struct {
	name          string
	kept, reduced []Axis
	fold          ir.Op // zero unless a reduction
	value         *ir.Expr
	written       *graph.Expr // the reduction in the graph, if it is one as it stands
	result        *ir.Buffer
	storedAs      graph.DType // if narrower than its value, which it must hold exactly
	output        *ir.Access
	reads         []*stageRead
	softmax       *Softmax
	scan          Scan       // if set, there are no reduced axes
	ofGroups      bool       // it folds the columns of each group, and what reads it must have whole rows
	turned        bool       // its readers lie another way, so an epilogue would scatter its stores
	local         *ir.Buffer // of a rowState: where the kernel has it. Its value then only ties it to that kernel

	// Set once it has joined a group.
	group *group
	outer []*ir.Var // the kept axis that stands for each outer axis of the group
	depth int       // reductions of the group that must finish first

	// Set if it is a guest that reduces the group's columns, or the epilogue of one. It then has no outer.
	footer *footer
	moved  map[*ir.Var]*ir.Expr
}

type stageRead struct {
	producer *stage
	load     *ir.Expr
}

// stageSource is the part of the graph that a stage came from.
type stageSource struct {
	value     *graph.Value
	op        *graph.Op
	reduction *graph.Expr
	guarded   bool
}

// stageContent is the same for stages that compute the same.
type stageContent struct {
	fold                 ir.Op
	value, kept, reduced *ir.Expr
	scan                 Scan
}

// inliner turns a graph into stages.
type inliner struct {
	pool
	graph  *graph.Graph
	sizes  map[string]*ir.Expr
	inputs map[*graph.Value]ir.Param
	stored map[*graph.Value]bool
	// testsRemainders says that a window may have a shortcut, so it is worth trying as a stage.
	testsRemainders bool
	forCPU, fastF64 bool
	lanes           int64
	ofGroups        map[*ir.Buffer]bool // the temporaries of the stages that fold groups

	byResult          map[*ir.Buffer]*stage
	bySource          map[stageSource]*stage
	byContent         map[stageContent]*stage
	shortcuts         map[*stage]reading
	picks             map[*ir.Expr]pick
	parts, joinedSums map[*graph.Expr]*graph.Expr
}

// stageOutputs returns the stages that the outputs need, producers first.
func (in *inliner) stageOutputs() []*stage {
	var outputs []*stage
	for i, v := range in.graph.Outputs() {
		kept, index := in.spread(false, in.extents(v.Shape()))
		site := in.newSite(kept)
		to := in.program.Outputs[i].At(in.tidy(site.scope, in.offset(in.layout(i, v), index)))
		outputs = append(outputs, &stage{name: in.graph.OutputName(i), kept: kept, value: site.element(v, index, false), output: &to})
	}
	in.scaleBeforeTops(outputs)
	in.divideWeights(outputs)
	in.joinSums(outputs)
	in.computeOnDemand(outputs)
	in.turnPlanes(outputs)
	in.undoReshapes(outputs)
	in.factorAxes(outputs)
	in.joinFields(outputs)
	in.regroupTerms(outputs)
	in.storeImages(outputs)
	return in.tabulate(in.storeFewRows(in.runSoftmaxes(outputs), outputs))
}

// ordered lists outputs and all that they read, producers first, and notes those reads.
func (in *inliner) ordered(outputs []*stage) (order []*stage) {
	listed := map[*stage]bool{}
	var list func(*stage)
	list = func(s *stage) {
		if listed[s] || slices.ContainsFunc(s.kept, func(a Axis) bool { return a.Extent.IsInt(0) }) {
			return
		}
		listed[s], s.reads = true, nil
		for _, load := range Loads(s.roots()...) {
			if producer := in.byResult[load.Buffer]; producer != nil {
				s.reads = append(s.reads, &stageRead{producer, load})
				list(producer)
			}
		}
		order = append(order, s)
	}
	for _, s := range outputs {
		list(s)
	}
	return order
}

func (s *stage) axes() []Axis { return slices.Concat(s.kept, s.reduced) }

func (s *stage) roots() []*ir.Expr { return append([]*ir.Expr{s.value}, s.softmax.values()...) }

// storedStage is the stage that computes all of v.
func (in *inliner) storedStage(v *graph.Value) *stage {
	source := stageSource{value: v}
	if in.bySource[source] == nil {
		kept, index := in.spread(false, in.extents(v.Shape()))
		in.bySource[source] = in.add(&stage{name: "stored", kept: kept, value: in.newSite(kept).inline(v, index, false)})
	}
	return in.bySource[source]
}

// reductionStage is the stage that computes a reduction in op at every point of the axes that it depends on.
func (in *inliner) reductionStage(op *graph.Op, e *graph.Expr, free []*graph.Axis, guarded bool) *stage {
	source := stageSource{op: op, reduction: e, guarded: guarded}
	if in.bySource[source] == nil {
		kept, index := in.spread(false, in.axisExtents(free))
		reduced, position := in.spread(true, in.axisExtents(e.Axes))
		frame := in.newSite(kept, reduced...).frame(op, slices.Concat(free, e.Axes), slices.Concat(index, position), false)
		fold := ops[e.Fold]
		name := map[ir.Op]string{ir.Add: "sum", ir.Min: "least", ir.Max: "greatest"}[fold]
		in.bySource[source] = in.add(&stage{name: name, kept: kept, reduced: reduced, fold: fold, written: e, value: frame.translate(e.Args[0], guarded)})
	}
	return in.bySource[source]
}

func (in *inliner) add(s *stage) *stage {
	content := stageContent{s.fold, s.value, in.tuple(refsOf(s.kept)), in.tuple(refsOf(s.reduced)), s.scan}
	if in.byContent[content] == nil {
		s.result = ir.NewBuffer(s.name, cmp.Or(s.storedAs, s.value.Type.Elem), ir.Global, extentsOf(s.kept)...)
		in.byContent[content], in.byResult[s.result] = s, s
	}
	return in.byContent[content]
}

func (in *inliner) axisExtents(axes []*graph.Axis) []*ir.Expr {
	var list []*graph.Expr
	for _, axis := range axes {
		list = append(list, axis.Extent)
	}
	return in.extents(list)
}
