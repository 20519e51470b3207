package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// findTriangle gives a Mask to a reduction over a triangle, a band or segments, if that spares it enough terms.
func (p *Plan) findTriangle() {
	const shortestAxis, mostKept = 64, 0.8
	if p.Program.Tier < fuse.Repeats || !p.onePass() || p.Scores != nil || p.Filter != nil || p.Footers != nil || p.Contraction && !p.chunkable() {
		return
	}
	sweep := p.Sweeps[0]
	if len(sweep.Reductions) != 1 || len(sweep.Trail)+len(sweep.Stores)+len(sweep.Columns) > 0 || p.K().Size < shortestAxis {
		return
	}
	m, r := p.newMask(), sweep.Reductions[0]
	if p.Along {
		m.x = unitAxis()
	}
	if !p.Contraction {
		m.y = unitAxis()
	}
	term := m.unless(r.Value, fuse.Identity(r.Fold, r.Value.Type.Elem))
	if p.Contraction && r.Fold == ir.Add && term.Op == ir.Mul && term.Type.Elem.IsFloat() {
		m.nonzero(term)
	}
	if p.Mask = m; !m.readsData() && p.UnmaskedShare() > mostKept {
		p.Mask = nil
	}
	if p.GPU && p.Contraction { // its pipelines and tensor cores take all of K, but a graph's work is the same on every device
		p.Mask, p.idleShare = nil, 1-p.UnmaskedShare()
	}
}

func (m *Mask) readsData() bool {
	return slices.ContainsFunc(slices.Concat(m.From, m.To), (*ir.Expr).ReadsMemory)
}

// hasSegments reports whether data gives each row a part of K of its own, and the lanes lie across that.
func (p *Plan) hasSegments() bool {
	return p.Mask != nil && p.Mask.readsData() && !p.Contraction && !p.Along
}

func (p *Plan) preferWithinMask(c *Config) {
	if p.hasSegments() {
		c[SplitK] = ceilPower(p.K().Size)
	} else if p.Mask != nil && p.Along { // neighbouring rows have like bounds, and the processor prefetches no masked loads
		c[Bands], c[Prefetch] = 0, 1024
	}
}

// nonzero notes what must hold for neither factor of a term to be 0.
func (m *Mask) nonzero(term *ir.Expr) {
	const leastReuse = 16 // of a factor, to repay looking through it first
	term = m.unlessBoth(term)
	for i, other := range term.Args {
		alongX, alongY := fuse.Users(m.x.Var, other)[other], fuse.Users(m.y.Var, other)[other]
		values := &m.Values
		if alongY {
			values = &m.RowValues
		}
		if alongX && alongY || *values != nil || alongX && m.y.Size < leastReuse || alongY && m.x.Size < leastReuse {
			continue
		}
		bounds := len(m.From) + len(m.To)
		if m.unless(term.Args[1-i], ir.Number(term.Type.Elem, 0)); len(m.From)+len(m.To) > bounds {
			*values = other
		}
	}
}

// unlessBoth notes the tests that make both factors of a term 0, as those leave no NaN to look for. It gives the term without them.
func (m *Mask) unlessBoth(term *ir.Expr) *ir.Expr {
	a, b, zero := term.Args[0], term.Args[1], ir.Number(term.Type.Elem, 0)
	for arm := fuse.ArmBeside(a, zero); arm > 0 && arm == fuse.ArmBeside(b, zero) && ir.Equal(a.Args[0], b.Args[0]); arm = fuse.ArmBeside(a, zero) {
		m.require(a.Args[0], arm == 1)
		a, b = a.Args[arm], b.Args[arm]
	}
	return term.WithArgs(a, b)
}

// unless notes what must hold for e not to be the constant nothing, and gives what it then is.
func (m *Mask) unless(e, nothing *ir.Expr) *ir.Expr {
	if e.Op == ir.Cast && !e.Type.Elem.IsFloat() && nothing.IsInt(0) { // a sum widens its integers
		m.unless(e.Args[0], ir.Number(e.Args[0].Type.Elem, 0))
	} else if e.Type == ir.BoolType && nothing.IsInt(0) {
		m.require(e, true)
	}
	for arm := fuse.ArmBeside(e, nothing); arm > 0; arm = fuse.ArmBeside(e, nothing) {
		m.require(e.Args[0], arm == 1)
		e = e.Args[arm]
	}
	return e
}
