package report

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/store"
)

// cost is something besides time that a kernel should use little of.
type cost struct {
	Name  string
	bytes bool
	of    func(store.Resources) *int64
}

var (
	cudaCosts = [2]cost{
		{"Registers per thread", false, func(r store.Resources) *int64 { return r.Registers }},
		{"Shared memory per block", true, func(r store.Resources) *int64 { return r.SharedBytes }},
	}
	cpuCosts = [2]cost{
		{"Scratch memory", true, func(r store.Resources) *int64 { return r.ScratchBytes }},
		{"Code size", true, func(r store.Resources) *int64 { return r.CodeBytes }},
	}
)

// point is a passing trial on the Pareto axes. It is small, as there may be a million.
type point struct {
	id              int64
	time, low, high float64
	costs           [2]int64
}

func (p point) costsNoMore(q point) bool { return p.costs[0] <= q.costs[0] && p.costs[1] <= q.costs[1] }

// covers reports whether p is at least as good as q on every axis.
func (p point) covers(q point) bool { return p.time <= q.time && p.costsNoMore(q) }

// beats reports whether p dominates q by more than the noise.
func (p point) beats(q point) bool { return p.high < q.low && p.costsNoMore(q) }

// failures gathers the trials that ended with one status.
type failures struct {
	Status   store.Status
	Count    int
	Examples []store.Trial
}

const failureExamples = 5

// survey is what one pass over a study's trials finds.
type survey struct {
	costs        [2]cost
	points       []point
	front        []store.Trial // fastest first
	failures     []*failures
	Trials, Ties int
}

func surveyStudy(db *store.Store, study store.Study, deterministic bool) (*survey, error) {
	s := &survey{costs: cpuCosts}
	if study.IsCUDA() {
		s.costs = cudaCosts
	}
	for t, err := range db.Trials(study.ID) {
		if err != nil {
			return nil, err
		}
		if !t.Stale && (t.Deterministic || !deterministic) {
			s.add(t)
		}
	}
	slices.SortStableFunc(s.front, func(a, b store.Trial) int { return cmp.Compare(a.Median, b.Median) })
	return s, nil
}

func (s *survey) add(t store.Trial) {
	s.Trials++
	switch {
	case t.Status != store.OK:
		s.addFailure(t)
	case t.SameAs != 0:
		s.Ties++
		s.offerToFront(t) // its original may have gone stale
	default:
		s.points = append(s.points, s.point(t))
		s.offerToFront(t)
	}
}

func (s *survey) offerToFront(t store.Trial) {
	p := s.point(t)
	if !slices.ContainsFunc(s.front, func(f store.Trial) bool { return s.point(f).covers(p) }) {
		s.front = append(slices.DeleteFunc(s.front, func(f store.Trial) bool { return p.covers(s.point(f)) }), t)
	}
}

func (s *survey) addFailure(t store.Trial) {
	i := slices.IndexFunc(s.failures, func(f *failures) bool { return f.Status == t.Status })
	if i < 0 {
		i, s.failures = len(s.failures), append(s.failures, &failures{Status: t.Status})
	}
	group := s.failures[i]
	if group.Count++; group.Count <= failureExamples {
		group.Examples = append(group.Examples, t)
	}
}

func (s *survey) point(t store.Trial) point {
	p := point{id: t.Original(), time: t.Median, low: t.Low, high: t.High}
	for i, c := range s.costs {
		if value := c.of(t.Resources); value != nil {
			p.costs[i] = *value
		}
	}
	return p
}

// classify splits the points into the front, those that are off it by no more
// than the noise, and those that are clearly dominated.
func (s *survey) classify() (front, tied, dominated []point) {
	for _, t := range s.front {
		front = append(front, s.point(t))
	}
	for _, p := range s.points {
		switch {
		case slices.ContainsFunc(front, func(f point) bool { return f.beats(p) }):
			dominated = append(dominated, p)
		case !slices.Contains(front, p):
			tied = append(tied, p)
		}
	}
	return front, tied, dominated
}
