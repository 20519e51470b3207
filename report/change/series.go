package change

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/autotune/autotune/store"
)

// HistoryComparisons share the chance of a false alarm in a history. The number is fixed, so
// that a duel that was long enough stays so, and new commits do not change old verdicts.
const HistoryComparisons = 50

// Series is one problem on one device along the commit graph, parents first.
type Series struct {
	store.Problem
	store.Environment
	Points  []*Point  `json:"points"`
	Changes []*Change `json:"changes"`
}

// Name is the workload and its sizes.
func (s *Series) Name() string { return nameOf(s.Problem) }

// Where is the device and how it was used.
func (s *Series) Where() string { return deviceOf(s.Environment) }

// History is what the command of that name gives.
type History struct {
	Threshold float64   `json:"threshold"`
	Series    []*Series `json:"workloads"`
	Notes     []string  `json:"notes,omitempty"`
}

// Point is a tracked commit.
type Point struct {
	Revision
	Status store.Status `json:"status"`
	// TimeUS is that day's time. Level is free of drift: the time over that of the first point.
	TimeUS  float64       `json:"time_us,omitempty"`
	Level   float64       `json:"level,omitempty"`
	Samples store.Samples `json:"-"`
	// Parent is the index of the nearest tracked ancestor, or -1. Verdict and Basis compare with it.
	Parent  int     `json:"parent"`
	Verdict Verdict `json:"verdict"`
	Basis   Basis   `json:"basis,omitempty"`

	snapshot *store.Snapshot
	index    int
	// passed is the point itself or its nearest ancestor that has a time, and anchor the last change point up to there.
	passed, anchor *Point
	// step compares it with previous, the nearest ancestor that has a time.
	previous *Point
	step     *Row
}

// Kind tells changes apart.
type Kind string

// The kinds.
const (
	Step   Kind = "step"  // from one tracked commit to the next
	Creep  Kind = "creep" // over several, none of which is a step
	Broken Kind = "broken"
	Mended Kind = "fixed"
)

// Change is a change point.
type Change struct {
	Kind Kind `json:"kind"`
	// Index is the point at which it shows, and From the one that it is measured against.
	Index int `json:"index"`
	From  int `json:"from"`
	Revision
	*Ratio
	Since Revision `json:"since"`
	Basis Basis    `json:"basis,omitempty"`
	Note  string   `json:"note,omitempty"`
	// Changed names those of workload, schedule, tuner, compiler and driver that did.
	Changed []string `json:"changed,omitempty"`
}

// String says what happened, as in "+5.1% slower".
func (c *Change) String() string {
	if c.Ratio == nil {
		return string(c.Kind)
	}
	text := fmt.Sprintf("%s %s", c.Percent(), Slower)
	if c.Value < 1 {
		text = fmt.Sprintf("%s %s", c.Percent(), Faster)
	}
	if c.Kind == Creep {
		text += ", creeping since " + c.Since.Label()
	}
	return text
}

// Histories gives every series from what is stored, with the default threshold. It needs neither git nor a device.
func Histories(db *store.Store) ([]*Series, error) {
	j, err := NewJudge(db)
	if err != nil {
		return nil, err
	}
	return j.Histories(j.Snapshots, StoredLineage(j.Snapshots), DefaultThreshold)
}

// Histories gives a series for each subject that has snapshots on the lineage.
func (j *Judge) Histories(snapshots []*store.Snapshot, l *Lineage, threshold float64) (all []*Series, err error) {
	bySubject := map[Subject][]*store.Snapshot{}
	for _, s := range snapshots {
		if subject := subjectOf(s); l.Has(s.Run) {
			bySubject[subject] = append(bySubject[subject], s)
		}
	}
	for _, subject := range Subjects(bySubject) {
		series, err := j.history(byNode(bySubject[subject], subject), l, Rule{threshold, HistoryComparisons})
		if err != nil {
			return nil, err
		}
		if series != nil {
			all = append(all, series)
		}
	}
	return all, nil
}

func (j *Judge) history(entries map[string]Entry, l *Lineage, rule Rule) (*Series, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	series, points := &Series{Changes: []*Change{}}, map[string]*Point{}
	for _, node := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return cmp.Compare(l.place[a], l.place[b]) }) {
		s := entries[node].Pinned
		p := &Point{
			Revision: RevisionOf(s.Run), Status: s.Status, TimeUS: s.Median, Samples: s.Samples,
			Parent: -1, snapshot: s, index: len(series.Points),
		}
		parent := nearest(l, l.parent[node], points)
		series.Problem, series.Environment, series.Points, points[node] = s.Problem, s.Environment, append(series.Points, p), p
		if err := j.follow(series, parent, p, rule); err != nil {
			return nil, err
		}
	}
	return series, nil
}

// follow gives a point its level, and the series the change that shows there.
func (j *Judge) follow(series *Series, parent, p *Point, rule Rule) error {
	var before *store.Snapshot
	if parent != nil {
		if p.Parent, p.passed = parent.index, parent.passed; p.passed != nil {
			before = p.passed.snapshot
		}
	}
	row, err := j.weigh(before, p.snapshot, rule)
	if err != nil {
		return err
	}
	p.Verdict, p.Basis = row.Verdict, row.Basis
	if row.Verdict == Failing || row.Verdict == Vanished {
		if parent != nil && parent.passed == parent {
			return j.mark(series, Broken, parent, p, row)
		}
		return nil
	}
	if parent != nil && parent.passed != parent {
		if err := j.mark(series, Mended, parent, p, &Row{}); err != nil {
			return err
		}
	}
	return j.level(series, p, row, rule)
}

// level also holds the point against the last change point. That one duel sees the sum
// of steps that are each too small, without adding up their errors.
func (j *Judge) level(series *Series, p *Point, step *Row, rule Rule) error {
	previous := p.passed
	p.previous, p.step = previous, step
	if p.passed, p.anchor, p.Level = p, p, 1; previous == nil {
		return nil
	}
	if p.Level = previous.Level * step.shift(); step.moved() {
		return j.mark(series, Step, previous, p, step)
	}
	anchor := previous.anchor
	if p.anchor = anchor; step.Verdict == Unchanged || anchor.snapshot.Kernel == previous.snapshot.Kernel {
		return nil
	}
	total, err := j.weigh(anchor.snapshot, p.snapshot, rule)
	if err != nil || total.Basis == StoredSamples && !total.moved() {
		return err
	}
	if p.Level = anchor.Level * total.shift(); !total.moved() {
		return nil
	}
	p.anchor = p
	return j.attribute(series, anchor, p, total, rule)
}

// attribute puts a change since the anchor down to one commit if that has most
// of it, in a duel that was too noisy to tell by itself. Otherwise it is creep.
func (j *Judge) attribute(series *Series, anchor, p *Point, total *Row, rule Rule) error {
	const most, little = 0.7, 0.1
	share := func(ratio float64) float64 { return math.Log(ratio) / math.Log(total.Value) }
	for q := p; q != anchor; q = q.previous {
		if step := q.step; share(step.shift()) > most && math.Abs(math.Log(step.shift())) > math.Log1p(rule.Threshold) {
			return j.mark(series, Step, q.previous, q, total)
		}
	}
	start := p.previous
	for start != anchor && share(start.Level/anchor.Level) > little {
		start = start.previous
	}
	return j.mark(series, Creep, start, p, total)
}

func (r *Row) moved() bool { return r.Verdict == Slower || r.Verdict == Faster }

// shift is the ratio, unless it may be nothing but drift.
func (r *Row) shift() float64 {
	if r.Ratio == nil || r.Basis == StoredSamples && !r.moved() {
		return 1
	}
	return r.Value
}

// mark extends a creep that goes on, and otherwise adds a change.
func (j *Judge) mark(series *Series, kind Kind, from, p *Point, row *Row) error {
	c := &Change{Kind: kind, Index: p.index, Revision: p.Revision, Ratio: row.Ratio, Basis: row.Basis, Note: row.Note}
	if i := len(series.Changes) - 1; kind == Creep && i >= 0 {
		if last := series.Changes[i]; last.Kind == Creep && last.Index == from.anchor.index && (last.Value > 1) == (c.Value > 1) {
			c.Ratio = &Ratio{last.Value * c.Value, last.Low * c.Low, last.High * c.High}
			from, series.Changes = series.Points[last.From], series.Changes[:i]
		}
	}
	cause, err := explain(j.db, from.snapshot, p.snapshot)
	if err != nil {
		return err
	}
	c.From, c.Since, c.Changed = from.index, from.Revision, cause.Changed()
	if !slices.ContainsFunc(series.Changes, func(seen *Change) bool { return seen.Index == c.Index && seen.Kind == kind }) { // by another branch
		series.Changes = append(series.Changes, c)
	}
	return nil
}
