package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// running is the state of a softmax that is worked out one run of K at a time. For
// each row it holds the greatest score so far, the sum of the weights relative to that,
// and the factor by which the last run's new maximum shrank what came before.
type running struct{ top, total, shrink *ir.Buffer }

func (b *builder) allocateRunning() {
	rows := b.y.Step()
	if !b.GPU {
		together := b.RowsWeighedTogether(b.config)
		rows = (rows*b.y.Steps + together - 1) / together * together
	}
	allocate := func(name string) *ir.Buffer {
		buffer := ir.NewBuffer(name, b.Kernel.Weight().Type.Elem, ir.Shared, ir.Int(rows))
		b.shared = append(b.shared, &ir.Alloc{Buffer: buffer})
		return buffer
	}
	b.running = &running{allocate("top"), allocate("total"), allocate("shrink")}
}

// weigh fills the copy of the weights for one run of K, by two kernels computed inside
// this one: the scores, and a sweep over their rows. On a GPU, rows is the step of the block.
func (b *builder) weigh(at point, rows *span, run cursor, first *ir.Expr) stmts {
	if b.running == nil {
		return nil
	}
	origin := b.y.blockOrigin()
	if rows != nil {
		origin = rows.origin
	}
	weights := b.copies[slices.IndexFunc(b.copies, func(s staged) bool { return s.Switch == schedule.Always })]
	row := minus(b.Y.Var.Ref(), origin)
	weight := weights.buffer.At(horner(row, weights.layout.Y, horner(run.block, -run.Steps, b.K().Var.Ref())))

	scores := b.inside(b.Scores.Packed(b.config), b.ScoresConfig(b.config), rows, run)
	scores.k = newCursor(scores.TilingK(scores.config), scores.K())
	scores.k.unroll = b.k.unroll
	score, phases, byDots := scores.sweeps[1].Stores[0].Value, b.weighing(weight, row, first), b.config[schedule.DotScores] != 0
	scores.sweeps[1].Phase = &fuse.Phase{Stores: []fuse.Store{{To: weight, Value: score}}}
	if byDots { // their epilogue waits until the lanes run along the keys
		phases = slices.Insert(phases, 0, b.replacing(weight, fuse.Replacing(scores.sweeps[0].Reductions[0].Result, weight.Load())(score)))
	}

	if len(b.Slabs(b.config)) > 0 {
		scores.whileMultiplying, b.whileMultiplying = b.laterProduct(at, run, 0, 2), b.laterProduct(at, run, 1, 2)
	} else if b.config[schedule.Prefetch] != 0 {
		b.paceKeys(scores, at, run)
	}

	sweeps := b.rowSweeps(at, phases, rows, run)
	if endOf, step := b.maskedFrom(at), sweeps.x.Step(); endOf != nil {
		scores.endOf, sweeps.endOf = endOf, endOf
		if step > scores.x.Step() { // the sweeps must find scores all through their last step
			scores.endOf = func(row *ir.Expr) *ir.Expr { return horner(ceilDiv(endOf(row), step), step, zero) }
		}
	}
	var body stmts
	if byDots {
		body = scores.dotScores(at, weight)
	} else {
		body = scores.steps(at)
	}
	if len(sweeps.sweeps) > 1 {
		body = append(body, sweeps.steps(at)...)
	}
	return stmts{&ir.Block{Body: append(scores.shared, body...)}}
}

// inside is a builder for a kernel that this one's threads compute, on its rows and along one run of its K.
func (b *builder) inside(p *schedule.Plan, c schedule.Config, rows *span, run cursor) *builder {
	inner := &builder{Plan: p, config: c, sweeps: slices.Clone(p.Sweeps), x: b.x, y: b.y, onlyRows: rows}
	inner.x.axis, inner.x.block, inner.x.Steps = run.axis, run.block, run.Steps/b.x.Step()
	return inner
}

// weighing is the phases that turn a row of scores into weights, and bring the row's state up to date.
func (b *builder) weighing(score ir.Access, row, first *ir.Expr) []*fuse.Phase {
	r, softmax, elem := b.running, b.Kernel.Softmax, score.Buffer.Elem
	least, nothing := fuse.Identity(ir.Max, elem), ir.Number(elem, 0)
	greatest, sum := ir.NewBuffer("greatest", elem, ir.Private), ir.NewBuffer("sum", elem, ir.Private)
	along, total := []fuse.Axis{b.K()}, ir.Apply(ir.Select, first, nothing, r.total.At(row).Load())
	var phases []*fuse.Phase
	var state []fuse.Store
	if softmax.Top != nil {
		before := ir.Apply(ir.Select, first, least, r.top.At(row).Load())
		top := ir.Apply(ir.Max, before, greatest.At().Load())
		shift := shiftFor(top)
		shrink := b.weight(before, shift)
		total = ir.Apply(ir.Mul, total, shrink)
		phases = []*fuse.Phase{{Inner: along, Reductions: []fuse.Reduction{{Result: greatest, Fold: ir.Max, Value: score.Load()}}}, b.replacing(score, b.weight(score.Load(), shift))}
		state = []fuse.Store{{To: r.top.At(row), Value: top, InPlace: true}, {To: r.shrink.At(row), Value: b.shrinkOfSums(shrink), InPlace: true}}
	}
	if softmax.Total != nil {
		phases = append(phases, &fuse.Phase{Inner: along, Reductions: []fuse.Reduction{{Result: sum, Fold: ir.Add, Value: score.Load()}}})
		state = slices.Insert(state, min(1, len(state)), fuse.Store{To: r.total.At(row), Value: ir.Apply(ir.Add, total, sum.At().Load()), InPlace: true})
	}
	if softmax.Thinned != b.Kernel.Weight() {
		phases = append(phases, b.replacing(score, b.thinned(score.Load())))
	}
	return append(phases, &fuse.Phase{Stores: state})
}

// replacing is the phase that stores a value over each score of a row.
func (b *builder) replacing(score ir.Access, value *ir.Expr) *fuse.Phase {
	return &fuse.Phase{Inner: []fuse.Axis{b.K()}, Stores: []fuse.Store{{To: score, Value: value, InPlace: true}}}
}

// weight is that of a score in a row with the given top.
func (b *builder) weight(score, top *ir.Expr) *ir.Expr {
	return ir.Apply(ir.Decay, b.Kernel.Softmax.Exponent(score, top))
}

// shifts reports whether there is a running softmax, with a top that its weights are relative to.
func (b *builder) shifts() bool { return b.running != nil && b.Kernel.Softmax.Top != nil }

// shrinkOfSums keeps a NaN score from spoiling the sums of a row that drops all its weights.
func (b *builder) shrinkOfSums(shrink *ir.Expr) *ir.Expr {
	if _, drops := b.Kernel.Factors(); drops {
		return ir.Apply(ir.Select, ir.Apply(ir.Eq, shrink, shrink), shrink, ir.Number(shrink.Type.Elem, 1))
	}
	return shrink
}

// thinned is what the contraction takes in place of weight.
func (b *builder) thinned(weight *ir.Expr) *ir.Expr {
	return fuse.Replacing(b.Kernel.Weight().Buffer, weight)(b.Kernel.Softmax.Thinned)
}
