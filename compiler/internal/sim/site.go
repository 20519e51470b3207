package sim

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/tensor"
)

// masked is the position of a lane that touches no memory.
const masked = -1

const maxCUDAVectorBytes = 16

// action is what an access does to memory.
type action string

const (
	reads  action = "reads"
	writes action = "writes"
	adds   action = "adds to"
)

// A site is one access in the program text, with the checks that apply to it.
type site struct {
	*memory
	vm     *machine
	action action
	lanes  int

	index     []value
	indices   [][]word // the latest values of index
	mask      *value
	scattered bool
	out       *slot

	aligned, mayRace, counted bool
}

func (c *compiler) site(a ir.Access, action action) *site {
	s := &site{memory: c.memory(a.Buffer), vm: c.vm, action: action, lanes: a.Lanes, scattered: a.Scattered(), out: c.reserve()}
	if len(a.Index) != len(s.Shape) {
		fail(Invalid, "%s has rank %d, but is given %d indices", a.Buffer.Name, len(s.Shape), len(a.Index))
	}
	for _, index := range a.Index {
		s.index = append(s.index, c.perThread(index))
	}
	s.indices = make([][]word, len(s.index))
	if a.Mask != nil {
		mask := c.perThread(a.Mask)
		s.mask = &mask
	}
	if k := c.kernel; k != nil {
		s.mayRace = k.written[a.Buffer] && !s.perThread && (!k.singleThread || a.Buffer.Memory != ir.Shared)
		s.aligned, s.counted = c.vm.CUDA && a.Lanes > 1, c.vm.CUDA && !s.perThread
	}
	isFragment := c.inFragments && s.perThread
	if s.aligned && (s.scattered || a.Mask != nil || a.Lanes*a.Buffer.Elem.Bytes() > maxCUDAVectorBytes && !isFragment) {
		fail(Invalid, "a vector access to %s must be contiguous, unmasked and of at most %d bytes on CUDA", a.Buffer.Name, maxCUDAVectorBytes)
	}
	s.aligned = s.aligned && !isFragment // an instruction names its registers one by one
	return s
}

// touch checks and records the access, and returns each lane's position in the storage.
func (s *site) touch(active []int64) []int64 {
	if s.freed {
		fail(OutOfBounds, "%s %s %s after it was freed", s.vm.who(active[0]), s.action, s.buffer.Name)
	}
	positions := s.locate(active)
	if s.aligned {
		s.checkAlignment(active, positions)
	}
	if s.vm.Trace != nil {
		s.trace(active, positions)
	}
	if s.counted {
		s.count(active, positions)
	}
	if s.perThread && s.vm.threads > 1 {
		for i, t := range active {
			for k := i * s.lanes; k < (i+1)*s.lanes; k++ {
				if positions[k] != masked {
					positions[k] += t * s.length
				}
			}
		}
	}
	s.record(active, positions)
	return positions
}

// record checks the access against what came before, and adds it to that.
func (s *site) record(active, positions []int64) {
	if s.buffer.Swizzled && s.action == writes {
		s.noteWriters(active, positions)
	}
	if s.mayRace {
		s.checkRaces(active, positions)
	}
	if s.owners != nil {
		s.checkInitialised(active, positions)
	}
}

func (s *site) locate(active []int64) []int64 {
	for axis, index := range s.index {
		s.indices[axis] = index.eval(active)
	}
	positions := s.out.take(len(active) * s.lanes)
	if len(s.index) == 1 && s.mask == nil && (s.lanes == 1 || s.scattered) {
		for k, p := range s.indices[0] {
			if uint64(p) >= uint64(s.length) {
				s.outside(active, k)
			}
			positions[k] = p
		}
		return positions
	}
	var mask []word
	if s.mask != nil {
		mask = s.mask.eval(active)
	}
	for i := range active {
		row, columns := s.row(i)
		for lane := range s.lanes {
			k := i*s.lanes + lane
			if mask != nil && mask[i*s.mask.lanes+min(lane, s.mask.lanes-1)] == 0 {
				positions[k] = masked
			} else if column := s.column(i, lane); uint64(column) < uint64(columns) {
				positions[k] = row + column
			} else {
				s.outside(active, k)
			}
		}
	}
	return positions
}

// row is the start and length of the row that active thread number i names. One outside the buffer has no length.
func (s *site) row(i int) (start, length int64) {
	last := len(s.Shape) - 1
	if last < 0 {
		return 0, 1
	}
	for axis, extent := range s.Shape[:last] {
		index := s.indices[axis][i]
		if uint64(index) >= uint64(extent) {
			return 0, 0
		}
		start = start*extent + index
	}
	return start * s.Shape[last], s.Shape[last]
}

func (s *site) column(i, lane int) int64 {
	switch {
	case s.scattered:
		return s.indices[0][i*s.lanes+lane]
	case len(s.indices) == 0:
		return int64(lane)
	}
	return s.indices[len(s.indices)-1][i] + int64(lane)
}

func (s *site) outside(active []int64, k int) {
	i := k / s.lanes
	var index []int64
	for _, values := range s.indices[:max(0, len(s.indices)-1)] {
		index = append(index, values[i])
	}
	index = append(index, s.column(i, k%s.lanes))
	fail(OutOfBounds, "%s %s %s%s, but its shape is %s",
		s.vm.who(active[i]), s.action, s.buffer.Name, tensor.FormatIndex(index), tensor.FormatIndex(s.Shape))
}

func (s *site) address(position int64) int64 {
	offset := position * int64(s.Type.Bytes())
	if s.buffer.Swizzled {
		offset = ir.Swizzle(offset)
	}
	return s.base + offset
}

func (s *site) checkAlignment(active, positions []int64) {
	size := int64(s.lanes * s.Type.Bytes())
	for i, t := range active {
		if p := positions[i*s.lanes]; p != masked && s.address(p)%size != 0 {
			fail(Misaligned, "%s %s %d bytes at %s, which is %d bytes past a multiple of that",
				s.vm.who(t), s.action, size, s.element(p), s.address(p)%size)
		}
	}
}

func (s *site) checkInitialised(active, positions []int64) {
	owners, generation, span, writing := s.owners, s.generation, s.span, s.action == writes
	for k, p := range positions {
		for cell := p * span; p != masked && cell < (p+1)*span; cell++ {
			if writing {
				owners[cell] = generation
			} else if owners[cell] != generation {
				s.uninitialised(active[k/s.lanes], p, owners[cell])
			}
		}
	}
}

func (s *site) uninitialised(thread, position int64, owner uint32) {
	reason := "which has not been written since it was allocated"
	if owner == inFlight {
		reason = "whose asynchronous copy or product has not been awaited"
	} else if owner > s.generation {
		reason = "whose bytes a later shared buffer has overwritten"
	}
	fail(Uninitialised, "%s %s %s, %s", s.vm.who(thread), s.action, s.element(position), reason)
}

func (s *site) trace(active, positions []int64) {
	for k, p := range positions {
		if p == masked {
			continue
		}
		access := Access{Buffer: s.buffer, Offset: p, Block: s.vm.block, Thread: active[k/s.lanes]}
		if s.action != writes {
			s.vm.Trace(access)
		}
		if access.Write = s.action != reads; access.Write {
			s.vm.Trace(access)
		}
	}
}
