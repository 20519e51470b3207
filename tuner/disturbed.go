package tuner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

const (
	// mostSlowdown is the most that a disturbance is thought to multiply a time by.
	mostSlowdown = 10
	// longPatience is how long a second chance waits for a quiet device. The search's trials wait far less.
	longPatience = 15 * time.Second
)

// trialTiming cuts slow kernels off, unless the goal may want them too.
func (t *turn) trialTiming() measure.Timing {
	var timing measure.Timing
	if t.Budget > 0 {
		timing.Deadline = t.searchEnds()
	}
	if len(t.Goal.Objectives) < 2 && t.Goal.Lead() == space.Time {
		timing.Best = t.bestTime() / 1e6
	}
	return timing
}

// deadlineAfter is when a share of what is left of the turn has passed, or zero without a budget.
func (t *turn) deadlineAfter(share float64) time.Time {
	if t.Budget == 0 {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(share * float64(time.Until(t.ends))))
}

// followPace marks the leaders when the device's usual pace has changed since they were
// timed. A device that was slow from the start shows that only when it recovers.
func (t *turn) followPace(pace float64) error {
	if t.pace = cmp.Or(t.pace, pace); pace == 0 {
		return nil
	}
	change := max(pace/t.pace, t.pace/pace)
	if change <= measure.Drift {
		return nil
	}
	t.pace = pace
	var outdated []store.Trial
	for _, leader := range t.leaders {
		if !leader.Disturbed && leader.Low <= 1.5*change*t.bestTime() {
			outdated = append(outdated, *leader)
			t.amend(leader, func(same *store.Trial) { same.Disturbed = true })
		}
	}
	defer spend(&t.accounts.Storing)()
	return t.db.MarkDisturbed(outdated)
}

// amend changes a trial and all that share its code.
func (t *turn) amend(trial *store.Trial, change func(*store.Trial)) {
	for _, other := range t.bySchedule {
		if other.Original() == trial.Original() {
			change(other)
		}
	}
}

// suspects are the disturbed trials, each of another code, that may be better than they look. The fastest come first.
func (t *turn) suspects() []*store.Trial {
	byCode := map[int64]*store.Trial{}
	for _, trial := range t.bySchedule {
		if failed(trial) || !trial.Disturbed || !t.eligible(*trial) || trial.Low > mostSlowdown*t.bestTime() {
			continue
		}
		if other := byCode[trial.Original()]; other == nil || trial.ID < other.ID {
			byCode[trial.Original()] = trial
		}
	}
	return slices.SortedFunc(maps.Values(byCode), func(a, b *store.Trial) int { return cmp.Or(cmp.Compare(a.Median, b.Median), cmp.Compare(a.ID, b.ID)) })
}

// giveSecondChances times the suspects again, while the device is quiet and a third of the turn's rest lasts.
func (t *turn) giveSecondChances(ctx context.Context) error {
	suspects, deadline, done := t.suspects(), t.deadlineAfter(1.0/3), 0
	defer func() {
		if done > 0 {
			t.notify("%s: timed %d of %d disturbed trials again", t.problem.Workload, done, len(suspects))
		}
	}()
	for batch := range slices.Chunk(suspects, t.batchSize()) {
		if err := t.openSession(ctx); err != nil {
			return err
		}
		t.announce("timing disturbed trials again")
		binaries, places, err := t.rebuild(ctx, batch)
		if err != nil {
			return err
		}
		for _, trial := range batch {
			if !deadline.IsZero() && time.Now().After(deadline) {
				return nil
			}
			if quiet, err := t.timeAgain(ctx, trial, binaries[places[trial.Original()]], deadline); err != nil || !quiet {
				return err
			}
			done++
		}
	}
	return nil
}

func (t *turn) timeAgain(ctx context.Context, trial *store.Trial, binary *measure.Binary, deadline time.Time) (quiet bool, err error) {
	timing := t.trialTiming()
	timing.Patience, timing.Deadline = longPatience, deadline
	measured := spend(&t.accounts.Measuring)
	result, err := t.session.Trial(ctx, binary, timing)
	measured()
	if err := cmp.Or(err, ctx.Err()); err != nil || result.Disturbed != "" {
		return false, err
	}
	if result.Status != measure.StatusOK {
		return true, t.reject(trial, result)
	}
	if err := t.followPace(result.Pace); err != nil {
		return false, err
	}
	fresh := *trial
	fresh.Timing, fresh.CutOff = timingOf(result), result.CutOff
	t.amend(trial, func(same *store.Trial) {
		same.Timing, same.CutOff, same.Disturbed = fresh.Timing, fresh.CutOff, false
		same.Samples = nil
	})
	t.leaders = slices.DeleteFunc(t.leaders, func(leader *store.Trial) bool { return leader.Original() == trial.Original() })
	if t.eligible(*trial) {
		t.rank(trial)
	}
	defer spend(&t.accounts.Storing)()
	return true, t.db.ReplaceTiming(fresh)
}

// wonDisturbed reports whether the winner's time is too high, and so worth taking again.
func wonDisturbed(standing store.Standing) bool {
	return standing.Winner != nil && standing.Winner.Disturbed
}

// heat is the results of trials that were timed in turns, and what disturbed them, if anything did.
type heat struct {
	results     []store.Result
	disturbance string
	unfair      bool // it may have touched some more than others
}

// misleads reports whether the first n results say more about a neighbour than about their
// trials, whose own times, all from a quiet device, are then the better evidence.
func (h heat) misleads(n int) bool {
	results := h.results[:min(n, len(h.results))]
	return h.unfair &&
		!slices.ContainsFunc(results, func(r store.Result) bool { return r.Trial.Disturbed }) &&
		slices.ContainsFunc(results, func(r store.Result) bool { return r.Median > measure.Drift*measure.Drift*r.Trial.Median })
}
