package nest

import (
	"maps"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// overlapped visits a task's rows with the last sweep of each put off into the busiest sweep of the next.
// Memory then works while the core computes, and no store waits for the end of its own row's reduction.
func (b *builder) overlapped(at point) stmts {
	last, rows := b.LastAlong(), b.y
	template := b.newTile(at, span{cursor: rows}, single())
	kept := template.allocateKept(2)
	var allocations stmts
	waiting := map[*ir.Buffer]*ir.Buffer{}
	for _, sweep := range b.sweeps[:last] {
		for _, r := range sweep.Reductions {
			array := template.array(r.Result.Name+"_before", r.Result, single())
			allocations, waiting[r.Result] = append(allocations, &ir.Alloc{Buffer: array}), array
			allocations = append(allocations, rows.fill(array, func(*ir.Expr) *ir.Expr { return ir.Number(array.Elem, 0) })...)
		}
	}
	// Rows take turns with the two halves of what is kept.
	tileAt := func(step *ir.Expr) *tile {
		t := b.newTile(at, rows.whole(step, horner(rows.block, rows.Steps, step)), single())
		t.kept, t.turn = template.kept, by(ir.Mod, step, 2)
		return t
	}
	before := func(step *ir.Expr) (stmts, *tile) {
		body, previous := bind(nil, "previous", tidy(ir.Apply(ir.Max, minus(step, ir.Int(1)), zero)))
		t := tileAt(previous)
		t.results, t.everywhere, t.due = maps.Clone(waiting), maps.Clone(waiting), tidy(less(zero, step))
		return append(body, t.hoist(last)...), t
	}
	rows.runner = &runner{func(count *ir.Expr, _ func(*ir.Expr) stmts) stmts {
		steps := loop(b.Y.Var.Name+"_step", ir.Serial, count, func(step *ir.Expr) stmts {
			t := tileAt(step)
			var body stmts
			body, t.behind = before(step)
			return slices.Concat(body, t.sweepUpTo(last), t.handOver(waiting))
		})
		body, final := before(count)
		return stmts{&ir.Block{Body: slices.Concat(kept, allocations, steps, body, final.finish())}}
	}}
	return rows.sweep(func(y span) stmts { return b.newTile(at, y, single()).build() })
}

// handOver leaves the tile's results where the next one finds them.
func (t *tile) handOver(waiting map[*ir.Buffer]*ir.Buffer) (body stmts) {
	for _, sweep := range t.sweeps[:t.LastAlong()] {
		for _, r := range sweep.Reductions {
			body = append(body, t.rows.fill(waiting[r.Result], func(row *ir.Expr) *ir.Expr { return t.everywhere[r.Result].At(row, zero).Load() })...)
		}
	}
	return body
}

// fill sets the one entry that array has for each row of a tile.
func (c cursor) fill(array *ir.Buffer, value func(row *ir.Expr) *ir.Expr) stmts {
	return loop("row", ir.Unrolled, ir.Int(c.Tile), func(row *ir.Expr) stmts { return stmts{store(array.At(row, zero), value(row))} })
}

// alongside is a sweep along the row in which each whole step also makes a step of the last sweep of the tile
// behind. Those are never more, but may be fewer, as stores start at a cache line. Any that lag are made up at the end.
func (t *tile) alongside(number int, visit func(cols span) stmts) stmts {
	t.behind.runner = &runner{func(count *ir.Expr, behind func(step *ir.Expr) stmts) stmts {
		row, lag := t.alongRow(number), t.Lag(t.config)
		together := row.sweep(func(cols span) stmts {
			if cols.partial && !cols.opens {
				return visit(cols)
			}
			step := minus(cols.step, ir.Int(lag))
			due := less(step, count)
			if lag > 0 {
				due = ir.All(less(ir.Int(lag-1), cols.step), due)
			}
			return append(when(tidy(due), behind(step)), visit(cols)...)
		})
		if lag == 0 {
			return together
		}
		done := by(ir.Max, minus(by(ir.FloorDiv, row.axis.Extent, row.Step()), ir.Int(lag)), 0)
		return append(together, loop("late", ir.Serial, by(ir.Max, minus(count, done), 0), func(i *ir.Expr) stmts { return behind(plus(done, i)) })...)
	}}
	return t.behind.finish()
}

// finish makes the last sweep along the rows, and stores what it reduces.
func (t *tile) finish() stmts {
	last := t.LastAlong()
	if last == len(t.sweeps)-1 {
		return t.write(last)
	}
	sweep := t.write
	if len(t.sweeps[last].Reductions) > 0 {
		sweep = t.reduce
	}
	body := sweep(last)
	t.invariants = nil
	return append(body, when(t.due, t.write(last+1))...)
}
