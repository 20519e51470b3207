package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// adds reports whether blocks add their partial sums into the output.
func (b *builder) adds() bool {
	return b.part.Size > 1 && b.config[schedule.Combine] == schedule.CombineAtomic
}

// combineParts returns what must run before and after a kernel whose blocks share
// reductions. For a second launch, it turns the kernel's stores into stores of its partial results.
func (b *builder) combineParts() (before, after stmts) {
	if b.part.Size <= 1 || b.config[schedule.Combine] == schedule.CombineGrid {
		return nil, nil
	}
	if b.adds() {
		to := b.sweeps[1].Stores[0].To
		return b.helper("clear_", &fuse.Phase{Stores: []fuse.Store{{To: to, Value: ir.Number(to.Buffer.Elem, 0)}}}), nil
	}
	position, length := fuse.Flatten(append([]fuse.Axis{b.part}, b.tileOrder()...))
	save, gather := &fuse.Phase{}, &fuse.Phase{Inner: []fuse.Axis{b.part}}
	saved := func(result *ir.Buffer) *ir.Expr {
		partials := ir.NewBuffer(result.Name+"_parts", result.Elem, ir.Global, length)
		before = append(before, &ir.Alloc{Buffer: partials})
		save.Stores = append(save.Stores, fuse.Store{To: partials.At(position), Value: result.At().Load()})
		return partials.At(position).Load()
	}
	for _, r := range b.sweeps[0].Reductions {
		gather.Reductions = append(gather.Reductions, fuse.Reduction{Result: r.Result, Fold: r.Fold, Value: saved(r.Result)})
	}
	phases := []*fuse.Phase{gather, b.sweeps[1].Phase}
	switch softmax := b.Kernel.Softmax; {
	case softmax == nil:
	case softmax.Top != nil:
		phases = b.joinSoftmax(gather.Reductions[0], saved(softmax.Top), saved(softmax.Total))
	case softmax.Total != nil:
		gather.Reductions = append(gather.Reductions, fuse.Reduction{Result: softmax.Total, Fold: ir.Add, Value: saved(softmax.Total)})
	}
	b.sweeps[1].Phase = save
	return before, b.helper("finish_", phases...)
}

// tileOrder is the outer axes with that of the lanes last, so that partial results go out in whole vectors however the output lies.
func (b *builder) tileOrder() []fuse.Axis {
	outer := b.Kernel.Outer
	if at := slices.Index(outer, b.X); at >= 0 {
		return slices.Concat(outer[:at], outer[at+1:], outer[at:at+1])
	}
	return outer
}

// joinSoftmax is the phases that finish a running softmax from its parts, each of which is relative to a maximum of its own.
func (b *builder) joinSoftmax(sum fuse.Reduction, tops, totals *ir.Expr) []*fuse.Phase {
	softmax, parts := b.Kernel.Softmax, []fuse.Axis{b.part}
	top := softmax.Top.At().Load()
	shrink := b.weight(tops, shiftFor(top))
	sum.Value = ir.Apply(ir.Mul, sum.Value, shrink)
	poisoned := fuse.Replacing(softmax.Total, unlessAllMasked(top, softmax.Total.At().Load()))
	scaled := fuse.Replacing(sum.Result, ir.Apply(ir.Mul, sum.Result.At().Load(), unlessAllMasked(top, softmax.Scale)))
	return []*fuse.Phase{
		{Inner: parts, Reductions: []fuse.Reduction{{Result: softmax.Top, Fold: ir.Max, Value: tops}}},
		{Inner: parts, Reductions: []fuse.Reduction{sum, {Result: softmax.Total, Fold: ir.Add, Value: ir.Apply(ir.Mul, totals, shrink)}}},
		b.sweeps[1].Map(poisoned).Map(scaled),
	}
}

// helper is a kernel over the same outer axes.
func (b *builder) helper(prefix string, phases ...*fuse.Phase) stmts {
	return untuned(schedule.Analyse(b.Program, &fuse.Kernel{Name: prefix + b.Kernel.Name, Outer: b.Kernel.Outer, Phases: phases}, b.Machine))
}

// untuned gives a kernel with too little work to tune the default schedule, unsplit.
func untuned(p *schedule.Plan) stmts { return Build(p, p.Unsplit(p.Default())) }
