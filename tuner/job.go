package tuner

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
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
	pace      float64 // of the device, when its trials were timed
	place     int     // on the board
	tallied   int64   // the newest trial that outcome.Trials counts
	outOfTime bool    // its last turn ended with trials still to do
	done      bool    // it needs no more turns
	// lost and revived count the stored trials that were found to be stale, and no longer so.
	lost, revived int
	prospect
	retryAt time.Time // until then others go first, as an outage cut its last turn short
}

func newJob(r *run, p *Problem) (*job, error) {
	defer spend(&r.accounts.Storing)()
	j := &job{run: r, problem: p, study: store.Study{
		Problem: p.Problem, Version: p.Version, Environment: environmentOf(r.device.Info()), DataHash: p.DataHash,
		DefaultSchedule: keyOf(p.Default), Generator: p.Generator, LastRunID: r.record.ID, Goal: r.Goal,
	}}
	j.outcome = Outcome{Problem: p.Problem, Device: r.name, Weight: cmp.Or(p.Weight, 1)}
	if err := r.db.OpenStudy(&j.study); err != nil {
		return nil, err
	}
	return j, j.tally()
}

// tally counts the trials that have come since it last did.
func (j *job) tally() error {
	more, newest, err := j.db.TallyAfter(j.study.ID, j.tallied)
	if err == nil {
		j.outcome.Trials, j.tallied = j.outcome.Trials+more, newest
	}
	return err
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
	if !j.anotherQuestion() && j.Trials > 0 && j.outcome.Trials >= j.Trials {
		if standing, current, err := j.standing(); err != nil || current && standing.Winner != nil && !wonDisturbed(standing) {
			return err
		}
	}
	defer t.end()
	if err := t.resume(ctx); err != nil {
		return err
	}
	added, err := t.addEnergy(ctx)
	if added {
		err = t.resume(ctx)
	}
	if err != nil {
		return err
	}
	if err := t.explore(ctx); err != nil {
		return err
	}
	return t.decide(ctx)
}

// anotherQuestion reports whether the run asks for more than the fastest of all schedules.
func (j *job) anotherQuestion() bool { return j.problem.restricted() || len(j.Goal.Metrics()) > 0 }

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
	if err := j.tally(); err != nil {
		return standing, false, err
	}
	standing, err = j.db.Standing(j.study, j.problem.Deterministic)
	return standing, standing.LastTrialID >= j.tallied, err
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

// turn holds what a job needs only while it has the device.
type turn struct {
	*job
	share time.Duration
	ends  time.Time
	ledger
	partial   bool // the ledger and the search know only some of the stored trials
	resumedAt int  // outcome.New when they were started
	search    *space.Search
	session   Session
	timed     int           // trials of this turn
	timing    time.Duration // and what they took
}

// openSession is put off until something must be timed, as the reference is costly.
func (t *turn) openSession(ctx context.Context) (err error) {
	if t.session != nil {
		return nil
	}
	if err := t.recordLimits(ctx); err != nil {
		return err
	}
	t.announce("computing the reference")
	defer spend(&t.accounts.Reference)()
	t.session, err = t.device.Begin(ctx, t.problem, t.Seed)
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
	t.board.show(t.run, Progress{
		Problem: t.problem, Namesakes: t.namesakes[t.problem.Workload] > 1, Activity: activity, Done: t.count, Total: t.total(), BestUS: t.bestTime(),
	})
}

// total is the number of trials that the turn will end at, or 0 if that is not known.
func (t *turn) total() int {
	valid, exact := t.problem.Space.Count()
	if exact && valid.IsInt64() && (int64(t.Trials) > valid.Int64() || t.Trials == 0 && t.Budget == 0) {
		return max(int(valid.Int64()), t.count)
	}
	return t.Trials
}
