package ir

// Walk calls visit on e and, while it returns true, on the operands.
func (e *Expr) Walk(visit func(*Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
	e.Mask.Walk(visit)
}

// Any reports whether some node of e matches.
func (e *Expr) Any(match func(*Expr) bool) bool {
	if e == nil {
		return false
	}
	if match(e) {
		return true
	}
	for _, arg := range e.Args {
		if arg.Any(match) {
			return true
		}
	}
	return e.Mask.Any(match)
}

// Uses reports whether e reads v.
func (e *Expr) Uses(v *Var) bool { return e.Any(func(n *Expr) bool { return n.Var == v }) }

// ReadsMemory reports whether e contains a load.
func (e *Expr) ReadsMemory() bool { return e.Any(func(n *Expr) bool { return n.Op == Load }) }

// Walk calls visit on each statement and, while it returns true, on those inside it.
func Walk(body []Stmt, visit func(Stmt) bool) {
	for _, s := range body {
		if !visit(s) {
			continue
		}
		switch s := s.(type) {
		case *For:
			Walk(s.Body, visit)
		case *If:
			Walk(s.Then, visit)
			Walk(s.Else, visit)
		case *Block:
			Walk(s.Body, visit)
		case *Launch:
			Walk(s.Body, visit)
		}
	}
}

// Exprs calls visit on the expressions that s itself evaluates, not those of statements inside it.
func Exprs(s Stmt, visit func(*Expr)) {
	each := func(list ...*Expr) {
		for _, e := range list {
			if e != nil {
				visit(e)
			}
		}
	}
	access := func(a Access, value *Expr) {
		each(a.Index...)
		each(a.Mask, value)
	}
	switch s := s.(type) {
	case *For:
		each(s.Start, s.Extent)
	case *If:
		each(s.Cond)
	case *Let:
		each(s.Value)
	case *Alloc:
		each(s.Buffer.Shape...)
	case *Store:
		access(s.To, s.Value)
	case *AtomicAdd:
		access(s.To, s.Value)
	case *Shuffle:
		each(s.Value)
	case *Collective:
		for _, part := range s.Parts {
			access(part.To, part.Value)
		}
	case *Prefetch:
		access(s.From, nil)
	case *Intrinsic:
		for _, a := range s.Operands {
			access(a, nil)
		}
	case *Call:
		each(s.Args...)
	case *Launch:
		each(s.Grid[:]...)
		each(s.Block[:]...)
	}
}

// WalkExprs calls Expr.Walk on every expression in body, at any depth.
func WalkExprs(body []Stmt, visit func(*Expr) bool) {
	Walk(body, func(s Stmt) bool {
		Exprs(s, func(e *Expr) { e.Walk(visit) })
		return true
	})
}

// Written is the set of buffers that body may write.
func Written(body []Stmt) map[*Buffer]bool {
	written := map[*Buffer]bool{}
	Walk(body, func(s Stmt) bool {
		switch s := s.(type) {
		case *Store:
			written[s.To.Buffer] = true
		case *AtomicAdd:
			written[s.To.Buffer] = true
		case *Collective:
			for _, part := range s.Parts {
				written[part.To.Buffer] = true
			}
		case *Intrinsic:
			if len(s.Operands) > 0 {
				written[s.Operands[0].Buffer] = true
			}
		case *Call:
			for _, b := range s.Buffers {
				written[b] = true
			}
		}
		return true
	})
	return written
}

// Arguments lists what l uses but does not define, in the order that m declares it:
// parameters, then temporaries and host variables. It is the kernel's signature.
func (m *Module) Arguments(l *Launch) []Param {
	used := map[Param]bool{}
	for b := range Written(l.Body) {
		used[Param{Buffer: b}] = true
	}
	for b := range IntrinsicOperands(l.Body) {
		used[Param{Buffer: b}] = true
	}
	note := func(e *Expr) bool {
		used[Param{Buffer: e.Buffer, Var: e.Var}] = true
		return true
	}
	WalkExprs(l.Body, note)
	var arguments []Param
	declare := func(p Param) {
		if used[p] {
			arguments = append(arguments, p)
		}
	}
	for _, p := range m.Params {
		declare(p)
	}
	Walk(m.Body, func(s Stmt) bool {
		switch s := s.(type) {
		case *Alloc:
			declare(Param{Buffer: s.Buffer})
		case *For:
			declare(Param{Var: s.Var})
		case *Let:
			declare(Param{Var: s.Var})
		case *Launch:
			return false
		}
		return true
	})
	return arguments
}

// Launches lists the kernels of m in program order.
func (m *Module) Launches() []*Launch {
	var launches []*Launch
	Walk(m.Body, func(s Stmt) bool {
		l, ok := s.(*Launch)
		if ok {
			launches = append(launches, l)
		}
		return !ok
	})
	return launches
}
