package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Where an image is small or a window dilated, many of a convolution's taps fall on padding. Each region
// of the result is then a contraction of its own, over just the taps that reach the image from there.

// border is a reduced axis whose terms are idle outside a range, which moves along a kept axis or none.
type border struct {
	place, tap int        // among the kept and the reduced axes; place may be -1
	limits     []tapLimit // all hold where a term counts
	bands      []band
}

// tapLimit is perPlace*place + perTap*tap + constant >= 0.
type tapLimit struct{ perPlace, perTap, constant int64 }

// band is a run of places, with the taps that count at any of them.
type band struct{ places, taps interval }

type interval struct{ first, count int64 }

func (r interval) holds(index *ir.Expr) *ir.Expr {
	return ir.All(ir.Apply(ir.Le, ir.Int(r.first), index), ir.Apply(ir.Lt, index, ir.Int(r.first+r.count)))
}

// findBorders also gives the idle term, which they all share.
func (in *inliner) findBorders(s *stage) (borders []border, idle *ir.Expr) {
	ir.WalkShared(func(e *ir.Expr) {
		if e.Op != ir.Select || e.Args[0].LargerThan(prove.MaxIndexNodes) || e.Args[0].ReadsMemory() {
			return
		}
		arm := ArmBeside(e, ir.Number(e.Type.Elem, 0))
		if arm == 0 {
			return
		}
		term := in.assuming(s, e, ir.Number(e.Type.Elem, 0))
		if !isZeroOrNaN(term, mostSteps) || idle != nil && idle != term {
			return
		}
		for _, sum := range neverNegative(e.Args[0], arm == 1) {
			if b, ok := newBorder(s, sum); ok && (b.place < 0 || !Users(s.kept[b.place].Var, term)[term]) {
				borders, idle = withBorder(borders, b), term
			}
		}
	}, s.value)
	return borders, idle
}

func isZeroOrNaN(e *ir.Expr, most int) bool {
	passes := e.Op == ir.Mul || e.Op == ir.RoundBF16 || e.Op == ir.RoundF16 || e.Op == ir.Cast && !e.Args[0].Type.Elem.IsFloat()
	return ir.Equal(e, ir.Number(e.Type.Elem, 0)) || passes && most > 0 && slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return isZeroOrNaN(arg, most-1) })
}

// neverNegative lists sums that are at least 0 where a condition holds, or fails.
func neverNegative(condition *ir.Expr, holds bool) []prove.Sum {
	gap := func(from, to int, less int64) prove.Sum {
		return prove.Sum{Const: -less}.Plus(1, prove.Linear(condition.Args[to])).Plus(-1, prove.Linear(condition.Args[from]))
	}
	switch op := condition.Op; {
	case op == ir.Not:
		return neverNegative(condition.Args[0], !holds)
	case op == ir.And && holds, op == ir.Or && !holds:
		return append(neverNegative(condition.Args[0], holds), neverNegative(condition.Args[1], holds)...)
	case len(condition.Args) != 2 || condition.Args[0].Type != ir.IndexType:
	case op == ir.Eq && holds, op == ir.Ne && !holds:
		return []prove.Sum{gap(0, 1, 0), gap(1, 0, 0)}
	case op == ir.Le && holds:
		return []prove.Sum{gap(0, 1, 0)}
	case op == ir.Lt && holds:
		return []prove.Sum{gap(0, 1, 1)}
	case op == ir.Le:
		return []prove.Sum{gap(1, 0, 1)}
	case op == ir.Lt:
		return []prove.Sum{gap(1, 0, 0)}
	}
	return nil
}

// newBorder reads sum >= 0 as a limit on one reduced axis.
func newBorder(s *stage, sum prove.Sum) (b border, ok bool) {
	const largest, mostPlaces = 1 << 30, 1 << 12 // bands are found place by place
	occurs := func(a Axis) bool { return a.Extent.Op == ir.Const && sum.Coeff(a.Var.Ref()) != 0 }
	b = border{place: slices.IndexFunc(s.kept, occurs), tap: slices.IndexFunc(s.reduced, occurs)}
	if b.tap < 0 || len(sum.Terms) != 2+min(b.place, 0) || b.places(s) > mostPlaces {
		return b, false
	}
	limit := tapLimit{0, sum.Coeff(s.reduced[b.tap].Var.Ref()), sum.Const}
	if b.place >= 0 {
		limit.perPlace = sum.Coeff(s.kept[b.place].Var.Ref())
	}
	b.limits = []tapLimit{limit}
	return b, max(limit.perPlace, limit.perTap, limit.constant) <= largest && min(limit.perPlace, limit.perTap, limit.constant) >= -largest
}

// withBorder adds the limit of b, unless one of its axes already goes with another.
func withBorder(borders []border, b border) []border {
	at := slices.IndexFunc(borders, func(known border) bool { return known.tap == b.tap || b.place >= 0 && known.place == b.place })
	if at < 0 {
		return append(borders, b)
	}
	if borders[at].tap == b.tap && borders[at].place == b.place {
		borders[at].limits = append(borders[at].limits, b.limits...)
	}
	return borders
}

func (b border) places(s *stage) int64 {
	if b.place < 0 {
		return 1
	}
	return s.kept[b.place].Size
}

// finestBands has a band for each run of places with the same taps. A place that no tap reaches takes one all the same.
func (b border) finestBands(s *stage) (bands []band) {
	for place := range b.places(s) {
		final := s.reduced[b.tap].Size - 1
		first, last := int64(0), final
		for _, limit := range b.limits {
			if rest := limit.perPlace*place + limit.constant; limit.perTap > 0 {
				first = max(first, -ir.EvalInt(ir.FloorDiv, rest, limit.perTap))
			} else {
				last = min(last, ir.EvalInt(ir.FloorDiv, rest, -limit.perTap))
			}
		}
		taps := interval{min(first, final), max(last-first+1, 1)}
		if n := len(bands); n > 0 && bands[n-1].taps == taps {
			bands[n-1].places.count++
		} else {
			bands = append(bands, band{interval{place, 1}, taps})
		}
	}
	return bands
}

// joining is b with one band in place of the one numbered at and the next.
func (b border) joining(at int) border {
	one, next := b.bands[at], b.bands[at+1]
	first := min(one.taps.first, next.taps.first)
	end := max(one.taps.first+one.taps.count, next.taps.first+next.taps.count)
	both := band{interval{one.places.first, one.places.count + next.places.count}, interval{first, end - first}}
	b.bands = slices.Concat(b.bands[:at], []band{both}, b.bands[at+2:])
	return b
}
