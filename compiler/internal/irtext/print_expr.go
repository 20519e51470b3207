package irtext

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// anyType stands for a place that does not decide the type of a number.
const anyType graph.DType = 0

// expr spells e in a place where a bare number would be read as type want.
func (p *printer) expr(e *ir.Expr, want graph.DType) string { return p.operand(e, want, selectLevel) }

func (p *printer) exprs(list []*ir.Expr, want graph.DType) string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = p.expr(e, want)
	}
	return strings.Join(texts, ", ")
}

// operand is expr, in parentheses if e binds less tightly than level.
func (p *printer) operand(e *ir.Expr, want graph.DType, level int) string {
	text, own := p.node(e, want)
	if own < level {
		return "(" + text + ")"
	}
	return text
}

func (p *printer) node(e *ir.Expr, want graph.DType) (text string, level int) {
	if e == nil {
		return "<nil>", operandLevel
	}
	want = operandType(e, want)
	if op, ok := operators[e.Op]; ok && len(e.Args) == 2 {
		return p.binary(e, op, want), op.level
	}
	switch {
	case e.Op == ir.Const:
		return literal(e, want), operandLevel
	case e.Op == ir.Ref:
		return p.names.use(ir.Param{Var: e.Var}), operandLevel
	case e.Op == ir.Load:
		return p.access(e.Access()), operandLevel
	case e.Op == ir.Select && len(e.Args) == 3:
		return p.operand(e.Args[0], anyType, orLevel) + " ? " + p.operand(e.Args[1], want, orLevel) + " : " + p.expr(e.Args[2], want), selectLevel
	case e.Op == ir.Not && len(e.Args) == 1:
		if e.Type.Elem == graph.Bool {
			return "!" + p.operand(e.Args[0], want, unaryLevel), unaryLevel
		}
		return "~" + p.operand(e.Args[0], want, unaryLevel), unaryLevel
	case e.Op == ir.Neg && len(e.Args) == 1 && e.Args[0].Op != ir.Const:
		return "-" + p.operand(e.Args[0], want, operandLevel), unaryLevel
	}
	return p.function(e, want), operandLevel
}

func (p *printer) binary(e *ir.Expr, op operator, want graph.DType) string {
	sign, leftLevel := " "+op.text+" ", op.level
	switch {
	case e.Op == ir.Mul && e.Type.Elem == graph.Index:
		sign = op.text
	case op.level <= andLevel && e.Type.Elem != graph.Bool:
		sign = " " + op.text[:1] + " "
	case op.level == compareLevel:
		leftLevel++
	}
	return p.operand(e.Args[0], want, leftLevel) + sign + p.operand(e.Args[1], want, op.level+1)
}

func (p *printer) function(e *ir.Expr, want graph.DType) string {
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = p.expr(arg, argumentType(e.Op, i, want))
	}
	name := functions[e.Op]
	switch {
	case e.Op == ir.Cast:
		name = e.Type.Elem.String()
	case e.Op == ir.Lane:
		args = append(args, strconv.FormatInt(e.Int, 10))
	case e.Op == ir.Splat, e.Op == ir.Ramp, e.Op == ir.Random && e.Type.Lanes != 1:
		args = append(args, strconv.Itoa(e.Type.Lanes))
	case name == "":
		name = fmt.Sprintf("<op %d>", e.Op)
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func (p *printer) buffer(b *ir.Buffer) string { return p.names.use(ir.Param{Buffer: b}) }

func (p *printer) access(a ir.Access) string {
	name := p.buffer(a.Buffer)
	if a.Buffer.Memory == ir.Register && len(a.Index) == 0 && a.Mask == nil && a.Lanes == a.Buffer.Lanes {
		return name
	}
	inside := p.exprs(a.Index, graph.Index)
	if a.Lanes != impliedLanes(a) {
		inside += ":+" + strconv.Itoa(a.Lanes)
	}
	if a.Mask != nil {
		inside += " if " + p.expr(a.Mask, anyType)
	}
	return name + "[" + inside + "]"
}

func literal(e *ir.Expr, want graph.DType) string {
	t := e.Type.Elem
	text, usual := strconv.FormatInt(e.Int, 10), graph.Index
	switch {
	case t == graph.Bool:
		return strconv.FormatBool(e.Int != 0)
	case t.IsFloat():
		text, usual = floatText(e.Float, t), graph.F32
	}
	if t == want || want == anyType && t == usual {
		return text
	}
	return text + "'" + t.String()
}

func floatText(x float64, t graph.DType) string {
	switch {
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 0):
		return when(x < 0, "-") + "inf"
	}
	text := strconv.FormatFloat(x, 'g', -1, 8*t.Computed().Bytes())
	return text + when(!strings.ContainsAny(text, ".e"), ".0")
}
