// Package gp is Gaussian-process regression that learns how much each feature matters.
//
// Two points are as far apart as the weighted sum of their squared differences, feature by feature, and
// their covariance falls exponentially with that distance. The weights and the noise are fitted one
// gradient step at a time, under a prior that keeps them sensible while there is little data.
package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A Feature is one coordinate of the points, whose values span about 1.
type Feature struct {
	Nominal bool    // its values are only equal or different
	Weight  float64 // what is expected before any data
	Trend   bool    // it is itself a rough prediction; at most one feature is
}

// A Kernel holds what has been learned about the features.
type Kernel struct {
	features []Feature
	params   []param // a weight for each feature, then the noise
	steps    float64
}

// A param is a positive number with a log-normal prior and the state of its Adam optimiser.
type param struct {
	value, expected float64
	momentum, scale float64
}

// NewKernel starts from the expected weights.
func NewKernel(features []Feature) *Kernel {
	k := &Kernel{features: features}
	for _, f := range features {
		k.params = append(k.params, param{value: f.Weight, expected: f.Weight})
	}
	const noise = 0.01 // as a share of the signal's variance
	k.params = append(k.params, param{value: noise, expected: noise})
	return k
}

func (k *Kernel) noise() float64 { return k.params[len(k.features)].value }

// addDistances adds scale times one feature's weighted differences between x and each of column.
func (k *Kernel) addDistances(distances []float64, feature int, scale, x float64, column []float64) {
	weight := scale * k.params[feature].value
	column = column[:len(distances)]
	if k.features[feature].Nominal {
		for i, other := range column {
			distances[i] += weight * min1(math.Abs(x-other))
		}
		return
	}
	for i, other := range column {
		distances[i] += weight * (x - other) * (x - other)
	}
}

// min1 is min(x, 1) without a branch, which the data would make unpredictable.
func min1(x float64) float64 { return (x + 1 - math.Abs(x-1)) / 2 }

// Learn takes one step towards the weights and noise that best explain the fitted data.
func (k *Kernel) Learn(p *Posterior) {
	gradient := make([]float64, len(k.params))
	differences := make([]float64, len(p.alpha))
	for i, row := range p.factor[:len(p.alpha)].inverse() {
		// Row i becomes the likelihood's derivative by each distance.
		gradient[len(k.features)] += k.noise() * (p.alpha[i]*p.alpha[i]/p.variance - row[i]) / 2
		for j := range i {
			row[j] = (row[j] - p.alpha[i]*p.alpha[j]/p.variance) * p.gram[i][j]
		}
		for f, column := range p.columns {
			clear(differences[:i])
			k.addDistances(differences[:i], f, 1, column[i], column)
			gradient[f] += floats.Dot(differences[:i], row[:i])
		}
	}
	k.steps++
	for i := range k.params {
		k.params[i].climb(gradient[i], k.steps)
	}
}

// climb is one Adam step on the parameter's logarithm.
func (p *param) climb(gradient, step float64) {
	const rate, priorVariance = 0.15, 0.5
	const momentumDecay, scaleDecay = 0.5, 0.95
	gradient -= math.Log(p.value/p.expected) / priorVariance
	p.momentum = momentumDecay*p.momentum + (1-momentumDecay)*gradient
	p.scale = scaleDecay*p.scale + (1-scaleDecay)*gradient*gradient
	p.value *= math.Exp(rate * p.momentum / (0.1 + math.Sqrt(p.scale/(1-math.Pow(scaleDecay, step)))))
}
