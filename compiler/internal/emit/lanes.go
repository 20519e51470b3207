package emit

import (
	"strconv"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

func (p *printer) lane(vector *ir.Expr, lane int64) code {
	opening := "["
	if p.target.cuda() {
		opening = ".lane["
	}
	var whole code
	if p.isMask(vector.Type) {
		whole = p.mask(vector, p.naturalMaskBytes(vector))
	} else {
		whole = p.expr(vector)
	}
	element := atom(whole.within(rankAtom) + opening + strconv.FormatInt(lane, 10) + "]")
	if vector.Type.Elem == graph.Bool {
		return infix(element, "!=", atom("0"))
	}
	return element
}

func (p *printer) permute(e *ir.Expr, args []code, t ir.Type) code {
	if from := e.Args[0].Type; from.Lanes == 2*t.Lanes && takesLanes(e, int64(t.Lanes), 1) && p.target.tags["avx2"] {
		return p.helper("high", from, args[0]) // gcc would move it within a register before it stores it
	} else if from.Lanes != t.Lanes {
		return p.helper("pick", t, args...)
	}
	if p.target.tags["avx2"] && t == (ir.Type{Elem: graph.F32, Lanes: 8}) && takesEveryOther(e) {
		// gcc would take five instructions for these two.
		half := p.helper([]string{"evenlanes", "oddlanes"}[e.Args[2].Int], t, args[:2]...)
		return p.helper("swapmiddle", t, half)
	}
	return p.helper("permute", t, args...)
}

// inSmallSteps is a permutation whose result is at most twice as wide as its operands. gcc takes narrower ones through the stack, where the load then stalls.
func inSmallSteps(permute *ir.Expr) *ir.Expr {
	for permute.Args[0].Type.Lanes*2 < permute.Type.Lanes {
		joined := ir.Slice(permute.Args[0], permute.Args[1], 0, 2*int64(permute.Args[0].Type.Lanes))
		permute = permute.WithArgs(append([]*ir.Expr{joined, joined}, permute.Args[2:]...)...)
	}
	return permute
}

func takesEveryOther(permute *ir.Expr) bool { return takesLanes(permute, permute.Args[2].Int, 2) }

func takesLanes(permute *ir.Expr, first, step int64) bool {
	for i, lane := range permute.Args[2:] {
		if lane.Int != first+step*int64(i) {
			return false
		}
	}
	return true
}

func (p *printer) fold(e *ir.Expr) code {
	vector := e.Args[0]
	if vector.Type.Elem != graph.Bool {
		return p.helper(helpers[e.Op], vector.Type, p.expr(vector))
	}
	op := "foldmin" // true is -1, so the least lane tells whether any is true
	if e.Op == ir.FoldMin {
		op = "foldmax"
	}
	return infix(p.helper(op, vector.Type, p.expr(vector)), "!=", atom("0"))
}
