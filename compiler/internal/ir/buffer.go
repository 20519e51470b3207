package ir

import "github.com/autotune/autotune/compiler/graph"

// Memory is where a buffer lives.
type Memory uint8

// The memories. On the CPU, Shared is the scratch area of the thread that runs the task.
const (
	Auto     Memory = iota // decided by the loops around the allocation
	Global                 // a parameter, or a temporary that the launcher provides
	Shared                 // one for each block
	Private                // one for each thread
	Register               // a variable made by the registerizer: rank 0, and Lanes wide
)

// Buffer is a row-major array. Distinct buffers never overlap, except Shared ones
// given the same bytes: an output that aliases an input is that input's buffer.
// Global buffers start on a 64-byte boundary.
type Buffer struct {
	Name   string
	Elem   graph.DType
	Shape  []*Expr // empty for a single element
	Memory Memory
	Lanes  int // above 1 for a Register that holds a vector
	Traits

	id uint64
}

// Traits are what a buffer keeps when a pass reshapes it.
type Traits struct {
	// Zeroed marks a Global temporary that the launcher clears once and that every launch leaves cleared.
	Zeroed bool
	// Volatile marks a Global buffer that blocks of one launch pass values through.
	Volatile bool
	// Dense marks a Global temporary that is set in full before any launch that reads it.
	Dense bool
	// Swizzled marks a Shared buffer of tiles with rows of 128 bytes, whose elements lie at Swizzle of their offsets.
	Swizzled bool
}

// NewBuffer returns a buffer distinct from all others.
func NewBuffer(name string, elem graph.DType, memory Memory, shape ...*Expr) *Buffer {
	return &Buffer{Name: name, Elem: elem, Shape: shape, Memory: memory, Lanes: 1, id: lastID.Add(1)}
}

// Len is the number of elements, unsimplified.
func (b *Buffer) Len() *Expr {
	n := Int(1)
	for i, extent := range b.Shape {
		if i == 0 {
			n = extent
		} else {
			n = Apply(Mul, n, extent)
		}
	}
	return n
}

// ConstLen is the number of elements, where every extent is a constant.
func (b *Buffer) ConstLen() (int64, bool) {
	n := int64(1)
	for _, extent := range b.Shape {
		value, ok := extent.ConstInt()
		if !ok {
			return 0, false
		}
		n *= value
	}
	return n, true
}

// Access names Lanes elements of a buffer. With scalar indices they are
// neighbours along the last dimension; a vector index, which only a buffer of
// rank 1 takes, gathers or scatters. A lane whose Mask is false touches no memory
// and loads as zero.
//
// On CUDA a vector access is contiguous, unmasked and aligned to its size, which
// is at most 16 bytes. On the CPU it needs no alignment.
type Access struct {
	Buffer *Buffer
	Index  []*Expr
	Lanes  int
	Mask   *Expr
}

// At is the access to one element, or to the whole of a Register.
func (b *Buffer) At(index ...*Expr) Access { return Access{Buffer: b, Index: index, Lanes: b.Lanes} }

// Load is the expression that reads a.
func (a Access) Load() *Expr {
	return New(Expr{Op: Load, Type: Type{a.Buffer.Elem.Computed(), a.Lanes}, Buffer: a.Buffer, Args: a.Index, Mask: a.Mask})
}

// Access is what the Load e reads.
func (e *Expr) Access() Access {
	return Access{Buffer: e.Buffer, Index: e.Args, Lanes: e.Type.Lanes, Mask: e.Mask}
}

// Scattered reports whether each lane has an index of its own.
func (a Access) Scattered() bool { return len(a.Index) == 1 && a.Index[0].Type.Lanes > 1 }

// Offset is the position of a in its buffer, in elements, unsimplified.
func (a Access) Offset() *Expr {
	if len(a.Index) == 0 {
		return Int(0)
	}
	offset := a.Index[0]
	for i, index := range a.Index[1:] {
		offset = Apply(Add, Apply(Mul, offset, a.Buffer.Shape[i+1]), index)
	}
	return offset
}
