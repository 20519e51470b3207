package reference

import (
	"math"
	"slices"

	"github.com/autotune/autotune/internal/parallel"
	"github.com/autotune/autotune/internal/tensor"
)

// A factor is one operand of a contraction, packed.
type factor struct {
	values    []float64
	length    int64
	summaries []summary
}

func (f *factor) line(i int64) []float64 { return f.values[i*f.length : (i+1)*f.length] }

type summary struct {
	values, bounds norms
	grain          float64
	kinds          kinds
	largestFinite  float64 // products of those may overflow in a kernel alone, to an infinity of the other sign
	mayBeZero      bool    // some value that is not 0 here, as a weight that underflows in f32
}

// mayCancelInfinity reports whether a kernel may multiply an infinity of the other line by 0.
func (s *summary) mayCancelInfinity(other *summary) bool {
	return s.mayBeZero && other.kinds&someInfinite != 0
}

// summarise takes nil for bounds that are all 0.
func summarise(line, bounds []float64) summary {
	var g grid
	g.add(line)
	s := summary{values: normsOf(line), bounds: normsOf(bounds), grain: g.grain(), kinds: kindsOf(line...)}
	for k, bound := range bounds {
		s.mayBeZero = s.mayBeZero || bound > 0 && math.Abs(line[k]) <= bound
	}
	if s.largestFinite = s.values.largest; !finite(s.largestFinite) {
		s.largestFinite = normsOf(slices.DeleteFunc(slices.Clone(line), func(x float64) bool { return !finite(x) })).largest
	}
	return s
}

// joinSummaries makes each summary of so far that of its line with the next run of it.
func joinSummaries(soFar, next []summary) []summary {
	if soFar == nil {
		return next
	}
	for i, o := range next {
		s := soFar[i]
		soFar[i] = summary{
			values: s.values.join(o.values), bounds: s.bounds.join(o.bounds), grain: min(s.grain, o.grain), kinds: s.kinds | o.kinds,
			largestFinite: max(s.largestFinite, o.largestFinite), mayBeZero: s.mayBeZero || o.mayBeZero,
		}
	}
	return soFar
}

func (e *evaluation) pack(n *node, lines, over []*axis) (*factor, error) {
	packed, err := e.tabulate(n, slices.Concat(lines, over))
	if err != nil {
		return nil, err
	}
	f := &factor{tensor.View[float64](packed.Data), int64(volume(over)), make([]summary, int64(volume(lines)))}
	return f, parallel.Each(e.ctx, int64(len(f.summaries)), func(i int64) {
		line := f.line(i)
		for k := 0; !n.elem.IsFloat() && k < len(line); k++ {
			line[k] = float64(int64(math.Float64bits(line[k])))
		}
		var bounds []float64
		if packed.bounds != nil {
			bounds = packed.bounds[i*f.length : (i+1)*f.length]
		}
		f.summaries[i] = summarise(line, bounds)
	})
}

type norms struct{ total, euclidean, largest float64 }

func normsOf(line []float64) (n norms) {
	for _, x := range line {
		n.total, n.largest = n.total+math.Abs(x), max(n.largest, math.Abs(x))
	}
	if n.largest > 0 {
		for _, x := range line {
			n.euclidean += (x / n.largest) * (x / n.largest) // scaled, or the squares of small bounds would vanish
		}
	}
	n.euclidean = n.largest * math.Sqrt(n.euclidean)
	return n
}

func (n norms) join(o norms) norms {
	return norms{n.total + o.total, math.Hypot(n.euclidean, o.euclidean), max(n.largest, o.largest)}
}

// dot is at least the dot product of the two lines' absolute values.
func (n norms) dot(o norms) float64 {
	return min(n.euclidean*o.euclidean, n.total*o.largest, n.largest*o.total)
}
