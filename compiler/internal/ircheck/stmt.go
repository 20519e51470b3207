package ircheck

import (
	"errors"
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

func (c *checker) stmt(s ir.Stmt) error {
	switch s := s.(type) {
	case *ir.For:
		return first(c.loopHead(s), c.list(s.Body, s.Var))
	case *ir.If:
		return first(c.typed(s.Cond, ir.BoolType, "the condition"), c.list(s.Then), c.list(s.Else))
	case *ir.Block:
		return c.list(s.Body)
	case *ir.Let:
		return c.bind(s.Var, s.Value)
	case *ir.Alloc:
		return c.alloc(s)
	case *ir.Free:
		return c.free(s.Buffer)
	case *ir.Store:
		return c.assign(s.To, s.Value)
	case *ir.AtomicAdd:
		return c.atomic(s)
	case *ir.Shuffle:
		return first(require(s.Xor > 0 && s.Xor < 32, "a shuffle's XOR is 1 to 31, not %d", s.Xor), c.bind(s.Var, s.Value))
	case *ir.Collective:
		return c.collective(s)
	case *ir.Prefetch:
		return c.access(s.From)
	case *ir.Intrinsic:
		return c.intrinsic(s)
	case *ir.Call:
		return c.call(s)
	case *ir.Launch:
		return c.launch(s)
	case *ir.Barrier, *ir.Fence:
		return nil
	}
	return errors.New("a statement is missing")
}

func (c *checker) loopHead(s *ir.For) error {
	axisFits := s.Axis == ir.NoAxis || s.Kind.Parallel() && s.Axis.IsThread() == (s.Kind != ir.BlockLoop)
	return first(
		require(s.Var != nil && s.Var.Type == ir.IndexType, "a loop needs a variable of type index"),
		require(s.Kind <= ir.LaneLoop, "there is no loop kind %d", s.Kind),
		require(axisFits, "this kind of loop cannot run along %s", s.Axis),
		c.typed(s.Start, ir.IndexType, "the start"),
		c.typed(s.Extent, ir.IndexType, "the extent"))
}

func (c *checker) bind(v *ir.Var, value *ir.Expr) error {
	if v == nil {
		return errors.New("the variable is missing")
	}
	return first(c.typed(value, v.Type, "the value"), c.define(ir.Param{Var: v}))
}

func (c *checker) buffer(b *ir.Buffer) error {
	for _, extent := range b.Shape {
		if err := c.typed(extent, ir.IndexType, "an extent of "+b.Name); err != nil {
			return err
		}
		if n, ok := extent.ConstInt(); ok && n < 0 {
			return fmt.Errorf("%s has the negative extent %d", b.Name, n)
		}
	}
	return first(
		validType(ir.Type{Elem: b.Elem.Computed(), Lanes: b.Lanes}),
		require(b.Memory <= ir.Register, "there is no memory %d", b.Memory),
		require(b.Memory != ir.Register || len(b.Shape) == 0, "the register %s has a shape", b.Name),
		require(b.Memory == ir.Register || b.Lanes == 1, "%s has lanes but is no register", b.Name),
		require(b.Memory == ir.Global || !b.Zeroed && !b.Volatile, "%s is zeroed or volatile but not global", b.Name))
}

func (c *checker) alloc(s *ir.Alloc) error {
	b := s.Buffer
	if b == nil {
		return errors.New("the buffer is missing")
	}
	if err := c.buffer(b); err != nil {
		return err
	}
	return first(
		require(s.Offset == 0 || b.Memory == ir.Shared, "%s has an offset but is not shared", b.Name),
		require(s.Offset >= 0 && s.Offset%int64(b.Elem.Bytes()) == 0, "the offset %d does not align %s", s.Offset, b.Name),
		c.define(ir.Param{Buffer: b}))
}

// free insists on the allocation's own list, where it runs exactly once for each allocation.
func (c *checker) free(b *ir.Buffer) error {
	p := ir.Param{Buffer: b}
	if err := c.use(p); err != nil {
		return err
	}
	c.names[p] = freed
	return require(slices.Contains(c.defined[c.listFrom:], p), "%s is freed outside the list that allocates it", b.Name)
}

func (c *checker) assign(to ir.Access, value *ir.Expr) error {
	if err := c.access(to); err != nil {
		return err
	}
	return c.typed(value, ir.Type{Elem: to.Buffer.Elem.Computed(), Lanes: to.Lanes}, "the value")
}

func (c *checker) atomic(s *ir.AtomicAdd) error {
	if err := c.assign(s.To, s.Value); err != nil {
		return err
	}
	err := first(
		require(s.To.Lanes == 1, "an atomic update is scalar"),
		require(s.To.Buffer.Elem != graph.Bool, "booleans cannot be added"))
	if s.Old == nil {
		return err
	}
	return first(err, c.bind(s.Old, s.To.Load()))
}

func (c *checker) collective(s *ir.Collective) error {
	if len(s.Parts) == 0 {
		return errors.New("a collective needs a part")
	}
	for _, v := range s.Over {
		if err := c.use(ir.Param{Var: v}); err != nil {
			return err
		}
	}
	for _, part := range s.Parts {
		if err := first(
			c.assign(part.To, part.Value),
			require(slices.Contains([]ir.Op{0, ir.Add, ir.Min, ir.Max}, part.Fold), "a collective folds with add, min or max"),
			require((part.Fold == 0) == (s.Parts[0].Fold == 0), "a collective either reduces or broadcasts"),
		); err != nil {
			return err
		}
		if b := part.To.Buffer; b.Memory == ir.Global || b.Memory == ir.Shared {
			return fmt.Errorf("a collective's target %s is not private", b.Name)
		}
	}
	return nil
}

func (c *checker) call(s *ir.Call) (err error) {
	for _, b := range s.Buffers {
		err = first(err, c.use(ir.Param{Buffer: b}))
	}
	for _, arg := range s.Args {
		err = first(err, c.expr(arg))
	}
	return err
}

func (c *checker) launch(s *ir.Launch) error {
	err := first(
		require(!c.inLaunch, "a launch is inside another"),
		require(s.SharedBytes >= 0, "the shared bytes are negative"))
	for a := ir.BlockX; a <= ir.ThreadZ; a++ {
		err = first(err, c.typed(s.Extent(a), ir.IndexType, "the extent along "+a.String()))
	}
	c.inLaunch = true
	defer func() { c.inLaunch = false }()
	return first(err, c.list(s.Body))
}
