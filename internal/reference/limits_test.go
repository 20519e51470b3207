package reference_test

import (
	"fmt"
	"testing"
)

func TestLimitsLeaveOutOnlyTermsThatDoNotCount(t *testing.T) {
	const n = 400
	for test, counts := range map[string]func(i, j int64) bool{
		"(x[i].astype(i32) <= j) & (j < x[i].astype(i64) + 300)": func(i, j int64) bool { return i <= j && j < i+300 },
		"(j > 2 * i - 90) & (j <= i)":                            func(i, j int64) bool { return j > 2*i-90 && j <= i },
		"(j < i) | (j > 350)":                                    func(i, j int64) bool { return j < i || j > 350 },
	} {
		for arms, holds := range map[string]bool{"x[j] + c, 0": true, "0, x[j] + c": false} {
			for _, columns := range []int64{1, 40} {
				y := evaluate(t, counting(n), fmt.Sprintf("compute([%d, %d], lambda i, c: reduce_sum([%[1]d], lambda j: where(%[3]s, %s)))", n, columns, test, arms))
				for i := range int64(n) {
					var want int64
					for j := range int64(n) {
						if counts(i, j) == holds {
							want += j
						}
					}
					if got := y.Want.Float(i * columns); got != float64(want) {
						t.Fatalf("row %d of where(%s, %s) sums to %v, want %d", i, test, arms, got, want)
					}
				}
			}
		}
	}
}

// By its definition, this would take 2³⁴ steps.
func TestManyShortSegmentsAreFeasible(t *testing.T) {
	const n = 1 << 17
	y := evaluate(t, counting(n), fmt.Sprintf("compute([%d, 4], lambda i, c: reduce_sum([%d], lambda j: where((x[4 * i].astype(i32) <= j) & (j < 4 * i + 3), x[j] + c, 0)))", n/4, n))
	if got := y.Want.Float(n - 4); got != 3*(n-3) {
		t.Errorf("the last sum is %v", got)
	}
}
