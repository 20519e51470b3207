package tuner

import (
	"context"
	"math"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/store"
)

// Device is what tuning needs of a measure.Device.
type Device interface {
	Info() measure.Info
	Lock(ctx context.Context) (release func(), err error)
	Build(ctx context.Context, p *compiler.Program) (*measure.Binary, error)
	Begin(ctx context.Context, p *Problem, seed int64) (Session, error)
}

// Session holds one problem's tensors on a device, as a measure.Session does.
type Session interface {
	Trial(ctx context.Context, b *measure.Binary, t measure.Timing) (measure.Result, error)
	Retime(ctx context.Context, bs []*measure.Binary, t measure.Timing) ([]measure.Result, error)
	Close()
}

// Hardware is the Device that measures for real.
type Hardware struct{ *measure.Device }

// Begin works out the problem's reference answers, and puts its tensors on the device.
func (h Hardware) Begin(ctx context.Context, p *Problem, seed int64) (Session, error) {
	session, err := p.Subject.newSession(ctx, h.Device, seed, false)
	if err != nil {
		return nil, err
	}
	return session, nil
}

func environmentOf(info measure.Info) store.Environment {
	return store.Environment{
		Target: info.Target.String(), Device: info.Name, Identity: info.ID, Threads: info.Threads, Driver: info.Driver,
		Compiler: info.Compiler, Flags: info.Flags, Method: info.Method, Cache: string(info.Cache),
	}
}

func timingOf(r measure.Result) store.Timing {
	// Rounding to picoseconds keeps the stored text short, and no time becomes 0.
	micros := func(seconds float64) float64 { return max(math.Round(seconds*1e12), 1) / 1e6 }
	t := store.Timing{Median: micros(r.Time.Median), Low: micros(r.Time.Low), High: micros(r.Time.High), Count: r.Time.Count}
	for _, sample := range r.Samples {
		t.Samples = append(t.Samples, micros(sample))
	}
	return t
}

func resourcesOf(b *measure.Binary) store.Resources {
	r := b.Resources
	resources := store.Resources{ScratchBytes: &r.ScratchBytes, CodeBytes: &r.CodeBytes}
	if b.Program.Target.IsCUDA() {
		resources.Registers, resources.SpillBytes, resources.SharedBytes = &r.Registers, &r.SpillBytes, &r.SharedBytes
	}
	return resources
}
