package ir

import "slices"

// MapArgs is e with f applied to each operand; e itself if none changes.
func (e *Expr) MapArgs(f func(*Expr) *Expr) *Expr {
	args, changed := mapList(e.Args, f)
	mask := mapOptional(e.Mask, f)
	if !changed && mask == e.Mask {
		return e
	}
	copied := *e
	copied.Args, copied.Mask = args, mask
	return New(copied)
}

// Rewrite applies f to every node of e, operands first.
func (e *Expr) Rewrite(f func(*Expr) *Expr) *Expr {
	var rewrite func(*Expr) *Expr
	rewrite = func(n *Expr) *Expr { return f(n.MapArgs(rewrite)) }
	return rewrite(e)
}

// Substitute replaces variables by values of the same type.
func (e *Expr) Substitute(values map[*Var]*Expr) *Expr {
	return e.Rewrite(func(n *Expr) *Expr {
		if n.Op == Ref {
			if value, ok := values[n.Var]; ok {
				return value
			}
		}
		return n
	})
}

func mapList(list []*Expr, f func(*Expr) *Expr) (mapped []*Expr, changed bool) {
	mapped = list
	for i, e := range list {
		if next := f(e); next != e {
			if !changed {
				mapped, changed = slices.Clone(list), true
			}
			mapped[i] = next
		}
	}
	return mapped, changed
}

func mapOptional(e *Expr, f func(*Expr) *Expr) *Expr {
	if e == nil {
		return nil
	}
	return f(e)
}

// Map is a with f applied to its indices and mask.
func (a Access) Map(f func(*Expr) *Expr) Access {
	a.Index, _ = mapList(a.Index, f)
	a.Mask = mapOptional(a.Mask, f)
	return a
}

// MapExprs is s with f applied to the expressions that Exprs lists, but for a buffer's shape.
func MapExprs(s Stmt, f func(*Expr) *Expr) Stmt {
	switch s := s.(type) {
	case *For:
		c := *s
		c.Start, c.Extent = f(s.Start), f(s.Extent)
		return &c
	case *If:
		return &If{f(s.Cond), s.Then, s.Else}
	case *Let:
		return &Let{s.Var, f(s.Value)}
	case *Store:
		c := *s
		c.To, c.Value = s.To.Map(f), f(s.Value)
		return &c
	case *AtomicAdd:
		return &AtomicAdd{s.To.Map(f), f(s.Value), s.Old}
	case *Shuffle:
		return &Shuffle{s.Var, f(s.Value), s.Xor}
	case *Collective:
		c := &Collective{Over: s.Over}
		for _, part := range s.Parts {
			c.Parts = append(c.Parts, Part{part.To.Map(f), f(part.Value), part.Fold})
		}
		return c
	case *Prefetch:
		return &Prefetch{s.From.Map(f), s.Far}
	case *Intrinsic:
		return s.mapOperands(func(a Access) Access { return a.Map(f) })
	case *Call:
		args, _ := mapList(s.Args, f)
		return &Call{s.Name, s.Buffers, args}
	case *Launch:
		c := *s
		for i := range 3 {
			c.Grid[i], c.Block[i] = f(s.Grid[i]), f(s.Block[i])
		}
		return &c
	}
	return s
}

// MapBodies is s with f applied to the statement lists directly inside it.
func MapBodies(s Stmt, f func([]Stmt) []Stmt) Stmt {
	switch s := s.(type) {
	case *For:
		c := *s
		c.Body = f(s.Body)
		return &c
	case *If:
		return &If{s.Cond, f(s.Then), f(s.Else)}
	case *Block:
		return &Block{s.Producer, f(s.Body)}
	case *Launch:
		c := *s
		c.Body = f(s.Body)
		return &c
	}
	return s
}

// Rewrite replaces every statement of body by f of it, inner statements first.
func Rewrite(body []Stmt, f func(Stmt) []Stmt) []Stmt {
	var out []Stmt
	for _, s := range body {
		out = append(out, f(MapBodies(s, func(inner []Stmt) []Stmt { return Rewrite(inner, f) }))...)
	}
	return out
}

// RewriteExprs applies f to each whole expression of body, at any depth.
func RewriteExprs(body []Stmt, f func(*Expr) *Expr) []Stmt {
	return Rewrite(body, func(s Stmt) []Stmt { return []Stmt{MapExprs(s, f)} })
}

// Substitute replaces variables throughout body.
func Substitute(body []Stmt, values map[*Var]*Expr) []Stmt {
	return RewriteExprs(body, func(e *Expr) *Expr { return e.Substitute(values) })
}

// RewriteAccesses applies f to every access of body, whether it reads or writes.
func RewriteAccesses(body []Stmt, f func(Access) Access) []Stmt {
	load := func(e *Expr) *Expr {
		if e.Op == Load {
			return f(e.Access()).Load()
		}
		return e
	}
	return Rewrite(body, func(s Stmt) []Stmt {
		s = MapExprs(s, func(e *Expr) *Expr { return e.Rewrite(load) })
		switch s := s.(type) { // MapExprs made a copy of each of these
		case *Store:
			s.To = f(s.To)
		case *AtomicAdd:
			s.To = f(s.To)
		case *Prefetch:
			s.From = f(s.From)
		case *Intrinsic:
			*s = *s.mapOperands(f)
		case *Collective:
			for i := range s.Parts {
				s.Parts[i].To = f(s.Parts[i].To)
			}
		}
		return []Stmt{s}
	})
}
