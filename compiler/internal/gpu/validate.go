package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

const warpSize = 32

// Validate refuses a nest that does not fit one box of blocks, each holding one
// box of threads. The refusal draws the path to the offending loop.
func Validate(m *ir.Module) (*ir.Module, error) {
	if err := validate(m.Body, nil); err != nil {
		return nil, err
	}
	return m, nil
}

// validate checks body inside path: the loops, live allocations and producers around it.
func validate(body, path []ir.Stmt) error {
	path = slices.Clone(path)
	for _, s := range body {
		var err error
		switch s := s.(type) {
		case *ir.Alloc:
			path = append(path, s)
		case *ir.Free:
			path = slices.DeleteFunc(path, func(outer ir.Stmt) bool {
				alloc, ok := outer.(*ir.Alloc)
				return ok && alloc.Buffer == s.Buffer
			})
		case *ir.For:
			if rule, offender := brokenRule(s, path); rule != "" {
				return refusalAt(rule, offender, append(path, s))
			}
			err = validate(s.Body, append(path, s))
		case *ir.If:
			if err = validate(s.Then, path); err == nil {
				err = validate(s.Else, path)
			}
		case *ir.Block:
			inside := path
			if s.Producer != "" {
				inside = append(path, s)
			}
			err = validate(s.Body, inside)
		case *ir.Launch:
			if slices.ContainsFunc(path, isKernel) {
				return refusalAt("a launch cannot start inside a kernel", s, append(path, s))
			}
			err = validate(s.Body, append(path, s))
		default:
			if readsOtherThreads(s) {
				return refusalAt("values may cross threads only through a collective", s, append(path, s))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readsOtherThreads reports whether s binds a value that only the expansion of a collective may.
func readsOtherThreads(s ir.Stmt) bool {
	add, atomic := s.(*ir.AtomicAdd)
	_, shuffle := s.(*ir.Shuffle)
	return shuffle || atomic && add.Old != nil
}

func refusalAt(rule string, offender ir.Stmt, path []ir.Stmt) error {
	refusal := &RefusalError{Rule: rule, Offender: describe(offender)}
	for _, s := range path {
		refusal.Path = append(refusal.Path, describe(s))
	}
	return refusal
}

// brokenRule returns the rule that loop breaks inside path, if any, and who is to blame.
func brokenRule(loop *ir.For, path []ir.Stmt) (rule string, offender ir.Stmt) {
	var around [len(loopKinds)]int
	var sinceBlock []ir.Stmt
	for i, s := range path {
		if outer, ok := s.(*ir.For); ok {
			around[outer.Kind]++
			if outer.Kind == ir.BlockLoop {
				sinceBlock = path[i+1:]
			}
		}
	}
	blocks, threads := around[ir.BlockLoop], around[ir.ThreadLoop]+around[ir.LaneLoop]
	switch isBlock := loop.Kind == ir.BlockLoop; {
	case !loop.Kind.Parallel():
	case isBlock && threads > 0:
		rule = "a block loop cannot be inside a thread or lane loop"
	case isBlock && blocks == 3:
		rule = "at most three block loops can nest"
	case isBlock && len(sinceBlock) > 0:
		return "only bindings and conditions can stand between two block loops", sinceBlock[0]
	case isBlock:
	case blocks == 0:
		rule = "a thread or lane loop needs a block loop around it"
	case around[ir.LaneLoop] > 0:
		rule = "a lane loop cannot hold a thread or lane loop"
	case threads == 3:
		rule = "at most three thread and lane loops can nest"
	case loop.Kind == ir.LaneLoop && !fitsWarp(loop.Extent):
		rule = "the extent of a lane loop must be a power of two up to 32"
	}
	return rule, loop
}

func fitsWarp(extent *ir.Expr) bool {
	n, ok := extent.ConstInt()
	return ok && n > 0 && warpSize%n == 0
}
