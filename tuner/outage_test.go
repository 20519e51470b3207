package tuner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/store"
)

// failing is a device whose builds or timings give an error for a while, from the fourth trial on.
type failing struct {
	*script
	inBuild, inTiming error
	lasts             time.Duration
	ends              *time.Time
}

func (f failing) trouble(err error) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.ends.IsZero() && len(f.timed) >= 3 {
		*f.ends = time.Now().Add(f.lasts)
	}
	if time.Now().Before(*f.ends) {
		return err
	}
	return nil
}

func (f failing) Begin(ctx context.Context, p *Problem, seed int64) (Session, error) {
	_, err := f.script.Begin(ctx, p, seed)
	return f, err
}

func (f failing) Build(ctx context.Context, p *compiler.Program) (*measure.Binary, error) {
	if err := f.trouble(f.inBuild); err != nil {
		return nil, err
	}
	return f.script.Build(ctx, p)
}

func (f failing) Trial(ctx context.Context, b *measure.Binary, timing measure.Timing) (measure.Result, error) {
	if err := f.trouble(f.inTiming); err != nil {
		return measure.Result{}, err
	}
	return f.script.Trial(ctx, b, timing)
}

var errLost = fmt.Errorf("it fell off the bus: %w", measure.ErrUnavailable)

func TestAnOutageIsWaitedOutOrEndsTheRunAndBlamesNoSchedule(t *testing.T) {
	diskFull := fmt.Errorf("writing kernel.c: %w", syscall.ENOSPC)
	for name, c := range map[string]struct {
		device failing
		budget time.Duration
		want   error
	}{
		"a device that comes back":      {failing{inTiming: errLost, lasts: 30 * time.Second}, 0, nil},
		"a disk that gets room":         {failing{inBuild: diskFull, lasts: 30 * time.Second}, 0, nil},
		"a long outage within a budget": {failing{inTiming: errLost, lasts: 90 * time.Second}, time.Hour, nil},
		"a device that stays away":      {failing{inTiming: errLost, lasts: time.Hour}, 0, measure.ErrUnavailable},
		"a disk that stays full":        {failing{inBuild: diskFull, lasts: time.Hour}, 0, syscall.ENOSPC},
		"an outage beyond the budget":   {failing{inTiming: errLost, lasts: time.Hour}, 2 * time.Minute, measure.ErrUnavailable},
	} {
		synctest.Test(t, func(t *testing.T) {
			d, said := newScript(t), ""
			c.device.script, c.device.ends = d, new(time.Time)
			problems := []*Problem{d.problem("a", tiles(10)), d.problem("b", tiles(10))}
			options := Options{Trials: 10, Budget: c.budget, Strategy: "random", Command: "tune", Notify: func(message string) { said += message + "\n" }}
			summary, err := Tune(t.Context(), d.db, c.device, problems, options)
			if !errors.Is(err, c.want) || strings.Count(said, "waiting for up to") != 1 || summary.Outcomes[0].Trials < 3 {
				t.Fatalf("%s: got %v and %+v, having said:\n%s", name, err, summary.Outcomes, said)
			}
			if err != nil {
				if status, _ := StatusOf(d.db, ""); status.State != store.Failed || status.Error != err.Error() {
					t.Errorf("%s: the status is %+v", name, status)
				}
				summary = d.tuneAll(t.Context(), options, problems...) // the wait has cost no budget
			}
			for _, o := range summary.Outcomes {
				if o.Trials != 10 || o.Error != "" || tileOf(o) != 10 || !o.Winner.Fresh {
					t.Errorf("%s: ended with %+v", name, o)
				}
			}
			for _, trial := range d.trials() {
				if trial.Status != store.OK {
					t.Errorf("%s: %s was blamed: %s", name, trial.Schedule, trial.Message)
				}
			}
		})
	}
}

func TestAProblemThatFindsNoRoomOnTheDeviceDoesNotHoldUpTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := slowScript(t)
		d.refuse = func(p *Problem) error { return map[string]error{"huge": errLost}[p.Workload] }
		o := d.tuneAll(t.Context(), Options{Budget: 5 * time.Minute, Strategy: "random"}, d.problem("huge", tiles(999)), d.problem("small", tiles(999))).Outcomes
		if o[0].Error == "" || o[1].Seconds < 280 || o[1].Error != "" {
			t.Errorf("got %+v", o)
		}
	})
}
