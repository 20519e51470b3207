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
	// lastHeatSize is the largest field from which a heat picks the leader and the runner-up.
	lastHeatSize = 6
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
	if current && !wonDisturbed(standing) && (len(t.leaders) == 0 || hasFinalist(standing, t.leaders[0])) && standing.LastTrialID > 0 && !t.oneMoreToTry() {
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
	ranked, err := t.qualify(ctx, incumbent)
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
		final, err := t.retime(ctx, field, measure.Timing{
			MinSamples: fewestSamples, Budget: t.timeForEach(len(field), 300*time.Millisecond), Deadline: t.deadlineAfter(0.5),
		})
		if err != nil {
			return err
		}
		if len(final.results) == len(field) {
			return t.storeFinal(final, max(len(ranked), 1))
		}
	}
}

// qualify gives disturbed trials their second chance and holds the race, and does both
// once more if the race shows that the device's pace has changed.
func (t *turn) qualify(ctx context.Context, incumbent *store.Trial) (ranked []*store.Trial, err error) {
	for range 2 {
		if err := t.giveSecondChances(ctx); err != nil {
			return nil, err
		}
		pace := t.pace
		if ranked, err = t.race(ctx, t.contenders(incumbent)); err != nil || pace == 0 || t.pace == pace {
			break
		}
	}
	return ranked, err
}

// storeFinal leaves out a final that a neighbour decided among its favourites, so that the next turn or run holds it again.
func (t *turn) storeFinal(final heat, favourites int) error {
	if final.misleads(favourites) {
		t.notify("%s: the final was disturbed (%s), so earlier times stand; tune again to hold it", t.problem.Workload, final.disturbance)
		return nil
	}
	if final.disturbance != "" {
		t.notify("%s: the final was disturbed (%s), so its times are too high", t.problem.Workload, final.disturbance)
	}
	defer spend(&t.accounts.Storing)()
	return t.db.AddFinal(t.record.ID, t.study.ID, t.placings(final.results))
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

// raceSize grows with the trials: the more there are, the luckier the fastest one was.
func (t *turn) raceSize() int { return min(max(t.count/2, 3), mostContenders) }

// contenders are the leaders that neither noise nor unseen drift rules out, the fastest of the trials
// that are still disturbed, the last winner, and the default unless it is far behind: it was timed
// first, on the coldest device.
func (t *turn) contenders(incumbent *store.Trial) (contenders []*store.Trial) {
	size := t.raceSize()
	if t.Budget > 0 && t.timed > 0 {
		size = min(size, int(time.Until(t.ends)/(3*t.trialCost()+1))-finalSize/2)
	}
	for i, leader := range t.leaders[:min(max(size, 1), len(t.leaders))] {
		if i == 0 || leader.Low <= measure.Drift*t.bestTime() || !leader.CutOff && !t.leaders[min(i, 2)].Beats(leader.Timing) {
			contenders = append(contenders, leader)
		}
	}
	baseline := t.bySchedule[t.study.DefaultSchedule]
	if failed(baseline) || baseline.Median > 2*t.bestTime() {
		baseline = nil
	}
	suspects := t.suspects()
	for _, guest := range passing(append(suspects[:min(max(size, 1), len(suspects))], incumbent, baseline)) {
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
	for n := 0; len(field) > 1; n++ {
		samples, each := 60<<n, 100*time.Millisecond<<n
		if len(field) <= lastHeatSize { // it must outlast a spell of the machine that favours one of them
			samples, each = max(samples, 1000), max(each, 300*time.Millisecond)
		}
		h, err := t.retime(ctx, field, measure.Timing{
			MinSamples: fewestSamples, MaxSamples: samples, Precision: 0.002,
			Budget: t.timeForEach(2*len(field), each), Deadline: t.deadlineAfter(0.25),
		})
		if err != nil {
			return nil, err
		}
		field = slices.DeleteFunc(field, failed)
		if h.misleads(len(field)) {
			if n == 0 {
				slices.SortStableFunc(field, func(a, b *store.Trial) int { return cmp.Compare(a.Median, b.Median) })
			}
			return field[:min(2, len(field))], nil
		}
		medians := map[int64]float64{}
		for _, r := range h.results {
			pooled[r.Trial.ID] = append(pooled[r.Trial.ID], r.Samples...)
			medians[r.Trial.ID] = measure.Summarize(pooled[r.Trial.ID]).Median
		}
		slices.SortStableFunc(field, func(a, b *store.Trial) int { return cmp.Compare(medians[a.ID], medians[b.ID]) })
		if len(field) <= lastHeatSize {
			return field[:min(2, len(field))], nil
		}
		field = field[:max((len(field)+2)/3, lastHeatSize-2)]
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
