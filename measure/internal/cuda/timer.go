package cuda

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/autotune/autotune/measure/internal/backend"
)

// TimerSource has the timer's own kernels. The gate holds the stream while a sample's events
// and launches are queued behind it, so that the host's launch latency is not in the interval.
// The reference is a fixed chain of arithmetic, whose time follows the clock.
const TimerSource = `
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

extern "C" __global__ void autotune_reference(volatile unsigned *flags) {
  float x = threadIdx.x;
#pragma unroll 32
  for (int i = 0; i < 16384; i++) x = x * 0.999f + 1.0f;
  if (x < 0) flags[1] = 1;  // never, but the loop must stay
}
`

const (
	// gatedLaunches stays well below the depth of the driver's queue: a launch into
	// a full queue would wait for the gate, which waits for the host.
	gatedLaunches = 128
	gateAttempts  = 4
)

type timer struct {
	module          handle
	gate, reference launch
	flags           *gateFlags // in host memory that the device sees
}

type gateFlags struct{ open, gaveUp atomic.Uint32 }

func (d *device) openTimer(cubin []byte) error {
	t := &d.timer
	var flags address
	one, params := [3]int64{1, 1, 1}, []unsafe.Pointer{unsafe.Pointer(&flags)}
	t.gate = launch{Launch: backend.Launch{Kernel: "autotune_gate", Grid: one, Block: one}, params: params}
	t.reference = launch{Launch: backend.Launch{Kernel: "autotune_reference", Grid: one, Block: [3]int64{32, 1, 1}}, params: params}
	err := d.inOrder("preparing the timer",
		func() status { return d.ModuleLoadData(&t.module, unsafe.SliceData(cubin)) },
		func() status { return d.ModuleGetFunction(&t.gate.function, t.module, t.gate.Kernel) },
		func() status { return d.ModuleGetFunction(&t.reference.function, t.module, t.reference.Kernel) },
		func() status {
			return d.HostAlloc((*unsafe.Pointer)(unsafe.Pointer(&t.flags)), uint64(unsafe.Sizeof(*t.flags)), hostAllocDeviceMap)
		},
		func() status { return d.HostDevicePointer(&flags, unsafe.Pointer(t.flags), 0) })
	if err != nil {
		return err
	}
	return d.queue(&t.reference) // a first launch must not be behind the gate
}

// time gives the seconds that the device takes for what work queues. It tries again, from
// prepare on, if the host was held up for so long that the gate gave way.
func (d *device) time(prepare, work func() error) (float64, error) {
	for range gateAttempts {
		if err := prepare(); err != nil {
			return 0, err
		}
		if err := d.queueBehindGate(work); err != nil {
			return 0, err
		}
		if err := d.wait(); err != nil {
			return 0, err
		}
		if d.timer.flags.gaveUp.Load() == 0 {
			var milliseconds float32
			err := d.check("reading the timer", d.EventElapsedTime(&milliseconds, d.start, d.stop))
			return float64(milliseconds) / 1e3, err
		}
	}
	return 0, errors.New("kernels cannot be timed, because launches wait for the device: run without a profiler, debugger or sanitizer")
}

func (d *device) queueBehindGate(work func() error) error {
	flags := d.timer.flags
	flags.open.Store(0)
	flags.gaveUp.Store(0)
	defer flags.open.Store(1)
	if err := d.queue(&d.timer.gate); err != nil {
		return err
	}
	if err := d.check("starting the timer", d.EventRecord(d.start, d.stream)); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return d.check("stopping the timer", d.EventRecord(d.stop, d.stream))
}

// queueGated opens the gate early for a call of very many launches.
func (d *device) queueGated(launches ...launch) error {
	for i := range launches {
		if i == gatedLaunches {
			d.timer.flags.open.Store(1)
		}
		if err := d.queue(&launches[i]); err != nil {
			return err
		}
	}
	return nil
}
