package space

import (
	"cmp"
	"strings"

	"github.com/autotune/autotune/space/internal/search"
)

// DefaultStrategy is the strategy to use without a reason for another.
const DefaultStrategy = "model"

// Strategies lists the names that NewSearch accepts.
func Strategies() []string { return search.Names() }

// Options steer a search. The zero value minimises Time.
type Options struct {
	Seed uint64
	// Objectives names the metrics to minimise. With several, the search spreads along their Pareto front.
	Objectives []string
	// Limits bound metrics. A result over a limit counts as worse than any within.
	Limits []Limit
	// Features optionally tells the model more about a schedule than its knobs do, such as its occupancy.
	// It returns the same number of values each time, or nil if it cannot say. It is called for a few
	// hundred schedules per proposal, so it should take microseconds.
	Features func(Schedule) []float64
	// Priors warm-start the model with results from related problems: other sizes, devices or versions.
	// Each list holds one problem's results. Their scales may differ, and their schedules need not be valid here.
	Priors [][]Result
	// After makes a search that goes through the space in order start behind this schedule, and come round to the others last.
	After Schedule
}

// A Search proposes valid schedules, never the same one twice. The same seed and the same calls
// give the same proposals. It is not safe for concurrent use.
type Search struct {
	space   *Space
	options Options
	engine  *search.Engine
}

// NewSearch starts a search with the named strategy; "" means DefaultStrategy.
func NewSearch(s *Space, strategy string, options Options) (*Search, error) {
	name := cmp.Or(strings.ToLower(strings.TrimSpace(strategy)), DefaultStrategy)
	engine := search.New(name, s.problem(options), options.Seed)
	if engine == nil {
		return nil, unknown("strategy", strategy, Strategies())
	}
	return &Search{space: s, options: options, engine: engine}, nil
}

// Ask proposes up to n schedules that were neither proposed nor told before. It returns fewer only
// when the space is spent. Earlier proposals need not have been told yet.
func (s *Search) Ask(n int) []Schedule {
	var batch []Schedule
	for len(batch) < n {
		p := s.engine.Ask()
		if p == nil {
			break
		}
		batch = append(batch, s.space.schedule(p))
	}
	return batch
}

// Tell records a result, asked for or not. It ignores schedules outside the space and those told before.
func (s *Search) Tell(r Result) {
	if p, err := s.space.point(r.Schedule); err == nil {
		s.engine.Tell(r.trial(p, s.options))
	}
}
