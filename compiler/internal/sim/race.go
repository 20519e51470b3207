package sim

import "github.com/autotune/autotune/compiler/internal/ir"

// several stands for more than one thread.
const several = -1

// A stamp says when, and by which thread, a cell was touched. The clock gives the block.
type stamp struct {
	clock  uint32
	thread int32
}

// history is the latest access of each kind to a cell.
type history struct {
	write, add, read stamp
	earlierRead      stamp // by a block before that of read
}

func (s *site) checkRaces(active, positions []int64) {
	if s.history == nil {
		s.history = make([]history, len(s.Data)/s.Type.Bytes())
	}
	o, reading, writing := &s.vm.order, s.action == reads, s.action == writes
	since := o.launchStart
	if s.buffer.Memory == ir.Shared {
		since = o.blockStart
	}
	for i, t := range active {
		now := stamp{o.clock, int32(t)}
		for _, p := range positions[i*s.lanes : (i+1)*s.lanes] {
			check := func(earlier stamp, did action) {
				if earlier.clock >= since && !o.sameBlockBefore(earlier, now.thread) {
					s.checkHandOff(t, p, earlier, did)
				}
			}
			for cell := p * s.span; p != masked && cell < (p+1)*s.span; cell++ {
				h := &s.history[cell]
				check(h.write, writes)
				if reading || writing {
					check(h.add, adds)
				}
				if !reading {
					check(h.read, reads)
					check(h.earlierRead, reads)
				}
				switch {
				case writing:
					*h = history{write: now}
				case !reading:
					h.add = o.join(h.add, now)
				case h.read.clock < o.blockStart:
					h.earlierRead, h.read = h.read, now
				default:
					h.read = o.join(h.read, now)
				}
			}
		}
	}
}

// checkHandOff fails unless the earlier access, which no barrier orders, was handed over by another block.
func (s *site) checkHandOff(thread, position int64, earlier stamp, did action) {
	vm, o := s.vm, &s.vm.order
	block, problem := o.blockAt(earlier.clock), ""
	switch {
	case earlier.clock >= o.blockStart:
		problem = "with no barrier between"
	case !o.handedOver(block, earlier, int32(thread)):
		problem = "with no fence and atomic counter to order the blocks"
	case s.action == reads && !s.buffer.Volatile:
		problem = "and the buffer is not volatile, so a stale value may be cached"
	default:
		return
	}
	fail(Race, "%s %s %s after %s by %s, %s", vm.who(thread), s.action, s.element(position),
		map[action]string{reads: "a read", writes: "a write", adds: "an atomic addition"}[did],
		vm.threadOf(int64(earlier.thread), block.number), problem)
}
