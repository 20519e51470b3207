// Package nvml reads a GPU's energy counter through NVIDIA's management library.
package nvml

import (
	"cmp"
	"errors"
	"os"

	"github.com/ebitengine/purego"

	"github.com/autotune/autotune/measure/internal/native"
)

type status int32 // nvmlReturn_t

// library holds the symbols that the macros of nvml.h choose.
type library struct {
	Init        func() status                                    `c:"nvmlInit_v2"`
	Shutdown    func() status                                    `c:"nvmlShutdown"`
	ErrorString func(s status) string                            `c:"nvmlErrorString"`
	DeviceOf    func(uuid string, device *uintptr) status        `c:"nvmlDeviceGetHandleByUUID"`
	TotalEnergy func(device uintptr, millijoules *uint64) status `c:"nvmlDeviceGetTotalEnergyConsumption"`
}

func (l *library) check(s status) error {
	if s == 0 {
		return nil
	}
	return errors.New("NVML: " + l.ErrorString(s))
}

// Meter is the energy counter of one GPU.
type Meter struct {
	library library
	device  uintptr
}

// Open finds the GPU by its UUID, as NVML and CUDA number devices differently, and reads its counter once.
func Open(uuid string) (*Meter, error) {
	handle, err := purego.Dlopen(cmp.Or(os.Getenv("AUTOTUNE_NVML"), "libnvidia-ml.so.1"), purego.RTLD_NOW)
	if err != nil {
		return nil, err
	}
	m := &Meter{}
	if err := native.Bind(&m.library, handle); err != nil {
		return nil, err
	}
	if err := m.library.check(m.library.Init()); err != nil {
		return nil, err
	}
	if err = m.library.check(m.library.DeviceOf(uuid, &m.device)); err == nil {
		_, err = m.Joules()
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Joules is the energy that the GPU has taken since its driver was loaded.
func (m *Meter) Joules() (float64, error) {
	var millijoules uint64
	err := m.library.check(m.library.TotalEnergy(m.device, &millijoules))
	return float64(millijoules) / 1e3, err
}

// Close ends this use of the library.
func (m *Meter) Close() { m.library.Shutdown() }
