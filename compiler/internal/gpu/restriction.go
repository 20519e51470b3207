package gpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// reduction is a parallel reduction, as the cause of a restriction.
type reduction struct {
	name     string
	order    int
	finished *ir.Buffer // of a grid reduction: true in the block that holds the result
}

// source restricts a value on one axis. So an axis cannot be restricted without a cause.
type source struct {
	axis ir.Axis
	*reduction
}

// restriction says which threads hold a value. It is sorted by axis, and empty if all do.
type restriction []source

func (r restriction) axes() axes {
	var set axes
	for _, s := range r {
		set |= only(s.axis)
	}
	return set
}

func (r restriction) union(other restriction) restriction {
	if len(other) == 0 {
		return r
	}
	all := slices.Concat(r, other)
	slices.SortFunc(all, func(a, b source) int { return cmp.Or(cmp.Compare(a.axis, b.axis), cmp.Compare(a.order, b.order)) })
	return slices.Compact(all)
}

func (r restriction) without(set axes) restriction {
	return slices.DeleteFunc(slices.Clone(r), func(s source) bool { return set.has(s.axis) })
}

// holding is what is known of a tensor's contents.
type holding struct {
	restriction
	reducedOn, broadcastOn axes // if a collective wrote it last
}

// holdings has an entry for each tensor that is restricted or comes from a collective.
type holdings map[*ir.Buffer]holding

// absorb makes h true whether the program came its way or that of other, and reports whether h changed.
func (h holdings) absorb(other holdings) bool {
	changed := false
	for b, theirs := range other {
		ours := h[b]
		united := ours.union(theirs.restriction)
		changed = changed || len(united) > len(ours.restriction)
		h[b] = holding{united, ours.reducedOn | theirs.reducedOn, ours.broadcastOn | theirs.broadcastOn}
	}
	return changed
}

// ledger tracks the restriction of each tensor and binding, in program order.
type ledger struct {
	declared map[*ir.Buffer]bool
	tensors  holdings
	bindings map[*ir.Var]restriction
}

// of is the restriction on the value that the node e reads, apart from its operands.
func (l *ledger) of(e *ir.Expr) (restriction, error) {
	switch {
	case e.Op == ir.Ref:
		return l.bindings[e.Var], nil
	case e.Op != ir.Load:
		return nil, nil
	case !l.declared[e.Buffer]:
		return nil, fmt.Errorf("gpu: no predicate is known for %s, which is neither a parameter nor allocated", e.Buffer.Name)
	}
	return l.tensors[e.Buffer].restriction, nil
}

// assign records a write of count elements of b, which replaces what is known only if that is all of them.
func (l *ledger) assign(b *ir.Buffer, count int, h holding) {
	if n, constant := b.ConstLen(); !isPrivate(b) || !constant || n > int64(count) {
		h.restriction = h.union(l.tensors[b].restriction)
	}
	if len(h.restriction) == 0 && h.broadcastOn == 0 {
		delete(l.tensors, b)
	} else {
		l.tensors[b] = h
	}
}

// either runs two alternatives from the present state, and keeps what may hold after one of them.
func (l *ledger) either(first, second func()) {
	before := maps.Clone(l.tensors)
	first()
	afterFirst := l.tensors
	l.tensors = before
	second()
	l.tensors.absorb(afterFirst)
}

// repeat runs the body of a loop until what it leaves for the next iteration is nothing new.
func (l *ledger) repeat(body func()) {
	for changed := true; changed; {
		before := maps.Clone(l.tensors)
		body()
		changed = before.absorb(l.tensors)
		l.tensors = before
	}
}
