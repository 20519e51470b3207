package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Posterior predicts from fitted data. It is valid until its kernel learns, and not safe for concurrent use.
type Posterior struct {
	kernel   *Kernel
	columns  [][]float64 // by feature, its value at each point
	gram     [][]float64 // the covariances, below the diagonal
	factor   factor
	alpha    []float64 // K⁻¹(y − mean), for the observed points
	mean     float64
	variance float64
	trend    int // the feature that adds to the mean, or -1
	slope    float64

	// The point last predicted. Successive ones tend to share most features, so only changes are worked out.
	at          []float64
	atDistances []float64
	covariances []float64
}

// Fit conditions on the values y at the first len(y) points, at least one. Any further points are
// about to be measured: they leave the mean alone and lower the uncertainty around them.
func (k *Kernel) Fit(points [][]float64, y []float64) *Posterior {
	n := len(points)
	p := &Posterior{kernel: k, gram: triangle(n), atDistances: make([]float64, n), covariances: make([]float64, n)}
	p.at = slices.Clone(points[0])
	for f := range k.features {
		column := make([]float64, n)
		for i, x := range points {
			column[i] = x[f]
			k.addDistances(p.gram[i][:i], f, 1, x[f], column)
		}
		p.columns = append(p.columns, column)
	}
	for i, row := range triangle(n) {
		p.atDistances[i] = p.gram[i][0]
		for j := range i {
			row[j] = math.Exp(-p.gram[i][j])
		}
		row[i] = 1 + k.noise()
		copy(p.gram[i], row)
		p.factor = p.factor.extend(row)
	}
	p.solve(y)
	return p
}

// solve estimates the mean by generalised least squares, as the plain average of a search's
// results leans towards the region where it has been digging.
func (p *Posterior) solve(y []float64) {
	const leastVariance = 1e-12
	l := p.factor[:len(y)]
	ones := slices.Repeat([]float64{1}, len(y))
	l.forward(ones)
	centre := func(column []float64) (whitened []float64, mean float64) {
		whitened = slices.Clone(column[:len(y)])
		l.forward(whitened)
		mean = floats.Dot(ones, whitened) / floats.Dot(ones, ones)
		floats.AddScaled(whitened, -mean, ones)
		return whitened, mean
	}
	p.alpha, p.mean = centre(y)
	if p.trend = slices.IndexFunc(p.kernel.features, func(f Feature) bool { return f.Trend }); p.trend >= 0 {
		// The trend is believed at first, and then as far as the data bears it out.
		const expectedSlope, conviction = 0.5, 1.0
		trend, mean := centre(p.columns[p.trend])
		p.slope = (floats.Dot(trend, p.alpha) + conviction*expectedSlope) / (floats.Dot(trend, trend) + conviction)
		floats.AddScaled(p.alpha, -p.slope, trend)
		p.mean -= p.slope * mean
	}
	p.variance = max(floats.Dot(p.alpha, p.alpha)/float64(len(y)), leastVariance)
	l.backward(p.alpha)
}

// Mean predicts the value at x.
func (p *Posterior) Mean(x []float64) float64 {
	for f, column := range p.columns {
		if x[f] != p.at[f] {
			p.kernel.addDistances(p.atDistances, f, -1, p.at[f], column)
			p.kernel.addDistances(p.atDistances, f, 1, x[f], column)
			p.at[f] = x[f]
		}
	}
	for i, distance := range p.atDistances {
		p.covariances[i] = math.Exp(-distance)
	}
	mean := p.mean + floats.Dot(p.alpha, p.covariances[:len(p.alpha)])
	if p.trend >= 0 {
		mean += p.slope * x[p.trend]
	}
	return mean
}

// Improvement is the amount by which the value at x is expected to exceed target. Where a cheap
// bound shows that this is under floor, it returns 0.
func (p *Posterior) Improvement(x []float64, target, floor float64) float64 {
	gain := p.Mean(x) - target
	nearest := floats.Max(p.covariances)
	if p.expectedExcess(gain, nearest*nearest/(1+p.kernel.noise())) < floor {
		return 0
	}
	p.factor.forward(p.covariances)
	return p.expectedExcess(gain, floats.Dot(p.covariances, p.covariances))
}

// expectedExcess is E max(0, gain + error), when the data explains the given share of the variance.
func (p *Posterior) expectedExcess(gain, explained float64) float64 {
	const daring = 0.8 // under 1, as budgets are too short to chase every doubt
	deviation := daring * math.Sqrt(p.variance*max(1-explained, 1e-9))
	z := gain / deviation
	return gain*math.Erfc(-z/math.Sqrt2)/2 + deviation*math.Exp(-z*z/2)/math.Sqrt(2*math.Pi)
}
