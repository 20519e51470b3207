package emit

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// element is the scalar that a starts at, as it lies in memory.
func (p *printer) element(a ir.Access) code {
	name := p.name(a.Buffer, a.Buffer.Name)
	if a.Buffer.Memory == ir.Register {
		return name
	}
	if a.Buffer.Swizzled {
		return atom(name.text + "[" + p.swizzled(a).text + "]")
	}
	return atom(name.text + "[" + p.expr(a.Offset()).text + "]")
}

// swizzled leaves whole periods of the pattern outside it, so that the rest can be worked out before a loop.
func (p *printer) swizzled(a ir.Access) code {
	period, offset := int64(ir.SwizzleAlignment/a.Buffer.Elem.Bytes()), prove.Linear(a.Offset())
	within := prove.Sum{Const: offset.Const % period}
	for _, term := range offset.Terms {
		if term.Coeff%period != 0 {
			within.Terms = append(within.Terms, term)
		}
	}
	swizzle := map[int]string{1: "swizzlebytes_u32", 2: "swizzle_u32", 4: "swizzlewords_u32"}[a.Buffer.Elem.Bytes()]
	return infix(p.expr(offset.Plus(-1, within).Expr()), "+", call(swizzle, p.expr(within.Expr())))
}

// valueType is the type that a loads.
func valueType(a ir.Access) ir.Type { return ir.Type{Elem: a.Buffer.Elem.Computed(), Lanes: a.Lanes} }

func isHalf(t graph.DType) bool { return t != t.Computed() }

func zero(t ir.Type) *ir.Expr { return ir.Widen(ir.Number(t.Elem, 0), t.Lanes) }

// unmasked is a without its mask, if that can be said with a select or an if.
func unmasked(a ir.Access) (ir.Access, bool) {
	simple := a.Mask != nil && (a.Mask.Type.Lanes == 1 || a.Buffer.Memory == ir.Register)
	a.Mask = nil
	return a, simple
}

// byLanes splits a vector access that CUDA has no volatile instruction for.
func (p *printer) byLanes(a ir.Access) (lanes []ir.Access) {
	if !p.target.cuda() || !a.Buffer.Volatile || a.Lanes == 1 {
		return nil
	}
	for lane := range a.Lanes {
		lanes = append(lanes, ir.Access{Buffer: a.Buffer, Lanes: 1, Index: []*ir.Expr{ir.Apply(ir.Add, a.Offset(), ir.Int(int64(lane)))}})
	}
	return lanes
}

// transfer calls the helper that moves a vector: the first of ops if its lanes are neighbours, else the second.
func (p *printer) transfer(a ir.Access, ops [2]string, value ...code) code {
	if p.target.cuda() && (a.Scattered() || a.Mask != nil) {
		return p.refuse("a masked or scattered vector access for CUDA")
	}
	t, op := stored(a.Buffer, a.Lanes), ops[0]
	var args []code
	switch {
	case !a.Scattered():
		args = []code{prefix("&", p.element(a))}
	case a.Index[0].Op == ir.Ramp && a.Mask == nil:
		op = ops[1] + "every"
		args = []code{prefix("&", p.element(a.Buffer.At(a.Index[0].Args[0]))), p.expr(a.Index[0].Args[1])}
	default:
		op, args = p.scattered(a, ops[1])
	}
	args = append(args, value...)
	if a.Mask != nil {
		op = "mask" + op
		args = append(args, p.mask(a.Mask, max(t.Elem.Bytes(), wordBytes)))
	}
	return p.helper(op, t, args...)
}

func (p *printer) load(a ir.Access) code {
	t := valueType(a)
	if whole, ok := unmasked(a); ok {
		return p.expr(ir.Apply(ir.Select, a.Mask, whole.Load(), zero(t)))
	}
	if a.Buffer.Memory == ir.Register {
		if p.isWide(t) {
			return p.helper("whole", t, p.element(a))
		}
		return p.element(a)
	}
	if lanes := p.byLanes(a); lanes != nil {
		loads := make([]code, len(lanes))
		for i, lane := range lanes {
			loads[i] = p.load(lane)
		}
		return p.helper("pack", t, loads...)
	}
	if a.Lanes == 1 {
		return p.widen(a, p.element(a))
	}
	return p.widen(a, p.transfer(a, [2]string{"load", "gather"}))
}

// widen turns what memory holds into the value that a loads.
func (p *printer) widen(a ir.Access, raw code) code {
	t, memory := valueType(a), stored(a.Buffer, a.Lanes)
	switch {
	case isHalf(memory.Elem):
		return p.helper("widen", memory, raw)
	case t == ir.BoolType:
		return infix(raw, "!=", atom("0"))
	case p.isMask(t):
		return infix(p.convert(t, memory, raw), "!=", atom("0"))
	}
	return p.convert(t, memory, raw)
}

// narrow is value as the memory of a holds it.
func (p *printer) narrow(a ir.Access, value *ir.Expr) code {
	memory := stored(a.Buffer, a.Lanes)
	switch {
	case isHalf(memory.Elem):
		return p.toHalves(memory, value)
	case p.isMask(value.Type):
		return p.cast(memory, value)
	case a.Lanes == 1:
		return p.expr(value)
	}
	return p.convert(memory, value.Type, p.expr(value))
}

func (p *printer) store(s *ir.Store) {
	a := s.To
	whole, simple := unmasked(a)
	switch lanes := p.byLanes(a); {
	case simple && a.Mask.Type.Lanes == 1:
		p.stmt(&ir.If{Cond: a.Mask, Then: []ir.Stmt{&ir.Store{To: whole, Value: s.Value}}})
	case simple:
		p.store(&ir.Store{To: whole, Value: ir.Apply(ir.Select, a.Mask, s.Value, whole.Load())})
	case a.Buffer.Memory == ir.Register:
		p.line("%s = %s;", p.element(a), p.held(a, s.Value))
	case a.Lanes == 1:
		p.line("%s = %s;", p.element(a), p.narrow(a, s.Value))
	case p.drawsInBulk(s):
		native := ir.Type{Elem: graph.I32, Lanes: p.target.registerBytes / 4}
		args := append([]code{prefix("&", p.element(a)), p.constant(ir.Int(int64(a.Lanes / (4 * native.Lanes))))}, p.exprs(wholeDraws(s.Value).Args)...)
		p.line("%s;", p.helper("draws", native, args...))
	case lanes != nil:
		value := ir.NewVar("value", s.Value.Type)
		p.let(value, s.Value)
		for i, lane := range lanes {
			p.store(&ir.Store{To: lane, Value: ir.LaneOf(value.Ref(), i)})
		}
	case s.Streaming && a.Mask == nil && !p.target.cuda(), a.Mask != nil && p.target.tags["avx512"] && p.streamsTo(a.Buffer):
		// A masked store cannot stream, but on AVX-512 it can keep off the lines that do.
		p.line("%s;", p.transfer(a, [2]string{"stream", "scatter"}, p.narrow(a, s.Value)))
	default:
		p.line("%s;", p.transfer(a, [2]string{"store", "scatter"}, p.narrow(a, s.Value)))
	}
}

func (p *printer) streamsTo(b *ir.Buffer) bool {
	return has(p.launch.Body, func(s ir.Stmt) bool { return streams(s) && s.(*ir.Store).To.Buffer == b })
}

// drawsInBulk reports whether s fills four or eight whole registers of an array with random numbers.
func (p *printer) drawsInBulk(s *ir.Store) bool {
	to, four := s.To, 4*(p.target.registerBytes/graph.F32.Bytes())
	return wholeDraws(s.Value) != nil && !p.target.cuda() && to.Mask == nil && !to.Scattered() && (to.Lanes == four || to.Lanes == 2*four)
}

// wholeDraws is the Random whose numbers e scales up to integers, or nil.
func wholeDraws(e *ir.Expr) *ir.Expr {
	if e.Op != ir.Cast || e.Type.Elem != graph.I32 || e.Args[0].Op != ir.Mul {
		return nil
	}
	if draws, scale := e.Args[0].Args[0], e.Args[0].Args[1].Unsplat(); draws.Op == ir.Random && scale.Op == ir.Const && scale.Float == ir.DrawSteps {
		return draws
	}
	return nil
}

// held is value as the Register of a holds it. What was loaded from the same 16-bit type needs no rounding.
func (p *printer) held(a ir.Access, value *ir.Expr) code {
	var held code
	if source := value.Unsplat(); isHalf(a.Buffer.Elem) && (source.Op != ir.Load || source.Buffer.Elem != a.Buffer.Elem) {
		held = p.widen(a, p.narrow(a, value))
	} else {
		held = p.expr(value)
	}
	if p.isWide(value.Type) {
		return p.helper("split", value.Type, held)
	}
	if !p.target.cuda() && a.Lanes > 1 && value.Type.Elem.IsFloat() && value.Op == ir.Load && value.Buffer.Memory != ir.Register {
		return p.helper("hold", value.Type, held)
	}
	return held
}

func (p *printer) atomicAdd(s *ir.AtomicAdd) {
	t := stored(s.To.Buffer, 1)
	if t.Elem.Bytes() < 4 || s.To.Lanes > 1 || s.To.Mask != nil {
		p.refuse("an atomic add to %q: it takes one unmasked f32, f64, i32 or i64", s.To.Buffer.Name)
		return
	}
	add := p.helper("atomicadd", t, prefix("&", p.element(s.To)), p.expr(s.Value))
	if s.Old == nil {
		p.line("%s;", add)
		return
	}
	p.define(s.Old, s.Old.Type, p.convert(s.Old.Type, t, add))
}

func (p *printer) prefetch(s *ir.Prefetch) {
	switch a := s.From; {
	case p.target.cuda() || a.Scattered() || a.Buffer.Memory == ir.Register || p.names.of[a.Buffer] == "":
	case s.Far:
		p.line("__builtin_prefetch(&%s, 0, 2);", p.element(a))
	default:
		p.line("__builtin_prefetch(&%s);", p.element(a))
	}
}
