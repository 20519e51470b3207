package kernels

import (
	"slices"
	"unsafe"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
)

// Tensor is an array with the fields Type (a graph.DType), Shape and Strides (in elements), and Data (its bytes).
// Its method Floats lists the elements in row-major order, and As(type, strides) makes a converted copy, as for f16.
type Tensor = measure.Tensor

// Tensors are a call's inputs or outputs, by name.
type Tensors map[string]*Tensor

// Element is the element types that Go has.
type Element interface {
	bool | int8 | uint8 | int32 | int64 | float32 | float64
}

// Of is a row-major tensor that shares the memory of values. Without a shape it is a vector.
// Call refuses it if there are too few values for the shape.
func Of[T Element](values []T, shape ...int64) *Tensor {
	if len(shape) == 0 {
		shape = []int64{int64(len(values))}
	}
	elem := typeOf[T]()
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*elem.Bytes())
	return &Tensor{Type: elem, Shape: slices.Clone(shape), Strides: tensor.RowMajor(shape), Data: data}
}

// Scalar is the value of an input that the workload declares with scalar().
func Scalar[T Element](value T) *Tensor {
	return &Tensor{Type: typeOf[T](), Data: Of([]T{value}).Data}
}

// Values copies the elements out in row-major order, converted to T.
func Values[T Element](t *Tensor) []T {
	dense := t.As(typeOf[T](), tensor.RowMajor(t.Shape))
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(dense.Data))), dense.Len())
}

func typeOf[T Element]() graph.DType {
	var zero T
	switch any(zero).(type) {
	case bool:
		return graph.Bool
	case int8:
		return graph.I8
	case uint8:
		return graph.U8
	case int32:
		return graph.I32
	case int64:
		return graph.I64
	case float32:
		return graph.F32
	}
	return graph.F64
}
