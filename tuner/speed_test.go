package tuner

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// unhurried is a device without the tuner's shortcuts: it builds one kernel at a
// time, takes no two for the same, and samples each to the end.
type unhurried struct {
	Device
	building sync.Mutex
}

func (d *unhurried) Build(ctx context.Context, p *compiler.Program) (*measure.Binary, error) {
	d.building.Lock()
	defer d.building.Unlock()
	b, err := d.Device.Build(ctx, p)
	if err == nil {
		b.Resources.CodeHash = hashOf(p.Source)
	}
	return b, err
}

func (d *unhurried) Begin(ctx context.Context, p *Problem, seed int64) (Session, error) {
	session, err := d.Device.Begin(ctx, p, seed)
	return thorough{session}, err
}

type thorough struct{ Session }

func (s thorough) Trial(ctx context.Context, b *measure.Binary, t measure.Timing) (measure.Result, error) {
	t.Best = 0
	return s.Session.Trial(ctx, b, t)
}

// distinct gives every schedule a source of its own.
type distinct struct{ Candidates }

func (c distinct) Lower(s space.Schedule) (*compiler.Program, error) {
	p, err := c.Candidates.Lower(s)
	if err == nil {
		p.Source += fmt.Sprintln("//", s)
	}
	return p, err
}

// BenchmarkTrialsPerMinute tries the same random schedules without the shortcuts and with them.
func BenchmarkTrialsPerMinute(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	machine, err := measure.Open(b.Context(), measure.Options{})
	check(err)
	defer machine.Close()
	rate := func(workload string, shortcuts bool) float64 {
		loaded, err := Load(b.Context(), []string{workload}, Settings{})
		check(err)
		problems, err := NewProblems(loaded, machine.Info().Target, Limits{})
		check(err)
		db, err := store.Open(filepath.Join(b.TempDir(), "speed.db"))
		check(err)
		defer func() { check(db.Close()) }()
		var device Device = Hardware{machine}
		if !shortcuts {
			device, problems[0].Candidates = &unhurried{Device: device}, distinct{problems[0].Candidates}
		}
		summary, err := Tune(b.Context(), db, device, problems, Options{Trials: 60, Strategy: "random"})
		check(err)
		return 60 * float64(summary.Outcomes[0].New) / summary.Outcomes[0].Seconds
	}
	for _, workload := range []string{"softmax", "linear_relu"} {
		b.Run(workload, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(rate(workload, false), "before/min")
				b.ReportMetric(rate(workload, true), "after/min")
			}
		})
	}
}
