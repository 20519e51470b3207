package prove

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// recent holds the latest answers to one kind of question. Every proof about nested divisions and clamps asks about the inner ones
// again, so its cost would multiply with each level. Scopes never change, so an answer stays right; goroutines may share it.
type recent[T any] [2048]atomic.Pointer[answer[T]]

type answer[T any] struct {
	scope Scope
	about *ir.Expr
	value T
}

var (
	recentIntervals recent[Interval]
	recentSums      recent[Sum]
	slotSeed        = maphash.MakeSeed()
)

// recall is work(s, e), which must depend on nothing else.
func (r *recent[T]) recall(s *Scope, e *ir.Expr, work func(*Scope, *ir.Expr) T) T {
	var scope Scope
	if s != nil {
		scope = *s
	}
	slot := &r[(maphash.Comparable(slotSeed, scope)^e.Hash())%uint64(len(r))]
	if a := slot.Load(); a != nil && a.scope == scope && ir.Equal(a.about, e) {
		return a.value
	}
	a := &answer[T]{scope: scope, about: e}
	a.value = work(&a.scope, e)
	slot.Store(a)
	return a.value
}
