package survey

import (
	"cmp"
	"math"
	"slices"

	"github.com/autotune/autotune/store"
)

// A Verdict says how the schedule with a switch on compares with its twin.
type Verdict string

// The verdicts.
const (
	Faster   Verdict = "faster"
	Slower   Verdict = "slower"
	Noise    Verdict = "tie (within noise)"
	SameCode Verdict = "tie (same code)"
	Unsure   Verdict = "too few samples"
)

const leastSamples = 3

// A Pair is two trials that passed and differ in one switch alone.
type Pair struct {
	On, Off int // rows
	// OnTime and OffTime are in seconds. If Fresh, they come from a final that timed the two side by side.
	OnTime, OffTime float64
	Fresh           bool
	Verdict         Verdict
}

// Speedup is how many times faster the switch makes the schedule. The same code is as fast, whatever the clock said.
func (p Pair) Speedup() float64 {
	if p.Verdict == SameCode {
		return 1
	}
	return p.OffTime / p.OnTime
}

// Pairs finds every pair for a switch, the fastest first. It reports whether the trials have that knob.
func (s *Survey) Pairs(name string, finalists []store.Result) (pairs []Pair, exists bool) {
	i, exists := s.knobNamed(name)
	if !exists {
		return nil, false
	}
	knob, others := s.Knobs[i], slices.Delete(slices.Clone(s.Knobs), i, i+1)
	type entry struct {
		key uint64
		row int
	}
	entries := make([]entry, 0, len(s.Trials))
	for row, t := range s.Trials {
		if t.Passed() && knob.At(row) != absent {
			entries = append(entries, entry{hashOf(others, row), row})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), a.row-b.row) })
	isOn := func(row int) bool { return knob.Values[knob.At(row)].Bool() }
	for i := 1; i < len(entries); i++ {
		on, off := entries[i-1].row, entries[i].row
		if entries[i-1].key != entries[i].key || isOn(on) == isOn(off) || slices.ContainsFunc(others, func(k *Knob) bool { return k.At(on) != k.At(off) }) {
			continue
		}
		if isOn(off) {
			on, off = off, on
		}
		pairs = append(pairs, s.judge(on, off, finalists))
		i++
	}
	slices.SortFunc(pairs, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(min(a.OnTime, a.OffTime), min(b.OnTime, b.OffTime)), a.On-b.On)
	})
	return pairs, true
}

func hashOf(knobs []*Knob, row int) (hash uint64) {
	for _, k := range knobs {
		hash = (hash + uint64(k.chosen[row]+2)) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	return hash
}

func (s *Survey) judge(onRow, offRow int, finalists []store.Result) Pair {
	a, b, on, off := s.Trials[onRow], s.Trials[offRow], s.timing(onRow), s.timing(offRow)
	place := func(t Trial) int {
		return slices.IndexFunc(finalists, func(r store.Result) bool { return r.Trial.Original() == t.original })
	}
	i, j := place(a), place(b)
	if i >= 0 && j >= 0 {
		on, off = finalists[i].Timing, finalists[j].Timing
	}
	p := Pair{On: onRow, Off: offRow, OnTime: on.Median / 1e6, OffTime: off.Median / 1e6, Fresh: i >= 0 && j >= 0, Verdict: Noise}
	switch {
	case a.original == b.original || a.code != 0 && a.code == b.code:
		p.Verdict = SameCode
	case min(on.Count, off.Count) < leastSamples:
		p.Verdict = Unsure
	case on.Beats(off):
		p.Verdict = Faster
	case off.Beats(on):
		p.Verdict = Slower
	}
	return p
}

// Tally sums up pairs.
type Tally struct {
	Pairs    int             `json:"pairs"`
	Verdicts map[Verdict]int `json:"verdicts"`
	// Speedup is the geometric mean over the pairs that have enough samples, ties included, or 0 if none has.
	Speedup float64 `json:"speedup"`
}

// TallyOf counts the verdicts.
func TallyOf(pairs []Pair) Tally {
	tally, logs := Tally{Pairs: len(pairs), Verdicts: map[Verdict]int{}}, 0.0
	for _, p := range pairs {
		if tally.Verdicts[p.Verdict]++; p.Verdict != Unsure {
			logs += math.Log(p.Speedup())
		}
	}
	if judged := len(pairs) - tally.Verdicts[Unsure]; judged > 0 {
		tally.Speedup = math.Exp(logs / float64(judged))
	}
	return tally
}
