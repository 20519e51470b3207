package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// slid is a value of a Slide, and the array that has it for the whole tile.
type slid struct {
	value *ir.Expr
	array *ir.Buffer
}

// slide works out the tile's Slides. Only a whole step has all the neighbours that it shifts in.
func (t *tile) slide() (body stmts) {
	if t.cols.partial || t.rows.partial {
		return nil
	}
	for _, s := range t.Slides(t.config) {
		if s.Reach() >= t.cols.Lanes {
			continue
		}
		arrays := make([]*ir.Buffer, len(s))
		for i, place := range s {
			arrays[i] = ir.NewBuffer("slid", place.Value.Type.Elem, ir.Private, ir.Int(t.rows.Tile), ir.Int(t.cols.Step()))
			body, t.slid = append(body, &ir.Alloc{Buffer: arrays[i]}), append(t.slid, slid{place.Value, arrays[i]})
		}
		body = append(body, t.rows.each(func(row element) stmts { return t.slideRow(s, arrays, row) })...)
	}
	return body
}

// slideRow computes the first place for every vector, and the last place for the last, which has no vector after it.
func (t *tile) slideRow(s schedule.Slide, arrays []*ir.Buffer, row element) stmts {
	lanes, final, last := t.cols.Lanes, t.cols.Tile-1, len(s)-1
	compute := func(place int, col element) stmts {
		bindings, values := t.at.with(t.Y, row.index).with(t.X, col.index).compute(nil, s[place].Value)
		return append(bindings, store(arrays[place].At(row.slot, col.slot), values[0]))
	}
	vector := func(place int, entry int64) ir.Access { return t.cols.vector(arrays[place], row.slot, entry) }
	body := slices.Concat(t.cols.each(func(col element) stmts { return compute(0, col) }),
		eachLane(lanes, func(lane *ir.Expr) stmts { return compute(last, t.cols.at(ir.Int(final), lane)) }))
	for entry := range t.cols.Tile {
		first := vector(0, entry).Load()
		if entry < final {
			body = append(body, store(vector(last, entry), shifted(first, vector(0, entry+1).Load(), lanes, s.Reach())))
		}
		for place := 1; place < last; place++ {
			body = append(body, store(vector(place, entry), shifted(first, vector(last, entry).Load(), s.Reach(), s[place].Ahead)))
		}
	}
	return body
}

// shifted is the vector so many elements ahead of a, from a and from b, which lies apart elements ahead.
// The first lanes of each 128 bits come from a and the last from b, as x86 mixes those in one instruction.
func shifted(a, b *ir.Expr, apart, ahead int64) *ir.Expr {
	lanes := int64(a.Type.Lanes)
	group := min(lanes, max(16/int64(a.Type.Elem.Bytes()), 2))
	return ir.Mix(a, b, func(lane int64) int64 {
		from := lane + ahead
		if from >= lanes || from >= apart && 2*(lane%group) >= group {
			from += lanes - apart
		}
		return from
	})
}
