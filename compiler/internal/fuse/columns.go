package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A channels-last group norm reduces a few neighbouring columns over many rows. Taken group by group, that leaves
// lanes and threads idle, and reads a piece of each row. So all columns are reduced first, and then those of each group.

// byColumns is nil unless s reduces short groups of columns down many rows.
func (in *inliner) byColumns(s *stage) reading {
	group, column, ok := in.findGroups(s)
	if !ok {
		return nil
	}
	in.program.Shortcuts["columns"] = true
	others := Without(s.kept, group)
	across, down := append(others, group, column), Without(s.reduced, column)
	kept, rows := in.domain(false, extentsOf(across)), in.domain(true, extentsOf(down))
	within := slices.Concat(kept, rows)
	columns := in.add(&stage{name: "columns", kept: kept, reduced: rows, fold: s.fold, value: in.substitute(s.value, slices.Concat(across, down), refsOf(within), within)})

	members := in.domain(true, []*ir.Expr{column.Extent})
	groups := in.add(&stage{name: s.name, kept: s.kept, reduced: members, fold: s.fold, ofGroups: true,
		value: in.intern(columns.result.At(refsOf(slices.Concat(others, []Axis{group}, members))...).Load())})
	return groups.read
}

// findGroups finds the short reduced axis that the terms of s lie along, and the kept one that goes on from it.
func (in *inliner) findGroups(s *stage) (group, column Axis, ok bool) {
	const fewestRows, shortRow, narrow, fewResults = 256, 32, 16, 4096
	wide := int64(128)
	if in.forCPU {
		wide /= 2 // one fused kernel reads wider groups as fast, and finds them in the cache again
	}
	if in.program.Tier < Images || len(s.reduced) < 2 || in.isContraction(s) {
		return group, column, false
	}
	axes, loads := s.axes(), Loads(s.value)
	column = in.mostlyAlong(axes, loads)
	idles := column.Size < narrow || column.Size <= wide && Points(s.kept) <= fewResults
	if !slices.Contains(s.reduced, column) || column.Extent.Op != ir.Const || !idles || Points(s.reduced) < fewestRows*column.Size {
		return group, column, false
	}
	at := slices.IndexFunc(s.kept, func(group Axis) bool {
		return group.Size*column.Size >= shortRow && !slices.ContainsFunc(loads, func(load *ir.Expr) bool {
			index := load.Access().Offset()
			return index.Uses(column.Var) && (index.LargerThan(prove.MaxIndexNodes) || !continues(prove.Linear(index), group, column))
		})
	})
	if at < 0 {
		return group, column, false
	}
	return s.kept[at], column, true
}

// repeatGroups gives the kernel that repeats, for each column, what k works out from the results of its group, and has k read that.
// Groups and columns can then be one axis.
func (in *inliner) repeatGroups(k *Kernel) []*Kernel {
	roots := k.roots()
	loads, stores := Loads(roots...), k.Phases[len(k.Phases)-1].Stores
	first := slices.IndexFunc(loads, func(load *ir.Expr) bool { return in.ofGroups[load.Buffer] })
	if first < 0 || len(stores) == 0 {
		return nil
	}
	own, stored := UsedBy(loads[first], k.Outer), stores[0].To.Index[0]
	column := slices.IndexFunc(k.Outer, func(a Axis) bool { return !slices.Contains(own, a) && in.program.Stride(stored, a.Var) == 1 })
	group := slices.IndexFunc(own, func(a Axis) bool { return column >= 0 && continues(prove.Linear(stored), a, k.Outer[column]) })
	if group < 0 {
		return nil
	}
	// The repeats are made even where another axis is empty, for which the loads of inputs were never validated.
	mayBeEmpty := slices.ContainsFunc(slices.Concat(k.Outer, k.Phases[0].Inner), func(a Axis) bool { return a.Extent.Op != ir.Const && !slices.Contains(own, a) })
	grouped := Containing(func(e *ir.Expr) bool { return e.Op == ir.Load && e.Uses(own[group].Var) }, roots...)
	foreign := Containing(func(e *ir.Expr) bool {
		isAxis := e.Op == ir.Ref && e.Type == ir.IndexType && !slices.Contains(in.program.Sizes, e.Var)
		return isAxis && indexOf(own, e.Var) < 0 || e.Op == ir.Load && !in.ofGroups[e.Buffer] && (mayBeEmpty || e.Buffer.Memory != ir.Global)
	}, roots...)
	axes := append(slices.Delete(slices.Clone(own), group, group+1), own[group], k.Outer[column])
	repeats, seen, read := &Phase{}, map[*ir.Expr]bool{}, map[*ir.Expr]*ir.Expr{}
	for _, root := range roots {
		root.Walk(func(e *ir.Expr) bool {
			if seen[e] || !grouped[e] {
				return false
			}
			seen[e] = true
			if foreign[e] || e.Type.Elem != Storable(e.Type.Elem) {
				return true
			}
			to := in.copyAlong("repeated", e.Type.Elem, axes)
			repeats.Stores, read[e] = append(repeats.Stores, Store{To: to, Value: e}), in.intern(to.Load())
			return false
		})
	}
	if len(read) == 0 {
		return nil
	}
	in.swapIn(k, read)
	return []*Kernel{in.merged(&Kernel{Name: "repeated", Outer: axes, Phases: []*Phase{repeats}})}
}
