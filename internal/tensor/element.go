package tensor

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/autotune/autotune/compiler/graph"
)

var little = binary.LittleEndian

// View is data as a slice of T, sharing its memory. Every supported host is little-endian.
func View[T int8 | uint8 | uint16 | int32 | int64 | float32 | float64](data []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}

// Float is the element at offset, of any type.
func (t *Tensor) Float(offset int64) float64 {
	switch t.Type {
	case graph.F32:
		return float64(math.Float32frombits(little.Uint32(t.Data[4*offset:])))
	case graph.F64:
		return math.Float64frombits(little.Uint64(t.Data[8*offset:]))
	case graph.F16:
		return fromF16(little.Uint16(t.Data[2*offset:]))
	case graph.BF16:
		return fromBF16(little.Uint16(t.Data[2*offset:]))
	}
	return float64(t.Int(offset))
}

// Int is the element at offset; a float is converted as by Truncate.
func (t *Tensor) Int(offset int64) int64 {
	switch t.Type {
	case graph.Bool, graph.U8:
		return int64(t.Data[offset])
	case graph.I8:
		return int64(int8(t.Data[offset]))
	case graph.I32:
		return int64(int32(little.Uint32(t.Data[4*offset:])))
	case graph.I64, graph.Index:
		return int64(little.Uint64(t.Data[8*offset:]))
	}
	return Truncate(graph.I64, t.Float(offset))
}

// SetFloat stores x at offset, converted as by Round or Truncate.
func (t *Tensor) SetFloat(offset int64, x float64) {
	switch t.Type {
	case graph.F32:
		little.PutUint32(t.Data[4*offset:], math.Float32bits(float32(x)))
	case graph.F64:
		little.PutUint64(t.Data[8*offset:], math.Float64bits(x))
	case graph.F16:
		little.PutUint16(t.Data[2*offset:], toF16(x))
	case graph.BF16:
		little.PutUint16(t.Data[2*offset:], toBF16(x))
	default:
		t.SetInt(offset, Truncate(t.Type, x))
	}
}

// SetInt stores n at offset, converted as by Wrap or Round.
func (t *Tensor) SetInt(offset, n int64) {
	switch t.Type {
	case graph.Bool, graph.I8, graph.U8:
		t.Data[offset] = byte(Wrap(t.Type, n))
	case graph.I32:
		little.PutUint32(t.Data[4*offset:], uint32(n))
	case graph.I64, graph.Index:
		little.PutUint64(t.Data[8*offset:], uint64(n))
	default:
		t.SetFloat(offset, float64(n))
	}
}
