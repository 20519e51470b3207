package registerize

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// classifyMemories finds the buffers through which threads may meet.
func (s *surveyor) classifyMemories() {
	for _, m := range s.table.memories {
		space := m.buffer.Memory
		switch {
		case space == ir.Private, space == ir.Register, !m.written && !m.buffer.Volatile:
		case s.launch == nil:
			m.contended = s.usesHardware || s.root.syncs
		default:
			m.contended = !s.partitioned(m) || space == ir.Shared && s.sharesBytes(m.buffer)
		}
	}
}

// partitioned reports whether no two threads of the launch touch one element of m.
func (s *surveyor) partitioned(m *memory) bool {
	var told [ir.ThreadZ + 1]bool
	if family := m.families[0]; len(m.families) == 1 {
		for d := range family[0].index {
			for _, axis := range s.axesToldApart(family, d) {
				told[axis] = true
			}
		}
	}
	for axis := ir.BlockX; axis <= ir.ThreadZ; axis++ {
		shares := axis.IsThread() || m.buffer.Memory != ir.Shared
		if shares && !told[axis] && !s.launch.Extent(axis).IsInt(1) {
			return false
		}
	}
	return true
}

// axesToldApart lists the hardware indices that can be read off dimension d of any element
// of family, as the digits of a number can: each step is longer than all below it reach.
func (s *surveyor) axesToldApart(family []*element, d int) (axes []ir.Axis) {
	low, high := family[0].index[d].Const, family[0].index[d].Const
	for _, e := range family {
		low, high = min(low, e.index[d].Const), max(high, e.index[d].Const+e.width(d)-1)
	}
	terms := slices.SortedFunc(slices.Values(family[0].index[d].Terms), func(a, b prove.Term) int { return cmp.Compare(a.Coeff, b.Coeff) })
	reach := high - low
	for i, term := range terms {
		if term.Atom.Op != ir.Ref || term.Atom.Var.Axis == ir.NoAxis || term.Coeff <= reach {
			return nil
		}
		axis := term.Atom.Var.Axis
		extent, known := s.launch.Extent(axis).ConstInt()
		if !known && i < len(terms)-1 {
			return nil
		}
		axes, reach = append(axes, axis), reach+term.Coeff*(extent-1)
	}
	return axes
}

// sharesBytes reports whether the layout of shared memory may give b's bytes to another
// buffer too, so that a barrier protects more than b's own elements.
func (s *surveyor) sharesBytes(b *ir.Buffer) bool {
	type span struct{ from, to int64 }
	var own, others []span
	ir.Walk(s.launch.Body, func(stmt ir.Stmt) bool {
		if alloc, ok := stmt.(*ir.Alloc); ok && alloc.Buffer.Memory == ir.Shared && s.launch.SharedBytes > 0 {
			bytes := span{alloc.Offset, s.launch.SharedBytes}
			if length, known := alloc.Buffer.ConstLen(); known {
				bytes.to = bytes.from + length*int64(alloc.Buffer.Elem.Bytes())
			}
			if alloc.Buffer == b {
				own = append(own, bytes)
			} else {
				others = append(others, bytes)
			}
		}
		return true
	})
	return len(own) > 1 || len(own) == 1 && slices.ContainsFunc(others, func(o span) bool { return o.from < own[0].to && own[0].from < o.to })
}
