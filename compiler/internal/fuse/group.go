package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

const (
	// A phase that waits for a reduction cannot share a row between blocks. With fewer
	// rows than minRows, and more than smallWork points in all, a cut uses the machine better.
	minRows   = 32
	smallWork = 1 << 16
	// siblingReach is how many kernels back an independent stage looks for one of its shape.
	siblingReach = 4
)

// group is the stages of one kernel. The first sets its outer axes.
type group struct {
	position int
	stages   []*stage
	// Either keeps the group to one reduction and its epilogue.
	contraction, scatter bool
}

func (g *group) closed() bool {
	return g.contraction || g.scatter || len(g.stages) > 0 && g.first().scans()
}

func (g *group) first() *stage { return g.stages[0] }

// groupStages puts each stage in a kernel no earlier than those that it reads, so the order has no cycle.
func (in *inliner) groupStages(stages []*stage) []*group {
	var groups []*group
	// Outputs that read no stage go last, where they can join any kernel that sweeps their shape.
	free := func(s *stage) bool { return s.output != nil && len(s.reads) == 0 }
	bound := func(s *stage) bool { return !free(s) }
	for _, s := range append(slices.DeleteFunc(slices.Clone(stages), free), slices.DeleteFunc(stages, bound)...) {
		latest := -1
		for _, read := range s.reads {
			latest = max(latest, read.producer.group.position)
		}
		g := &group{position: len(groups), contraction: s.softmax != nil || in.isContraction(s), scatter: s.softmax == nil && s.local == nil && in.findScatter(s.fold, s.value, s.kept, s.reduced) != nil}
		if !g.closed() && !s.scans() && (latest >= 0 && groups[latest].absorb(s) || in.joinSibling(groups[max(latest+1, len(groups)-siblingReach):], s)) {
			continue
		}
		g.add(s, varsOf(s.kept))
		groups = append(groups, g)
	}
	return groups
}

func (in *inliner) isContraction(s *stage) bool {
	return s.fold != 0 && in.contracts(s.value, s.kept, s.reduced)
}

func (in *inliner) contracts(value *ir.Expr, kept, reduced []Axis) bool {
	for i, a := range kept {
		for _, b := range kept[:i] {
			if in.program.Contracts(value, kept, reduced, a.Var, b.Var) {
				return true
			}
		}
	}
	return false
}

func (g *group) add(s *stage, outer []*ir.Var) {
	s.group, s.outer, g.stages = g, outer, append(g.stages, s)
}

// absorb adds a stage that reads the group's reductions, if it needs them at one outer point only.
func (g *group) absorb(s *stage) bool {
	var outer []*ir.Var
	depth := 0
	for _, read := range s.reads {
		if read.producer.group != g {
			continue
		}
		at, ok := read.outerPoint(s)
		if !ok || depth > 0 && !slices.Equal(at, outer) {
			return false
		}
		outer, depth = at, max(depth, read.producer.depth+1)
	}
	spreads := len(s.kept) > len(outer)
	if s.fold != 0 && spreads {
		return false
	}
	if s.fold != 0 || spreads {
		rows := Points(g.first().kept)
		work := max(rows*Points(g.first().reduced), Points(s.kept)*Points(s.reduced))
		if g.closed() || slices.ContainsFunc(g.stages, func(s *stage) bool { return s.ofGroups }) || rows < minRows && work > smallWork {
			return false
		}
	}
	s.depth = depth
	g.add(s, outer)
	return true
}

// outerPoint names the axes of reader that index a reduction, in the order of its group's outer axes.
func (r *stageRead) outerPoint(reader *stage) ([]*ir.Var, bool) {
	if r.producer.fold == 0 && r.producer.local == nil || r.producer.turned || r.load.Mask != nil {
		return nil, false
	}
	var at []*ir.Var
	for _, v := range r.producer.outer {
		dimension := indexOf(r.producer.kept, v)
		own := indexOf(reader.kept, r.load.Args[dimension].Var)
		if own < 0 || slices.Contains(at, reader.kept[own].Var) || !ir.Equal(reader.kept[own].Extent, r.producer.kept[dimension].Extent) {
			return nil, false
		}
		at = append(at, reader.kept[own].Var)
	}
	return at, true
}

// joinSibling adds s to a group of the same loops, which saves a sweep over what both read.
func (in *inliner) joinSibling(groups []*group, s *stage) bool {
	for _, g := range slices.Backward(groups) {
		first := g.first()
		if !g.closed() && (first.fold == 0) == (s.fold == 0) && slices.Equal(first.kept, s.kept) && slices.Equal(first.reduced, s.reduced) && in.readAlike(first, s) {
			g.add(s, varsOf(s.kept))
			return true
		}
		for _, member := range g.stages {
			if s.fold == 0 && len(member.kept) > len(member.outer) && slices.Equal(member.kept, s.kept) {
				g.add(s, member.outer)
				return true
			}
		}
	}
	return false
}

// readAlike is false if one reduction runs along the rows of a large tensor and the other down columns. Their extents then agree only by chance.
func (in *inliner) readAlike(a, b *stage) bool {
	axes := a.axes()
	if a.fold == 0 || in.program.Tier < Images || Points(axes) < leastTurned {
		return true
	}
	first, second := in.mostlyAlong(axes, Loads(a.value)), in.mostlyAlong(axes, Loads(b.value))
	return first == second || min(first.Size, second.Size) < turnedSide
}

func varsOf(axes []Axis) []*ir.Var {
	var vars []*ir.Var
	for _, a := range axes {
		vars = append(vars, a.Var)
	}
	return vars
}
