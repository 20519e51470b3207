package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/rig"
	"github.com/autotune/autotune/measure/internal/timing"
)

// Held is a binary that stays loaded in a session, to be timed between other work.
type Held struct {
	session  *Session
	module   *rig.Module // nil once released
	instance *rig.Instance
	timed    *rig.Call     // on the first case
	runTime  time.Duration // of that call when it was checked, copies included
	samples  timing.Series
	result   Result
}

// Hold checks a binary and, if it is right, keeps it loaded. Otherwise the Held is nil.
func (s *Session) Hold(ctx context.Context, b *Binary) (*Held, Result, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	h, err := twiceIfKilled(s, func() (*Held, error) { return s.hold(ctx, b) })
	if err != nil {
		return nil, Result{}, err
	}
	if h.result.Status != StatusOK {
		h.release()
		return nil, h.result, nil
	}
	return h, h.result, nil
}

// Sample takes n more samples, after warming up. A failure of the binary is an error here.
func (h *Held) Sample(ctx context.Context, n int) (samples []float64, err error) {
	s := h.session
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.rig == nil || h.module == nil {
		return nil, errClosed
	}
	if n < 1 {
		return nil, fmt.Errorf("cannot take %d samples", n)
	}
	err = s.device.taking(ctx, s.device.cores, func() error {
		samples, err = h.series(ctx).Take(n, true)
		return err
	})
	return samples, err
}

// Release unloads the binary.
func (h *Held) Release() {
	h.session.mutex.Lock()
	defer h.session.mutex.Unlock()
	h.release()
}

func (h *Held) release() {
	if r := h.session.rig; r != nil && h.module != nil {
		r.Unload(h.module)
		if h.instance != nil {
			r.Discard(h.instance)
		}
	}
	h.module = nil
}

// hold loads and checks a binary, and leaves the verdict in its result.
func (s *Session) hold(ctx context.Context, b *Binary) (*Held, error) {
	return s.load(b, func(h *Held) error { return h.judge(ctx, h.checkAll(ctx)) })
}

// load gives the worker a binary, and takes it back if prepare fails.
func (s *Session) load(b *Binary, prepare func(*Held) error) (*Held, error) {
	if s.rig == nil {
		return nil, errClosed
	}
	if err := s.device.accept(b); err != nil {
		return nil, err
	}
	h := &Held{session: s, module: s.rig.Load(b.Program, b.Code), result: Result{Status: StatusOK}}
	if err := prepare(h); err != nil {
		h.release()
		return nil, err
	}
	return h, nil
}

func (h *Held) checkAll(ctx context.Context) (err error) {
	s := h.session
	if h.instance, err = s.rig.Instantiate(h.module, rig.Sizes(s.graph)); err != nil {
		return err
	}
	for i, c := range s.cases {
		call, err := h.instance.Bind(c.arguments)
		if err != nil {
			return err
		}
		if i == 0 {
			h.timed = call
		}
		if err := h.check(ctx, c, call, "before timing"); err != nil {
			return err
		}
	}
	s.fastest = min(cmp.Or(s.fastest, h.runTime), h.runTime)
	return nil
}

// check makes one call on fresh inputs and poisoned outputs, and compares with the reference.
func (h *Held) check(ctx context.Context, c placedCase, call *rig.Call, occasion string) error {
	s := h.session
	return s.device.taking(ctx, 1, func() error {
		s.resetOutputs(c)
		elapsed, err := s.rig.Run(ctx, call, s.callLimit())
		if err != nil {
			return err
		}
		h.runTime = cmp.Or(h.runTime, elapsed)
		maxError, err := c.Check(s.outputs)
		h.result.MaxError = max(h.result.MaxError, maxError)
		if err != nil {
			return backend.Faultf(backend.Wrong, "%s: %v", occasion, err)
		}
		return nil
	})
}

// judge records a fault of the binary in its result, and returns any other error.
func (h *Held) judge(ctx context.Context, err error) error {
	var fault *backend.Fault
	if !errors.As(err, &fault) {
		return err
	}
	if h.session.excuses(fault) {
		return errKilled
	}
	h.result.Status, h.result.Detail = faultStatus[fault.Kind], fault.Detail
	return h.session.rig.Restart(ctx)
}

func (h *Held) series(ctx context.Context) *timing.Series {
	s := h.session
	h.samples.Settles = s.device.config.CPU != nil && !s.device.config.CPU.Cold
	h.samples.Source = func(ask backend.Ask) ([]float64, error) {
		limit := s.callLimit() + time.Duration(ask.Samples)*10*max(h.runTime, time.Millisecond)
		return s.rig.Sample(ctx, h.timed, limit, ask)
	}
	return &h.samples
}

// conclude completes the result after timing. Checking again finds state that calls leave behind.
func (h *Held) conclude(ctx context.Context, checkAgain bool) error {
	var failure error
	switch {
	case h.samples.Fault != nil:
		failure = h.samples.Fault
	case checkAgain && h.result.Status == StatusOK:
		failure = h.check(ctx, h.session.cases[0], h.timed, "after timing")
	}
	if err := h.judge(ctx, failure); err != nil || h.result.Status != StatusOK {
		return err
	}
	h.result.Samples, h.result.CutOff, h.result.Time = h.samples.Samples, h.samples.CutOff, Summarize(h.samples.Samples)
	disturbance := h.samples.Disturbed()
	h.result.Disturbed, h.result.Drifted, h.result.Pace = disturbance.Cause, disturbance.Drifted, h.samples.Pace
	return nil
}
