package timing

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/autotune/autotune/measure/internal/backend"
)

// Drift is the factor by which a device's pace may change before that counts as a disturbance.
const Drift = 1.12

const (
	// A device's usual pace is the lower quartile of about a minute of readings.
	historyGap    = 50 * time.Millisecond
	historyLength = 1200
	// recovery outlasts the lower clock that wide vector instructions leave behind them.
	recovery = 3 * time.Millisecond
	// repayment is the time that may be lost for each second that is not.
	repayment = 0.5
	// A run that has done little yet may lose only this, and twice what it has done.
	firstCredit = 5 * time.Second
	// worthSaying is the loss from which the user is told.
	worthSaying = 500 * time.Millisecond
)

// Watch judges readings of one device, and bounds the time that is lost to its disturbances.
type Watch struct {
	// Notify hears of each kind of event once.
	Notify func(message string)

	history  []float64
	recorded time.Time
	usual    float64 // seconds of the reference kernel; 0 until it is known

	spell  time.Time     // when the present disturbance began
	debt   time.Duration // lost, and not yet made up for by useful time
	useful time.Duration // in all, until the time below
	repaid time.Time
	said   map[string]bool
}

// Look takes a reading of a device.
type Look func() (backend.Reading, error)

// judge says what disturbs the device, if anything does.
func (w *Watch) judge(look Look) (trouble string, err error) {
	w.repaid = cmp.Or(w.repaid, time.Now())
	r, err := look()
	for start := time.Now(); err == nil && r.Trouble == "" && w.slow(r) && time.Since(start) < recovery; {
		r, err = look()
	}
	if err != nil {
		return "", err
	}
	if r.Remark != "" {
		w.sayOnce("remark", r.Remark+", so times are higher than they could be")
	}
	if r.Trouble == "" && r.Reference > 0 {
		w.record(r.Reference)
	}
	if r.Trouble == "" && w.slow(r) {
		r.Trouble = fmt.Sprintf("a reference kernel takes %.0f%% longer than usual", 100*(r.Reference/w.usual-1))
	}
	if r.Trouble == "" {
		w.spell = time.Time{}
	} else if w.spell.IsZero() {
		w.spell = time.Now()
	}
	return r.Trouble, nil
}

func (w *Watch) slow(r backend.Reading) bool { return w.usual > 0 && r.Reference > Drift*w.usual }

func (w *Watch) record(reference float64) {
	if time.Since(w.recorded) < historyGap {
		return
	}
	w.history, w.recorded = append(w.history[max(0, len(w.history)+1-historyLength):], reference), time.Now()
	w.usual = slices.Sorted(slices.Values(w.history))[len(w.history)/4]
}

// writeOff takes a span of spoiled work as lost, unless the rule's patience is at an end: with
// a disturbance that has lasted, with a device that is hardly ever quiet, or at the deadline.
func (w *Watch) writeOff(span time.Duration, trouble string, rule Rule) bool {
	now := time.Now()
	useful := max(0, now.Sub(w.repaid)-span)
	w.debt, w.useful, w.repaid = max(0, w.debt-time.Duration(repayment*float64(useful))), w.useful+useful, now
	lasted := !w.spell.IsZero() && now.Sub(w.spell) >= rule.Patience
	if lasted || w.debt >= min(2*rule.Patience, firstCredit+2*w.useful) || !rule.Deadline.IsZero() && now.Add(span).After(rule.Deadline) {
		return false
	}
	if w.debt += span; w.debt >= worthSaying {
		w.sayOnce("again", trouble+": measuring again what that touches")
	}
	return true
}

func (w *Watch) sayOnce(kind, message string) {
	if w.said == nil {
		w.said = map[string]bool{}
	}
	if !w.said[kind] {
		w.said[kind] = true
		w.Notify(message)
	}
}
