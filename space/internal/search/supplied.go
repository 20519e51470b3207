package search

import (
	"math"
	"slices"

	"github.com/autotune/autotune/space/internal/grid"
)

// supplied brings the caller's features to a logarithmic scale on which each spans about 1.
type supplied struct {
	features     func(grid.Point) []float64
	least, spans []float64
	known        map[string][]float64 // the leaders' neighbours come up in every proposal
}

const maxKnown = 1 << 14

// newSupplied learns the features' ranges from a sample.
func newSupplied(features func(grid.Point) []float64, sample []grid.Point) *supplied {
	s := &supplied{features: features, known: map[string][]float64{}}
	if features == nil {
		return s
	}
	var columns [][]float64
	for _, p := range sample {
		for i, x := range features(p) {
			if i == len(columns) {
				columns = append(columns, nil)
			}
			if finite(x) {
				columns[i] = append(columns[i], squash(x))
			}
		}
	}
	s.least, s.spans = make([]float64, len(columns)), make([]float64, len(columns))
	for i, column := range columns {
		if len(column) > 0 {
			s.least[i], s.spans[i] = slices.Min(column), slices.Max(column)-slices.Min(column)
		}
	}
	return s
}

// appendTo appends the features of p to x. One that the caller cannot give is taken to be middling.
func (s *supplied) appendTo(x []float64, p grid.Point) []float64 {
	if len(s.spans) == 0 {
		return x
	}
	scaled, ok := s.known[string(p.AppendKey(make([]byte, 0, 64)))]
	if !ok {
		if len(s.known) == maxKnown {
			clear(s.known)
		}
		scaled = s.scale(s.features(p))
		s.known[p.Key()] = scaled
	}
	return append(x, scaled...)
}

func (s *supplied) scale(raw []float64) []float64 {
	x := make([]float64, 0, len(s.spans))
	for i, span := range s.spans {
		if i < len(raw) && finite(raw[i]) && span > 0 {
			x = append(x, (squash(raw[i])-s.least[i])/span)
		} else {
			x = append(x, 0.5)
		}
	}
	return x
}

// squash is logarithmic for large numbers of either sign, and linear near zero.
func squash(x float64) float64 { return math.Asinh(x) }

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
