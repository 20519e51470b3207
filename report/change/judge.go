package change

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/autotune/autotune/store"
)

// Timer holds a duel now. Errors other than *NotTimed and *NowFails end the comparison.
type Timer func(old, next *store.Snapshot, rule Rule) (*store.Duel, error)

// NotTimed says why two kernels cannot be timed here.
type NotTimed struct{ Reason string }

func (e *NotTimed) Error() string { return e.Reason }

// NowFails says that the new kernel, which passed when it was tracked, does not any more.
type NowFails struct {
	Status store.Status
	Detail string
}

func (e *NowFails) Error() string { return fmt.Sprintf("%s: %s", e.Status, e.Detail) }

// Basis is what a ratio rests on.
type Basis string

// The bases, the best first.
const (
	Interleaved   Basis = "interleaved"
	StoredDuel    Basis = "stored samples, interleaved"
	StoredSamples Basis = "stored samples"
)

// Judge compares the snapshots of a database.
type Judge struct {
	// Timer is nil to go by what is stored.
	Timer Timer
	// Fresh asks the Timer even for a duel that is stored.
	Fresh bool
	// Snapshots holds all of them, the oldest first.
	Snapshots []*store.Snapshot

	db     *store.Store
	duels  map[pairing]*store.Duel
	drifts map[Subject]float64
}

type pairing struct{ device, old, next string }

// Subject is a problem on a kind of device: what has one pin and one history.
type Subject struct{ Problem, Device string }

// SubjectOf is the same for devices of one model that are used in one way.
func SubjectOf(p store.Problem, e store.Environment) Subject {
	return Subject{nameOf(p), deviceOf(e)}
}

func subjectOf(s *store.Snapshot) Subject { return SubjectOf(s.Problem, s.Environment) }

func nameOf(p store.Problem) string {
	if p.Settings() == "" {
		return p.Workload
	}
	return p.Workload + " " + p.Settings()
}

func deviceOf(e store.Environment) string {
	return fmt.Sprintf("%s (%s, %s cache)", e.DeviceName(), e.Target, e.Cache)
}

// NewJudge reads what has been tracked.
func NewJudge(db *store.Store) (*Judge, error) {
	j := &Judge{db: db, duels: map[pairing]*store.Duel{}, drifts: map[Subject]float64{}}
	duels, err := db.Duels()
	for i := range duels {
		j.remember(&duels[i])
	}
	if err == nil {
		j.Snapshots, err = db.Snapshots()
	}
	return j, err
}

func (j *Judge) remember(d *store.Duel) {
	device := deviceOf(d.Environment)
	j.duels[pairing{device, d.OldKernel, d.NewKernel}] = d
	j.duels[pairing{device, d.NewKernel, d.OldKernel}] = &store.Duel{Old: d.New, New: d.Old}
}

// Compare judges one workload, and explains what changed. One of the two may be nil.
func (j *Judge) Compare(old, next *store.Snapshot, rule Rule) (*Row, error) {
	row, err := j.weigh(old, next, rule)
	if err == nil && old != nil && next != nil && (row.Verdict == Slower || row.Verdict == Faster || row.Verdict == Failing) {
		row.Cause, err = explain(j.db, old, next)
	}
	return row, err
}

func (j *Judge) weigh(old, next *store.Snapshot, rule Rule) (*Row, error) {
	row := newRow(old, next)
	switch {
	case next == nil:
		row.Verdict, row.Note = Vanished, "it was not tracked on the new side: run `autotune track` there, or name the workloads to compare"
	case next.Status == store.Missing:
		row.Verdict, row.Note = Vanished, next.Message
	case next.Status != store.OK:
		row.Verdict, row.Note = Failing, failure(next.Status, next.Message)
	case old == nil || old.Status == store.Missing:
		row.Verdict = Added
	case old.Status != store.OK:
		row.Verdict = Fixed
	case subjectOf(old) != subjectOf(next):
		row.refuse(deviceOf(old.Environment), deviceOf(next.Environment))
	case old.Kernel == next.Kernel && old.Driver == next.Driver:
		if row.Verdict = Unchanged; old.Recipe.Files[old.Recipe.Origin] != next.Recipe.Files[next.Recipe.Origin] {
			row.note("its file was edited, but gives the same kernel at these sizes; `autotune track` takes others with --set")
		}
		row.noteUnits(old, next)
	default:
		return row, j.measure(row, old, next, rule)
	}
	return row, nil
}

func failure(status store.Status, message string) string {
	meaning := map[store.Status]string{
		store.Illegal: "the pinned schedule is no longer legal", "wrong": "the kernel's results are wrong", store.LoadError: "the workload does not load",
		"compile_error": "the kernel does not compile",
	}[status]
	if meaning == "" {
		meaning = "the kernel ends in a " + string(status)
	}
	return meaning + ": " + message
}

// measure takes the best evidence there is.
func (j *Judge) measure(row *Row, old, next *store.Snapshot, rule Rule) error {
	duel := j.duels[pairing{deviceOf(next.Environment), old.Kernel, next.Kernel}]
	if duel != nil && rule.Paired(duel) == nil {
		duel = nil
	}
	row.Basis = StoredDuel
	if old.Kernel == next.Kernel {
		duel = nil
		row.note("only the driver differs, and the old one cannot be run again")
	} else if j.Timer != nil && (j.Fresh || duel == nil) {
		fresh, err := j.Timer(old, next, rule)
		if failed, is := errors.AsType[*NowFails](err); is {
			row.Verdict, row.Basis, row.Note = Failing, "", failure(failed.Status, failed.Detail)
			return nil
		} else if excuse, is := errors.AsType[*NotTimed](err); is {
			row.note("not timed now, so stored samples were used: " + excuse.Reason)
		} else if err != nil {
			return err
		} else {
			duel, row.Basis = fresh, Interleaved
			j.remember(duel)
		}
	}
	if duel == nil {
		j.fallBack(row, old, next, rule)
		return nil
	}
	row.takeDuel(duel, rule)
	row.noteUnits(old, next)
	if old.Driver != next.Driver {
		row.note("both ran under one driver, so the change of driver is not in the ratio")
	}
	return nil
}

func (j *Judge) fallBack(row *Row, old, next *store.Snapshot, rule Rule) {
	if old.Identity != next.Identity {
		row.refuse(old.Device+" "+old.Identity, next.Device+" "+next.Identity)
		return
	}
	drift := j.drift(subjectOf(next))
	row.Basis, row.Ratio = StoredSamples, rule.unpaired(old.Samples, next.Samples, drift)
	if row.Verdict = rule.Verdict(row.Ratio); row.Verdict == TooFew {
		row.note(fmt.Sprintf("%d and %d samples are stored, and each side needs %d: run `autotune track --samples %d` on both",
			len(old.Samples), len(next.Samples), minSamples, 5*minSamples))
		return
	}
	row.note(fmt.Sprintf("the interval allows for %.0f%% of drift between runs", 100*drift))
	if old.Method != next.Method {
		row.note(fmt.Sprintf("the timing method changed from %s to %s", old.Method, next.Method))
	}
}

// drift is how much the time of one kernel has varied between runs.
func (j *Judge) drift(subject Subject) float64 {
	if j.drifts[subject] > 0 {
		return j.drifts[subject]
	}
	repeats := map[[3]string][]float64{}
	for _, s := range j.Snapshots {
		if s.Status == store.OK && subjectOf(s) == subject {
			key := [3]string{s.Kernel, s.Identity, s.Driver}
			repeats[key] = append(repeats[key], math.Log(s.Median))
		}
	}
	var squares []float64
	var freedom, sum float64
	for _, logs := range repeats {
		if n := float64(len(logs) - 1); n > 0 {
			squares, freedom = append(squares, n*stat.Variance(logs, nil)), freedom+n
		}
	}
	for _, square := range slices.Sorted(slices.Values(squares)) { // a fixed order gives fixed bits
		sum += square
	}
	j.drifts[subject] = max(leastDrift, math.Sqrt(sum/max(freedom, 1)))
	return j.drifts[subject]
}
