package passes

import (
	"math/bits"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// load converts a load whose index varies.
func (v *vectorizer) load(e, mask *ir.Expr) *ir.Expr {
	general := v.loadWhole(e, mask)
	if general.Op != ir.Load || !general.Access().Scattered() || e.Buffer.Memory != ir.Global || len(e.Args) != 1 || !v.mayWorkOut(e.Args[0], mask) {
		return general
	}
	if plain, test := v.betweenWraps(e.Args[0]); plain != nil {
		return ir.Apply(ir.Select, test, v.loadWhole(e.WithArgs(plain), mask), general)
	}
	return general
}

// mayWorkOut reports whether what index reads can be read even if no lane is active.
func (v *vectorizer) mayWorkOut(index, mask *ir.Expr) bool {
	return mask == nil || !index.Any(func(n *ir.Expr) bool { return n.Op == ir.Load && !v.inBounds(n.Access()) })
}

// loadWhole reads whole vectors where it can, as gathers, and masks on narrow elements, go
// lane by lane. Under a mask that holds everywhere but at the ends of the buffer.
func (v *vectorizer) loadWhole(e, mask *ir.Expr) *ir.Expr {
	wide, b := v.access(e.Access(), mask), e.Buffer
	byLanes := wide.Scattered() || wide.Mask != nil && b.Elem.Bytes() < 4
	if !byLanes || b.Memory != ir.Global || v.written[b] && !b.Dense || len(e.Args) != 1 || e.Mask != nil || !v.mayWorkOut(e.Args[0], mask) {
		return wide.Load()
	}
	base, offsets := v.laneOffsets(e.Args[0])
	if offsets == nil {
		return wide.Load()
	}
	whole := b.At(base.Plus(1, prove.Linear(ir.Int(offsets[0]))).Expr())
	whole.Lanes = v.lanes
	quick := whole.Load()
	if mask == nil && offsets[1]-offsets[0] > mostChannels && v.fillsSquare(e, side(wide)) {
		return wide.Load() // Squares takes fewer instructions
	} else if wide.Scattered() {
		quick = v.shuffled(b, base, offsets)
	}
	switch {
	case quick == nil:
		return wide.Load()
	case mask == nil:
		return quick
	}
	inside := ir.All(ir.Apply(ir.Le, ir.Int(-slices.Min(offsets)), base.Expr()),
		ir.Apply(ir.Lt, base.Plus(1, prove.Linear(ir.Int(slices.Max(offsets)))).Expr(), b.Shape[0]))
	return ir.Apply(ir.Select, inside, quick, wide.Load())
}

// fillsSquare reports whether a load is one of so many in the loop, or more, that lie side by side.
func (v *vectorizer) fillsSquare(load *ir.Expr, side int64) bool {
	own, present := prove.Linear(load.Args[0]), map[int64]bool{}
	ir.WalkExprs(v.body, func(e *ir.Expr) bool {
		if e.Op == ir.Load && e.Buffer == load.Buffer {
			if gap := prove.Linear(e.Args[0]).Plus(-1, own); len(gap.Terms) == 0 {
				present[gap.Const] = true
			}
		}
		return e.Op != ir.Select // its loads may be masked
	})
	var low, high int64
	for present[low-1] {
		low--
	}
	for present[high+1] {
		high++
	}
	return side > 1 && present[0] && high-low+1 >= side
}

// shuffled is a load whose lanes lie close together, as a few whole vectors and a permutation. So a
// stride of 2, a reversal or a repeat needs no gather. It is nil if they lie too far apart.
func (v *vectorizer) shuffled(b *ir.Buffer, base prove.Sum, offsets []int64) *ir.Expr {
	at := func(offset int64) *ir.Expr { return base.Plus(1, prove.Linear(ir.Int(offset))).Expr() }
	low, high := slices.Min(offsets), slices.Max(offsets)
	if low == high {
		return ir.Widen(b.At(at(low)).Load(), v.lanes)
	}
	width := min(int64(v.lanes), 1<<(bits.Len64(uint64(high-low+1))-1))
	starts := cover(offsets, width, func(offset int64) int64 { return min(offset, high+1-width) })
	// Neighbouring loads share vectors that start at round places, if the buffer has those.
	round := cover(offsets, width, func(offset int64) int64 { return offset &^ (width - 1) })
	if len(round) <= len(starts) && v.inBounds(b.At(at(round[0]))) && v.inBounds(b.At(at(round[len(round)-1]+width-1))) {
		starts = round
	}
	if len(starts) > min(v.lanes/2, 4) {
		return nil
	}
	return pick(offsets, starts, width, func(start int64) *ir.Expr {
		return ir.Access{Buffer: b, Index: []*ir.Expr{at(start)}, Lanes: int(width)}.Load()
	})
}

// laneOffsets writes index as a base that all lanes share and a constant for each, if it is that.
func (v *vectorizer) laneOffsets(index *ir.Expr) (base prove.Sum, offsets []int64) {
	for lane := range v.lanes {
		own := prove.Linear(v.scope.Simplify(renamer{v.lane: ir.Int(int64(lane))}.apply(index)))
		offsets, own.Const = append(offsets, own.Const), 0
		if lane == 0 {
			base = own
		}
		if len(own.Plus(-1, base).Terms) > 0 || v.varies(own.Expr()) {
			return base, nil
		}
	}
	return base, offsets
}

// cover gives rising starts of windows that hold all offsets. startFor places the window of an offset that none has yet.
func cover(offsets []int64, width int64, startFor func(offset int64) int64) (starts []int64) {
	for _, offset := range slices.Sorted(slices.Values(offsets)) {
		if len(starts) == 0 || offset >= starts[len(starts)-1]+width {
			starts = append(starts, startFor(offset))
		}
	}
	return starts
}

// pick takes each lane from its window: from the first two at once, and then from one more at a time.
func pick(offsets, starts []int64, width int64, window func(start int64) *ir.Expr) *ir.Expr {
	picked := window(starts[0])
	for i, start := range starts {
		if i == 0 && len(starts) > 1 {
			continue
		}
		args := []*ir.Expr{picked, window(start)}
		for lane, offset := range offsets {
			from := int64(lane)
			switch {
			case i <= 1 && offset < starts[0]+width:
				from = offset - starts[0]
			case offset >= start && offset < start+width:
				from = width + offset - start
			}
			args = append(args, ir.Int(from))
		}
		picked = ir.Apply(ir.Permute, args...)
	}
	return picked
}
