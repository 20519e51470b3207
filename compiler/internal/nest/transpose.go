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
	permute := func(a, b *ir.Expr, source func(lane int64) int64) (result *ir.Expr) {
		body, result = bind(body, "mixed", ir.Mix(a, b, source))
		return result
	}
	group := min(n, int64(16/square.Elem.Bytes()))
	for round := int64(1); round < group; round *= 2 {
		next := make([]*ir.Expr, n)
		for i := range n {
			first := i/group*group + i%group/2
			next[i] = permute(rows[first], rows[first+group/2], func(lane int64) int64 {
				return lane%2*n + lane/group*group + i%2*group/2 + lane%group/2
			})
		}
		rows = next
	}
	for bit := group; bit < n; bit *= 2 {
		next := make([]*ir.Expr, n)
		for i := range n {
			next[i] = permute(rows[i&^bit], rows[i|bit], func(lane int64) int64 { return (lane&bit)/bit*n + lane&^bit + i&bit })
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
