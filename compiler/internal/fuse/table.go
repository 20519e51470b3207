package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Inlining repeats a value along every axis that it does not vary along. Where that is dear, the value is stored once, as a table.
// The cosines of a Fourier transform thus become a matrix, and their sum a contraction.

const (
	// A value that takes no costly function is about as quick to work out as to store and pack.
	leastTableReuse, leastCheapReuse = 8, 32
	mostInTable                      = 1 << 24
	// Fewer points than these do not repay another kernel.
	leastTabled, leastTabledOnGPU = 1 << 16, 1 << 22
)

// tabulate gives the stages with their tables ahead of them, where those keep no epilogue from its reduction.
func (in *inliner) tabulate(stages []*stage) []*stage {
	if in.program.Tier < Repeats {
		return stages
	}
	var tables []*stage
	for _, s := range stages {
		for _, load := range in.swapInTables(s) {
			table := in.byResult[load.Buffer]
			if s.reads = append(s.reads, &stageRead{table, load}); !slices.Contains(tables, table) {
				tables = append(tables, table)
			}
			in.program.Shortcuts["table"] = true
		}
	}
	return append(tables, slices.DeleteFunc(stages, func(s *stage) bool { return slices.Contains(tables, s) })...)
}

// swapInTables has s read the tables that it gains by, and lists those loads.
func (in *inliner) swapInTables(s *stage) (loads []*ir.Expr) {
	axes := slices.Concat(s.reduced, s.kept)
	if Points(axes) < leastTabled || s.softmax != nil || s.local != nil {
		return nil
	}
	parts := in.repeatedParts(s.value, axes)
	if len(parts) == 0 || in.isContraction(s) || in.findScatter(s.fold, s.value, s.kept, s.reduced) != nil {
		return nil
	}
	accesses := Loads(s.value)
	if s.output != nil {
		accesses = append(accesses, s.output.Load())
	}
	lanes, swaps := in.mostlyAlong(axes, accesses), map[*ir.Expr]*ir.Expr{}
	for _, part := range parts {
		own := UsedBy(part, axes)
		isOperand := in.contractsAsTable(s, part, own)
		if !isOperand {
			if !slices.Contains(own, lanes) || !in.isDear(part, axes) {
				continue
			}
			own = append(Without(own, lanes), lanes)
		}
		swaps[part] = in.table("table", part, own, axes)
		loads = append(loads, swaps[part])
		if isOperand {
			swaps[part] = in.showingZeros(part, swaps[part])
		}
	}
	s.value = in.swapping(swaps)(s.value)
	return loads
}

// repeatedParts lists the largest floats that value works out from the inputs and from only a few of its axes.
func (in *inliner) repeatedParts(value *ir.Expr, axes []Axis) (parts []*ir.Expr) {
	staged := Containing(func(e *ir.Expr) bool { return in.byResult[e.Buffer] != nil }, value)
	points, seen := map[*ir.Expr]int64{}, map[*ir.Expr]bool{}
	for _, a := range axes {
		for e := range Users(a.Var, value) {
			points[e] = max(points[e], 1) * a.Size
		}
	}
	value.Walk(func(e *ir.Expr) bool {
		if seen[e] || points[e] <= 1 || e.Op == ir.Load || !e.Type.Elem.IsFloat() {
			return false
		}
		seen[e] = true
		if staged[e] || points[e] > min(Points(axes)/leastTableReuse, mostInTable) {
			return true
		}
		parts = append(parts, e)
		return false
	})
	return parts
}

func (in *inliner) contractsAsTable(s *stage, part *ir.Expr, own []Axis) bool {
	if in.forCPU && len(Containing(Costly, part)) == 0 && Points(s.axes()) < leastCheapReuse*Points(own) {
		return false
	}
	standIn := ir.NewBuffer("", part.Type.Elem, ir.Global, extentsOf(own)...).At(refsOf(own)...).Load()
	return s.fold != 0 && in.contracts(in.swapping(map[*ir.Expr]*ir.Expr{part: standIn})(s.value), s.kept, s.reduced)
}

// isDear reports whether part takes longer to work out than to load. A GPU hides all but the longest functions behind its memory.
func (in *inliner) isDear(part *ir.Expr, axes []Axis) bool {
	return len(Containing(func(e *ir.Expr) bool {
		longest := e.Op == ir.Sin || e.Op == ir.Cos || e.Op == ir.Pow
		return (in.forCPU && Costly(e) || longest && Points(axes) >= leastTabledOnGPU) && len(UsedBy(e, axes)) > 0
	}, part)) > 0
}

// table is the load of value from a stage over its own axes.
func (in *inliner) table(name string, value *ir.Expr, own, axes []Axis) *ir.Expr {
	return in.tableAs(0, name, value, own, axes)
}

// tableAs is table in a narrower type that holds value exactly, unless that is 0.
func (in *inliner) tableAs(storedAs graph.DType, name string, value *ir.Expr, own, axes []Axis) *ir.Expr {
	kept := in.standIns(own, axes)
	table := in.add(&stage{name: name, kept: kept, storedAs: storedAs, value: in.substitute(value, own, refsOf(kept), kept)})
	return in.intern(table.result.At(refsOf(own)...).Load())
}

// showingZeros is load with the test that makes part 0 at some positions, so that a product can still skip those.
func (in *inliner) showingZeros(part, load *ir.Expr) *ir.Expr {
	arm := ArmBeside(part, ir.Number(part.Type.Elem, 0))
	if arm == 0 || part.Args[0].ReadsMemory() {
		return load
	}
	return in.intern(ir.Apply(ir.Select, replacing(part.Args, arm, load)...))
}
