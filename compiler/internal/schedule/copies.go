package schedule

import (
	"cmp"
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
	Buffers int64   // above 1 if the copy is asynchronous, and 0 if it stays in registers
}

// mostLanes is the most lanes that CUDA code has in registers.
const mostLanes = 8

// widestRun is the most elements of b that a thread moves at once.
func widestRun(b *ir.Buffer) int64 { return int64(widestCopy / b.Elem.Bytes()) }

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
	run := widestRun(load.Buffer)
	for length%run != 0 || !(*prove.Scope)(nil).Divisible(start, run) {
		run /= 2
	}
	return run
}

// plainLoad is e as one load, if it is global memory as it stands or zeros, at an address that is safe to work out anywhere.
func plainLoad(e *ir.Expr) *ir.Expr {
	present := ir.True
	for e.Op == ir.Select && ir.Equal(e.Args[2], ir.Number(e.Type.Elem, 0)) {
		present, e = ir.All(present, e.Args[0]), e.Args[1]
	}
	if e.Op != ir.Load || e.Buffer.Memory != ir.Global {
		return nil
	}
	from := e.Access()
	if from.Mask == nil || ir.Equal(from.Mask, present) {
		from.Mask = present
	} else {
		from.Mask = ir.All(present, from.Mask)
	}
	if from.Index[0].ReadsMemory() || from.Mask.ReadsMemory() {
		return nil
	}
	return from.Load()
}

// measureCopies finds the direction in which each operand is best copied, and how wide its loads can be.
func (p *Plan) measureCopies() {
	for i := range p.Operands {
		operand := &p.Operands[i]
		axes := append([]fuse.Axis{p.K()}, p.Sweeps[0].Trail...)
		if operand.Contiguous == p.Y.Var {
			axes = []fuse.Axis{p.Y}
		} else if operand.AlongX && (operand.Contiguous == nil || operand.Contiguous == p.X.Var) {
			axes = []fuse.Axis{p.X}
		}
		operand.along, operand.run, operand.Source = axes[0].Var, 1, plainLoad(operand.Value)
		for _, load := range fuse.Loads(cmp.Or(operand.Source, operand.Value)) {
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
	for length%plan.Lanes != 0 || stride == 1 && plan.Lanes*int64(p.CopyType(operand, c).Bytes()) > widestCopy {
		plan.Lanes /= 2
	}
	if c.Fetches(operand) {
		plan.Buffers = 0
	}
	lanes := plan.Lanes
	if plan.Lanes = min(lanes, mostLanes); c[Pipeline] == 1 || !p.asynchronous(operand, c) {
		return plan
	}
	for lanes > 1 && (stride != 1 || pitch%lanes != 0) {
		lanes /= 2
	}
	if lanes*int64(operand.Source.Buffer.Elem.Bytes()) >= narrowestCopy {
		plan.Lanes, plan.Buffers = lanes, c[Pipeline]
	}
	return plan
}

// asynchronous reports whether c stages the operand's bytes as they are, and enough of them at a time for cp.async.
func (p *Plan) asynchronous(operand Operand, c Config) bool {
	elem := p.CopyType(operand, c)
	if p.Packing() > 1 && c[TensorCores] != 0 && operand.along != p.K().Var {
		return false
	}
	return p.Capability >= ampere && p.Contraction && (p.Scores == nil || c[TensorCores] != 0) && c[operand.Switch] != 0 && !c.Fetches(operand) &&
		operand.Source != nil && operand.Source.Buffer.Elem == elem && operand.run*int64(elem.Bytes()) >= narrowestCopy
}

func (p *Plan) mayPipeline(c Config) bool {
	return slices.ContainsFunc(p.Operands, func(o Operand) bool { return p.asynchronous(o, c) })
}

func (p *Plan) allAsynchronous(c Config) bool {
	return !slices.ContainsFunc(p.Operands, func(o Operand) bool { return !p.asynchronous(o, c) })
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

func (p *Plan) copyBytes(operand Operand, c Config) int64 {
	if c.Fetches(operand) {
		return 0
	}
	return p.CopyLen(operand, c)*int64(p.CopyType(operand, c).Bytes()) + cacheLine
}

// Copies reports whether c gives an operand a copy. On tensor cores, the weights of a softmax need none.
func (c Config) Copies(operand Operand) bool {
	return c[operand.Switch] != 0 && (operand.Switch != Always || c[TensorCores] == 0)
}

// copiesAsTheyLie reports whether every operand goes to its tile in whole vectors, with no transposing.
func (p *Plan) copiesAsTheyLie() bool {
	return !slices.ContainsFunc(p.Operands, func(o Operand) bool {
		return o.run < p.lanes || o.AlongX && o.along != p.X.Var || o.AlongY && o.along != p.K().Var
	})
}
