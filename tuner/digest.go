package tuner

import (
	"context"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// leadingTrials are those that may win this run or stand in its results.
func (j *job) leadingTrials() ([]store.Trial, error) {
	trials, err := j.storedLeaders()
	if err != nil {
		return nil, err
	}
	standing, err := j.db.Standing(j.study, j.problem.Deterministic)
	for _, result := range []*store.Result{standing.Winner, standing.Default} {
		if result != nil {
			trials = append(trials, result.Trial)
		}
	}
	for _, finalist := range standing.Finalists {
		trials = append(trials, finalist.Trial)
	}
	return trials, err
}

// recallDigest reads what the search learns most from, and all that a final may need.
func (t *turn) recallDigest(ctx context.Context) error {
	digest, err := t.db.Digest(t.study.ID, false, mostContenders)
	if err != nil {
		return err
	}
	leaders, err := t.leadingTrials()
	if err != nil {
		return err
	}
	for _, trials := range [][]store.Trial{digest, leaders} {
		if err := t.recall(ctx, trials); err != nil {
			return err
		}
	}
	wanted := []space.Schedule{t.problem.Default}
	for _, leader := range t.leaders[:min(len(t.leaders), twinsRecalled)] {
		wanted = append(wanted, twinOf(leader))
	}
	if _, err := t.untried(ctx, wanted); err != nil {
		return err
	}
	return t.countAllowed()
}

// pinned reports whether the user's knobs leave so few schedules that looking each up beats a search of the study.
func (p *Problem) pinned() bool {
	valid, exact := p.Space.Count()
	return p.Narrowed && exact && valid.IsInt64() && valid.Int64() <= mostReplayed
}

// storedLeaders gives the best trials that may win. Of a pinned problem it gives all.
func (j *job) storedLeaders() (trials []store.Trial, err error) {
	if !j.problem.pinned() {
		return j.db.Leaders(j.study, j.problem.within(), mostContenders)
	}
	for schedule := range j.problem.Space.All() {
		stored, err := j.db.TrialsOf(j.study.ID, keyOf(schedule))
		if err != nil {
			return nil, err
		}
		trials = append(trials, stored...)
	}
	return trials, nil
}

// countAllowed sets the count of a partial ledger to what a whole one would have.
func (t *turn) countAllowed() (err error) {
	switch {
	case t.problem.pinned():
		t.count = 0
		for _, trial := range t.bySchedule {
			if t.problem.allows(*trial) {
				t.count++
			}
		}
	case t.problem.Narrowed:
		// Beyond the total that is asked for, the exact number decides nothing, and would take a pass over all trials.
		enough := max(t.Trials, mostReplayed)
		if t.count, err = t.db.CountWithin(t.study.ID, t.problem.within(), enough); t.count == enough {
			t.count = t.outcome.Trials
			return err
		}
	case t.problem.Deterministic:
		t.count, err = t.db.CountWithAtomics(t.study.ID)
		t.count = t.outcome.Trials - t.count
	default:
		t.count = t.outcome.Trials
	}
	if baseline := t.bySchedule[t.study.DefaultSchedule]; baseline != nil && !t.problem.allows(*baseline) {
		t.count++
	}
	return err
}
