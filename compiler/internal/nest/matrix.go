package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

const (
	fragment = schedule.Fragment
	// A square of 16 by 16 is four quarters, and each lane holds two neighbours of each.
	quarter, perLane = fragment / 2, 8
	// maxUnrolledFragments is the deepest chunk, in fragments, that is written out.
	maxUnrolledFragments = 4
)

// warpTile is the part of a step that one warp multiplies on the tensor cores.
type warpTile struct {
	*tile
	lane, top, left *ir.Expr   // the corner is that of its team
	down, across    int64      // in squares, which lie a team's square apart going down
	products        *ir.Buffer // perLane for each square
}

// multiply computes the tile's sums on the tensor cores. They reach the threads that own them
// through shared memory, so that what follows is the same as for any tile, and its stores coalesce.
func (t *tile) multiply(sums *ir.Buffer) stmts {
	height, width := t.TeamRows(t.config), t.TeamColumns(t.config)
	team, teamsAcross := by(ir.FloorDiv, t.thread(), t.config.Team()), t.x.Step()/width
	w := warpTile{tile: t, down: height / t.config.MatrixSide(), across: width / fragment}
	var body stmts
	body, w.lane = bind(body, "lane", by(ir.Mod, t.thread(), schedule.WarpSize))
	body, w.top = bind(body, "warp_top", horner(by(ir.FloorDiv, team, teamsAcross), height, zero))
	body, w.left = bind(body, "warp_left", horner(by(ir.Mod, team, teamsAcross), width, zero))
	cleared, products := filled("products", w.down*w.across*perLane, ir.Number(t.SumType(), 0))
	body, w.products = append(body, cleared...), products

	// The operands live in a scope of their own, so that the sums can have their bytes.
	var operands stmts
	for _, s := range t.copies {
		operands = append(operands, &ir.Alloc{Buffer: s.buffer})
	}
	operands = append(operands, t.overTrips(t.at, func(all trips) stmts {
		switch {
		case t.running != nil:
			return w.attend(t.at)
		case t.config[schedule.Stagger] != 0:
			return w.staggeredChunks(all)
		case t.GroupsSplit(t.config):
			return w.halvesChunks(all)
		case t.CopiesToTiles(t.config):
			return w.groupChunks(all)
		}
		return t.stagedChunks(all, func(point, cursor, *ir.Expr) stmts { return w.accumulateChunk() })
	})...)
	return append(body, &ir.Block{Body: operands}, &ir.Block{Body: w.handOver(sums)})
}

// ownTop is the first of the warp's own rows.
func (w warpTile) ownTop() *ir.Expr {
	return horner(by(ir.FloorDiv, by(ir.Mod, w.thread(), w.config.Team()), schedule.WarpSize), fragment, w.top)
}

// filled makes a private array with one value in all its entries.
func filled(name string, count int64, value *ir.Expr) (stmts, *ir.Buffer) {
	array := ir.NewBuffer(name, value.Type.Elem, ir.Private, ir.Int(count))
	return append(stmts{&ir.Alloc{Buffer: array}}, eachOf(array, func(entry ir.Access) ir.Stmt { return store(entry, value) })...), array
}

func eachOf(array *ir.Buffer, do func(ir.Access) ir.Stmt) stmts {
	return loop("entry", ir.Unrolled, ir.Int(int64(allOf(array).Lanes)), func(i *ir.Expr) stmts { return stmts{do(array.At(i))} })
}

func allOf(array *ir.Buffer) ir.Access {
	length, _ := array.ConstLen()
	return lanesAt(array, zero, int(length))
}

// accumulateChunk adds the products of the staged run, whose zeros past every end need no guard.
func (w warpTile) accumulateChunk() stmts {
	depth, deep, kind := w.Depth(w.config), fragment*w.Packing(), ir.Unrolled
	if depth/deep > maxUnrolledFragments {
		kind = ir.Serial
	}
	accumulate := func(from *ir.Expr, lanes int64) (body stmts) {
		var left, right *ir.Buffer
		for _, s := range w.copies {
			loads, fragments := w.load(s, from, lanes)
			if body = append(body, loads...); s.AlongY {
				left = fragments
			} else {
				right = fragments
			}
		}
		return append(body, w.accumulate(func(row *ir.Expr) ir.Access { return lanesAt(left, horner(row, lanes, zero), int(lanes)) }, right)...)
	}
	body := loop("depth", kind, ir.Int(depth/deep), func(step *ir.Expr) stmts { return accumulate(horner(step, deep, zero), deep/2) })
	if depth%fragment != 0 {
		body = append(body, &ir.Block{Body: accumulate(ir.Int(depth-quarter), perLane/2)})
	}
	return body
}

// accumulate adds the products of each square of the left operand and all of the right one.
func (w warpTile) accumulate(left func(row *ir.Expr) ir.Access, right *ir.Buffer) stmts {
	return w.halves(func(row, half, first *ir.Expr) stmts {
		lanes := left(row).Lanes / 2
		operands := []ir.Access{lanesAt(w.products, first, 4), left(row), lanesAt(right, horner(half, int64(lanes), zero), lanes)}
		return stmts{&ir.Intrinsic{Instruction: ir.MultiplyMatrices, Operands: operands}}
	})
}

// halves visits the warp's results in pieces of 16 rows by 8 columns, with the first of each piece's four products.
func (w warpTile) halves(body func(row, half, first *ir.Expr) stmts) stmts {
	return loop("square", ir.Unrolled, ir.Int(w.down), func(row *ir.Expr) stmts {
		return loop("half", ir.Unrolled, ir.Int(2*w.across), func(half *ir.Expr) stmts {
			return body(row, half, horner(horner(row, 2*w.across, half), 4, zero))
		})
	})
}

// load reads so many lanes of each of the warp's squares of an operand, from one depth on. The instruction
// wants the quarters of the left operand down and then along K, and those of the right one along K first.
func (w warpTile) load(s staged, depth *ir.Expr, lanes int64) (stmts, *ir.Buffer) {
	squares, stride, corner, strideK := w.down, s.layout.Y, w.ownTop(), s.layout.K/fuse.Points(w.sweeps[0].Trail)
	if s.AlongX {
		squares, stride, corner = w.across, s.layout.X, w.left
	}
	quarterAt := func(square, number *ir.Expr) *ir.Expr {
		outer, inner := by(ir.Mod, number, 2), by(ir.FloorDiv, number, 2)
		if s.AlongX {
			outer, inner = by(ir.FloorDiv, number, lanes/4/w.Packing()), by(ir.Mod, number, lanes/4/w.Packing())
		}
		return horner(horner(outer, quarter, horner(square, fragment, corner)), stride, horner(horner(inner, quarter*w.Packing(), depth), strideK, w.current(s)))
	}
	fragments := ir.NewBuffer(s.buffer.Name+"_fragments", s.buffer.Elem, ir.Private, ir.Int(squares*lanes))
	return append(stmts{&ir.Alloc{Buffer: fragments}}, loop("square", ir.Unrolled, ir.Int(squares), func(square *ir.Expr) stmts {
		if s.buffer.Elem.Bytes() > 2 { // no instruction loads these, so each lane reads its own
			own := horner(by(ir.FloorDiv, w.lane, 4), stride, horner(by(ir.Mod, w.lane, 4), 2*strideK, zero))
			return loop("quarter", ir.Unrolled, ir.Int(lanes/2), func(number *ir.Expr) stmts {
				return loop("pair", ir.Vector, ir.Int(2), func(i *ir.Expr) stmts {
					return stmts{store(fragments.At(horner(square, lanes, horner(number, 2, i))), s.buffer.At(horner(i, strideK, plus(own, quarterAt(square, number)))).Load())}
				})
			})
		}
		instruction, pitch := ir.LoadMatrices, stride
		if stride == 1 {
			instruction, pitch = ir.LoadTransposed, strideK
		}
		row := horner(by(ir.Mod, w.lane, quarter), pitch, quarterAt(square, by(ir.FloorDiv, w.lane, quarter)))
		operands := []ir.Access{lanesAt(fragments, horner(square, lanes, zero), int(lanes)), lanesAt(s.buffer, row, int(lanes))}
		return stmts{&ir.Intrinsic{Instruction: instruction, Operands: operands}}
	})...), fragments
}

// handOver moves the products to sums. A lane has two neighbours in each of two rows, eight apart, of every piece.
func (w warpTile) handOver(sums *ir.Buffer) stmts {
	pitch := w.SumsPitch(w.config)
	shared := ir.NewBuffer("sums", w.SumType(), ir.Shared, ir.Int(w.y.Step()*pitch))
	corner := horner(plus(w.ownTop(), by(ir.FloorDiv, w.lane, 4)), pitch, horner(by(ir.Mod, w.lane, 4), 2, w.left))
	put := w.halves(func(row, half, first *ir.Expr) stmts {
		return loop("lower", ir.Unrolled, ir.Int(2), func(lower *ir.Expr) stmts {
			position := horner(horner(row, w.config.MatrixSide()/quarter, lower), quarter*pitch, horner(half, quarter, corner))
			return loop("pair", ir.Vector, ir.Int(2), func(i *ir.Expr) stmts {
				return stmts{store(shared.At(plus(position, i)), w.products.At(horner(lower, 2, plus(first, i))).Load())}
			})
		})
	})
	return slices.Concat(stmts{&ir.Alloc{Buffer: shared}}, put, w.entries(w.cols, func(row, col element) stmts {
		return stmts{store(sums.At(row.slot, col.slot), shared.At(horner(row.offset, pitch, col.offset)).Load())}
	}))
}

func lanesAt(b *ir.Buffer, first *ir.Expr, lanes int) ir.Access {
	return ir.Access{Buffer: b, Index: []*ir.Expr{first}, Lanes: lanes}
}
