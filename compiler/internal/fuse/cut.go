package fuse

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Cut does the work of k in one kernel for each sweep, so that each can be split over blocks and can take
// memory in its own order. What a later sweep needs of a reduction is carried there in a temporary.
func (p *Program) Cut(k *Kernel) (pieces []*Kernel, carried []*ir.Buffer) { return p.inliner.cut(k) }

func (in *inliner) cut(k *Kernel) (pieces []*Kernel, carried []*ir.Buffer) {
	c := newCutter(in, k)
	for _, phase := range k.Phases {
		switch {
		case len(phase.Reductions) > 0:
			c.addReductions(&Phase{Inner: phase.Inner, Reductions: phase.Reductions})
			if len(phase.Stores) > 0 {
				c.addStores(phase.Map(c.rewriter(len(c.pieces) - 1)))
			}
		case c.fitsEpilogues(phase):
			c.addEpilogues(phase)
		default:
			c.addStores(phase.Map(c.rewriter(len(c.pieces))))
		}
	}
	for _, piece := range c.pieces {
		// A sweep that only fed an output of no elements has nothing to store.
		if len(piece.Phases[len(piece.Phases)-1].Stores) > 0 {
			if in.program.Tier >= Sweeps {
				piece = c.merged(piece)
			}
			steps, between := c.inSteps(piece)
			pieces, c.buffers = append(pieces, steps...), append(c.buffers, between...)
		}
	}
	return pieces, c.buffers
}

type cutter struct {
	*inliner
	whole  *Kernel
	pieces []*Kernel // those that reduce come first

	varies  map[*ir.Expr]bool // reads a tensor or an inner axis
	awaits  map[*ir.Expr]int  // how many phases must finish before a value is known
	place   *ir.Expr          // of an outer point, in a temporary
	length  *ir.Expr
	carried map[*ir.Expr]*ir.Expr
	buffers []*ir.Buffer
}

func newCutter(in *inliner, k *Kernel) *cutter {
	c := &cutter{inliner: in, whole: k, awaits: map[*ir.Expr]int{}, carried: map[*ir.Expr]*ir.Expr{}, place: ir.Int(0), length: ir.Int(1)}
	var inner []Axis
	known := map[*ir.Buffer]int{}
	for i, phase := range k.Phases {
		inner = append(inner, phase.Inner...)
		for _, r := range phase.Reductions {
			known[r.Result] = i + 1
		}
	}
	c.varies = Containing(func(e *ir.Expr) bool {
		return e.Op == ir.Load && e.Buffer.Memory == ir.Global || indexOf(inner, e.Var) >= 0
	}, k.roots()...)
	ir.WalkShared(func(e *ir.Expr) {
		c.awaits[e] = max(known[e.Buffer], c.awaits[e.Mask])
		for _, arg := range e.Args {
			c.awaits[e] = max(c.awaits[e], c.awaits[arg])
		}
	}, k.roots()...)
	// A temporary lies as the data does, or it would look transposed.
	outer := k.Outer
	if loads := Loads(k.Phases[0].Values()...); len(loads) > 0 {
		outer = c.inMemoryOrder(outer, loads[0].Args[0])
	}
	for _, axis := range outer {
		c.place = in.tidy(nil, ir.Apply(ir.Add, ir.Apply(ir.Mul, c.place, axis.Extent), axis.Var.Ref()))
		c.length = in.tidy(nil, ir.Apply(ir.Mul, c.length, axis.Extent))
	}
	return c
}

func (p *pool) inMemoryOrder(axes []Axis, index *ir.Expr) []Axis {
	return slices.SortedStableFunc(slices.Values(axes), func(a, b Axis) int {
		return cmp.Compare(p.program.Stride(index, b.Var), p.program.Stride(index, a.Var))
	})
}

func (c *cutter) addReductions(phase *Phase) {
	phases := []*Phase{phase.Map(c.rewriter(len(c.pieces))), {}}
	c.pieces = append(c.pieces, &Kernel{Name: phase.Reductions[0].Result.Name, Outer: c.whole.Outer, Phases: phases})
}

// fitsEpilogues reports whether each store can follow the last reduction that it awaits. After any other,
// every block of a split would make it. A phase that stores in place must stay together.
func (c *cutter) fitsEpilogues(phase *Phase) bool {
	inPlace := phase.StoresInPlace()
	return len(phase.Inner) == 0 && !slices.ContainsFunc(phase.Stores, func(s Store) bool {
		return c.awaits[s.Value] == 0 || inPlace && c.awaits[s.Value] != c.awaits[phase.Stores[0].Value]
	})
}

func (c *cutter) addEpilogues(phase *Phase) {
	for _, store := range phase.Stores {
		number := c.awaits[store.Value] - 1
		store.Value = c.rewriter(number)(store.Value)
		epilogue := c.pieces[number].Phases[1]
		epilogue.Stores = append(epilogue.Stores, store)
	}
}

// addStores makes a piece for each axis that stores lie along. A phase that stores in place must stay together.
func (c *cutter) addStores(phase *Phase) {
	axes := slices.Concat(c.whole.Outer, phase.Inner)
	together := c.program.Tier < Turns || phase.StoresInPlace()
	for rest := slices.Clone(phase.Stores); len(rest) > 0; {
		along := c.storedAlong(rest[0], axes)
		alike := func(s Store) bool { return together || c.storedAlong(s, axes) == along }
		stores := slices.DeleteFunc(slices.Clone(rest), func(s Store) bool { return !alike(s) })
		rest = slices.DeleteFunc(rest, alike)
		outer := c.inMemoryOrder(axes, stores[0].To.Index[0])
		c.pieces = append(c.pieces, c.merged(&Kernel{Name: c.whole.Name, Outer: outer, Phases: []*Phase{{Stores: stores}}}))
	}
}

// rewriter moves values into the piece that follows so many phases. It carries the largest
// values that it can, so that an inverse or a root is worked out once and not for each element.
func (c *cutter) rewriter(finished int) func(*ir.Expr) *ir.Expr {
	done := map[*ir.Expr]*ir.Expr{}
	var rewrite func(*ir.Expr) *ir.Expr
	rewrite = func(e *ir.Expr) *ir.Expr {
		if done[e] != nil {
			return done[e]
		}
		settled := !c.varies[e] && c.awaits[e] > 0 && c.awaits[e] <= finished
		if settled && (e.Op == ir.Load || e.Type.Elem.IsFloat()) {
			done[e] = c.carry(e)
		} else {
			done[e] = c.intern(e.MapArgs(rewrite))
		}
		return done[e]
	}
	return rewrite
}

// carry has the piece that first knows e store it, and returns the load of that.
func (c *cutter) carry(e *ir.Expr) *ir.Expr {
	if c.carried[e] == nil {
		number := c.awaits[e] - 1
		piece, value := c.pieces[number], c.rewriter(number)(e)
		to := ir.NewBuffer("from_"+piece.Name, e.Type.Elem, ir.Global, c.length).At(c.place)
		piece.Phases[1].Stores = append(piece.Phases[1].Stores, Store{To: to, Value: value})
		c.carried[e], c.buffers = c.intern(to.Load()), append(c.buffers, to.Buffer)
	}
	return c.carried[e]
}
