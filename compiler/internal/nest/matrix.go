package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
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
	height, width := t.TeamRows(t.config), t.config[schedule.WarpX]
	team, teamsAcross := by(ir.FloorDiv, t.thread(), t.config.Team()), t.x.Step()/width
	w := warpTile{tile: t, down: height / t.config.MatrixSide(), across: width / fragment}
	var body stmts
	body, w.lane = bind(body, "lane", by(ir.Mod, t.thread(), schedule.WarpSize))
	body, w.top = bind(body, "warp_top", horner(by(ir.FloorDiv, team, teamsAcross), height, zero))
	body, w.left = bind(body, "warp_left", horner(by(ir.Mod, team, teamsAcross), width, zero))
	count := ir.Int(w.down * w.across * perLane)
	w.products = ir.NewBuffer("products", graph.F32, ir.Private, count)
	body = append(append(body, &ir.Alloc{Buffer: w.products}), loop("entry", ir.Unrolled, count, func(i *ir.Expr) stmts {
		return stmts{store(w.products.At(i), ir.Number(graph.F32, 0))}
	})...)

	// The operands live in a scope of their own, so that the sums can have their bytes.
	var operands stmts
	for _, s := range t.copies {
		operands = append(operands, &ir.Alloc{Buffer: s.buffer})
	}
	operands = append(operands, t.overLead(t.sweeps[0].Lead, t.at, func(at point, _, _ *ir.Expr) stmts {
		if t.config[schedule.WarpGroups] != 0 {
			return w.groupChunks(at)
		}
		return t.stagedChunks(at, w.accumulateChunk)
	})...)
	return append(body, &ir.Block{Body: operands}, &ir.Block{Body: w.handOver(sums)})
}

// accumulateChunk adds the products of the staged run, whose zeros past every end need no guard.
func (w warpTile) accumulateChunk(cursor) stmts {
	steps, kind := w.Depth(w.config)/fragment, ir.Unrolled
	if steps > maxUnrolledFragments {
		kind = ir.Serial
	}
	return loop("depth", kind, ir.Int(steps), func(step *ir.Expr) (body stmts) {
		var left, right *ir.Buffer
		for _, s := range w.copies {
			loads, fragments := w.load(s, horner(step, fragment, zero))
			if body = append(body, loads...); s.AlongY {
				left = fragments
			} else {
				right = fragments
			}
		}
		return append(body, w.halves(func(row, half, first *ir.Expr) stmts {
			operands := []ir.Access{lanesAt(w.products, first, 4), lanesAt(left, horner(row, perLane, zero), 8), lanesAt(right, horner(half, 4, zero), 4)}
			return stmts{&ir.Intrinsic{Instruction: ir.MultiplyMatrices, Operands: operands}}
		})...)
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

// load reads the warp's squares of an operand at one depth. The instruction wants the quarters
// of the left operand down and then along K, and those of the right one along K first.
func (w warpTile) load(s staged, depth *ir.Expr) (stmts, *ir.Buffer) {
	first, second := by(ir.Mod, by(ir.FloorDiv, w.lane, quarter), 2), by(ir.FloorDiv, w.lane, 2*quarter)
	squares, stride, outer, inner := w.down, s.layout.Y, horner(first, quarter, w.top), horner(second, quarter, depth)
	if s.AlongX {
		squares, stride, outer, inner = w.across, s.layout.X, horner(second, quarter, w.left), horner(first, quarter, depth)
	}
	instruction, pitch := ir.LoadMatrices, stride
	strideK := s.layout.K / fuse.Points(w.sweeps[0].Trail)
	if stride == 1 {
		instruction, pitch = ir.LoadTransposed, strideK
	}
	row := horner(by(ir.Mod, w.lane, quarter), pitch, horner(outer, stride, horner(inner, strideK, w.current(s))))
	fragments := ir.NewBuffer(s.buffer.Name+"_fragments", s.buffer.Elem, ir.Private, ir.Int(squares*perLane))
	return append(stmts{&ir.Alloc{Buffer: fragments}}, loop("square", ir.Unrolled, ir.Int(squares), func(i *ir.Expr) stmts {
		operands := []ir.Access{lanesAt(fragments, horner(i, perLane, zero), perLane), lanesAt(s.buffer, horner(i, fragment*stride, row), quarter)}
		return stmts{&ir.Intrinsic{Instruction: instruction, Operands: operands}}
	})...), fragments
}

// handOver moves the products to sums. A lane has two neighbours in each of two rows, eight apart, of every piece.
func (w warpTile) handOver(sums *ir.Buffer) stmts {
	pitch := w.SumsPitch(w.config)
	shared := ir.NewBuffer("sums", graph.F32, ir.Shared, ir.Int(w.y.Step()*pitch))
	inTeam := by(ir.FloorDiv, by(ir.Mod, w.thread(), w.config.Team()), schedule.WarpSize)
	corner := horner(plus(horner(inTeam, fragment, w.top), by(ir.FloorDiv, w.lane, 4)), pitch, horner(by(ir.Mod, w.lane, 4), 2, w.left))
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
