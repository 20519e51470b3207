package ir

// WalkShared is Walk for expressions that share subexpressions heavily: it
// visits each node of roots once, operands first.
func WalkShared(visit func(*Expr), roots ...*Expr) {
	seen := map[*Expr]bool{nil: true}
	var walk func(*Expr)
	walk = func(e *Expr) {
		if seen[e] {
			return
		}
		seen[e] = true
		for _, arg := range e.Args {
			walk(arg)
		}
		walk(e.Mask)
		visit(e)
	}
	for _, root := range roots {
		walk(root)
	}
}

// RewriteShared returns a function like Expr.Rewrite that calls f once for each
// node, over all its calls, and so keeps what is shared shared.
func RewriteShared(f func(*Expr) *Expr) func(*Expr) *Expr {
	done := map[*Expr]*Expr{}
	var rewrite func(*Expr) *Expr
	rewrite = func(e *Expr) *Expr {
		next, ok := done[e]
		if !ok {
			next = f(e.MapArgs(rewrite))
			done[e] = next
		}
		return next
	}
	return rewrite
}

// LargerThan reports whether e, written out as a tree, has more than limit nodes. It looks at no more than that.
func (e *Expr) LargerThan(limit int) bool {
	return e.Any(func(*Expr) bool {
		limit--
		return limit < 0
	})
}
