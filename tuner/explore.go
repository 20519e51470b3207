package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// explore tries the default schedule, its alternatives, and then what the search proposes. It
// leaves one trial of the total for the winner's twin.
func (t *turn) explore(ctx context.Context) error {
	if t.bySchedule[t.study.DefaultSchedule] == nil {
		if err := t.try(ctx, ctx, t.problem.Default); err != nil {
			return err
		}
	}
	advised := t.alternatives()
	for t.room() > 1 {
		if t.outOfTime = t.Budget > 0 && time.Now().After(t.searchEnds()); t.outOfTime {
			return nil
		}
		if t.outcome.New-t.resumedAt >= mostHeld && t.digestible() {
			if err := t.resume(ctx); err != nil {
				return err
			}
		}
		var batch []space.Schedule
		if len(advised) > 0 {
			batch, advised = advised[:1], advised[1:]
		} else {
			batch = t.ask(ctx, min(t.batchSize(), t.room()-1))
		}
		if len(batch) == 0 {
			return cmp.Or(ctx.Err(), t.searchSpent(ctx))
		}
		if err := t.tryInTime(ctx, batch); err != nil || t.outOfTime {
			return err
		}
	}
	return nil
}

// alternatives gives the advised schedules that the ledger lacks, moved into the run's space, if the search can learn from them.
func (t *turn) alternatives() []space.Schedule {
	advice, ok := t.problem.Candidates.(adviser)
	if !ok || !t.learns() {
		return nil
	}
	var advised []space.Schedule
	for _, s := range append([]space.Schedule{t.problem.Default}, advice.Alternatives()...) {
		s = t.problem.nearestAllowed(s)
		if t.problem.Space.Check(s) == nil && t.bySchedule[keyOf(s)] == nil && !slices.ContainsFunc(advised, func(seen space.Schedule) bool { return maps.Equal(s, seen) }) {
			advised = append(advised, s)
		}
	}
	return advised
}

func (t *turn) learns() bool { return t.Strategy != "exhaustive" && t.Strategy != "random" }

// batchSize gives each core a kernel to build. A search that learns does best with
// small batches, so early on it leaves some cores idle.
func (t *turn) batchSize() int {
	size := min(runtime.GOMAXPROCS(0), 16)
	if !t.learns() {
		return size
	}
	return min(size, max(4, t.count/8))
}

func (t *turn) room() int { return cmp.Or(t.Trials, math.MaxInt) - t.count }

// ask gives up to n schedules without a trial. It gives none if the space is spent or the time is up.
func (t *turn) ask(ctx context.Context, n int) []space.Schedule {
	defer spend(&t.accounts.Search)()
	if valid, exact := t.problem.Space.Count(); t.partial && !t.problem.restricted() && !t.partlyChecked() && exact && valid.IsInt64() && valid.Int64() == int64(t.count) {
		return nil
	}
	for ctx.Err() == nil {
		proposed := t.search.Ask(n)
		fresh, err := t.untried(ctx, proposed)
		if err != nil {
			return proposed // try meets the error again, and reports it
		}
		if len(fresh) > 0 || len(proposed) == 0 {
			return fresh
		}
		if t.outOfTime = t.Budget > 0 && time.Now().After(t.searchEnds()); t.outOfTime {
			break
		}
	}
	return nil
}

// searchEnds leaves time for the race and the final, but never most of the turn.
func (t *turn) searchEnds() time.Time {
	needed := 3*time.Second + 3*time.Duration(t.raceSize()+finalSize)*t.trialCost()
	return t.ends.Add(-min(needed, t.share/3))
}

func (t *turn) trialCost() time.Duration { return t.timing / time.Duration(max(t.timed, 1)) }

func (t *turn) tryInTime(ctx context.Context, batch []space.Schedule) error {
	if t.Budget == 0 {
		return t.try(ctx, ctx, batch...)
	}
	searchEnds := t.searchEnds()
	inTime, cancel := context.WithDeadline(ctx, searchEnds)
	defer cancel()
	// A trial may outlast its turn, but must not take the run's last final with it.
	beforeFinal, cancel := context.WithDeadline(ctx, t.deadline.Add(searchEnds.Sub(t.ends)/3))
	defer cancel()
	err := t.try(beforeFinal, inTime, batch...)
	if t.outOfTime = errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil; t.outOfTime {
		return nil
	}
	return err
}

// try lowers and builds a batch on all cores, and only then times it, one at a
// time. When inTime ends, the measurement under way is the last.
func (t *turn) try(ctx, inTime context.Context, schedules ...space.Schedule) error {
	schedules, err := t.untried(ctx, schedules)
	if err := cmp.Or(err, t.openSession(ctx)); err != nil {
		return err
	}
	defer spend(&t.searching)()
	t.announce("searching")
	lowered := spend(&t.accounts.Lowering)
	batch, err := lowerAll(inTime, t.problem.Candidates, schedules, nil)
	lowered()
	if err != nil {
		return err
	}
	if err := t.buildAll(inTime, t.unseen(batch)); err != nil {
		return err
	}
	for _, c := range batch {
		if err := inTime.Err(); err != nil {
			return err
		}
		// A worker that dies of the user's interrupt says nothing about its schedule.
		if err := cmp.Or(t.measure(ctx, c), ctx.Err()); err != nil {
			return err
		}
		if err := t.commit(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// unseen gives the first candidate of each source that no trial has.
func (t *turn) unseen(batch []*candidate) (unseen []*candidate) {
	taken := map[string]bool{}
	for _, c := range batch {
		if hash := c.trial.SourceHash; hash != "" && t.bySource[hash] == nil && !taken[hash] {
			taken[hash], unseen = true, append(unseen, c)
		}
	}
	return unseen
}

func (t *turn) buildAll(ctx context.Context, batch []*candidate) error {
	defer spend(&t.accounts.Compiling)()
	return inParallel(ctx, len(batch), func(i int) error { return batch[i].build(ctx, t.device) })
}

func (t *turn) measure(ctx context.Context, c *candidate) error {
	if c.trial.Status != "" {
		return nil
	}
	if same := cmp.Or(t.bySource[c.trial.SourceHash], t.byCode[c.trial.CodeHash]); same != nil {
		c.share(same)
		return nil
	}
	defer spend(&t.accounts.Measuring)()
	started := time.Now()
	result, err := t.session.Trial(ctx, c.binary, t.trialTiming())
	t.timed, t.timing = t.timed+1, t.timing+time.Since(started)
	err = cmp.Or(err, t.followPace(result.Pace))
	if c.take(result); err != nil || c.trial.Status != store.OK || !t.wantsEnergy() {
		return err
	}
	if result, err = t.energyOf(ctx, c.binary); result.Status == measure.StatusOK {
		c.trial.EnergyJ = new(result.Joules)
	} else {
		c.trial.Timing = store.Timing{}
		c.take(result)
	}
	return err
}

func (t *turn) commit(ctx context.Context, c *candidate) error {
	c.trial.RunID, c.trial.StudyID = t.record.ID, t.study.ID
	err := t.persist(ctx, func() error {
		defer spend(&t.accounts.Storing)()
		return t.db.AddTrial(&c.trial, c.source)
	})
	if err != nil {
		return err
	}
	if t.outcome.New++; c.trial.Status != store.OK {
		t.noteFailure(c.schedule, c.trial.Status, c.trial.Message)
	} else if c.trial.SameAs == 0 {
		t.binaries[c.trial.ID] = c.binary
	}
	told := spend(&t.accounts.Search)
	t.learn(c.trial, c.schedule)
	told()
	t.announce("searching")
	return nil
}

func (t *turn) noteFailure(schedule space.Schedule, status store.Status, message string) {
	if t.outcome.Failed++; t.outcome.FirstFailure == "" {
		t.outcome.FirstFailure = fmt.Sprintf("%s: %s (schedule %s)", status, firstLine(message), schedule)
	}
}
