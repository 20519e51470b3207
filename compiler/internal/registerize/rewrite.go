package registerize

import (
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// scalar stands for a group's element.
type scalar struct {
	*Candidate
	value  *ir.Buffer
	load   *ir.Expr   // of value
	stored *ir.Buffer // whether a store ran, where the write-back depends on it
}

// plan is what happens around one statement.
type plan struct{ declare, start, finish []*scalar }

type planKey struct {
	node    *node
	guarded bool // inside the trip test
}

type rewriter struct {
	plans   map[planKey]plan
	live    map[*element]*scalar
	resized map[*ir.Buffer]*ir.Buffer
	sites   []*site // those not yet met
}

func newRewriter(chosen []*Candidate) *rewriter {
	r := &rewriter{plans: map[planKey]plan{}, live: map[*element]*scalar{}, resized: map[*ir.Buffer]*ir.Buffer{}}
	numbers := map[string]int{}
	for _, c := range chosen {
		g, stem := c.group, strings.ToLower(c.Element.Buffer.Name)
		s := &scalar{Candidate: c, value: ir.NewBuffer(stem+"_"+strconv.Itoa(numbers[stem]), c.Element.Buffer.Elem, ir.Register)}
		numbers[stem]++
		s.value.Lanes = c.Element.Lanes
		s.load = s.value.At().Load()
		if g.needsFlag() {
			s.stored = ir.NewBuffer(s.value.Name+"_stored", graph.Bool, ir.Register)
		}
		edit := func(n *node, change func(*plan)) {
			p := r.plans[planKey{n, g.guarded}]
			change(&p)
			r.plans[planKey{n, g.guarded}] = p
		}
		edit(g.home(), func(p *plan) { p.declare = append(p.declare, s) })
		edit(g.first, func(p *plan) { p.start = append(p.start, s) })
		edit(g.last, func(p *plan) { p.finish = append(p.finish, s) })
	}
	return r
}

func (r *rewriter) kernel(k *kernel) []ir.Stmt {
	r.sites = k.sites
	return r.list(k.root.lists[0])
}

func (r *rewriter) list(nodes []*node) []ir.Stmt {
	var out []ir.Stmt
	for _, n := range nodes {
		outer := r.plans[planKey{n, false}]
		out = r.before(out, outer)
		if inner, guarded := r.plans[planKey{n, true}]; guarded {
			body := r.after(r.stmt(r.before(nil, inner), n), inner)
			out = append(out, &ir.If{Cond: tripTest(n.stmt.(*ir.For)), Then: body})
		} else {
			out = r.stmt(out, n)
		}
		out = r.after(out, outer)
	}
	return out
}

func (r *rewriter) before(out []ir.Stmt, p plan) []ir.Stmt {
	for _, s := range p.declare {
		out = append(out, &ir.Alloc{Buffer: s.value})
		if s.stored != nil {
			out = append(out, &ir.Alloc{Buffer: s.stored}, &ir.Store{To: s.stored.At(), Value: ir.False})
		}
	}
	for _, s := range p.start {
		if !s.group.startsWithStore() {
			out = append(out, &ir.Store{To: s.value.At(), Value: r.inMemory(s).Load()})
		}
		r.live[s.group.element] = s
	}
	return out
}

func (r *rewriter) after(out []ir.Stmt, p plan) []ir.Stmt {
	for _, s := range p.finish {
		if !s.group.dirty {
			continue
		}
		var back ir.Stmt = s.group.writeBack(r.inMemory(s), s.load)
		if s.stored != nil {
			back = &ir.If{Cond: s.stored.At().Load(), Then: []ir.Stmt{back}}
		}
		out = append(out, back)
	}
	for _, s := range p.finish { // only now, as the indices above may read these scalars
		delete(r.live, s.group.element)
	}
	return out
}

// inMemory is the element of s, with the loads in its indices replaced as they are here.
func (r *rewriter) inMemory(s *scalar) ir.Access {
	resume := r.sites
	r.sites = s.group.witness.nested
	a := s.Element.Map(r.expr)
	r.sites, a.Buffer = resume, r.buffer(a.Buffer)
	return a
}

func (r *rewriter) buffer(b *ir.Buffer) *ir.Buffer {
	if resized, ok := r.resized[b]; ok {
		return resized
	}
	return b
}

// access replaces the next site, whose indices are already rewritten in a.
func (r *rewriter) access(a ir.Access) (ir.Access, *scalar) {
	s := r.live[r.sites[0].element]
	r.sites = r.sites[1:]
	if s != nil {
		return s.value.At(), s
	}
	a.Buffer = r.buffer(a.Buffer)
	return a, nil
}

func (r *rewriter) expr(e *ir.Expr) *ir.Expr {
	if e.Op != ir.Load {
		return e.MapArgs(r.expr)
	}
	if next := r.sites[0].access; e.Mask != nil || !slices.Equal(next.Index, e.Args) { // other loads come first
		e = e.MapArgs(r.expr)
	}
	switch a, s := r.access(e.Access()); {
	case s != nil:
		return s.load
	case a.Buffer != e.Buffer:
		return a.Load()
	}
	return e
}

// stmt appends what n becomes.
func (r *rewriter) stmt(out []ir.Stmt, n *node) []ir.Stmt {
	stmt := ir.MapExprs(n.stmt, r.expr)
	switch s := stmt.(type) { // MapExprs made a copy of each one that is edited here
	case *ir.Store:
		return r.store(out, s)
	case *ir.Alloc:
		return r.alloc(out, s)
	case *ir.Free:
		stmt = &ir.Free{Buffer: r.buffer(s.Buffer)}
	case *ir.AtomicAdd:
		s.To, _ = r.access(s.To)
	case *ir.Prefetch:
		s.From.Buffer = r.buffer(s.From.Buffer)
	case *ir.Collective:
		for i, part := range s.Parts {
			s.Parts[i].To, _ = r.access(part.To)
		}
	case *ir.Intrinsic:
		for i, a := range s.Operands {
			s.Operands[i], _ = r.access(a)
		}
	case *ir.Call:
		s.Buffers = slices.Clone(s.Buffers)
		for i, b := range s.Buffers {
			whole, _ := r.access(b.At())
			s.Buffers[i] = whole.Buffer
		}
	}
	next := 0
	return append(out, ir.MapBodies(stmt, func([]ir.Stmt) []ir.Stmt {
		next++
		return r.list(n.lists[next-1])
	}))
}

func (r *rewriter) store(out []ir.Stmt, store *ir.Store) []ir.Stmt {
	to, s := r.access(store.To)
	if s == nil {
		store.To = to
		return append(out, store)
	}
	out = append(out, &ir.Store{To: to, Value: store.Value})
	if s.stored != nil {
		out = append(out, &ir.Store{To: s.stored.At(), Value: ir.True})
	}
	return out
}

// alloc binds an extent that now reads a scalar, as the shape is needed for longer than the scalar holds it.
func (r *rewriter) alloc(out []ir.Stmt, alloc *ir.Alloc) []ir.Stmt {
	old := alloc.Buffer
	shape := slices.Clone(old.Shape)
	for d, extent := range old.Shape {
		if rewritten := r.expr(extent); rewritten != extent {
			size := ir.NewVar(strings.ToLower(old.Name)+"_size", ir.IndexType)
			out, shape[d] = append(out, &ir.Let{Var: size, Value: rewritten}), size.Ref()
		}
	}
	if delete(r.resized, old); slices.Equal(shape, old.Shape) {
		return append(out, alloc)
	}
	b := ir.NewBuffer(old.Name, old.Elem, old.Memory, shape...)
	b.Traits, r.resized[old] = old.Traits, b
	return append(out, &ir.Alloc{Buffer: b, Offset: alloc.Offset})
}
