package verify

import (
	"math"
	"math/rand/v2"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/parallel"
	"github.com/autotune/autotune/internal/tensor"
)

// chunk is the number of elements that one goroutine fills or checks at a time.
const chunk = 1 << 16

// fill sets every element of t's storage. The data does not depend on the number of cores.
func (m *maker) fill(t *tensor.Tensor, set func(offset int64, rng *rand.Rand)) *tensor.Tensor {
	n, seed := tensor.Span(t.Shape, t.Strides), m.rng.Uint64()
	// A cancellation is reported by the evaluation that follows.
	_ = parallel.Each(m.ctx, (n+chunk-1)/chunk, func(i int64) {
		rng := rand.New(rand.NewPCG(seed, uint64(i)))
		for offset := i * chunk; offset < min(n, (i+1)*chunk); offset++ {
			set(offset, rng)
		}
	})
	return t
}

// random draws evenly from v's range; without one, from -1 to 1 or among small integers.
func (m *maker) random(v *graph.Value) *tensor.Tensor {
	t := tensor.For(m.graph, v)
	if v.IsScalar() {
		t.SetFloat(0, v.Default())
		return t
	}
	lo, hi, ranged := v.Range()
	if !t.Type.IsFloat() {
		least, greatest := tensor.Limits(t.Type)
		if ranged {
			least, greatest = tensor.Truncate(t.Type, math.Ceil(lo)), tensor.Truncate(t.Type, math.Ceil(hi)-1)
		} else if t.Type.Bytes() > 1 {
			least, greatest = -100, 100
		}
		count := min(uint64(max(least, greatest)-least), math.MaxUint64-1) + 1
		return m.fill(t, func(offset int64, rng *rand.Rand) { t.SetInt(offset, least+int64(rng.Uint64N(count))) })
	}
	if !ranged {
		lo, hi = -1, 1
	}
	return m.fill(t, func(offset int64, rng *rand.Rand) {
		for range 16 { // rounding can carry a draw out of the range
			share := rng.Float64()
			t.SetFloat(offset, lo*(1-share)+hi*share)
			if x := t.Float(offset); lo <= x && x < hi {
				break
			}
		}
	})
}

// A scale says how large the sums of whole numbers get.
type scale struct {
	choices int    // distinct values
	oneIn   uint64 // how rare an element that is not zero is
}

// Zeros hide a dropped element, so they come last: only a sum of over 2^24 terms in f32 needs them.
var wholeNumberScales = []scale{{6, 1}, {2, 1}, {2, 4}, {2, 64}}

// wholeNumbers draws from the smallest that v's range allows, leaving out 0.
func (m *maker) wholeNumbers(v *graph.Value, s scale) *tensor.Tensor {
	const denseEdge = 4096 // guards and tails go wrong at the ends
	lo, hi, ranged := v.Range()
	if !ranged {
		lo, hi = math.Inf(-1), math.Inf(1)
	}
	if v.Type() == graph.U8 {
		lo = 0
	}
	values := smallestValues(lo, hi, s.choices)
	if values == nil {
		return m.random(v)
	}
	t := tensor.For(m.graph, v)
	last, sparse := tensor.Span(t.Shape, t.Strides)-1, s.oneIn > 1 && lo <= 0 && 0 < hi
	return m.fill(t, func(offset int64, rng *rand.Rand) {
		if !sparse || min(offset, last-offset) < denseEdge || rng.Uint64N(s.oneIn) == 0 {
			t.SetFloat(offset, values[rng.IntN(len(values))])
		}
	})
}

// smallestValues lists up to n non-zero numbers near 0, from lo up to hi. If that holds
// fewer than two whole ones they are halves, quarters and so on, whose sums are as exact.
func smallestValues(lo, hi float64, n int) []float64 {
	for step := 1.0; step >= 0x1p-12; step /= 2 {
		var values []float64
		centre := math.Round(min(max(0, lo), hi)/step) * step
		for k := 0; k <= 2*n && len(values) < n; k++ {
			away := float64((k + 1) / 2 * (2*(k%2) - 1)) // 0, 1, -1, 2, -2, ...
			if x := centre + away*step; x != 0 && lo <= x && x < hi {
				values = append(values, x)
			}
		}
		if len(values) >= 2 {
			return values
		}
	}
	return nil
}
