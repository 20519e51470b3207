package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// findTriangle gives a CPU's product with a triangular or banded matrix its Mask, if that spares it enough terms.
func (p *Plan) findTriangle() {
	const shortestAxis, mostKept = 64, 0.8
	if p.GPU || !p.Contraction || p.Scores != nil || p.Program.Tier < fuse.Repeats || !p.chunkable() {
		return
	}
	sweep := p.Sweeps[0]
	if len(sweep.Reductions) != 1 || len(sweep.Trail) > 0 || p.K().Size < shortestAxis {
		return
	}
	p.Mask = p.newMask()
	p.Mask.counted(sweep.Reductions[0].Value, sweep.Reductions[0].Fold)
	if !slices.ContainsFunc(slices.Concat(p.Mask.From, p.Mask.To), (*ir.Expr).ReadsMemory) && p.UnmaskedShare() > mostKept {
		p.Mask = nil
	}
}

// counted notes what must hold for a term to count.
func (m *Mask) counted(term *ir.Expr, fold ir.Op) {
	term = m.unless(term, fuse.Identity(fold, term.Type.Elem))
	if fold != ir.Add || term.Op != ir.Mul || !term.Type.Elem.IsFloat() {
		return
	}
	for i, other := range term.Args {
		alongX, alongY := fuse.Users(m.x.Var, other)[other], fuse.Users(m.y.Var, other)[other]
		values := &m.Values
		if alongY {
			values = &m.RowValues
		}
		if alongX && alongY || *values != nil {
			continue
		}
		bounds := len(m.From) + len(m.To)
		if m.unless(term.Args[1-i], ir.Number(term.Type.Elem, 0)); len(m.From)+len(m.To) > bounds {
			*values = other
		}
	}
}

// unless notes what must hold for e not to be the constant nothing, and gives what it then is.
func (m *Mask) unless(e, nothing *ir.Expr) *ir.Expr {
	for e.Op == ir.Select {
		arm := slices.IndexFunc(e.Args[1:], func(arm *ir.Expr) bool { return ir.Equal(arm, nothing) })
		if arm < 0 {
			break
		}
		m.require(e.Args[0], arm == 1)
		e = e.Args[2-arm]
	}
	return e
}
