// Package registerize turns repeated accesses to one element into accesses to a local scalar.
//
//	Y[i] = 1                     register y_0: f32
//	for k<6 {                    y_0 = 1
//	  Y[i] = Y[i] * X[k]    =>   for k<6 { y_0 = y_0 * X[k] }
//	}                            Y[i] = y_0
//
// An element is a buffer, a width and indices in normal form. A group is a stretch of one
// statement list over which an element can stay out of memory: nothing else in it may
// touch the element while either side stores, and its indices keep their meaning. A guard
// may be all that keeps an index in range, so a group must have one access that is sure
// to run; that access reveals the guarded ones. Lists are searched from the outside in,
// so each element settles in the outermost scope where it is visible.
//
// The pass changes no buffer's final bits, touches no element that the original would not,
// and reads none that may be uninitialised. It expects one thread's program, with atomics
// and barriers in place, and finds most after unrolling and vectorization,
// when a tile's indices are constants.
package registerize

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtext"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Run replaces every candidate of m.
func Run(m *ir.Module) (*ir.Module, error) {
	a, err := Analyze(m)
	if err != nil {
		return nil, err
	}
	return a.Apply(a.Candidates), nil
}

// Many is the count of accesses in a loop whose number of trips is unknown.
const Many = math.MaxInt32

// Candidate is a group of accesses that is worth a scalar.
type Candidate struct {
	Element ir.Access
	// Scope is the loop, condition or launch whose body holds the scalar; nil at the top of a plain nest.
	Scope ir.Stmt
	// Loads and Stores count each access by the trips of the loops that it is lifted out of.
	Loads, Stores int64

	group *group
}

func (c *Candidate) String() string {
	count := func(n int64) string {
		if n == Many {
			return "many"
		}
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s %s: loads %s, stores %s", irtext.PrintExpr(c.Element.Load()), describe(c.Scope), count(c.Loads), count(c.Stores))
}

func describe(scope ir.Stmt) string {
	switch s := scope.(type) {
	case *ir.For:
		return "in loop " + s.Var.Name
	case *ir.If:
		return "under if " + irtext.PrintExpr(s.Cond)
	case *ir.Launch:
		return "in launch " + s.Name
	}
	return "at the top"
}

// Analysis is what could be replaced in one module.
type Analysis struct {
	Candidates []*Candidate // in order of first access

	module  *ir.Module
	kernels []*kernel
}

// Analyze looks at the body of each launch of m, or at all of m if it has none.
func Analyze(m *ir.Module) (*Analysis, error) {
	if err := refuseParallelLoops(m.Body); err != nil {
		return nil, err
	}
	a := &Analysis{module: m}
	a.findLaunches(m.Body, nil)
	if len(a.kernels) == 0 {
		a.kernels = []*kernel{survey(m.Params, nil, m.Body, nil)}
	}
	for _, k := range a.kernels {
		for _, g := range findGroups(k) {
			a.Candidates = append(a.Candidates, &Candidate{g.spelling(), g.scope(), g.loads, g.stores, g})
		}
	}
	return a, nil
}

func refuseParallelLoops(body []ir.Stmt) (err error) {
	ir.Walk(body, func(s ir.Stmt) bool {
		if loop, ok := s.(*ir.For); ok && loop.Kind.Parallel() && err == nil {
			err = fmt.Errorf("registerize: loop %s is still parallel; the pass needs one thread's program, so run it after launches are made", loop.Var.Name)
		}
		return err == nil
	})
	return err
}

func (a *Analysis) findLaunches(body []ir.Stmt, scope *prove.Scope) {
	for _, s := range body {
		inner := scope.Enter(s)
		switch s := s.(type) {
		case *ir.Launch:
			a.kernels = append(a.kernels, survey(a.module.Params, s, s.Body, inner))
		case *ir.For:
			a.findLaunches(s.Body, inner)
		case *ir.If:
			a.findLaunches(s.Then, inner)
			a.findLaunches(s.Else, inner)
		case *ir.Block:
			a.findLaunches(s.Body, inner)
		default:
			scope = inner
		}
	}
}

// Apply returns the module with the chosen candidates replaced. Any subset of a's is right.
func (a *Analysis) Apply(chosen []*Candidate) *ir.Module {
	if len(chosen) == 0 {
		return a.module
	}
	wanted := map[*Candidate]bool{}
	for _, c := range chosen {
		wanted[c] = true
	}
	r := newRewriter(slices.DeleteFunc(slices.Clone(a.Candidates), func(c *Candidate) bool { return !wanted[c] }))
	m := *a.module
	if a.kernels[0].launch == nil {
		m.Body = r.kernel(a.kernels[0])
		return &m
	}
	remaining := a.kernels
	m.Body = ir.Rewrite(m.Body, func(s ir.Stmt) []ir.Stmt {
		if launch, ok := s.(*ir.Launch); ok { // a copy that Rewrite made
			launch.Body, remaining = r.kernel(remaining[0]), remaining[1:]
		}
		return []ir.Stmt{s}
	})
	return &m
}
