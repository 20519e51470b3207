package tuner

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// job is one problem within a run.
type job struct {
	*run
	problem   *Problem
	study     store.Study
	outcome   Outcome
	outOfTime bool // its last turn ended with trials still to do
}

func newJob(r *run, p *Problem) (*job, error) {
	defer spend(&r.accounts.Storing)()
	j := &job{run: r, problem: p, outcome: Outcome{Problem: p.Problem}, study: store.Study{
		Problem: p.Problem, Version: p.Version, Environment: environmentOf(r.device.Info()), DataHash: p.DataHash,
		DefaultSchedule: keyOf(p.Default), Generator: p.Generator, LastRunID: r.record.ID, Goal: r.Goal,
	}}
	err := r.db.OpenStudy(&j.study)
	if err == nil {
		j.outcome.Trials, _, err = r.db.Tally(j.study.ID)
	}
	return j, err
}

// keyOf is a schedule's stored form. Equal schedules have equal keys.
func keyOf(schedule space.Schedule) string {
	text, _ := json.Marshal(schedule) // every value has a JSON form
	return string(text)
}

// takeTurn searches for at most share, if the run has a budget, and then decides the winner.
func (j *job) takeTurn(ctx context.Context, share time.Duration) error {
	t := &turn{job: j, share: share, ends: time.Now().Add(share)}
	j.outOfTime = false
	if j.outcome.Empty = j.problem.empty(); j.outcome.Empty {
		return nil
	}
	if err := j.markStale(ctx); err != nil {
		return err
	}
	if !j.problem.restricted() && len(j.Goal.Metrics()) == 0 && j.Trials > 0 && j.outcome.Trials >= j.Trials {
		if standing, current, err := j.standing(); err != nil || current && standing.Winner != nil {
			return err
		}
	}
	// Test cases and their float64 answers take several times what one call moves.
	defer boundGarbage(5 * j.problem.Bytes)()
	defer t.end()
	if err := t.resume(); err != nil {
		return err
	}
	added, err := t.addEnergy(ctx)
	if added {
		err = t.resume()
	}
	if err != nil {
		return err
	}
	if err := t.explore(ctx); err != nil {
		return err
	}
	return t.decide(ctx)
}

// empty reports whether a size of 0 leaves the problem no kernel to start.
func (p *Problem) empty() bool {
	if !slices.Contains(slices.Collect(maps.Values(p.Sizes)), 0) {
		return false
	}
	source := lower(p.Candidates, p.Default, nil).source
	return source != nil && len(source.Launches) == 0
}

// standing also reports whether the last final took every trial into account.
func (j *job) standing() (standing store.Standing, current bool, err error) {
	defer spend(&j.accounts.Storing)()
	var newest int64
	if j.outcome.Trials, newest, err = j.db.Tally(j.study.ID); err != nil {
		return standing, false, err
	}
	standing, err = j.db.Standing(j.study, j.problem.Deterministic)
	return standing, standing.LastTrialID >= newest, err
}

// conclude reads the outcome from the database, as best and report will. Where
// the user narrowed the space, the winner is the best finalist within it.
func (j *job) conclude() error {
	standing, current, err := j.standing()
	if err != nil {
		return err
	}
	within := slices.DeleteFunc(slices.Clone(standing.Finalists), func(r store.Result) bool { return !j.eligible(r.Trial) })
	if current && j.problem.restricted() && len(within) > 0 {
		standing.Winner = new(slices.MinFunc(within, func(a, b store.Result) int { return cmp.Compare(j.Goal.Cost(a.Trial), j.Goal.Cost(b.Trial)) }))
	}
	j.outcome.Winner, err = report.NewWinner(j.db, j.study, standing, j.problem.Deterministic)
	return err
}

// eligible reports whether a trial may win this run.
func (j *job) eligible(t store.Trial) bool { return j.problem.allows(t) && j.Goal.Admits(t) }

// markStale lowers the stored schedules again if the code generator may have
// changed, so that only those whose source is still the same are reused.
func (j *job) markStale(ctx context.Context) error {
	if j.study.Generator == j.problem.Generator {
		return nil
	}
	var trials []store.Trial
	for trial, err := range j.db.Trials(j.study.ID) {
		if err != nil {
			return err
		}
		trials = append(trials, trial)
	}
	lowered := spend(&j.accounts.Lowering)
	stale := make([]bool, len(trials))
	err := inParallel(ctx, len(trials), func(i int) error {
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
	j.study.Generator = j.problem.Generator
	j.outcome.Trials, _, err = j.db.Tally(j.study.ID)
	return err
}

// turn holds what a job needs only while it has the device.
type turn struct {
	*job
	share time.Duration
	ends  time.Time
	ledger
	search  *space.Search
	session Session
	timed   int           // trials of this turn
	timing  time.Duration // and what they took
}

// resume tells the search what the database knows.
func (t *turn) resume() error {
	defer spend(&t.accounts.Search)()
	priors, err := t.priors()
	if err != nil {
		return err
	}
	if len(priors) > 0 && t.outcome.WarmStart == nil && (t.Trials == 0 || t.outcome.Trials < t.Trials) {
		t.outcome.WarmStart = priors.Names()
		t.notify("%s: warm start from %s", t.problem.Workload, strings.Join(priors.Names(), "; "))
	}
	options := space.Options{Seed: uint64(t.Seed), Objectives: t.Goal.Objectives, Limits: t.Goal.Limits, Priors: priors.Results()}
	if described, ok := t.problem.Candidates.(describer); ok {
		options.Features = described.Features
	}
	t.ledger = newLedger(t.Goal)
	if t.search, err = space.NewSearch(t.problem.Space, t.Strategy, options); err != nil {
		return err
	}
	for trial, err := range t.db.Trials(t.study.ID) {
		if err != nil || trial.Stale {
			return err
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
	t.search.Tell(space.Result{Schedule: schedule, Failed: trial.Status != store.OK, Metrics: trial.Metrics()})
}

// openSession is put off until something must be timed, as the reference is costly.
func (t *turn) openSession(ctx context.Context) (err error) {
	if t.session != nil {
		return nil
	}
	t.announce("computing the reference")
	defer spend(&t.accounts.Reference)()
	t.session, err = t.device.Begin(ctx, t.problem, t.Seed)
	boundGarbage(heapBytes()) // the inputs have now left the heap; the turn restores the setting
	return err
}

func (t *turn) end() {
	if t.session != nil {
		held := residentBytes()
		t.session.Close()
		t.session = nil
		t.accounts.TensorBytes = max(t.accounts.TensorBytes, held-residentBytes())
	}
	t.announce("")
}

func (t *turn) announce(activity string) {
	if t.Progress != nil {
		t.Progress(Progress{Problem: t.problem, Activity: activity, Done: t.count, Total: t.total(), BestUS: t.bestTime()})
	}
}

// total is the number of trials that the turn will end at, or 0 if that is not known.
func (t *turn) total() int {
	valid, exact := t.problem.Space.Count()
	if exact && valid.IsInt64() && (int64(t.Trials) > valid.Int64() || t.Trials == 0 && t.Budget == 0) {
		return max(int(valid.Int64()), t.count)
	}
	return t.Trials
}
