package measure

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/nvml"
)

const (
	// energyBurst is how long the device works between two readings of its counter.
	energyBurst = 20 * time.Millisecond
	// energyWindow spans several updates of the counter, which come up to 100 ms apart.
	energyWindow   = 400 * time.Millisecond
	energyPatience = 3 * time.Second
)

// CheckEnergy returns a *SetupError unless the device has an energy counter.
func (d *Device) CheckEnergy() error {
	meter, err := d.openMeter()
	if err == nil {
		meter.Close()
	}
	return err
}

func (d *Device) openMeter() (*nvml.GPU, error) {
	if d.config.CUDA == nil {
		return nil, &SetupError{Problem: "energy cannot be measured on the CPU", Fix: "leave it out, or use an NVIDIA GPU"}
	}
	meter, err := nvml.Open(d.info.ID)
	if err == nil {
		if _, err = meter.Joules(); err != nil {
			meter.Close()
		}
	}
	if err != nil {
		return nil, &SetupError{
			Problem: fmt.Sprintf("energy cannot be measured on %s (%v)", d.info.Name, err),
			Fix:     "leave it out, or set AUTOTUNE_NVML to the driver's libnvidia-ml.so.1; the GPU must be Volta or newer, and not a MIG slice",
		}
	}
	return meter, nil
}

// Energy checks a binary and, if it is right, measures the Joules that the whole
// GPU takes for each call while calls follow each other without a pause.
func (s *Session) Energy(ctx context.Context, b *Binary) (Result, error) {
	meter, err := s.device.openMeter()
	if err != nil {
		return Result{}, err
	}
	defer meter.Close()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	h, err := s.hold(ctx, b)
	if err != nil {
		return Result{}, err
	}
	defer h.release()
	if h.result.Status == StatusOK {
		h.result.Joules, err = joulesPerCall(meter.Joules, func(calls int) error {
			_, err := s.rig.Sample(ctx, h.timed, s.callLimit()+time.Second, backend.Ask{Samples: calls, Untimed: true})
			return err
		})
		err = h.judge(ctx, err)
	}
	return h.result, err
}

// joulesPerCall counts from one update of the counter to a later one, so that its lag cancels.
func joulesPerCall(read func() (float64, error), run func(calls int) error) (float64, error) {
	burst, err := fitBurst(run)
	if err != nil {
		return 0, err
	}
	last, err := read()
	if err != nil {
		return 0, err
	}
	var opened time.Time
	first, calls, updated := 0.0, 0, time.Now()
	for time.Since(updated) < energyPatience {
		if err := run(burst); err != nil {
			return 0, err
		}
		now, err := read()
		switch calls += burst; {
		case err != nil:
			return 0, err
		case now <= last:
			continue
		case opened.IsZero():
			opened, first, calls = time.Now(), now, 0
		case time.Since(opened) >= energyWindow:
			return (now - first) / float64(calls), nil
		}
		last, updated = now, time.Now()
	}
	return 0, errors.New("the GPU's energy counter does not advance: leave energy out of --objective and --limit")
}

func fitBurst(run func(calls int) error) (int, error) {
	const most = 1 << 16
	for calls := 1; ; calls *= 2 {
		started := time.Now()
		if err := run(calls); err != nil || time.Since(started) >= energyBurst/2 || calls == most {
			return calls, err
		}
	}
}
