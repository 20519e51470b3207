// Package tensor holds arrays in host memory, laid out as kernels see them, and
// reads and writes them as .npy files.
//
// An element is named by its offset in the storage, counted in elements. A
// scalar is a tensor of rank 0.
package tensor

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/autotune/autotune/compiler/graph"
)

const alignment = 64

// Tensor is a strided array. Strides count elements and are never negative.
type Tensor struct {
	Type           graph.DType
	Shape, Strides []int64
	Data           []byte // little-endian; the constructors start it on a 64-byte boundary
}

// New returns a row-major tensor of zeros.
func New(t graph.DType, shape ...int64) *Tensor { return Strided(t, shape, RowMajor(shape)) }

// Strided returns a tensor of zeros with just enough storage for its strides.
func Strided(t graph.DType, shape, strides []int64) *Tensor {
	return &Tensor{t, slices.Clone(shape), slices.Clone(strides), aligned(Span(shape, strides) * int64(t.Bytes()))}
}

// Of returns a row-major tensor of values, each converted as by SetFloat.
func Of(t graph.DType, shape []int64, values ...float64) *Tensor {
	made := New(t, shape...)
	for i, x := range values {
		made.SetFloat(int64(i), x)
	}
	return made
}

func aligned(size int64) []byte {
	data := make([]byte, size+alignment)
	skip := int64(-uintptr(unsafe.Pointer(&data[0])) % alignment)
	return data[skip : skip+size : skip+size]
}

// RowMajor is the strides of a dense array whose last index runs fastest.
func RowMajor(shape []int64) []int64 {
	strides := make([]int64, len(shape))
	step := int64(1)
	for i, extent := range slices.Backward(shape) {
		strides[i] = step
		step *= extent
	}
	return strides
}

// Count is the number of elements in an array of this shape.
func Count(shape []int64) int64 {
	n := int64(1)
	for _, extent := range shape {
		n *= extent
	}
	return n
}

// Span is the length, in elements, of the storage that a layout reaches.
func Span(shape, strides []int64) int64 {
	last := int64(0)
	for i, extent := range shape {
		if extent == 0 {
			return 0
		}
		last += (extent - 1) * strides[i]
	}
	return last + 1
}

// Len is the number of elements.
func (t *Tensor) Len() int64 { return Count(t.Shape) }

// IsRowMajor reports whether element number i is at offset i.
func (t *Tensor) IsRowMajor() bool {
	for i, dense := range RowMajor(t.Shape) {
		if t.Shape[i] > 1 && t.Strides[i] != dense {
			return false
		}
	}
	return true
}

// Offset is the place in the storage of element number i, counted row-major.
func (t *Tensor) Offset(i int64) int64 {
	offset := int64(0)
	for axis, extent := range slices.Backward(t.Shape) {
		offset += i % extent * t.Strides[axis]
		i /= extent
	}
	return offset
}

// Index is the position along each axis of element number i.
func (t *Tensor) Index(i int64) []int64 {
	index := make([]int64, len(t.Shape))
	for axis, extent := range slices.Backward(t.Shape) {
		index[axis], i = i%extent, i/extent
	}
	return index
}

// Offsets yields each element's number and offset, in row-major order.
func (t *Tensor) Offsets() iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		n, row, step := t.Len(), int64(1), int64(0)
		if rank := len(t.Shape); rank > 0 {
			row, step = t.Shape[rank-1], t.Strides[rank-1]
		}
		for first := int64(0); first < n; first += row {
			base := t.Offset(first)
			for i := range row {
				if !yield(first+i, base+i*step) {
					return
				}
			}
		}
	}
}

// Floats lists the elements in row-major order.
func (t *Tensor) Floats() []float64 {
	values := make([]float64, t.Len())
	for i, offset := range t.Offsets() {
		values[i] = t.Float(offset)
	}
	return values
}

// Clone returns a copy that shares no memory with t.
func (t *Tensor) Clone() *Tensor {
	copied := Strided(t.Type, t.Shape, t.Strides)
	copy(copied.Data, t.Data)
	return copied
}

// As returns a copy of t with another type and layout.
func (t *Tensor) As(elem graph.DType, strides []int64) *Tensor {
	copied := Strided(elem, t.Shape, strides)
	dense, size := copied.IsRowMajor(), int64(elem.Bytes())
	if elem == t.Type && dense && t.IsRowMajor() {
		copy(copied.Data, t.Data)
		return copied
	}
	for i, from := range t.Offsets() {
		to := i
		if !dense {
			to = copied.Offset(i)
		}
		if elem == t.Type {
			copy(copied.Data[to*size:(to+1)*size], t.Data[from*size:])
		} else {
			copied.SetFloat(to, t.Float(from))
		}
	}
	return copied
}

// String is the type and shape, such as f32[2, 3].
func (t *Tensor) String() string { return t.Type.String() + FormatIndex(t.Shape) }

// FormatIndex spells an index or a shape as [2, 3].
func FormatIndex(index []int64) string { return "[" + joinInts(index) + "]" }

func joinInts(list []int64) string {
	parts := make([]string, len(list))
	for i, n := range list {
		parts[i] = strconv.FormatInt(n, 10)
	}
	return strings.Join(parts, ", ")
}
