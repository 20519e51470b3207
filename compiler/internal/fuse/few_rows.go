package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A CPU packs nothing where a few rows meet a large matrix. So it would work out those rows again for every tile, as a norm's or a quantiser's before a linear layer.

const mostUnpackedRows, leastColumns, leastTerms = 32, 64, 64

// storeFewRows gives the stages with such rows stored ahead of their sums.
func (in *inliner) storeFewRows(stages, outputs []*stage) []*stage {
	if !in.forCPU || in.program.Tier < Words {
		return stages
	}
	stored := false
	for _, s := range stages {
		stored = in.swapInRows(s) || stored
	}
	if !stored {
		return stages
	}
	in.program.Shortcuts["rows"] = true
	return in.ordered(outputs)
}

func (in *inliner) swapInRows(s *stage) bool {
	axes := s.axes()
	if !s.isSum() || s.softmax != nil || s.local != nil || s.value.Op != ir.Mul || len(s.reduced) != 1 || s.reduced[0].Size < leastTerms || Points(axes) < 4*leastTabled {
		return false
	}
	for i, rows := range s.value.Args {
		matrix, own := s.value.Args[1-i], UsedBy(rows, axes)
		if !in.repaysStoring(s, rows, matrix) || Points(own) > mostInTable {
			continue
		}
		// They are stored no wider than they are, if that lets them be multiplied as words.
		value, storedAs := rows, graph.DType(0)
		if !rows.Type.Elem.IsFloat() {
			if value = AsByte(rows); value == nil {
				continue // a load of wider integers would hide their range
			}
		}
		if in.program.halfType(rows, matrix) == graph.BF16 && in.lanes == 16 {
			storedAs = graph.BF16
		}
		load := in.tableAs(storedAs, "rows", value, own, axes)
		s.value = in.intern(ir.Apply(ir.Mul, replacing(s.value.Args, i, in.intern(ir.Convert(rows.Type.Elem, load)))...))
		return true
	}
	return false
}

// repaysStoring reports whether rows take more than a load, and so few of them meet a matrix with many columns.
func (in *inliner) repaysStoring(s *stage, rows, matrix *ir.Expr) bool {
	k, loads := s.reduced[0], Loads(rows)
	only := func(a, b *ir.Expr) int64 { return Points(unusedBy(b, UsedBy(a, s.kept))) }
	isLoad := rows.Op == ir.Load || rows.Op == ir.Cast && rows.Args[0].Op == ir.Load
	// A test of positions may let the sum skip terms, or make it a scatter.
	tests := Containing(func(e *ir.Expr) bool {
		return e.Type.Elem == graph.Bool && len(e.Args) > 0 && !e.Args[0].Type.Elem.IsFloat()
	}, rows)
	if isLoad || len(loads) == 0 || len(tests) > 0 || len(UsedBy(rows, s.reduced)) == 0 {
		return false
	}
	// A single row against a matrix that lies the other way is a sum down columns, which may share another's sweep.
	liesAlong := slices.ContainsFunc(Loads(matrix), func(load *ir.Expr) bool { return in.program.Stride(load.Access().Offset(), k.Var) == 1 })
	few := only(rows, matrix)
	return few <= mostUnpackedRows && (few > 1 || liesAlong) && only(matrix, rows) >= leastColumns
}
