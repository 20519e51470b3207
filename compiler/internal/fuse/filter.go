package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Filter is a window that slides down its input as the Rows do, as in a depthwise convolution.
// Row y and tap k both read Value at the place y*RowStep + k*TapStep, so that a tile of rows needs each place only once.
type Filter struct {
	Value            *ir.Expr
	Rows, Taps       Axis
	RowStep, TapStep int64
}

const (
	mostTaps = 64
	// WidestHop is the largest stride or dilation of a Filter.
	WidestHop = 4
)

// FindFilter looks among terms, reduced over a window, for a Filter whose input lies along x. It is nil if there is none.
func (p *Program) FindFilter(terms []*ir.Expr, outer, window []Axis, x Axis) *Filter {
	if !AreConstant(window) {
		return nil
	}
	for _, load := range Loads(terms...) {
		stride := func(a Axis) int64 { return p.Stride(load.Access().Offset(), a.Var) }
		longer := func(a Axis) bool { return stride(a) == 1 && a.Size > 2*x.Size } // the lanes had better run along that
		if across := stride(x); across == 0 || across > WidestHop || slices.ContainsFunc(window, longer) {
			continue
		}
		for _, rows := range slices.Backward(outer) {
			for _, taps := range window {
				row, tap := stride(rows), stride(taps)
				unit := min(row, tap)
				if rows == x || taps.Size > mostTaps || unit == 0 || row%unit != 0 || tap%unit != 0 || max(row, tap) > WidestHop*unit {
					continue
				}
				if f := (&Filter{nil, rows, taps, row / unit, tap / unit}); taps.Size*tap > row && rows.Size*row > tap && p.findInput(f, terms, load) {
					return f
				}
			}
		}
	}
	return nil
}

// findInput sets the Value of f to the largest part of terms around load that depends on the place alone.
func (p *Program) findInput(f *Filter, terms []*ir.Expr, load *ir.Expr) bool {
	around := Containing(func(e *ir.Expr) bool { return e == load }, terms...)
	own := newPool(p)
	down, further := own.shifting(f.Rows, f.TapStep), own.shifting(f.Taps, f.RowStep)
	ir.WalkShared(func(e *ir.Expr) {
		if around[e] && e.Type.Elem != graph.Index && e.Type.Elem != graph.Bool && down(e) == further(e) {
			f.Value = e
		}
	}, terms...)
	return f.Value != nil
}

// shifting moves values so many steps along an axis. Equal results are the same node.
func (p *pool) shifting(along Axis, steps int64) func(*ir.Expr) *ir.Expr {
	return p.substituting([]Axis{along}, []*ir.Expr{affine(along.Var.Ref(), 1, ir.Int(steps))}, nil)
}

// keepsFilters reports whether the kernels will slide their tiles down filters, as only a CPU's do.
func (in *inliner) keepsFilters() bool { return in.forCPU && in.program.Tier >= Images }

// mayKeepWindow reports whether a window that could be written out has weights and at least nine points.
func (in *inliner) mayKeepWindow(reduction *graph.Expr) bool {
	if !in.keepsFilters() || window(reduction) < 9 {
		return false
	}
	reads := 0
	walkGraphExpr(reduction.Args[0], map[*graph.Expr]bool{}, func(e *graph.Expr) {
		if e.Kind == graph.Read {
			reads++
		}
	})
	return reads > 1
}

// gainsAsFilter reports whether a small window is better left a reduction. Written out, it would
// have more weights than stay in registers, or rows so short that it works mostly at their padded ends.
func (in *inliner) gainsAsFilter(s *stage) bool {
	const mostInRegisters, shortRow, shortStridedRow = 16, 256, 16 // with a stride, rows share little, and memory binds sooner
	return slices.ContainsFunc(s.kept, func(x Axis) bool {
		f := in.program.FindFilter([]*ir.Expr{s.value}, s.kept, s.reduced, x)
		return f != nil && (Points(s.reduced) > mostInRegisters || x.Size <= shortStridedRow || x.Size <= shortRow && f.RowStep == 1)
	})
}

// slidesOnlyDown reports whether k is a filter whose one axis of taps slides down rows. Joined with x, they would share nothing.
func (in *inliner) slidesOnlyDown(k *Kernel, rows, x Axis) bool {
	first := k.Phases[0]
	if !in.keepsFilters() || len(first.Inner) != 1 || !k.isOneReduction() {
		return false
	}
	f := in.program.FindFilter(first.Values(), k.Outer, first.Inner, x)
	return f != nil && f.Rows == rows
}
