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

// Choices lists the kernel's knobs. Each includes its default.
func (p *Plan) Choices() []Choice {
	offered := p.offers()
	fallback := p.Default()
	var choices []Choice
	for knob, values := range offered {
		if len(values) > 0 {
			values = append(slices.Clone(values), fallback[knob])
			slices.Sort(values)
			choices = append(choices, Choice{Knob(knob), slices.Compact(values)})
		}
	}
	return choices
}

type offers [knobCount][]int64

func (p *Plan) offers() offers {
	var o offers
	if p.GPU {
		p.offerGPU(&o)
	} else {
		p.offerCPU(&o)
	}
	for _, operand := range p.Operands {
		o[operand.Switch] = both
	}
	if len(p.Kept) > 0 {
		o[Keep] = both
	}
	if p.Y.Size <= 1 && o[BlockX] != nil {
		o[BlockY], o[ThreadY], o[TileY], o[XOuter] = nil, nil, nil, nil
	}
	return o
}

func (p *Plan) offerCPU(o *offers) {
	x, y, k := p.X.Size, p.Y.Size, p.K().Size
	o[Vector] = []int64{1, max(p.lanes/2, 1), p.lanes}
	o[ThreadX] = scaled(p.lanes, 1, 2, 4, 8)
	o[Unroll] = []int64{1, 2, 4}
	o[TileY] = clipped(y, 1, 2, 4)
	o[BlockY] = ladder(1, 256, y)
	o[Prefetch] = []int64{0, 512, 1024, 2048, 4096, 8192}
	if p.storedAlong(p.X) {
		o[Stream] = both
	}
	switch {
	case p.Contraction:
		o[ThreadX] = scaled(p.lanes, 1, 2, 3, 4)
		o[TileY] = clipped(y, 1, 2, 3, 4, 5, 6, 8, 12, 14)
		o[BlockX], o[BlockY] = ladder(32, 2048, x), ladder(16, 1024, y)
		o[XOuter], o[Prefetch] = both, nil
	case p.Along && p.onePass():
		o[BlockX] = p.shares(1<<12, x)
	case p.Along:
	case len(p.Operands) > 0:
		o[BlockX], o[BlockY] = ladder(16, 1024, x), ladder(8, 1024, y)
	default:
		o[BlockX] = ladder(max(min(x/16, 1024), 16), 1<<20, x)
		o[TileY] = clipped(y, 1, 2, 3, 4, 8)
	}
	if p.chunkable() {
		o[SplitK] = append(ladder(4, 1024, k), ceilPower(k))
		if p.Contraction {
			o[SplitK] = ladder(max(64/fuse.Points(p.Sweeps[0].Trail), 4), 1024, k)
		}
	}
	if !p.Along && p.onePass() && p.outputs() <= p.Processors<<13 {
		o[BlockK] = p.shares(64, k)
	}
}

func (p *Plan) offerGPU(o *offers) {
	x, y, k := p.X.Size, p.Y.Size, p.K().Size
	o[Vector] = clipped(p.lanes, 1, 2, 4, 8)
	o[Unroll] = []int64{1, 2, 4, 8}
	o[ThreadX] = clipped(max(x, 64), 1, 4, 8, 16, 32, 64, 96, 128, 256, 512, 1024)
	o[ThreadY] = clipped(y, 1, 2, 4, 8, 16, 32)
	o[BlockX], o[BlockY] = ladder(32, 1<<15, x), ladder(1, 64, y)
	switch {
	case p.Contraction:
		o[ThreadX], o[ThreadY] = []int64{4, 8, 16, 32}, []int64{4, 8, 16, 32}
		o[TileX], o[TileY] = []int64{1, 2, 4}, clipped(y, 1, 2, 4, 8)
		o[BlockX], o[BlockY] = ladder(16, 256, x), ladder(16, 256, y)
		o[Unroll] = []int64{1, 4, 8, 16}
		if len(p.Operands) > 0 {
			o[SplitK] = clipped(min(k, max(128/fuse.Points(p.Sweeps[0].Trail), 2)), 1, 2, 4, 8, 12, 16, 32, 64)
		}
	case p.Along && p.onePass():
		o[BlockX] = p.shares(1024, x)
	case p.Along:
		o[BlockX] = nil
	case p.Pointwise():
		o[TileY] = clipped(y, 1, 2, 4, 8)
	default:
		o[TileX], o[ThreadK] = []int64{1, 2}, clipped(k, 1, 2, 4, 8, 16, 32)
		o[BlockX] = ladder(32, 1024, x)
	}
	if len(p.Operands) > 0 {
		o[Pad] = []int64{0, 1, 4}
	}
	if !p.Along && p.onePass() && p.outputs() <= p.Processors<<13 {
		o[BlockK] = p.shares(32, k)
	}
	if len(o[BlockK]) > 1 || p.Along && len(o[BlockX]) > 1 {
		o[Combine] = []int64{CombineLaunch, CombineGrid}
		if p.summable() && !p.Deterministic {
			o[Combine] = append(o[Combine], CombineAtomic)
		}
	}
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
