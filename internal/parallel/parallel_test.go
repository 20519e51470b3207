package parallel

import (
	"slices"
	"testing"
)

func TestEachVisitsEveryNumberOnce(t *testing.T) {
	for _, n := range []int64{0, 1, 7, 100003} {
		visits := make([]int, n)
		if err := Each(t.Context(), n, func(i int64) { visits[i]++ }); err != nil {
			t.Fatal(err)
		}
		if i := slices.IndexFunc(visits, func(count int) bool { return count != 1 }); i >= 0 {
			t.Errorf("of %d numbers, %d had %d visits", n, i, visits[i])
		}
	}
}
