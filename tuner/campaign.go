package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/autotune/autotune/store"
)

// campaign is one call of TuneAll: a run on each device, under one record and one budget.
type campaign struct {
	Options // its Budget is what is left
	db      *store.Store
	runs    []*run
	refused []Outcome
	record  store.Run
	board   *board
	started time.Time
}

func newCampaign(db *store.Store, assignments []Assignment, refused []Outcome, options Options) *campaign {
	c := &campaign{Options: options.WithDefaults(), db: db, refused: refused, started: time.Now()}
	c.board = newBoard(db, options)
	for _, a := range assignments {
		r := &run{Options: c.Options, db: db, name: a.Name, device: a.Device, problems: a.Problems, board: c.board}
		c.board.addDevice(r)
		c.runs = append(c.runs, r)
	}
	return c
}

// begin settles the budget, and records the start.
func (c *campaign) begin(ctx context.Context) error {
	err := c.Validate()
	for _, r := range c.runs {
		err = cmp.Or(err, CheckGoal(c.Goal, r.device))
	}
	if err != nil {
		return err
	}
	first := c.runs[0]
	var used time.Duration
	if c.Budget > 0 && c.Command != "" {
		if used, err = c.db.UnfinishedTime(c.Command); err != nil {
			return err
		}
	}
	if used > 0 {
		c.Budget = max(c.Budget-used, time.Nanosecond)
		first.notify("resuming an unfinished run, with %s of its budget left", c.Budget.Round(time.Second))
	}
	if left := max(time.Until(c.Until), time.Nanosecond); !c.Until.IsZero() && (c.Budget == 0 || left < c.Budget) {
		c.Budget = left
		first.notify("tuning until %s, which is in %s", c.Until.Format("Mon 15:04 MST"), left.Round(time.Second))
	}
	c.record = newRecord(ctx, c.Options)
	return first.persist(ctx, func() error {
		defer spend(&first.accounts.Storing)()
		return c.db.BeginRun(&c.record)
	})
}

func (c *campaign) open(ctx context.Context) error {
	c.board.begin(c.record.ID, c.refused)
	_ = c.board.post() // so that a kill shows, however long the problems take to open
	for _, r := range c.runs {
		r.record, r.Budget = c.record, c.Budget
		if err := r.open(ctx); err != nil {
			return err
		}
	}
	return nil
}

// work has the GPUs work side by side. Their builds would spoil times taken on the CPU, so that
// has its part of the budget alone: first its share by weight, and at last what the GPUs leave.
func (c *campaign) work(ctx context.Context) error {
	onCPU := func(r *run) bool { return !r.device.Info().Target.IsCUDA() }
	gpus := slices.DeleteFunc(slices.Clone(c.runs), onCPU)
	cpus := slices.DeleteFunc(slices.Clone(c.runs), func(r *run) bool { return !onCPU(r) })
	if len(cpus) > 0 && len(gpus) > 0 {
		c.together(ctx, cpus, heaviest(cpus)/(heaviest(cpus)+heaviest(gpus)))
	}
	c.together(ctx, gpus, 1)
	c.together(ctx, cpus, 1)
	var failures []error
	for _, r := range c.runs {
		if len(c.runs) > 1 && r.failure != nil {
			r.failure = fmt.Errorf("%s: %w", r.name, r.failure)
		}
		failures = append(failures, r.failure)
	}
	return errors.Join(failures...)
}

func heaviest(runs []*run) (most float64) {
	for _, r := range runs {
		var total float64
		for _, j := range r.jobs {
			total += j.outcome.Weight
		}
		most = max(most, total)
	}
	return cmp.Or(most, 1)
}

// together gives the runs a part of the budget that is left, and takes from it what they use.
func (c *campaign) together(ctx context.Context, runs []*run, part float64) {
	used := make([]time.Duration, len(runs)+1)
	var group sync.WaitGroup
	for i, r := range runs {
		if r.Budget = c.Budget; r.failure == nil && len(r.unfinished()) > 0 {
			group.Go(func() { used[i], r.failure = r.work(ctx, part) })
		}
	}
	group.Wait()
	if c.Budget > 0 {
		c.Budget = max(c.Budget-slices.Max(used), time.Nanosecond)
	}
}

// end sums the run up from the database, and records how it ended.
func (c *campaign) end(ctx context.Context, err error) (*Summary, error) {
	first := c.runs[0]
	summary := &Summary{
		Run: c.record.Name, Environment: environmentOf(first.device.Info()), Devices: map[string]store.Environment{}, Interrupted: ctx.Err() != nil,
	}
	state := store.Finished
	if summary.Interrupted {
		state, err = store.Interrupted, nil
	} else if err != nil {
		state = store.Failed
	}
	for _, r := range c.runs {
		for _, j := range r.jobs {
			err = cmp.Or(err, j.conclude())
			summary.Outcomes = append(summary.Outcomes, j.outcome)
		}
		summary.Devices[r.name] = environmentOf(r.device.Info())
		summary.Accounts.add(r.accounts)
	}
	summary.Outcomes = append(summary.Outcomes, c.refused...)
	summary.Accounts.close(c.started)
	c.board.end(err)
	record := func() error { return cmp.Or(c.board.post(), c.db.EndRun(c.record.ID, state, summary.Accounts)) }
	if state != store.Finished {
		_ = record() // if it cannot be, the run reads as killed, and resumes all the same
		return summary, err
	}
	first.deadline = time.Time{} // unrecorded, a spent budget would be held against the next run
	return summary, cmp.Or(err, first.persist(ctx, record))
}
