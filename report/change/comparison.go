package change

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/autotune/autotune/store"
)

// Revision is the state of the code that a run tracked. Outside a repository it has only the run's name.
type Revision struct {
	Run     string   `json:"run,omitempty"`
	Commit  string   `json:"commit,omitempty"`
	Parents []string `json:"parents,omitempty"`
	Branch  string   `json:"branch,omitempty"`
	Date    string   `json:"date,omitempty"`
	Subject string   `json:"subject,omitempty"`
	Dirty   bool     `json:"dirty"`
}

// RevisionOf describes a run.
func RevisionOf(r store.Run) Revision {
	return Revision{r.Name, r.Commit, strings.Fields(r.Parents), r.Branch, cmp.Or(r.Date, r.StartedAt), r.Subject, r.Dirty}
}

// Label is the short commit, or else the run's name.
func (r Revision) Label() string {
	label := cmp.Or(Short(r.Commit), r.Run)
	if r.Dirty {
		return label + "-dirty"
	}
	return label
}

// Title is the label and the subject.
func (r Revision) Title() string { return strings.TrimSpace(r.Label() + " " + r.Subject) }

// Short abbreviates a commit.
func Short(commit string) string { return commit[:min(len(commit), 10)] }

// Side is one of the two kernels of a Row.
type Side struct {
	Revision Revision        `json:"revision"`
	Status   store.Status    `json:"status"`
	Choice   store.Choice    `json:"choice"`
	Schedule json.RawMessage `json:"schedule"`
	// TimeUS is the median of Samples, which are those that the ratio rests on.
	TimeUS  float64       `json:"time_us,omitempty"`
	Samples store.Samples `json:"-"`
	// Tracked are the samples that were taken with the snapshot.
	Tracked store.Samples `json:"-"`
}

func sideOf(s *store.Snapshot) *Side {
	if s == nil {
		return nil
	}
	return &Side{RevisionOf(s.Run), s.Status, s.Choice, json.RawMessage(s.Schedule), s.Median, s.Samples, s.Samples}
}

// Row is the comparison of one problem on one device.
type Row struct {
	store.Problem
	store.Environment
	Verdict Verdict `json:"verdict"`
	*Ratio
	Basis  Basis  `json:"basis,omitempty"`
	Rounds int    `json:"rounds,omitempty"`
	Old    *Side  `json:"old"`
	New    *Side  `json:"new"`
	Note   string `json:"note,omitempty"`
	Cause  *Cause `json:"cause,omitempty"`
	// Retuned compares the old best with the winner of a new search, and Blame says what follows from that.
	Retuned *Row  `json:"retuned,omitempty"`
	Blame   Blame `json:"blame,omitempty"`
}

// Blame tells a slower schedule from a slower best.
type Blame string

// What a regression can be put down to, once the workload is tuned again.
const (
	BlameSchedule Blame = "schedule"
	BlameBest     Blame = "best"
)

func newRow(old, next *store.Snapshot) *Row {
	s := cmp.Or(next, old)
	return &Row{Problem: s.Problem, Environment: s.Environment, Old: sideOf(old), New: sideOf(next)}
}

// Name is the workload and its sizes.
func (r *Row) Name() string { return nameOf(r.Problem) }

// Where is the device and how it was used.
func (r *Row) Where() string { return deviceOf(r.Environment) }

func (r *Row) note(text string) { r.Note = strings.TrimPrefix(r.Note+"; "+text, "; ") }

func (r *Row) refuse(old, next string) {
	r.Verdict, r.Basis = OtherDevice, ""
	r.note(fmt.Sprintf("the old side was tracked on %s and the new on %s: run `autotune track` for both on one device, with the same --threads and --cache", old, next))
}

func (r *Row) noteUnits(old, next *store.Snapshot) {
	if old.Identity != next.Identity {
		r.note(fmt.Sprintf("tracked on different devices of this model (%s and %s), whose own times were not compared", old.Identity, next.Identity))
	}
}

func (r *Row) takeDuel(d *store.Duel, rule Rule) {
	r.Ratio, r.Rounds = rule.Paired(d), len(d.New)
	r.Old.Samples, r.New.Samples = d.Old, d.New
	r.Old.TimeUS, r.New.TimeUS = summarize(d.Old).Center, summarize(d.New).Center
	switch r.Verdict = rule.Verdict(r.Ratio); r.Verdict {
	case TooFew:
		r.note(fmt.Sprintf("%d rounds give no interval: run it again with a longer --budget, or with none", r.Rounds))
	case Unsure:
		fix := "a longer --budget"
		if r.Rounds >= maxRounds {
			fix = "a higher --threshold"
		}
		r.note("too noisy to rule a regression out: run it again with " + fix + ", or on a quieter machine")
	}
}

// Comparison is what track and compare give. Track has no Old, as each row has its own.
type Comparison struct {
	Old        *Revision `json:"old,omitempty"`
	New        Revision  `json:"new"`
	Threshold  float64   `json:"threshold"`
	Confidence float64   `json:"confidence"`
	Rows       []*Row    `json:"workloads"`
	Notes      []string  `json:"notes,omitempty"`
}

// Count counts the rows with such a verdict.
func (c *Comparison) Count(such func(Verdict) bool) (n int) {
	for _, row := range c.Rows {
		if such(row.Verdict) {
			n++
		}
	}
	return n
}

// Entry is a subject's snapshot at one revision, and the winner of a new search if there was one.
type Entry struct{ Pinned, Retuned *store.Snapshot }

// Entries keeps the last that was tracked of each subject.
func Entries(snapshots []*store.Snapshot) map[Subject]Entry {
	entries := map[Subject]Entry{}
	for _, s := range snapshots {
		if subject := subjectOf(s); s.Choice != store.Retuned {
			entries[subject] = Entry{Pinned: s}
		} else if pinned := entries[subject].Pinned; pinned != nil {
			entries[subject] = Entry{pinned, s}
		}
	}
	return entries
}

// Subjects sorts a map's keys.
func Subjects[T any](of map[Subject]T) []Subject {
	return slices.SortedFunc(maps.Keys(of), func(a, b Subject) int {
		return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(a.Problem, b.Problem))
	})
}

// CompareAll pairs the snapshots of two revisions, and shares the chance of a false alarm among the pairs that differ.
func (j *Judge) CompareAll(old, next []*store.Snapshot, threshold float64) (rows []*Row, err error) {
	pairs, rule := pair(Entries(old), Entries(next)), Rule{Threshold: threshold}
	for _, p := range pairs {
		if a, b := p[0].Pinned, p[1].Pinned; a != nil && b != nil && (a.Kernel != b.Kernel || a.Driver != b.Driver) {
			rule.Comparisons++
		}
	}
	for _, subject := range Subjects(pairs) {
		row, err := j.CompareEntries(pairs[subject][0], pairs[subject][1], rule)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// pair joins a problem's entries across devices only if no device has both, so that the mismatch is reported.
func pair(old, next map[Subject]Entry) map[Subject][2]Entry {
	pairs, matched := map[Subject][2]Entry{}, map[string]bool{}
	for subject, entry := range next {
		pairs[subject] = [2]Entry{old[subject], entry}
		matched[subject.Problem] = matched[subject.Problem] || old[subject].Pinned != nil
	}
	for _, subject := range Subjects(old) {
		if _, paired := pairs[subject]; paired || old[subject].Pinned.Status == store.Missing {
			continue
		}
		others := slices.DeleteFunc(Subjects(next), func(s Subject) bool { return s.Problem != subject.Problem })
		if len(others) > 0 && !matched[subject.Problem] {
			pairs[others[0]] = [2]Entry{old[subject], next[others[0]]}
		} else {
			pairs[subject] = [2]Entry{old[subject], {}}
		}
	}
	gone := func(e Entry) bool { return e.Pinned == nil || e.Pinned.Status == store.Missing }
	maps.DeleteFunc(pairs, func(_ Subject, p [2]Entry) bool { return gone(p[0]) && gone(p[1]) })
	return pairs
}

// CompareEntries is Compare for the pinned schedules and, if the new side was tuned again, for the best ones.
func (j *Judge) CompareEntries(old, next Entry, rule Rule) (*Row, error) {
	row, err := j.Compare(old.Pinned, next.Pinned, rule)
	if err != nil || next.Retuned == nil {
		return row, err
	}
	if row.Retuned, err = j.weigh(cmp.Or(old.Retuned, old.Pinned), next.Retuned, rule); err != nil || !row.Verdict.Regressed() {
		return row, err
	}
	switch verdict := row.Retuned.Verdict; {
	case verdict.Regressed():
		row.Blame = BlameBest
	case verdict == Unchanged || verdict == Same || verdict == Faster:
		row.Blame = BlameSchedule
	}
	return row, nil
}
