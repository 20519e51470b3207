package cuda

import (
	"errors"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/autotune/autotune/measure/internal/backend"
)

// Method names the way of timing. Change it when times stop being comparable with stored ones.
const Method = "gated-events-1"

// GateSource is the kernel that holds the stream while a sample's events and launches
// are queued behind it, so that the host's launch latency is not in the interval.
const GateSource = `
__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// flags[0] opens the gate. flags[1] reports that it gave up waiting.
extern "C" __global__ void autotune_gate(volatile unsigned *flags) {
  const unsigned long long start = nanoseconds();
  while (flags[0] == 0) {
    if (nanoseconds() - start > 250000000) {
      flags[1] = 1;
      __threadfence_system();
      return;
    }
  }
}
`

const (
	// gatedLaunches stays well below the depth of the driver's queue: a launch into
	// a full queue would wait for the gate, which waits for the host.
	gatedLaunches = 128
	gateAttempts  = 4
)

type gate struct {
	module handle
	launch launch
	flags  *gateFlags // in host memory that the device sees
}

type gateFlags struct{ open, gaveUp atomic.Uint32 }

func (d *device) openGate(cubin []byte) error {
	g := &d.gate
	var flags address
	g.launch.Launch = backend.Launch{Kernel: "autotune_gate", Grid: [3]int64{1, 1, 1}, Block: [3]int64{1, 1, 1}}
	g.launch.params = []unsafe.Pointer{unsafe.Pointer(&flags)}
	return d.inOrder("preparing the timer",
		func() status { return d.ModuleLoadData(&g.module, unsafe.SliceData(cubin)) },
		func() status { return d.ModuleGetFunction(&g.launch.function, g.module, g.launch.Kernel) },
		func() status {
			return d.HostAlloc((*unsafe.Pointer)(unsafe.Pointer(&g.flags)), uint64(unsafe.Sizeof(*g.flags)), hostAllocDeviceMap)
		},
		func() status { return d.HostDevicePointer(&flags, unsafe.Pointer(g.flags), 0) })
}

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
		if err := d.resetMemory(call); err != nil {
			return nil, err
		}
		if err := d.runOnce(call, launches); err != nil {
			return nil, err
		}
	}
	batch := 1
	if d.flush == 0 && len(call.Restores) == 0 {
		batch = ask.Batch(gatedLaunches / max(1, len(launches)))
	}
	seconds := make([]float64, ask.Samples)
	for i := range seconds {
		if seconds[i], err = d.sample(call, launches, batch); err != nil {
			return nil, err
		}
	}
	return seconds, nil
}

// sample tries again if the host was held up for so long that the gate gave way.
func (d *device) sample(call *backend.Call, launches []launch, batch int) (float64, error) {
	for range gateAttempts {
		if err := d.resetMemory(call); err != nil {
			return 0, err
		}
		if err := d.queueBehindGate(launches, batch); err != nil {
			return 0, err
		}
		if err := d.wait(); err != nil {
			return 0, err
		}
		if d.gate.flags.gaveUp.Load() == 0 {
			var milliseconds float32
			err := d.check("reading the timer", d.EventElapsedTime(&milliseconds, d.start, d.stop))
			return float64(milliseconds) / 1e3 / float64(batch), err
		}
	}
	return 0, errors.New("kernels cannot be timed, because launches wait for the device: run without a profiler, debugger or sanitizer")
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

// resetMemory also empties the cache if timing is cold.
func (d *device) resetMemory(call *backend.Call) error {
	if err := d.restore(call); err != nil || d.flush == 0 {
		return err
	}
	return d.check("flushing the cache", d.SetAsync(d.flush, 0, d.flushBytes, d.stream))
}

func (d *device) queueBehindGate(launches []launch, batch int) error {
	flags := d.gate.flags
	flags.open.Store(0)
	flags.gaveUp.Store(0)
	defer flags.open.Store(1)
	if err := d.queue(&d.gate.launch); err != nil {
		return err
	}
	if err := d.check("starting the timer", d.EventRecord(d.start, d.stream)); err != nil {
		return err
	}
	for i := range batch * len(launches) {
		if i == gatedLaunches {
			flags.open.Store(1)
		}
		if err := d.queue(&launches[i%len(launches)]); err != nil {
			return err
		}
	}
	return d.check("stopping the timer", d.EventRecord(d.stop, d.stream))
}
