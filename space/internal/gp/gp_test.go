package gp

import (
	"math"
	"math/rand/v2"
	"testing"
)

func wave(n int) (points [][]float64, y []float64) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range n {
		x := []float64{rng.Float64(), rng.Float64(), float64(rng.IntN(3))}
		points, y = append(points, x), append(y, 5+math.Sin(5*x[0]))
	}
	return points, y
}

func threeFeatures() *Kernel {
	return NewKernel([]Feature{{Weight: 1}, {Weight: 1}, {Weight: 1, Nominal: true}})
}

func TestLearningFindsTheFeatureThatMatters(t *testing.T) {
	points, y := wave(80)
	k := threeFeatures()
	for range 40 {
		k.Learn(k.Fit(points[:60], y[:60]))
	}
	if k.params[0].value < 10*max(k.params[1].value, k.params[2].value) {
		t.Errorf("weights %v", k.params)
	}
	p := k.Fit(points[:60], y[:60])
	for i := 60; i < 80; i++ {
		if got := p.Mean(points[i]); math.Abs(got-y[i]) > 0.1 {
			t.Errorf("predicted %v at %v, want %v", got, points[i], y[i])
		}
	}
}

func TestAPendingPointKeepsTheMeanAndLowersThePromise(t *testing.T) {
	points, y := wave(6)
	before, after, x := threeFeatures().Fit(points[:5], y[:5]), threeFeatures().Fit(points, y[:5]), points[5]
	mean := before.Mean(x)
	if math.Abs(after.Mean(x)-mean) > 1e-9 || after.Improvement(x, mean, 0) > before.Improvement(x, mean, 0)/2 {
		t.Errorf("mean %v became %v; improvement %v became %v", mean, after.Mean(x), before.Improvement(x, mean, 0), after.Improvement(x, mean, 0))
	}
}
