package schedule

import (
	"maps"
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// x86 can multiply two or four narrow numbers in each lane, and add all to its sum. For that, neighbours along K share a 32-bit word.
// The product of words is a plan of its own, with the same knobs and a shorter K.

// fewestInWords is the shortest K that is worth packing.
const fewestInWords = 8

// findWords plans each way to pack the two factors of a sum of products.
func (p *Plan) findWords() {
	if !p.X86 || !p.sumsProducts() || p.Scores != nil || p.K().Size < fewestInWords {
		return
	}
	small, large := p.Operands[0].Value, p.Operands[1].Value
	if p.Operands[0].AlongX == (p.X.Size > p.Y.Size) {
		small, large = large, small
	}
	p.words = map[int64]*Plan{}
	for _, w := range p.packings(small, large, p.vectorFillsLine()) {
		p.words[w.terms] = p.inWords(w)
	}
}

// packing takes the products of a and b by dot, so many terms at a time. A shift of 128 is added to a first, and one of -128 to b.
type packing struct {
	dot          ir.Op
	a, b         *ir.Expr
	terms, shift int64
}

// packings lists the ways to pack two factors, with the fullest words last. Only the large one is ever shifted, as the other must then be totalled.
func (p *Plan) packings(small, large *ir.Expr, withBytes bool) (ways []packing) {
	if p.Program.ExactIn(graph.BF16, small) && p.Program.ExactIn(graph.BF16, large) && small.Type.Elem == graph.F32 && p.vectorFillsLine() {
		return []packing{{ir.DotBF16, small, large, 2, 0}}
	}
	if small.Type.Elem != graph.I32 {
		return nil
	}
	ofSmall, ofLarge := prove.DataBounds(small), prove.DataBounds(large)
	if ofSmall.Within(math.MinInt16, math.MaxInt16) && ofLarge.Within(math.MinInt16, math.MaxInt16) {
		ways = append(ways, packing{ir.DotI16, small, large, 2, 0})
	}
	// One factor of bytes must have a sign, and the other none.
	signed := func(i prove.Interval) bool { return i.Within(math.MinInt8, math.MaxInt8) }
	unsigned := func(i prove.Interval) bool { return i.Within(0, math.MaxUint8) }
	switch {
	case !withBytes:
	case unsigned(ofSmall) && signed(ofLarge):
		ways = append(ways, packing{ir.DotBytes, small, large, 4, 0})
	case unsigned(ofLarge) && signed(ofSmall):
		ways = append(ways, packing{ir.DotBytes, large, small, 4, 0})
	case signed(ofSmall) && signed(ofLarge):
		ways = append(ways, packing{ir.DotBytes, large, small, 4, 128})
	case unsigned(ofSmall) && unsigned(ofLarge):
		ways = append(ways, packing{ir.DotBytes, small, large, 4, -128})
	}
	return ways
}

// liesInWords reports whether the rows of a product are read along an axis in whole words, as a channels-last image of bytes is. That axis should be K,
// unless it is a window that slides along X by parts of a word.
func (p *Plan) liesInWords(axis fuse.Axis) bool {
	if !p.X86 || !p.Contraction || p.Program.Tier < fuse.Shifts || axis.Size < fewestInWords {
		return false
	}
	factors, found := p.Kernel.Phases[0].Reductions[0].Value.Args, false
	for _, a := range p.traffic {
		elem, apart := a.load.Buffer.Elem, a.strides[p.X.Var]
		if a.store || a.strides[axis.Var] != 1 {
			continue
		}
		if apart > 0 && apart < axis.Size && apart*int64(elem.Bytes())%4 != 0 {
			return false
		}
		narrow := elem == graph.I8 || elem == graph.U8 || elem == graph.BF16 && p.vectorFillsLine()
		found = found || narrow && apart == 0 && isPlainLoad(a.load) && axis.Size*int64(elem.Bytes())%4 == 0 &&
			slices.ContainsFunc(factors, func(factor *ir.Expr) bool { return uncast(factor) == a.load })
	}
	return found
}

// inWords is p with its operands packed.
func (p *Plan) inWords(w packing) *Plan {
	packed := *p
	packed.words, packed.Operands, packed.Sweeps = nil, slices.Clone(p.Operands), slices.Clone(p.Sweeps)
	words, epilogue := packed.packFactors(w, p.K())
	for i, o := range p.Operands {
		packed.Operands[i].Value = words[o.Value]
	}
	sum := p.Sweeps[0].Reductions[0]
	sum.Value = ir.Apply(w.dot, words[w.a], words[w.b])
	sweep := &packed.Sweeps[0]
	sweep.Main = p.Program.InWords(p.K(), w.terms)
	sweep.Phase = &fuse.Phase{Inner: slices.Concat(sweep.Lead, []fuse.Axis{sweep.Main}, sweep.Trail), Reductions: []fuse.Reduction{sum}}
	packed.Sweeps[1].Phase = epilogue
	return &packed
}

// packFactors gives the words of each factor along k, and the kernel's epilogue for the sum of their products.
func (p *Plan) packFactors(w packing, k fuse.Axis) (words map[*ir.Expr]*ir.Expr, epilogue *fuse.Phase) {
	words = map[*ir.Expr]*ir.Expr{w.a: pack(p.Program.Neighbours(w.a, k, w.terms)), w.b: pack(p.Program.Neighbours(w.b, k, w.terms))}
	shifted, other := w.a, w.b
	if w.shift == 0 {
		return words, p.Kernel.Phases[1]
	} else if w.shift < 0 {
		shifted, other = other, shifted
	}
	words[shifted] = flipped(words[shifted])
	return words, p.takenOff(other, w.shift)
}

// pack puts values side by side in a word, with the first in its lowest bits.
func pack(values []*ir.Expr) *ir.Expr {
	if whole := asOneLoad(values); whole != nil {
		return ir.Apply(ir.Words, whole)
	}
	if values[0].Type.Elem == graph.F32 {
		return ir.Apply(ir.PairBF16, values...)
	}
	size, word := int64(1)<<(32/len(values)), values[len(values)-1]
	for _, value := range slices.Backward(values[:len(values)-1]) {
		word = ir.Apply(ir.Or, ir.Apply(ir.Mul, word, ir.Number(graph.I32, size)), ir.Apply(ir.And, value, ir.Number(graph.I32, size-1)))
	}
	return word
}

// asOneLoad is nil unless values are the neighbouring elements of a tensor that fill a word.
func asOneLoad(values []*ir.Expr) *ir.Expr {
	first := uncast(values[0])
	for i, value := range values {
		load := uncast(value)
		if !isPlainLoad(load) || load.Buffer != first.Buffer || load.Buffer.Elem == graph.Bool || load.Buffer.Elem.Bytes()*len(values) != 4 ||
			!prove.Linear(load.Args[0]).Plus(-1, prove.Linear(first.Args[0])).Expr().IsInt(int64(i)) {
			return nil
		}
	}
	return ir.Access{Buffer: first.Buffer, Index: first.Args, Lanes: len(values)}.Load()
}

// flipped has the top bit of each byte changed. That adds 128 to a signed one, and takes it from an unsigned one.
func flipped(word *ir.Expr) *ir.Expr {
	tops := ir.Number(graph.I32, -0x7f7f7f80)
	return ir.Apply(ir.And, ir.Apply(ir.Or, word, tops), ir.Apply(ir.Not, ir.Apply(ir.And, word, tops)))
}

// takenOff is the epilogue with its sums corrected for a shift of one factor, which added that many times the sums of the other. A kernel ahead finds those.
func (p *Plan) takenOff(other *ir.Expr, shift int64) *fuse.Phase {
	first := p.Kernel.Phases[0]
	totals, sum := p.totalAhead(other, fuse.UsedBy(other, p.Kernel.Outer), first.Inner, shift), first.Reductions[0].Result
	return p.Kernel.Phases[1].Map(fuse.Replacing(sum, ir.Apply(ir.Sub, sum.At().Load(), totals)))
}

// Packed is the plan that c runs: p itself, or its product of words.
func (p *Plan) Packed(c Config) *Plan {
	if packed := p.words[c[LaneK]]; packed != nil {
		return packed
	}
	return p
}

// preferWords takes the fullest words, and gives their plan if it replaces p. Floats are packed only if that is asked for, as few cores gain by it.
func (p *Plan) preferWords(c *Config) *Plan {
	if p.laneTerms() == nil || p.roundsSums() && !p.otherCore && !p.inVariant {
		return nil
	}
	if c[LaneK] = slices.Max(p.laneTerms()); p.Scores != nil {
		return nil
	}
	packed := *p.Packed(*c)
	packed.otherCore = p.otherCore
	return &packed
}

// laneTerms lists the values of LaneK, or is nil if there is no choice.
func (p *Plan) laneTerms() []int64 {
	if p.Scores != nil {
		return p.Scores.laneTerms()
	}
	if len(p.words) == 0 {
		return nil
	}
	return append([]int64{1}, slices.Sorted(maps.Keys(p.words))...)
}
