package passes

import (
	"math"
	"math/bits"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Nearby replaces a gather whose lanes provably lie close together, as in a resize, by a pick from one run of the tensor:
//
//	x[splat(row, 4) + at]   =>   pick(x[row + start:+8], i32(at - splat(start, 4)))    where start = min(lane(at, 0), last - 7)
//
// Longest gives the most elements that lanes of a type are picked from. The pass comes after Narrow, which could not follow a lane.
func Nearby(body []ir.Stmt, longest func(elem graph.DType, lanes int) int) []ir.Stmt {
	return editLaunches(body, func(scope *prove.Scope, launch *ir.Launch) {
		gathers := false
		ir.WalkExprs(launch.Body, func(e *ir.Expr) bool {
			gathers = gathers || isComputedGather(e)
			return !gathers
		})
		if gathers {
			p := runPicker{slopes{known: map[*ir.Var]slope{}}, ir.Written(launch.Body), longest}
			launch.Body = editInScope(scope, launch.Body, p.statement)
		}
	})
}

type runPicker struct {
	slopes
	written map[*ir.Buffer]bool // another task may be storing beside the lanes
	longest func(elem graph.DType, lanes int) int
}

func isComputedGather(e *ir.Expr) bool {
	return e.Op == ir.Load && e.Buffer.Memory == ir.Global && e.Access().Scattered() && e.Args[0].Op != ir.Ramp
}

func (p runPicker) statement(scope *prove.Scope, s ir.Stmt) ir.Stmt {
	p.scope = scope
	if let, ok := s.(*ir.Let); ok {
		delete(p.known, let.Var)
		if found, ok := p.of(let.Value); ok {
			p.known[let.Var] = found
		}
	}
	return ir.MapExprs(s, func(e *ir.Expr) *ir.Expr { return e.Rewrite(p.fromRun) })
}

func (p runPicker) fromRun(load *ir.Expr) *ir.Expr {
	if !isComputedGather(load) || p.written[load.Buffer] || load.Mask != nil && load.Mask.Type.Lanes == 1 {
		return load
	}
	lanes, row, offsets := load.Type.Lanes, ir.Int(0), load.Args[0]
	if offsets.Op == ir.Add && offsets.Args[0].Op == ir.Splat {
		row, offsets = offsets.Args[0].Args[0], offsets.Args[1]
	}
	s, rises := p.of(offsets)
	length, literal := load.Buffer.Len().ConstInt()
	// The channels of a pixel share a run.
	channels := int64(1)
	if offsets.Op == ir.Mul && offsets.Args[1].Unsplat().Op == ir.Const {
		channels = max(offsets.Args[1].Unsplat().Int, 1)
	}
	channel := ir.EvalInt(ir.Mod, prove.Linear(row).Const, channels)
	count := max(int64(1)<<bits.Len64(uint64(int64(s.rise)+channels-1)), int64(lanes*max(4/load.Buffer.Elem.Bytes(), 1)))
	if !rises || !literal || length > math.MaxInt32/2 || count > min(length, int64(p.longest(load.Buffer.Elem, lanes))) {
		return load
	}

	offsets = inWords(offsets)
	first := ir.Convert(graph.Index, ir.LaneOf(offsets, 0))
	row = prove.Linear(row).Plus(-1, prove.Linear(ir.Int(channel))).Expr()
	rows, lastStart := p.scope.Bounds(row), int64(s.most)+channels-count
	start := ir.Apply(ir.Min, first, ir.Int(lastStart))
	// Where the end of its own row keeps a run inside the tensor, all rows share its places.
	if !rows.Within(-min(int64(s.least), lastStart), length-count-lastStart) {
		anywhere := ir.Apply(ir.Add, row, first)
		start = ir.Apply(ir.Sub, ir.Apply(ir.Max, ir.Apply(ir.Min, anywhere, ir.Int(length-count)), ir.Int(0)), row)
	}
	run := load.Buffer.At(ir.Apply(ir.Add, row, start))
	run.Lanes = int(count)
	places := ir.Apply(ir.Sub, offsets, ir.Widen(ir.Convert(graph.I32, start), lanes))
	if channel != 0 {
		places = ir.Apply(ir.Add, places, ir.Widen(ir.Number(graph.I32, channel), lanes))
	}
	picked := ir.Apply(ir.Pick, run.Load(), places)
	if load.Mask != nil {
		return ir.Apply(ir.Select, load.Mask, picked, ir.Widen(ir.Number(load.Type.Elem, 0), lanes))
	}
	return picked
}

// inWords is an integer that has a slope, and so fits at every step, worked out in 32 bits.
func inWords(e *ir.Expr) *ir.Expr {
	switch e.Op {
	case ir.Const:
		return ir.Number(graph.I32, e.Int)
	case ir.Splat:
		return ir.Widen(inWords(e.Args[0]), e.Type.Lanes)
	case ir.Cast:
		if !e.Args[0].Type.Elem.IsFloat() {
			return inWords(e.Args[0])
		}
		return ir.Convert(graph.I32, e.Args[0])
	case ir.Add, ir.Sub, ir.Mul, ir.Min, ir.Max:
		if e.Type.Lanes > 1 {
			return ir.Apply(e.Op, inWords(e.Args[0]), inWords(e.Args[1]))
		}
	}
	return ir.Convert(graph.I32, e)
}
