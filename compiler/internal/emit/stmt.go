package emit

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// block prints body one level in, as a scope. The caller prints the braces.
func (p *printer) block(body []ir.Stmt) {
	p.indent++
	p.names.scope(func() {
		for i := 0; i < len(body); i++ {
			if first := initializer(body[i:]); first != nil {
				p.line("%s = %s;", p.declareRegister(first.To.Buffer), p.held(first.To, first.Value))
				i++
				continue
			}
			p.stmt(body[i])
		}
	})
	p.indent--
}

// initializer is the second statement of body, if the first makes a Register and the second fills it.
func initializer(body []ir.Stmt) *ir.Store {
	alloc, ok := body[0].(*ir.Alloc)
	if !ok || alloc.Buffer.Memory != ir.Register || len(body) < 2 {
		return nil
	}
	if store, ok := body[1].(*ir.Store); ok && store.To.Buffer == alloc.Buffer && store.To.Mask == nil {
		return store
	}
	return nil
}

func (p *printer) stmt(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.For:
		p.names.scope(func() { p.loop(s) })
	case *ir.If:
		p.branch("if", s)
	case *ir.Block:
		if s.Producer == "" {
			p.line("{")
		} else {
			p.line("{ // %s", Identifier(s.Producer))
		}
		p.block(s.Body)
		p.line("}")
	case *ir.Let:
		p.let(s.Var, s.Value)
	case *ir.Alloc:
		p.alloc(s)
	case *ir.Free:
	case *ir.Store:
		p.store(s)
	case *ir.AtomicAdd:
		p.atomicAdd(s)
	case *ir.Prefetch:
		p.prefetch(s)
	case *ir.Fence:
		p.line("%s;", p.target.fence)
	default:
		if !p.target.cuda() || !p.cooperate(s) {
			p.refuse("%s for %s", describe(s), p.target.arch)
		}
	}
}

func (p *printer) let(v *ir.Var, value *ir.Expr) {
	if !p.isMask(v.Type) {
		p.define(v, v.Type, p.expr(value))
		return
	}
	bytes := p.naturalMaskBytes(value)
	p.define(v, maskType(bytes, v.Type.Lanes), p.mask(value, bytes))
	p.maskBytes[v] = bytes
}

func (p *printer) define(v *ir.Var, t ir.Type, value code) {
	p.line("const %s %s = %s;", p.typeName(t), p.names.declare(v, v.Name), value)
}

func (p *printer) branch(keyword string, s *ir.If) {
	p.line("%s (%s) {", keyword, p.expr(s.Cond))
	p.block(s.Then)
	if len(s.Else) == 1 && is[*ir.If](s.Else[0]) {
		p.branch("} else if", s.Else[0].(*ir.If))
		return
	}
	if len(s.Else) > 0 {
		p.line("} else {")
		p.block(s.Else)
	}
	p.line("}")
}

func (p *printer) loop(s *ir.For) {
	if s.Kind != ir.Serial {
		p.refuse("the loop over %q, which is not serial", s.Var.Name)
	}
	end := loopEnd(s)
	start, limit := p.expr(s.Start), p.expr(end)
	name := p.names.declare(s.Var, s.Var.Name)
	first := name + " = " + start.text
	if end.ReadsMemory() { // the body may change what it reads
		held := p.names.declare(nil, name+"_end")
		first, limit = first+", "+held+" = "+limit.text, atom(held)
	}
	if p.target.cuda() {
		p.limitUnrolling(s)
	}
	p.line("for (%s %s; %s; %s++) {", p.typeName(s.Var.Type), first, infix(atom(name), "<", limit), name)
	p.block(s.Body)
	p.line("}")
}

func loopEnd(s *ir.For) *ir.Expr {
	switch {
	case s.Start.IsInt(0):
		return s.Extent
	case s.Start.Op == ir.Const && s.Extent.Op == ir.Const:
		return ir.Int(s.Start.Int + s.Extent.Int)
	case s.Extent.Op == ir.Sub && ir.Equal(s.Extent.Args[1], s.Start):
		return s.Extent.Args[0]
	}
	return ir.Apply(ir.Add, s.Start, s.Extent)
}
