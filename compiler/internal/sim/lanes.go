package sim

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/philox"
)

// acrossLanes compiles an operation that is easiest to state on one thread's whole vectors.
func acrossLanes(e *ir.Expr, args []value, out *slot) func([]int64) []word {
	if e.Op == ir.Permute {
		args = args[:2]
	}
	apply, lanes := laneFunction(e), e.Type.Lanes
	all, mine := make([][]word, len(args)), make([][]word, len(args))
	return func(active []int64) []word {
		for k, arg := range args {
			all[k] = arg.eval(active)
		}
		result := out.take(len(active) * lanes)
		for i := range active {
			for k, arg := range args {
				mine[k] = all[k][i*arg.lanes : (i+1)*arg.lanes]
			}
			apply(result[i*lanes:(i+1)*lanes], mine)
		}
		return result
	}
}

func laneFunction(e *ir.Expr) func(out []word, args [][]word) {
	switch e.Op {
	case ir.Splat:
		return func(out []word, args [][]word) {
			for lane := range out {
				out[lane] = args[0][0]
			}
		}
	case ir.FoldAdd, ir.FoldMin, ir.FoldMax:
		combine := binaryLoop(map[ir.Op]ir.Op{ir.FoldAdd: ir.Add, ir.FoldMin: ir.Min, ir.FoldMax: ir.Max}[e.Op], e.Type.Elem)
		return func(out []word, args [][]word) {
			out[0] = args[0][0]
			for lane := 1; lane < len(args[0]); lane++ {
				combine(out, out, args[0][lane:])
			}
		}
	}
	one := oneLane(e)
	return func(out []word, args [][]word) {
		for lane := range out {
			out[lane] = one(lane, args)
		}
	}
}

func oneLane(e *ir.Expr) func(lane int, args [][]word) word {
	switch e.Op {
	case ir.Select:
		return func(lane int, args [][]word) word { return args[2-args[0][lane]][lane] }
	case ir.Random:
		return func(lane int, args [][]word) word {
			return toWord(float64(philox.Uniform(args[0][0], args[1][0], args[2][0]+int64(lane))))
		}
	case ir.Words:
		return wordsOf(e.Args[0].Type.Elem)
	case ir.PairBF16, ir.DotBF16, ir.DotI16, ir.DotBytes:
		apply := onWords[e.Op]
		return func(lane int, args [][]word) word { return apply(args[0][lane], args[1][lane]) }
	case ir.Ramp:
		return func(lane int, args [][]word) word { return args[0][0] + int64(lane)*args[1][0] }
	case ir.Pack:
		return func(lane int, args [][]word) word { return args[lane][0] }
	case ir.Lane:
		checkLane(e.Int, e.Args[0].Type.Lanes)
		return func(_ int, args [][]word) word { return args[0][e.Int] }
	case ir.Pick:
		return func(lane int, args [][]word) word { return args[0][uint32(args[1][lane])%uint32(len(args[0]))] }
	case ir.Funnel:
		return func(lane int, args [][]word) word {
			kept := int(args[2][0])
			if checkLane(int64(kept), len(args[0])); lane < kept {
				return args[0][len(args[0])-kept+lane]
			}
			return args[1][lane-kept]
		}
	case ir.Permute:
		first, picks := int64(e.Args[0].Type.Lanes), e.Args[2:]
		for _, pick := range picks {
			checkLane(pick.Int, e.Args[0].Type.Lanes+e.Args[1].Type.Lanes)
		}
		return func(lane int, args [][]word) word {
			if picks[lane].Int < first {
				return args[0][picks[lane].Int]
			}
			return args[1][picks[lane].Int-first]
		}
	}
	fail(Invalid, "unknown operation %d", e.Op)
	return nil
}

func checkLane(lane int64, lanes int) {
	if lane < 0 || lane >= int64(lanes) {
		fail(Invalid, "lane %d is taken from only %d", lane, lanes)
	}
}
