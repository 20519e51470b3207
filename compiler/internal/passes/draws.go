package passes

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Draws makes the random numbers of neighbouring vectors together, four or eight
// registers of so many lanes at a time. Each lane of the generator then has a whole counter.
// They are kept as integers, which a comparison with a constant need not convert:
//
//	Y[i:+8] = random(k, o, i, 8) < 0.5 ... Y[i+24:+8] = random(k, o, i+24, 8) < 0.5
//	private draws: i32[32]; draws[0:+32] = i32(random(k, o, i, 32) * 16777216); Y[i:+8] = draws[0:+8] < 8388608 ...
//
// It assumes that no variable is bound in two places.
func Draws(body []ir.Stmt, lanes int) []ir.Stmt {
	out, rest := make([]ir.Stmt, 0, len(body)), slices.Clone(body)
	for ; len(rest) > 0; rest = rest[1:] {
		for drawn := vectorDraws(rest[:1]); len(drawn) > 0; drawn = drawn[1:] {
			out = append(out, drawTogether(drawn[0], rest, lanes)...)
		}
		out = append(out, ir.MapBodies(rest[0], func(inner []ir.Stmt) []ir.Stmt { return Draws(inner, lanes) }))
	}
	return out
}

// vectorDraws lists those that the statements make themselves, and not in their bodies.
func vectorDraws(body []ir.Stmt) (drawn []*ir.Expr) {
	for _, s := range body {
		ir.Exprs(s, func(root *ir.Expr) {
			root.Walk(func(e *ir.Expr) bool {
				if e.Op == ir.Random && e.Type.Lanes > 1 && !e.ReadsMemory() {
					drawn = append(drawn, e)
				}
				return true
			})
		})
	}
	return drawn
}

// drawTogether returns the statements that draw a run from first on, if body uses all of it, and makes body read that.
func drawTogether(first *ir.Expr, body []ir.Stmt, lanes int) []ir.Stmt {
	drawn, length := vectorDraws(body), 0
	for length < 8*lanes && slices.ContainsFunc(drawn, func(e *ir.Expr) bool { return placeInRun(first, e) == length }) {
		length += first.Type.Lanes
	}
	if length = length / (4 * lanes) * (4 * lanes); length == 0 {
		return nil
	}
	run := ir.NewBuffer("draws", graph.I32, ir.Private, ir.Int(int64(length)))
	at := func(place, lanes int) ir.Access {
		return ir.Access{Buffer: run, Index: []*ir.Expr{ir.Int(int64(place))}, Lanes: lanes}
	}
	whole := map[*ir.Expr]*ir.Expr{}
	for i, s := range body {
		body[i] = ir.MapExprs(s, func(root *ir.Expr) *ir.Expr {
			return root.Rewrite(func(e *ir.Expr) *ir.Expr {
				if place := placeInRun(first, e); place >= 0 && place+e.Type.Lanes <= length {
					bits := at(place, e.Type.Lanes).Load()
					fraction := times(ir.Convert(graph.F32, bits), 1.0/ir.DrawSteps)
					whole[fraction] = bits
					return fraction
				}
				return compareWhole(e, whole)
			})
		})
	}
	all := ir.New(ir.Expr{Op: ir.Random, Type: ir.Type{Elem: graph.F32, Lanes: length}, Args: first.Args})
	return []ir.Stmt{&ir.Alloc{Buffer: run}, &ir.Store{To: at(0, length), Value: ir.Convert(graph.I32, times(all, ir.DrawSteps))}}
}

func times(e *ir.Expr, factor float64) *ir.Expr {
	return ir.Apply(ir.Mul, e, ir.Widen(ir.Float(e.Type.Elem, factor), e.Type.Lanes))
}

// compareWhole turns a comparison of a draw with a constant into one of the integer that whole has for it.
func compareWhole(e *ir.Expr, whole map[*ir.Expr]*ir.Expr) *ir.Expr {
	if e.Op != ir.Lt && e.Op != ir.Le {
		return e
	}
	for side, draw := range e.Args {
		bound := e.Args[1-side].Unsplat()
		if whole[draw] == nil || bound.Op != ir.Const || math.IsNaN(bound.Float) {
			continue
		}
		round := math.Floor
		if (e.Op == ir.Lt) == (side == 0) {
			round = math.Ceil
		}
		steps := round(min(max(bound.Float, -1), 1) * ir.DrawSteps)
		args := make([]*ir.Expr, 2)
		args[side], args[1-side] = whole[draw], ir.Widen(ir.Number(graph.I32, int64(steps)), e.Type.Lanes)
		return ir.Apply(e.Op, args...)
	}
	return e
}

// placeInRun is how far after first the draw e starts. It is negative for any other expression.
func placeInRun(first, e *ir.Expr) int {
	if e.Op != ir.Random || e.Type != first.Type || !ir.Equal(e.Args[0], first.Args[0]) || !ir.Equal(e.Args[1], first.Args[1]) {
		return -1
	}
	if gap := prove.Linear(e.Args[2]).Plus(-1, prove.Linear(first.Args[2])); len(gap.Terms) == 0 {
		return int(gap.Const)
	}
	return -1
}
