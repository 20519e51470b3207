package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/store"
)

// energySession is a Session that can also measure energy, as a measure.Session can.
type energySession interface {
	Energy(ctx context.Context, b *measure.Binary) (measure.Result, error)
}

var errNoEnergy = errors.New("energy cannot be measured here: leave it out of --objective and --limit")

// CheckGoal refuses a goal that names a metric which the device cannot give.
func CheckGoal(goal store.Goal, device Device) error {
	for _, name := range goal.Metrics() {
		switch name {
		case store.Registers, store.SpillBytes, store.SharedBytes:
			if !device.Info().Target.IsCUDA() {
				return fmt.Errorf("only CUDA kernels report %s: on the CPU, choose from time, scratch, code_size, compile_time, error", name)
			}
		case store.Energy:
			metered, ok := device.(interface{ CheckEnergy() error })
			if !ok {
				return errNoEnergy
			}
			if err := metered.CheckEnergy(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) wantsEnergy() bool { return slices.Contains(r.Goal.Metrics(), store.Energy) }

func (t *turn) energyOf(ctx context.Context, b *measure.Binary) (measure.Result, error) {
	metered, ok := t.session.(energySession)
	if !ok {
		return measure.Result{}, errNoEnergy
	}
	return metered.Energy(ctx, b)
}

// addEnergy measures the energy of the trials that earlier runs stored without it,
// the fastest first, for at most half of a turn. It reports whether there were any.
func (t *turn) addEnergy(ctx context.Context) (bool, error) {
	lacking := slices.DeleteFunc(slices.Collect(maps.Values(t.bySchedule)), func(trial *store.Trial) bool {
		return failed(trial) || trial.EnergyJ != nil || !t.wantsEnergy()
	})
	slices.SortFunc(lacking, func(a, b *store.Trial) int { return cmp.Or(cmp.Compare(a.Median, b.Median), cmp.Compare(a.ID, b.ID)) })
	done := map[int64]bool{}
	for _, trial := range lacking {
		if t.Budget > 0 && len(done) > 0 && time.Until(t.ends) < t.share/2 {
			break
		}
		if !done[trial.Original()] {
			done[trial.Original()] = true
			if err := t.addEnergyOf(ctx, trial); err != nil {
				return false, err
			}
		}
	}
	return len(lacking) > 0, nil
}

func (t *turn) addEnergyOf(ctx context.Context, trial *store.Trial) error {
	if err := t.openSession(ctx); err != nil {
		return err
	}
	t.announce("measuring the energy of stored trials")
	binaries, _, err := t.rebuild(ctx, []*store.Trial{trial})
	if err != nil {
		return err
	}
	delete(t.binaries, trial.Original())
	defer spend(&t.accounts.Measuring)()
	result, err := t.energyOf(ctx, binaries[0])
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if result.Status != measure.StatusOK {
		return t.reject(trial, result)
	}
	return t.db.SetEnergy(*trial, result.Joules)
}
