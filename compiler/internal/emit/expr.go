package emit

import (
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// operators are those of the language, which serve where they cannot overflow.
var operators = map[ir.Op]string{
	ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/", ir.Quot: "/", ir.Rem: "%",
	ir.And: "&", ir.Or: "|", ir.Eq: "==", ir.Ne: "!=", ir.Lt: "<", ir.Le: "<=",
}

// helpers names the prelude's function for an operation.
var helpers = map[ir.Op]string{
	ir.Add: "add", ir.Sub: "sub", ir.Mul: "mul", ir.FloorDiv: "floordiv", ir.Mod: "mod", ir.Pow: "pow",
	ir.Min: "min", ir.Max: "max", ir.Eq: "eq", ir.Ne: "ne", ir.Lt: "lt", ir.Le: "le",
	ir.Not: "not", ir.Neg: "neg", ir.Abs: "abs", ir.Floor: "floor", ir.Exp: "exp", ir.Decay: "decay", ir.Weight: "weight", ir.Log: "log",
	ir.Sqrt: "sqrt", ir.Rsqrt: "rsqrt", ir.Tanh: "tanh", ir.Erf: "erf", ir.Sigmoid: "sigmoid", ir.Gate: "gate", ir.Sin: "sin", ir.Cos: "cos",
	ir.RoundF16: "roundhalf", ir.RoundBF16: "roundbfloat", ir.Random: "random", ir.Splat: "splat", ir.Ramp: "ramp",
	ir.Pin: "pin", ir.Pack: "pack", ir.Funnel: "funnel", ir.Pick: "pickfrom", ir.FoldAdd: "foldadd", ir.FoldMin: "foldmin", ir.FoldMax: "foldmax",
	ir.PairBF16: "pairbfloat", ir.DotBF16: "dotbfloat", ir.DotI16: "dotshorts", ir.DotBytes: "dotbytes",
}

// helper calls the prelude's function op for type t.
func (p *printer) helper(op string, t ir.Type, args ...code) code {
	return call(op+"_"+p.tag(t), args...)
}

func (p *printer) exprs(list []*ir.Expr) []code {
	printed := make([]code, len(list))
	for i, e := range list {
		printed[i] = p.expr(e)
	}
	return printed
}

func (p *printer) expr(e *ir.Expr) code {
	if p.isMask(e.Type) {
		return p.mask(e, p.plainMaskBytes(e.Type))
	}
	switch e.Op {
	case ir.Const:
		return p.constant(e)
	case ir.Ref:
		return p.name(e.Var, e.Var.Name)
	case ir.Load:
		return p.load(e.Access())
	case ir.Lane:
		return p.lane(e.Args[0], e.Int)
	case ir.Splat:
		return p.splat(e)
	case ir.Pack:
		if draws, ok := p.drawsAnywhere(e); ok {
			return draws
		}
		fallthrough
	case ir.Random:
		return p.helper(helpers[e.Op], e.Type, p.exprs(e.Args)...)
	case ir.Select:
		if e.Args[0].Type.Lanes == 1 {
			return choice(p.expr(e.Args[0]), p.expr(e.Args[1]), p.expr(e.Args[2]))
		}
	}
	if p.target.cuda() && (e.Type.Lanes > 1 || e.Args[0].Type.Lanes > 1) {
		return p.refuse("arithmetic on a vector for CUDA")
	}
	switch e.Op {
	case ir.Cast:
		return p.cast(e.Type, e.Args[0])
	case ir.Select:
		if p.target.tags["x86"] && picksGreater(e) {
			return p.helper("atleast", e.Type, p.expr(e.Args[2]), p.expr(e.Args[1]))
		}
		mask, yes, no := p.mask(e.Args[0], p.laneBytes(e.Type)), p.expr(e.Args[1]), p.expr(e.Args[2])
		if first := e.Args[1].Unsplat(); p.target.tags["avx512"] && first.Op == ir.Const && first.Int == 0 && first.Float == 0 {
			mask, yes, no = prefix("~", mask), no, yes // with the zero first, gcc computes the other arm twice
		}
		return p.helper("select", e.Type, mask, yes, no)
	case ir.Words:
		return p.words(e)
	case ir.Add:
		if e.Args[1].IsDot() {
			return p.dot(e.Args[0], e.Args[1])
		}
	case ir.DotBF16, ir.DotI16, ir.DotBytes:
		return p.dot(ir.Widen(ir.Number(e.Type.Elem, 0), e.Type.Lanes), e)
	case ir.Pick:
		return p.pick(e)
	case ir.Ramp, ir.Funnel, ir.PairBF16:
		return p.helper(helpers[e.Op], e.Type, p.exprs(e.Args)...)
	case ir.Permute:
		e = inSmallSteps(e)
		return p.permute(e, p.exprs(e.Args), e.Type)
	case ir.FoldAdd, ir.FoldMin, ir.FoldMax:
		return p.fold(e)
	}
	if e.Args[0].Type.Elem == graph.Bool {
		return p.logic(e)
	}
	return p.arithmetic(e)
}

// splat takes a bf16 straight from memory on AVX-512. Through an integer register, a product would wait for each.
func (p *printer) splat(e *ir.Expr) code {
	if from := e.Args[0]; p.target.tags["avx512"] && e.Type.Lanes == 16 && from.Op == ir.Load && from.Mask == nil &&
		from.Buffer.Elem == graph.BF16 && from.Buffer.Memory == ir.Global {
		return p.helper("splatbfloat", e.Type, prefix("&", p.element(from.Access())))
	}
	return p.helper(helpers[e.Op], e.Type, p.expr(e.Args[0]))
}

// name is what owner was declared as.
func (p *printer) name(owner any, hint string) code {
	if name := p.names.of[owner]; name != "" {
		return atom(name)
	}
	return p.refuse("%q, which is not defined here", hint)
}

func (p *printer) constant(e *ir.Expr) code {
	var text string
	switch {
	case e.Type.Elem == graph.Bool:
		text = strconv.FormatBool(e.Int != 0)
	case e.Type.Elem.IsFloat():
		text = p.float(e.Float, e.Type)
	case e.Int == math.MinInt64:
		return code{"-9223372036854775807LL - 1", rankSum}
	case e.Int == math.MinInt32:
		return code{"-2147483647 - 1", rankSum}
	case e.Int != int64(int32(e.Int)):
		text = strconv.FormatInt(e.Int, 10) + "LL"
	default:
		text = strconv.FormatInt(e.Int, 10)
	}
	if text[0] == '-' {
		return code{text, rankUnary}
	}
	return atom(text)
}

// float is the shortest text that reads back as x.
func (p *printer) float(x float64, t ir.Type) string {
	switch {
	case math.IsNaN(x):
		return p.helper("nan", t).text
	case math.IsInf(x, 1):
		return p.helper("infinity", t).text
	case math.IsInf(x, -1):
		return "-" + p.helper("infinity", t).text
	}
	text := strconv.FormatFloat(x, 'g', -1, 8*t.Elem.Bytes())
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	if t.Elem == graph.F32 {
		text += "f"
	}
	return text
}

func (p *printer) arithmetic(e *ir.Expr) code {
	t := e.Args[0].Type
	if divided, ok := p.byConstant(e); ok {
		return divided
	}
	if gated, ok := p.timesSigmoid(e); ok {
		return gated
	}
	wraps := t.Elem.IsInteger() && t.Elem != graph.Index
	operator, native := operators[e.Op]
	switch {
	case p.target.tags["avx"] && t.Elem.IsFloat() && !p.isWide(t) && accumulatesProduct(e):
		return p.helper("muladd", t, p.exprs([]*ir.Expr{e.Args[0], e.Args[1].Args[0], e.Args[1].Args[1]})...)
	case native && (!wraps || e.Op > ir.Mul):
		a, b := p.operands(e)
		return infix(a, operator, b)
	case e.Op == ir.Neg && !wraps:
		return prefix("-", p.expr(e.Args[0]))
	case e.Op == ir.Floor && t.Elem.IsInteger():
		return p.expr(e.Args[0])
	case (e.Op == ir.Min || e.Op == ir.Max) && t.Elem.IsFloat() && t.Lanes > 1:
		return p.extreme(e)
	case e.Op == ir.Gap:
		return p.gap(e)
	case t.Lanes == 1 && t.Elem.IsFloat() && p.target.libm(helpers[e.Op], p.tag(t)) != "":
		return call(p.target.libm(helpers[e.Op], p.tag(t)), p.exprs(e.Args)...)
	}
	return p.helper(helpers[e.Op], t, p.exprs(e.Args)...)
}

// operands prints both sides of an operator.
func (p *printer) operands(e *ir.Expr) (a, b code) {
	x, y := e.Args[0], e.Args[1]
	// GCC spreads a scalar over a vector by itself, where no bits can be lost.
	if x.Type.Elem.IsFloat() && (x.Op == ir.Splat) != (y.Op == ir.Splat) {
		x, y = x.Unsplat(), y.Unsplat()
	}
	a, b = p.expr(x), p.expr(y)
	if p.resolve(e.Type).Elem == graph.I64 && printsAsInt(x) && printsAsInt(y) {
		a = prefix("(i64)", a)
	}
	return a, b
}

// printsAsInt reports whether C may take the 64-bit e for an int, as it is made of literals.
func printsAsInt(e *ir.Expr) bool {
	switch e.Op {
	case ir.Select:
		return printsAsInt(e.Args[1]) && printsAsInt(e.Args[2])
	case ir.Neg, ir.Floor, ir.Cast:
		return e.Args[0].Type.Elem.Bytes() == 8 && printsAsInt(e.Args[0])
	}
	return e.Op == ir.Const
}

// byConstant divides a vector by a product, and anything by a power of two with a shift. That floors: C's / would need a correction for the sign.
func (p *printer) byConstant(e *ir.Expr) (code, bool) {
	if e.Op < ir.FloorDiv || e.Op > ir.Rem {
		return code{}, false
	}
	divisor, ok := e.Args[1].Unsplat().ConstInt()
	if !ok || divisor <= 0 || printsAsInt(e.Args[0]) {
		return code{}, false
	}
	elem, shifts := p.resolve(e.Type).Elem, divisor&(divisor-1) == 0
	inWords := !p.target.cuda() && e.Type.Lanes > 1 && (elem == graph.I32 || elem.Bytes() == 1) &&
		!p.isWide(ir.Type{Elem: graph.I32, Lanes: e.Type.Lanes}) && (e.Op == ir.FloorDiv || e.Op == ir.Mod)
	if inWords && (!shifts || elem.Bytes() == 1 && e.Op == ir.FloorDiv) { // gcc shifts a few bytes one by one
		return p.helper(helpers[e.Op]+"by", e.Type, p.expr(e.Args[0]), p.constant(ir.Int(divisor))), true
	}
	if !shifts {
		return code{}, false
	}
	if e.Op == ir.Mod || e.Op == ir.Rem {
		return infix(p.expr(e.Args[0]), "&", p.constant(ir.Int(divisor-1))), true
	}
	return infix(p.expr(e.Args[0]), ">>", atom(strconv.Itoa(bits.TrailingZeros64(uint64(divisor))))), true
}

// cast converts e to a type that is not a mask.
func (p *printer) cast(to ir.Type, e *ir.Expr) code {
	switch {
	case to.Elem == graph.Bool:
		return infix(p.expr(e), "!=", atom("0"))
	case p.isMask(e.Type) && to.Elem.IsFloat():
		return p.expr(ir.Apply(ir.Select, e, ir.Widen(ir.Number(to.Elem, 1), to.Lanes), zero(to)))
	case p.isMask(e.Type):
		bytes := p.laneBytes(to)
		if own := p.naturalMaskBytes(e); own > bytes && !p.isWide(maskType(own, to.Lanes)) {
			bytes = own // so that joined conditions are narrowed once
		}
		ones := maskType(bytes, to.Lanes)
		// After a plain minus, gcc 12 compares wrongly with the least integer.
		return p.convert(to, ones, p.helper("neg", ones, p.mask(e, bytes)))
	case e.Type.Elem.IsFloat() && to.Elem.IsInteger():
		return p.helper("saturate_"+p.tag(e.Type), to, p.expr(e))
	}
	return p.convert(to, e.Type, p.expr(e))
}

// convert is C's conversion, lane by lane.
func (p *printer) convert(to, from ir.Type, value code) code {
	switch {
	case p.tag(to) == p.tag(from):
		return value
	case to.Lanes == 1:
		return prefix("("+p.typeName(to)+")", value)
	}
	return p.helper("convert_"+p.tag(from), to, value)
}
