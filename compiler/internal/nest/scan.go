package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// scanner makes one launch of a scan:
//
//	each worker: start the running results; each step in order: load its terms, fold them in, make the stores
type scanner struct {
	*builder
	*fuse.Scan
	fuse.Reduction
	parts      *ir.Buffer // the total of each part, and then in its place the fold of those before it; nil if there is one part
	place      *ir.Expr   // in parts
	onlyTotals bool
	live       *ir.Expr // false in a spare worker, which stays for its warp's shuffles
}

func (b *builder) scan() stmts {
	s := scanner{builder: b, Scan: b.Kernel.Scan, Reduction: b.sweeps[0].Reductions[0]}
	c := s.scanned()
	if c.Steps == 0 {
		return s.launch(b.Kernel.Name)
	}
	b.part = fuse.Axis{Var: ir.NewVar("part", ir.IndexType), Extent: c.blocks(), Size: c.Blocks(c.axis.Size)}
	axes := slices.Concat(b.Batch, []fuse.Axis{b.Y, b.X})
	axes[slices.Index(axes, s.Axis)] = b.part
	axes = slices.DeleteFunc(axes, func(a fuse.Axis) bool { return a != b.part && a.Extent.IsInt(1) })
	place, length := fuse.Flatten(axes)
	s.parts, s.place = ir.NewBuffer(s.Result.Name+"_parts", b.Carried(), ir.Global, length), place
	before := ir.NewBuffer("before", b.Carried(), ir.Private)
	starts := schedule.Analyse(b.Program, &fuse.Kernel{
		Name: "start_" + b.Kernel.Name, Outer: axes, Scan: &fuse.Scan{Axis: b.part, Backward: s.Backward, Exclusive: true},
		Phases: []*fuse.Phase{
			{Reductions: []fuse.Reduction{{Result: before, Fold: s.Fold, Value: s.parts.At(place).Load()}}},
			{Stores: []fuse.Store{{To: s.parts.At(place), Value: before.At().Load(), InPlace: true}}},
		},
	}, b.Machine)
	totals := s
	totals.onlyTotals = true
	return slices.Concat(stmts{&ir.Alloc{Buffer: s.parts}}, totals.launch("total_"+b.Kernel.Name), Build(starts, starts.Default()), s.launch(b.Kernel.Name))
}

func (s scanner) scanned() *cursor {
	if s.ScansAlong() {
		return &s.x
	}
	return &s.y
}

func (s scanner) launch(name string) stmts {
	s.shared = nil
	return stmts{&ir.Block{Producer: name, Body: s.workers(func(w *worker) stmts {
		s.y.block = w.digit(s.Y.Var.Name+"_block", s.y.blocks())
		at := w.placeIn(s.builder, point{})
		if s.parts != nil {
			at = at.with(s.part, s.scanned().block)
		}
		if s.live = ir.True; s.config[schedule.ThreadY] > 1 {
			s.live = less(w.number, w.count)
		}
		if s.ScansAlong() {
			return append(w.bindings, s.y.sweep(func(row span) stmts { return s.mixed(row, func() stmts { return s.alongRow(at, row) }) })...)
		}
		return append(w.bindings, s.downColumns(at)...)
	})}}
}

func (s scanner) identity() *ir.Expr { return fuse.Identity(s.Fold, s.Result.Elem) }

// start is the running result ahead of a worker's first term.
func (s scanner) start(at point, valid *ir.Expr) *ir.Expr {
	nothing := fuse.Identity(s.Fold, s.Carried())
	if s.parts == nil || s.onlyTotals {
		return nothing
	}
	return ir.Apply(ir.Select, valid, s.parts.At(at.spell(s.place)).Load(), nothing)
}

// end keeps the running result after its last term, if that is what the launch is for.
func (s scanner) end(at point, valid *ir.Expr, running ir.Access) stmts {
	if !s.onlyTotals {
		return nil
	}
	return when(valid, stmts{store(s.parts.At(at.spell(s.place)), running.Load())})
}

// inOrder visits the steps of a cursor in the scan's direction.
func (s scanner) inOrder(c cursor, body func(span) stmts) stmts {
	if !s.Backward {
		return c.sweep(body)
	}
	c.runner = &runner{func(count *ir.Expr, visit func(*ir.Expr) stmts) stmts {
		return loop(c.axis.Var.Name+"_step", ir.Serial, count, func(i *ir.Expr) stmts { return visit(s.nth(i, count)) })
	}}
	only := func(partial bool) stmts {
		return c.sweep(func(step span) stmts {
			if step.partial != partial {
				return nil
			}
			return body(step)
		})
	}
	return append(only(true), only(false)...)
}

// nth is the one of count places that the scan comes to after i others.
func (s scanner) nth(i, count *ir.Expr) *ir.Expr {
	if s.Backward {
		return minus(count, plus(i, ir.Int(1)))
	}
	return i
}

// eachInOrder writes out body for count places.
func (s scanner) eachInOrder(count int64, body func(place *ir.Expr) stmts) stmts {
	return loop("turn", ir.Unrolled, ir.Int(count), func(i *ir.Expr) stmts { return body(s.nth(i, ir.Int(count))) })
}

// step loads all terms of a tile, so that they are in flight together. Once fold has put its results in their place, it makes the stores.
func (s scanner) step(at point, rows, cols span, fold func(values *ir.Buffer) stmts) stmts {
	t := s.newTile(at, rows, cols)
	values := t.array(s.Result.Name, s.Result, cols)
	body := append(stmts{&ir.Alloc{Buffer: values}}, t.cells(0, at, cols, zero, s.live, func(c cell) stmts {
		bindings, terms := c.at.compute(nil, s.Value)
		to, valid := values.At(c.row.slot, c.col.slot), ir.All(c.valid, c.row.valid, c.col.valid)
		if valid.IsInt(1) {
			return append(bindings, store(to, terms[0]))
		}
		return append(stmts{store(to, s.identity())}, when(valid, append(bindings, store(to, terms[0])))...)
	})...)
	if body = append(body, fold(values)...); s.onlyTotals {
		return body
	}
	t.results[s.Result] = values
	return append(body, t.cells(1, at, cols, zero, s.live, func(c cell) stmts {
		bindings, results := c.at.compute(resultsAt(t.results, c.row.slot, c.col.slot), withPlaces(s.sweeps[1])...)
		return when(ir.All(c.valid, c.row.valid, c.col.valid), append(bindings, t.storeAll(s.sweeps[1], c, results)...))
	})...)
}

// downColumns gives each lane a column. A task with several steps of them keeps their running results in scratch.
func (s scanner) downColumns(at point) (body stmts) {
	running := ir.NewBuffer("running", s.Carried(), ir.Private, ir.Int(s.x.Steps), ir.Int(s.x.Tile*s.x.Lanes))
	if s.x.Steps > 1 {
		running.Memory = ir.Shared
		s.shared = append(s.shared, &ir.Alloc{Buffer: running})
	} else {
		body = stmts{&ir.Alloc{Buffer: running}}
	}
	of := func(col element) ir.Access {
		if s.x.Steps == 1 {
			col.step = zero
		}
		return running.At(col.step, col.slot)
	}
	eachColumn := func(do func(at point, valid *ir.Expr, running ir.Access) stmts) stmts {
		return s.x.sweep(func(cols span) stmts {
			return cols.each(func(col element) stmts { return do(at.with(s.X, col.index), ir.All(s.live, col.valid), of(col)) })
		})
	}
	begin := eachColumn(func(at point, valid *ir.Expr, running ir.Access) stmts {
		return stmts{store(running, s.start(at, valid))}
	})
	across := func(rows span) stmts {
		return s.x.sweep(func(cols span) stmts {
			return s.step(at, rows, cols, func(values *ir.Buffer) stmts {
				return s.eachInOrder(rows.Tile, func(row *ir.Expr) stmts {
					return cols.each(func(col element) stmts { return s.advance(of(col), values.At(row, col.slot)) })
				})
			})
		})
	}
	return slices.Concat(body, begin, s.inOrder(s.y, func(rows span) stmts { return s.mixed(rows, func() stmts { return across(rows) }) }), eachColumn(s.end))
}

// advance folds a term into a running result, and leaves in its place the result there.
func (s scanner) advance(running, term ir.Access) stmts {
	body, before := bind(nil, "before", running.Load())
	body, result := bind(body, "after", ir.Apply(s.Fold, before, ir.Convert(running.Buffer.Elem, term.Load())))
	if body = append(body, store(running, result)); s.Exclusive {
		result = before
	}
	return append(body, store(term, ir.Convert(term.Buffer.Elem, result)))
}
