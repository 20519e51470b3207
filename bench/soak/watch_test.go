package main

import (
	"io"
	"strings"
	"testing"
)

func TestALeakIsToldFromWarmingUp(t *testing.T) {
	for leak, want := range map[float64]bool{0: false, 0.2: true} {
		samples := make([]sample, 100)
		for i := range samples {
			for g := range gauges {
				samples[i][g] = float64(min(i, 20) + i%2)
			}
			samples[i][tunerDescriptors] += leak * float64(i)
		}
		if err := judge(io.Discard, samples); (err != nil) != want || want && !strings.Contains(err.Error(), "tuner's descriptors: grows") {
			t.Errorf("a leak of %v for each sample: %v", leak, err)
		}
	}
}
