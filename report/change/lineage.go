package change

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/autotune/autotune/store"
)

// Lineage is the commit graph, as far as first parents go. Outside a repository each run counts as a commit.
type Lineage struct {
	place  map[string]int
	parent map[string]string
}

// NewLineage is empty.
func NewLineage() *Lineage { return &Lineage{map[string]int{}, map[string]string{}} }

// Add appends a commit, which must come after its parent.
func (l *Lineage) Add(commit, parent string) {
	l.place[commit], l.parent[commit] = len(l.place)+1, parent
}

// EndAt drops the commits that come after one.
func (l *Lineage) EndAt(commit string) {
	if end := l.place[commit]; end > 0 {
		maps.DeleteFunc(l.place, func(_ string, place int) bool { return place > end })
	}
}

// Has reports whether a run's commit is in the graph.
func (l *Lineage) Has(r store.Run) bool { return l.place[nodeOf(r)] > 0 }

func nodeOf(r store.Run) string { return cmp.Or(r.Commit, "run "+strconv.FormatInt(r.ID, 10)) }

// StoredLineage needs no git. Where a commit's parent was not tracked, the last
// one before it that was stands in, if possible of the same branch.
func StoredLineage(snapshots []*store.Snapshot) *Lineage {
	var runs []store.Run
	byNode := map[string]store.Run{}
	for _, s := range snapshots {
		if _, seen := byNode[nodeOf(s.Run)]; !seen {
			runs, byNode[nodeOf(s.Run)] = append(runs, s.Run), s.Run
		}
	}
	slices.SortStableFunc(runs, func(a, b store.Run) int { return dateOf(a).Compare(dateOf(b)) })
	l, last, lastOf := NewLineage(), "", map[string]string{}
	var add func(node string)
	add = func(node string) {
		r, waiting := byNode[node]
		if !waiting {
			return
		}
		delete(byNode, node)
		parents := strings.Fields(r.Parents)
		for _, parent := range parents {
			add(parent)
		}
		switch {
		case len(parents) > 0 && l.place[parents[0]] > 0:
			l.Add(node, parents[0])
		case len(parents) > 0 || r.Commit == "":
			l.Add(node, cmp.Or(lastOf[r.Branch], last))
		default:
			l.Add(node, "")
		}
		if last = node; r.Branch != "" {
			lastOf[r.Branch] = node
		}
	}
	for _, r := range runs {
		add(nodeOf(r))
	}
	return l
}

func dateOf(r store.Run) time.Time {
	date, _ := time.Parse(time.RFC3339, cmp.Or(r.Date, r.StartedAt)) // one that cannot be read comes first
	return date
}

// nearest finds a node or its first ancestor in a map.
func nearest[T any](l *Lineage, node string, among map[string]T) (found T) {
	for ; node != ""; node = l.parent[node] {
		if found, ok := among[node]; ok {
			return found
		}
	}
	return found
}

// byNode keeps a subject's last entry at each commit, and a dirty one only where there is no other.
func byNode(snapshots []*store.Snapshot, subject Subject) map[string]Entry {
	entries := map[string]Entry{}
	for _, s := range snapshots {
		if !strings.HasPrefix(subject.Problem, s.Workload) || subjectOf(s) != subject {
			continue
		}
		switch node, kept := nodeOf(s.Run), entries[nodeOf(s.Run)].Pinned; {
		case s.Choice != store.Retuned && (kept == nil || kept.Run.Dirty || !s.Run.Dirty):
			entries[node] = Entry{Pinned: s}
		case s.Choice == store.Retuned && kept != nil && kept.Run.ID == s.Run.ID:
			entries[node] = Entry{kept, s}
		}
	}
	return entries
}

// Before is what a run is to be compared with: the subject at the nearest tracked
// ancestor or, for uncommitted changes and for the first commit tracked, at the commit itself.
func (l *Lineage) Before(r store.Run, subject Subject, snapshots []*store.Snapshot) Entry {
	entries := byNode(slices.DeleteFunc(slices.Clone(snapshots), func(s *store.Snapshot) bool { return s.Run.ID == r.ID }), subject)
	if earlier := nearest(l, l.parent[nodeOf(r)], entries); earlier.Pinned != nil && !r.Dirty {
		return earlier
	}
	return nearest(l, nodeOf(r), entries)
}
