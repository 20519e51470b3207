package emit

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// arena owns the name of a kernel's shared memory.
type arena struct{}

func (p *printer) alloc(s *ir.Alloc) {
	b := s.Buffer
	elem := p.typeName(stored(b, 1))
	length, constant := b.ConstLen()
	switch {
	case p.bound[b]:
	case b.Memory == ir.Register:
		p.line("%s;", p.declareRegister(b))
	case b.Memory == ir.Shared:
		if p.overlaps(s, func(other *ir.Alloc) bool { return other.Buffer.Elem != b.Elem }) {
			p.line(`asm volatile("" ::: "memory"); // these bytes change type`)
		}
		p.line("%s *const %s = %s;", elem, p.names.declare(b, b.Name), p.inArena(s, p.names.of[arena{}]))
	case b.Memory != ir.Private:
		p.refuse("%q, which is neither private nor shared, inside a kernel", b.Name)
	case !constant:
		p.refuse("the private array %q, whose length is not a constant", b.Name)
	default:
		lanes := p.widestAccess(b)
		alignment := ""
		if lanes > 1 {
			alignment = p.target.aligned(min(lanes*b.Elem.Bytes(), p.target.registerBytes))
		}
		// The C compiler assumes that no access, even a masked one, is larger than its array.
		p.line("%s%s %s[%d];", alignment, elem, p.names.declare(b, b.Name), max(length, int64(lanes)))
	}
}

func (p *printer) declareRegister(b *ir.Buffer) string {
	t := valueType(b.At())
	if p.isWide(t) { // in one piece, gcc would keep it on the stack
		return "parts_" + p.tag(t) + " " + p.names.declare(b, b.Name)
	}
	return p.typeName(t) + " " + p.names.declare(b, b.Name)
}

// inArena is the address of a Shared buffer, given that of the shared memory.
func (p *printer) inArena(s *ir.Alloc, base string) code {
	address := atom(base)
	if s.Offset != 0 {
		address = infix(address, "+", p.constant(ir.Int(s.Offset)))
	}
	return prefix("("+p.typeName(stored(s.Buffer, 1))+" *)", address)
}

// widestAccess is the most lanes that the kernel moves to or from b at once.
func (p *printer) widestAccess(b *ir.Buffer) int {
	lanes := 1
	ir.Walk(p.launch.Body, func(s ir.Stmt) bool {
		if store, ok := s.(*ir.Store); ok && store.To.Buffer == b {
			lanes = max(lanes, store.To.Lanes)
		}
		if intrinsic, ok := s.(*ir.Intrinsic); ok && len(intrinsic.Operands) > 0 && intrinsic.Operands[0].Buffer == b {
			lanes = max(lanes, intrinsic.Operands[0].Lanes)
		}
		return true
	})
	ir.WalkExprs(p.launch.Body, func(e *ir.Expr) bool {
		if e.Buffer == b {
			lanes = max(lanes, e.Type.Lanes)
		}
		return true
	})
	return lanes
}

func (p *printer) sharedAllocs() (allocs []*ir.Alloc) {
	ir.Walk(p.launch.Body, func(s ir.Stmt) bool {
		if alloc, ok := s.(*ir.Alloc); ok && alloc.Buffer.Memory == ir.Shared {
			allocs = append(allocs, alloc)
		}
		return true
	})
	return allocs
}

// overlaps reports whether a Shared buffer that matches has bytes of s, or is the same buffer in another place.
func (p *printer) overlaps(s *ir.Alloc, match func(*ir.Alloc) bool) bool {
	end := func(a *ir.Alloc) int64 {
		if length, ok := a.Buffer.ConstLen(); ok {
			return a.Offset + length*int64(a.Buffer.Elem.Bytes())
		}
		return p.launch.SharedBytes
	}
	for _, other := range p.sharedAllocs() {
		meets := other.Offset < end(s) && s.Offset < end(other)
		if other.Buffer == s.Buffer {
			meets = other.Offset != s.Offset
		}
		if meets && match(other) {
			return true
		}
	}
	return false
}
