package tuner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Shard is part Index, from 0, of work that is cut into Count parts. The zero Shard is all of it.
type Shard struct{ Index, Count int }

// ParseShard reads "2/8".
func ParseShard(text string) (Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(strings.TrimSpace(first))
	count, badCount := strconv.Atoi(strings.TrimSpace(second))
	if badIndex != nil || badCount != nil || index < 0 || index >= count {
		return Shard{}, errors.New("give I/N with I from 0 to N-1, as in 0/4")
	}
	return Shard{index, count}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Keep gives the shard's workloads. Each problem falls to exactly one shard, on every
// machine the same, and the shards weigh about the same. Shards past CountProblems are empty.
func (s Shard) Keep(loaded []*Workload) []*Workload {
	if s.Count <= 1 {
		return loaded
	}
	weights, names := weigh(loaded)
	owners := balance(weights, names, min(s.Count, len(names)), nil)
	return slices.DeleteFunc(slices.Clone(loaded), func(w *Workload) bool { return owners[w.label()] != s.Index })
}

// balance gives each name, the heaviest first, to the lightest of n parts. A name with a home
// stays there unless that has its share already, so an earlier answer given as homes is repeated.
func balance(weights map[string]float64, names []string, n int, homes map[string]int) (owners map[string]int) {
	names = slices.SortedFunc(slices.Values(names), func(a, b string) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
	var total float64
	for _, name := range names {
		total += weights[name]
	}
	owners, loads := map[string]int{}, make([]float64, n)
	var homeless []string
	for _, name := range names {
		if home, has := homes[name]; has && loads[home] < total/float64(n) {
			owners[name], loads[home] = home, loads[home]+weights[name]
		} else {
			homeless = append(homeless, name)
		}
	}
	for _, name := range homeless {
		lightest := slices.Index(loads, slices.Min(loads))
		owners[name], loads[lightest] = lightest, loads[lightest]+weights[name]
	}
	return owners
}

// CountProblems counts the distinct problems, which is the most shards that all have work.
func CountProblems(loaded []*Workload) int {
	_, names := weigh(loaded)
	return len(names)
}

func weigh(loaded []*Workload) (weights map[string]float64, names []string) {
	weights = map[string]float64{}
	for _, w := range loaded {
		name := w.label()
		if weights[name] == 0 {
			names = append(names, name)
		}
		weights[name] = max(weights[name], cmp.Or(w.Weight, 1))
	}
	return weights, names
}

// label names the workload's problem.
func (w *Workload) label() string { return labelOf(w.Problem()) }
