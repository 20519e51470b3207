package sim

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

const warpSize = 32

// kernel is what the compiler knows of the launch that it is inside.
type kernel struct {
	*ir.Launch
	written      map[*ir.Buffer]bool
	singleThread bool
	arena        *arena // nil until shared memory is laid out
}

func (c *compiler) launch(l *ir.Launch) step {
	if c.kernel != nil {
		fail(Invalid, "the launch %s is inside another", l.Name)
	}
	extents, _ := c.operands(slices.Concat(l.Grid[:], l.Block[:]))
	c.kernel = &kernel{Launch: l, written: ir.Written(l.Body), arena: newArena(l),
		singleThread: l.Block[0].IsInt(1) && l.Block[1].IsInt(1) && l.Block[2].IsInt(1)}
	var indices [6]variable
	for i := range indices {
		axis := ir.BlockX + ir.Axis(i)
		indices[i] = c.declare(axis.Var(), !axis.IsThread() || l.Extent(axis).IsInt(1))
		defer delete(c.vars, axis.Var())
	}
	vm, body := c.vm, c.body(l.Body)
	c.kernel = nil
	return func(host []int64) {
		var sizes [6]int64
		for i, extent := range extents {
			sizes[i] = extent.eval(host)[0]
		}
		if slices.Min(sizes[:]) < 0 {
			fail(Invalid, "the launch %s has grid %d and block %d", l.Name, sizes[:3], sizes[3:])
		}
		if !slices.Contains(sizes[:], 0) {
			vm.launch, vm.grid, vm.shape = l, [3]int64(sizes[:3]), [3]int64(sizes[3:])
			vm.runGrid(body, indices[:3], indices[3:])
			vm.launch, vm.block, vm.threads = nil, 0, 1
		}
	}
}

func (vm *machine) runGrid(body step, blockIndex, threadIndex []variable) {
	vm.threads = int(vm.shape[0] * vm.shape[1] * vm.shape[2])
	vm.fences, vm.published = make([]uint32, vm.threads), make([]uint32, vm.threads)
	all := upTo(int64(vm.threads))
	for _, t := range all {
		for axis, index := range place(t, vm.shape) {
			threadIndex[axis].take(vm.threads)[t] = index
		}
	}
	blocks := upTo(vm.grid[0] * vm.grid[1] * vm.grid[2])
	vm.permute(blocks)
	vm.stats.Launches++
	vm.order.startLaunch()
	for _, vm.block = range blocks {
		for axis, index := range place(vm.block, vm.grid) {
			blockIndex[axis].take(1)[0] = index
		}
		vm.order.startBlock(vm.block)
		vm.copies, vm.products = queue{}, queue{}
		body(all)
	}
}

func upTo(n int64) []int64 {
	list := make([]int64, n)
	for i := range n {
		list[i] = i
	}
	return list
}

func (vm *machine) permute(list []int64) {
	if vm.rng != nil {
		vm.rng.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
}

func (vm *machine) barrier(active []int64) {
	if len(active) != vm.threads {
		fail(DivergentBarrier, "%s waits at a barrier that thread %s does not reach",
			vm.who(active[0]), formatPlace(firstAbsent(active, 0), vm.shape))
	}
	vm.stats.Barriers++
	copy(vm.published, vm.fences)
	vm.order.barrier()
}

// firstAbsent is the first thread, counting from first, that active lacks.
func firstAbsent(active []int64, first int64) int64 {
	for _, t := range active {
		if t != first {
			break
		}
		first++
	}
	return first
}

// nextWarp is the number of threads at the start of active that share a warp.
func nextWarp(active []int64) int {
	n := min(warpSize, len(active))
	for active[n-1]/warpSize != active[0]/warpSize {
		n--
	}
	return n
}

func (c *compiler) shuffle(s *ir.Shuffle) step {
	if s.Xor < 0 || s.Xor >= warpSize {
		fail(BadShuffle, "the lane mask %d leaves the warp", s.Xor)
	}
	vm, target, v := c.vm, c.vars[s.Var], c.perThread(s.Value)
	return func(active []int64) {
		values, received := v.eval(active), target.take(vm.threads*v.lanes)
		for len(active) > 0 {
			first, n := active[0]&^(warpSize-1), nextWarp(active)
			if n != min(warpSize, vm.threads-int(first)) {
				fail(BadShuffle, "%s shuffles without thread %s of its warp", vm.who(active[0]), formatPlace(firstAbsent(active, first), vm.shape))
			}
			for lane, t := range active[:n] {
				partner := lane ^ s.Xor
				if partner >= n {
					fail(BadShuffle, "%s shuffles with lane %d, but its warp has only %d threads", vm.who(t), partner, n)
				}
				copy(received[int(t)*v.lanes:], values[partner*v.lanes:(partner+1)*v.lanes])
			}
			active, values = active[n:], values[n*v.lanes:]
		}
	}
}
