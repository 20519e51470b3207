package search

import (
	"math"
	"math/bits"
	"slices"

	"github.com/autotune/autotune/space/internal/gp"
	"github.com/autotune/autotune/space/internal/grid"
)

// An encoding describes points to a model by the traits of their knobs.
type encoding struct {
	features []gp.Feature
	traits   []trait // the first features
	share    float64 // of each knob in the weights
}

// A trait is a number for each position of one axis.
type trait struct {
	axis   int
	values []float64
}

// Expected weights of each kind of feature, before they are divided by the number of knobs. They
// are small, which makes the model nearly additive until the data shows interactions.
const (
	choiceWeight    = 0.25  // a switch, or a knob of mere names
	identityWeight  = 0.125 // which value a numeric knob has
	magnitudeWeight = 1.0
	roundnessWeight = 0.15
	suppliedWeight  = 0.5 // a feature from the caller, or a prior's prediction
)

// newEncoding gives each knob its identity and, for numbers, its magnitude and how round it is:
// hardware treats 64 more like 128 than like 72.
func newEncoding(e *Engine) *encoding {
	movable := 0.0
	for _, positions := range e.ordered {
		if len(positions) > 1 {
			movable++
		}
	}
	enc := &encoding{share: 1 / max(movable, 4)}
	for axis, positions := range e.ordered {
		ranks := make([]float64, len(positions))
		for rank, position := range positions {
			ranks[position] = float64(rank)
		}
		numbers := e.Numbers[axis]
		if numbers == nil || len(positions) <= 2 {
			enc.add(axis, ranks, gp.Feature{Nominal: true, Weight: choiceWeight})
			continue
		}
		enc.add(axis, ranks, gp.Feature{Nominal: true, Weight: identityWeight})
		magnitudes := ranks
		if slices.Min(numbers) > 0 {
			magnitudes = mapped(numbers, math.Log2)
		}
		enc.add(axis, unitRange(magnitudes), gp.Feature{Weight: magnitudeWeight})
		if slices.ContainsFunc(numbers, func(x float64) bool { return x != 0 && isPowerOfTwo(x) == 0 }) {
			enc.add(axis, mapped(numbers, isPowerOfTwo), gp.Feature{Weight: roundnessWeight})
			enc.add(axis, unitRange(mapped(numbers, factorsOfTwo)), gp.Feature{Weight: roundnessWeight})
		}
	}
	return enc
}

func (enc *encoding) add(axis int, values []float64, feature gp.Feature) {
	if slices.Min(values) < slices.Max(values) {
		feature.Weight *= enc.share
		enc.features = append(enc.features, feature)
		enc.traits = append(enc.traits, trait{axis: axis, values: values})
	}
}

// appendTo appends the features of p to x.
func (enc *encoding) appendTo(x []float64, p grid.Point) []float64 {
	for _, t := range enc.traits {
		x = append(x, t.values[p[t.axis]])
	}
	return x
}

func isPowerOfTwo(x float64) float64 {
	if fraction, _ := math.Frexp(x); fraction == 0.5 {
		return 1
	}
	return 0
}

func factorsOfTwo(x float64) float64 {
	if int64(x) == 0 {
		return 0
	}
	return float64(bits.TrailingZeros64(uint64(int64(x))))
}

func unitRange(values []float64) []float64 {
	least, most := slices.Min(values), slices.Max(values)
	if least == most {
		return make([]float64, len(values))
	}
	return mapped(values, func(x float64) float64 { return (x - least) / (most - least) })
}

func mapped(values []float64, f func(float64) float64) []float64 {
	result := make([]float64, len(values))
	for i, x := range values {
		result[i] = f(x)
	}
	return result
}
