package nest

import "github.com/autotune/autotune/compiler/internal/ir"

// transpose stores column i of square at to(i). It interleaves within 128-bit
// groups first and then swaps whole groups, as each of those is one instruction.
func transpose(square *ir.Buffer, n int64, to func(row int64) ir.Access) (body stmts) {
	rows := make([]*ir.Expr, n)
	for i := range rows {
		from := square.At(ir.Int(int64(i)), zero)
		from.Lanes = int(n)
		rows[i] = from.Load()
	}
	named := func(mixed *ir.Expr) (result *ir.Expr) {
		body, result = bind(body, "mixed", mixed)
		return result
	}
	group := min(n, int64(ir.GroupBytes/square.Elem.Bytes()))
	rows = ir.TransposeGroups(rows, group, named)
	for bit := group; bit < n; bit *= 2 {
		next := make([]*ir.Expr, n)
		for i := range n {
			next[i] = named(ir.Mix(rows[i&^bit], rows[i|bit], func(lane int64) int64 { return (lane&bit)/bit*n + lane&^bit + i&bit }))
		}
		rows = next
	}
	for i, row := range rows {
		place := to(int64(i))
		place.Lanes = int(n)
		body = append(body, store(place, row))
	}
	return body
}
