package tensor

import (
	"math"

	"github.com/x448/float16"

	"github.com/autotune/autotune/compiler/graph"
)

// Round is the value of the float type t nearest to x; a tie goes to the even one.
func Round(t graph.DType, x float64) float64 {
	switch t {
	case graph.F32:
		return float64(float32(x))
	case graph.F16:
		return fromF16(toF16(x))
	case graph.BF16:
		return fromBF16(toBF16(x))
	}
	return x
}

// Wrap is n as the integer type t, which keeps its low bits. Any n but 0 is a true boolean.
func Wrap(t graph.DType, n int64) int64 {
	switch t {
	case graph.Bool:
		if n != 0 {
			return 1
		}
	case graph.I8:
		return int64(int8(n))
	case graph.U8:
		return int64(uint8(n))
	case graph.I32:
		return int64(int32(n))
	}
	return n
}

// Truncate is x as the integer type t: rounded towards zero, saturated, and 0 for
// NaN. Any x but 0 is a true boolean.
func Truncate(t graph.DType, x float64) int64 {
	lo, hi := Limits(t)
	switch {
	case t == graph.Bool && x != 0:
		return 1
	case math.IsNaN(x):
		return 0
	case x <= float64(lo):
		return lo
	case x >= float64(hi):
		return hi
	}
	return int64(x)
}

// Limits is the least and the greatest value of an integer or boolean type.
func Limits(t graph.DType) (lo, hi int64) {
	switch t {
	case graph.Bool:
		return 0, 1
	case graph.I8:
		return math.MinInt8, math.MaxInt8
	case graph.U8:
		return 0, math.MaxUint8
	case graph.I32:
		return math.MinInt32, math.MaxInt32
	}
	return math.MinInt64, math.MaxInt64
}

func fromF16(bits uint16) float64  { return float64(float16.Frombits(bits).Float32()) }
func fromBF16(bits uint16) float64 { return float64(math.Float32frombits(uint32(bits) << 16)) }

func toF16(x float64) uint16 { return float16.Fromfloat32(math.Float32frombits(roundToOdd(x))).Bits() }

func toBF16(x float64) uint16 {
	bits := roundToOdd(x)
	if math.IsNaN(x) {
		return uint16(bits>>16) | 0x40
	}
	return uint16((bits + 0x7FFF + bits>>16&1) >> 16)
}

// roundToOdd gives the bits of an f32 that rounds to 16 bits as x itself would:
// rounding to nearest twice can turn a near tie into a tie.
func roundToOdd(x float64) uint32 {
	nearest := float32(x)
	bits := math.Float32bits(nearest)
	if float64(nearest) == x || math.IsNaN(x) {
		return bits
	}
	if math.Abs(float64(nearest)) > math.Abs(x) {
		bits--
	}
	return bits | 1
}
