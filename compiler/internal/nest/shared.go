package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// edge is one dimension of a shared tile. locate adds to at the axes at an offset along it, and says if that is in range.
type edge struct {
	axis             *ir.Var
	capacity, stride int64
	locate           func(at point, offset *ir.Expr) (_ point, valid *ir.Expr)
}

func (s span) edge(stride int64) edge {
	return edge{s.axis.Var, s.Step(), stride, func(at point, offset *ir.Expr) (point, *ir.Expr) {
		index := plus(s.origin, offset)
		return at.with(s.axis, index), less(index, s.axis.Extent)
	}}
}

// reducedEdge is a run of K and the trailing axes as one, which makes a convolution a plain product.
func (t *tile) reducedEdge(s staged, run cursor) edge {
	trail := t.sweeps[0].Trail
	points, origin := fuse.Points(trail), horner(run.block, run.Steps, zero)
	return edge{run.axis.Var, t.Depth(t.config), s.layout.K / points, func(at point, offset *ir.Expr) (point, *ir.Expr) {
		valid := ir.All(less(offset, ir.Int(run.Steps*points)), less(horner(origin, points, offset), horner(run.axis.Extent, points, zero)))
		for _, axis := range slices.Backward(trail) {
			at, offset = at.with(axis, by(ir.Mod, offset, axis.Size)), by(ir.FloorDiv, offset, axis.Size)
		}
		return at.with(run.axis, plus(origin, offset)), valid
	}}
}

// fillShared has a block's threads copy together those of the tile's operands that are not pipelined.
func (t *tile) fillShared(at point, run *cursor) (body stmts) {
	for _, s := range t.copied() {
		if s.Buffers == 1 {
			body = append(body, t.fill(s, at, run, zero)...)
		}
	}
	return body
}

// fill copies an operand to one of its buffers. The copy has a thread mapping of its
// own, along the source's memory order, so its loads coalesce.
func (t *tile) fill(s staged, at point, run *cursor, slot *ir.Expr) stmts {
	var edges []edge
	if s.AlongY {
		edges = append(edges, t.rows.edge(s.layout.Y))
	}
	if run != nil {
		edges = append(edges, t.reducedEdge(s, *run))
	}
	if s.AlongX {
		edges = append(edges, t.cols.edge(s.layout.X))
	}
	slow, fast := edges[0], edges[1]
	if slow.axis == s.Along {
		slow, fast = fast, slow
	}
	lanes := s.Lanes
	for lanes > 1 && (fast.capacity%lanes != 0 || s.Buffers == 1 && slow.capacity*fast.capacity/lanes < t.x.Threads*t.y.Threads) {
		lanes /= 2
	}
	width := s.stripWidth(fast, lanes)
	whole := fast.capacity / lanes
	pieces := (whole + width - 1) / width * width // of a row, with the idle ones that fill its last strip
	byPoint := s.buffer.Elem == s.buffer.Elem.Computed() && t.copiesByPoint(slow, run, pieces)
	batch := int64(1)
	switch {
	case byPoint && s.Buffers > 1:
		batch = maxWindowCopies
	case s.Source != nil:
		batch = maxUnrolledCopies // so that several loads are in flight
	}
	copyPiece := func(vector *ir.Expr, rows int64, row func(*ir.Expr) *ir.Expr) stmts {
		major, column, needed := by(ir.FloorDiv, vector, width), by(ir.Mod, vector, width), ir.True
		if width < whole {
			major, column = by(ir.Mod, major, rows), horner(by(ir.FloorDiv, major, rows), width, column)
		}
		major = row(major)
		if t.config[schedule.TensorCores] != 0 && s.buffer.Elem == graph.F32 && fast.stride == 1 && slow.stride == fragment+quarter {
			major = everyOther(major) // such a row takes half the banks, and the next but one the rest
		}
		if pieces > whole {
			needed = less(column, ir.Int(whole))
		}
		place := func(lane *ir.Expr) (ir.Access, point, *ir.Expr) {
			minor := horner(column, lanes, lane)
			here, inSlow := slow.locate(at, major)
			here, inFast := fast.locate(here, minor)
			position := horner(major, slow.stride, horner(minor, fast.stride, zero))
			if s.buffer.Swizzled {
				position = plus(t.inTiles(s, major, horner(column, lanes, zero)), lane)
			}
			return s.buffer.At(horner(slot, s.layout.Len, position)), here, ir.All(inSlow, inFast)
		}
		if s.Buffers > 1 {
			to, here, valid := place(zero)
			return when(needed, s.copyAsync(to, here, valid, int(lanes)))
		}
		return when(needed, eachLane(lanes, func(lane *ir.Expr) stmts {
			to, here, valid := place(lane)
			if s.Source == nil {
				return s.copyTo(to, here, valid)
			}
			return copyPlain(to, s.source(here, valid), lanes)
		}))
	}
	copyRows := func(rows int64, row func(*ir.Expr) *ir.Expr) stmts {
		return t.together(rows*pieces, batch, func(vector *ir.Expr) stmts { return copyPiece(vector, rows, row) })
	}
	if !byPoint {
		return copyRows(slow.capacity, func(row *ir.Expr) *ir.Expr { return row })
	}
	points := fuse.Points(t.sweeps[0].Trail)
	filled := run.Steps * points // the rest are zeros
	return append(copyRows(filled, func(row *ir.Expr) *ir.Expr {
		return horner(by(ir.Mod, row, run.Steps), points, by(ir.FloorDiv, row, run.Steps))
	}),
		copyRows(slow.capacity-filled, func(row *ir.Expr) *ir.Expr { return plus(row, ir.Int(filled)) })...)
}

// everyOther counts 0, 2, 1, 3, 4, 6, 5, 7 and so on.
func everyOther(i *ir.Expr) *ir.Expr {
	return horner(horner(by(ir.FloorDiv, i, 4), 2, by(ir.Mod, i, 2)), 2, by(ir.Mod, by(ir.FloorDiv, i, 2), 2))
}

// copyPlain reads the first element in place of a masked scalar, as loads behind branches would wait for one another.
func copyPlain(to, from ir.Access, lanes int64) stmts {
	if length, _ := from.Buffer.ConstLen(); lanes > 1 || length == 0 {
		return stmts{store(to, unmasked(from.Load()))}
	}
	body, present := bind(nil, "present", from.Mask)
	body, position := bind(body, "position", from.Index[0])
	body, value := bind(body, "loaded", from.Buffer.At(ir.Apply(ir.Select, present, position, zero)).Load())
	return append(body, store(to, ir.Apply(ir.Select, present, value, ir.Number(value.Type.Elem, 0))))
}

// stripWidth is the number of vectors that neighbouring threads take from one row of the source.
// A copy that transposes goes on to the next row before its stores meet in a bank, but not before a sector is used up.
// One that does not leaves a few threads idle, so that no pass through the banks spans two padded rows.
func (s staged) stripWidth(fast edge, lanes int64) int64 {
	const bankBytes, sectorBytes = 128, 32
	whole, width := fast.capacity/lanes, int64(1)
	stored, loaded := lanes*fast.stride*int64(s.buffer.Elem.Bytes()), lanes*int64(fuse.Loads(s.Value)[0].Buffer.Elem.Bytes())
	for width*stored%bankBytes != 0 || width*loaded < sectorBytes {
		width *= 2
	}
	if fast.stride == 1 && lanes > 1 && whole > width {
		return (whole + width - 1) / width * width
	}
	if fast.stride == 1 || whole < width {
		return whole
	}
	return width
}

// copiesByPoint reports whether each turn of a copy can take one point of the trailing axes, for several
// positions along K. That point is then a constant, and so are the divisions that find its place in the source.
func (t *tile) copiesByPoint(slow edge, run *cursor, rowPieces int64) bool {
	points, threads := fuse.Points(t.sweeps[0].Trail), t.x.Threads*t.y.Threads
	return run != nil && points > 1 && slow.axis == run.axis.Var && run.Steps*rowPieces%threads == 0 &&
		(slow.capacity == run.Steps*points || t.GroupsSplit(t.config))
}

// The most turns of a cooperative copy that are written out: as a rule, and for an asynchronous copy by points.
const maxUnrolledCopies, maxWindowCopies = 8, 36

// together shares count pieces of work among the threads of the tile, neighbours to neighbours.
// A few turns are all written out, and many in batches.
func (t *tile) together(count, batch int64, body func(piece *ir.Expr) stmts) stmts {
	if count <= maxUnrolledCopies*t.x.Threads*t.y.Threads {
		batch = maxUnrolledCopies
	}
	return t.amongThreads(ir.Int(count), batch, body)
}

func (b *builder) amongThreads(count *ir.Expr, batch int64, body func(piece *ir.Expr) stmts) stmts {
	threads := b.x.Threads * b.y.Threads
	return unrolled("turn", ceilDiv(count, threads), batch, func(turn *ir.Expr) stmts {
		piece := horner(turn, threads, b.thread())
		return when(less(piece, count), body(piece))
	})
}

// thread numbers the threads of the tile as the hardware does.
func (b *builder) thread() *ir.Expr { return horner(b.y.thread, b.x.Threads, b.x.thread) }

// wholeSteps reports whether the copies' zeros spare the reduction all guards, so that one body serves the edges too.
func (b *builder) wholeSteps() bool {
	return b.GPU && b.Contraction && b.Scores == nil && b.onlyRows == nil && b.config[schedule.StageX]*b.config[schedule.StageY] != 0 &&
		len(b.copies) > 0 && !b.readsGlobal(b.X) && !b.readsGlobal(b.Y)
}
