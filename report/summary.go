package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/autotune/autotune/report/internal/survey"
	"github.com/autotune/autotune/report/internal/units"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// summary is a problem's row in the page's first table.
type summary struct {
	ID       string `json:"id"`
	Workload string `json:"workload"`
	Settings string `json:"settings"`
	Device   string `json:"device"`
	Goal     string `json:"goal"` // unless it is speed alone
	Trials   int    `json:"trials"`
	Failed   int    `json:"failed"`
	// Best is nil if no trial may win.
	Best            *best               `json:"best"`
	Convergence     *survey.Convergence `json:"convergence"`
	Knobs           []string            `json:"knobs"` // those that mattered most
	Registerization *survey.Tally       `json:"registerization"`

	study   store.Study
	ceiling *ceiling
	pairs   []survey.Pair
	plotted bool
}

// best is the winner, spelt for the page.
type best struct {
	Seconds   float64 `json:"seconds"`
	Time      string  `json:"time"`
	Interval  string  `json:"interval"`
	Samples   int     `json:"samples"`
	Fresh     bool    `json:"fresh"`
	Disturbed bool    `json:"disturbed"`
	Rate      string  `json:"rate"`
	Energy    string  `json:"energy"`
	// Changes are its settings that the default schedule does not have.
	Changes []string `json:"changes"`
	// Speedup and DefaultSeconds are 0 if the default has no time.
	Speedup        float64 `json:"speedup"`
	Tie            bool    `json:"tie"`
	OverDefault    string  `json:"overDefault"`
	DefaultSeconds float64 `json:"defaultSeconds"`
	// OfLimit is its share of the device's limit, or 0 if that is not known. Limit gives the limit, or why there is none.
	OfLimit float64 `json:"ofLimit"`
	Limit   string  `json:"limit"`
	Bound   string  `json:"bound"`
}

func (p *problem) summary() *summary {
	s := &summary{
		ID: p.id, Workload: p.study.Workload, Settings: p.study.Settings(), Device: p.study.DeviceLabel(),
		Trials: len(p.Trials), Failed: p.failed(), Best: p.best(), Registerization: p.tally, Knobs: []string{},
		study: p.study, ceiling: p.ceiling, pairs: p.shownPairs(),
	}
	if p.study.Goal.Restricts() {
		s.Goal = p.study.Goal.String()
	}
	if c := p.convergence; c != nil {
		s.Convergence = &survey.Convergence{Verdict: c.Verdict, Reason: c.Reason, Settled: c.Settled} // without its hold on a column
	}
	const mostKnobs, leastShare = 2, 0.05
	for _, importance := range p.importances[:min(len(p.importances), mostKnobs)] {
		if importance.Share >= leastShare {
			s.Knobs = append(s.Knobs, importance.Knob)
		}
	}
	return s
}

func (p *problem) best() *best {
	w := p.winner
	if w == nil {
		return nil
	}
	b := &best{
		Seconds: w.Median / 1e6, Time: Time(w.Median), Interval: Interval(w.Timing), Samples: w.Count, Fresh: w.Fresh, Disturbed: w.Disturbed,
		Rate: w.Rate(), OverDefault: w.OverDefault.String(), Changes: []string{}, Limit: whyNoLimit(p.study),
	}
	if w.EnergyJ != nil {
		b.Energy = units.Joules.Format(*w.EnergyJ)
	}
	if g := w.OverDefault; g != nil {
		b.Speedup, b.Tie, b.DefaultSeconds = g.Speedup, g.Tie, g.BaselineUS/1e6
	}
	if c := p.ceiling; c != nil {
		b.OfLimit, b.Rate, b.Limit, b.Bound = c.seconds/b.Seconds, c.rate(b.Seconds), c.String(), c.bound()
	}
	// The survey has read the default schedule already, so it is not damaged.
	baseline, _ := ScheduleOf(store.Trial{Schedule: cmp.Or(p.study.DefaultSchedule, "{}")})
	for _, name := range slices.Sorted(maps.Keys(w.Schedule)) {
		if value, has := baseline[name]; !has || value != w.Schedule[name] {
			b.Changes = append(b.Changes, setting(name, w.Schedule[name]))
		}
	}
	return b
}

func setting(name string, value space.Value) string { return space.Schedule{name: value}.String() }

func (s *summary) name() string { return strings.TrimSpace(s.Workload + " " + s.Settings) }
