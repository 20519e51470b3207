package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/store"
)

// run is the work on one device, where problems take turns.
type run struct {
	Options
	db        *store.Store
	name      string
	device    Device
	problems  []*Problem
	jobs      []*job
	namesakes map[string]int // the problems of each workload
	record    store.Run
	board     *board
	place     int // on the board
	accounts  Accounts
	deadline  time.Time // zero without a budget
	turns     int
	outage    outage
	failure   error // what ended it early
}

func (r *run) open(ctx context.Context) error {
	r.namesakes = map[string]int{}
	for _, p := range r.problems {
		r.namesakes[p.Workload]++
		if p.asWritten {
			r.notify("%s: --knob suits only kernels nearer to the graph as written, so those are searched, which are usually slower; "+
				"`autotune space` lists the knobs of the faster ones", p.Workload)
		}
		var j *job
		err := r.persist(ctx, func() (err error) {
			if j, err = newJob(r, p); err == nil && r.Budget > 0 {
				err = j.assess()
			}
			return err
		})
		if err != nil {
			return err
		}
		r.jobs = append(r.jobs, j)
		r.board.addJob(j)
	}
	return nil
}

func (r *run) unfinished() []*job {
	return slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool { return j.done })
}

// work hands out turns for a part of the budget, which starts once the device is free.
func (r *run) work(ctx context.Context, part float64) (used time.Duration, err error) {
	defer r.board.setState(r, idle, "")
	release, err := r.lock(ctx)
	if release == nil {
		return 0, err
	}
	defer release()
	started, inTime := time.Now(), ctx
	if r.Budget > 0 {
		if !r.Until.IsZero() {
			r.Budget = max(min(r.Budget, time.Until(r.Until)), time.Nanosecond)
		}
		r.board.endsAt(started.Add(r.Budget))
		r.deadline = started.Add(time.Duration(part * float64(r.Budget)))
		// Turns aim at the deadline. Whatever is still under way a moment later is given up.
		var cancel context.CancelFunc
		inTime, cancel = context.WithDeadline(ctx, r.deadline.Add(time.Second+min(r.Budget/20, 5*time.Second)))
		defer cancel()
	}
	for err == nil && inTime.Err() == nil {
		j, share := r.next()
		if j == nil {
			break
		}
		err = r.give(inTime, j, share)
	}
	if ctx.Err() == nil {
		err = r.closeTurns(cmp.Or(err, r.outage.cause))
	}
	return time.Since(started), err
}

// closeTurns tells of problems that got nothing. An outage of the device fails the run only if it held up all that were left.
func (r *run) closeTurns(err error) error {
	sound := slices.DeleteFunc(r.unfinished(), func(j *job) bool { return j.outcome.Error != "" })
	if errors.Is(err, measure.ErrUnavailable) && r.Budget > 0 && slices.ContainsFunc(sound, func(j *job) bool { return j.outcome.New > 0 }) {
		err = nil
	}
	if untried := slices.DeleteFunc(sound, func(j *job) bool { return j.outcome.Trials > 0 }); err == nil && len(untried) > 0 {
		r.notify("the time ran out before %d of the problems had a trial: a longer budget would reach them", len(untried))
	}
	return err
}

// lock gives no release and no error if the end time comes first.
func (r *run) lock(ctx context.Context) (release func(), err error) {
	defer spend(&r.accounts.Waiting)()
	r.board.setState(r, waiting, "for another tuner to leave the device")
	if !r.Until.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, r.Until)
		defer cancel()
	}
	if release, err = r.device.Lock(ctx); ctx.Err() != nil && err != nil {
		return nil, nil
	}
	r.board.setState(r, working, "")
	return release, err
}

// give lets a job take a turn. It returns only the errors that end the work on this device.
func (r *run) give(ctx context.Context, j *job, share time.Duration) error {
	defer r.board.noteJob(j)
	r.turns++
	started, searched := time.Now(), j.searching
	err := j.takeTurn(ctx, share)
	j.outcome.Seconds += time.Since(started).Seconds()
	j.overhead = time.Since(started) - seconds(j.searching-searched)
	if err == nil && r.Budget > 0 {
		err = j.assess()
	}
	switch {
	case ctx.Err() != nil:
	case err == nil:
		j.done, j.outcome.Error = !j.outOfTime, ""
		r.recovered()
	case mayPass(err):
		// Perhaps only this problem does not fit for now, so the others go first.
		j.outcome.Error, j.retryAt, j.overhead = err.Error(), time.Now().Add(time.Minute), 0
		return r.waitOut(ctx, err)
	case errors.As(err, new(*store.WriteError)):
		return err
	default:
		j.done, j.outcome.Error = true, err.Error()
	}
	return nil
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (r *run) notify(format string, args ...any) { r.board.notify(r, fmt.Sprintf(format, args...)) }
