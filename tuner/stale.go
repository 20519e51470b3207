package tuner

import (
	"cmp"
	"context"
	"slices"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
)

// When the code generator may have changed, stored schedules are lowered again, and only those whose
// source is the same are reused. A small study is checked whole. Of a large one only the leaders
// are, and it stays "partly" checked: any other trial is checked when a turn reads it.

func partly(generator string) string { return "partly " + generator }

func (j *job) partlyChecked() bool { return j.study.Generator == partly(j.problem.Generator) }

// upgraded reports whether the study's leaders were last checked by another generator.
func (j *job) upgraded() bool { return j.study.Generator != j.problem.Generator && !j.partlyChecked() }

func (j *job) markStale(ctx context.Context) error {
	// Another question has other leaders.
	if !j.upgraded() && (!j.partlyChecked() || !j.anotherQuestion()) {
		return nil
	}
	lost, generator, upgraded := j.lost, j.problem.Generator, j.upgraded()
	trials, err := j.firstTrials(mostReplayed + 1)
	if err != nil {
		return err
	}
	// Until the check is through, the marks hold for no generator.
	if err := j.setGenerator(""); err != nil {
		return err
	}
	if len(trials) <= mostReplayed {
		_, err = j.recheck(ctx, trials)
	} else {
		generator, err = partly(generator), j.recheckLeaders(ctx, upgraded)
	}
	if err != nil {
		return err
	}
	if j.lost > lost {
		j.notify("%s: %d stored schedules now give another source, so their times no longer count", j.problem.Workload, j.lost-lost)
	}
	return j.setGenerator(generator)
}

// searchSpent notes that a search which has been through the whole space has had every trial checked.
func (j *job) searchSpent(ctx context.Context) error {
	if !j.partlyChecked() || j.outOfTime || j.problem.restricted() || ctx.Err() != nil {
		return nil
	}
	return j.setGenerator(j.problem.Generator)
}

func (j *job) setGenerator(generator string) error {
	j.study.Generator = generator
	return j.db.MarkStale(j.study.ID, generator, nil)
}

func (j *job) firstTrials(n int) (trials []store.Trial, err error) {
	for trial, err := range j.db.Trials(j.study.ID) {
		if err != nil || len(trials) == n {
			return trials, err
		}
		trials = append(trials, trial)
	}
	return trials, nil
}

// recheckLeaders checks the fastest stale trials, which going back to an earlier generator revives, and then
// all that may win or be reported. If ever more of those fall, it takes the unchecked rest to be stale too.
func (j *job) recheckLeaders(ctx context.Context, upgraded bool) (err error) {
	var trials []store.Trial
	if upgraded {
		if trials, err = j.db.Digest(j.study.ID, true, mostContenders); err != nil {
			return err
		}
	}
	checked, lost := map[int64]bool{}, j.lost
	for {
		leaders, err := j.leadingTrials()
		if err != nil {
			return err
		}
		trials = slices.DeleteFunc(append(trials, leaders...), func(t store.Trial) bool {
			seen := checked[t.ID]
			checked[t.ID] = true
			return seen
		})
		if len(trials) == 0 {
			return nil
		}
		if _, err := j.recheck(ctx, trials); err != nil {
			return err
		}
		if trials = nil; j.lost-lost > mostReplayed {
			return j.retire(ctx, checked)
		}
	}
}

func (j *job) retire(ctx context.Context, but map[int64]bool) error {
	j.notify("%s: most sources have changed, so older trials count again only when the search proposes them unchanged", j.problem.Workload)
	defer spend(&j.accounts.Storing)()
	j.outcome.Trials, j.tallied = 0, 0
	return cmp.Or(j.db.Retire(ctx, j.study.ID, but), j.tally())
}

// recheck lowers the trials' schedules again, stores the marks that change, and gives the trials that hold.
func (j *job) recheck(ctx context.Context, trials []store.Trial) (holding []store.Trial, err error) {
	lowered := spend(&j.accounts.Lowering)
	stale := make([]bool, len(trials))
	err = inParallel(ctx, len(trials), func(i int) error {
		schedule, err := report.ScheduleOf(trials[i])
		if err == nil {
			stale[i] = lower(j.problem.Candidates, schedule, nil).trial.SourceHash != trials[i].SourceHash
		}
		return err
	})
	if lowered(); err != nil {
		return nil, err
	}
	changes := map[int64]bool{}
	for i, trial := range trials {
		if stale[i] != trial.Stale {
			changes[trial.ID] = stale[i]
		}
		if trial.Stale && !stale[i] {
			err = cmp.Or(err, j.displace(trial.Schedule, changes))
		}
		if trial.Stale = stale[i]; !trial.Stale {
			holding = append(holding, trial)
		}
	}
	if err != nil || len(changes) == 0 {
		return holding, err
	}
	return holding, j.storeMarks(changes)
}

// displace marks the trial that a schedule has had since the one that is being revived.
func (j *job) displace(schedule string, changes map[int64]bool) error {
	trials, err := j.db.TrialsOf(j.study.ID, schedule)
	for _, trial := range trials {
		if !trial.Stale {
			changes[trial.ID] = true
		}
	}
	return err
}

func (j *job) storeMarks(changes map[int64]bool) error {
	if err := j.db.MarkStale(j.study.ID, j.study.Generator, changes); err != nil {
		return err
	}
	for id, isStale := range changes {
		change := 1
		if isStale {
			change, j.lost = -1, j.lost+1
		} else {
			j.revived++
		}
		if id <= j.tallied {
			j.outcome.Trials += change
		}
	}
	return j.tally()
}
