package passes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Squares spares a CPU its gathers and scatters where each lane takes a run of neighbours, as in a short row.
// The lanes' runs move 16 bytes at a time, and are transposed in registers:
//
//	a = X[ramp(i, 9)]; b = X[ramp(i+1, 9)]
//	let p = X[i:+2]; let q = X[i+9:+2]; a = permute(p, q, 0, 2); b = permute(p, q, 1, 3)
//
// It assumes that no variable is bound in two places, and no element stored twice.
func Squares(body []ir.Stmt) []ir.Stmt {
	ramps := false
	ir.WalkExprs(body, func(e *ir.Expr) bool {
		ramps = ramps || e.Op == ir.Ramp
		return !ramps
	})
	if !ramps {
		return body
	}
	return editLines(nil, body, func(scope *prove.Scope, line []ir.Stmt) []ir.Stmt {
		m := newMovers(line)
		return m.turnStores(scope, m.turnLoads(scope, line))
	})
}

// side is the lanes of a square of a's elements, or 0 if a is not evenly spaced.
func side(a ir.Access) int64 {
	if !a.Scattered() || a.Index[0].Op != ir.Ramp || a.Index[0].Args[1].Op != ir.Const || a.Buffer.Elem == graph.Bool {
		return 0
	}
	return int64(min(a.Lanes, ir.GroupBytes/a.Buffer.Elem.Bytes()))
}

// squares lists groups of members at successive offsets, with the first of those that share one. The last group of a run may overlap the one before.
func (r *row) squares() (groups [][]member) {
	byOffset := map[int64]member{}
	for _, m := range slices.Backward(r.members) {
		byOffset[m.offset] = m
	}
	rising := slices.SortedFunc(maps.Values(byOffset), func(a, b member) int { return cmp.Compare(a.offset, b.offset) })
	for n := int(side(rising[0].Access)); len(rising) > 0; {
		length := 1
		for length < len(rising) && rising[length].offset == rising[0].offset+int64(length) {
			length++
		}
		for first := 0; first < length && length >= n; first += n {
			groups = append(groups, rising[min(first, length-n):][:n])
		}
		rising = rising[length:]
	}
	return groups
}

// runOf is what one lane has of a square.
func (r *row) runOf(square []member, lane int64) ir.Access {
	start := r.origin
	start.Const = square[0].offset + lane*square[0].Index[0].Args[1].Int
	return ir.Access{Buffer: square[0].Buffer, Index: []*ir.Expr{start.Expr()}, Lanes: len(square)}
}

func earlier(a, b member) int { return cmp.Compare(a.at, b.at) }

func (m movers) turnLoads(scope *prove.Scope, line []ir.Stmt) []ir.Stmt {
	var rows []*row
	for at, s := range line {
		ir.Exprs(s, func(root *ir.Expr) {
			safeLoads(scope, root, true, func(a ir.Access) {
				if side(a) > 1 {
					rows = m.enrol(rows, a, at)
				}
			})
		})
	}
	hoisted := newHoists()
	for _, r := range rows {
		for _, square := range r.squares() {
			at, n := slices.MinFunc(square, earlier).at, int64(len(square))
			vectors := make([]*ir.Expr, n)
			for i := range n {
				var runs []*ir.Expr
				for lane := i; lane < int64(square[0].Lanes); lane += n {
					runs = append(runs, r.runOf(square, lane).Load())
				}
				vectors[i] = hoisted.bind(at, "runs", concatenated(runs))
			}
			for i, column := range ir.TransposeGroups(vectors, n, func(e *ir.Expr) *ir.Expr { return hoisted.bind(at, "mixed", e) }) {
				hoisted.replace(square[i], at, column)
			}
		}
	}
	return hoisted.apply(line)
}

func (m movers) turnStores(scope *prove.Scope, line []ir.Stmt) []ir.Stmt {
	var rows []*row
	for at, s := range line {
		if store, ok := s.(*ir.Store); ok && side(store.To) > 1 {
			rows = m.enrol(rows, store.To, at)
		}
	}
	delayed := delays{}
	for _, r := range rows {
		values := map[int]*ir.Expr{}
		for _, square := range r.squares() {
			at, n := slices.MaxFunc(square, earlier).at, int64(len(square))
			var columns []*ir.Expr
			for _, store := range square {
				if values[store.at] == nil {
					values[store.at] = delayed.hold(line, store)
				}
				columns = append(columns, values[store.at])
			}
			vectors := ir.TransposeGroups(columns, n, func(e *ir.Expr) *ir.Expr {
				v := ir.NewVar("mixed", e.Type)
				delayed[at] = append(delayed[at], &ir.Let{Var: v, Value: e})
				return v.Ref()
			})
			for lane := range int64(square[0].Lanes) {
				run := piece(vectors[lane%n], lane/n*n, n)
				delayed[at] = append(delayed[at], &ir.Store{To: r.runOf(square, lane), Value: run, Exclusive: line[at].(*ir.Store).Exclusive})
			}
		}
	}
	return delayed.apply(line)
}

// concatenated is the lanes of all vectors, of which there are a power of two.
func concatenated(vectors []*ir.Expr) *ir.Expr {
	if len(vectors) == 1 {
		return vectors[0]
	}
	low, high := concatenated(vectors[:len(vectors)/2]), concatenated(vectors[len(vectors)/2:])
	return ir.Slice(low, high, 0, 2*int64(low.Type.Lanes))
}

func piece(vector *ir.Expr, first, count int64) *ir.Expr {
	if count == int64(vector.Type.Lanes) {
		return vector
	}
	return ir.Slice(vector, vector, first, count)
}
