package nest

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// write makes the stores of a sweep.
func (t *tile) write(number int) stmts {
	if !t.Along {
		return t.writeTogether(number)
	}
	return t.inTurns(number, func(b *builder, last bool) stmts {
		turn := *t
		if turn.builder = b; !last {
			turn.runner = nil // the next row's sweep goes alongside the last
		}
		return turn.writeTogether(number)
	})
}

func (t *tile) writeTogether(number int) stmts {
	sweep := t.sweeps[number]
	results, valid := t.everywhere, ir.True
	if len(sweep.Inner) == 0 {
		// The thread predicates will leave these stores to the threads that hold the results,
		// but not the loads ahead of them, which must not race with a store in place.
		if results = t.results; sweep.StoresInPlace() {
			valid = equal(t.reduced().thread, zero)
		}
	}
	return t.visit(number, func(c cell) stmts {
		body, values := t.evaluate(number, c, results, withPlaces(sweep))
		for i := range sweep.Columns { // one sweep has them all
			column := t.columns[i]
			body = append(body, fold(column.Fold, t.soFar(column, c.col), values[len(sweep.Stores)+i]))
		}
		return when(ir.All(valid, c.valid, c.row.valid, c.col.valid), append(body, t.storeAll(sweep, c, values)...))
	})
}

// withPlaces is the values of a sweep, and then the index of each store.
func withPlaces(sweep schedule.Sweep) []*ir.Expr {
	roots := sweep.Values()
	for _, s := range sweep.Stores {
		roots = append(roots, s.To.Index[0])
	}
	return roots
}

// storeAll makes the stores of one cell, from the values of withPlaces. It comes last, as it may overwrite what those read.
func (t *tile) storeAll(sweep schedule.Sweep, c cell, all []*ir.Expr) (body stmts) {
	values := all[len(sweep.Reductions):]
	places := values[len(sweep.Stores)+len(sweep.Columns):]
	if len(sweep.Stores) > 1 && sweep.StoresInPlace() {
		for i := range sweep.Stores {
			body, values[i] = bind(body, "next", values[i])
		}
	}
	for i, s := range sweep.Stores {
		to := s.To.Buffer.At(places[i])
		if t.unshifted != nil {
			body = append(body, store(t.unshifted[i].At(c.row.slot, c.col.slot), values[i]))
		} else if t.adds() && len(sweep.Reductions) == 0 {
			body = append(body, &ir.Store{To: to, Value: ir.Apply(ir.Add, to.Load(), values[i])})
		} else if c.col.vectorised {
			body = append(body, t.storeVectors(to, values[i], c.row.slot)...)
		} else {
			body = append(body, &ir.Store{To: to, Value: values[i], Exclusive: true})
		}
	}
	return body
}
