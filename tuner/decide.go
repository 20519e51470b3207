package tuner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// finalSize is the usual field of a final: the leader, its twin, a runner-up and the default.
const finalSize = 4

// decide races the trials that may be the fastest, spends the last trial on the
// leader's twin, and stores a final. It does nothing if the last final still holds.
func (t *turn) decide(ctx context.Context) error {
	standing, current, err := t.standing()
	if err != nil {
		return err
	}
	if current && len(t.leaders) > 0 && hasFinalist(standing, t.leaders[0]) && !t.oneMoreToTry() {
		return nil
	}
	var incumbent *store.Trial
	if standing.Winner != nil {
		incumbent = t.bySchedule[standing.Winner.Trial.Schedule]
	}
	ranked, err := t.race(ctx, t.contenders(incumbent))
	if err != nil {
		return err
	}
	twin, err := t.spendLastTrial(ctx, ranked)
	if err != nil {
		return err
	}
	// An empty final means that all its trials failed, so others now lead.
	for again := true; again && err == nil; again = again && len(t.leaders) > 0 {
		field := slices.Concat(ranked, t.leaders[:min(1, len(t.leaders))], []*store.Trial{incumbent, t.bySchedule[t.study.DefaultSchedule], twin})
		again, err = t.final(ctx, field)
	}
	return err
}

// oneMoreToTry reports whether the trial kept for the twin is unspent, in a space that is not.
func (t *turn) oneMoreToTry() bool { return t.room() == 1 && t.count < t.total() }

func hasFinalist(standing store.Standing, t *store.Trial) bool {
	return slices.ContainsFunc(standing.Finalists, func(r store.Result) bool { return r.Trial.Original() == t.Original() })
}

// raceSize grows faster than the trials: the more there are, the luckier the fastest one was.
func (t *turn) raceSize() int {
	if t.count >= 100 {
		return min(t.count/2, mostContenders)
	}
	return max(t.count/6, 3)
}

// contenders are the last winner and the leaders that are not clearly slower than the third.
func (t *turn) contenders(incumbent *store.Trial) (contenders []*store.Trial) {
	size := t.raceSize()
	if t.Budget > 0 && t.timed > 0 {
		size = min(size, int(time.Until(t.ends)/(3*t.trialCost()+1))-finalSize/2)
	}
	for i, leader := range t.leaders[:min(max(size, 1), len(t.leaders))] {
		if i == 0 || !leader.CutOff && !t.leaders[min(i, 2)].Beats(leader.Timing) {
			contenders = append(contenders, leader)
		}
	}
	if incumbent != nil && t.problem.allows(*incumbent) &&
		!slices.ContainsFunc(contenders, func(c *store.Trial) bool { return c.Original() == incumbent.Original() }) {
		contenders = append(contenders, incumbent)
	}
	return contenders
}

// race times the field in heats of growing length, and drops the slower two
// thirds after each. It returns the leader and the runner-up.
func (t *turn) race(ctx context.Context, field []*store.Trial) ([]*store.Trial, error) {
	pooled := map[int64][]float64{}
	for heat := 0; len(field) > 1; heat++ {
		results, err := t.retime(ctx, field, measure.Timing{
			MaxSamples: 30 << heat, Budget: t.timeForEach(2*len(field), 100*time.Millisecond<<heat), Precision: 0.002,
		})
		if err != nil {
			return nil, err
		}
		medians := map[int64]float64{}
		for _, r := range results {
			pooled[r.Trial.ID] = append(pooled[r.Trial.ID], r.Samples...)
			medians[r.Trial.ID] = measure.Summarize(pooled[r.Trial.ID]).Median
		}
		field = slices.DeleteFunc(field, failed)
		slices.SortStableFunc(field, func(a, b *store.Trial) int { return cmp.Compare(medians[a.ID], medians[b.ID]) })
		if len(field) <= 6 {
			return field[:min(2, len(field))], nil
		}
		field = field[:(len(field)+2)/3]
	}
	return field, nil
}

func failed(t *store.Trial) bool { return t == nil || t.Status != store.OK }

// timeForEach cuts a wish down to an nth of what is left of the turn.
func (t *turn) timeForEach(n int, wish time.Duration) time.Duration {
	if t.Budget == 0 {
		return wish
	}
	return min(wish, max(time.Until(t.ends)/time.Duration(2*n), 10*time.Millisecond))
}

// spendLastTrial measures the leader's twin, and returns it if it is known.
// Without a twin to measure, the trial goes to the search.
func (t *turn) spendLastTrial(ctx context.Context, ranked []*store.Trial) (*store.Trial, error) {
	var twin space.Schedule
	if len(ranked) > 0 {
		leader, err := report.ScheduleOf(*ranked[0])
		if err != nil {
			return nil, err
		}
		twin, _ = report.Twin(leader)
	}
	var last []space.Schedule
	switch {
	case t.room() < 1:
	case twin != nil && t.bySchedule[keyOf(twin)] == nil && t.problem.Space.Check(twin) == nil:
		last = append(last, twin)
	case !t.outOfTime:
		last = t.ask(1)
	}
	if len(last) > 0 {
		if err := t.try(ctx, ctx, last...); err != nil {
			return nil, err
		}
	}
	return t.bySchedule[keyOf(twin)], nil
}

// final stores fresh times of the field, whose first trial is the favourite. It
// reports whether every allowed one failed, so that there is no winner yet.
func (t *turn) final(ctx context.Context, field []*store.Trial) (undecided bool, err error) {
	var distinct []*store.Trial
	for _, trial := range field {
		if !failed(trial) && !slices.Contains(distinct, trial) {
			distinct = append(distinct, trial)
		}
	}
	if len(distinct) == 0 {
		return false, nil
	}
	results, err := t.retime(ctx, distinct, measure.Timing{Budget: t.timeForEach(len(distinct), 300*time.Millisecond)})
	if err != nil || !slices.ContainsFunc(results, func(r store.Result) bool { return t.problem.allows(r.Trial) }) && len(t.leaders) > 0 {
		return true, err
	}
	if len(results) == 0 {
		return false, nil
	}
	defer spend(&t.accounts.Storing)()
	return false, t.db.AddFinal(t.record.ID, t.study.ID, t.placings(results))
}

// placings orders a final. The favourite keeps first place in a tie, since
// taking the least of several noisy times would flatter it. It yields to the
// default, though, which should never be reported as faster than the winner.
func (t *turn) placings(results []store.Result) []store.Result {
	favourite := results[0]
	slices.SortStableFunc(results[1:], func(a, b store.Result) int { return cmp.Compare(a.Median, b.Median) })
	if slices.ContainsFunc(results[1:], func(r store.Result) bool {
		return r.Beats(favourite.Timing) || r.Trial.Schedule == t.study.DefaultSchedule && r.Median < favourite.Median
	}) {
		slices.SortStableFunc(results, func(a, b store.Result) int { return cmp.Compare(a.Median, b.Median) })
	}
	return results
}

// retime times each distinct code of the field once, interleaved. It disqualifies
// the trials that fail, and gives the others' results in the field's order.
func (t *turn) retime(ctx context.Context, field []*store.Trial, timing measure.Timing) (results []store.Result, err error) {
	if err := t.openSession(ctx); err != nil {
		return nil, err
	}
	t.announce("timing the best again")
	binaries, places, err := t.rebuild(ctx, field)
	if err != nil {
		return nil, err
	}
	measured := spend(&t.accounts.Measuring)
	fresh, err := t.session.Retime(ctx, binaries, timing)
	measured()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	for _, trial := range field {
		if result := fresh[places[trial.Original()]]; result.Status == measure.StatusOK {
			results = append(results, store.Result{Trial: *trial, Timing: timingOf(result), Fresh: true})
		} else if err := t.reject(trial, result); err != nil {
			return nil, err
		}
	}
	return results, nil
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
