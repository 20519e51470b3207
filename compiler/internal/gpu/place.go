package gpu

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Place decides the memory of each buffer that has none from where it is
// allocated: private inside a thread loop, shared inside block loops alone, and
// global outside them all. In its result no variable or buffer is defined twice.
func Place(m *ir.Module) (*ir.Module, error) {
	p := placer{placed: map[*ir.Buffer]*ir.Buffer{}}
	body := definitions{}.distinct(m.Body)
	p.visit(body, ir.Global)
	return p.result(m, replaceBuffers(body, p.placed))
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
