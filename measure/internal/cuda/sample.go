package cuda

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/measure/internal/backend"
)

// Method names the way of timing. Change it when times stop being comparable with stored ones.
const Method = "gated-graphs-1"

func (d *device) Sample(call *backend.Call, ask backend.Ask) ([]float64, error) {
	launches, err := d.prepare(call)
	if err != nil {
		return nil, err
	}
	if ask.Untimed {
		if err := d.restore(call); err != nil {
			return nil, err
		}
		return nil, d.runOnce(call, slices.Repeat(launches, ask.Samples))
	}
	// A first launch may load code or grow the stacks, and either waits for the
	// device to be idle: behind the gate, it never would be.
	if ask.WarmUp || !d.modules[call.Module].hasRun {
		if err := cmp.Or(d.restore(call), d.flushCache()); err != nil {
			return nil, err
		}
		if err := d.runOnce(call, launches); err != nil {
			return nil, err
		}
	}
	b, err := d.batchFor(call, ask, launches)
	seconds := make([]float64, ask.Samples)
	for i := 0; i < len(seconds) && err == nil; i++ {
		if b == nil {
			seconds[i], err = d.timeCall(call, launches)
		} else {
			seconds[i], err = d.timeBatch(b)
		}
	}
	return seconds, err
}

func (d *device) timeCall(call *backend.Call, launches []launch) (float64, error) {
	return d.time(
		func() error { return cmp.Or(d.restore(call), d.flushCache()) },
		func() error { return d.queueGated(launches...) })
}

func (d *device) timeBatch(b *batch) (float64, error) {
	seconds, err := d.time(
		func() error { return cmp.Or(d.fillSets(b), d.flushCache()) },
		func() error { return d.queueBatch(b) })
	return seconds / float64(b.calls), err
}

// restore resets what calls update in place.
func (d *device) restore(call *backend.Call) error {
	for _, restore := range call.Restores {
		from, to := call.Buffers[restore.From], call.Buffers[restore.To]
		if err := d.check("restoring "+to.Name, d.CopyAsync(d.addressOf(to), d.addressOf(from), uint64(to.Bytes), d.stream)); err != nil {
			return err
		}
	}
	return nil
}

// flushCache does nothing if timing is warm.
func (d *device) flushCache() error {
	if d.flush == 0 {
		return nil
	}
	return d.check("flushing the cache", d.SetAsync(d.flush, 0, d.flushBytes, d.stream))
}
