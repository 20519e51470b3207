package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Threads and tasks share a reduction only along the axis that its terms lie along. A weighted loss has more axes
// and one result, and would be left to one block. So it takes two steps, of which the first has results enough.

// inFlight is the elements that a GPU must be loading at once to reach its bandwidth.
const inFlight = 1 << 19

// spreadOut is k, or kernels that do its work with more of the machine, and the temporaries between them.
func (in *inliner) spreadOut(k *Kernel) (kernels []*Kernel, between []*ir.Buffer) {
	if in.idlesGPU(k) {
		return in.cut(k)
	}
	if in.sweepsTranspose(k) {
		in.program.Shortcuts["transpose"] = true
		return in.cut(k)
	}
	return in.inSteps(k)
}

// idlesGPU reports whether k makes several long sweeps with so few loads in flight that no schedule could match its pieces.
func (in *inliner) idlesGPU(k *Kernel) bool {
	const largeWork, downColumn = 1 << 20, 128
	first := k.Phases[0]
	if in.forCPU || in.program.Tier < Sweeps || len(first.Reductions) == 0 || k.OnePass() || k.HasFooter() || Points(k.Outer)*Points(first.Inner) < largeWork {
		return false
	}
	each := int64(downColumn)
	if row := in.rowOf(k); slices.Contains(first.Inner, row) {
		each = row.Size
	}
	return Points(k.Outer)*each < inFlight/4
}

// rowOf is the axis that the terms of k's first sweep lie along.
func (in *inliner) rowOf(k *Kernel) Axis {
	axes := slices.Concat(k.Outer, k.Phases[0].Inner)
	if row := in.mostlyAlong(axes, Loads(k.Phases[0].Values()...)); row.Size > 0 {
		return row
	}
	return axes[len(axes)-1]
}

func (in *inliner) inSteps(k *Kernel) (kernels []*Kernel, between []*ir.Buffer) {
	first, second := in.chooseSteps(k)
	split, rows := in.abreast(k)
	if split != nil {
		k, first, second = split, Without(split.Phases[0].Inner, rows), []Axis{rows}
	}
	if first == nil {
		return []*Kernel{k}, nil
	}
	in.program.Shortcuts["steps"] = true
	sweep, save, gather := *k.Phases[0], &Phase{}, &Phase{Inner: second}
	sweep.Inner = first
	outer := in.asRead(slices.Concat(k.Outer, second), sweep.Values())
	position, length := Flatten(outer)
	for _, r := range sweep.Reductions {
		to := ir.NewBuffer(r.Result.Name+"_steps", r.Result.Elem, ir.Global, length).At(in.tidy(nil, position))
		to.Buffer.Dense, between = true, append(between, to.Buffer)
		save.Stores = append(save.Stores, Store{To: to, Value: in.intern(r.Result.At().Load())})
		gather.Reductions = append(gather.Reductions, Reduction{r.Result, r.Fold, in.intern(to.Load())})
	}
	rest, more := in.inSteps(in.merged(&Kernel{Name: k.Name, Outer: k.Outer, Phases: []*Phase{gather, k.Phases[1]}}))
	steps := in.merged(&Kernel{Name: "steps", Outer: outer, Phases: []*Phase{&sweep, save}})
	if columns := in.rowOf(k); in.program.Tier >= Abreast && slices.Contains(steps.Outer, rows) && slices.Contains(steps.Outer, columns) {
		in.fold(steps, rows, columns) // a value for each column kept them apart
	}
	return append([]*Kernel{steps}, rest...), append(between, more...)
}

// chooseSteps divides the reduced axes of k, if it would leave a machine idle. Long rows are reduced first, and short ones last.
func (in *inliner) chooseSteps(k *Kernel) (first, second []Axis) {
	const longRow = 64
	if len(k.Phases[0].Inner) < 2 || !in.mayTakeSteps(k) {
		return nil, nil
	}
	inner, row, results := k.Phases[0].Inner, in.rowOf(k), Points(k.Outer)
	if !slices.Contains(inner, row) || results*Points(inner) <= smallWork || !Starves(results, row.Size, in.forCPU) {
		return nil, nil
	}
	others := Without(inner, row)
	if row.Size >= min(longRow, Points(others)) {
		return []Axis{row}, others
	}
	return others, []Axis{row}
}

func (in *inliner) mayTakeSteps(k *Kernel) bool {
	return in.program.Tier >= Sweeps && k.Softmax == nil && k.Scatter == nil && k.OnePass() &&
		(!k.isOneReduction() || !in.contracts(k.Phases[0].Reductions[0].Value, k.Outer, k.Phases[0].Inner))
}

// Starves reports whether so many rows at once are too few for a large machine.
func Starves(rows, length int64, cpu bool) bool {
	if cpu {
		return rows < minRows && rows*length < minRows*smallWork
	}
	return rows*length < inFlight
}

// asRead orders axes as the largest tensor in values lies, so that a temporary does not look transposed.
func (in *inliner) asRead(axes []Axis, values []*ir.Expr) []Axis {
	var largest *ir.Expr
	for _, load := range Loads(values...) {
		if load.Buffer.Memory == ir.Global && (largest == nil || Points(UsedBy(load, axes)) > Points(UsedBy(largest, axes))) {
			largest = load
		}
	}
	if largest == nil {
		return axes
	}
	return in.inMemoryOrder(axes, largest.Args[0])
}
