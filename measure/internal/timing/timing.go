// Package timing decides how many samples to take, in what order, and which to take
// again. It knows nothing of devices: samples and readings come from functions.
package timing

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/autotune/autotune/measure/internal/backend"
)

// Rule says when there are enough samples. Zero fields take defaults.
type Rule struct {
	MinSamples, MaxSamples int
	// Budget is the time after which MinSamples are enough, for each binary.
	Budget time.Duration
	// Precision is the half-width of the median's interval to aim for, as a fraction of the median.
	Precision float64
	// Best, if set, is a time in seconds to beat. A binary that clearly does not is cut off.
	Best float64
	// Patience is how long to wait for a disturbance to end, and no waiting goes past the Deadline, if set.
	Patience time.Duration
	Deadline time.Time
}

// The defaults for one candidate among many, and for those that may win.
var (
	Search   = Rule{MinSamples: 3, MaxSamples: 100, Budget: 100 * time.Millisecond, Precision: 0.02, Patience: 2 * time.Second}
	Finalist = Rule{MinSamples: 10, MaxSamples: 400, Budget: 500 * time.Millisecond, Precision: 0.005, Patience: 15 * time.Second}
)

// Or fills r's zero fields from defaults.
func (r Rule) Or(defaults Rule) Rule {
	r.MaxSamples = cmp.Or(max(r.MaxSamples, 0), max(defaults.MaxSamples, r.MinSamples))
	r.MinSamples = min(cmp.Or(max(r.MinSamples, 0), defaults.MinSamples), r.MaxSamples)
	r.Budget = cmp.Or(max(r.Budget, 0), defaults.Budget)
	r.Precision = cmp.Or(r.Precision, defaults.Precision)
	r.Patience = cmp.Or(r.Patience, defaults.Patience)
	return r
}

// WarmUp is how long a device that has been idle works before its first sample.
func (r Rule) WarmUp() time.Duration { return min(2*r.Budget, 200*time.Millisecond) }

const (
	// shortCall is the time below which waking the device or its threads would show in a sample.
	shortCall = 1e-3
	// longCall is the time above which a call is too dear to spend on warming up.
	longCall = 25e-3
	// shortestTime stands for a reading below the clock's grain.
	shortestTime = 1e-9
	// rounds is how many turns a budget is cut into.
	rounds = 20
	// A CPU's last-level cache takes up to settlingCalls to make room for a kernel's data. Those that fit in settlingTime are made.
	settlingCalls, settlingTime = 10, 10e-3
)

// Series gathers the samples of one binary.
type Series struct {
	Source func(backend.Ask) ([]float64, error)
	// Settles says that calls go on getting faster for a while after other work has had the device.
	Settles bool
	Fault   *backend.Fault
	// Pace is the usual time of the reference kernel when the first quiet samples were taken, or 0.
	Pace float64
	progress

	estimate  float64 // seconds for a call
	perSample time.Duration
	closed    bool
	trouble   Disturbance
}

// progress is what a disturbance takes back.
type progress struct {
	Samples  []float64
	CutOff   bool
	spent    time.Duration // on Samples, preparations included
	settling time.Duration // on untimed calls before them
	spoiled  int           // of Samples
}

// Take returns n samples without adding them to the series. WarmUp says that other work may have run since the last.
func (s *Series) Take(n int, warmUp bool) ([]float64, error) {
	if s.estimate == 0 {
		if _, err := s.calibrate(); err != nil {
			return nil, err
		}
	}
	if calls := s.callsToSettle(); calls > 0 && (warmUp || s.settling == 0) {
		start := time.Now()
		if _, err := s.Source(backend.Ask{Samples: calls}); err != nil {
			return nil, err
		}
		s.settling += max(time.Since(start), 1)
	}
	return s.ask(n, s.estimate < shortCall || warmUp && s.estimate < longCall)
}

func (s *Series) callsToSettle() int {
	if calls := min(settlingCalls, int(settlingTime/s.estimate)); s.Settles && calls > 1 {
		return calls
	}
	return 0
}

// calibrate asks twice for a short call: alone, much of its time is the timer's, and a batch sized by that is too small.
func (s *Series) calibrate() ([]float64, error) {
	first, err := s.ask(1, false)
	if err != nil || s.estimate >= shortCall {
		return first, err
	}
	return s.ask(1, false)
}

func (s *Series) ask(n int, warmUp bool) ([]float64, error) {
	start := time.Now()
	samples, err := s.Source(backend.Ask{Samples: n, Estimate: s.estimate, WarmUp: warmUp})
	if err != nil {
		return nil, err
	}
	for i := range samples {
		samples[i] = max(samples[i], shortestTime)
	}
	// The estimate sizes batches, which should not change with the noise.
	if least := slices.Min(samples); s.estimate == 0 || least < 0.9*s.estimate {
		s.estimate = least
	}
	s.perSample = time.Since(start) / time.Duration(n)
	return samples, nil
}

// WarmUp keeps the device busy for a while, so that its clock has risen before any sample counts.
func (s *Series) WarmUp(duration time.Duration) error {
	for start := time.Now(); time.Since(start) < duration && s.Fault == nil; {
		if _, err := s.ask(s.fitting(duration/rounds, 1000), false); err != nil {
			return s.absorb(err)
		}
	}
	return nil
}

// fitting is how many samples, from 1 to limit, fit in a span of time.
func (s *Series) fitting(span time.Duration, limit int) int {
	if s.perSample <= 0 {
		return 1
	}
	return max(1, min(int(span/s.perSample), limit))
}

// absorb keeps a fault, which ends this series alone, and returns any other error.
func (s *Series) absorb(err error) error {
	if errors.As(err, &s.Fault) {
		return nil
	}
	return err
}

func (s *Series) turn(rule Rule, shared bool) error {
	if s.estimate == 0 {
		first, err := s.calibrate()
		if err == nil && s.estimate >= longCall {
			s.add(first, rule)
		}
		return err
	}
	n := s.fitting(rule.Budget/rounds, max(1, rule.MaxSamples/rounds))
	if shared { // every turn settles, which should take at most half of it
		n = max(n, s.fitting(time.Duration(float64(s.callsToSettle())*s.estimate*float64(time.Second)), settlingCalls))
	}
	samples, err := s.Take(min(n, rule.MaxSamples-len(s.Samples)), shared)
	if err == nil {
		s.add(samples, rule)
	}
	return err
}

func (s *Series) add(samples []float64, rule Rule) {
	s.Samples = append(s.Samples, samples...)
	s.spent += s.perSample * time.Duration(len(samples))
	// Noise only adds time, so the fastest sample is the fairest witness, and more samples need less margin.
	margin := 1.25
	switch n := len(s.Samples); {
	case n == 1:
		margin = 4
	case n < intervalSamples:
		margin = 1.6
	}
	s.CutOff = rule.Best > 0 && slices.Min(s.Samples) > margin*rule.Best
}

func (s *Series) ended(rule Rule) bool {
	return s.Fault != nil || s.CutOff || s.closed || len(s.Samples) >= rule.MaxSamples ||
		s.spent+s.settling >= rule.Budget && len(s.Samples) >= rule.MinSamples
}

// enough distrusts a tight interval from too short a stretch of time, as neighbouring samples share their noise.
func (s *Series) enough(rule Rule) bool {
	return len(s.Samples) >= rule.MinSamples && s.spent >= rule.Budget/10 && Summarize(s.Samples).within(rule.Precision)
}
