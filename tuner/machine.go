package tuner

import (
	"context"
	"slices"

	"github.com/autotune/autotune/measure"
)

// Machine opens devices as they are asked for, and each once, whatever it is called.
type Machine struct {
	options measure.Options
	devices []*Assignment
	opened  []*measure.Device
	asked   map[string]finding
}

type finding struct {
	devices  []*Assignment
	failures []error
}

// NewMachine opens nothing yet. It ignores the Device of the options.
func NewMachine(options measure.Options) *Machine {
	return &Machine{options: options, asked: map[string]finding{}}
}

// Close closes the devices.
func (m *Machine) Close() {
	for _, device := range m.opened {
		device.Close()
	}
}

// find gives the devices that a name stands for, and why any of them cannot be had.
func (m *Machine) find(ctx context.Context, name string) ([]*Assignment, []error) {
	f, known := m.asked[name]
	if known {
		return f.devices, f.failures
	}
	if name == "cuda:all" {
		gpus, err := measure.GPUs(ctx)
		if err != nil {
			f.failures = []error{err}
		}
		for _, gpu := range gpus {
			devices, failures := m.find(ctx, gpu)
			f = finding{append(f.devices, devices...), append(f.failures, failures...)}
		}
	} else if device, err := m.open(ctx, name); err != nil {
		f.failures = []error{err}
	} else {
		f.devices = []*Assignment{device}
	}
	m.asked[name] = f
	return f.devices, f.failures
}

func (m *Machine) open(ctx context.Context, name string) (*Assignment, error) {
	options := m.options
	options.Device = name
	device, err := measure.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(m.devices, func(a *Assignment) bool { return a.Device.Info().ID == device.Info().ID }); i >= 0 {
		device.Close()
		return m.devices[i], nil
	}
	if name == "auto" || name == "cuda" {
		name = map[string]string{"cpu": "cpu", "cuda": "cuda:0"}[device.Info().Kind]
	}
	m.opened, m.devices = append(m.opened, device), append(m.devices, &Assignment{Name: name, Device: Hardware{Device: device}})
	return m.devices[len(m.devices)-1], nil
}
