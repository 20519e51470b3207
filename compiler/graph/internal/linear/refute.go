package linear

import (
	"encoding/binary"
	"maps"
	"slices"
)

const (
	maxWork         = 300_000 // inequalities handled in one call of Impossible
	maxInequalities = 2_000   // at any one time
)

// Impossible reports whether facts were proved to contradict each other. Known gives what holds of a variable
// by its definition; it is asked only about variables that the facts lead to. Put the most telling fact first.
func Impossible(facts []*Formula, known func(Var) *Formula) bool {
	s := search{known: known, assumed: map[*Formula]bool{}, work: maxWork}
	return s.refute(nil, nil, facts)
}

type search struct {
	known   func(Var) *Formula
	assumed map[*Formula]bool // in the case under way
	work    int
}

// refute adds facts to a case, and splits the case on its first open choice until every branch is contradictory.
func (s *search) refute(inequalities []Sum, choices, facts []*Formula) bool {
	inequalities, choices = slices.Clip(inequalities), slices.Clip(choices)
	var added []*Formula
	var assume func(f *Formula)
	assume = func(f *Formula) {
		if f == nil || s.assumed[f] {
			return
		}
		s.assumed[f], added = true, append(added, f)
		for _, part := range f.all {
			assume(part)
		}
		if f.any != nil {
			choices = append(choices, f)
		}
		if f.atLeastZero != nil {
			inequalities = append(inequalities, *f.atLeastZero)
			for _, t := range f.atLeastZero.Terms {
				assume(s.known(t.Var))
			}
		}
	}
	for _, f := range facts {
		assume(f)
	}
	defer func() {
		for _, f := range added {
			delete(s.assumed, f)
		}
	}()
	if s.contradictory(inequalities) {
		return true
	}
	if len(choices) == 0 || s.work <= 0 {
		return false
	}
	for _, option := range choices[0].any {
		if !s.refute(inequalities, choices[1:], []*Formula{option}) {
			return false
		}
	}
	return true
}

// contradictory reports whether the inequalities, each "sum >= 0", were shown to have no solution.
func (s *search) contradictory(inequalities []Sum) bool {
	for {
		s.work -= len(inequalities) + 1
		if inequalities = strongest(inequalities); slices.ContainsFunc(inequalities, func(q Sum) bool { return len(q.Terms) == 0 }) {
			return true
		}
		if len(inequalities) == 0 || len(inequalities) > maxInequalities || s.work <= 0 {
			return false
		}
		inequalities = eliminate(inequalities, cheapest(inequalities))
	}
}

// strongest keeps the tightest of inequalities with equal terms, and drops those that always hold.
func strongest(inequalities []Sum) []Sum {
	var kept []Sum
	places := map[string]int{}
	for _, q := range inequalities {
		if q = q.tightened(); len(q.Terms) == 0 && q.Const >= 0 {
			continue
		}
		var key []byte
		for _, t := range q.Terms {
			key = binary.AppendVarint(binary.AppendVarint(key, int64(t.Var)), t.Coeff)
		}
		if i, seen := places[string(key)]; seen {
			kept[i].Const = min(kept[i].Const, q.Const)
		} else {
			places[string(key)], kept = len(kept), append(kept, q)
		}
	}
	return kept
}

// cheapest picks the variable to eliminate: one with coefficients of 1 if possible, as that loses nothing
// over the integers, and then the one that makes the fewest new inequalities.
func cheapest(inequalities []Sum) Var {
	type bounds struct {
		count  [2]int
		scaled [2]bool
	}
	uses := map[Var]bounds{}
	for _, q := range inequalities {
		for _, t := range q.Terms {
			use, side := uses[t.Var], 0
			if t.Coeff < 0 {
				side = 1
			}
			use.count[side]++
			use.scaled[side] = use.scaled[side] || max(t.Coeff, -t.Coeff) > 1
			uses[t.Var] = use
		}
	}
	cost := func(v Var) int {
		use := uses[v]
		if use.scaled[0] && use.scaled[1] {
			return use.count[0]*use.count[1] + maxInequalities
		}
		return use.count[0] * use.count[1]
	}
	return slices.MinFunc(slices.Sorted(maps.Keys(uses)), func(a, b Var) int { return cost(a) - cost(b) })
}

// eliminate pairs each lower bound on v with each upper bound. Dropping a pair only weakens the result.
func eliminate(inequalities []Sum, v Var) []Sum {
	var lower, upper, rest []Sum
	for _, q := range inequalities {
		switch coeff := q.coeff(v); {
		case coeff > 0:
			lower = append(lower, q)
		case coeff < 0:
			upper = append(upper, q)
		default:
			rest = append(rest, q)
		}
	}
	for _, low := range lower {
		for _, high := range upper {
			if pair, fits := Combine(-high.coeff(v), low, low.coeff(v), high); fits && len(rest) < 4*maxInequalities {
				rest = append(rest, pair)
			}
		}
	}
	return rest
}
