// Package nvml reads a GPU's energy counter, clock and users through NVIDIA's management library.
package nvml

import (
	"cmp"
	"errors"
	"os"
	"structs"

	"github.com/ebitengine/purego"

	"github.com/autotune/autotune/measure/internal/native"
)

type status int32 // nvmlReturn_t

// library holds the symbols that the macros of nvml.h choose. Reasons has its older name, which every driver knows.
type library struct {
	Init        func() status                                                            `c:"nvmlInit_v2"`
	Shutdown    func() status                                                            `c:"nvmlShutdown"`
	ErrorString func(s status) string                                                    `c:"nvmlErrorString"`
	DeviceOf    func(uuid string, device *uintptr) status                                `c:"nvmlDeviceGetHandleByUUID"`
	TotalEnergy func(device uintptr, millijoules *uint64) status                         `c:"nvmlDeviceGetTotalEnergyConsumption"`
	Clock       func(device uintptr, kind int32, megahertz *uint32) status               `c:"nvmlDeviceGetClockInfo"`
	TopClock    func(device uintptr, kind int32, megahertz *uint32) status               `c:"nvmlDeviceGetMaxClockInfo"`
	Reasons     func(device uintptr, reasons *uint64) status                             `c:"nvmlDeviceGetCurrentClocksThrottleReasons"`
	Usage       func(device uintptr, samples *usage, count *uint32, since uint64) status `c:"nvmlDeviceGetProcessUtilization"`
}

// usage is nvmlProcessUtilizationSample_t.
type usage struct {
	_            structs.HostLayout
	process      uint32
	microseconds uint64
	percent      uint32
	_            [3]uint32 // of the memory and the video engines
}

func (l *library) check(s status) error {
	if s == 0 {
		return nil
	}
	return errors.New("NVML: " + l.ErrorString(s))
}

// GPU is one device, as NVML sees it.
type GPU struct {
	library library
	device  uintptr
}

// Open finds the GPU by its UUID, as NVML and CUDA number devices differently.
func Open(uuid string) (*GPU, error) {
	handle, err := purego.Dlopen(cmp.Or(os.Getenv("AUTOTUNE_NVML"), "libnvidia-ml.so.1"), purego.RTLD_NOW)
	if err != nil {
		return nil, err
	}
	g := &GPU{}
	if err := native.Bind(&g.library, handle); err != nil {
		return nil, err
	}
	if err := g.library.check(g.library.Init()); err != nil {
		return nil, err
	}
	if err := g.library.check(g.library.DeviceOf(uuid, &g.device)); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Joules is the energy that the GPU has taken since its driver was loaded.
func (g *GPU) Joules() (float64, error) {
	var millijoules uint64
	err := g.library.check(g.library.TotalEnergy(g.device, &millijoules))
	return float64(millijoules) / 1e3, err
}

// Close ends this use of the library.
func (g *GPU) Close() { g.library.Shutdown() }
