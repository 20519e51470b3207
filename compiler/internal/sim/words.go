package sim

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// onWords holds the operations on narrow numbers that share 32 bits.
var onWords = map[ir.Op]func(a, b word) word{
	ir.PairBF16: func(a, b word) word { return word(int32(bfloatBits(a)>>16 | bfloatBits(b))) },
	ir.DotBF16: func(a, b word) word {
		return toWord(float64(float32(upperHalf(a)*upperHalf(b) + upperHalf(a<<16)*upperHalf(b<<16))))
	},
	ir.DotI16: func(a, b word) word { return word(int32(word(int16(a))*word(int16(b)) + (a>>16)*(b>>16))) },
	ir.DotBytes: func(a, b word) (sum word) {
		for bit := 0; bit < 32; bit += 8 {
			sum += word(uint8(a>>bit)) * word(int8(b>>bit))
		}
		return sum
	},
}

func wordsOf(elem graph.DType) func(lane int, args [][]word) word {
	return func(lane int, args [][]word) word {
		if elem == graph.F32 {
			return onWords[ir.PairBF16](args[0][2*lane], args[0][2*lane+1])
		}
		bytes := args[0][4*lane:]
		return word(int32(bytes[0]&255 | bytes[1]&255<<8 | bytes[2]&255<<16 | bytes[3]<<24))
	}
}

func bfloatBits(x word) uint32 {
	bits := math.Float32bits(float32(toFloat(x)))
	if bits&0xffff != 0 && !math.IsNaN(toFloat(x)) {
		fail(Invalid, "%g is packed as bf16, which does not hold it", toFloat(x))
	}
	return bits &^ 0xffff
}

func upperHalf(w word) float64 { return float64(math.Float32frombits(uint32(w) &^ 0xffff)) }
