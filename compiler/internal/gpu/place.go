package gpu

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Place decides the memory of each buffer that has none from where it is
// allocated: private inside a thread loop, shared inside block loops alone, and
// global outside them all.
func Place(m *ir.Module) (*ir.Module, error) {
	p := placer{placed: map[*ir.Buffer]*ir.Buffer{}}
	p.visit(m.Body, ir.Global)
	if len(p.placed) == 0 {
		return p.result(m, m.Body)
	}
	body := ir.RewriteAccesses(m.Body, func(a ir.Access) ir.Access {
		a.Buffer = p.buffer(a.Buffer)
		return a
	})
	return p.result(m, ir.Rewrite(body, p.rebind))
}

type placer struct {
	verdict
	placed map[*ir.Buffer]*ir.Buffer
}

func (p *placer) visit(body []ir.Stmt, here ir.Memory) {
	ir.Walk(body, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Alloc:
			p.allocate(s, here)
		case *ir.Launch:
			p.visit(s.Body, ir.Shared)
		case *ir.For:
			if s.Kind == ir.BlockLoop {
				p.visit(s.Body, ir.Shared)
			} else if s.Kind.Parallel() {
				p.visit(s.Body, ir.Private)
			}
		}
		return !isKernel(s)
	})
}

func (p *placer) allocate(alloc *ir.Alloc, here ir.Memory) {
	b := alloc.Buffer
	if b.Memory == ir.Auto {
		b = ir.NewBuffer(b.Name, b.Elem, here, b.Shape...)
		p.placed[alloc.Buffer] = b
	}
	if _, constant := b.ConstLen(); isPrivate(b) && !constant {
		p.refuse(describe(alloc), "a private array needs a constant size")
	}
	if b.Memory == ir.Global && here != ir.Global {
		p.refuse(describe(alloc), "a global temporary must be allocated outside all block loops")
	}
}

func (p *placer) buffer(b *ir.Buffer) *ir.Buffer {
	if placed, ok := p.placed[b]; ok {
		return placed
	}
	return b
}

// rebind updates the statements that name a buffer without an access.
func (p *placer) rebind(s ir.Stmt) []ir.Stmt {
	switch old := s.(type) {
	case *ir.Alloc:
		s = &ir.Alloc{Buffer: p.buffer(old.Buffer), Offset: old.Offset}
	case *ir.Free:
		s = &ir.Free{Buffer: p.buffer(old.Buffer)}
	case *ir.Call:
		call := &ir.Call{Name: old.Name, Args: old.Args}
		for _, b := range old.Buffers {
			call.Buffers = append(call.Buffers, p.buffer(b))
		}
		s = call
	}
	return []ir.Stmt{s}
}
