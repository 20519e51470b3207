package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// The squared deviations of a batch norm wait for its mean, and so read all terms from memory again. Sums of the terms and of their squares do not.
// Those cancel, so they are taken in f64, where they lose less than the rounding of an f32 mean does.

// fromMoments is nil unless s sums squared deviations from their mean, over terms too many or too far apart to stay in a cache.
func (in *inliner) fromMoments(s *stage) reading {
	if s.fold != ir.Add || s.value.Type.Elem != graph.F32 ||
		s.value.Op != ir.Mul || s.value.Args[0] != s.value.Args[1] || s.value.Args[0].Op != ir.Sub || !in.keepsUpInF64(s) {
		return nil
	}
	term, mean, here := s.value.Args[0].Args[0], s.value.Args[0].Args[1], in.newSite(s.kept)
	sum := func(name string, value *ir.Expr) *ir.Expr {
		return here.result(in.add(&stage{name: name, kept: s.kept, reduced: s.reduced, fold: ir.Add, value: in.intern(value)}), refsOf(s.kept), false)
	}
	// Another centre could be finite where a term is not, and the deviations then infinite where these sums give NaN.
	if mean.Op != ir.Div && mean.Op != ir.Mul || len(Loads(mean.Args[1])) > 0 || len(UsedBy(mean, s.reduced)) > 0 ||
		!in.leavesCache(s, term) || mean.Args[0] != sum("sum", term) {
		return nil
	}
	in.program.Shortcuts["moments"] = true
	wide, centre := in.intern(ir.Convert(graph.F64, term)), in.intern(ir.Convert(graph.F64, mean))
	terms, squares := sum("wide_sum", wide), sum("squares", ir.Apply(ir.Mul, wide, wide))
	_, count := Flatten(s.reduced)
	gap := ir.Apply(ir.Sub, ir.Apply(ir.Mul, centre, ir.Convert(graph.F64, count)), ir.Apply(ir.Add, terms, terms))
	total := ir.Apply(ir.Max, ir.Apply(ir.Add, squares, ir.Apply(ir.Mul, centre, gap)), ir.Number(graph.F64, 0))
	total = ir.Apply(ir.Select, ir.Apply(ir.Lt, ir.Int(0), count), total, ir.Number(graph.F64, 0)) // the mean of no terms is NaN
	_, _, ofGroups := in.findGroups(s)
	deviations := in.add(&stage{name: s.name, kept: s.kept, ofGroups: ofGroups, value: in.substitute(ir.Convert(graph.F32, total), nil, nil, s.kept)})
	return deviations.read
}

// keepsUpInF64 reports whether such sums take no longer than loading their terms from memory.
// A CPU needs AVX-512 for that, and 32 bits from memory for each term, with nothing costly to work out.
func (in *inliner) keepsUpInF64(s *stage) bool {
	if !in.forCPU {
		return in.fastF64 && in.program.Tier >= Layouts
	}
	axes := s.axes()
	return in.program.Tier >= Words && in.lanes == 16 && len(Containing(Costly, s.value)) == 0 && slices.ContainsFunc(Loads(s.value), func(load *ir.Expr) bool {
		return load.Buffer.Elem.Bytes() >= 4 && in.elementsRead(load, axes) == Points(axes)
	})
}

// leavesCache reports whether a block would find the terms of one result gone from the cache by its next sweep.
func (in *inliner) leavesCache(s *stage, term *ir.Expr) bool {
	const largeTensor, longRow, tallColumn = 1 << 22, 1 << 17, 1 << 11
	terms := Points(s.reduced)
	apart := slices.ContainsFunc(Loads(term), func(load *ir.Expr) bool {
		var span int64
		for _, a := range s.reduced {
			span += in.program.Stride(load.Access().Offset(), a.Var) * (a.Size - 1)
		}
		return span > 2*terms
	})
	return Points(s.axes()) >= largeTensor && (terms >= longRow || terms >= tallColumn && apart)
}
