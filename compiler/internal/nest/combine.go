package nest

import (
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
	position, length := b.part.Var.Ref(), b.part.Extent
	for _, axis := range b.Kernel.Outer {
		position = tidy(ir.Apply(ir.Add, ir.Apply(ir.Mul, position, axis.Extent), axis.Var.Ref()))
		length = tidy(ir.Apply(ir.Mul, length, axis.Extent))
	}
	save, gather := &fuse.Phase{}, &fuse.Phase{Inner: []fuse.Axis{b.part}}
	for _, r := range b.sweeps[0].Reductions {
		partials := ir.NewBuffer(r.Result.Name+"_parts", r.Result.Elem, ir.Global, length)
		before = append(before, &ir.Alloc{Buffer: partials})
		save.Stores = append(save.Stores, fuse.Store{To: partials.At(position), Value: r.Result.At().Load()})
		gather.Reductions = append(gather.Reductions, fuse.Reduction{Result: r.Result, Fold: r.Fold, Value: partials.At(position).Load()})
	}
	after = b.helper("finish_", gather, b.sweeps[1].Phase)
	b.sweeps[1].Phase = save
	return before, after
}

// helper is a kernel over the same outer axes. It has too little work to tune, so it gets the default schedule, unsplit.
func (b *builder) helper(prefix string, phases ...*fuse.Phase) stmts {
	plan := schedule.Analyse(b.Program, &fuse.Kernel{Name: prefix + b.Kernel.Name, Outer: b.Kernel.Outer, Phases: phases}, b.Machine)
	return Build(plan, plan.Unsplit(plan.Default()))
}
