package nest

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// mixed builds the stores along a step's rows. If steps take turns to stream, it does so once for each way, so that no store has a test of its own.
func (b *builder) mixed(rows span, build func() stmts) stmts {
	steps := b.Mixing(b.config).Steps
	if steps == 0 {
		return build()
	}
	turn := by(ir.FloorDiv, horner(rows.block, rows.Steps, rows.step), steps)
	if b.Y.Size <= 1 {
		turn = b.x.block
	}
	streamed := build()
	b.plainTurn = true
	plain := build()
	b.plainTurn = false
	return choose(isEven(turn), streamed, plain)
}

// streams reports whether the row at a slot of the tile is stored past the caches.
func (b *builder) streams(slot *ir.Expr) *ir.Expr {
	switch {
	case b.config[schedule.Stream] == 0 || b.plainTurn:
		return ir.False
	case b.Mixing(b.config).InTile:
		return isEven(slot)
	}
	return ir.True
}

// storeVectors stores whole vectors of results, of the row at a slot of the tile.
func (b *builder) storeVectors(to ir.Access, value, slot *ir.Expr) stmts {
	write := func(streaming bool) stmts {
		return stmts{&ir.Store{To: to, Value: value, Exclusive: true, Streaming: streaming}}
	}
	return choose(b.streams(slot), write(true), write(false))
}

// prefetchPlain asks for the lines that the plain stores of a step will come to in their next turn. A core's own prefetch starts anew in each.
func (t *tile) prefetchPlain(number int, at point, cols span) (body stmts) {
	mixing := t.Mixing(t.config)
	if mixing.Rows == 0 || t.config[schedule.Prefetch] == 0 || cols.partial || cols.axis != t.X {
		return nil
	}
	for entry := range t.rows.Tile {
		row := t.rows.at(ir.Int(entry), zero)
		if t.streams(row.slot).IsInt(1) {
			continue
		}
		later := at.with(t.Y, plus(row.index, ir.Int(mixing.Rows))).with(t.X, cols.origin)
		for _, s := range t.sweeps[number].Stores {
			bindings, index := later.compute(nil, s.To.Index[0])
			if !runsAlong(s.To, t.X) || len(bindings) > 0 || index[0].ReadsMemory() {
				continue
			}
			for first := int64(0); first < cols.Step(); first += cacheLine / int64(s.To.Buffer.Elem.Bytes()) {
				body = append(body, &ir.Prefetch{From: s.To.Buffer.At(plus(index[0], ir.Int(first)))})
			}
		}
	}
	return body
}

func isEven(n *ir.Expr) *ir.Expr { return tidy(equal(by(ir.Mod, n, 2), zero)) }
