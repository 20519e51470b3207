package tuner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

const (
	// finalSize is the usual field of a final: the leader, its twin, a runner-up and the default.
	finalSize = 4
	// fewestSamples give the median a confidence interval.
	fewestSamples = 6
)

// decide races the trials that may be the fastest, spends the last trial on the
// leader's twin, and stores a final. It does nothing if the last final still holds.
func (t *turn) decide(ctx context.Context) error {
	standing, current, err := t.standing()
	if err != nil {
		return err
	}
	if current && (len(t.leaders) == 0 || hasFinalist(standing, t.leaders[0])) && standing.LastTrialID > 0 && !t.oneMoreToTry() {
		return nil
	}
	var incumbent *store.Trial
	if standing.Winner != nil {
		incumbent = t.bySchedule[standing.Winner.Trial.Schedule]
	}
	fastest, err := t.fastest()
	if err != nil {
		return err
	}
	ranked, err := t.race(ctx, t.contenders(incumbent))
	if err != nil {
		return err
	}
	if err := t.spendLastTrial(ctx, ranked); err != nil {
		return err
	}
	// A trial that fails in the final lets others lead, so the final is held again.
	for {
		field := slices.Concat(ranked, t.leaders[:min(1, len(t.leaders))], []*store.Trial{incumbent, fastest, t.bySchedule[t.study.DefaultSchedule]})
		field = passing(append(field, t.firstTwins(slices.Concat(field, t.leaders))...))
		if len(field) == 0 {
			return nil
		}
		results, err := t.retime(ctx, field, measure.Timing{MinSamples: fewestSamples, Budget: t.timeForEach(len(field), 300*time.Millisecond)})
		if err != nil {
			return err
		}
		if len(results) == len(field) {
			defer spend(&t.accounts.Storing)()
			return t.db.AddFinal(t.record.ID, t.study.ID, t.placings(results))
		}
	}
}

// fastest is the winner but for the goal. It joins the final, which so still holds if the goal is dropped.
func (t *turn) fastest() (*store.Trial, error) {
	if !t.Goal.Restricts() {
		return nil, nil
	}
	study := t.study
	study.Goal = store.Goal{}
	standing, err := t.db.Standing(study, t.problem.Deterministic)
	if standing.Winner == nil {
		return nil, err
	}
	return t.bySchedule[standing.Winner.Trial.Schedule], err
}

// passing keeps each trial that has passed, once.
func passing(trials []*store.Trial) (kept []*store.Trial) {
	for _, trial := range trials {
		if !failed(trial) && !slices.Contains(kept, trial) {
			kept = append(kept, trial)
		}
	}
	return kept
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

// contenders are the leaders that are not clearly slower than the third, the last
// winner, and the default unless it is far behind: it was timed first, on the coldest device.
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
	baseline := t.bySchedule[t.study.DefaultSchedule]
	if failed(baseline) || baseline.Median > 2*t.bestTime() {
		baseline = nil
	}
	for _, guest := range passing([]*store.Trial{incumbent, baseline}) {
		if t.eligible(*guest) && !slices.ContainsFunc(contenders, func(c *store.Trial) bool { return c.Original() == guest.Original() }) {
			contenders = append(contenders, guest)
		}
	}
	return slices.DeleteFunc(contenders, func(c *store.Trial) bool { return t.Goal.Cost(*c) > t.Goal.Cost(*t.leaders[0]) })
}

// race times the field in heats of growing length, and drops the slower two
// thirds after each. It returns the leader and the runner-up.
func (t *turn) race(ctx context.Context, field []*store.Trial) ([]*store.Trial, error) {
	pooled := map[int64][]float64{}
	for heat := 0; len(field) > 1; heat++ {
		results, err := t.retime(ctx, field, measure.Timing{
			MinSamples: fewestSamples, MaxSamples: 30 << heat,
			Budget: t.timeForEach(2*len(field), 100*time.Millisecond<<heat), Precision: 0.002,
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
	return min(wish, max(time.Until(t.ends)/time.Duration(2*n), 40*time.Millisecond))
}

// twinOf is nil for a schedule without the knob.
func twinOf(trial *store.Trial) space.Schedule {
	schedule, _ := report.ScheduleOf(*trial) // resume has read it before
	twin, _ := report.Twin(schedule)
	return twin
}

// firstTwins gives the first of trials whose twin has passed too, with that twin.
func (t *turn) firstTwins(trials []*store.Trial) []*store.Trial {
	for _, trial := range passing(trials) {
		if twin := t.bySchedule[keyOf(twinOf(trial))]; !failed(twin) {
			return []*store.Trial{trial, twin}
		}
	}
	return nil
}

// spendLastTrial measures the leader's twin. Without one to measure, the trial goes to the search.
func (t *turn) spendLastTrial(ctx context.Context, ranked []*store.Trial) error {
	var twin space.Schedule
	if len(ranked) > 0 {
		twin = twinOf(ranked[0])
	}
	var last []space.Schedule
	switch {
	case t.room() < 1:
	case twin != nil && t.bySchedule[keyOf(twin)] == nil && t.problem.Space.Check(twin) == nil:
		last = append(last, twin)
	case !t.outOfTime:
		last = t.ask(ctx, 1)
	}
	if len(last) == 0 {
		return nil
	}
	return t.try(ctx, ctx, last...)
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
