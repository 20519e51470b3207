package reference

import "testing"

// PackAtMost makes small contractions take slabs, until the test ends.
func PackAtMost(t *testing.T, elements float64) {
	usual := maxPacked
	maxPacked = elements
	t.Cleanup(func() { maxPacked = usual })
}

// RearrangeFrom sets the number of terms above which sums are rearranged, until the test ends.
func RearrangeFrom(t *testing.T, terms float64) {
	usual := mostAsWritten
	mostAsWritten = terms
	t.Cleanup(func() { mostAsWritten = usual })
}
