package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Kernels that sweep the same tensor, each in a way of its own, would each read it from memory. So a guest moves into the
// sweep of a host that reduces: an output is stored on the way, and the rows of a norm add to sums down their columns.

const (
	// guestReach is how many kernels apart a guest and its host may be.
	guestReach = 8
	// A guest's own kernel would take shorter runs than this in whole vectors, and the host's cannot.
	shortestRun = 16
)

// visit is a guest's axes matched with those of a host, so that both read some tensor at the same points.
type visit struct {
	*inliner
	guest, host *group
	moved       map[*ir.Var]Axis
	row         Axis // that the host's terms lie along
}

// shareSweeps moves what guests it can to their hosts, and gives the groups that are left.
func (in *inliner) shareSweeps(groups []*group) []*group {
	if in.program.Tier < Sweeps {
		return groups
	}
	ways := []struct {
		name string
		join func(*visit) bool
	}{{"shared columns", (*visit).joinColumns}, {"shared totals", (*visit).joinTotals}, {"shared outputs", (*visit).joinOutputs}}
	hosts := neighboursReadingAlike(groups)
	for _, way := range ways {
		for _, guest := range groups {
			for _, host := range hosts[guest] {
				if v := in.match(guest, host); v != nil && v.keepsOrder(groups) && way.join(v) {
					in.program.Shortcuts[way.name] = true
					break
				}
			}
		}
	}
	return slices.DeleteFunc(groups, func(g *group) bool { return len(g.stages) == 0 })
}

// neighboursReadingAlike lists, for each group, the reductions within reach that sweep one of its tensors.
func neighboursReadingAlike(groups []*group) map[*group][]*group {
	swept, hosts := make([][]*ir.Buffer, len(groups)), map[*group][]*group{}
	for i, g := range groups {
		for _, load := range Loads(g.terms()...) {
			swept[i] = append(swept[i], load.Buffer)
		}
	}
	for i, guest := range groups {
		for _, host := range groups[max(i-guestReach, 0):min(i+guestReach+1, len(groups))] {
			shared := func(b *ir.Buffer) bool { return slices.Contains(swept[host.position], b) }
			if host != guest && !guest.closed() && !host.closed() && host.first().fold != 0 && slices.ContainsFunc(swept[i], shared) {
				hosts[guest] = append(hosts[guest], host)
			}
		}
	}
	return hosts
}

// match is nil unless the guest has one sweep, and reads there what the host reads all over its first.
func (in *inliner) match(guest, host *group) *visit {
	if len(guest.stages) == 0 || len(host.stages) == 0 || !guest.hasOneSweep() {
		return nil
	}
	own, other := guest.first().axes(), host.first().axes()
	if len(own) != len(other) {
		return nil
	}
	theirs := Loads(host.terms()...)
	row := in.mostlyAlong(other, theirs)
	if row.Size == 0 {
		return nil
	}
	for _, load := range Loads(guest.terms()...) {
		for _, twin := range theirs {
			if load.Buffer != twin.Buffer || len(UsedBy(load, own)) < len(own) {
				continue
			}
			from, to := in.inMemoryOrder(own, load.Access().Offset()), in.inMemoryOrder(other, twin.Access().Offset())
			if !slices.EqualFunc(from, to, func(a, b Axis) bool { return ir.Equal(a.Extent, b.Extent) }) {
				continue
			}
			v := &visit{in, guest, host, map[*ir.Var]Axis{}, row}
			for i, axis := range from {
				v.moved[axis.Var] = to[i]
			}
			if v.inHost(load) == twin && v.followsRow(theirs) {
				return v
			}
		}
	}
	return nil
}

// hasOneSweep reports whether the group is pointwise, or reductions side by side and their epilogues.
func (g *group) hasOneSweep() bool {
	return !slices.ContainsFunc(g.stages, func(s *stage) bool {
		ofGroups := slices.ContainsFunc(s.reads, func(r *stageRead) bool { return r.producer.ofGroups })
		return s.footer != nil || len(s.kept) > len(s.outer) || s.fold != 0 && s.depth > 0 || s.ofGroups || ofGroups
	})
}

// sweeping lists the stages that run over the axes of the first, in the same order.
func (g *group) sweeping() []*stage {
	first := g.first()
	return slices.DeleteFunc(slices.Clone(g.stages), func(s *stage) bool {
		return s.footer != nil || !slices.Equal(s.outer, first.outer) || !slices.Equal(s.kept, first.kept) || !slices.Equal(s.reduced, first.reduced)
	})
}

func (g *group) terms() (terms []*ir.Expr) {
	for _, s := range g.sweeping() {
		terms = append(terms, s.value)
	}
	return terms
}

// inHost is an expression of the guest over the host's axes.
func (v *visit) inHost(e *ir.Expr) *ir.Expr {
	own := v.guest.first().axes()
	return v.substitute(e, own, refsOf(v.targets(own)), v.host.first().axes())
}

func (v *visit) targets(axes []Axis) (targets []Axis) {
	for _, a := range axes {
		targets = append(targets, v.moved[a.Var])
	}
	return targets
}

// followsRow reports whether the guest's own loads lie along the host's row.
func (v *visit) followsRow(shared []*ir.Expr) bool {
	return !slices.ContainsFunc(Loads(v.guest.terms()...), func(load *ir.Expr) bool {
		load = v.inHost(load)
		return !slices.Contains(shared, load) && v.program.Stride(load.Access().Offset(), v.row.Var) > 1
	})
}

// keepsOrder reports whether the guest can run where the host does, and no update in place would then need a copy.
func (v *visit) keepsOrder(groups []*group) bool {
	here, there := v.guest.position, v.host.position
	for _, g := range groups[min(here, there) : max(here, there)+1] {
		switch {
		case g == v.guest:
		case g.reads(v.guest):
			return false
		case g != v.host && (v.guest.reads(g) || v.updatesInputOf(g, v.guest) || v.updatesInputOf(v.guest, g)):
			return false
		}
	}
	return true
}

func (g *group) reads(other *group) bool {
	return slices.ContainsFunc(g.stages, func(s *stage) bool { return s.readsFrom(other) })
}

func (s *stage) readsFrom(g *group) bool {
	return slices.ContainsFunc(s.reads, func(r *stageRead) bool { return r.producer.group == g })
}

func (in *inliner) updatesInputOf(writer, reader *group) bool {
	return slices.ContainsFunc(writer.stages, func(s *stage) bool {
		if s.output == nil {
			return false
		}
		input, aliased := in.graph.AliasedInput(slices.Index(in.program.Outputs, s.output.Buffer))
		isInput := func(load *ir.Expr) bool { return load.Buffer == in.program.Inputs[input].Buffer }
		return aliased && slices.ContainsFunc(reader.stages, func(s *stage) bool { return slices.ContainsFunc(Loads(s.roots()...), isInput) })
	})
}

// joinOutputs has the host store a guest's pointwise outputs.
func (v *visit) joinOutputs() bool {
	roots := v.host.terms()
	for _, s := range v.guest.stages {
		if s.fold != 0 || s.output == nil || s.readsFrom(v.host) {
			return false
		}
		to := v.inHost(s.output.Load())
		if roots = append(roots, to, v.inHost(s.value)); v.program.Stride(to.Args[0], v.row.Var) != 1 {
			return false
		}
	}
	if v.run(roots) < shortestRun {
		return false
	}
	first := v.host.first()
	kept := slices.SortedFunc(slices.Values(v.guest.first().kept), func(a, b Axis) int {
		return slices.Index(first.axes(), v.moved[a.Var]) - slices.Index(first.axes(), v.moved[b.Var])
	})
	for _, s := range v.guest.stages {
		s.kept = kept
		v.host.add(s, varsOf(kept[:len(first.kept)]))
	}
	v.guest.stages = nil
	return true
}

// run is the length of the row once it has been merged with the axes that roots go on along.
func (v *visit) run(roots []*ir.Expr) int64 {
	indices, ok := indicesOf(roots...)
	alike := v.host.first().kept
	if !slices.Contains(alike, v.row) {
		alike = v.host.first().reduced
	}
	run := v.row
	for range alike {
		if next := slices.IndexFunc(alike, func(a Axis) bool { return a != v.row && ok && allContinue(indices, a, run) }); next >= 0 {
			run.Extent, run.Size = ir.Apply(ir.Mul, run.Extent, alike[next].Extent), run.Size*alike[next].Size
		}
	}
	return run.Size
}

// storeOnTheWay moves stores into the last sweep that reduces, if they are over the same axes and do not wait for it.
func (k *Kernel) storeOnTheWay() {
	last := k.Phases[0]
	for _, phase := range k.Phases {
		if len(phase.Reductions) > 0 {
			last = phase
		}
	}
	at := slices.IndexFunc(k.Phases, func(p *Phase) bool { return len(p.Reductions) == 0 && slices.Equal(p.Inner, last.Inner) })
	if len(last.Inner) == 0 || at < 0 || len(k.Phases[at].Columns) > 0 || k.Phases[at].Reads(last.Reductions...) {
		return
	}
	last.Stores = k.Phases[at].Stores
	k.Phases = slices.Delete(k.Phases, at, at+1)
}
