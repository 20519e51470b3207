package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// maxHalo is the most rows or columns that a stencil may reach beyond the tile.
const maxHalo = 32

// Stencil is the loads of one buffer that lie at small offsets along X and Y from one another.
// The element at row y and column x of its window is Buffer[Origin + y*Pitch + x].
type Stencil struct {
	Buffer     *ir.Buffer
	Origin     prove.Sum
	Pitch      int64
	Rows, Cols Reach
	Taps       []Tap
}

// Reach is a range of offsets, both ends included.
type Reach struct{ Low, High int64 }

// Halo is the number of elements that the offsets add to a tile.
func (r Reach) Halo() int64 { return r.High - r.Low }

func (r Reach) union(other Reach) Reach { return Reach{min(r.Low, other.Low), max(r.High, other.High)} }

// Tap is one load of a stencil. Its offsets are constants and multiples of short inner axes.
type Tap struct {
	Load     *ir.Expr
	Row, Col prove.Sum
}

func (p *Plan) findStencils() {
	if !p.GPU || p.Along || p.Contraction || len(p.Operands) > 0 {
		return
	}
	for _, load := range fuse.Loads(p.Sweeps[0].Values()...) {
		if load.Buffer.Memory == ir.Global && !p.updates(load.Buffer) && !load.Args[0].ReadsMemory() && !load.Mask.ReadsMemory() {
			p.addTap(load)
		}
	}
	p.Stencils = slices.DeleteFunc(p.Stencils, func(s Stencil) bool { return s.Rows.Halo()+s.Cols.Halo() == 0 })
	p.Stencils = p.Stencils[:min(len(p.Stencils), maxCopies)]
}

// addTap puts load in the stencil that it is near to, or in a new one.
func (p *Plan) addTap(load *ir.Expr) {
	own, ok := p.stencilOf(load)
	if !ok {
		return
	}
	for i, s := range p.Stencils {
		apart := own.Origin.Plus(-1, s.Origin)
		if s.Buffer != own.Buffer || s.Pitch != own.Pitch || len(apart.Terms) > 0 {
			continue
		}
		down, right := s.split(apart.Const)
		s.Rows = s.Rows.union(Reach{own.Rows.Low + down, own.Rows.High + down})
		s.Cols = s.Cols.union(Reach{own.Cols.Low + right, own.Cols.High + right})
		if s.near() {
			tap := own.Taps[0]
			tap.Row.Const, tap.Col.Const = down, right
			s.Taps = append(s.Taps, tap)
			p.Stencils[i] = s
			return
		}
	}
	p.Stencils = append(p.Stencils, own)
}

// stencilOf is the stencil of load alone, if that moves by one along X and by a constant along Y.
func (p *Plan) stencilOf(load *ir.Expr) (Stencil, bool) {
	s, tap := Stencil{Buffer: load.Buffer, Origin: prove.Linear(load.Args[0])}, Tap{Load: load}
	take := func(axis fuse.Axis) int64 {
		stride := s.Origin.Coeff(axis.Var.Ref())
		s.Origin = s.Origin.Plus(-stride, prove.Linear(axis.Var.Ref()))
		return stride
	}
	ok := take(p.X) == 1
	s.Pitch = take(p.Y)
	for _, axis := range p.Sweeps[0].Inner {
		down, right := s.split(take(axis))
		ok = ok && (axis.Extent.Op == ir.Const || down == 0 && right == 0)
		i, last := prove.Linear(axis.Var.Ref()), axis.Size-1
		tap.Row, s.Rows = tap.Row.Plus(down, i), Reach{s.Rows.Low + min(down*last, 0), s.Rows.High + max(down*last, 0)}
		tap.Col, s.Cols = tap.Col.Plus(right, i), Reach{s.Cols.Low + min(right*last, 0), s.Cols.High + max(right*last, 0)}
	}
	s.Taps = []Tap{tap}
	origin := s.Origin.Expr()
	moves := slices.ContainsFunc(append([]fuse.Axis{p.X, p.Y}, p.Sweeps[0].Inner...), func(a fuse.Axis) bool { return origin.Uses(a.Var) })
	return s, ok && !moves && s.near()
}

// split writes a distance in memory as the nearest whole rows, and columns.
func (s Stencil) split(distance int64) (down, right int64) {
	if s.Pitch > 0 {
		down = ir.EvalInt(ir.FloorDiv, distance+s.Pitch/2, s.Pitch)
	}
	return down, distance - down*s.Pitch
}

func (s Stencil) near() bool { return s.Rows.Halo() <= maxHalo && s.Cols.Halo() <= maxHalo }

// Window is the shape of a stencil's shared tile.
func (p *Plan) Window(s Stencil, c Config) (rows, cols int64) {
	return p.TilingY(c).Step() + s.Rows.Halo(), p.TilingX(c).Step() + s.Cols.Halo()
}
