package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// In a batch of small products, each matrix is read before a core has learnt to follow it. So the core waits for memory and computes in turns.

// Slab is the matrix that a load or a store has for each product of the batch.
type Slab struct {
	Access      *ir.Expr
	Rows, Along fuse.Axis
	Stored      bool
}

// Bytes is the size of one such matrix.
func (s Slab) Bytes() int64 { return s.Rows.Size * s.Along.Size * int64(s.Access.Buffer.Elem.Bytes()) }

// findSlabs lists them, if those of a few products fit the second-level cache.
func (p *Plan) findSlabs() {
	const fewest = 8 // products
	if p.GPU || p.Program.Tier < fuse.Words || !p.Contraction || len(p.Sweeps[0].Inner) != 1 || fuse.Points(p.Batch) < fewest {
		return
	}
	traffic, axes := p.traffic, []fuse.Axis{p.X, p.Y, p.K()}
	if p.Scores != nil {
		traffic, axes = slices.Concat(traffic, p.Scores.traffic), append(axes, p.Scores.Sweeps[0].Inner...)
		traffic = slices.DeleteFunc(traffic, func(a access) bool { return a.load.Buffer == p.Kernel.Weight().Buffer }) // they never reach memory
	}
	if fuse.Points(axes) == 0 {
		return
	}
	for _, a := range traffic {
		own := fuse.UsedBy(a.load.Args[0], axes)
		along := slices.IndexFunc(own, func(axis fuse.Axis) bool { return a.strides[axis.Var] == 1 })
		if len(own) != 2 || along < 0 || a.load.Args[0].ReadsMemory() || !a.load.Args[0].Uses(p.Batch[len(p.Batch)-1].Var) {
			continue
		}
		slab := Slab{a.load, own[1-along], own[along], a.store}
		if !slices.ContainsFunc(p.slabs, func(s Slab) bool { return s.Access.Buffer == a.load.Buffer && s.Bytes() == slab.Bytes() }) {
			p.slabs = append(p.slabs, slab)
		}
	}
	if len(p.slabs) > 2*maxCopies || p.slabBytes() > panelBytes {
		p.slabs = nil
	}
}

func (p *Plan) slabBytes() (bytes int64) {
	for _, s := range p.slabs {
		bytes += s.Bytes()
	}
	return bytes
}

// Slabs lists what c asks for of a later product, and says how much later that is. With dot products, attention asks for its next keys instead.
func (p *Plan) Slabs(c Config) (slabs []Slab, ahead int64) {
	if c[Prefetch] == 0 || c[DotScores] != 0 || p.slabs == nil {
		return nil, 0
	}
	return slices.DeleteFunc(slices.Clone(p.slabs), func(s Slab) bool { return s.Stored && c[Stream] != 0 }), ceilDiv(c[Prefetch], p.slabBytes())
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
	if p.slabBytes()*fuse.Points(p.Batch) >= streamBytes {
		p.preferNear(c)
	}
	if p.Scores == nil && p.mayReadWideOperand() && p.wideOperandIsCheap() && !slices.ContainsFunc(p.Operands, p.repaysPanel) {
		c[StageX] = 0
	}
}

// repaysPanel reports whether a small matrix along X would be widened for many rows, or has rows that evict each other.
func (p *Plan) repaysPanel(o Operand) bool {
	const fewRows, widestPitch = 32, 2048
	far := func(load *ir.Expr) bool {
		return p.Program.Stride(load.Args[0], p.K().Var)*int64(load.Buffer.Elem.Bytes()) > widestPitch
	}
	asItLies := o.Value.Op == ir.Load && o.Value.Buffer.Elem == o.Value.Type.Elem
	return o.AlongX && (!asItLies && p.Y.Size > fewRows || slices.ContainsFunc(fuse.Loads(o.Value), far))
}
