package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// scores is the part of a stage that a running softmax replaced.
type scores struct {
	axes    []Axis // of the stage, that the scores vary along
	depth   Axis
	product Reduction
	value   *ir.Expr
	weight  *ir.Expr
}

// runSoftmax rewrites a contraction sum(softmax(f) * v), where f holds a reduction of
// its own, so that one kernel computes f a run at a time and never stores all of it.
func (in *inliner) runSoftmax(s *stage) {
	if s.fold != ir.Add || len(s.reduced) != 1 || s.value.Op != ir.Mul {
		return
	}
	folds := func(load *ir.Expr, fold ir.Op, value *ir.Expr) bool {
		producer := in.byResult[load.Buffer]
		return producer != nil && producer.fold == fold && load.Mask == nil && slices.Equal(producer.reduced, s.reduced) &&
			!Users(s.reduced[0].Var, load)[load] && in.valueAt(producer, load, s, s.reduced[0]) == value
	}
	for i, factor := range s.value.Args {
		f := softmaxOf(factor, folds)
		if f == nil {
			continue
		}
		products := slices.DeleteFunc(Loads(f), func(load *ir.Expr) bool {
			producer := in.byResult[load.Buffer]
			return producer == nil || len(producer.reduced) != 1 || !producer.isContraction() || !Users(s.reduced[0].Var, load)[load]
		})
		if len(products) != 1 || products[0].Mask != nil {
			continue
		}
		found, other := in.scoresOf(s, f, products[0]), s.value.Args[1-i]
		value := in.intern(ir.Apply(ir.Mul, found.weight, other))
		if slices.ContainsFunc(s.kept, func(x Axis) bool { return found.tiles(value, s, x) }) {
			s.scores, s.value = found, value
			return
		}
	}
}

// tiles reports whether the weights are reused along x, and the other operand along one of their axes.
func (found *scores) tiles(value *ir.Expr, s *stage, x Axis) bool {
	return !slices.Contains(found.axes, x) && slices.ContainsFunc(s.kept, func(y Axis) bool {
		return slices.Contains(found.axes, y) && Crossed(value, s.reduced, x.Var, y.Var)
	})
}

// softmaxOf returns f if e is exp(f - max(f)) / sum(exp(f - max(f))). Folds says whether a load is that fold of a value.
func softmaxOf(e *ir.Expr, folds func(load *ir.Expr, fold ir.Op, value *ir.Expr) bool) *ir.Expr {
	if e.Op != ir.Div || e.Args[0].Op != ir.Exp || e.Args[0].Args[0].Op != ir.Sub {
		return nil
	}
	weight, total := e.Args[0], e.Args[1]
	if f, top := weight.Args[0].Args[0], weight.Args[0].Args[1]; folds(top, ir.Max, f) && folds(total, ir.Add, weight) {
		return f
	}
	return nil
}

// valueAt is what producer folds for the element that load names in reader, with along as its reduced axis.
func (in *inliner) valueAt(producer *stage, load *ir.Expr, reader *stage, along Axis) *ir.Expr {
	values := map[*ir.Var]*ir.Expr{producer.reduced[0].Var: along.Var.Ref()}
	for i, axis := range producer.kept {
		values[axis.Var] = load.Args[i]
	}
	scope := scopeOf(reader.kept, reader.reduced, []Axis{along})
	return ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		if value := values[e.Var]; value != nil {
			e = value
		}
		return in.tidy(scope, e)
	})(producer.value)
}

func (in *inliner) scoresOf(s *stage, f, load *ir.Expr) *scores {
	producer := in.byResult[load.Buffer]
	found := &scores{depth: in.axis("d", producer.reduced[0].Extent)}
	found.product = Reduction{ir.NewBuffer("score", load.Type.Elem, ir.Private), producer.fold, in.valueAt(producer, load, s, found.depth)}
	found.value = ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		if e == load {
			e = found.product.Result.At().Load()
		}
		return in.intern(e)
	})(f)
	found.axes = append(slices.DeleteFunc(slices.Clone(s.kept), func(a Axis) bool { return !Users(a.Var, f)[f] }), s.reduced[0])
	position := ir.NewBuffer("", f.Type.Elem, ir.Global, extentsOf(found.axes)...).At(refsOf(found.axes)...).Offset()
	found.weight = in.intern(ir.NewBuffer("weights", f.Type.Elem, ir.Global, ir.Int(0)).At(in.tidy(nil, position)).Load())
	return found
}

// kernel is the scores as a kernel of their own, with rewrite applied.
func (found *scores) kernel(rewrite func(*ir.Expr) *ir.Expr) *Kernel {
	return &Kernel{Name: "scores", Outer: found.axes, Phases: []*Phase{
		(&Phase{Inner: []Axis{found.depth}, Reductions: []Reduction{found.product}}).Map(rewrite),
		(&Phase{Stores: []Store{{To: found.weight.Access(), Value: found.value}}}).Map(rewrite),
	}}
}

// Weight is the node of a kernel with Scores that stands for their softmax.
func (k *Kernel) Weight() *ir.Expr { return k.Phases[0].Reductions[0].Value.Args[0] }

// AllPhases lists the phases of k, those of its Scores first.
func (k *Kernel) AllPhases() []*Phase {
	if k.Scores == nil {
		return k.Phases
	}
	return slices.Concat(k.Scores.Phases, k.Phases)
}

// invertTotals turns the division that ends a softmax into a multiplication. Its
// divisor lies between 1 and the length of the row, so the inverse loses no range.
func (in *inliner) invertTotals(k *Kernel) {
	byResult := map[*ir.Buffer]Reduction{}
	folds := func(load *ir.Expr, fold ir.Op, value *ir.Expr) bool {
		return byResult[load.Buffer].Fold == fold && byResult[load.Buffer].Value == value
	}
	for _, phase := range k.Phases {
		for _, r := range phase.Reductions {
			byResult[r.Result] = r
		}
		for j, s := range phase.Stores {
			if f := softmaxOf(s.Value, folds); f != nil {
				inverse := ir.Apply(ir.Div, ir.Number(f.Type.Elem, 1), s.Value.Args[1])
				phase.Stores[j].Value = in.intern(ir.Apply(ir.Mul, s.Value.Args[0], inverse))
			}
		}
	}
}

// markGaps finds each difference that an exponential takes, so that every use of it is rounded as written.
func (in *inliner) markGaps(k *Kernel) {
	gaps := map[*ir.Expr]bool{}
	for _, phase := range k.Phases {
		ir.WalkShared(func(e *ir.Expr) {
			if e.Op == ir.Exp && e.Args[0].Op == ir.Sub {
				gaps[e.Args[0]] = true
			}
		}, phase.Values()...)
	}
	done := map[*ir.Expr]*ir.Expr{}
	var mark func(*ir.Expr) *ir.Expr
	mark = func(e *ir.Expr) *ir.Expr {
		if done[e] == nil {
			next := e.MapArgs(mark)
			if gaps[e] {
				next = ir.Apply(ir.Gap, next.Args...)
			}
			done[e] = in.intern(next)
		}
		return done[e]
	}
	for i, phase := range k.Phases {
		k.Phases[i] = phase.Map(mark)
	}
}

// markDecays finds each exp(f - max(f)), which cannot overflow and so has a cheaper form.
func (in *inliner) markDecays(k *Kernel) {
	greatest := map[*ir.Buffer]*ir.Expr{}
	mark := ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.Exp && e.Args[0].Op == ir.Gap && greatest[e.Args[0].Args[1].Buffer] == e.Args[0].Args[0] {
			e = ir.Apply(ir.Decay, e.Args[0])
		}
		return in.intern(e)
	})
	for i, phase := range k.Phases {
		k.Phases[i] = phase.Map(mark)
		for _, r := range k.Phases[i].Reductions {
			// A value that ignores an axis exists even where that axis is empty, and its maximum is not.
			if r.Fold == ir.Max && !slices.ContainsFunc(phase.Inner, func(a Axis) bool { return !Users(a.Var, r.Value)[r.Value] }) {
				greatest[r.Result] = r.Value
			}
		}
	}
}
