package tuner

import (
	"context"
	"slices"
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

// mostHeld is after how many new trials a turn starts afresh from a digest, so that its memory is bounded.
var mostHeld = 4 * mostReplayed

// digestible reports whether part of the trials will do. A Pareto front needs them all, and so does adding their energy.
func (j *job) digestible() bool {
	return len(j.Goal.Objectives) < 2 && !j.wantsEnergy() && (!j.problem.Narrowed || len(j.problem.narrowedKnobs) > 0)
}

// resume starts the search and the ledger from what the database knows.
func (t *turn) resume(ctx context.Context) error {
	defer spend(&t.accounts.Search)()
	if err := t.tally(); err != nil {
		return err
	}
	t.ledger, t.partial, t.resumedAt = newLedger(t.Goal), t.digestible() && t.outcome.Trials > mostReplayed, t.outcome.New
	options, err := t.searchOptions()
	if err != nil {
		return err
	}
	if t.search, err = space.NewSearch(t.problem.Space, t.Strategy, options); err != nil {
		return err
	}
	if t.partial {
		return t.recallDigest(ctx)
	}
	var trials []store.Trial
	for trial, err := range t.db.Trials(t.study.ID) {
		if err != nil {
			return err
		}
		if trial.Stale {
			break
		}
		trials = append(trials, trial)
	}
	return t.recall(ctx, trials)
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

// untried drops the schedules that the database has and the ledger lacked, and enters those.
func (t *turn) untried(ctx context.Context, schedules []space.Schedule) (fresh []space.Schedule, err error) {
	if !t.partial && !t.partlyChecked() {
		return schedules, nil
	}
	for _, schedule := range schedules {
		key := keyOf(schedule)
		stored, err := t.db.TrialsOf(t.study.ID, key)
		if err != nil {
			return nil, err
		}
		// The count has the stored trials already, but not a change of their marks.
		count, net := t.count, t.revived-t.lost
		if err := t.recall(ctx, stored); err != nil {
			return nil, err
		}
		if t.partial {
			t.count = count + t.revived - t.lost - net
		}
		if t.bySchedule[key] == nil {
			fresh = append(fresh, schedule)
		}
	}
	return fresh, nil
}

// recall enters the trials that the ledger lacks, if they still hold.
func (t *turn) recall(ctx context.Context, trials []store.Trial) (err error) {
	trials = slices.DeleteFunc(trials, func(trial store.Trial) bool { return t.bySchedule[trial.Schedule] != nil })
	if t.partlyChecked() {
		if trials, err = t.recheck(ctx, trials); err != nil {
			return err
		}
	}
	for _, trial := range trials {
		if trial.Stale || t.bySchedule[trial.Schedule] != nil {
			continue
		}
		schedule, err := report.ScheduleOf(trial)
		if err != nil {
			return err
		}
		t.learn(trial, schedule)
	}
	return nil
}

func (t *turn) learn(trial store.Trial, schedule space.Schedule) {
	trial.Samples, trial.Message = nil, firstLine(trial.Message)
	t.enter(&trial, t.problem.allows(trial), trial.Schedule == t.study.DefaultSchedule)
	t.search.Tell(space.Result{Schedule: t.problem.withNewKnobs(schedule), Failed: trial.Status != store.OK, Metrics: trial.Metrics()})
}
