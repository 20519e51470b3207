package graph

import (
	"fmt"
	"math"
)

// DType is an element type.
type DType uint8

// The element types. Index is the type of sizes and positions: it never wraps,
// and each kernel picks a width that holds it.
const (
	Bool DType = iota + 1
	I8
	U8
	I32
	I64
	F16
	BF16
	F32
	F64
	Index
)

var dtypeNames = [...]string{"invalid", "boolean", "i8", "u8", "i32", "i64", "f16", "bf16", "f32", "f64", "index"}

func (t DType) String() string { return dtypeNames[t] }

// ParseDType returns the type that String spells as name.
func ParseDType(name string) (DType, bool) {
	for t := Bool; t <= Index; t++ {
		if dtypeNames[t] == name {
			return t, true
		}
	}
	return 0, false
}

// MarshalText spells t by name, so that stored programs do not depend on the order of the constants.
func (t DType) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what MarshalText wrote, the zero DType included.
func (t *DType) UnmarshalText(name []byte) error {
	parsed, ok := ParseDType(string(name))
	if !ok && string(name) != dtypeNames[0] {
		return fmt.Errorf("%q is not an element type", name)
	}
	*t = parsed
	return nil
}

// Bytes is the size of one element in memory.
func (t DType) Bytes() int { return [...]int{0, 1, 1, 1, 4, 8, 2, 2, 4, 8, 8}[t] }

// IsFloat reports whether t is a floating-point type.
func (t DType) IsFloat() bool { return t >= F16 && t <= F64 }

// IsInteger reports whether t is an integer type, Index included.
func (t DType) IsInteger() bool { return t >= I8 && t <= I64 || t == Index }

// Computed is the type that arithmetic on t runs in: 16-bit floats are for storage only.
func (t DType) Computed() DType {
	if t == F16 || t == BF16 {
		return F32
	}
	return t
}

// limits gives the least and the greatest finite value of t.
func (t DType) limits() (least, most float64) {
	switch t {
	case Bool:
		return 0, 1
	case I8:
		return math.MinInt8, math.MaxInt8
	case U8:
		return 0, math.MaxUint8
	case I32:
		return math.MinInt32, math.MaxInt32
	case F16:
		return -65504, 65504
	case BF16, F32:
		return -math.MaxFloat32, math.MaxFloat32
	case F64:
		return -math.MaxFloat64, math.MaxFloat64
	}
	return math.MinInt64, math.MaxInt64
}

func (t DType) holds(n int64) bool {
	least, most := t.limits()
	return least <= float64(n) && float64(n) <= most
}
