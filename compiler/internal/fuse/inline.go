package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// site is the body of one stage, into which values are inlined.
type site struct {
	*inliner
	scope    *prove.Scope
	reduced  []Axis
	elements map[elementKey]*ir.Expr

	guardedShifts int // how many reads under a Select have had data added to a position
}

type elementKey struct {
	value   *graph.Value
	index   *ir.Expr
	guarded bool
}

func (in *inliner) newSite(kept []Axis, reduced ...Axis) *site {
	return &site{in, scopeOf(kept, reduced), reduced, map[elementKey]*ir.Expr{}, 0}
}

// element is v at index. Guarded says that a Select may be all that keeps index in range.
func (s *site) element(v *graph.Value, index []*ir.Expr, guarded bool) *ir.Expr {
	shape := s.extents(v.Shape())
	if guarded && s.inRange(index, shape).IsInt(1) {
		guarded = false
	}
	key := elementKey{v, s.tuple(index), guarded}
	if s.elements[key] == nil {
		s.elements[key] = s.build(v, index, shape, guarded)
	}
	return s.elements[key]
}

func (s *site) build(v *graph.Value, index, shape []*ir.Expr, guarded bool) *ir.Expr {
	param, isInput := s.inputs[v]
	switch {
	case isEmpty(shape):
		return s.intern(ir.Number(v.Type(), 0))
	case isInput && param.Var != nil:
		return s.intern(param.Var.Ref())
	case isInput:
		load := s.load(param.Buffer.At(s.tidy(s.scope, s.offset(v, index))), index, shape, guarded)
		s.notePick(load, v, index)
		return load
	case s.stored[v] || s.tuple(index).LargerThan(prove.MaxIndexNodes/2):
		return s.load(s.storedStage(v).result.At(withoutUnits(index, shape)...), index, shape, guarded)
	}
	return s.inline(v, index, guarded)
}

func isEmpty(shape []*ir.Expr) bool {
	return slices.ContainsFunc(shape, func(extent *ir.Expr) bool { return extent.IsInt(0) })
}

func (s *site) inline(v *graph.Value, index []*ir.Expr, guarded bool) *ir.Expr {
	op := v.Def()
	return s.frame(op, op.Axes(), index, guarded).translate(op.Bodies()[slices.Index(op.Results(), v)], false)
}

func (s *site) load(from ir.Access, index, shape []*ir.Expr, guarded bool) *ir.Expr {
	if guarded {
		from.Mask = s.inRange(index, shape)
	}
	return s.tidy(s.scope, from.Load())
}

func (s *site) inRange(index, shape []*ir.Expr) *ir.Expr {
	var conditions []*ir.Expr
	for i, position := range index {
		conditions = append(conditions, s.tidy(s.scope, ir.Apply(ir.Le, ir.Int(0), position)), s.tidy(s.scope, ir.Apply(ir.Lt, position, shape[i])))
	}
	return s.tidy(s.scope, ir.All(conditions...))
}

// frame is one operation's body with its axes set to index.
type frame struct {
	*site
	op      *graph.Op
	axes    []*graph.Axis
	index   []*ir.Expr
	guarded bool // index may lie outside the operation's result
	done    map[frameKey]*ir.Expr
}

type frameKey struct {
	e        *graph.Expr
	selected bool
}

func (s *site) frame(op *graph.Op, axes []*graph.Axis, index []*ir.Expr, guarded bool) *frame {
	return &frame{s, op, axes, index, guarded, map[frameKey]*ir.Expr{}}
}

// translate converts e, which is in an arm of one of this operation's Selects if selected.
func (f *frame) translate(e *graph.Expr, selected bool) *ir.Expr {
	key := frameKey{e, selected}
	if f.done[key] == nil {
		f.done[key] = f.tidy(f.scope, f.convert(e, selected))
	}
	return f.done[key]
}

func (f *frame) convert(e *graph.Expr, selected bool) *ir.Expr {
	switch e.Kind {
	case graph.SizeRef:
		return f.sizes[e.Name]
	case graph.AxisRef:
		return f.index[slices.Index(f.axes, e.Axis)]
	case graph.Reduce:
		return f.reduce(e, selected)
	}
	args, shifts := make([]*ir.Expr, len(e.Args)), f.guardedShifts
	for i, arg := range e.Args {
		args[i] = f.translate(arg, selected || e.Kind == graph.Select && i > 0)
	}
	switch e.Kind {
	case graph.Read:
		operand := f.op.Operands()[e.Operand]
		for i, extent := range f.extents(operand.Shape()) {
			args[i] = f.withShift(args[i], extent, f.guarded || selected)
		}
		return f.element(operand, args, f.guarded || selected)
	case graph.Select:
		if f.guardedShifts > shifts {
			args[0] = f.asIndexTests(args[0])
		}
	case graph.Random:
		return f.program.random(e.Int, args[0])
	}
	return arithmetic(e, args, f.program.Tier)
}

func (f *frame) reduce(e *graph.Expr, selected bool) *ir.Expr {
	if isEmpty(f.axisExtents(e.Axes)) {
		return Identity(ops[e.Fold], e.Type.Computed())
	}
	small := window(e) > 0 && !f.gainsAsProduct(e, selected)
	if small && !f.testsRemainders && !f.mayKeepWindow(e) {
		return f.writeOut(e, nil, selected)
	}
	if nested := f.inParts(e); nested != nil {
		return f.translate(nested, selected)
	}
	free, index, unproven := f.freeAxes(e, selected)
	shape, stage := f.axisExtents(free), f.reductionStage(f.op, e, free, unproven)
	if joined := f.withInnerWindow(e); joined != nil && !isEmpty(f.axisExtents(joined.Axes)) {
		if whole := f.reductionStage(f.op, joined, free, unproven); f.isContraction(whole) {
			stage, f.program.Shortcuts["nested"] = whole, true
		}
	}
	if read := f.shortcut(stage); read != nil {
		return read(f.site, withoutUnits(index, shape), f.guarded)
	}
	if small && (!f.mayKeepWindow(e) || !f.gainsAsFilter(stage)) {
		return f.writeOut(e, nil, selected)
	}
	return f.load(stage.result.At(withoutUnits(index, shape)...), index, shape, f.guarded)
}

// freeAxes lists the axes that a reduction depends on, with their places. Unproven says that its reads may be out of range.
func (f *frame) freeAxes(e *graph.Expr, selected bool) (free []*graph.Axis, index []*ir.Expr, unproven bool) {
	unproven = selected
	used := map[*graph.Axis]bool{}
	walkGraphExpr(e, map[*graph.Expr]bool{}, func(n *graph.Expr) { used[n.Axis] = true })
	for i, extent := range f.axisExtents(f.axes) {
		if used[f.axes[i]] {
			free, index = append(free, f.axes[i]), append(index, f.index[i])
		} else if extent.Op != ir.Const {
			unproven = true // the stage runs even if this axis is empty, when its reads were never validated
		}
	}
	return free, index, unproven
}

// writeOut spells a reduction over a small window as plain arithmetic, so that a stencil is one pointwise stage.
// Each column of the window is folded first, as neighbouring lanes then share that work.
func (f *frame) writeOut(e *graph.Expr, position []*ir.Expr, selected bool) (folded *ir.Expr) {
	if len(position) == len(e.Axes) {
		return f.frame(f.op, slices.Concat(f.axes, e.Axes), slices.Concat(f.index, position), f.guarded).translate(e.Args[0], selected)
	}
	for i := range e.Axes[len(e.Axes)-1-len(position)].Extent.Int {
		term := f.writeOut(e, append([]*ir.Expr{f.intern(ir.Int(i))}, position...), selected)
		if folded != nil {
			term = f.tidy(f.scope, ir.Apply(ops[e.Fold], folded, term))
		}
		folded = term
	}
	return folded
}
