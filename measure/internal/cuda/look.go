package cuda

import (
	"time"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/nvml"
)

const (
	// turnWait is far above the latency of a launch, and below the slice that a GPU gives each busy process in turn.
	turnWait     = 750 * time.Microsecond
	waitAttempts = 4
)

// Look also notices other users that NVML does not show: every launch waits for their turn to end.
func (d *device) Look() (backend.Reading, error) {
	if d.monitor == nil {
		d.monitor = nvml.NewMonitor(d.uuid, d.opened)
	}
	reading := backend.Reading{Trouble: "launches wait for other work on the GPU"}
	for range waitAttempts {
		start := time.Now()
		seconds, err := d.time(func() error { return nil }, func() error { return d.queueGated(d.timer.reference) })
		if err != nil {
			return reading, err
		}
		if time.Since(start).Seconds()-seconds < turnWait.Seconds() {
			reading = backend.Reading{Reference: seconds}
			break
		}
	}
	return d.monitor.Amend(reading), nil
}
