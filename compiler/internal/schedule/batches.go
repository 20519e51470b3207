package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// In a batch of small products, each matrix is read before a core has learnt to follow it. So the core waits for memory and computes in turns.
// A product with one long axis and two short ones is such a batch too, of its blocks or runs along the long one.

// Slab is the matrix that a load or a store has for each of those products.
type Slab struct {
	Access      *ir.Expr
	Rows, Along fuse.Axis
	stored      bool
}

// findSlabs lists them, with the axis that they follow each other along.
func (p *Plan) findSlabs() {
	const fewest, fewestTerms, mostIfShort, leastIfLong = 8, 16, 256, 2048
	if p.GPU || p.Program.Tier < fuse.Words || !p.Contraction || len(p.Sweeps[0].Lead) > 0 || p.Scores != nil && len(p.Scores.Sweeps[0].Inner) > 1 {
		return
	}
	if fuse.Points(p.Batch) >= fewest {
		if others := p.follow(p.Batch[len(p.Batch)-1]); p.slabBytes()+others <= panelBytes {
			return
		}
	}
	axes := []fuse.Axis{p.X, p.Y, p.K()}
	long := slices.DeleteFunc(axes, func(a fuse.Axis) bool { return a.Size <= mostIfShort })
	if p.slabs = nil; p.Scores == nil && len(long) == 1 && long[0].Size >= leastIfLong && p.depth() >= fewestTerms && p.X.Size*p.Y.Size >= mostIfShort {
		p.follow(long[0])
	}
}

// follow finds the slabs along an axis. It gives the bytes of the other matrices that may have a prefetch of their own, which this one would replace.
func (p *Plan) follow(series fuse.Axis) (others int64) {
	traffic, axes := p.traffic, []fuse.Axis{p.X, p.Y, p.K()}
	if p.Scores != nil {
		traffic, axes = slices.Concat(traffic, p.Scores.traffic), append(axes, p.Scores.Sweeps[0].Inner...)
		traffic = slices.DeleteFunc(traffic, func(a access) bool { return a.load.Buffer == p.Kernel.Weight().Buffer }) // they never reach memory
	}
	p.Series, p.Terms = series, p.K()
	for _, a := range traffic {
		own := fuse.UsedBy(a.load.Args[0], axes)
		along := slices.IndexFunc(own, func(axis fuse.Axis) bool { return a.strides[axis.Var] == 1 })
		if len(own) != 2 || along < 0 {
			continue
		}
		slab := Slab{a.load, own[1-along], own[along], a.store}
		switch gathered := a.load.Args[0].ReadsMemory(); {
		case gathered && p.hasKeyRows():
			others += 2 * panelBytes // pages are asked for run by run, however few
		case gathered:
		case !a.load.Args[0].Uses(series.Var):
			others += p.bytesOf(slab)
		case !slices.ContainsFunc(p.slabs, func(s Slab) bool { return s.Access.Buffer == a.load.Buffer && p.bytesOf(s) == p.bytesOf(slab) }):
			p.slabs = append(p.slabs, slab)
		}
	}
	if len(p.slabs) > 2*maxCopies || fuse.Points(axes) == 0 {
		p.slabs = nil
	}
	return others
}

// bytesOf is the size of a slab for one place along the Series.
func (p *Plan) bytesOf(s Slab) int64 {
	return fuse.Points(fuse.Without([]fuse.Axis{s.Rows, s.Along}, p.Series)) * int64(s.Access.Buffer.Elem.Bytes())
}

func (p *Plan) slabBytes() (bytes int64) {
	for _, s := range p.slabs {
		bytes += p.bytesOf(s)
	}
	return bytes
}

// Slabs lists what c asks for ahead. With dot products, attention asks for its next keys instead.
func (p *Plan) Slabs(c Config) []Slab {
	if c[Prefetch] == 0 || c[DotScores] != 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.slabs), func(s Slab) bool { return s.stored && c[Stream] != 0 })
}

// SlabsAhead is how many places along the Series c asks ahead, where each product has so many.
func (p *Plan) SlabsAhead(c Config, places int64) int64 {
	return roundUp(ceilDiv(c[Prefetch], p.slabBytes()), places)
}

// batchIsBeyondCaches reports whether matrices of so many elements, one for each product, come from memory.
func (p *Plan) batchIsBeyondCaches(elements int64) bool {
	return p.Program.Tier >= fuse.Words && len(p.Batch) > 0 && elements*fuse.Points(p.Batch) >= beyondCaches
}

// preferBatch prefetches matrices that would not stay in the caches, and leaves them unpacked if their rows lie close.
func (p *Plan) preferBatch(c *Config) {
	if p.slabs == nil {
		return
	}
	bytes := p.slabBytes() * p.Series.Size * fuse.Points(fuse.Without(p.Batch, p.Series))
	if bytes >= 4*beyondCaches || bytes >= streamBytes && !p.otherCore { // in between, it depends on the last-level cache
		p.preferNear(c)
		p.shortenPieces(c)
	}
	if p.Scores == nil && p.mayReadWideOperand() && p.wideOperandIsCheap() && !slices.ContainsFunc(p.Operands, p.repaysPanel) {
		c[StageX] = 0
	}
}

// shortenPieces leaves the first-level cache room for what the next block or run loads.
func (p *Plan) shortenPieces(c *Config) {
	const room = 32 << 10
	loaded := int64(1)
	for _, s := range p.slabs {
		if !s.stored {
			loaded += p.bytesOf(s)
		}
	}
	switch places := ceilPower(room / loaded); p.Series {
	case p.Terms:
		c[SplitK] = max(max(places, 128)/c[LaneK]/fuse.Points(p.Sweeps[0].Trail), 1)
	case p.Y:
		c[BlockY] = min(c[BlockY], max(3*places/2, 16*tileRows))
	case p.X:
		c[BlockX] = min(c[BlockX], max(places, 4*c[ThreadX]))
	}
}

// repaysPanel reports whether a small matrix along X would be widened for many rows, or has rows that evict each other or take masked loads.
func (p *Plan) repaysPanel(o Operand) bool {
	const fewRows, aliasing = 32, 1024
	widestPitch := int64(aliasing)
	if p.wideCore() { // its second-level cache has room for twice as many such rows
		widestPitch *= 2
	}
	aliased := func(load *ir.Expr) bool {
		pitch := p.Program.Stride(load.Args[0], p.K().Var) * int64(load.Buffer.Elem.Bytes())
		return pitch > widestPitch && pitch%aliasing == 0
	}
	asItLies := o.Value.Op == ir.Load && o.Value.Buffer.Elem == o.Value.Type.Elem
	return o.AlongX && (!asItLies && p.Y.Size > fewRows || p.X.Size < p.lanes || slices.ContainsFunc(fuse.Loads(o.Value), aliased))
}
