package sim

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/tensor"
)

// splitHalves leaves all of a number in its high half, as the simulator multiplies whole numbers.
func (c *compiler) splitHalves(s *ir.Intrinsic) step {
	whole := c.fragments(s.Operands[1])
	return c.perLane(s.Operands[0], func(active []int64, halves []word) {
		clear(halves)
		for i, value := range whole.eval(active) {
			halves[i/4*8+i%4] = value
		}
	})
}

// splitWeights cuts the high halves off. Both are rounded as they are stored.
func (c *compiler) splitWeights(s *ir.Intrinsic) step {
	whole, elem := c.fragments(s.Operands[1]), s.Operands[0].Buffer.Elem
	return c.perLane(s.Operands[0], func(active []int64, halves []word) {
		for i, value := range whole.eval(active) {
			weight, dropped := toFloat(value), 45
			if elem == graph.F16 {
				dropped = 42
			}
			high := tensor.Round(elem, math.Float64frombits(math.Float64bits(weight)>>dropped<<dropped))
			low := weight - high
			if elem == graph.F16 && weight > 0 {
				low += 0x1p-24
			}
			halves[i/8*16+i%8], halves[i/8*16+8+i%8] = toWord(high), toWord(low)
		}
	})
}

// startHalves reads the halves of B both now and when it is awaited, and nothing may read its products between.
// The fragments are those of "Matrix Fragments for wgmma.mma_async.m64nNk8" in the PTX manual.
func (c *compiler) startHalves(s *ir.Intrinsic) step {
	vm, products, left := c.vm, c.site(firstOf(s.Operands[0]), writes), c.fragments(s.Operands[1])
	count, depth := s.Operands[0].Lanes, 2*left.lanes
	columns := 2 * count
	right := c.tiles(s.Operands[2], 2*columns*depth, func(i int) int64 {
		row, k := i/depth, i%depth
		return int64((k/ir.HalvesDepth*2*columns+row)*ir.HalvesDepth + k%ir.HalvesDepth/8*8 + k%2*4 + k%8/2)
	})
	finish := func(threads, own, b []int64, rows []float64) {
		halves, values := right.read(threads, b), make([]word, len(own))
		for i := range values {
			row, col := placeInGroup(i, count)
			sum := 0.0
			for k := range depth {
				sum += rows[row*depth+k] * (toFloat(halves[col*depth+k]) + toFloat(halves[(columns+col)*depth+k]))
			}
			values[i], products.owners[own[i]] = toWord(sum), products.generation
		}
		products.write(own, values)
	}
	return func(active []int64) {
		vm.checkGroups(active)
		for threads := range slices.Chunk(slices.Clone(active), groupSize) {
			rows := make([]float64, ir.TileSide*depth)
			for i, value := range left.eval(threads) {
				row, k := placeInGroup(i, left.lanes)
				rows[row*depth+k] = toFloat(value)
			}
			b, own := right.locate(threads), products.occupy(threads, count)
			vm.products.open = append(vm.products.open, func() { finish(threads, own, b, rows) })
		}
		vm.products.commit()
	}
}

func (c *compiler) finishHalves(s *ir.Intrinsic) step {
	vm, sums, products := c.vm, c.fragments(s.Operands[0]), c.fragments(s.Operands[1])
	return c.perLane(s.Operands[0], func(active []int64, results []word) {
		vm.products.await(0)
		before := sums.eval(active)
		for i, product := range products.eval(active) {
			results[i] = toWord(toFloat(before[i]) + toFloat(product))
		}
	})
}

// perLane writes what compute gives for all active threads, one after another.
func (c *compiler) perLane(to ir.Access, compute func(active []int64, results []word)) step {
	out, target := c.reserve(), c.fragmentSite(to)
	return func(active []int64) {
		results := out.take(len(active) * to.Lanes)
		compute(active, results)
		target.write(target.touch(active), results)
	}
}

// fragments loads an operand of a matrix instruction, which may be wider than any vector.
func (c *compiler) fragments(a ir.Access) value {
	c.inFragments = true
	defer func() { c.inFragments = false }()
	return c.load(a, c.reserve())
}

func (c *compiler) fragmentSite(a ir.Access) *site {
	c.inFragments = true
	defer func() { c.inFragments = false }()
	return c.site(a, writes)
}
