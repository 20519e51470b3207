package fuse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
)

const (
	// A value needed at more positions than this for one result is stored, not inlined
	// at each. Without a limit, a chain of stencils would grow exponentially.
	maxRecomputations = 9
	// A value that only moves data costs nothing to repeat but code.
	maxMoves = 64
	// A reduction over literal extents with no more points than this is written out.
	maxWindow = 25
)

// position is a way in which a value is indexed on behalf of a stage.
type position struct {
	via     *position
	pattern string
	node    *graph.Expr
}

// overused finds the values that are cheaper to store than to inline, and those that must be stored.
func overused(g *graph.Graph, tier Tier) map[*graph.Value]bool {
	stored := map[*graph.Value]bool{}
	if tier >= Tall {
		stored = contested(g)
	}
	wanted := map[*graph.Value]map[*position]int{}
	known := map[position]*position{}
	want := func(v *graph.Value, p *position, copies int) {
		if wanted[v] == nil {
			wanted[v] = map[*position]int{}
		}
		wanted[v][p] = max(wanted[v][p], copies)
	}
	step := func(p position) *position {
		if known[p] == nil {
			known[p] = &p
		}
		return known[p]
	}
	root := &position{}
	for _, v := range g.Outputs() {
		want(v, root, 1)
	}
	for _, op := range slices.Backward(g.Ops()) {
		for i, v := range op.Results() {
			if stored[v] || total(wanted[v]) > allowance(op, op.Bodies()[i]) {
				stored[v], wanted[v] = true, map[*position]int{{}: 1}
			}
			eachRead(op.Bodies()[i], func(read, reduction *graph.Expr, copies int) {
				from := wanted[v]
				if reduction != nil && len(from) > 0 {
					from = map[*position]int{step(position{node: reduction}): 1}
				}
				for p, repeats := range from {
					if next, moved := moved(op, read, p); moved {
						p = step(next)
					}
					want(op.Operands()[read.Operand], p, repeats*copies)
				}
			})
		}
	}
	return stored
}

func total(positions map[*position]int) (n int) {
	for _, copies := range positions {
		n += copies
	}
	return n
}

func allowance(op *graph.Op, body *graph.Expr) int {
	for body.Kind == graph.Cast || body.Kind == graph.Select && body.Args[2].Kind == graph.Const {
		body = body.Args[len(body.Args)/2]
	}
	switch {
	case body.Kind == graph.Const || body.Kind == graph.SizeRef:
		return 1 << 30
	case body.Kind == graph.Read || len(op.Axes()) == 0 || body.Kind == graph.Reduce && window(body) == 0:
		return maxMoves
	}
	return maxRecomputations
}

// moved gives the position at which read takes its operand, unless that is op's own.
func moved(op *graph.Op, read *graph.Expr, from *position) (position, bool) {
	var pattern strings.Builder
	same := len(read.Args) == len(op.Axes())
	for i, index := range read.Args {
		axis := slices.Index(op.Axes(), index.Axis)
		if axis < 0 && index.Kind != graph.Const {
			return position{via: from, node: read}, true
		}
		same = same && axis == i
		fmt.Fprint(&pattern, axis, index.Int, ";")
	}
	if len(read.Args) == 0 {
		from = nil
	}
	return position{via: from, pattern: pattern.String()}, !same
}

// eachRead visits the reads in body, each with the reduction stage that it is in, if any, and the times it is written out.
func eachRead(body *graph.Expr, visit func(read, reduction *graph.Expr, copies int)) {
	seen := map[[2]*graph.Expr]bool{}
	var walk func(e, reduction *graph.Expr, copies int)
	walk = func(e, reduction *graph.Expr, copies int) {
		if seen[[2]*graph.Expr{e, reduction}] {
			return
		}
		seen[[2]*graph.Expr{e, reduction}] = true
		switch e.Kind {
		case graph.Read:
			visit(e, reduction, copies)
		case graph.Reduce:
			if copies *= window(e); copies == 0 {
				reduction, copies = e, 1
			}
		}
		for _, arg := range e.Args {
			walk(arg, reduction, copies)
		}
	}
	walk(body, nil, 1)
}

// window is the number of points of a reduction small enough to write out, or 0.
func window(reduction *graph.Expr) int {
	points := int64(1)
	for _, axis := range reduction.Axes {
		if axis.Extent.Kind != graph.Const || axis.Extent.Int > maxWindow {
			return 0
		}
		points *= axis.Extent.Int
	}
	if points > maxWindow || containsKind(reduction.Args[0], graph.Reduce) || points > maxShortRow && readsWholeRows(reduction) {
		return 0
	}
	return int(points)
}

// maxShortRow is the longest row that is written out, as for the channels of a pixel.
const maxShortRow = 4

// readsWholeRows reports whether the reduced axes stand only as indices of their own, as in a norm or a product.
func readsWholeRows(reduction *graph.Expr) bool {
	whole := true
	walkGraphExpr(reduction.Args[0], map[*graph.Expr]bool{}, func(e *graph.Expr) {
		for _, arg := range e.Args {
			whole = whole && (e.Kind == graph.Read || !slices.Contains(reduction.Axes, arg.Axis))
		}
	})
	return whole
}

func containsKind(e *graph.Expr, kind graph.Kind) (found bool) {
	walkGraphExpr(e, map[*graph.Expr]bool{}, func(n *graph.Expr) { found = found || n.Kind == kind })
	return found
}

func walkGraphExpr(e *graph.Expr, seen map[*graph.Expr]bool, visit func(*graph.Expr)) {
	if !seen[e] {
		seen[e] = true
		visit(e)
		for _, arg := range e.Args {
			walkGraphExpr(arg, seen, visit)
		}
	}
}
