package tuner

import (
	"context"
	"strings"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

const (
	// mostReplayed bounds the stored trials that a turn starts by reading. Of more, it reads a digest.
	mostReplayed = 1024
	// twinsRecalled is for how many of the leaders the digest has the twin.
	twinsRecalled = 16
	// warmTrials is how many trials of its own leave a search no use for those of related problems.
	warmTrials = 64
)

// markStale lowers the stored schedules again if the code generator may have
// changed, so that only those whose source is still the same are reused.
func (j *job) markStale(ctx context.Context) error {
	if j.study.Generator == j.problem.Generator {
		return nil
	}
	trials, err := j.allTrials()
	if err != nil {
		return err
	}
	lowered := spend(&j.accounts.Lowering)
	stale := make([]bool, len(trials))
	err = inParallel(ctx, len(trials), func(i int) error {
		schedule, err := report.ScheduleOf(trials[i])
		if err == nil {
			stale[i] = lower(j.problem.Candidates, schedule, nil).trial.SourceHash != trials[i].SourceHash
		}
		return err
	})
	lowered()
	if err != nil {
		return err
	}
	changes, lost := map[int64]bool{}, 0
	for i, trial := range trials {
		if stale[i] != trial.Stale {
			if changes[trial.ID] = stale[i]; stale[i] {
				lost++
			}
		}
	}
	if lost > 0 {
		j.notify("%s: %d stored schedules now give another source, so their times no longer count", j.problem.Workload, lost)
	}
	if err := j.db.MarkStale(j.study.ID, j.problem.Generator, changes); err != nil {
		return err
	}
	j.study.Generator, j.outcome.Trials, j.tallied = j.problem.Generator, 0, 0
	return j.tally()
}

func (j *job) allTrials() (trials []store.Trial, err error) {
	for trial, err := range j.db.Trials(j.study.ID) {
		if err != nil {
			return nil, err
		}
		trials = append(trials, trial)
	}
	return trials, nil
}

// resume starts the search and the ledger from what the database knows.
func (t *turn) resume() error {
	defer spend(&t.accounts.Search)()
	// Which trials count, and which may win, is otherwise known only by reading each.
	bySpeedAlone := !t.problem.restricted() && !t.Goal.Restricts() && len(t.Goal.Objectives) < 2
	t.ledger, t.partial = newLedger(t.Goal), bySpeedAlone && t.outcome.Trials > mostReplayed
	options, err := t.searchOptions()
	if err != nil {
		return err
	}
	if t.search, err = space.NewSearch(t.problem.Space, t.Strategy, options); err != nil {
		return err
	}
	if t.partial {
		return t.recallDigest()
	}
	for trial, err := range t.db.Trials(t.study.ID) {
		if err != nil || trial.Stale {
			return err
		}
		if err := t.recall(trial); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) searchOptions() (options space.Options, err error) {
	// With the seed of the turn before, the search would first draw the same schedules again.
	options = space.Options{Seed: uint64(t.Seed) + uint64(t.outcome.Trials)<<32, Objectives: t.Goal.Objectives, Limits: t.Goal.Limits}
	if described, ok := t.problem.Candidates.(describer); ok {
		options.Features = described.Features
	}
	if t.partial {
		options.After, err = t.lastProposal()
	}
	if err != nil || t.outcome.Trials >= warmTrials && !t.problem.restricted() {
		return options, err
	}
	priors, err := t.priors()
	if len(priors) > 0 && t.outcome.WarmStart == nil && (t.Trials == 0 || t.outcome.Trials < t.Trials) {
		t.outcome.WarmStart = priors.Names()
		t.notify("%s: warm start from %s", t.problem.Workload, strings.Join(priors.Names(), "; "))
	}
	options.Priors = priors.Results()
	return options, err
}

// lastProposal passes over the newest trial, which is often the leader's twin and so out of order.
func (t *turn) lastProposal() (space.Schedule, error) {
	newest, err := t.db.Newest(t.study.ID, 2)
	if err != nil || len(newest) == 0 {
		return nil, err
	}
	return report.ScheduleOf(newest[len(newest)-1])
}

// recallDigest reads what the search learns most from, and all that a final may need.
func (t *turn) recallDigest() error {
	trials, err := t.db.Digest(t.study.ID, false, mostContenders)
	if err != nil {
		return err
	}
	standing, err := t.db.Standing(t.study, false)
	if err != nil {
		return err
	}
	for _, finalist := range standing.Finalists {
		trials = append(trials, finalist.Trial)
	}
	for _, trial := range trials {
		if err := t.recall(trial); err != nil {
			return err
		}
	}
	wanted := []space.Schedule{t.problem.Default}
	for _, leader := range t.leaders[:min(len(t.leaders), twinsRecalled)] {
		wanted = append(wanted, twinOf(leader))
	}
	_, err = t.untried(wanted)
	t.count = t.outcome.Trials
	return err
}

// untried drops the schedules that the database has and the ledger lacked, and enters those.
func (t *turn) untried(schedules []space.Schedule) (fresh []space.Schedule, err error) {
	if !t.partial {
		return schedules, nil
	}
	defer func(count int) { t.count = count }(t.count) // which has them already
	for _, schedule := range schedules {
		stored, err := t.db.TrialOf(t.study.ID, keyOf(schedule))
		if stored != nil {
			err = t.recall(*stored)
		} else {
			fresh = append(fresh, schedule)
		}
		if err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

func (t *turn) recall(trial store.Trial) error {
	if t.bySchedule[trial.Schedule] != nil {
		return nil
	}
	schedule, err := report.ScheduleOf(trial)
	if err == nil {
		t.learn(trial, schedule)
	}
	return err
}

func (t *turn) learn(trial store.Trial, schedule space.Schedule) {
	trial.Samples, trial.Message = nil, firstLine(trial.Message)
	t.enter(&trial, t.problem.allows(trial), trial.Schedule == t.study.DefaultSchedule)
	t.search.Tell(space.Result{Schedule: schedule, Failed: trial.Status != store.OK, Metrics: trial.Metrics()})
}
