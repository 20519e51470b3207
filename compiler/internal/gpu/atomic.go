package gpu

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Atomics turns Y[e] = Y[e] + v into an atomic add where two threads may have the
// same e, and refuses any other update that they may share. It takes the word of a
// store marked Exclusive. It assumes launches whose collectives are not yet spelled out.
func Atomics(m *ir.Module) (*ir.Module, error) {
	var v verdict
	return v.result(m, mapKernels(m, func(l *ir.Launch) []ir.Stmt {
		if !contains(isOpenWrite, l) {
			return l.Body
		}
		a := atomizer{&v, newCollider(l), map[*ir.Buffer]bool{}}
		body := mapAt(l.Body, nil, a.statement)
		a.checkZeroing(body)
		return body
	}))
}

// isOpenWrite reports whether s writes memory that other threads may write too.
func isOpenWrite(s ir.Stmt) bool {
	to, ok := target(s)
	store, plain := s.(*ir.Store)
	return ok && !isPrivate(to.Buffer) && (!plain || !store.Exclusive)
}

type atomizer struct {
	*verdict
	*collider
	sums map[*ir.Buffer]bool // the global targets of atomic adds
}

func (a atomizer) statement(s ir.Stmt, at *point) ir.Stmt {
	if store, ok := s.(*ir.Store); ok && isOpenWrite(s) && a.flow.dependsOn(store.Value, store.To.Buffer) {
		sharers := allAxes
		if store.To.Buffer.Memory == ir.Shared {
			sharers = threadAxes
		}
		if write := (site{Access: store.To, at: at}); a.mayCollide(write, write, nil, sharers) {
			s = a.atomic(store)
		}
	}
	if add, ok := s.(*ir.AtomicAdd); ok && add.To.Buffer.Memory == ir.Global {
		a.sums[add.To.Buffer] = true
	}
	return s
}

func (a atomizer) atomic(s *ir.Store) ir.Stmt {
	b := s.To.Buffer
	v := addend(s.Value, s.To.Load())
	switch {
	case v == nil || a.flow.dependsOn(v, b):
		a.refuse(describe(s), "several threads may update one element, which only a sum of the form %s[e] = %[1]s[e] + v allows", b.Name)
	case b.Elem.Bytes() < 4 || b.Elem == graph.Index:
		a.refuse(describe(s), "several threads may add to one element, and %s has no atomic add", b.Elem)
	default:
		return &ir.AtomicAdd{To: s.To, Value: v}
	}
	return s
}

// addend is the v for which sum is old + v, up to the order of additions, or nil.
func addend(sum, old *ir.Expr) *ir.Expr {
	if sum.Op != ir.Add && sum.Op != ir.Sub {
		return nil
	}
	left, right := sum.Args[0], sum.Args[1]
	if sum.Op == ir.Sub {
		right = ir.Apply(ir.Neg, right)
	}
	for _, pair := range [][2]*ir.Expr{{left, right}, {right, left}} {
		if ir.Equal(pair[0], old) {
			return pair[1]
		}
		if v := addend(pair[0], old); v != nil {
			return ir.Apply(ir.Add, v, pair[1])
		}
	}
	return nil
}

// checkZeroing refuses a plain access to a sum that another block adds to: no barrier can order the two.
func (a atomizer) checkZeroing(body []ir.Stmt) {
	sites := allSites(body, a.sums)
	for _, add := range sites {
		for _, other := range sites {
			if add.effect == adds && other.effect != adds && add.Buffer == other.Buffer && a.mayCollide(add, other, nil, blockAxes) {
				a.refuse("buffer "+add.Buffer.Name, "several blocks add to it, so it must be zeroed by an earlier launch and read by a later one")
			}
		}
	}
}
