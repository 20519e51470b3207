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
	// A run that has done little yet may lose only firstCredit, and twice what it has done.
	firstCredit = 5 * time.Second
	// worthSaying is the loss from which the user is told.
	worthSaying = 500 * time.Millisecond
)

// Disturbance is what spoils samples. Its Cause is empty for none.
type Disturbance struct {
	Cause string
	// Drifted says that the device is only slower, which touches binaries that take turns alike.
	Drifted bool
}

// allowance bounds a debt of lost time: as a multiple of a rule's patience, and by how much each useful second takes off it.
type allowance struct{ limit, repayment float64 }

// The pace of a rented machine wanders all day, so drift is given less time than other users and throttling are.
var (
	forTrouble = allowance{limit: 2, repayment: 0.5}
	forDrift   = allowance{limit: 0.5, repayment: 0.1}
)

// Watch judges readings of one device, and bounds the time that is lost to its disturbances.
type Watch struct {
	notify func(message string)

	history  []float64
	recorded time.Time
	usual    float64 // seconds of the reference kernel; 0 until it is known

	spell   time.Time // when the present disturbance began
	debts   map[allowance]time.Duration
	useful  time.Duration // in all, until counted
	counted time.Time
	said    map[string]bool
}

// NewWatch tells notify of each kind of event once.
func NewWatch(notify func(message string)) *Watch {
	return &Watch{notify: notify, debts: map[allowance]time.Duration{}, said: map[string]bool{}}
}

// Look takes a reading of a device.
type Look func() (backend.Reading, error)

func (w *Watch) judge(look Look) (Disturbance, error) {
	w.counted = cmp.Or(w.counted, time.Now())
	r, err := look()
	for start := time.Now(); err == nil && r.Trouble == "" && w.slow(r) && time.Since(start) < recovery; {
		r, err = look()
	}
	if err != nil {
		return Disturbance{}, err
	}
	if r.Remark != "" {
		w.sayOnce("remark", r.Remark+", so times are higher than they could be")
	}
	if r.Trouble == "" && r.Reference > 0 {
		w.record(r.Reference)
	}
	d := Disturbance{Cause: r.Trouble}
	if d.Cause == "" && w.slow(r) {
		d = Disturbance{Cause: fmt.Sprintf("a reference kernel takes %.0f%% longer than usual", 100*(r.Reference/w.usual-1)), Drifted: true}
	}
	if w.spell = cmp.Or(w.spell, time.Now()); d.Cause == "" {
		w.spell = time.Time{}
	}
	return d, nil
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
func (w *Watch) writeOff(span time.Duration, d Disturbance, rule Rule) bool {
	now := time.Now()
	w.repay(max(0, now.Sub(w.counted)-span))
	w.counted = now
	a := forTrouble
	if d.Drifted {
		a = forDrift
	}
	lasted := !w.spell.IsZero() && now.Sub(w.spell) >= rule.Patience
	spent := w.debts[a] >= min(scale(rule.Patience, a.limit), firstCredit+2*w.useful)
	if lasted || spent || !rule.Deadline.IsZero() && now.Add(span).After(rule.Deadline) {
		return false
	}
	if w.debts[a] += span; w.debts[a] >= worthSaying {
		w.sayOnce("again", d.Cause+": measuring again what that touches")
	}
	return true
}

func (w *Watch) repay(useful time.Duration) {
	w.useful += useful
	for a, debt := range w.debts {
		w.debts[a] = max(0, debt-scale(useful, a.repayment))
	}
}

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(factor * float64(d)) }

func (w *Watch) sayOnce(kind, message string) {
	if !w.said[kind] {
		w.said[kind] = true
		w.notify(message)
	}
}
