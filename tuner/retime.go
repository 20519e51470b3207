package tuner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
)

// retime times each distinct code of the field once, interleaved. It disqualifies
// the trials that fail, and gives the others' results in the field's order.
func (t *turn) retime(ctx context.Context, field []*store.Trial, timing measure.Timing) (h heat, err error) {
	if err := t.openSession(ctx); err != nil {
		return h, err
	}
	t.announce("timing the best again")
	binaries, places, err := t.rebuild(ctx, field)
	if err != nil {
		return h, err
	}
	measured := spend(&t.accounts.Measuring)
	fresh, err := t.session.Retime(ctx, binaries, timing)
	measured()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return h, err
	}
	var pace float64
	for _, trial := range field {
		if result := fresh[places[trial.Original()]]; result.Status == measure.StatusOK {
			h.results = append(h.results, store.Result{Trial: *trial, Timing: timingOf(result), Fresh: true, Disturbed: result.Disturbed != ""})
			h.disturbance, pace = cmp.Or(h.disturbance, result.Disturbed), cmp.Or(pace, result.Pace)
			h.unfair = h.unfair || result.Disturbed != "" && !result.Drifted
		} else if err := t.reject(trial, result); err != nil {
			return h, err
		}
	}
	return h, t.followPace(pace)
}

func (t *turn) reject(trial *store.Trial, result measure.Result) error {
	schedule, err := report.ScheduleOf(*trial)
	if err != nil || failed(trial) {
		return err
	}
	status, message := store.Status(result.Status), "passed at first, but when it ran again: "+result.Detail
	t.noteFailure(schedule, status, message)
	t.disqualify(trial, status, message)
	return t.db.Disqualify(*trial, status, message)
}

// rebuild lists one binary for each distinct code, building those of earlier runs again.
func (t *turn) rebuild(ctx context.Context, field []*store.Trial) (binaries []*measure.Binary, places map[int64]int, err error) {
	defer spend(&t.accounts.Compiling)()
	var distinct []*store.Trial
	places = map[int64]int{}
	for _, trial := range field {
		if _, seen := places[trial.Original()]; !seen {
			places[trial.Original()] = len(distinct)
			distinct, binaries = append(distinct, trial), append(binaries, t.binaries[trial.Original()])
		}
	}
	err = inParallel(ctx, len(distinct), func(i int) error {
		schedule, err := report.ScheduleOf(*distinct[i])
		if err != nil || binaries[i] != nil {
			return err
		}
		program, err := t.problem.Candidates.Lower(schedule)
		if err == nil {
			binaries[i], err = t.device.Build(ctx, program)
		}
		if err != nil {
			return fmt.Errorf("cannot build the stored schedule %s again: %w", schedule, err)
		}
		return nil
	})
	for original, place := range places {
		t.binaries[original] = binaries[place]
	}
	return binaries, places, err
}
