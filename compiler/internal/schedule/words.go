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
	a, b := p.Operands[0].Value, p.Operands[1].Value
	if p.Operands[0].AlongX == (p.X.Size > p.Y.Size) {
		a, b = b, a // a has the fewer elements, so it is the one to total
	}
	p.words = map[int64]*Plan{}
	if p.Program.ExactIn(graph.BF16, a) && p.Program.ExactIn(graph.BF16, b) && a.Type.Elem == graph.F32 && p.vectorFillsLine() {
		p.words[2] = p.inWords(ir.DotBF16, a, b, 0)
	}
	if a.Type.Elem != graph.I32 {
		return
	}
	ofA, ofB := prove.DataBounds(a), prove.DataBounds(b)
	if ofA.Within(math.MinInt16, math.MaxInt16) && ofB.Within(math.MinInt16, math.MaxInt16) {
		p.words[2] = p.inWords(ir.DotI16, a, b, 0)
	}
	// One factor of bytes must have a sign, and the other none.
	signed := func(i prove.Interval) bool { return i.Within(math.MinInt8, math.MaxInt8) }
	unsigned := func(i prove.Interval) bool { return i.Within(0, math.MaxUint8) }
	switch {
	case !p.vectorFillsLine():
	case unsigned(ofA) && signed(ofB):
		p.words[4] = p.inWords(ir.DotBytes, a, b, 0)
	case unsigned(ofB) && signed(ofA):
		p.words[4] = p.inWords(ir.DotBytes, b, a, 0)
	case signed(ofA) && signed(ofB):
		p.words[4] = p.inWords(ir.DotBytes, b, a, 128)
	case unsigned(ofA) && unsigned(ofB):
		p.words[4] = p.inWords(ir.DotBytes, a, b, -128)
	}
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

// inWords is p with the products of a and b taken by dot. A shift of 128 is added to a first, and one of -128 to b.
func (p *Plan) inWords(dot ir.Op, a, b *ir.Expr, shift int64) *Plan {
	packed, k, n := *p, p.K(), int64(2)
	if dot == ir.DotBytes {
		n = 4
	}
	packed.words, packed.Operands, packed.Sweeps = nil, slices.Clone(p.Operands), slices.Clone(p.Sweeps)
	words := map[*ir.Expr]*ir.Expr{a: pack(p.Program.Neighbours(a, k, n)), b: pack(p.Program.Neighbours(b, k, n))}
	if shift > 0 {
		words[a] = flipped(words[a])
		packed.takeOff(b, shift)
	} else if shift < 0 {
		words[b] = flipped(words[b])
		packed.takeOff(a, shift)
	}
	for i, o := range p.Operands {
		packed.Operands[i].Value = words[o.Value]
	}
	sum := p.Sweeps[0].Reductions[0]
	sum.Value = ir.Apply(dot, words[a], words[b])
	sweep := &packed.Sweeps[0]
	sweep.Main = p.Program.InWords(k, n)
	sweep.Phase = &fuse.Phase{Inner: slices.Concat(sweep.Lead, []fuse.Axis{sweep.Main}, sweep.Trail), Reductions: []fuse.Reduction{sum}}
	return &packed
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

// takeOff corrects the results for a shift of one factor, which added that many times the sums of the other. A kernel ahead finds those.
func (p *Plan) takeOff(other *ir.Expr, shift int64) {
	totals, sum := p.totalAhead(other, fuse.UsedBy(other, p.Kernel.Outer), p.Kernel.Phases[0].Inner, shift), p.Sweeps[0].Reductions[0].Result
	p.Sweeps[1].Phase = p.Sweeps[1].Map(fuse.Replacing(sum, ir.Apply(ir.Sub, sum.At().Load(), totals)))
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
