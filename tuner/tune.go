// Package tuner joins the parts: it loads workloads, asks a search for schedules,
// has them lowered, built and measured, and records each trial as it ends.
//
// The search's times only nominate. The trials that might be the fastest are
// raced against each other, and a last round times the leader, the default and
// the leader's twin side by side, to give figures that selection has not biased.
//
// Problems take turns on a device, and a budget goes to those that promise the
// most for it. Each device has a goroutine of its own.
//
// The database is the only state, so calling [Tune] again resumes. [Check],
// [Compile] and [Run] serve the commands of the same names.
package tuner

import (
	"cmp"
	"context"
	"errors"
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
	Budget time.Duration
	// Until, unless it is zero, ends the run even if some of the Budget is left.
	Until    time.Time
	Strategy string
	Seed     int64
	// Goal is stored with each problem, and picks its winner from then on.
	Goal store.Goal
	// NoWarmStart keeps the results of related problems from steering the search.
	NoWarmStart bool
	// Name and Command are stored with the run.
	Name, Command string
	// Progress and Notify may be nil. No two calls overlap.
	Progress func(Progress)
	Notify   func(message string)
}

// Progress is the state of the problem that is being tuned.
type Progress struct {
	Problem *Problem
	// Namesakes says that other problems on the device have the same workload.
	Namesakes bool
	// Device names the device, if the run has several.
	Device string
	// Activity says what is going on, and is empty when the problem is left.
	Activity string
	// Total is 0 if only time limits the trials.
	Done, Total int
	BestUS      float64
}

// Summary is what a run achieved.
type Summary struct {
	Run string `json:"run"`
	// Environment is that of the first device, and Devices has each one's by name.
	Environment store.Environment            `json:"environment"`
	Devices     map[string]store.Environment `json:"devices"`
	Interrupted bool                         `json:"interrupted"`
	Outcomes    []Outcome                    `json:"problems"`
	Accounts    Accounts                     `json:"accounts"`
	// Notes is for a caller to repeat those of the workloads.
	Notes []string `json:"notes,omitempty"`
}

// Outcome is how one problem stands after a run.
type Outcome struct {
	store.Problem
	Device string  `json:"device,omitempty"`
	Weight float64 `json:"weight,omitempty"`
	// Seconds is what this run spent on it.
	Seconds float64 `json:"seconds"`
	Trials  int     `json:"trials"`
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

// An Assignment is a device and the problems to tune on it.
type Assignment struct {
	// Name is the device as the user would name it, such as cuda:1.
	Name     string
	Device   Device
	Problems []*Problem
}

// Tune tunes the problems on the device. Cancelling ctx ends it early without an
// error. With an error, the summary, if there is one, holds the results so far.
func Tune(ctx context.Context, db *store.Store, device Device, problems []*Problem, options Options) (*Summary, error) {
	return TuneAll(ctx, db, []Assignment{{Name: device.Info().Kind, Device: device, Problems: problems}}, nil, options)
}

// TuneAll is Tune for one or more devices. Refused holds what could not be made a problem, for the record.
func TuneAll(ctx context.Context, db *store.Store, assignments []Assignment, refused []Outcome, options Options) (*Summary, error) {
	if len(assignments) == 0 {
		return nil, errors.New("there is no device to tune on")
	}
	defer db.Hurry()()
	defer boundGarbage()()
	c := newCampaign(db, assignments, refused, options)
	if err := c.begin(ctx); err != nil {
		return nil, err
	}
	err := c.open(ctx)
	stop := c.board.keepPosted()
	if err == nil {
		err = c.work(ctx)
	}
	stop()
	return c.end(ctx, err)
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

// WithDefaults fills in the strategy, and the trials where nothing else bounds a run.
func (o Options) WithDefaults() Options {
	o.Strategy = cmp.Or(strings.ToLower(strings.TrimSpace(o.Strategy)), space.DefaultStrategy)
	if o.Trials == 0 && o.Budget == 0 && o.Until.IsZero() && o.Strategy != "exhaustive" {
		o.Trials = DefaultTrials
	}
	return o
}
