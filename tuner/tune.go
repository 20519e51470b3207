// Package tuner joins the parts: it loads workloads, asks a search for schedules,
// has them lowered, built and measured, and records each trial as it ends.
//
// The search's times only nominate. The trials that might be the fastest are
// raced against each other, and a last round times the leader, the default and
// the leader's twin side by side, to give figures that selection has not biased.
//
// The database is the only state, so calling [Tune] again resumes. [Check],
// [Compile] and [Run] serve the commands of the same names.
package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// DefaultTrials is the total for each problem when nothing else bounds a run.
const DefaultTrials = 40

// Options steer a run.
type Options struct {
	// Trials is the total for each problem, stored ones included. With 0, the
	// Budget or the end of an exhaustive search is the limit, or else DefaultTrials.
	Trials int
	// Budget is shared among the problems. An interrupted Command goes on with what it left.
	Budget   time.Duration
	Strategy string
	Seed     int64
	// Goal is stored with each problem, and picks its winner from then on.
	Goal store.Goal
	// NoWarmStart keeps the results of related problems from steering the search.
	NoWarmStart bool
	// Name and Command are stored with the run.
	Name, Command string
	// Progress and Notify may be nil. They are called from one goroutine.
	Progress func(Progress)
	Notify   func(message string)
}

// Progress is the state of the problem that is being tuned.
type Progress struct {
	Problem *Problem
	// Activity says what is going on, and is empty when the problem is left.
	Activity string
	// Total is 0 if only time limits the trials.
	Done, Total int
	BestUS      float64
}

// Summary is what a run achieved.
type Summary struct {
	Run         string            `json:"run"`
	Environment store.Environment `json:"environment"`
	Interrupted bool              `json:"interrupted"`
	Outcomes    []Outcome         `json:"problems"`
	Accounts    Accounts          `json:"accounts"`
}

// Outcome is how one problem stands after a run.
type Outcome struct {
	store.Problem
	Trials int `json:"trials"`
	// New counts this run's trials, and Failed those of them that did not pass.
	New          int            `json:"new_trials"`
	Failed       int            `json:"failed_trials"`
	FirstFailure string         `json:"first_failure,omitempty"`
	Winner       *report.Winner `json:"best"`
	// WarmStart names the related problems that steered the search.
	WarmStart []string `json:"warm_start,omitempty"`
	// Empty problems have nothing to compute, and so no trials.
	Empty bool `json:"empty,omitempty"`
	// Error says why the problem could not be tuned.
	Error string `json:"error,omitempty"`
}

// run is the state that a call of Tune shares among its problems.
type run struct {
	Options
	db       *store.Store
	device   Device
	record   store.Run
	accounts Accounts
	deadline time.Time // zero without a budget
}

// Tune tunes the problems on the device. Cancelling ctx ends it early without an
// error. With an error, the summary, if there is one, holds the results so far.
func Tune(ctx context.Context, db *store.Store, device Device, problems []*Problem, options Options) (*Summary, error) {
	started := time.Now()
	r := &run{Options: options, db: db, device: device}
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	jobs, err := r.open(problems)
	if err == nil {
		err = r.work(ctx, jobs)
	}
	summary := &Summary{Run: r.record.Name, Environment: environmentOf(device.Info()), Interrupted: ctx.Err() != nil}
	state := store.Finished
	if summary.Interrupted {
		state, err = store.Interrupted, nil
	} else if err != nil {
		state = store.Failed
	}
	for _, j := range jobs {
		err = cmp.Or(err, j.conclude())
		summary.Outcomes = append(summary.Outcomes, j.outcome)
	}
	r.accounts.close(started)
	summary.Accounts = r.accounts
	return summary, cmp.Or(err, db.EndRun(r.record.ID, state, r.accounts))
}

// Validate refuses options that no run could follow.
func (o Options) Validate() error {
	if o.Trials < 0 || o.Budget < 0 {
		return errors.New("the number of trials and the budget must be more than 0")
	}
	anySpace, err := space.New([]space.Knob{{Name: "any", Values: []space.Value{space.Int(1)}}}, nil)
	if err == nil {
		_, err = space.NewSearch(anySpace, o.Strategy, space.Options{})
	}
	return err
}

func (r *run) begin(ctx context.Context) error {
	if err := cmp.Or(r.Validate(), CheckGoal(r.Goal, r.device)); err != nil {
		return err
	}
	r.Strategy = cmp.Or(strings.ToLower(strings.TrimSpace(r.Strategy)), space.DefaultStrategy)
	if r.Trials == 0 && r.Budget == 0 && r.Strategy != "exhaustive" {
		r.Trials = DefaultTrials
	}
	r.record = newRecord(ctx, r.Options)
	if r.Budget > 0 && r.Command != "" {
		used, err := r.db.UnfinishedTime(r.Command)
		if err != nil {
			return err
		}
		if used > 0 {
			r.Budget = max(r.Budget-used, time.Nanosecond)
			r.notify("resuming an unfinished run, with %s of its budget left", r.Budget.Round(time.Second))
		}
	}
	defer spend(&r.accounts.Storing)()
	return r.db.BeginRun(&r.record)
}

func (r *run) open(problems []*Problem) (jobs []*job, err error) {
	for _, p := range problems {
		j, err := newJob(r, p)
		if err != nil {
			return jobs, err
		}
		jobs = append(jobs, j)
	}
	return jobs, nil
}

// work gives each problem an equal share of the time that is left when its turn
// comes. If the last ones end early, those that ran out of time get another turn.
func (r *run) work(ctx context.Context, jobs []*job) error {
	waited := spend(&r.accounts.Waiting)
	release, err := r.device.Lock(ctx)
	waited()
	if err != nil {
		return err
	}
	defer release()
	if r.Budget == 0 {
		return r.pass(ctx, jobs)
	}
	r.deadline = time.Now().Add(r.Budget)
	// The least tuned go first, so that short runs in a row starve no problem.
	waiting := slices.SortedStableFunc(slices.Values(jobs), func(a, b *job) int { return cmp.Compare(a.outcome.Trials, b.outcome.Trials) })
	for {
		before := len(waiting)
		if err := r.pass(ctx, waiting); err != nil {
			return err
		}
		waiting = slices.DeleteFunc(waiting, func(j *job) bool { return !j.outOfTime })
		if len(waiting) == before || len(waiting) == 0 || time.Until(r.deadline) < r.Budget/5 {
			return nil
		}
	}
}

func (r *run) pass(ctx context.Context, jobs []*job) error {
	for i, j := range jobs {
		var share time.Duration
		if r.Budget > 0 {
			if share = time.Until(r.deadline) / time.Duration(len(jobs)-i); share <= 0 && i > 0 {
				r.notify("the budget ran out before %d of the problems had their turn", len(jobs)-i)
				return nil
			}
		}
		err := j.takeTurn(ctx, share)
		var lost *store.WriteError
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.As(err, &lost):
			return err
		case err != nil:
			j.outcome.Error, j.outOfTime = err.Error(), false
		}
	}
	return nil
}

func (r *run) notify(format string, args ...any) {
	if r.Notify != nil {
		r.Notify(fmt.Sprintf(format, args...))
	}
}
