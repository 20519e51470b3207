package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// joinTotals has the host reduce each row for a guest that reduces many, such as the largest result of a norm. The guest is left with one term for each.
func (v *visit) joinTotals() bool {
	if !v.takesRows() || v.guest.position < v.host.position || slices.Contains(v.targets(v.guest.first().kept), v.row) {
		return false
	}
	first, guests := v.host.first(), v.guest.sweeping()
	others := slices.DeleteFunc(slices.Clone(v.guest.first().reduced), func(a Axis) bool { return v.moved[a.Var] == v.row })
	if len(others) == 0 {
		return false
	}
	own := slices.Concat(v.guest.first().kept, others)
	var index []*ir.Expr
	for _, outer := range first.kept {
		index = append(index, v.intern(own[slices.Index(v.targets(own), outer)].Var.Ref()))
	}
	var rows []*stage
	for _, s := range guests {
		row := &stage{name: s.name, kept: first.kept, reduced: first.reduced, fold: s.fold, value: v.inHost(s.value)}
		row.result = ir.NewBuffer(s.name, s.result.Elem, ir.Global, extentsOf(first.kept)...)
		v.byResult[row.result], rows = row, append(rows, row)
		for _, read := range s.reads {
			if row.reads = append(row.reads, &stageRead{read.producer, v.inHost(read.load)}); read.producer.group == v.host {
				row.depth = max(row.depth, read.producer.depth+1)
			}
		}
	}
	for i, s := range guests {
		s.reduced, s.value = others, v.intern(rows[i].result.At(index...).Load())
		s.reads = []*stageRead{{rows[i], s.value}}
		v.host.add(rows[i], first.outer)
	}
	return true
}
