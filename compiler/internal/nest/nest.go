// Package nest applies a schedule: it turns a planned kernel and its knob values
// into a loop nest. Indices and tail guards are derived here; masks, predicates,
// barriers, atomics and vector instructions are left to the passes.
//
// Every kernel has the same skeleton on both targets:
//
//	block loops
//	  thread loops (GPU)
//	    steps along y and x
//	      each sweep: inner loops, then the register tile, with the lanes innermost
package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// builder holds the nest of one kernel while it is made.
type builder struct {
	*schedule.Plan
	config     schedule.Config
	sweeps     []schedule.Sweep
	x, y, k    cursor
	lead       cursor
	part       fuse.Axis // numbers the blocks that share a reduction
	columns    []column
	rowBlock   fuse.Axis // numbers the blocks that share those
	sharers    []*ir.Var // the variables of the parallel loops that a reduction spans
	shared     stmts     // allocations at block level
	copies     []staged
	windows    []window
	sharedRows []sharedRows
	running    *running
	ofRows     []invariant // of the rows under way in a pointwise kernel
	maySkip    *ir.Expr    // masked scores; nil if it never does
	plainTurn  bool        // the stores being built are plain, though others stream

	// What the loops that pack and multiply ask for meanwhile, or nil.
	whilePacking, whileMultiplying pacer

	// Of a kernel computed inside another: the rows of that one's step, and where X ends for a row, if early.
	onlyRows *span
	endOf    func(row *ir.Expr) *ir.Expr
}

// Build returns the host statements that run the kernel: temporaries and block nests.
func Build(p *schedule.Plan, c schedule.Config) []ir.Stmt {
	p = p.Packed(c)
	b := &builder{Plan: p, config: c, sweeps: slices.Clone(p.Sweeps)}
	b.x, b.y, b.k = newCursor(p.TilingX(c), p.X), newCursor(p.TilingY(c), p.Y), newCursor(p.TilingK(c), p.K())
	if p.Scatters() {
		return b.scatter()
	}
	if p.Scans() {
		return b.scan()
	}
	b.y.adjacent, b.k.unroll = !p.Stages(c) || c.TurnsY(), c[schedule.Unroll]
	b.y.fullTiles, b.x.backsUp = p.FinishesRowsTogether(c), p.BacksUp(c)
	if p.Along || p.Pointwise() {
		b.x.unroll = c[schedule.Unroll]
	}
	b.lead = newCursor(p.TilingLead(c), p.Lead())
	parts := tidy(ir.Apply(ir.Mul, b.lead.blocks(), b.partsAlong()))
	b.part = fuse.Axis{Var: ir.NewVar("part", ir.IndexType), Extent: parts, Size: p.Parts(c)}
	before, after := b.combineParts()
	if p.Footers != nil {
		before, after = b.finishColumns()
	}
	if p.Totalling != nil && (p.Scores == nil || b.skipsRuns()) {
		before = slices.Concat(stmts{&ir.Alloc{Buffer: p.Totals}}, untuned(p.Totalling), before)
	}
	return slices.Concat(before, stmts{&ir.Block{Producer: p.Kernel.Name, Body: b.blocks()}}, after)
}

// reduced is the cursor of the axis that reductions run along.
func (b *builder) reduced() *cursor {
	if b.Along {
		return &b.x
	}
	return &b.k
}

// partsAlong is the number of blocks along that axis. Even an empty one has one.
func (b *builder) partsAlong() *ir.Expr {
	return tidy(ir.Apply(ir.Max, b.reduced().blocks(), ir.Int(1)))
}

func parallel(v *ir.Var, kind ir.LoopKind, extent *ir.Expr, body stmts) stmts {
	return stmts{&ir.For{Var: v, Start: zero, Extent: extent, Kind: kind, Body: body}}
}

// threads wraps the block's work in its thread loops. A CPU has none: its lanes are the vector loops.
func (b *builder) threads(at point) stmts {
	var used []*cursor
	for _, c := range []*cursor{&b.x, &b.y, &b.k} {
		if c.Threads > 1 {
			c.thread = ir.NewVar(c.axis.Var.Name+"_thread", ir.IndexType).Ref()
			used = append(used, c)
		}
	}
	if thread := b.reduced().thread; thread != zero {
		b.sharers = append(b.sharers, thread.Var)
	}
	body := b.withColumns(at, func() stmts { return b.steps(at) })
	for _, c := range used {
		body = parallel(c.thread.Var, ir.ThreadLoop, ir.Int(c.Threads), body)
	}
	if b.GPU && len(used) == 0 {
		body = parallel(ir.NewVar("thread", ir.IndexType), ir.ThreadLoop, ir.Int(1), body)
	}
	return body
}

// steps is one thread's work.
func (b *builder) steps(at point) stmts {
	b.allocateCopies()
	b.allocateWindows()
	if b.Scores != nil {
		b.allocateRunning()
	}
	if !b.GPU && b.Chunk(b.config) > 0 {
		return append(b.clearTops(), b.chunksOutsideTiles(at)...)
	}
	if b.Overlaps(b.config) {
		return b.overlapped(at)
	}
	if b.GPU && b.Kernel.WholeRows {
		b.allocateRows()
		return b.tiles(at, (*tile).throughSharedRows)
	}
	if b.GPU {
		return b.tiles(at, (*tile).build)
	}
	if b.Pointwise() && b.StreamsInTurn(0, b.config) {
		return b.inTurns(0, func(alone *builder, _ bool) stmts { return alone.tiles(at, (*tile).build) })
	}
	return b.strips(func() stmts { return append(b.fillPanels(at, nil), b.tiles(at, (*tile).build)...) })
}

// tiles visits the steps of the block.
func (b *builder) tiles(at point, body func(*tile) stmts) stmts {
	visit := func(y, x span) stmts {
		if b.endOf != nil && !b.Along {
			return when(less(x.origin, b.endOf(y.origin)), body(b.newTile(at, y, x)))
		}
		return body(b.newTile(at, y, x))
	}
	switch {
	case b.onlyRows != nil && b.Along:
		return visit(*b.onlyRows, single())
	case b.onlyRows != nil && b.config[schedule.TensorCores] != 0:
		return b.x.guarded(func(x span) stmts { return visit(*b.onlyRows, x) })
	case b.onlyRows != nil:
		return b.x.sweep(func(x span) stmts { return visit(*b.onlyRows, x) })
	case b.wholeSteps() || b.config[schedule.MatrixScores] != 0 || b.running != nil && b.config[schedule.TensorCores] != 0:
		return b.y.guarded(func(y span) stmts { return b.x.guarded(func(x span) stmts { return visit(y, x) }) })
	case b.Along:
		return b.y.sweep(func(y span) stmts { return visit(y, single()) })
	case b.config[schedule.XOuter] != 0:
		return b.x.sweep(func(x span) stmts { return b.y.sweep(func(y span) stmts { return visit(y, x) }) })
	}
	var stores []fuse.Store
	if last := b.sweeps[len(b.sweeps)-1]; len(last.Inner) == 0 {
		stores = last.Stores
	}
	return b.y.sweep(func(y span) stmts {
		hoisted := b.hoistOutOfRows(at, y)
		return append(hoisted, b.mixed(y, func() stmts {
			if b.ShiftsStores(b.config) && !y.partial {
				return b.sweepShifted(at, y, body)
			}
			return b.sweepAligned(b.x, stores, at, y, func(x span) stmts { return visit(y, x) })
		})...)
	})
}
