package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// guarded is a statement that runs only where all its conditions hold. The
// outermost condition comes first, and no statement changes the value of one.
type guarded struct {
	conds []*ir.Expr
	stmt  ir.Stmt
}

// seal turns items into statements. Neighbours share the conditions that they
// start with, and a binding leaves its guard as far as its users need it to:
//
//	[c] let v = X[i];  [c] A[i] = v;  [] B[i] = v
//
// becomes
//
//	let v = c ? X[i] : 0;  if c { A[i] = v };  B[i] = v
func seal(items []guarded) []ir.Stmt {
	if slices.ContainsFunc(items, func(item guarded) bool { return len(item.conds) > 0 }) {
		raisePrivateAllocs(items)
		freeBindings(items)
	}
	return nestGuards(items, 0)
}

// raisePrivateAllocs keeps the allocation of registers from cutting a guarded run in two.
func raisePrivateAllocs(items []guarded) {
	for i, item := range items {
		if alloc, ok := item.stmt.(*ir.Alloc); ok && isPrivate(alloc.Buffer) && len(item.conds) == 0 {
			for j := i; j > 0 && len(items[j-1].conds) > 0; j-- {
				items[j-1], items[j] = items[j], items[j-1]
			}
		}
	}
}

// freeBindings goes backwards, because a binding that leaves a guard takes those it uses with it.
func freeBindings(items []guarded) {
	lastUse := map[*ir.Var]int{}
	for i := len(items) - 1; i >= 0; i-- {
		item := items[i]
		if let, ok := item.stmt.(*ir.Let); ok {
			kept := len(item.conds)
			for _, later := range items[i : max(i, lastUse[let.Var])+1] {
				kept = min(kept, sharedPrefix(item.conds, later.conds))
			}
			items[i] = guarded{item.conds[:kept], &ir.Let{Var: let.Var, Value: readOnlyIf(item.conds[kept:], let.Value)}}
		}
		note := func(e *ir.Expr) bool {
			if e.Op == ir.Ref {
				lastUse[e.Var] = max(lastUse[e.Var], i)
			}
			return true
		}
		ir.WalkExprs([]ir.Stmt{item.stmt}, note)
		ir.All(item.conds...).Walk(note)
	}
}

func sharedPrefix(a, b []*ir.Expr) int {
	n := 0
	for n < len(a) && n < len(b) && ir.Equal(a[n], b[n]) {
		n++
	}
	return n
}

func nestGuards(items []guarded, depth int) []ir.Stmt {
	var out []ir.Stmt
	for len(items) > 0 {
		run := 1
		if first := items[0]; len(first.conds) == depth {
			out = append(out, first.stmt)
		} else {
			for run < len(items) && sharedPrefix(first.conds, items[run].conds) > depth {
				run++
			}
			out = append(out, &ir.If{Cond: first.conds[depth], Then: nestGuards(items[:run], depth+1)})
		}
		items = items[run:]
	}
	return out
}

// readOnlyIf is value where conds hold. Elsewhere it is anything, and touches no memory.
func readOnlyIf(conds []*ir.Expr, value *ir.Expr) *ir.Expr {
	if !value.ReadsMemory() {
		return value
	}
	return choose(conds, value, ir.Widen(ir.Number(value.Type.Elem, 0), value.Type.Lanes))
}

// choose is value where conds hold, and otherwise elsewhere.
func choose(conds []*ir.Expr, value, otherwise *ir.Expr) *ir.Expr {
	if cond := ir.All(conds...); !cond.IsInt(1) {
		return ir.Apply(ir.Select, cond, value, otherwise)
	}
	return value
}

// when is body under cond.
func when(cond *ir.Expr, body ...ir.Stmt) []ir.Stmt {
	if cond.IsInt(1) {
		return body
	}
	return []ir.Stmt{&ir.If{Cond: cond, Then: body}}
}

// and is conds followed by cond, unless that is true; conds itself is left alone.
func and(conds []*ir.Expr, cond *ir.Expr) []*ir.Expr {
	if cond.IsInt(1) {
		return conds
	}
	return append(slices.Clip(conds), cond)
}

func not(cond *ir.Expr) *ir.Expr { return ir.Apply(ir.Not, cond) }

func isZero(index *ir.Expr) *ir.Expr {
	if index.IsInt(0) {
		return ir.True
	}
	return ir.Apply(ir.Eq, index, ir.Int(0))
}
