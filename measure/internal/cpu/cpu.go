// Package cpu runs programs on the host's cores, inside a worker. The thread pool
// and the timing loop are C (runtime/runtime.c), so no Go code runs while the clock does.
package cpu

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"github.com/ebitengine/purego"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/native"
)

const (
	// MaxThreads is the most that the runtime has room for.
	MaxThreads = 1024
	// Method names the way of timing. Change it when times stop being comparable with stored ones.
	Method = "pool-clock-2"
)

// Config is how a worker sets the CPU up.
type Config struct {
	Runtime []byte // from BuildRuntime
	Threads int
	Cold    bool
}

type runtimeFunctions struct {
	Start     func(threads int32) int32                                 `c:"autotune_start"`
	Run       func(c *call)                                             `c:"autotune_run"`
	Sample    func(c *call, cold, batch, count int64, seconds *float64) `c:"autotune_sample"`
	Reference func() float64                                            `c:"autotune_reference"`
}

type device struct {
	runtime  runtimeFunctions
	library  *native.Library // held, or the collector would close its file
	cold     int64
	slabs    map[int64][]byte
	modules  map[int]*native.Library
	queueing queueing
}

// Open starts the thread pool, which lasts as long as the process.
func Open(config Config) (backend.Backend, error) {
	d := &device{slabs: map[int64][]byte{}, modules: map[int]*native.Library{}}
	if config.Cold {
		d.cold = 1
	}
	os.Setenv("OMP_NUM_THREADS", strconv.Itoa(config.Threads)) // for handwritten kernels, whose times are stored with that count
	library, err := native.Load(config.Runtime)
	if err != nil {
		return nil, fmt.Errorf("loading the CPU runtime: %w", err)
	}
	if err := native.Bind(&d.runtime, library.Handle); err != nil {
		return nil, err
	}
	d.library = library
	if errno := d.runtime.Start(int32(config.Threads)); errno != 0 {
		return nil, fmt.Errorf("starting %d threads: %w", config.Threads, syscall.Errno(errno))
	}
	d.queueing.watch(config.Threads)
	return d, nil
}

// Attach needs no check of read-only slabs: the worker maps them so that a write faults.
func (d *device) Attach(slab int64, memory []byte, _ bool) error {
	d.slabs[slab] = memory
	return nil
}

func (d *device) Detach(slab int64) error {
	delete(d.slabs, slab)
	return nil
}

func (d *device) Load(module int, code []byte) error {
	library, err := native.Load(code)
	var unlinked purego.Dlerror
	if errors.As(err, &unlinked) {
		return backend.Faultf(backend.Unloadable, "%v", err)
	}
	d.modules[module] = library
	return err
}

func (d *device) Unload(module int) error {
	library := d.modules[module]
	delete(d.modules, module)
	return library.Close()
}

func (d *device) Run(request *backend.Call) error {
	c, err := d.translate(request)
	if err == nil {
		d.queueing.end() // what went before a check has no bearing on the samples after it
		d.runtime.Run(c)
	}
	return err
}

func (d *device) Sample(request *backend.Call, ask backend.Ask) ([]float64, error) {
	c, err := d.translate(request)
	if err != nil {
		return nil, err
	}
	batch := ask.Batch(4096)
	if d.cold != 0 || len(request.Restores) > 0 {
		batch = ask.Batch(16) // each call has slow preparations
	}
	warmUp := 0
	if ask.WarmUp {
		warmUp = 1
	}
	seconds := make([]float64, warmUp+ask.Samples)
	d.queueing.begin()
	d.runtime.Sample(c, d.cold, int64(batch), int64(len(seconds)), &seconds[0])
	return seconds[warmUp:], nil
}

func (d *device) Close() {}
