package cuda

import (
	"time"
	"unsafe"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/nvml"
)

// Config is how a worker sets a GPU up.
type Config struct {
	UUID  string // not an ordinal, which would name another GPU once one is lost
	Timer []byte // TimerSource as a cubin
	Cold  bool
	// SingleCalls turns batches off.
	SingleCalls bool
}

type device struct {
	*driver
	id      int32
	context handle
	// Copies to and from the host use the null stream, which this one is ordered with.
	stream      handle
	start, stop handle
	timer       timer
	staging     unsafe.Pointer // stagingBytes of page-locked memory
	flush       address        // written to empty the L2 cache; 0 for warm timing
	flushBytes  uint64
	sets        address // the data of a batch's calls
	setsBytes   uint64
	singleCalls bool

	uuid    string
	opened  time.Time
	monitor *nvml.Monitor // from the first look on

	slabs   map[int64]mirror
	modules map[int]*module
}

// Open makes the device's context current on this thread.
func Open(config Config) (backend.Backend, error) {
	driver, err := openDriver()
	if err != nil {
		return nil, err
	}
	d := &device{
		driver: driver, uuid: config.UUID, opened: time.Now(), singleCalls: config.SingleCalls,
		slabs: map[int64]mirror{}, modules: map[int]*module{},
	}
	if d.id, err = d.find(config.UUID); err != nil {
		return nil, err
	}
	err = d.inOrder("opening the device",
		func() status { return d.ContextRetain(&d.context, d.id) },
		func() status { return d.ContextSet(d.context) },
		func() status { return d.StreamCreate(&d.stream, 0) },
		func() status { return d.EventCreate(&d.start, 0) },
		func() status { return d.EventCreate(&d.stop, 0) },
		func() status { return d.HostAlloc(&d.staging, stagingBytes, 0) })
	if err == nil {
		err = d.openTimer(config.Timer)
	}
	if err == nil {
		err = d.allocateOwn(config.Cold)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *device) allocateOwn(cold bool) error {
	var l2Bytes int32
	return d.inOrder("allocating the timer's buffers",
		func() status { return d.DeviceGetAttr(&l2Bytes, attributeL2Bytes, d.id) },
		func() status { return d.allocateSets(uint64(max(l2Bytes, 1<<20))) },
		func() status {
			if !cold {
				return 0
			}
			d.flushBytes = 2 * uint64(max(l2Bytes, 1<<20)) // twice, as replacement is not strictly by age
			return d.MemAlloc(&d.flush, d.flushBytes)
		})
}

// Close ignores statuses: after a fault every call repeats it.
func (d *device) Close() {
	for slab := range d.slabs {
		_ = d.Detach(slab)
	}
	for module := range d.modules {
		_ = d.Unload(module)
	}
	release(d.timer.module, d.ModuleUnload)
	release(unsafe.Pointer(d.timer.flags), d.HostFree)
	release(d.staging, d.HostFree)
	release(d.flush, d.MemFree)
	release(d.sets, d.MemFree)
	release(d.start, d.EventDestroy)
	release(d.stop, d.EventDestroy)
	release(d.stream, d.StreamDestroy)
	if d.monitor != nil {
		d.monitor.Close()
	}
	if d.context != 0 {
		d.ContextRelease(d.id)
	}
}

func release[T comparable](resource T, free func(T) status) {
	var none T
	if resource != none {
		free(resource)
	}
}
