package fuse

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Softmax runs along a contraction's reduced axis. Its weights are the exponentials of the scores less the greatest of their row.
// If it has no Top, they are the scores themselves, and it has a Total only if the graph sums them.
type Softmax struct {
	Scores     *Kernel    // its store names no real buffer: see Weight
	Top, Total *ir.Buffer // of rank 0: a row's greatest score and the sum of its weights, which Scale and the epilogue may load
	Thinned    *ir.Expr   // what the contraction takes in place of a weight, as after dropout
	Scale      *ir.Expr   // multiplies the row's finished sums
	temper     step       // if set, it scales a score's gap to the Top by a positive constant
}

// Exponent is that of the weight of a score, in a row with the given top.
func (s *Softmax) Exponent(score, top *ir.Expr) *ir.Expr {
	gap := ir.Apply(ir.Gap, score, top)
	if s.temper.node != nil {
		return s.temper.of(gap)
	}
	return gap
}

// Weight is the node of a kernel with a Softmax that stands for its weights.
func (k *Kernel) Weight() *ir.Expr { return k.Phases[0].Reductions[0].Value.Args[0] }

// running is a contraction with exp(f - max(f)), where f holds a reduction of its own,
// in the parts by which one kernel computes f a run at a time and never stores all of it.
type running struct {
	stage   *stage   // the contraction
	sources []*stage // the reductions in f
	axes    []Axis   // of the stage, that the scores vary along
	depth   Axis
	product Reduction

	top, total *ir.Expr // as the stage loads them, or nil if the graph has no such thing
	ownTop     *ir.Expr // stands for a maximum that the graph does not subtract: see withOwnTop
	temper     step

	score, weight, thinned, scale, values *ir.Expr
}

// runSoftmaxes orders the stages with a running softmax wherever that leaves no other use for the scores. Otherwise they would be computed twice.
func (in *inliner) runSoftmaxes(outputs []*stage) []*stage {
	stages := in.ordered(outputs)
	written, readers := map[*stage]*ir.Expr{}, readersOf(stages)
	for _, s := range stages {
		written[s] = s.value
	}
	var found []*running
	for _, s := range stages {
		if m := in.findRunning(s, readers); m != nil {
			found = append(found, m)
		}
	}
	if len(found) == 0 {
		return stages
	}
	for {
		in.replace(stages, found)
		order := in.ordered(outputs)
		if in.program.AsWritten() {
			return order
		}
		before := len(found)
		if found = slices.DeleteFunc(found, func(m *running) bool { return m.storesScores(order) }); len(found) == before {
			if slices.ContainsFunc(found, func(m *running) bool { return m.top == nil }) {
				in.program.Shortcuts["weights"] = true
			}
			return order
		}
		for _, s := range stages {
			s.value, s.softmax = written[s], nil
		}
	}
}

func (m *running) storesScores(stages []*stage) bool {
	return slices.ContainsFunc(m.sources, func(source *stage) bool { return slices.Contains(stages, source) })
}

// findRunning is nil unless s can have a running softmax.
func (in *inliner) findRunning(s *stage, readers map[*stage][]*stage) *running {
	if s.fold != ir.Add || len(s.reduced) != 1 {
		return nil
	}
	folds := in.foldsAlong(s, s.reduced[0])
	weight, steps := stepsFrom(func(e *ir.Expr) bool { gap, _ := in.gapIn(e, folds); return gap != nil }, s.value, mostSteps)
	if weight == nil {
		return in.findWithoutTop(s, readers)
	}
	gap, temper := in.gapIn(weight, folds)
	f, top := gap.Args[0], gap.Args[1]
	products := in.productsIn(s, f)
	m := in.withJoinedScores(s, f, products)
	if len(products) == 1 && products[0].Mask == nil {
		m = in.newRunning(s, f, products[0])
	}
	if m == nil {
		return nil
	}
	m.top, m.temper = top, temper
	for _, reader := range readers[in.byResult[top.Buffer]] {
		if reader.fold == ir.Add && slices.Equal(reader.kept, in.byResult[top.Buffer].kept) {
			if total := in.intern(reader.result.At(top.Args...).Load()); folds(total, ir.Add, weight) {
				m.total = total
			}
		}
	}
	if in.program.AsWritten() && !m.dividesThenWeighs(steps) || !m.share(steps) || !slices.ContainsFunc(s.kept, m.tiles) {
		return nil
	}
	return m
}

// gapIn is the f - max(f) that e is the exponential of, with the step that scales it first, if any. It is nil if e is no such weight.
func (in *inliner) gapIn(e *ir.Expr, folds foldTest) (gap *ir.Expr, temper step) {
	if isWeight(e, folds) {
		return e.Args[0], step{}
	}
	if e.Op != ir.Exp || in.program.Tier < Weights {
		return nil, step{}
	}
	if temper = scaling(e.Args[0]); temper.node != nil && isWeight(ir.Apply(ir.Exp, temper.input()), folds) {
		return temper.input(), temper
	}
	return nil, step{}
}

// productsIn lists the loads in f, a part of the term of s, that may be its scores.
func (in *inliner) productsIn(s *stage, f *ir.Expr) []*ir.Expr {
	return slices.DeleteFunc(Loads(f), func(load *ir.Expr) bool {
		producer := in.byResult[load.Buffer]
		return producer == nil || !in.hasOneDepth(producer) || !in.isContraction(producer) || !Users(s.reduced[0].Var, load)[load]
	})
}

// A foldTest reports whether a load is that fold of a value.
type foldTest func(load *ir.Expr, fold ir.Op, value *ir.Expr) bool

// foldsAlong gives the test of whether a load of s is a fold of some value of s, along one of its axes.
func (in *inliner) foldsAlong(s *stage, along Axis) foldTest {
	return func(load *ir.Expr, fold ir.Op, value *ir.Expr) bool {
		producer := in.byResult[load.Buffer]
		return producer != nil && producer.fold == fold && load.Mask == nil && len(producer.reduced) == 1 && ir.Equal(producer.reduced[0].Extent, along.Extent) &&
			!Users(along.Var, load)[load] && in.valueAt(producer, load, s, along) == value
	}
}

// tiles reports whether the weights are reused along x, and the values along one of their axes.
func (m *running) tiles(x Axis) bool {
	return !slices.Contains(m.axes, x) && slices.ContainsFunc(m.stage.kept, func(y Axis) bool {
		return slices.Contains(m.axes, y) && Crossed(ir.Apply(ir.Mul, m.weight, m.values), m.stage.reduced, x.Var, y.Var)
	})
}

// Beyond largestHead, tensor cores cannot attend, and blocks of columns would each pay dearly for the scores.
const largestHead = 256

// hasOneDepth reports whether one axis can stand for all that s reduces.
func (in *inliner) hasOneDepth(s *stage) bool {
	return len(s.reduced) == 1 || len(s.reduced) > 1 && in.program.Tier >= Terms && AreConstant(s.reduced[1:]) && Points(s.reduced) <= largestHead
}

// valueAt is what producer folds for the element that load names in reader, with along for all its reduced axes.
func (in *inliner) valueAt(producer *stage, load *ir.Expr, reader *stage, along Axis) *ir.Expr {
	places := unflatten(along.Var.Ref(), producer.reduced)
	return in.substitute(producer.value, producer.axes(), slices.Concat(load.Args, places), slices.Concat(reader.kept, reader.reduced, []Axis{along}))
}

// swapping replaces the nodes that are keys, and does not look inside them.
func (in *inliner) swapping(swaps map[*ir.Expr]*ir.Expr) func(*ir.Expr) *ir.Expr {
	var swap func(*ir.Expr) *ir.Expr
	swap = func(e *ir.Expr) *ir.Expr {
		if swaps[e] == nil {
			swaps[e] = in.intern(e.MapArgs(swap))
		}
		return swaps[e]
	}
	return swap
}

func (in *inliner) newRunning(s *stage, f, load *ir.Expr) *running {
	source := in.byResult[load.Buffer]
	_, length := Flatten(source.reduced)
	depth := in.axis("d", length)
	m := in.runningOver(s, f, load, depth, Reduction{Fold: source.fold, Value: in.valueAt(source, load, s, depth)})
	m.sources = []*stage{source}
	return m
}

// runningOver has a reduction along depth in place of a node of f.
func (in *inliner) runningOver(s *stage, f, node *ir.Expr, depth Axis, product Reduction) *running {
	product.Result = ir.NewBuffer("score", node.Type.Elem, ir.Private)
	m := &running{stage: s, depth: depth, product: product}
	m.score = in.swapping(map[*ir.Expr]*ir.Expr{node: in.intern(m.product.Result.At().Load())})(f)
	m.axes = append(UsedBy(f, s.kept), s.reduced[0])
	position := ir.NewBuffer("", f.Type.Elem, ir.Global, extentsOf(m.axes)...).At(refsOf(m.axes)...).Offset()
	m.weight = in.intern(ir.NewBuffer("weights", f.Type.Elem, ir.Global, ir.Int(0)).At(in.tidy(nil, position)).Load())
	return m
}

func (in *inliner) newSoftmax(m *running) *Softmax {
	elem := m.weight.Type.Elem
	softmax := &Softmax{Top: ir.NewBuffer("row_top", elem, ir.Private), Total: ir.NewBuffer("row_total", elem, ir.Private), Thinned: in.intern(m.thinned), temper: m.temper}
	top, total := softmax.Top.At().Load(), softmax.Total.At().Load()
	switch {
	case m.ownTop != nil:
		total = ir.Apply(ir.Mul, ir.Apply(ir.Exp, top), total)
	case m.top == nil && m.total == nil:
		softmax.Top, softmax.Total = nil, nil
	case m.top == nil:
		softmax.Top = nil
	}
	softmax.Scale = in.swapping(map[*ir.Expr]*ir.Expr{cmp.Or(m.top, m.ownTop): top, m.total: total})(m.scale)
	softmax.Scores = &Kernel{Name: "scores", Outer: m.axes, Phases: []*Phase{
		{Inner: []Axis{m.depth}, Reductions: []Reduction{m.product}},
		{Stores: []Store{{To: m.weight.Access(), Value: m.score}}},
	}}
	return softmax
}

// mapped is a copy with f applied to its values, or nil if s is.
func (s *Softmax) mapped(f func(*ir.Expr) *ir.Expr) *Softmax {
	if s == nil {
		return nil
	}
	scores := &Kernel{Name: s.Scores.Name, Outer: s.Scores.Outer, Phases: []*Phase{s.Scores.Phases[0].Map(f), s.Scores.Phases[1].Map(f)}}
	return &Softmax{Scores: scores, Top: s.Top, Total: s.Total, Thinned: f(s.Thinned), Scale: f(s.Scale), temper: s.temper}
}

// values lists what s computes beside its contraction, or nothing if it is nil.
func (s *Softmax) values() []*ir.Expr {
	if s == nil {
		return nil
	}
	return slices.Concat(s.Scores.Phases[0].Values(), s.Scores.Phases[1].Values(), []*ir.Expr{s.Thinned, s.Scale})
}
