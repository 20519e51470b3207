// Package survey reads a study's trials once, and answers the report's questions about
// them: the Pareto fronts, which knobs mattered, what registerization bought, whether
// the search converged, and what failed.
//
// There may be a million trials, so they are kept as columns of numbers. A trial is a
// row: its place in the order of the search.
package survey

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/autotune/autotune/report/internal/units"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// A Metric is something that trials should have little of.
type Metric struct {
	Name  string     `json:"name"`
	Title string     `json:"title"`
	Unit  units.Unit `json:"unit"`
	// values is NaN where a trial lacks the metric, and ends after the last that has it.
	values []float64
}

// At gives NaN for a trial that failed or lacks the metric.
func (m *Metric) At(row int) float64 {
	if row >= len(m.values) {
		return math.NaN()
	}
	return m.values[row]
}

// Trial is what a row holds besides its knobs and metrics.
type Trial struct {
	ID int64
	// original is the id of the trial that was measured for this one, and code a hash of its machine code, or 0.
	original  int64
	code      uint64
	low, high float32 // as shares of the time
	Samples   int32
	// cause is 1 more than a place in Survey.causes, or 0 if the trial passed.
	cause int32
}

// Passed reports whether the trial has a time.
func (t Trial) Passed() bool { return t.cause == 0 }

// Shared reports whether the trial has the code, and so the result, of an earlier one.
func (t Trial) Shared() bool { return t.original != t.ID }

// Interval gives how far the time's confidence interval reaches on each side, as shares of the time.
func (t Trial) Interval() (below, above float64) { return float64(1 - t.low), float64(t.high - 1) }

// Survey holds a study's trials that are not stale.
type Survey struct {
	Trials []Trial
	// Metrics lists those that some trial has, time first.
	Metrics []*Metric
	Knobs   []*Knob // by name

	study   store.Study
	time    *Metric
	known   [len(knownMetrics)]*Metric
	others  map[string]*Metric
	causes  []*Failure
	byCause map[cause]int32
	room    int
	seed    maphash.Seed
}

var knownMetrics = [...]Metric{
	{Name: space.Time, Title: "Time", Unit: units.Seconds},
	{Name: store.Registers, Title: "Registers per thread"},
	{Name: store.SharedBytes, Title: "Shared memory per block", Unit: units.Bytes},
	{Name: store.SpillBytes, Title: "Spills per thread", Unit: units.Bytes},
	{Name: store.ScratchBytes, Title: "Scratch memory", Unit: units.Bytes},
	{Name: store.CodeBytes, Title: "Code size", Unit: units.Bytes},
	{Name: store.CompileTime, Title: "Compile time", Unit: units.Seconds},
	{Name: store.MaxError, Title: "Largest error", Unit: units.Real},
	{Name: store.Energy, Title: "Energy per call", Unit: units.Joules},
}

// Read surveys a study. With deterministic set, it leaves out the schedules that are not.
func Read(db *store.Store, study store.Study, deterministic bool) (*Survey, error) {
	count, _, err := db.Tally(study.ID)
	if err != nil {
		return nil, err
	}
	s := &Survey{
		Trials: make([]Trial, 0, count), study: study, room: count,
		others: map[string]*Metric{}, byCause: map[cause]int32{}, seed: maphash.MakeSeed(),
	}
	for i, m := range knownMetrics {
		s.known[i] = &m
	}
	s.time = s.known[0]
	if err := db.Scan(study.ID, deterministic, s.add); err != nil {
		return nil, err
	}
	s.Metrics = slices.DeleteFunc(slices.Clone(s.known[:]), func(m *Metric) bool { return m.values == nil && m != s.time })
	for _, name := range slices.Sorted(maps.Keys(s.others)) {
		s.Metrics = append(s.Metrics, s.others[name])
	}
	return s, s.finishKnobs()
}

func (s *Survey) add(t *store.Trial) error {
	row, trial := len(s.Trials), Trial{ID: t.ID, original: t.Original(), Samples: int32(t.Count)}
	if t.CodeHash != "" {
		trial.code = maphash.String(s.seed, t.CodeHash)
	}
	if t.Status == store.OK {
		trial.low, trial.high = float32(t.Low/t.Median), float32(t.High/t.Median)
		s.addMetrics(row, t)
	} else {
		trial.cause = s.causeOf(row, t)
	}
	s.Trials = append(s.Trials, trial)
	return s.addSchedule(row, t)
}

// addMetrics is store.Trial.Metrics without its map.
func (s *Survey) addMetrics(row int, t *store.Trial) {
	set := func(m *Metric, value float64) {
		if m.values == nil {
			m.values = make([]float64, 0, s.room)
		}
		for len(m.values) < row {
			m.values = append(m.values, math.NaN())
		}
		m.values = append(m.values, value)
	}
	set(s.time, t.Median/1e6)
	for i, amount := range [...]*int64{t.Registers, t.SharedBytes, t.SpillBytes, t.ScratchBytes, t.CodeBytes} {
		if amount != nil {
			set(s.known[1+i], float64(*amount))
		}
	}
	for i, amount := range [...]*float64{t.CompileMS, t.MaxError, t.EnergyJ} {
		if amount != nil {
			set(s.known[6+i], *amount/[...]float64{1e3, 1, 1}[i])
		}
	}
	for name, value := range t.Others {
		if s.others[name] == nil {
			s.others[name] = &Metric{Name: name, Title: name, Unit: units.Real}
		}
		set(s.others[name], value)
	}
}

// Metric gives nil for one that no trial has.
func (s *Survey) Metric(name string) *Metric {
	if i := slices.IndexFunc(s.Metrics, func(m *Metric) bool { return m.Name == name }); i >= 0 {
		return s.Metrics[i]
	}
	return nil
}

// Time gives a row's time in seconds, by the search's own measurement.
func (s *Survey) Time(row int) float64 { return s.time.At(row) }

func (s *Survey) timing(row int) store.Timing {
	t, us := s.Trials[row], s.Time(row)*1e6
	return store.Timing{Median: us, Low: us * float64(t.low), High: us * float64(t.high), Count: int(t.Samples)}
}

// Row finds a trial by its id.
func (s *Survey) Row(id int64) (row int, found bool) {
	return slices.BinarySearchFunc(s.Trials, id, func(t Trial, id int64) int { return cmp.Compare(t.ID, id) })
}

// Passed lists the rows that have a time.
func (s *Survey) Passed() []int {
	rows := make([]int, 0, len(s.Trials))
	for row, t := range s.Trials {
		if t.Passed() {
			rows = append(rows, row)
		}
	}
	return rows
}

// Admitted reports whether a row passed, and is known to be within the limits of the study's goal.
func (s *Survey) Admitted(row int) bool {
	return s.Trials[row].Passed() && !slices.ContainsFunc(s.study.Goal.Limits, func(limit space.Limit) bool {
		m := s.Metric(limit.Metric)
		return m == nil || !(m.At(row) <= limit.Max)
	})
}

// Spread picks at most n elements of a list, one from each equal stretch. Even steps could
// fall in with the order of an exhaustive search, and see only one value of a knob.
func Spread[T any](list []T, n int) []T {
	if len(list) <= n {
		return list
	}
	picked, random := make([]T, n), rand.New(rand.NewPCG(1, 1))
	for i := range picked {
		start, end := i*len(list)/n, (i+1)*len(list)/n
		picked[i] = list[start+random.IntN(end-start)]
	}
	return picked
}
