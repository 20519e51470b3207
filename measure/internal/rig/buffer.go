package rig

import (
	"bytes"
	"fmt"

	"github.com/autotune/autotune/measure/internal/arena"
	"github.com/autotune/autotune/measure/internal/backend"
)

// Kind says who writes a buffer.
type Kind int

// The kinds of buffer. The problem needs the first two, and a schedule the others.
const (
	Constant Kind = iota // filled before its first call, and read-only for kernels
	Variable
	scratch
	zeroedScratch
)

const (
	pageBytes = 4096
	// stagger starts buffers apart, so that streams through them share neither the low
	// 12 address bits nor cache sets. It keeps the 256-byte alignment that GPUs like.
	stagger = pageBytes + 5*256
)

// Crowd has a CPU's later buffers start at the same place in their pages, as allocators leave large
// ones. Some streaming stores are then ten times slower, and a schedule with those must not win.
func (r *Rig) Crowd() {
	if r.threads > 0 {
		r.apart = pageBytes
	}
}

// The zones around constants read as NaN, which spoils any result that uses them.
// Others differ, or a kernel that copies one zone to another would go unseen.
var (
	nanGuard   = bytes.Repeat([]byte{0xFF}, backend.GuardBytes)
	plainGuard = bytes.Repeat([]byte{0xA5}, backend.GuardBytes)
)

// Buffer is storage that kernels can reach.
type Buffer struct {
	Data []byte

	name     string
	kind     Kind
	slab     *arena.Slab
	start    int64
	resident bool
}

// Place returns a buffer whose content is undefined. Those of one call should differ in slot.
func (r *Rig) Place(name string, kind Kind, size int64, slot int) (*Buffer, error) {
	b := &Buffer{name: name, kind: kind, start: backend.GuardBytes + int64(slot%16)*r.apart}
	needed := b.start + size + backend.GuardBytes
	if kind != Constant {
		b.slab = r.spare.Take(needed)
	}
	if b.slab == nil {
		for _, outgrown := range r.spare.Drain() {
			r.client.Detach(outgrown.Extent)
			r.arena.Free(outgrown)
		}
		var err error
		if b.slab, err = r.arena.Alloc(needed); err != nil {
			return nil, fmt.Errorf("allocating %s: %w", name, err)
		}
	}
	b.Data = b.slab.Data[b.start : b.start+size : b.start+size]
	return b, nil
}

// Release keeps the memory of buffers for later ones. Constants last as long as the rig.
func (r *Rig) Release(buffers ...*Buffer) {
	for _, b := range buffers {
		r.spare.Put(b.slab)
	}
}

func (b *Buffer) describe() backend.Buffer {
	return backend.Buffer{
		Name: b.name, Slab: b.slab.Offset, Start: b.start, Bytes: int64(len(b.Data)), Resident: b.resident, Scratch: b.kind >= scratch,
	}
}

func (b *Buffer) guards() (before, after, pattern []byte) {
	start, end := b.describe().Guarded()
	pattern = plainGuard
	if b.kind == Constant {
		pattern = nanGuard
	}
	return b.slab.Data[start:b.start], b.slab.Data[end-backend.GuardBytes : end], pattern
}

func (b *Buffer) writeGuards() {
	before, after, pattern := b.guards()
	copy(before, pattern)
	copy(after, pattern)
}

func (b *Buffer) checkGuards() error {
	switch before, after, pattern := b.guards(); {
	case !bytes.Equal(before, pattern):
		return backend.Faultf(backend.Wrong, "the kernel wrote before the start of %s", b.name)
	case !bytes.Equal(after, pattern):
		return backend.Faultf(backend.Wrong, "the kernel wrote past the end of %s", b.name)
	}
	return nil
}
