package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Where a few rows and a matrix both lie along the reduced axis, their loads are words as they are, and nothing is packed.

// loadedWords is the packing of such a sum of products. It is whole if the rows are known to be whole vectors of words:
// a part of a vector would be loaded word by word.
func (p *Plan) loadedWords() (w packing, fits, whole bool) {
	const leastReuse = 4
	first := p.Kernel.Phases[0]
	if p.Program.Tier < fuse.Words || !p.X86 || !p.onePass() || len(first.Reductions) != 1 || len(first.Stores) > 0 || len(first.Inner) != 1 {
		return w, false, false
	}
	sum, k := first.Reductions[0], first.Inner[0]
	if sum.Fold != ir.Add || sum.Value.Op != ir.Mul {
		return w, false, false
	}
	rows := func(factor *ir.Expr) int64 { return fuse.Points(fuse.UsedBy(factor, p.Kernel.Outer)) }
	small, large := sum.Value.Args[0], sum.Value.Args[1]
	if rows(small) > rows(large) {
		small, large = large, small
	}
	ways := p.packings(small, large, true)
	if len(ways) == 0 || leastReuse*rows(small) > p.outputs() || k.Size < shortDot && (!p.Dots || k.Size < shortDot/4) {
		return w, false, false
	}
	w = ways[len(ways)-1]
	fits = !slices.ContainsFunc(sum.Value.Args, func(factor *ir.Expr) bool {
		load := uncast(factor)
		return !isPlainLoad(load) || int64(load.Buffer.Elem.Bytes())*w.terms != 4 || p.Program.Stride(load.Args[0], k.Var) != 1
	})
	return w, fits, fits && k.Extent.Op == ir.Const && k.Size%(w.terms*p.VectorBytes/4) == 0 &&
		!slices.ContainsFunc(sum.Value.Args, func(factor *ir.Expr) bool { return asOneLoad(p.Program.Neighbours(factor, k, w.terms)) == nil })
}

// findDotWords plans the words of a kernel along rows, and lets layOut arrange that plan as p is.
// Rows that are not whole keep the knob's value with no plan, so a schedule stays legal at any size.
func (p *Plan) findDotWords(layOut func(*Plan)) {
	w, fits, whole := p.loadedWords()
	if !whole {
		if fits {
			p.words = map[int64]*Plan{w.terms: nil}
		}
		return
	}
	packed, k := *p, p.Kernel.Phases[0].Inner[0]
	words, epilogue := packed.packFactors(w, k)
	sum := p.Kernel.Phases[0].Reductions[0]
	sum.Value = ir.Apply(w.dot, words[w.a], words[w.b])
	packed.Kernel = &fuse.Kernel{Name: p.Kernel.Name, Outer: p.Kernel.Outer, Phases: []*fuse.Phase{
		{Inner: []fuse.Axis{p.Program.InWords(k, w.terms)}, Reductions: []fuse.Reduction{sum}}, epilogue,
	}}
	packed.traffic, packed.nodes = nil, 0
	packed.measure()
	layOut(&packed)
	packed.arrangeSweeps()
	p.words = map[int64]*Plan{w.terms: &packed}
}

// hasIdleWords reports whether LaneK has a value that changes nothing.
func (p *Plan) hasIdleWords() bool {
	for _, packed := range p.words {
		if packed == nil {
			return true
		}
	}
	return false
}
