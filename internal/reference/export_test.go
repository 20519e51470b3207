package reference

import "testing"

// PackAtMost makes small contractions take slabs, until the test ends.
func PackAtMost(t *testing.T, elements float64) {
	usual := maxPacked
	maxPacked = elements
	t.Cleanup(func() { maxPacked = usual })
}
