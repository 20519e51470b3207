package tuner

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/store"
)

const (
	// patience is how long a run without a budget waits for an outage to end. One with a budget waits as long as that lasts.
	patience     = time.Minute
	longestPause = 10 * time.Second
)

// outage is a spell of errors that are no schedule's fault and may pass. It is zero while all is well.
type outage struct {
	cause error
	since time.Time
}

// mayPass reports whether err comes of a lost or full device, a full disk or a locked database.
func mayPass(err error) bool {
	return errors.Is(err, measure.ErrUnavailable) || store.IsTransient(err) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// waitOut pauses before another attempt, for longer as the outage goes on. It returns cause when there is to be none.
func (r *run) waitOut(ctx context.Context, cause error) error {
	defer spend(&r.accounts.Waiting)()
	if r.outage.cause == nil {
		r.outage.since = time.Now()
	}
	givesUp := r.deadline
	if givesUp.IsZero() {
		givesUp = r.outage.since.Add(patience)
	}
	if r.outage.cause == nil {
		r.notify("waiting for up to %s, because of this: %v", max(time.Until(givesUp), 0).Round(time.Second), cause)
	}
	r.outage.cause = cause
	r.board.setState(r, waiting, firstLine(cause.Error()))
	if !time.Now().Before(givesUp) {
		return cause
	}
	select {
	case <-ctx.Done():
		return cause
	case <-time.After(min(100*time.Millisecond+time.Since(r.outage.since)/4, longestPause, time.Until(givesUp))):
		return nil
	}
}

func (r *run) recovered() {
	if r.outage.cause != nil {
		r.notify("going on, after waiting for %s", time.Since(r.outage.since).Round(time.Second))
		r.outage = outage{}
		r.board.setState(r, working, "")
	}
}

// persist repeats a write until it succeeds, or fails for good.
func (r *run) persist(ctx context.Context, write func() error) error {
	for {
		err := write()
		if err == nil {
			r.recovered()
		}
		if !mayPass(err) || r.waitOut(ctx, err) != nil {
			return err
		}
	}
}
