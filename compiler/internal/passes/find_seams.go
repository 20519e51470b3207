package passes

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// seam is a place where loads start or stop. All lanes of a step lie before it while position < from, and after it once position >= to.
type seam struct {
	position                prove.Sum // it has no constant, and is the same all through the step
	from, to                int64
	inLanes                 bool // it may fall within a vector
	loadsBefore, loadsAfter bool
	strays                  bool // an idle load may point pages away from its tensor
}

func (s seam) allBefore() *ir.Expr { return ir.Apply(ir.Lt, s.position.Expr(), ir.Int(s.from)) }

func (s seam) allAfter() *ir.Expr { return ir.Apply(ir.Le, ir.Int(s.to), s.position.Expr()) }

// joined is s and a later seam at the same position as one.
func (s seam) joined(later seam) seam {
	return seam{
		s.position, s.from, max(s.to, later.to), s.inLanes || later.inLanes,
		s.loadsBefore || later.loadsBefore, s.loadsAfter || later.loadsAfter, s.strays || later.strays,
	}
}

// repays reports whether loads take turns at the seam, or some are idle for steps on end. A stencil's padding is neither.
func (s seam) repays(scope *prove.Scope) bool {
	const leastIdleShare = 128
	if scope.Holds(ir.All(ir.Apply(ir.Not, s.allBefore()), ir.Apply(ir.Not, s.allAfter()))) {
		return false
	}
	idlesPast := func(margin int64) bool {
		wider := s
		wider.from, wider.to = s.from-margin, s.to+margin
		return s.loadsBefore && !scope.Holds(ir.Apply(ir.Not, wider.allAfter())) || s.loadsAfter && !scope.Holds(ir.Apply(ir.Not, wider.allBefore()))
	}
	if s.loadsBefore && s.loadsAfter || s.inLanes && idlesPast(max(s.to-s.from, 32)) {
		return true
	}
	margin := int64(8)
	if reach := scope.Bounds(s.position.Expr()); reach.Within(1-prove.Unbounded, prove.Unbounded-1) {
		margin = (reach.Max - reach.Min) / leastIdleShare
	}
	return !s.inLanes && s.strays && idlesPast(margin)
}

// findSeams lists in order those of a step that repay a split. Neighbours that one step can span are one.
func findSeams(scope *prove.Scope, step ...ir.Stmt) (seams []seam) {
	f := &seamFinder{scope: scope, own: map[*ir.Var]*ir.For{}}
	ir.Walk(step, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.For:
			f.own[s.Var], f.scope = s, f.scope.Enter(s)
		case *ir.Let:
			f.own[s.Var], f.scope = nil, f.scope.Enter(s)
		case *ir.If:
			f.touchesIdly = f.touchesIdly || s.Cond.Any(f.isLane)
		case *ir.Prefetch:
			f.touchesIdly = true
		}
		return true
	})
	ir.WalkExprs(step, func(e *ir.Expr) bool {
		if e.Op == ir.Select {
			f.note(e.Args[0], e.Args[1])
			f.note(f.scope.Simplify(ir.Apply(ir.Not, e.Args[0])), e.Args[2])
		}
		return true
	})
	if f.spread {
		return nil
	}
	slices.SortStableFunc(f.found, func(a, b seam) int {
		return cmp.Or(ir.Compare(a.position.Expr(), b.position.Expr()), cmp.Compare(a.from, b.from))
	})
	for _, s := range f.found {
		if last := len(seams) - 1; last >= 0 && ir.Equal(seams[last].position.Expr(), s.position.Expr()) && s.from <= seams[last].to {
			seams[last] = seams[last].joined(s)
		} else {
			seams = append(seams, s)
		}
	}
	return slices.DeleteFunc(seams, func(s seam) bool { return !s.repays(scope) })
}

type seamFinder struct {
	scope       *prove.Scope        // within all the step's loops
	own         map[*ir.Var]*ir.For // the step's variables; a binding has no loop
	found       []seam
	spread      bool // its parts lie far apart, and so are better split one by one
	touchesIdly bool // by a prefetch, or under a mask
}

// note finds the seams of an arm that is chosen under condition.
func (f *seamFinder) note(condition, arm *ir.Expr) {
	const widestStep = 512
	if !arm.Any(isGlobalLoad) {
		return
	}
	strays := (f.touchesIdly || condition.Any(f.isLane)) && arm.Any(f.mayStray)
	for _, test := range ir.Conjuncts(condition) {
		if s, ok := f.seamOf(test); ok {
			s.strays = strays
			f.found, f.spread = append(f.found, s), f.spread || s.to-s.from > widestStep
		}
	}
}

func (f *seamFinder) isLane(e *ir.Expr) bool {
	return f.own[e.Var] != nil && f.own[e.Var].Kind == ir.Vector
}

func isGlobalLoad(e *ir.Expr) bool { return e.Op == ir.Load && e.Buffer.Memory == ir.Global }

// mayStray reports whether e is a load that, but for its guard, might lie two pages outside its tensor.
func (f *seamFinder) mayStray(e *ir.Expr) bool {
	const twoPages = 8192
	if !isGlobalLoad(e) || len(e.Args) != 1 || e.Args[0].ReadsMemory() {
		return false
	}
	slack := int64(twoPages / e.Buffer.Elem.Bytes())
	return !f.scope.Holds(ir.All(ir.Apply(ir.Le, ir.Int(-slack), e.Args[0]), ir.Apply(ir.Lt, e.Args[0], offset(e.Buffer.Len(), slack))))
}

func (f *seamFinder) seamOf(test *ir.Expr) (s seam, ok bool) {
	if test.Op != ir.Lt && test.Op != ir.Le || test.Args[0].Type != ir.IndexType || test.ReadsMemory() {
		return s, false
	}
	excess := prove.Linear(test.Args[0]).Plus(-1, prove.Linear(test.Args[1])) // the test holds where this is negative
	if test.Op == ir.Le {
		excess.Const--
	}
	s.from, s.to, s.loadsBefore = -excess.Const, -excess.Const, true
	for _, term := range excess.Terms {
		if !term.Atom.Any(func(e *ir.Expr) bool { _, own := f.own[e.Var]; return own }) {
			s.position.Terms = append(s.position.Terms, term)
			continue
		}
		loop := f.own[term.Atom.Var]
		if loop == nil {
			return s, false
		}
		reach := term.Coeff * (loop.Extent.Int - 1)
		s.from, s.to, s.inLanes = s.from-max(reach, 0), s.to-min(reach, 0), s.inLanes || loop.Kind == ir.Vector
	}
	if len(s.position.Terms) > 0 && s.position.Terms[len(s.position.Terms)-1].Coeff < 0 { // a test and its opposite then have one position
		s = seam{position: prove.Sum{}.Plus(-1, s.position), from: 1 - s.to, to: 1 - s.from, inLanes: s.inLanes, loadsAfter: true}
	}
	return s, len(s.position.Terms) > 0
}
