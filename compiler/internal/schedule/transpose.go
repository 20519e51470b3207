package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/prove"
)

// windowBytes of each source row are about the least that memory gives at full speed.
const windowBytes = 1024

// mostFollowed is how many rows of memory a wide core's own prefetch can follow at once. On an AVX2 EPYC, strips take twice as long as a panel.
const mostFollowed = 64

// Strip is the steps along Y that make a cache line of a transpose's source, if a vector fills a line and a task has so few of the source's
// rows that it can read them side by side. It then refills its panel for each strip. Otherwise it is 0.
func (p *Plan) Strip(c Config) int64 {
	if !p.vectorFillsLine() || !p.Pointwise() || !p.Stages(c) || c[BlockX] > mostFollowed {
		return 0
	}
	return ceilDiv(max(cacheLine/int64(p.Operands[0].Turned[0].Buffer.Elem.Bytes()), c[Vector]), c[TileY])
}

// StripWindow is the places along Y whose source is prefetched at a time: about the bytes that c asks for, in even shares of whole strips.
func (p *Plan) StripWindow(c Config) int64 {
	elements := max(c[Prefetch]/int64(p.Operands[0].Turned[0].Buffer.Elem.Bytes()), 1)
	return roundUp(ceilDiv(p.Y.Size, max((p.Y.Size+elements/2)/elements, 1)), p.Strip(c)*c[TileY])
}

// Skew is the elements in a cache line of a transpose's output, if its rows start anywhere in one and tasks share them. Each
// task's part of a row then moves on to where a line starts, so that all of it streams, and its panel is that much wider. Otherwise it is 0.
func (p *Plan) Skew(c Config) int64 {
	if p.GPU || !p.Pointwise() || !p.Stages(c) || c[Stream] == 0 || c[Vector] == 1 || c[TileY] > 1 {
		return 0
	}
	to, x := p.Sweeps[0].Stores[0].To, p.TilingX(c)
	line := cacheLine / int64(to.Buffer.Elem.Bytes())
	width, height := x.Steps*x.Step(), roundUp(p.TilingY(c).Steps, x.Lanes)
	roomy := int64(len(p.Operands))*(width+line)*height*8 <= p.MaxSharedBytes/2 // so that the skew never makes a schedule illegal
	if !roomy || x.Blocks(p.X.Size) <= 1 || width%line != 0 || line%x.Lanes != 0 {
		return 0
	}
	if _, rowStart, linear := prove.Linear(to.Index[0]).Split(p.X.Var); !linear || (*prove.Scope)(nil).Divisible(rowStart.Expr(), line) {
		return 0
	}
	return line
}

// preferCPUTranspose has three answers on AVX-512: prefetched strips, a Zen 3's panel, and as the variant what a Xeon likes.
func (p *Plan) preferCPUTranspose(c *Config) {
	c[BlockX], c[BlockY], c[Prefetch] = 128, 128, 2048
	if !p.wideCore() {
		return
	}
	c[BlockX] = 256
	stored := p.traffic[slices.IndexFunc(p.traffic, func(a access) bool { return a.store })]
	line := cacheLine / int64(stored.load.Buffer.Elem.Bytes())
	aligned := stored.strides[p.Y.Var]%line == 0
	// Plain stores to so many rows are slow, and the masked ends of short rows cannot stream.
	suits := c[Stream] != 0 && (aligned || p.X.Size >= 16*mostFollowed)
	if p.inVariant {
		suits = aligned
	}
	if !p.vectorFillsLine() || p.Y.Size < 256 || !suits {
		return
	}
	// Strips read and write at once. Their short stores must be whole lines, and memory takes those fastest in pairs.
	c[BlockX], c[BlockY], c[Prefetch] = min(2*line, mostFollowed), 4096, windowBytes
	if !aligned {
		c[BlockX] = mostFollowed // a skew reads a line more of each row
	}
	if c[ThreadX] = min(c[ThreadX], c[BlockX]); p.inVariant {
		c[Prefetch] = 0
	} else if p.mayStripNear() {
		c[Prefetch], c[Near] = 2*windowBytes, 1
	}
}
