package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// halved is a product of f32 operands by groups of warps. Each warp splits its own rows of the left operand,
// and the whole block splits the right one, once, into tiles that the tensor cores read for themselves.
type halved struct {
	warpTile
	tiles *ir.Buffer
	first *ir.Expr // of the tiles of the run under way
}

// leftOperand gives a lane's share of so much of the depth of the left operand.
type leftOperand func(from, depth int64) (stmts, ir.Access)

func (w warpTile) inHalves(buffers int64) halved {
	tiles := ir.NewBuffer(w.operand(true).buffer.Name+"_halves", graph.F32, ir.Shared, ir.Int(buffers*w.HalvesLen(w.config)))
	tiles.Swizzled = true
	return halved{w, tiles, zero}
}

func (w warpTile) operand(alongX bool) staged {
	return w.copies[slices.IndexFunc(w.copies, func(s staged) bool { return s.AlongX == alongX })]
}

// halvesChunks is stagedChunks for such a product. With two sets of tiles, a run is split while the one before is multiplied.
func (w warpTile) halvesChunks(all trips) stmts {
	buffers := w.HalvesBuffers(w.config)
	h := w.inHalves(buffers)
	body, products := h.newProducts()
	body = append(append(body, &ir.Alloc{Buffer: h.tiles}), w.stagedChunks(all, func(_ point, _ cursor, trip *ir.Expr) (body stmts) {
		if !w.Pipelined(w.config) { // or the ring's own barrier has freed the tiles
			body = stmts{&ir.Barrier{}}
		}
		h := h.inSet(trip)
		return slices.Concat(body, h.split(), h.multiply(products, h.stagedLeft, published(), buffers > 1))
	})...)
	if buffers > 1 {
		body = append(body, h.finish(products))
	}
	return append(body, &ir.Barrier{})
}

func published() stmts { return stmts{&ir.Intrinsic{Instruction: ir.PublishTiles}, &ir.Barrier{}} }

func (h halved) newProducts() (stmts, ir.Access) {
	body, products := filled("part", h.across*perLane, ir.Number(graph.F32, 0))
	return body, lanesAt(products, zero, int(h.across*perLane))
}

func (h halved) stagedLeft(from, depth int64) (stmts, ir.Access) {
	body, fragments := h.load(h.operand(false), ir.Int(from), depth/2)
	return body, lanesAt(fragments, zero, int(depth/2))
}

// split fills the tiles from the staged right operand. A thread takes eight numbers along K at a time.
func (h halved) split() stmts {
	s, columns := h.operand(true), h.cols.Step()
	strideK := s.layout.K / fuse.Points(h.sweeps[0].Trail)
	return h.together(columns*h.Depth(h.config)/quarter, 1, func(piece *ir.Expr) stmts {
		column, step := by(ir.Mod, piece, columns), by(ir.FloorDiv, piece, columns)
		from, whole := horner(column, s.layout.X, horner(step, quarter*strideK, h.current(s))), privateFloats("whole", quarter)
		return slices.Concat(stmts{&ir.Alloc{Buffer: whole}},
			inFours(func(four, i *ir.Expr) ir.Stmt {
				return store(whole.At(horner(four, 4, i)), s.buffer.At(horner(horner(four, 4, i), strideK, from)).Load())
			}),
			h.splitPiece(column, step, whole, zero))
	})
}

// splitPiece stores the halves of a column's eight numbers at one step along K, which lie in a private array from first on.
func (h halved) splitPiece(column, step *ir.Expr, whole *ir.Buffer, first *ir.Expr) stmts {
	width := h.across * fragment
	row := horner(by(ir.FloorDiv, step, ir.HalvesDepth/quarter), 2*width, by(ir.Mod, column, width))
	to := horner(row, ir.HalvesDepth, horner(by(ir.Mod, step, ir.HalvesDepth/quarter), quarter, h.tilesOf(column)))
	sorted, halves := privateFloats("sorted", 4), privateFloats("halves", 8)
	return append(stmts{&ir.Alloc{Buffer: sorted}, &ir.Alloc{Buffer: halves}}, loop("odd", ir.Unrolled, ir.Int(2), func(odd *ir.Expr) stmts {
		return slices.Concat(
			loop("entry", ir.Unrolled, ir.Int(4), func(i *ir.Expr) stmts {
				return stmts{store(sorted.At(i), whole.At(horner(i, 2, plus(first, odd))).Load())}
			}),
			stmts{&ir.Intrinsic{Instruction: ir.SplitHalves, Operands: []ir.Access{lanesAt(halves, zero, 8), lanesAt(sorted, zero, 4)}}},
			inFours(func(low, i *ir.Expr) ir.Stmt {
				return store(h.tiles.At(horner(low, width*ir.HalvesDepth, horner(odd, 4, plus(to, i)))), halves.At(horner(low, 4, i)).Load())
			}))
	})...)
}

// inSet is h with the tiles that a trip multiplies.
func (h halved) inSet(trip *ir.Expr) halved {
	length, _ := h.tiles.ConstLen()
	h.first = horner(by(ir.Mod, trip, length/h.HalvesLen(h.config)), h.HalvesLen(h.config), zero)
	return h
}

func privateFloats(name string, count int64) *ir.Buffer {
	return ir.NewBuffer(name, graph.F32, ir.Private, ir.Int(count))
}

// inFours makes two moves of four lanes.
func inFours(move func(four, lane *ir.Expr) ir.Stmt) stmts {
	return loop("four", ir.Unrolled, ir.Int(2), func(four *ir.Expr) stmts {
		return loop("lane", ir.Vector, ir.Int(4), func(lane *ir.Expr) stmts { return stmts{move(four, lane)} })
	})
}

// tilesOf is where the tiles start of the groups that have a column.
func (h halved) tilesOf(column *ir.Expr) *ir.Expr {
	width := h.across * fragment
	return horner(by(ir.FloorDiv, column, width), h.HalvesLen(h.config)/(h.cols.Step()/width), h.first)
}

// multiply adds the run's products to the sums, a stretch at a time. It does ready after its first loads.
// If it lags, it finishes the products that were started before it, and leaves its own last ones running.
func (h halved) multiply(products ir.Access, left leftOperand, ready stmts, lags bool) (body stmts) {
	depth, stretch := h.Depth(h.config), schedule.HalvesStretch(h.Depth(h.config))
	for from := int64(0); from < depth; from += stretch {
		loads, fragments := left(from, min(stretch, depth-from))
		if body = slices.Concat(body, loads, ready); lags || from > 0 {
			body = append(body, h.finish(products))
		}
		tiles := lanesAt(h.tiles, plus(h.tilesOf(h.left), ir.Int(from*2*h.across*fragment)), ir.HalvesDepth)
		body, ready = append(body, &ir.Intrinsic{Instruction: ir.StartHalves, Operands: []ir.Access{products, fragments, tiles}}), nil
	}
	if !lags {
		body = append(body, h.finish(products))
	}
	return body
}

func (h halved) finish(products ir.Access) ir.Stmt {
	return &ir.Intrinsic{Instruction: ir.FinishHalves, Operands: []ir.Access{lanesAt(h.products, zero, products.Lanes), products}}
}
