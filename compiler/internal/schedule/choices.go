package schedule

import (
	"math/bits"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// Choice is a knob that a kernel offers, with the values worth trying.
type Choice struct {
	Knob   Knob
	Values []int64
}

var both = []int64{0, 1}

// Choices lists the kernel's knobs. Each includes its values in the advised schedules.
func (p *Plan) Choices(advised ...Config) []Choice {
	offered := p.offers()
	var choices []Choice
	for knob, values := range offered {
		if len(values) > 0 {
			values = slices.Clone(values)
			for _, c := range advised {
				values = append(values, c[knob])
			}
			slices.Sort(values)
			choices = append(choices, Choice{Knob(knob), slices.Compact(values)})
		}
	}
	return choices
}

type offers [knobCount][]int64

func (p *Plan) offers() offers {
	var o offers
	if p.Scatters() {
		p.offerScatter(&o)
		return o
	}
	if p.Scans() {
		p.offerScan(&o)
		return o
	}
	if p.Kernel.WholeRows {
		p.offerWholeRows(&o)
		return o
	}
	o[BlockLead] = p.leadShares()
	if p.GPU {
		p.offerGPU(&o)
	} else {
		p.offerCPU(&o)
	}
	if p.Footers != nil {
		o[BlockY] = p.footerRows()
	}
	for _, operand := range p.Operands {
		o[operand.Switch] = both
	}
	if p.Scores != nil {
		o[Always], o[BlockK], o[Combine] = nil, p.softmaxShares(), nil
	}
	if p.Mask != nil && (p.Mask.Values != nil || p.Mask.RowValues != nil) {
		o[SkipMasked] = both
	} else if p.Mask != nil { // skipping costs nothing, and one trial without it could take the whole budget
		o[SkipMasked] = []int64{1}
	}
	if len(p.Kept) > 0 {
		o[Keep] = both
	}
	if p.Y.Size <= 1 && o[BlockX] != nil {
		o[BlockY], o[ThreadY], o[TileY], o[XOuter] = nil, nil, nil, nil
	}
	for _, knob := range p.idleKnobs() {
		if o[knob] == nil {
			o[knob] = []int64{min(neutral[knob], ceilPower(p.K().Size))}
		}
	}
	return o
}

// idleKnobs have nothing to choose in a kernel whose axes were rearranged. They keep the schedules legal that were written for the plain axes.
func (p *Plan) idleKnobs() []Knob {
	switch {
	case p.Dots:
		return []Knob{BlockK, SplitK, StageX, StageY, XOuter, Stream}
	case p.turned && p.K().Size >= shortRow && p.laneTerms() == nil && p.nearlyFillsVectors(p.X): // the others turn only from a later tier, and must not pass for the plainer kernel
		return []Knob{Stream}
	case p.Kernel.Folded && p.GPU:
		return []Knob{BlockY, ThreadY, TileY, StageX, Pad}
	case p.Kernel.Folded:
		return []Knob{BlockY, TileY, StageX, Stream}
	}
	return nil
}

func (p *Plan) outputs() int64 { return fuse.Points(p.Kernel.Outer) }

// shares lists block sizes for a reduced axis: all of it, and parts down to smallest.
// Even a short axis gets a split, so that reduced-size checks cover that code.
func (p *Plan) shares(smallest, size int64) []int64 {
	values := []int64{ceilPower(size)}
	for n := min(max(smallest, size>>12), max(ceilPower(size)/4, 4)); n < size; n *= 2 {
		values = append(values, n)
	}
	return values
}

// ladder lists the powers of two, and three times them, from low to high or to the first that covers size.
func ladder(low, high, size int64) []int64 {
	var values []int64
	for n := ceilPower(low); n <= high; n *= 2 {
		if values = append(values, n); n >= size {
			break
		}
		if n > 1 && n*3/2 < min(high, size) {
			values = append(values, n*3/2)
		}
	}
	return values
}

// clipped keeps the values up to the first that covers size.
func clipped(size int64, values ...int64) []int64 {
	last := slices.IndexFunc(values, func(n int64) bool { return n >= size })
	if last < 0 {
		return values
	}
	return values[:last+1]
}

func scaled(unit int64, values ...int64) []int64 {
	for i := range values {
		values[i] *= unit
	}
	return values
}

func ceilPower(n int64) int64 { return 1 << bits.Len64(uint64(max(n, 1)-1)) }
