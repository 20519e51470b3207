package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Alignment suits the widest access to shared memory on CUDA.
const Alignment = 16

// Layout gives each shared buffer its offset, a multiple of alignment, and each
// launch its shared bytes, which may not pass limit. Buffers whose lives do not
// overlap may get the same bytes. It serves the CPU's scratch area too.
func Layout(m *ir.Module, alignment, limit int64) (*ir.Module, error) {
	var v verdict
	return v.result(m, mapOutermost(m.Body, isLaunch, func(s ir.Stmt) ir.Stmt {
		launch := *s.(*ir.Launch)
		a := arena{verdict: &v, alignment: alignment}
		launch.Body = a.list(launch.Body, nil)
		if launch.SharedBytes = a.size; a.size > limit {
			v.refuse(describe(s), "it asks for %d bytes of shared memory, and the limit is %d", a.size, limit)
		}
		return &launch
	}))
}

type arena struct {
	*verdict
	alignment, size int64
}

// span is the bytes of a shared buffer.
type span struct {
	buffer     *ir.Buffer
	start, end int64
}

func spanOf(alloc *ir.Alloc) span {
	n, _ := alloc.Buffer.ConstLen()
	return span{alloc.Buffer, alloc.Offset, alloc.Offset + n*int64(alloc.Buffer.Elem.Bytes()*alloc.Buffer.Lanes)}
}

func (s span) overlaps(other span) bool { return s.start < other.end && other.start < s.end }

// list lays out the buffers of body beside those that are live around it.
func (a *arena) list(body []ir.Stmt, live []span) []ir.Stmt {
	live = slices.Clone(live)
	var out []ir.Stmt
	for _, s := range body {
		switch old := s.(type) {
		case *ir.Alloc:
			if old.Buffer.Memory == ir.Shared {
				placed := a.firstFit(old.Buffer, live)
				s, live = placed, append(live, spanOf(placed))
			}
		case *ir.Free:
			live = slices.DeleteFunc(live, func(taken span) bool { return taken.buffer == old.Buffer })
		}
		out = append(out, ir.MapBodies(s, func(inner []ir.Stmt) []ir.Stmt { return a.list(inner, live) }))
	}
	return out
}

func (a *arena) firstFit(b *ir.Buffer, live []span) *ir.Alloc {
	alloc, alignment := &ir.Alloc{Buffer: b}, a.alignment
	if b.Swizzled {
		alignment = ir.SwizzleAlignment
	}
	if _, constant := b.ConstLen(); !constant {
		a.refuse(describe(alloc), "a shared array needs a constant size")
	}
	for {
		blocker := slices.IndexFunc(live, spanOf(alloc).overlaps)
		if blocker < 0 {
			a.size = max(a.size, spanOf(alloc).end)
			return alloc
		}
		alloc.Offset = (live[blocker].end + alignment - 1) / alignment * alignment
	}
}
