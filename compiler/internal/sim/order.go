package sim

import (
	"slices"
	"sort"
)

// ordering knows which accesses are certain to happen before which. Its clock
// ticks at the start of a block, at a barrier and at a fence.
//
// Inside a block only a barrier orders two threads. A block hands what it did to
// a later one by a fence and then an atomic addition to a counter, whose earlier
// value that later block takes from an addition of its own.
type ordering struct {
	clock                               uint32
	launchStart, blockStart, epochStart uint32 // an epoch lies between two barriers
	blocks                              []blockLog
	acquired                            map[location]stamp // the running block's first look at each counter
}

type location struct {
	memory   *memory
	position int64
}

type blockLog struct {
	number   int64
	start    uint32
	fences   []fence
	releases []release
}

type fence struct {
	clock, epochStart uint32
	threads           []int64
}

// A release is an atomic addition after a fence.
type release struct {
	counter    location
	thread     int64
	epochStart uint32
	fences     int // how many came before it
}

func (o *ordering) startLaunch() {
	o.launchStart, o.blocks, o.acquired = o.clock+1, o.blocks[:0], map[location]stamp{}
}

func (o *ordering) startBlock(number int64) {
	o.barrier()
	o.blockStart = o.clock
	o.blocks = append(o.blocks, blockLog{number: number, start: o.clock})
	clear(o.acquired)
}

func (o *ordering) barrier() {
	o.clock++
	o.epochStart = o.clock
}

func (o *ordering) fence(active []int64) {
	o.clock++
	if len(o.blocks) > 0 {
		running := &o.blocks[len(o.blocks)-1]
		running.fences = append(running.fences, fence{o.clock, o.epochStart, slices.Clone(active)})
	}
}

func (o *ordering) atomic(counter location, thread int64, looksAtOld bool) {
	if running := &o.blocks[len(o.blocks)-1]; len(running.fences) > 0 {
		running.releases = append(running.releases, release{counter, thread, o.epochStart, len(running.fences)})
	}
	if looksAtOld {
		if _, ok := o.acquired[counter]; !ok {
			o.acquired[counter] = stamp{o.clock, int32(thread)}
		}
	}
}

// sameBlockBefore reports whether the running block made the earlier access, and thread is certain to come after it.
func (o *ordering) sameBlockBefore(earlier stamp, thread int32) bool {
	return earlier.clock >= o.blockStart && (earlier.clock < o.epochStart || earlier.thread == thread)
}

// join is the stamp that stands for both of two accesses that do not conflict.
func (o *ordering) join(earlier, now stamp) stamp {
	if earlier.clock >= o.epochStart && earlier.thread != now.thread {
		now.thread = several
	}
	return now
}

func (o *ordering) blockAt(clock uint32) *blockLog {
	return &o.blocks[sort.Search(len(o.blocks), func(i int) bool { return o.blocks[i].start > clock })-1]
}

// handedOver reports whether an access by an earlier block is certain to come before what thread does now.
func (o *ordering) handedOver(block *blockLog, access stamp, thread int32) bool {
	for _, r := range block.releases {
		if seen, ok := o.acquired[r.counter]; ok && o.sameBlockBefore(seen, thread) &&
			slices.ContainsFunc(block.fences[:r.fences], func(f fence) bool { return f.links(access, r) }) {
			return true
		}
	}
	return false
}

// links reports whether some thread ran the fence after the access and before the release.
func (f fence) links(access stamp, r release) bool {
	ranBy := func(thread int64) bool {
		_, found := slices.BinarySearch(f.threads, thread)
		return found
	}
	barrierBefore, barrierAfter := access.clock < f.epochStart, f.clock < r.epochStart
	if barrierBefore {
		return barrierAfter || ranBy(r.thread)
	}
	return access.clock < f.clock && ranBy(int64(access.thread)) && (barrierAfter || int64(access.thread) == r.thread)
}
