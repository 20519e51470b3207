package timing

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// intervalSamples is the fewest that give the median a 95% interval.
const intervalSamples = 6

// Summary is the median of Count samples and its 95% confidence interval, which
// assumes nothing of their distribution. Below six samples, Low and High are the extremes.
type Summary struct {
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	Count  int     `json:"count"`
}

// Summarize gives the zero Summary for no samples.
func Summarize(samples []float64) Summary {
	if len(samples) == 0 {
		return Summary{}
	}
	sample := benchmath.NewSample(slices.Clone(samples), &benchmath.DefaultThresholds)
	s := benchmath.AssumeNothing.Summary(sample, 0.95)
	return Summary{
		Median: s.Center, Low: math.Max(s.Lo, slices.Min(samples)), High: math.Min(s.Hi, slices.Max(samples)), Count: len(samples),
	}
}

// within reports whether half the interval is at most a fraction of the median.
func (s Summary) within(fraction float64) bool {
	return s.Count >= intervalSamples && s.High-s.Low <= 2*fraction*s.Median
}
