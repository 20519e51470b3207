package irtext

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// synonyms are the signs that the table of operators does not list.
var synonyms = map[string]string{"|": "||", "&": "&&", ">": "<", ">=": "<="}

func (p *parser) expr() term {
	defer p.descend()()
	condition := p.binary(orLevel)
	if !p.accept("?") {
		return condition
	}
	then := p.expr()
	p.expect(":")
	return apply(ir.Select, condition, then, p.expr())
}

func (p *parser) binary(level int) term {
	if level == unaryLevel {
		return p.unary()
	}
	left := p.binary(level + 1)
	for {
		sign := p.peek(0).text
		op, ok := findOperator(sign, level)
		if !ok {
			return left
		}
		p.at++
		if right := p.binary(level + 1); sign[0] == '>' {
			left = apply(op, right, left)
		} else {
			left = apply(op, left, right)
		}
	}
}

func findOperator(sign string, level int) (ir.Op, bool) {
	if usual, ok := synonyms[sign]; ok {
		sign = usual
	}
	for op, o := range operators {
		if o == (operator{sign, level}) {
			return op, true
		}
	}
	return 0, false
}

func isNumber(t token) bool { return t.kind == numberToken || t.text == "inf" || t.text == "nan" }

func (p *parser) unary() term {
	defer p.descend()()
	switch {
	case p.accept("!"), p.accept("~"):
		return apply(ir.Not, p.unary())
	case !p.accept("-"):
		return p.operand()
	case isNumber(p.peek(0)):
		return p.number("-")
	}
	return apply(ir.Neg, p.unary())
}

func (p *parser) operand() term {
	t := p.peek(0)
	switch {
	case p.accept("("):
		inner := p.expr()
		p.expect(")")
		return inner
	case isNumber(t):
		return p.number("")
	case p.accept("true"):
		return term{typed: ir.True}
	case p.accept("false"):
		return term{typed: ir.False}
	case t.kind != nameToken:
		p.unexpected("a value")
	case p.peek(1).text == "(":
		return p.function()
	}
	if v := p.lookUp(t).Var; v != nil {
		p.at++
		return term{typed: v.Ref()}
	}
	return term{typed: p.access().Load()}
}

func (p *parser) number(sign string) term {
	t := p.next()
	t.text = sign + t.text
	if p.accept("'") {
		return term{typed: number(t).fit(p.valueType())}
	}
	return number(t)
}

func (p *parser) access() ir.Access {
	a := p.buffer().At()
	if a.Buffer.Memory == ir.Register && !p.sees("[") {
		return a
	}
	p.expect("[")
	for more := !p.sees("]") && !p.sees(":+"); more; more = p.accept(",") {
		a.Index = append(a.Index, p.expr().as(graph.Index))
	}
	if a.Lanes = impliedLanes(a); p.accept(":+") {
		a.Lanes = lanes(p.peek(0), p.count())
	}
	if p.accept("if") {
		a.Mask = p.expr().fit(ir.Type{Lanes: a.Lanes})
	}
	p.expect("]")
	return a
}

func lanes(at token, n int64) int {
	if n < 1 || n > maxLanes {
		at.fail("a vector has 1 to %d lanes, not %d", maxLanes, n)
	}
	return int(n)
}

func (p *parser) function() term {
	name := p.peek(0)
	op, known := spelled(functions, name.text)
	var target graph.DType
	if known {
		p.at++
	} else if _, ok := graph.ParseDType(name.text); ok {
		op, target = ir.Cast, p.valueType().Elem
	} else {
		name.fail("there is no function %s", name.text)
	}
	var args []term
	p.expect("(")
	p.commas(")", func() { args = append(args, p.expr()) })
	if least, most := argumentCount(op); len(args) < least || len(args) > most {
		name.fail("%s cannot take %d arguments", name.text, len(args))
	}
	return callFunction(name, op, target, args)
}

func argumentCount(op ir.Op) (least, most int) {
	switch op {
	case ir.Quot, ir.Rem, ir.Pow, ir.Gap, ir.Min, ir.Max, ir.Splat, ir.Lane, ir.Pick, ir.PairBF16, ir.DotBF16, ir.DotI16, ir.DotBytes:
		return 2, 2
	case ir.Ramp, ir.Funnel:
		return 3, 3
	case ir.Random:
		return 3, 4
	case ir.Pack:
		return 1, maxLanes
	case ir.Permute:
		return 3, maxLanes
	}
	return 1, 1
}

func callFunction(name token, op ir.Op, target graph.DType, args []term) term {
	setting := int64(1)
	if last := len(args) - 1; op == ir.Splat || op == ir.Lane || op == ir.Ramp || op == ir.Random && last == 3 {
		var ok bool
		if setting, ok = args[last].as(graph.Index).ConstInt(); !ok {
			name.fail("the last argument of %s must be a whole number", name.text)
		}
		args = args[:last]
	}
	return combine(op, args, func(args []*ir.Expr) *ir.Expr {
		e := ir.Expr{Op: op, Type: args[0].Type, Args: args}
		switch op {
		case ir.Cast:
			e.Type.Elem = target
		case ir.Lane:
			e.Type.Lanes, e.Int = 1, setting
		case ir.Splat, ir.Ramp:
			e.Type.Lanes = lanes(name, setting)
		case ir.Random:
			e.Type = ir.Type{Elem: graph.F32, Lanes: lanes(name, setting)}
		case ir.Pack, ir.Permute, ir.Funnel, ir.Pick, ir.Words:
			return ir.Apply(op, args...)
		default:
			return applySplatting(op, args)
		}
		return ir.New(e)
	})
}
