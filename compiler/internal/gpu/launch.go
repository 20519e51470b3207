package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Launches splits a module into what the host does and the kernels that it starts.
// Each outermost block loop, or join of them, becomes a launch, named after the
// producer around it. Serial loops around them stay on the host, bindings and
// conditions move into the kernels, and other statements run in a launch of one
// thread. A launch beyond limits is refused. It assumes named loops.
func Launches(m *ir.Module, limits Limits) (*ir.Module, error) {
	h := &host{limits: limits}
	return h.result(m, h.list(m.Body, hostSetting{name: m.Name}))
}

type host struct {
	verdict
	limits Limits
}

// hostSetting is what surrounds a statement on the host.
type hostSetting struct {
	name  string
	conds []*ir.Expr
	scope *prove.Scope
}

// needsHost reports whether s is something that a kernel cannot do.
func needsHost(s ir.Stmt) bool {
	alloc, ok := s.(*ir.Alloc)
	return isKernel(s) || ok && alloc.Buffer.Memory == ir.Global
}

func (h *host) list(body []ir.Stmt, in hostSetting) []ir.Stmt {
	var out, loose []ir.Stmt
	flush := func(rest []ir.Stmt) {
		if len(loose) > 0 {
			h.checkNoneEscapes(loose, rest)
			out = append(out, h.launch(loose, in))
			loose = nil
		}
	}
	for len(body) > 0 {
		s, rest := body[0], body[1:]
		let, _ := s.(*ir.Let)
		free, _ := s.(*ir.Free)
		alloc, _ := s.(*ir.Alloc)
		block, _ := s.(*ir.Block)
		switch {
		case let != nil && !let.Value.ReadsMemory():
			rest = ir.Substitute(rest, map[*ir.Var]*ir.Expr{let.Var: let.Value})
		case free != nil && free.Buffer.Memory == ir.Global:
		case alloc != nil && needsHost(s):
			out = append(out, s)
		case contains(needsHost, s) || block != nil && len(loose) == 0:
			flush(body)
			out = append(out, h.statement(s, in)...)
		default:
			loose = append(loose, s)
		}
		body = rest
	}
	flush(nil)
	return out
}

func (h *host) statement(s ir.Stmt, in hostSetting) []ir.Stmt {
	if isParallelLoop(s) {
		return []ir.Stmt{h.launch([]ir.Stmt{s}, in)}
	}
	if slices.ContainsFunc(ownExprs(s), (*ir.Expr).ReadsMemory) {
		h.refuse(describe(s), "it runs on the host, which cannot read the device's memory")
	}
	switch s := s.(type) {
	case *ir.Launch:
		if !contains(isParallelLoop, s) {
			return []ir.Stmt{ir.MapBodies(s, func(body []ir.Stmt) []ir.Stmt { return when(ir.All(in.conds...), body...) })}
		}
		in.name = s.Name
		return []ir.Stmt{h.launch(s.Body, in)}
	case *ir.For:
		in.scope = in.scope.Enter(s)
		return []ir.Stmt{&ir.For{Var: s.Var, Start: s.Start, Extent: s.Extent, Body: h.list(s.Body, in)}}
	case *ir.If:
		then, otherwise := in, in
		then.conds, otherwise.conds = and(in.conds, s.Cond), and(in.conds, not(s.Cond))
		return append(h.list(s.Then, then), h.list(s.Else, otherwise)...)
	}
	block := s.(*ir.Block)
	if block.Producer != "" {
		in.name = block.Producer
	}
	return h.list(block.Body, in)
}

// checkNoneEscapes refuses a use in rest of what only the one-thread launch of loose has.
func (h *host) checkNoneEscapes(loose, rest []ir.Stmt) {
	for _, s := range loose {
		var local ir.Param
		switch s := s.(type) {
		case *ir.Let:
			local.Var = s.Var
		case *ir.Alloc:
			local.Buffer = s.Buffer
		default:
			continue
		}
		used := ir.Written(rest)[local.Buffer] || slices.ContainsFunc(rest, func(later ir.Stmt) bool {
			free, ok := later.(*ir.Free)
			return ok && free.Buffer == local.Buffer
		})
		ir.WalkExprs(rest, func(e *ir.Expr) bool {
			used = used || local == ir.Param{Buffer: e.Buffer, Var: e.Var}
			return !used
		})
		if used {
			h.refuse(describe(s), "it is outside all block loops, so only global memory can take it into a kernel")
		}
	}
}

func (h *host) launch(body []ir.Stmt, in hostSetting) ir.Stmt {
	launch, err := maskedLaunch(when(ir.All(in.conds...), body...), in.scope)
	launch.Name = in.name
	h.fail(err)
	h.checkLimits(launch, in.scope)
	return launch
}

// checkLimits judges a symbolic extent by its least value; the rest is for the launcher to check.
func (h *host) checkLimits(l *ir.Launch, scope *prove.Scope) {
	threads := int64(1)
	for a := range allAxes.each {
		least := max(0, scope.Bounds(l.Extent(a)).Min)
		var limit int64
		if a.IsThread() {
			limit, threads = h.limits.Block[a-ir.ThreadX], threads*least
		} else {
			limit = h.limits.Grid[a-ir.BlockX]
		}
		if least > limit {
			h.refuse(describe(l), "it asks for an extent of %d on %s, and the limit is %d", least, a, limit)
		}
	}
	if threads > h.limits.Threads {
		h.refuse(describe(l), "it asks for %d threads in a block, and the limit is %d", threads, h.limits.Threads)
	}
}
