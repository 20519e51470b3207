package cuda

import (
	"reflect"
	"slices"

	"github.com/autotune/autotune/measure/internal/backend"
)

// A batch is several calls in one CUDA graph, so that what the events cost is spread over them.
//
// A call must not find what the one before it left: its data in the cache, if timing is cold,
// or an input already updated. So each call has a set of its own of such buffers, which is
// filled before every sample. Scratch is shared, as a call writes it before reading it, and
// so every schedule of a problem can have a batch of the same length.
type batch struct {
	call     *backend.Call
	calls    int
	copies   []copied
	setBytes uint64
	graph    handle
}

// copied is a buffer of which each call has its own.
type copied struct {
	buffer, source int
	offset         uint64 // in a set
}

// allocateSets takes half the L2's size: restored sets stay in a warm cache, and cold ones never evict each other.
func (d *device) allocateSets(l2Bytes uint64) status {
	d.setsBytes = l2Bytes / 2
	return d.MemAlloc(&d.sets, d.setsBytes+2*backend.GuardBytes)
}

func (d *device) set(b *batch, i int) address {
	return d.sets + backend.GuardBytes + address(uint64(i)*b.setBytes)
}

// planBatch gives a batch without its graph.
func (d *device) planBatch(call *backend.Call, ask backend.Ask) *batch {
	const alignment = 256
	b := &batch{call: call}
	for i, buffer := range call.Buffers {
		source := i
		if r := slices.IndexFunc(call.Restores, func(r backend.Restore) bool { return r.To == i }); r >= 0 {
			source = call.Restores[r].From
		}
		isOriginal := slices.ContainsFunc(call.Restores, func(r backend.Restore) bool { return r.From == i })
		if buffer.Bytes > 0 && (source != i || d.flush != 0 && !buffer.Scratch && !isOriginal) {
			b.copies = append(b.copies, copied{buffer: i, source: source, offset: b.setBytes})
			b.setBytes += uint64(buffer.Bytes+alignment-1) / alignment * alignment
		}
	}
	b.calls = ask.Batch(min(gatedLaunches/max(1, len(call.Launches)), int(d.setsBytes/max(1, b.setBytes))))
	return b
}

// batchFor is nil for a call that is timed alone. A module keeps its last batch.
func (d *device) batchFor(call *backend.Call, ask backend.Ask, launches []launch) (*batch, error) {
	b, m := d.planBatch(call, ask), d.modules[call.Module]
	if b.calls == 1 || d.singleCalls || len(launches) == 0 {
		return nil, nil
	}
	if m.batch != nil && m.batch.calls == b.calls && reflect.DeepEqual(m.batch.call, call) {
		return m.batch, nil
	}
	if err := d.dropBatch(m); err != nil {
		return nil, err
	}
	m.batch = b
	if err := d.capture(b, launches); err != nil {
		return nil, err
	}
	// The first launch of a graph uploads it, which must not happen behind the gate.
	if err := d.fillSets(b); err != nil {
		return nil, err
	}
	if err := d.queueBatch(b); err != nil {
		return nil, err
	}
	return b, d.wait()
}

func (d *device) capture(b *batch, launches []launch) error {
	const doing = "building a graph of calls"
	if err := d.check(doing, d.BeginCapture(d.stream, captureThreadLocal)); err != nil {
		return err
	}
	addresses := d.addresses(b.call)
	for i := range b.calls {
		for _, c := range b.copies {
			addresses[c.buffer] = d.set(b, i) + address(c.offset)
		}
		for _, l := range launches {
			l.bind(addresses)
			if err := d.queue(&l); err != nil {
				return err
			}
		}
	}
	var draft handle
	defer func() { release(draft, d.GraphDestroy) }()
	return d.blameShortage(d.inOrder(doing,
		func() status { return d.EndCapture(d.stream, &draft) },
		func() status { return d.GraphInstantiate(&b.graph, draft, 0) }), 0)
}

// fillSets fills the first set, and then doubles what is filled.
func (d *device) fillSets(b *batch) error {
	const doing = "copying a batch's data"
	for _, c := range b.copies {
		source := b.call.Buffers[c.source]
		if err := d.check(doing, d.CopyAsync(d.set(b, 0)+address(c.offset), d.addressOf(source), uint64(source.Bytes), d.stream)); err != nil {
			return err
		}
	}
	for filled := 1; filled < b.calls && b.setBytes > 0; filled *= 2 {
		size := uint64(min(filled, b.calls-filled)) * b.setBytes
		if err := d.check(doing, d.CopyAsync(d.set(b, filled), d.set(b, 0), size, d.stream)); err != nil {
			return err
		}
	}
	return nil
}

func (d *device) queueBatch(b *batch) error {
	return d.check("launching a graph of calls", d.GraphLaunch(b.graph, d.stream))
}

func (d *device) dropBatch(m *module) error {
	b := m.batch
	if m.batch = nil; b == nil || b.graph == 0 {
		return nil
	}
	return d.check("freeing a graph of calls", d.GraphExecDestroy(b.graph))
}
