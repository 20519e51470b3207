package sim

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// inFlight owns the cells that an asynchronous copy may write at any moment.
const inFlight = math.MaxUint32

// queue holds a block's unfinished copies or products, each as the function that completes it.
type queue struct {
	open   []func()
	groups [][]func()
}

func (q *queue) commit() { q.groups, q.open = append(q.groups, q.open), nil }

func (q *queue) await(pending int) {
	for ; len(q.groups) > pending; q.groups = q.groups[1:] {
		for _, complete := range q.groups[0] {
			complete()
		}
	}
}

func (c *compiler) intrinsic(s *ir.Intrinsic) step {
	vm := c.vm
	if c.kernel == nil {
		fail(Invalid, "%s is outside a launch", ir.Instructions[s.Instruction])
	}
	switch s.Instruction {
	case ir.CopyAsync:
		return c.copyAsync(s.Operands[0], s.Operands[1])
	case ir.LoadMatrices, ir.LoadTransposed:
		return c.loadMatrices(s)
	case ir.MultiplyMatrices:
		return c.multiplyMatrices(s)
	case ir.ShareInRow:
		return c.shareInRow(s)
	case ir.SwapLanes:
		return c.swapLanes(s)
	case ir.StartProducts, ir.StartWeighing:
		return c.startProducts(s)
	case ir.SplitHalves:
		return c.splitHalves(s)
	case ir.SplitWeights:
		return c.splitWeights(s)
	case ir.StartHalves:
		return c.startHalves(s)
	case ir.FinishHalves:
		return c.finishHalves(s)
	case ir.PublishTiles:
		return vm.publish
	}
	return func(active []int64) {
		if len(active) != vm.threads {
			fail(Invalid, "%s runs %s without the rest of its block", vm.who(active[0]), ir.Instructions[s.Instruction])
		}
		switch s.Instruction {
		case ir.CommitCopies:
			vm.copies.commit()
		case ir.AwaitCopies:
			vm.copies.await(s.Pending)
		case ir.AwaitProducts, ir.FinishProducts:
			vm.products.await(s.Pending)
		}
	}
}

// copyAsync counts as a write both when it starts and when it is awaited, and nothing may read its target between.
func (c *compiler) copyAsync(to, from ir.Access) step {
	present := ir.True
	if from.Mask != nil {
		present, from.Mask = from.Mask, nil
	}
	vm, lists, mask := c.vm, c.reserve(), c.expr(present)
	source, target := c.load(from, c.reserve()), c.site(to, writes)
	start := func(threads []int64, values []word) {
		threads, positions := slices.Clone(threads), slices.Clone(target.touch(threads))
		for _, p := range positions {
			for cell := p * target.span; cell < (p+1)*target.span; cell++ {
				target.owners[cell] = inFlight
			}
		}
		vm.copies.open = append(vm.copies.open, func() {
			target.record(threads, positions)
			target.write(positions, values)
		})
	}
	return func(active []int64) {
		copying, clearing := partition(active, mask.compact(active), lists)
		if len(copying) > 0 {
			start(copying, slices.Clone(source.eval(copying)))
		}
		if len(clearing) > 0 {
			start(clearing, make([]word, len(clearing)*to.Lanes))
		}
	}
}

// warpWide runs a matrix instruction, whose compute gets one warp's operands and results, lane after lane.
func (c *compiler) warpWide(s *ir.Intrinsic, sources []ir.Access, compute func(result []word, operands [][]word)) step {
	var loads []value
	for _, a := range sources {
		loads = append(loads, c.fragments(a))
	}
	vm, out, to := c.vm, c.reserve(), s.Operands[0]
	var target *site
	if to.Lanes*to.Buffer.Elem.Bytes() <= maxCUDAVectorBytes {
		target = c.site(to, writes)
	} else { // no vector is that wide, so none need be aligned
		target = c.fragmentSite(to)
	}
	values, operands := make([][]word, len(loads)), make([][]word, len(loads))
	return func(active []int64) {
		for i, load := range loads {
			values[i] = load.eval(active)
		}
		result := out.take(len(active) * target.lanes)
		for first := 0; first < len(active); first += warpSize {
			if nextWarp(active[first:]) != warpSize {
				fail(BadShuffle, "%s runs %s without a whole warp", vm.who(active[first]), ir.Instructions[s.Instruction])
			}
			for i, load := range loads {
				operands[i] = values[i][first*load.lanes:]
			}
			compute(result[first*target.lanes:], operands)
		}
		target.write(target.touch(active), result)
	}
}

// loadMatrices gives each group of four lanes one row of every matrix, two neighbours to a lane.
func (c *compiler) loadMatrices(s *ir.Intrinsic) step {
	packed := s.Operands[0].Lanes / 8
	return c.warpWide(s, s.Operands[1:], func(fragments []word, operands [][]word) {
		for lane := range warpSize {
			for i := range 8 {
				matrix, row, col := i/2, lane/4, lane%4*2+i%2
				if s.Instruction == ir.LoadTransposed {
					row, col = col, row
				}
				copy(fragments[(lane*8+i)*packed:][:packed], operands[0][((matrix*8+row)*8+col)*packed:])
			}
		}
	})
}

// multiplyMatrices follows "Matrix Fragments for mma.m16n8k16 with floating point type" in the PTX manual. It splits no operand.
func (c *compiler) multiplyMatrices(s *ir.Intrinsic) step {
	left, right, dot := s.Operands[1].Lanes, s.Operands[2].Lanes, dotProduct(s)
	packed := max(left/8, 1)
	return c.warpWide(s, s.Operands, func(sums []word, operands [][]word) {
		var a [16][32]word
		var b [8][32]word
		for lane := range warpSize {
			group, pair := lane/4, lane%4*2
			for i := range left / packed {
				copy(a[group+i/2%2*8][(pair+i%2+i/4*8)*packed:][:packed], operands[1][lane*left+i*packed:])
			}
			for i := range right / packed {
				copy(b[group][(pair+i%2+i/2*8)*packed:][:packed], operands[2][lane*right+i*packed:])
			}
		}
		for lane := range warpSize {
			for i := range 4 {
				sums[lane*4+i] = dot(operands[0][lane*4+i], a[lane/4+i/2*8][:2*left], b[lane%4*2+i%2][:])
			}
		}
	})
}

// dotProduct is how a matrix instruction adds the products of a row and a column to a sum.
func dotProduct(s *ir.Intrinsic) func(sum word, row, column []word) word {
	if !s.Operands[0].Buffer.Elem.IsFloat() {
		return func(sum word, row, column []word) word {
			for k, a := range row {
				sum += a * column[k]
			}
			return word(int32(sum))
		}
	}
	return func(sum word, row, column []word) word {
		total := toFloat(sum)
		for k, a := range row {
			total += toFloat(a) * toFloat(column[k])
		}
		return toWord(total)
	}
}

func (c *compiler) shareInRow(s *ir.Intrinsic) step {
	return c.warpWide(s, s.Operands[1:], func(shared []word, operands [][]word) {
		for i := range 4 * warpSize {
			shared[i] = operands[0][i/4^i%4]
		}
	})
}

func (c *compiler) swapLanes(s *ir.Intrinsic) step {
	return c.warpWide(s, s.Operands[1:], func(swapped []word, operands [][]word) {
		for lane := range warpSize {
			swapped[lane] = operands[0][lane^s.Xor]
		}
	})
}
