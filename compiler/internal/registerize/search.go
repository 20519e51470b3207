package registerize

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// use is what the statement being looked at does with an element.
type use struct {
	step   int // which look this is from
	sites  []*site
	writes bool
	barred bool // these accesses join no group of this list
}

type search struct {
	kernel  *kernel
	step    int
	touched []*element
	opened  []*group
	found   []*group
}

// findGroups lists the groups of k that pay, in order of first access.
func findGroups(k *kernel) []*group {
	s := &search{kernel: k}
	s.inside(k.root)
	slices.SortFunc(s.found, func(a, b *group) int { return cmp.Compare(a.sites[0].number, b.sites[0].number) })
	return s.found
}

// inside finds the groups of each list of n, then lets inner lists have the accesses that are left.
func (s *search) inside(n *node) {
	if loop, ok := n.stmt.(*ir.For); ok && n.maySkip && !loop.Extent.ReadsMemory() {
		s.scan([]*node{n}, true)
	}
	for _, list := range n.lists {
		list = withoutBlocks(nil, list)
		s.scan(list, false)
		for _, inner := range list {
			s.inside(inner)
		}
	}
}

func withoutBlocks(flat, list []*node) []*node {
	for _, n := range list {
		if _, plain := n.stmt.(*ir.Block); plain {
			flat = withoutBlocks(flat, n.lists[0])
		} else {
			flat = append(flat, n)
		}
	}
	return flat
}

func (s *search) scan(list []*node, guarded bool) {
	for _, n := range list {
		steered := s.look(n)
		s.cutOverlaps()
		if steered || n.syncs {
			s.cutUnsettled(n)
		}
		for _, e := range s.touched {
			if !e.use.barred {
				s.extend(e, n, guarded)
			}
		}
	}
	for _, g := range s.opened {
		g.element.open = nil
		if g.pays() {
			s.found = append(s.found, g)
			for _, at := range g.sites {
				at.claimed = true
			}
		}
	}
	s.opened = s.opened[:0]
}

// extend adds n to the group of e. A temporary may not have been set yet, so where
// its initializer would read what the original might not, the group starts afresh.
func (s *search) extend(e *element, n *node, guarded bool) {
	if e.open == nil {
		e.open = &group{element: e, first: n, guarded: guarded}
		s.opened = append(s.opened, e.open)
	}
	g := e.open
	if g.join(n, e.use.sites); g.speculates && e.memory.temporary {
		g.witness, e.open = nil, nil
		if g.first != n {
			s.extend(e, n, guarded)
		}
	}
}

// look sorts the accesses of n by element, and reports whether n writes a buffer that an index reads.
func (s *search) look(n *node) (steered bool) {
	s.step++
	s.touched = s.touched[:0]
	for _, at := range s.kernel.sites[n.from:n.to] {
		e := at.element
		if e.use.step != s.step {
			e.use, s.touched = use{step: s.step, sites: e.use.sites[:0]}, append(s.touched, e)
		}
		e.use.sites, e.use.writes = append(e.use.sites, at), e.use.writes || at.writes
		if at.claimed || e.pinned || at.origin.at >= n.at {
			e.cut()
		}
		steered = steered || at.writes && e.memory.steers
	}
	return steered
}

// cut ends e's group before this statement. A new one can start only after it.
func (e *element) cut() { e.open, e.use.barred = nil, true }

func (s *search) touches(e *element) bool { return e.use.step == s.step }

func (s *search) writes(e *element) bool { return s.touches(e) && e.use.writes }

func (s *search) cutOverlaps() {
	for _, e := range s.touched {
		for _, rival := range e.rivals {
			if e.use.writes || s.writes(rival) || rival.open != nil && rival.open.dirty {
				rival.cut()
			}
		}
	}
}

// cutUnsettled cuts the elements that n lets other threads at, or whose indices it may change.
func (s *search) cutUnsettled(n *node) {
	exposed := func(e *element) bool { return n.syncs && e.memory.contended }
	changes := func(e *element) bool { return exposed(e) || s.writes(e) || slices.ContainsFunc(e.rivals, s.writes) }
	check := func(e *element) {
		if exposed(e) || slices.ContainsFunc(e.reads, changes) {
			e.cut()
		}
	}
	for _, e := range s.touched {
		check(e)
	}
	for _, g := range s.opened {
		if g.element.open == g {
			check(g.element)
		}
	}
}
