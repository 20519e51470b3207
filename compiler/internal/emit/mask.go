package emit

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A mask is a CPU vector of booleans. A comparison gives lanes as wide as its
// operands, and a select wants them as wide as its arms, so each mask is printed
// at the width that its user asks for. Between equal widths nothing converts.

// wordBytes is the least width of the lanes of a masked access's mask.
const wordBytes = 4

// plainMaskBytes is the width of a mask's lanes where nothing suggests another. Only bytes come so many to a vector.
func (p *printer) plainMaskBytes(t ir.Type) int {
	if t.Lanes >= min(p.target.registerBytes, 32) {
		return 1
	}
	return wordBytes
}

func (p *printer) isMask(t ir.Type) bool {
	return t.Elem == graph.Bool && t.Lanes > 1 && !p.target.cuda()
}

func (p *printer) laneBytes(t ir.Type) int {
	if t.Elem == graph.Bool {
		return p.plainMaskBytes(t)
	}
	return p.resolve(t).Elem.Bytes()
}

// isWide reports whether t takes more than one of a CPU's vector registers.
func (p *printer) isWide(t ir.Type) bool {
	return !p.target.cuda() && p.laneBytes(t)*t.Lanes > p.target.registerBytes
}

func maskType(bytes, lanes int) ir.Type {
	return ir.Type{Elem: map[int]graph.DType{1: graph.I8, 4: graph.I32, 8: graph.I64}[bytes], Lanes: lanes}
}

// naturalMaskBytes is the width at which e comes without converting.
func (p *printer) naturalMaskBytes(e *ir.Expr) int {
	switch {
	case e.Op == ir.Ref && p.maskBytes[e.Var] != 0:
		return p.maskBytes[e.Var]
	case e.Op == ir.Load || len(e.Args) == 0 || e.Args[0].Type.Lanes == 1:
		return p.plainMaskBytes(e.Type)
	case e.Args[0].Type.Elem == graph.Bool:
		return p.naturalMaskBytes(e.Args[0])
	}
	return p.laneBytes(e.Args[0].Type)
}

// mask prints e with lanes of the given width.
func (p *printer) mask(e *ir.Expr, bytes int) code {
	t := maskType(bytes, e.Type.Lanes)
	arg := func(i int) code { return p.mask(e.Args[i], bytes) }
	natural := maskType(p.naturalMaskBytes(e), t.Lanes)
	switch e.Op {
	case ir.Ref:
		return p.convert(t, natural, p.name(e.Var, e.Var.Name))
	case ir.Load:
		return p.convert(t, natural, p.load(e.Access()))
	case ir.Splat, ir.Pack:
		lanes := p.exprs(e.Args)
		for i, lane := range lanes {
			lanes[i] = prefix("-", lane)
		}
		return p.helper(helpers[e.Op], t, lanes...)
	case ir.Permute:
		return p.permute(e, append([]code{arg(0), arg(1)}, p.exprs(e.Args[2:])...), t)
	case ir.Select:
		if e.Args[0].Type.Lanes == 1 {
			return choice(p.expr(e.Args[0]), arg(1), arg(2))
		}
		return p.helper("select", t, arg(0), arg(1), arg(2))
	}
	if e.Args[0].Type.Elem != graph.Bool {
		return p.convert(t, natural, p.compare(e))
	}
	if e.Op == ir.Not {
		return prefix("~", arg(0))
	}
	if e = asLogic(e); e.Op == ir.And || e.Op == ir.Or {
		return infix(arg(0), operators[e.Op], arg(1))
	}
	if e.Op == ir.Eq || e.Op == ir.Ne {
		return p.helper(helpers[e.Op], t, arg(0), arg(1))
	}
	return p.refuse("%s of booleans", helpers[e.Op])
}

// compare prints a comparison of vectors, or their cast to booleans.
func (p *printer) compare(e *ir.Expr) code {
	t := e.Args[0].Type
	if e.Op == ir.Cast {
		e = ir.Apply(ir.Ne, e.Args[0], ir.Widen(ir.Number(t.Elem, 0), t.Lanes))
	}
	if p.isWide(t) {
		return p.helper(helpers[e.Op], t, p.exprs(e.Args)...)
	}
	a, b := p.operands(e)
	return infix(a, operators[e.Op], b)
}

// logic prints an operation on scalar booleans.
func (p *printer) logic(e *ir.Expr) code {
	if e.Op == ir.Not {
		return prefix("!", p.expr(e.Args[0]))
	}
	e = asLogic(e)
	operator, ok := map[ir.Op]string{ir.And: "&&", ir.Or: "||", ir.Eq: "==", ir.Ne: "!="}[e.Op]
	if !ok {
		return p.refuse("%s of booleans", helpers[e.Op])
	}
	return infix(p.expr(e.Args[0]), operator, p.expr(e.Args[1]))
}

// asLogic rewrites arithmetic and ordering of booleans with And, Or, Eq and Ne.
func asLogic(e *ir.Expr) *ir.Expr {
	switch e.Op {
	case ir.Add, ir.Max:
		return ir.Apply(ir.Or, e.Args...)
	case ir.Mul, ir.Min:
		return ir.Apply(ir.And, e.Args...)
	case ir.Sub:
		return ir.Apply(ir.Ne, e.Args...)
	case ir.Lt:
		return ir.Apply(ir.And, ir.Apply(ir.Not, e.Args[0]), e.Args[1])
	case ir.Le:
		return ir.Apply(ir.Or, ir.Apply(ir.Not, e.Args[0]), e.Args[1])
	case ir.Abs, ir.Floor, ir.Cast:
		return ir.Apply(ir.And, e.Args[0], e.Args[0])
	}
	return e
}
