package survey

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/autotune/autotune/store"
)

// Costs gives the metrics that the default Pareto front has besides time: two, unless the results are imported.
func (s *Survey) Costs() (costs []*Metric) {
	names := []string{store.ScratchBytes, store.CodeBytes}
	if s.study.IsCUDA() || s.study.IsImported() {
		names = []string{store.Registers, store.SharedBytes}
	}
	for _, name := range names {
		if m := s.Metric(name); m != nil {
			costs = append(costs, m)
		}
	}
	if len(costs) == 0 {
		return s.Metrics[1:min(2, len(s.Metrics))]
	}
	return costs
}

// Front gives those of the rows that no other is as good as on every metric, ordered by the metrics. Of equals, it keeps the first.
func Front(rows []int, metrics ...*Metric) (front []int) {
	if len(metrics) == 2 {
		return staircase(rows, metrics[0], metrics[1])
	}
	covers := func(a, b int) bool {
		return !slices.ContainsFunc(metrics, func(m *Metric) bool { return m.values[a] > m.values[b] })
	}
	for _, row := range rows {
		if slices.ContainsFunc(metrics, func(m *Metric) bool { return math.IsNaN(m.At(row)) }) {
			continue
		}
		if i := slices.IndexFunc(front, func(f int) bool { return covers(f, row) }); i >= 0 {
			front[i/2], front[i] = front[i], front[i/2] // those that cover many are asked first
		} else {
			front = append(slices.DeleteFunc(front, func(f int) bool { return covers(row, f) }), row)
		}
	}
	for _, m := range slices.Backward(metrics) {
		slices.SortStableFunc(front, func(a, b int) int { return cmp.Compare(m.At(a), m.At(b)) })
	}
	return front
}

// staircase keeps the front in rising x, and so in falling y.
func staircase(rows []int, xs, ys *Metric) (front []int) {
	for _, row := range rows {
		x, y := xs.At(row), ys.At(row)
		if math.IsNaN(x) || math.IsNaN(y) {
			continue
		}
		right := sort.Search(len(front), func(i int) bool { return xs.values[front[i]] > x })
		if right > 0 && ys.values[front[right-1]] <= y {
			continue
		}
		left := right
		if left > 0 && xs.values[front[left-1]] == x {
			left--
		}
		for right < len(front) && ys.values[front[right]] >= y {
			right++
		}
		front = slices.Replace(front, left, right, row)
	}
	return front
}

// Beaten reports whether a row of the front costs no more than this one, and is faster by more than the noise.
func (s *Survey) Beaten(row int, front []int, costs []*Metric) bool {
	timing := s.timing(row)
	return slices.ContainsFunc(front, func(f int) bool {
		return !slices.ContainsFunc(costs, func(m *Metric) bool { return m.At(f) > m.At(row) }) && s.timing(f).Beats(timing)
	})
}

// Choose picks about n rows that passed, those most worth a look first: the given ones, the front of
// each pair of metrics, the fastest, and an even spread of the others. The fronts may take it over n.
func (s *Survey) Choose(first []int, n int) (chosen []int) {
	taken := make([]bool, len(s.Trials))
	take := func(rows []int) {
		for _, row := range rows {
			if !taken[row] {
				taken[row], chosen = true, append(chosen, row)
			}
		}
	}
	take(first)
	passed := s.Passed()
	for i, x := range s.Metrics {
		for _, y := range s.Metrics[i+1:] {
			take(Spread(staircase(passed, x, y), n))
		}
	}
	take(s.fastest(passed, n/4))
	rest := slices.DeleteFunc(passed, func(row int) bool { return taken[row] })
	take(Spread(rest, max(n-len(chosen), n/2)))
	return chosen
}

func (s *Survey) fastest(rows []int, n int) (kept []int) {
	for _, row := range rows {
		time := s.Time(row)
		if len(kept) < n || n > 0 && time < s.Time(kept[n-1]) {
			kept = slices.Insert(kept, sort.Search(len(kept), func(i int) bool { return s.Time(kept[i]) > time }), row)
			kept = kept[:min(n, len(kept))]
		}
	}
	return kept
}
