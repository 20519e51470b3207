package fuse

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// An output joins a reduction's kernel only if it has the same axes. After a reshape it has others, and would be a copy
// of a temporary. So it takes the reduction's axes, and its own positions become arithmetic on those.

func (in *inliner) undoReshapes(outputs []*stage) {
	if in.program.Tier < Weights {
		return
	}
	order := map[*stage]int{}
	for i, s := range in.ordered(outputs) {
		order[s] = i
	}
	for _, s := range outputs {
		if len(s.reads) == 0 {
			continue
		}
		last := slices.MaxFunc(s.reads, func(a, b *stageRead) int { return order[a.producer] - order[b.producer] })
		producer := last.producer
		isAnother := func(r *stageRead) bool { return r != last && r.producer == producer }
		if producer.fold == 0 || producer.ofGroups || producer.turned || last.load.Mask != nil || slices.ContainsFunc(s.reads, isAnother) {
			continue
		}
		if aligned := in.withAxesOf(producer, in.splitFor(s, last.load.Args)); aligned != nil {
			s.kept, s.value, s.output = aligned.kept, aligned.value, aligned.output
		}
	}
}

// reshaped is an output, and the index at which it reads a reduction.
type reshaped struct {
	stage
	index   []*ir.Expr
	changed bool
}

// moved is r over other axes, with places for its own.
func (in *inliner) moved(r reshaped, kept []Axis, places []*ir.Expr) reshaped {
	move := in.substituting(r.kept, places, kept)
	to := r.output.Map(move)
	moved := reshaped{stage: stage{kept: kept, value: move(r.value), output: &to}, changed: true}
	for _, e := range r.index {
		moved.index = append(moved.index, move(e))
	}
	return moved
}

// splitFor splits each axis of an output that an index divides.
func (in *inliner) splitFor(s *stage, index []*ir.Expr) reshaped {
	const mostAxes = 16
	r := reshaped{stage: *s, index: index}
	for i := 0; i < len(r.kept) && len(r.kept) < mostAxes; i++ {
		if divisors := in.splitsOf(r.kept[i], r.index); len(divisors) > 0 {
			kept, places := in.split(false, r.kept, []int{i}, slices.Min(divisors))
			r, i = in.moved(r, kept, places), -1
		}
	}
	return r
}

// splitsOf lists the whole groups that index cuts an axis into. A quotient of 64*i + j by 256 cuts i into fours.
func (in *inliner) splitsOf(a Axis, index []*ir.Expr) (groups []int64) {
	ir.WalkShared(func(e *ir.Expr) {
		if e.Type != ir.IndexType || e.Op != ir.FloorDiv && e.Op != ir.Mod {
			return
		}
		n, _ := e.Args[1].ConstInt()
		if step := prove.Linear(e.Args[0]).Coeff(a.Var.Ref()); step > 0 && n > step && n%step == 0 && n/step < a.Size && scopeOf().Divisible(a.Extent, n/step) {
			groups = append(groups, n/step)
		}
	}, index...)
	return groups
}

// withAxesOf is r over the axes of a reduction and then the rest of its own. It is nil if r has those already, or would gain nothing by them.
func (in *inliner) withAxesOf(producer *stage, r reshaped) *stage {
	digits, rest := make([][]Axis, len(r.index)), r.kept
	for i, e := range r.index {
		if digits[i] = in.digitsOf(e, rest, producer.kept[i]); digits[i] == nil {
			return nil
		}
		rest = slices.DeleteFunc(slices.Clone(rest), func(a Axis) bool { return slices.Contains(digits[i], a) })
		r.changed = r.changed || len(digits[i]) > 1
	}
	if !r.changed || len(rest) > 0 && !in.mayNormalise(producer, rest) {
		return nil
	}
	shape := extentsOf(producer.kept)
	if row := in.rowOfDigits(producer, r.output, rest); row != nil {
		shape, digits = append(shape, producer.reduced[0].Extent), append(digits, row)
	} else {
		for _, a := range rest {
			shape, digits = append(shape, a.Extent), append(digits, []Axis{a})
		}
	}
	kept, places := in.domain(false, shape), make([]*ir.Expr, len(r.kept))
	for i, axes := range digits {
		for n, place := range unflatten(kept[i].Var.Ref(), axes) {
			places[slices.Index(r.kept, axes[n])] = place
		}
	}
	aligned := in.moved(r, kept, places)
	if !slices.EqualFunc(aligned.index, refsOf(kept[:len(r.index)]), ir.Equal) || !in.movesInRuns(&aligned.stage, digits, kept[len(r.index):]) {
		return nil
	}
	return &aligned.stage
}

// rowOfDigits is axes as the digits of a reduction's one axis, if the output runs straight through them. A GPU can then keep a row in registers.
func (in *inliner) rowOfDigits(reduction *stage, output *ir.Access, axes []Axis) []Axis {
	if in.forCPU || len(axes) < 2 || len(reduction.reduced) != 1 {
		return nil
	}
	along := prove.Linear(output.Offset())
	along = prove.Sum{Terms: slices.DeleteFunc(slices.Clone(along.Terms), func(t prove.Term) bool { return indexOf(axes, t.Atom.Var) < 0 })}
	if digits := in.digitsOf(along.Expr(), axes, reduction.reduced[0]); len(digits) == len(axes) {
		return digits
	}
	return nil
}

// digitsOf lists the axes whose points an index numbers row-major. It is nil unless it runs through all of whole so.
func (in *inliner) digitsOf(index *ir.Expr, axes []Axis, whole Axis) (digits []Axis) {
	sum, extent := prove.Linear(index), ir.Int(1)
	for _, term := range slices.SortedFunc(slices.Values(sum.Terms), func(a, b prove.Term) int { return cmp.Compare(a.Coeff, b.Coeff) }) {
		at := indexOf(axes, term.Atom.Var)
		if at < 0 || !extent.IsInt(term.Coeff) {
			return nil
		}
		digits, extent = slices.Insert(digits, 0, axes[at]), in.tidy(nil, by(ir.Mul, axes[at].Extent, term.Coeff))
	}
	if sum.Const != 0 || !ir.Equal(extent, whole.Extent) {
		return nil
	}
	return digits
}

// mayNormalise reports whether a sweep over axes can follow a reduction in its kernel, as in a norm.
func (in *inliner) mayNormalise(reduction *stage, axes []Axis) bool {
	return Points(axes) == Points(reduction.reduced) && (Points(reduction.kept) >= minRows || Points(reduction.axes()) <= smallWork) &&
		!in.isContraction(reduction) && in.findScatter(reduction.fold, reduction.value, reduction.kept, reduction.reduced) == nil
}

// movesInRuns reports whether an output and its large operands lie along one axis, wholly or in runs of whole vectors. Others are better off with a transpose.
// That axis is the last, unless the output sweeps a row of a norm. On a CPU, no small operand may cut those runs short either.
func (in *inliner) movesInRuns(s *stage, digits [][]Axis, row []Axis) bool {
	const shortestRun, small = 16, 8
	offset := s.output.Offset()
	at := slices.IndexFunc(s.kept, func(a Axis) bool { return in.program.Stride(offset, a.Var) == 1 })
	if at < 0 || at < len(s.kept)-1 && len(row) == 0 {
		return false
	}
	along, run := s.kept[at], int64(1)
	for _, a := range slices.Backward(in.inMemoryOrder(row, offset)) {
		if in.program.Stride(offset, a.Var) == run {
			run *= a.Size
		}
	}
	if run > 1 && run < min(shortestRun, Points(row)) {
		return false
	}
	liesAcross := func(load *ir.Expr) bool {
		return in.program.Stride(load.Access().Offset(), along.Var) > 1 && small*in.elementsRead(load, s.kept) > Points(s.kept)
	}
	divides := len(divisorsOf(along, offset)) > 0 || in.forCPU && len(divisorsOf(along, s.value)) > 0
	return !slices.ContainsFunc(Loads(s.value), liesAcross) && (!divides || digits[at][len(digits[at])-1].Size%shortestRun == 0 && !Draws(s.value))
}
