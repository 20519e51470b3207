package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// The sizes of an asynchronous copy, in bytes.
const narrowestCopy, widestCopy = 4, 16

// Copy is how a block's threads fill the shared tile of an operand.
type Copy struct {
	Along   *ir.Var // the axis that neighbouring threads run along; that of K stands for the trailing ones too
	Lanes   int64   // that a thread moves at once
	Buffers int64   // above 1 if the copy is asynchronous
}

// alignedRun is the most elements along axes, taken as one, that load provably reads in one aligned access.
func alignedRun(load *ir.Expr, axes []fuse.Axis) int64 {
	rest, length := prove.Linear(load.Args[0]), int64(1)
	for _, axis := range slices.Backward(axes) {
		if axis.Extent.Op != ir.Const {
			return 1
		}
		rest, length = rest.Plus(-length, prove.Linear(axis.Var.Ref())), length*axis.Size
	}
	start := rest.Expr()
	if slices.ContainsFunc(axes, func(a fuse.Axis) bool { return start.Uses(a.Var) || load.Mask.Uses(a.Var) }) {
		return 1
	}
	run := min(int64(widestCopy/load.Buffer.Elem.Bytes()), 8)
	for length%run != 0 || !(*prove.Scope)(nil).Divisible(start, run) {
		run /= 2
	}
	return run
}

// measureCopies finds the direction in which each operand is best copied, and how wide its loads can be.
func (p *Plan) measureCopies() {
	for i := range p.Operands {
		operand := &p.Operands[i]
		axes := append([]fuse.Axis{p.K()}, p.Sweeps[0].Trail...)
		if operand.Contiguous == p.Y.Var {
			axes = []fuse.Axis{p.Y}
		} else if operand.AlongX && operand.Contiguous != p.K().Var {
			axes = []fuse.Axis{p.X}
		}
		operand.along, operand.run, operand.plain = axes[0].Var, 1, p.plain(operand.Value)
		for _, load := range fuse.Loads(operand.Value) {
			if load.Buffer.Memory == ir.Global {
				operand.run = max(operand.run, alignedRun(load, axes))
			}
		}
	}
}

// Copy plans the filling of an operand's tile.
func (p *Plan) Copy(operand Operand, c Config) Copy {
	layout, points := p.Layout(operand, c), fuse.Points(p.Sweeps[0].Trail)
	across := layout.Y
	if operand.AlongX {
		across = layout.X
	}
	length, stride, pitch := p.Chunk(c)*points, layout.K/points, across
	switch operand.along {
	case p.X.Var:
		length, stride, pitch = p.TilingX(c).Step(), layout.X, stride
	case p.Y.Var:
		length, stride, pitch = p.TilingY(c).Step(), layout.Y, stride
	}
	plan := Copy{operand.along, max(operand.run, 1), 1}
	for length%plan.Lanes != 0 {
		plan.Lanes /= 2
	}
	if c[Pipeline] == 1 || !p.asynchronous(operand, c) {
		return plan
	}
	lanes := plan.Lanes
	for lanes > 1 && (stride != 1 || pitch%lanes != 0) {
		lanes /= 2
	}
	if lanes*int64(operand.Value.Buffer.Elem.Bytes()) >= narrowestCopy {
		plan.Lanes, plan.Buffers = lanes, c[Pipeline]
	}
	return plan
}

// plain reports whether e is memory as it stands, or zeros, at an address that is safe to work out anywhere.
func (p *Plan) plain(e *ir.Expr) bool {
	return p.Capability >= ampere && p.Contraction && p.Kernel.Scores == nil &&
		e.Op == ir.Load && e.Buffer.Memory == ir.Global && !e.Args[0].ReadsMemory() && !e.Mask.ReadsMemory()
}

// asynchronous reports whether c stages the operand's bytes as they are, and enough of them at a time for cp.async.
func (p *Plan) asynchronous(operand Operand, c Config) bool {
	elem := p.CopyType(operand, c)
	return c[operand.Switch] != 0 && operand.plain && operand.Value.Buffer.Elem == elem && operand.run*int64(elem.Bytes()) >= narrowestCopy
}

func (p *Plan) mayPipeline(c Config) bool {
	return slices.ContainsFunc(p.Operands, func(o Operand) bool { return p.asynchronous(o, c) })
}

// Pipelined reports whether c copies some operand asynchronously.
func (p *Plan) Pipelined(c Config) bool {
	return c[Pipeline] > 1 && slices.ContainsFunc(p.Operands, func(o Operand) bool { return p.Copy(o, c).Buffers > 1 })
}

// CopyLen is the number of elements in all buffers of an operand's copy.
func (p *Plan) CopyLen(operand Operand, c Config) int64 {
	length := p.Layout(operand, c).Len
	if c[Pipeline] > 1 {
		length *= p.Copy(operand, c).Buffers
	}
	return length
}
