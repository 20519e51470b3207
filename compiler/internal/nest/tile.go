package nest

import (
	"maps"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// tile is one step of a block along the outer axes: the work whose results a thread holds at once.
type tile struct {
	*builder
	at         point
	rows, cols span // along rows, cols is a single element

	// results holds each finished reduction, by row and slot. After a reduction over
	// threads only some of them have it, and everywhere is the copy that all have.
	results, everywhere map[*ir.Buffer]*ir.Buffer
	inLanes             map[*ir.Buffer]*ir.Buffer // stands in for unfinished reductions, by row and lane
	kept                []*ir.Buffer
	invariants          []invariant // of the sweep under way
	slid                []slid
	unshifted           []*ir.Buffer // take the results of each store, if they are shifted before they go to memory
	sums                *ir.Buffer   // the accumulators of the reduction under way
	skew                *ir.Expr     // of realigned rows, or nil
	slot                *ir.Expr     // the buffer of the pipeline that holds the run under way

	ahead func(k *ir.Expr) stmts // what a product prefetches at each step of the run under way, or nil

	// Where rows overlap, behind is the tile before. Its last sweep is made if it is due, and its runner puts that among this one's steps.
	behind    *tile
	due, turn *ir.Expr
	runner    *runner
}

// cell is one evaluation of a sweep's values.
type cell struct {
	at       point
	row, col element  // col is along X, inner or outer
	k        *ir.Expr // within the chunk
	valid    *ir.Expr // of the inner position
}

func (b *builder) newTile(at point, rows, cols span) *tile {
	return &tile{
		builder: b, at: at, rows: rows, cols: cols, due: ir.True, turn: zero,
		results: map[*ir.Buffer]*ir.Buffer{}, everywhere: map[*ir.Buffer]*ir.Buffer{},
	}
}

func (t *tile) build() stmts {
	body := append(t.allocateKept(1), t.fillWindows()...)
	if !t.Pointwise() {
		return append(body, t.sweepUpTo(len(t.sweeps))...)
	}
	if t.GPU {
		body = append(body, t.fillShared(t.at, nil)...)
	}
	return append(body, t.insideOrAtEdges(func(t *tile) stmts { return append(t.slide(), t.sweepUpTo(len(t.sweeps))...) })...)
}

// sweepUpTo makes the sweeps before the one numbered end.
func (t *tile) sweepUpTo(end int) (body stmts) {
	for i, sweep := range t.sweeps[:end] {
		body = append(body, t.hoist(i)...)
		switch {
		case t.Online(i, t.config) && t.GPU:
			body = append(body, t.reduceOnline(i)...)
		case t.Online(i, t.config):
			body = append(body, t.reduceInRuns(i)...)
		case t.Online(i-1, t.config): // done with the sweep before
		case len(sweep.Reductions) > 0:
			body = append(body, t.reduce(i)...)
		default:
			body = append(body, t.write(i)...)
		}
	}
	return body
}

// array is a private buffer with an entry for each row of the tile and slot of cols.
func (t *tile) array(name string, like *ir.Buffer, cols span) *ir.Buffer {
	return ir.NewBuffer(name, like.Elem, ir.Private, ir.Int(t.rows.Tile), ir.Int(cols.Tile*cols.Lanes))
}

// entries visits the rows of the tile and the slots of cols.
func (t *tile) entries(cols span, body func(row, col element) stmts) stmts {
	return t.rows.each(func(row element) stmts { return cols.each(func(col element) stmts { return body(row, col) }) })
}

// cells visits the tile at one inner position.
func (t *tile) cells(number int, at point, cols span, k, valid *ir.Expr, body func(cell) stmts) stmts {
	if t.config.TurnsY() && len(t.sweeps[number].Inner) > 0 {
		return t.outerProduct(at, k, valid, body)
	}
	asked := append(t.prefetch(number, at, cols), t.prefetchPlain(number, at, cols)...)
	if t.ahead != nil && number == 0 {
		asked = when(t.atFirstTap(at), t.ahead(k))
	}
	return append(asked, t.eachCell(at, cols, k, valid, body)...)
}

func (t *tile) atFirstTap(at point) *ir.Expr {
	first := ir.True
	for _, tap := range t.sweeps[0].Trail {
		first = ir.All(first, equal(at[tap.Var.Ref()], zero))
	}
	return first
}

func (t *tile) eachCell(at point, cols span, k, valid *ir.Expr, body func(cell) stmts) stmts {
	return t.entries(cols, func(row, col element) stmts {
		return body(cell{at.with(t.Y, row.index).with(cols.axis, col.index), row, col, k, valid})
	})
}

// visit runs body on every cell of a sweep.
func (t *tile) visit(number int, body func(cell) stmts) stmts {
	sweep := t.sweeps[number]
	if len(sweep.Inner) == 0 && len(sweep.Stores) > 0 {
		across := *t
		across.rows = t.acrossRows()
		return across.cells(number, t.at, t.cols, zero, ir.True, body)
	}
	if t.Along {
		along := func() stmts {
			return t.alongRows(number, func(at point, cols span) stmts { return t.cells(number, at, cols, zero, ir.True, body) })
		}
		if len(sweep.Stores) > 0 {
			return t.mixed(t.rows, along)
		}
		return along()
	}
	if t.Chunk(t.config) > 0 {
		return t.overTrips(t.at, func(all trips) stmts {
			return t.stagedChunks(all, func(at point, run cursor, _ *ir.Expr) stmts { return t.run(number, at, run, body) })
		})
	}
	return t.overLead(sweep.Lead, t.at, func(at point, _, _ *ir.Expr) stmts {
		run := t.k
		run.axis = sweep.Main
		return t.run(number, at, run, body)
	})
}

// alongRows runs body on every step of a sweep whose lanes lie along its main axis.
func (t *tile) alongRows(number int, body func(at point, cols span) stmts) stmts {
	sweep := t.sweeps[number]
	return over(sweep.Lead, ir.Serial, t.at, func(at point) stmts {
		step := func(cols span) stmts { return when(t.due, stmts{&ir.Block{Body: body(at, cols)}}) }
		if t.behind != nil && number == t.Busiest(t.config) {
			return t.alongside(number, step)
		}
		return t.unmaskedTerms(number, at, t.alongRow(number), func(row cursor) stmts { return t.sweepAligned(row, sweep.Stores, at, t.rows, step) })
	})
}

func (t *tile) alongRow(number int) cursor {
	c := t.x
	c.runner = t.runner
	if len(t.sweeps[number].Stores)+len(t.sweeps[number].Columns) == 0 {
		c.skew = t.skew
	}
	if t.endOf != nil {
		c.until = t.endOf(t.rows.origin)
	}
	if c.axis = t.sweeps[number].Main; t.GPU && (t.kept != nil || len(t.sweeps[number].Columns) > 0) && c.axis == t.X {
		c.unroll = t.KeptLen(t.config) // registers cannot be indexed by a variable
	}
	return c
}

// unrollsTrail reports whether so many points of a product's trailing axes are written out.
// On a GPU, more of them let the loads of neighbouring weights join.
func (t *tile) unrollsTrail(points int64) bool {
	const mostProducts = 2304
	return t.Contraction && (points <= schedule.UnrolledTrail || t.GPU && points*t.rows.Tile*t.cols.Tile*t.cols.Lanes <= mostProducts)
}

// run visits the tile at each position that the cursor has of the main inner axis, and of the trailing ones.
func (t *tile) run(number int, at point, run cursor, body func(cell) stmts) stmts {
	step := func(s span) stmts {
		k := s.at(zero, zero)
		if t.slidesDown(number) {
			return t.slideDown(at.with(run.axis, k.index), k, body)
		}
		return t.trail(t.sweeps[number].Trail, run.unroll, at.with(run.axis, k.index), func(at point) stmts {
			return t.cells(number, at, t.cols, k.step, k.valid, body)
		})
	}
	return t.unmaskedTerms(number, at, run, func(run cursor) stmts { return run.sweep(step) })
}

// trail visits the trailing axes, within so many copies of the main one's loop.
func (t *tile) trail(axes []fuse.Axis, copies int64, at point, body func(point) stmts) stmts {
	if len(axes) == 0 || t.unrollsTrail(fuse.Points(axes)*copies) {
		return over(axes, ir.Unrolled, at, body)
	}
	if t.GPU || !t.Contraction || copies > 1 {
		return over(axes, ir.Serial, at, body)
	}
	// A loop's own instructions would be a sixth of a CPU tile's.
	last := axes[len(axes)-1]
	if copies = last.Size; !t.unrollsTrail(copies) {
		copies = 4
	}
	return over(axes[:len(axes)-1], ir.Serial, at, func(at point) stmts {
		return unrolled(last.Var.Name, last.Extent, copies, func(i *ir.Expr) stmts { return body(at.with(last, i)) })
	})
}

// evaluate computes values in a cell, from what is already at hand where it can.
func (t *tile) evaluate(number int, c cell, results map[*ir.Buffer]*ir.Buffer, roots []*ir.Expr) (stmts, []*ir.Expr) {
	slot := c.col.slot
	if t.Along {
		slot = zero
	}
	at := c.at
	if number == 0 {
		at = t.readCopies(c)
	}
	for _, h := range t.invariants {
		at = at.knowing(h.value, h.rows.At(c.row.slot).Load())
	}
	for _, s := range t.slid {
		at = at.knowing(s.value, s.array.At(c.row.slot, c.col.slot).Load())
	}
	at, saved := t.useKept(number, c, at)
	if !t.Contraction {
		roots = append(slices.Clip(roots), t.chosenByData(roots)...)
	}
	for _, s := range saved {
		roots = append(slices.Clip(roots), s.value)
	}
	var pins map[*ir.Expr]bool
	if t.config[schedule.Lockstep] != 0 {
		pins = t.Pins(t.sweeps[number])
	}
	known := resultsAt(results, c.row.slot, slot)
	maps.Copy(known, resultsAt(t.inLanes, c.row.slot, c.col.lane))
	if number > 0 {
		maps.Copy(known, t.rowState(c.row))
	}
	body, values := at.computePinned(pins, known, roots...)
	for i, s := range saved {
		body = append(body, store(s.to, values[len(values)-len(saved)+i]))
	}
	return body, values
}

// resultsAt reads one entry of each finished reduction.
func resultsAt(results map[*ir.Buffer]*ir.Buffer, row, slot *ir.Expr) map[*ir.Buffer]*ir.Expr {
	known := map[*ir.Buffer]*ir.Expr{}
	for result, array := range results {
		known[result] = array.At(row, slot).Load()
	}
	return known
}

// chosenByData lists the loads under a choice that data makes. As roots they are made for all
// lanes alike, in one wide access, where a branch would scatter them and a mask would make them wait for the choice.
func (t *tile) chosenByData(roots []*ir.Expr) (loads []*ir.Expr) {
	data := fuse.Containing(func(e *ir.Expr) bool { return e.Op == ir.Load || e.Op == ir.Random }, roots...)
	ir.WalkShared(func(e *ir.Expr) {
		if e.Op == ir.Select && data[e.Args[0]] {
			loads = append(loads, fuse.Loads(e.Args[1:]...)...)
		}
	}, roots...)
	return slices.DeleteFunc(loads, func(e *ir.Expr) bool { return e.Buffer.Memory != ir.Global && !e.Uses(t.X.Var) })
}
