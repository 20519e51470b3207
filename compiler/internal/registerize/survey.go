package registerize

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// kernel is one thread's program with its statements and accesses numbered in order.
type kernel struct {
	launch *ir.Launch // nil for a plain nest
	root   *node
	sites  []*site
}

// node is a statement. It and those inside it have the numbers from at up to end.
type node struct {
	stmt     ir.Stmt
	parent   *node
	lists    [][]*node
	at, end  int
	from, to int  // its sites in kernel.sites, its own first
	syncs    bool // it has a point where threads see each other's stores

	// Loops alone have these.
	trips     int64
	maySkip   bool
	outerLoop *node
}

func (n *node) contains(other *node) bool { return n.at <= other.at && other.at < n.end }

// reaches reports whether what n defines can be named just before and after other.
func (n *node) reaches(other *node) bool {
	return n.parent == nil || n.at < other.at && n.parent.contains(other)
}

func later(a, b *node) *node {
	if b != nil && b.at > a.at {
		return b
	}
	return a
}

// site is one access in the text.
type site struct {
	access  ir.Access
	element *element
	number  int
	nested  []*site // the loads in its indices
	writes  bool
	raw     bool      // its bytes are wanted, and a variable would hold numbers
	store   *ir.Store // if it is the target of a plain store
	origin  *node     // the last definition that its spelling needs
	hider   int       // the number of the innermost statement that may skip it
	loop    *node     // the innermost loop around it
	claimed bool
}

// inSelectArm hides a site from every statement.
const inSelectArm = math.MaxInt

// place is what is known where a statement stands.
type place struct {
	// Indices are compared without the conditions around them, so that a guard does not change their form.
	ranges, facts *prove.Scope
	hider         int
	loop          *node
}

func (p place) enter(s ir.Stmt) place {
	if p.facts == p.ranges {
		p.ranges = p.ranges.Enter(s)
		p.facts = p.ranges
	} else {
		p.ranges, p.facts = p.ranges.Enter(s), p.facts.Enter(s)
	}
	return p
}

type surveyor struct {
	*kernel
	table        *table
	defined      map[ir.Param]*node
	count        int
	usesHardware bool
}

func survey(params []ir.Param, launch *ir.Launch, body []ir.Stmt, scope *prove.Scope) *kernel {
	s := &surveyor{kernel: &kernel{launch: launch, root: &node{}}, table: newTable(), defined: map[ir.Param]*node{}, count: 1}
	if launch != nil {
		s.root.stmt = launch
	} else {
		ir.WalkExprs(body, func(e *ir.Expr) bool {
			s.usesHardware = s.usesHardware || e.Var != nil && e.Var.Axis != ir.NoAxis
			return !s.usesHardware
		})
	}
	s.list(s.root, body, place{ranges: scope, facts: scope})
	s.root.end = s.count
	for _, m := range s.table.memories {
		m.temporary = !m.buffer.Zeroed && !slices.Contains(params, ir.Param{Buffer: m.buffer})
		m.findRivals()
	}
	s.classifyMemories()
	return s.kernel
}

func (s *surveyor) list(parent *node, body []ir.Stmt, p place) {
	nodes := make([]*node, len(body))
	for i, stmt := range body {
		n := &node{stmt: stmt, parent: parent, at: s.count, from: len(s.sites)}
		s.count++
		ir.Exprs(stmt, func(e *ir.Expr) { s.expr(e, p) })
		s.effects(n, p)
		s.inside(n, p)
		n.end, n.to = s.count, len(s.sites)
		nodes[i], parent.syncs = n, parent.syncs || n.syncs
		if _, isLoop := stmt.(*ir.For); !isLoop {
			p = p.enter(stmt)
		}
	}
	parent.lists = append(parent.lists, nodes)
}

// effects notes what n defines, writes and waits for.
func (s *surveyor) effects(n *node, p place) {
	switch stmt := n.stmt.(type) {
	case *ir.For:
		s.defined[ir.Param{Var: stmt.Var}] = n
	case *ir.Let:
		s.defined[ir.Param{Var: stmt.Var}] = n
	case *ir.Alloc:
		s.defined[ir.Param{Buffer: stmt.Buffer}] = n
	case *ir.Store:
		s.add(&site{access: stmt.To, writes: true, store: stmt, nested: s.sites[n.from:][:countLoads(stmt.To.Index)]}, p)
	case *ir.AtomicAdd:
		s.add(&site{access: stmt.To, writes: true}, p)
		if stmt.Old != nil {
			s.defined[ir.Param{Var: stmt.Old}] = n
		}
	case *ir.Intrinsic: // it needs its operands in memory, and a copy lands at some later wait
		n.syncs = true
		for _, a := range stmt.Operands {
			s.add(&site{access: ir.Access{Buffer: a.Buffer}, writes: true}, p)
		}
	case *ir.Call:
		for _, b := range stmt.Buffers {
			s.add(&site{access: ir.Access{Buffer: b}, writes: true}, p)
		}
	case *ir.Collective:
		n.syncs = true
		for _, part := range stmt.Parts {
			s.add(&site{access: part.To, writes: true}, p)
		}
	case *ir.Shuffle:
		n.syncs, s.defined[ir.Param{Var: stmt.Var}] = true, n
	case *ir.Barrier, *ir.Fence:
		n.syncs = true
	}
}

func countLoads(list []*ir.Expr) (count int) {
	for _, e := range list {
		e.Walk(func(n *ir.Expr) bool {
			if n.Op == ir.Load {
				count++
			}
			return true
		})
	}
	return count
}

func (s *surveyor) inside(n *node, p place) {
	switch stmt := n.stmt.(type) {
	case *ir.Block:
		s.list(n, stmt.Body, p)
	case *ir.If:
		then := place{p.ranges, p.facts.Assume(stmt.Cond), n.at, p.loop}
		otherwise := place{p.ranges, p.facts.Assume(ir.Apply(ir.Not, stmt.Cond)), n.at, p.loop}
		s.list(n, stmt.Then, then)
		s.list(n, stmt.Else, otherwise)
	case *ir.For:
		bounds := p.facts.Bounds(stmt.Extent)
		n.trips, n.outerLoop = Many, p.loop
		if bounds.Min == bounds.Max || bounds.Max <= 1 {
			n.trips = min(max(bounds.Max, 0), Many)
		}
		if n.maySkip = bounds.Min < 1 && !p.facts.Holds(tripTest(stmt)); n.maySkip {
			p.hider = n.at
		}
		p.loop = n
		s.list(n, stmt.Body, p.enter(stmt))
	}
}

func tripTest(loop *ir.For) *ir.Expr { return ir.Apply(ir.Lt, ir.Int(0), loop.Extent) }

// expr adds the loads of e, operands first. The rewriter meets them in the same order.
func (s *surveyor) expr(e *ir.Expr, p place) {
	from, raw := len(s.sites), e.Op == ir.Words
	if raw {
		e = e.Args[0]
	}
	for i, arg := range e.Args {
		if e.Op == ir.Select && i > 0 && e.Args[0].Type.Lanes == 1 {
			s.expr(arg, place{p.ranges, p.facts, inSelectArm, p.loop})
		} else {
			s.expr(arg, p)
		}
	}
	if e.Op != ir.Load {
		return
	}
	nested := s.sites[from:]
	if e.Mask != nil {
		s.expr(e.Mask, p)
	}
	s.add(&site{access: e.Access(), nested: nested, raw: raw}, p)
}

func (s *surveyor) add(at *site, p place) {
	at.number, at.hider, at.loop = len(s.sites), p.hider, p.loop
	allocated := later(s.root, s.defined[ir.Param{Buffer: at.access.Buffer}])
	at.origin = s.origin(allocated, at.access.Index...)
	key := keyOf(at, p.ranges)
	key.origin = allocated
	for _, index := range key.index {
		for _, term := range index.Terms {
			key.origin = s.origin(key.origin, term.Atom)
		}
	}
	at.element = s.table.element(key, at.writes)
	s.sites = append(s.sites, at)
}

// origin is the last of last and the definitions that list uses.
func (s *surveyor) origin(last *node, list ...*ir.Expr) *node {
	for _, e := range list {
		e.Walk(func(n *ir.Expr) bool {
			if n.Var != nil || n.Buffer != nil {
				last = later(last, s.defined[ir.Param{Buffer: n.Buffer, Var: n.Var}])
			}
			return true
		})
	}
	return last
}
