package sim

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

const (
	groupSize = 4 * warpSize
	tileLen   = ir.TileSide * ir.TileSide
)

// startProducts reads its operands both now and when it is awaited, and nothing may read its sums between.
// The fragments are those of "Matrix Fragments for wgmma.mma_async.m64nNk16" in the PTX manual.
func (c *compiler) startProducts(s *ir.Intrinsic) step {
	vm, sums := c.vm, c.site(firstOf(s.Operands[0]), writes)
	count, depth, dot := s.Operands[0].Lanes, s.Operands[2].Lanes, dotProduct(s)
	left, right := c.leftOfProducts(s), c.squareTiles(s.Operands[2], 2*count/ir.TileSide, s.Transposed[1])
	if sums.users == nil {
		sums.users = map[int64]int{}
	}
	finish := func(threads, own []int64, a func() []word, b []int64) {
		rows, cols := a(), right.read(threads, b)
		values := make([]word, len(own))
		sums.read(values, own)
		for i, value := range values {
			row, col := placeInGroup(i, count)
			values[i] = dot(value, rows[row*depth:][:depth], cols[col*depth:])
		}
		if sums.users[own[0]]--; sums.users[own[0]] == 0 {
			for _, p := range own {
				sums.owners[p] = sums.generation
			}
		}
		sums.write(own, values)
	}
	return func(active []int64) {
		vm.checkGroups(active)
		for threads := range slices.Chunk(slices.Clone(active), groupSize) {
			a, b, own := left(threads), right.locate(threads), sums.occupy(threads, count)
			sums.users[own[0]]++
			vm.products.open = append(vm.products.open, func() { finish(threads, own, a, b) })
		}
		vm.products.commit()
	}
}

// leftOfProducts starts a group's reading of A, and gives the function that finishes it.
func (c *compiler) leftOfProducts(s *ir.Intrinsic) func(threads []int64) func() []word {
	if s.Instruction == ir.StartProducts {
		tile := c.squareTiles(s.Operands[1], 1, s.Transposed[0])
		return func(threads []int64) func() []word {
			positions := tile.locate(threads)
			return func() []word { return tile.read(threads, positions) }
		}
	}
	halves := c.fragments(s.Operands[1])
	return func(threads []int64) func() []word {
		return func() []word {
			rows := make([]word, tileLen)
			for i, half := range halves.eval(threads) {
				row, k := placeInGroup(i/16*8+i%8, halves.lanes/2)
				rows[row*ir.TileSide+k] = toWord(toFloat(rows[row*ir.TileSide+k]) + toFloat(half))
			}
			return rows
		}
	}
}

// placeInGroup is where entry i of a group's fragments lies in their matrix, if each thread has so many.
func placeInGroup(i, each int) (row, col int) {
	thread, entry := i/each, i%each
	return thread/warpSize*16 + thread%warpSize/4 + entry/2%2*8, entry/4*8 + thread%4*2 + entry%2
}

func (vm *machine) checkGroups(active []int64) {
	if len(active) != vm.threads || len(active)%groupSize != 0 {
		fail(BadShuffle, "%s starts products without whole groups of four warps", vm.who(active[0]))
	}
}

// writer is the thread that wrote an element of a tile, and the number of the publication by which the tensor cores will see it.
type writer struct{ thread, publication uint32 }

func (s *site) noteWriters(active, positions []int64) {
	if s.writers == nil {
		s.writers = make([]writer, s.length)
	}
	for i, p := range positions {
		if t := active[i/s.lanes]; p != masked {
			s.writers[p] = writer{uint32(t), s.vm.fences[t] + 1}
		}
	}
}

func (s *site) isPublished(position int64) bool {
	return s.writers == nil || s.writers[position].publication <= s.vm.published[s.writers[position].thread]
}

func (vm *machine) publish(active []int64) {
	for _, t := range active {
		vm.fences[t]++
	}
}

// occupy puts count elements of each thread in flight, from the one that the site names, and gives their positions.
func (s *site) occupy(threads []int64, count int) (positions []int64) {
	for i, first := range s.locate(threads) {
		if first+int64(count) > s.length {
			s.outside(threads, i)
		}
		for entry := range int64(count) {
			p := threads[i]*s.length + first + entry
			if owner := s.owners[p]; owner != s.generation && owner != inFlight {
				s.uninitialised(threads[i], p, owner)
			}
			positions, s.owners[p] = append(positions, p), inFlight
		}
	}
	return positions
}

// tiles is an operand of a product. Each thread of a group counts as reading an even share of it.
type tiles struct {
	first, shares *site
	offset        func(i int) int64 // of each element that is read, with the reduced axis innermost
}

func (c *compiler) tiles(a ir.Access, elements int, offset func(i int) int64) tiles {
	first := c.site(firstOf(a), reads)
	shares := *first
	shares.lanes = elements / groupSize
	return tiles{first, &shares, offset}
}

func (c *compiler) squareTiles(a ir.Access, count int, transposed bool) tiles {
	return c.tiles(a, count*ir.TileSide*a.Lanes, func(i int) int64 {
		if transposed {
			i = i/tileLen*tileLen + i%ir.TileSide*ir.TileSide + i%tileLen/ir.TileSide
		}
		return int64(i)
	})
}

func (t tiles) locate(threads []int64) []int64 {
	starts, positions := t.first.locate(threads), make([]int64, t.shares.lanes*groupSize)
	if slices.Min(starts) != slices.Max(starts) || t.first.address(starts[0])%ir.SwizzleAlignment != 0 {
		fail(Misaligned, "the group of %s does not agree on an aligned tile of %s", t.first.vm.who(threads[0]), t.first.buffer.Name)
	}
	for i := range positions {
		if positions[i] = starts[0] + t.offset(i); positions[i] >= t.first.length {
			t.first.outside(threads, 0)
		}
		if !t.first.isPublished(positions[i]) {
			fail(Race, "%s starts products of tiles that have not been published", t.first.vm.who(threads[0]))
		}
	}
	t.shares.record(threads, positions)
	return positions
}

func (t tiles) read(threads, positions []int64) []word {
	t.shares.record(threads, positions)
	words := make([]word, len(positions))
	t.shares.read(words, positions)
	return words
}

func firstOf(a ir.Access) ir.Access { return a.Buffer.At(a.Index...) }
