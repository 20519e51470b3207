// Package arena is memory that a process shares with its workers. It is one
// nameless file, cut into slabs that each side maps for itself, so tensors are
// never copied through a pipe and nothing is left behind by a kill.
package arena

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/native"
)

const (
	hugePage  = 2 << 20
	smallPage = 64 << 10 // a multiple of every page size in use
	// hugeFrom is the size from which the luck of physical placement shows in cache conflicts.
	hugeFrom = 128 << 10
)

// ErrTooLarge reports a request beyond the machine's memory.
var ErrTooLarge = errors.New("out of memory")

// Extent is a slab's place in the file. Offsets are never reused, so one names its slab.
type Extent struct{ Offset, Length int64 }

// Slab is a mapped part of the arena.
type Slab struct {
	Extent
	*Mapping
}

// Arena hands out slabs. It serves one goroutine at a time.
type Arena struct {
	File *os.File
	end  int64
	live []*Slab
}

// New returns an empty arena.
func New() (*Arena, error) {
	file, err := native.AnonymousFile(nil)
	return &Arena{File: file}, err
}

// Alloc returns a zeroed slab of at least size bytes.
func (a *Arena) Alloc(size int64) (*Slab, error) {
	var held int64
	for _, slab := range a.live {
		held += slab.Length
	}
	if err := checkRoom(size, held, physicalMemory(), native.AvailableMemory()); err != nil {
		return nil, err
	}
	page := int64(smallPage)
	if size >= hugeFrom {
		page = hugePage
	}
	extent := Extent{Offset: RoundUp(a.end, page), Length: RoundUp(max(size, 1), page)}
	if err := a.File.Truncate(extent.Offset + extent.Length); err != nil {
		return nil, err
	}
	a.end = extent.Offset + extent.Length
	mapping, err := Map(a.File, extent, true)
	if err != nil {
		return nil, err
	}
	slab := &Slab{extent, mapping}
	a.live = append(a.live, slab)
	return slab, nil
}

// checkRoom blames other programs for a shortage only if the tensors would take at most half the machine.
func checkRoom(size, held, total, available int64) error {
	switch {
	case size >= 0 && size <= min(total-held, available):
		return nil
	case size >= 0 && size <= total/2-held:
		return backend.Unavailablef("other programs hold the machine's memory, and leave %d MiB where %d are needed", available>>20, size>>20)
	}
	return fmt.Errorf("%w: %d MiB more do not fit beside %d MiB of tensors in this machine's %d MiB", ErrTooLarge, uint64(size)>>20, held>>20, total>>20)
}

// Free gives a slab's memory back to the system.
func (a *Arena) Free(slab *Slab) {
	a.live = slices.DeleteFunc(a.live, func(other *Slab) bool { return other == slab })
	slab.Unmap()
	discard(a.File, slab.Extent)
}

// Close frees every slab.
func (a *Arena) Close() {
	for _, slab := range a.live {
		slab.Unmap()
	}
	a.live = nil
	a.File.Close()
}

// Pool keeps used slabs for the next trial, since fresh pages are slow to get.
type Pool struct{ spare []*Slab }

// Take removes and returns the smallest spare slab of at least size bytes, or nil.
func (p *Pool) Take(size int64) *Slab {
	i := slices.IndexFunc(p.spare, func(s *Slab) bool { return s.Length >= size })
	if i < 0 {
		return nil
	}
	slab := p.spare[i]
	p.spare = slices.Delete(p.spare, i, i+1)
	return slab
}

// Put adds a spare slab.
func (p *Pool) Put(slab *Slab) {
	p.spare = append(p.spare, slab)
	slices.SortStableFunc(p.spare, func(a, b *Slab) int { return cmp.Compare(a.Length, b.Length) })
}

// Drain removes and returns all spare slabs.
func (p *Pool) Drain() []*Slab {
	spare := p.spare
	p.spare = nil
	return spare
}

// RoundUp returns the least multiple of unit that is at least n.
func RoundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }
