package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Predicates lets only the threads that hold the result of a reduction use it, until
// a broadcast hands it to all:
//
//	s <- sum of acc over t;  Y[0] = sqrt(s)   becomes   ...;  if t == 0 { Y[0] = sqrt(s) }
//
// On a block axis the predicate is a flag, which the pass adds to the reduction as
// its last part. A store to memory that is the same all along a thread axis is left
// to the first thread. Axes on which a collective has nothing to exchange are taken
// from it. It assumes named loops.
func Predicates(m *ir.Module) (*ir.Module, error) {
	p := &predicator{ledger: ledger{declared: map[*ir.Buffer]bool{}, bindings: map[*ir.Var]restriction{}}}
	for _, param := range m.Params {
		p.declared[param.Buffer] = true
	}
	ir.Walk(m.Body, func(s ir.Stmt) bool {
		if alloc, ok := s.(*ir.Alloc); ok {
			p.declared[alloc.Buffer] = true
		}
		return true
	})
	return p.result(m, mapOutermost(m.Body, isParallelLoop, p.nest))
}

type predicator struct {
	verdict
	ledger
	flow       *flow
	reductions map[*ir.Collective]*reduction
	flags      []ir.Stmt // their allocations
}

// setting is what surrounds a statement.
type setting struct {
	at      *point
	imposed restriction // by the conditions and trip counts around
	tested  axes        // by the predicates around
	control axes        // on which those conditions and trip counts vary
}

func (p *predicator) nest(s ir.Stmt) ir.Stmt {
	p.flow, p.tensors, p.reductions, p.flags = analyseFlow(s), holdings{}, map[*ir.Collective]*reduction{}, nil
	loop := p.statement(s, setting{})[0].stmt.(*ir.For)
	loop.Body = append(p.flags, loop.Body...)
	return loop
}

func (p *predicator) list(body []ir.Stmt, in setting) []guarded {
	var items []guarded
	for _, s := range body {
		items, in.at = append(items, p.statement(s, in)...), in.at.after(s)
	}
	for _, s := range body {
		if alloc, ok := s.(*ir.Alloc); ok {
			delete(p.tensors, alloc.Buffer)
		}
	}
	guardUpdates(items)
	return items
}

// guardUpdates gives the predicate of the last stores to the bindings ahead of them, from the first that reads a tensor
// which they update. A block that does not hold the result would otherwise read while the one that does writes.
func guardUpdates(items []guarded) {
	if len(items) == 0 {
		return
	}
	conds, updated := items[len(items)-1].conds, map[*ir.Buffer]bool{}
	for i, item := range slices.Backward(items) {
		let, binds := item.stmt.(*ir.Let)
		if shared := sharedPrefix(item.conds, conds); shared < len(item.conds) || shared < len(conds) && !binds {
			return
		}
		if store, ok := item.stmt.(*ir.Store); ok && store.To.Buffer.Memory == ir.Global {
			updated[store.To.Buffer] = true
		}
		if binds && let.Value.Any(func(e *ir.Expr) bool { return updated[e.Buffer] }) {
			for later := i; later < len(items); later++ {
				items[later].conds = conds
			}
		}
	}
}

func (p *predicator) statement(s ir.Stmt, in setting) []guarded {
	switch s := s.(type) {
	case *ir.Alloc, *ir.Free, *ir.Barrier, *ir.Fence:
		return []guarded{{stmt: s}}
	case *ir.Collective:
		return p.collective(s, in)
	}
	exprs := ownExprs(s)
	r := p.restrict(s, exprs, in)
	conds, tested := in.predicate(r)
	inside := setting{in.at, r, in.tested | tested, in.control | p.flow.varies(exprs...)}
	switch old := s.(type) {
	case *ir.Let:
		p.bindings[old.Var] = r
	case *ir.Store:
		conds = p.store(old, r, in)
	case *ir.AtomicAdd:
		p.written(old.To.Buffer, r)
	case *ir.If:
		branch := &ir.If{Cond: old.Cond}
		then, otherwise := inside, inside
		then.at, otherwise.at = in.at.given(old.Cond), in.at.given(not(old.Cond))
		p.either(func() { branch.Then = seal(p.list(old.Then, then)) }, func() { branch.Else = seal(p.list(old.Else, otherwise)) })
		s = branch
	case *ir.Block:
		s = &ir.Block{Producer: old.Producer, Body: seal(p.list(old.Body, inside))}
	case *ir.For:
		s = p.loop(old, inside)
	}
	return []guarded{{conds, s}}
}

func (p *predicator) loop(old *ir.For, inside setting) ir.Stmt {
	loop := *old
	if inside.at = inside.at.inside(old); loop.Kind.Parallel() {
		loop.Body = seal(p.list(old.Body, inside))
	} else {
		p.repeat(func() { loop.Body = seal(p.list(old.Body, inside)) })
	}
	return &loop
}

// store returns the predicate of s, whose operands have the restriction r.
func (p *predicator) store(s *ir.Store, r restriction, in setting) []*ir.Expr {
	// A later load of a tensor that is updated in place is of another element, which the store does not restrict.
	if !s.Exclusive || s.To.Buffer.Memory != ir.Global {
		p.written(s.To.Buffer, r)
	}
	if !isPrivate(s.To.Buffer) {
		repeated := threadAxes &^ (r.axes() | in.control | p.flow.varies(ownExprs(s)...))
		for a := range repeated.each {
			// An update is not a repeat: each thread adds its share.
			if in.spreads(a) && (s.Exclusive || !p.flow.dependsOn(s.Value, s.To.Buffer)) {
				r = r.union(restriction{{a, &reduction{}}})
			}
		}
	}
	conds, _ := in.predicate(r)
	return conds
}

func (p *predicator) written(b *ir.Buffer, r restriction) {
	if b.Memory == ir.Shared { // any thread of the block may read it, after a barrier
		r = r.without(threadAxes)
	}
	p.assign(b, 1, holding{restriction: r})
}

// spreads reports whether a loop around may have several iterations along a.
func (in setting) spreads(a ir.Axis) bool {
	loop := in.at.loopOn(a)
	return loop != nil && !loop.Extent.IsInt(1)
}

// predicate is the test for holding a value restricted by r, and the axes that it covers.
// With no loop on a thread axis the mask leaves only the first thread, so no test is needed.
func (in setting) predicate(r restriction) (conds []*ir.Expr, tested axes) {
	var terms []*ir.Expr
	for _, s := range r {
		var term *ir.Expr
		switch {
		case in.tested.has(s.axis):
			continue
		case !s.axis.IsThread():
			term = s.finished.At().Load()
		case in.spreads(s.axis):
			term = isZero(in.at.loopOn(s.axis).Var.Ref())
		default:
			continue
		}
		if tested |= only(s.axis); !atoms(terms).has(term) {
			terms = append(terms, term)
		}
	}
	return and(nil, ir.All(terms...)), tested
}

func (p *predicator) collective(c *ir.Collective, in setting) []guarded {
	r := p.restrict(c, ownExprs(c), in)
	over := p.spanned(c, in)
	var result holding
	if isBroadcast(c) {
		if across := over & r.axes() & blockAxes; across != 0 {
			p.refuse(describe(c), "the result of a grid reduction cannot be broadcast across blocks (%s) in one kernel", across)
		}
		r, result.broadcastOn, over = r.without(over), over, over&r.axes()
		result.restriction = r
	} else {
		if again := over & r.axes() & blockAxes; again != 0 {
			p.refuse(describe(c), "two grid reductions on %s cannot be in one kernel", again)
		}
		if result.reducedOn = over; over&blockAxes != 0 {
			over |= r.axes() & blockAxes // any block on such an axis may be the one that holds the operand
		}
		result.restriction = r.without(over).union(p.sources(c, over))
	}
	counts := map[*ir.Buffer]int{}
	for _, part := range c.Parts {
		counts[part.To.Buffer]++
	}
	for b, count := range counts {
		p.assign(b, count, result)
	}
	conds, _ := in.predicate(r)
	return p.exchange(c, over, conds, in)
}

// spanned is the set of axes that c runs over, but for those of a single iteration.
func (p *predicator) spanned(c *ir.Collective, in setting) axes {
	var over axes
	steps := in.at.chain()
	for _, v := range c.Over {
		i := slices.IndexFunc(steps, func(step *point) bool { return step.loop != nil && step.loop.Var == v && step.loop.Kind.Parallel() })
		if i < 0 {
			p.refuse(describe(c), "%s is not the variable of a parallel loop around it", v.Name)
		} else if a := steps[i].loop.Axis; in.spreads(a) {
			over |= only(a)
		}
	}
	return over
}

// sources is the restriction that the reduction c puts on its results.
func (p *predicator) sources(c *ir.Collective, over axes) restriction {
	cause := p.reductions[c]
	if cause == nil {
		cause = &reduction{name: c.Parts[0].To.Buffer.Name, order: len(p.reductions)}
		p.reductions[c] = cause
	}
	if over&blockAxes != 0 && cause.finished == nil {
		cause.finished = ir.NewBuffer(cause.name+"_finished", graph.Bool, ir.Private)
		p.flags = append(p.flags, &ir.Alloc{Buffer: cause.finished})
	}
	var r restriction
	for a := range over.each {
		r = append(r, source{a, cause})
	}
	return r
}

// exchange is c over the given axes, fed by the threads that meet conds.
func (p *predicator) exchange(c *ir.Collective, over axes, conds []*ir.Expr, in setting) []guarded {
	if over == 0 {
		var copies []guarded
		for _, part := range c.Parts {
			copies = append(copies, guarded{conds, &ir.Store{To: part.To, Value: part.Value}})
		}
		return copies
	}
	fed := &ir.Collective{}
	for a := range over.each {
		if loop := in.at.loopOn(a); loop != nil {
			fed.Over = append(fed.Over, loop.Var)
		} else {
			p.refuse(describe(c), "its operand is restricted on %s, but no loop around it has that axis", a)
		}
	}
	for _, part := range c.Parts {
		part.Value = choose(conds, part.Value, identity(part.Fold, part.Value.Type.Elem))
		fed.Parts = append(fed.Parts, part)
	}
	if over&blockAxes != 0 && !isBroadcast(c) {
		fed.Parts = append(fed.Parts, ir.Part{To: p.reductions[c].finished.At(), Value: ir.True, Fold: ir.Max})
	}
	return []guarded{{stmt: fed}}
}
