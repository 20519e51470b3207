package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/report/internal/figure"
	"github.com/autotune/autotune/report/internal/survey"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// detail is the part of the page about one problem. Its lists refer to trials by their numbers.
type detail struct {
	Imported bool        `json:"imported"`
	Warnings []string    `json:"warnings"`
	Facts    [][2]string `json:"facts"`
	Files    []string    `json:"files"`

	Metrics []*survey.Metric `json:"metrics"`
	// Axes names the metrics that the front is first drawn over, x before y.
	Axes     [2]string    `json:"axes"`
	Knobs    []knobDetail `json:"knobs"`
	Trials   []trialRow   `json:"trials"`
	Lines    []string     `json:"lines"`
	Commands *commands    `json:"commands"`

	Finalists   []finalistRow       `json:"finalists"`
	Importances []survey.Importance `json:"importances"`
	Pairs       []pairRow           `json:"pairs"`
	PairChart   *figure.Chart       `json:"pairChart"`
	Progress    *figure.Chart       `json:"progress"`
	Lead        string              `json:"lead"` // the metric of Progress
	Failures    []failureRow        `json:"failures"`
}

type knobDetail struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
	// Words holds name=value for each value, quoted for a shell.
	Words []string `json:"words"`
}

// trialRow is a trial that passed. Its Number counts from 1 in the order of the search.
type trialRow struct {
	Number   int         `json:"n"`
	Values   []int       `json:"k"` // places among each knob's values
	Metrics  []quantity  `json:"m"`
	Interval [2]quantity `json:"e"` // below and above, as shares of the time
	Samples  int32       `json:"s"`
	Shared   bool        `json:"same,omitempty"`
	Outside  bool        `json:"outside,omitempty"` // the goal's limits
	Roles    []string    `json:"roles,omitempty"`
	Source   []int       `json:"source,omitempty"` // places in Lines
}

type finalistRow struct {
	Number   int     `json:"n"`
	Seconds  float64 `json:"seconds"`
	Interval string  `json:"interval"`
	Samples  int     `json:"samples"`
	Tie      bool    `json:"tie"`
}

type pairRow struct {
	On      int            `json:"on"`
	Off     int            `json:"off"`
	OnTime  quantity       `json:"onTime"`
	OffTime quantity       `json:"offTime"`
	Speedup quantity       `json:"speedup"`
	Fresh   bool           `json:"fresh"`
	Verdict survey.Verdict `json:"verdict"`
}

type failureRow struct {
	*survey.Failure
	Schedule string `json:"schedule"`
}

// A quantity has six digits in JSON, unless it is whole. It is null if it was not measured.
type quantity float64

func (q quantity) MarshalJSON() ([]byte, error) {
	switch x := float64(q); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return []byte("null"), nil
	case x == math.Trunc(x) && math.Abs(x) < 1e15:
		return strconv.AppendInt(nil, int64(x), 10), nil
	default:
		return strconv.AppendFloat(nil, x, 'g', 6, 64), nil
	}
}

func (p *problem) detail(db *store.Store) (*detail, error) {
	d := &detail{
		Imported: p.study.IsImported(), Warnings: p.warnings(), Metrics: p.Metrics, Axes: p.axes(), Knobs: p.knobDetails(),
		Importances: p.importances, PairChart: p.pairChart(), Progress: p.progressChart(nil), Lead: p.study.Goal.Lead(), Finalists: p.finalistRows(),
	}
	for _, row := range p.shown {
		d.Trials = append(d.Trials, p.trialRow(row))
	}
	for _, pair := range p.shownPairs() {
		d.Pairs = append(d.Pairs, pairRow{pair.On + 1, pair.Off + 1, quantity(pair.OnTime), quantity(pair.OffTime), quantity(pair.Speedup()), pair.Fresh, pair.Verdict})
	}
	for _, f := range p.failures {
		d.Failures = append(d.Failures, failureRow{f, p.Schedule(f.Row).String()})
	}
	var err error
	if d.Facts, err = p.facts(db); err != nil || d.Imported {
		return d, err
	}
	d.Commands = commandsFor(p.study)
	return d, p.addSources(db, d)
}

func (p *problem) axes() [2]string {
	objectives := slices.DeleteFunc(slices.Clone(p.study.Goal.Objectives), func(name string) bool { return p.Metric(name) == nil })
	if len(objectives) > 1 && objectives[1] != space.Time {
		return [2]string{objectives[1], objectives[0]}
	}
	if len(objectives) > 0 && objectives[0] != space.Time {
		return [2]string{objectives[0], space.Time}
	}
	varies := func(m *survey.Metric) bool {
		return slices.ContainsFunc(p.shown, func(row int) bool { return m.At(row) != m.At(p.shown[0]) })
	}
	choices := slices.Concat(p.Costs(), p.Metrics[1:], p.Metrics[:1])
	return [2]string{choices[max(0, slices.IndexFunc(choices[:len(choices)-1], varies))].Name, space.Time}
}

func (p *problem) knobDetails() (knobs []knobDetail) {
	for _, k := range p.Knobs {
		knob := knobDetail{Name: k.Name}
		for _, value := range k.Values {
			knob.Values, knob.Words = append(knob.Values, value.String()), append(knob.Words, ShellCommand(setting(k.Name, value)))
		}
		knobs = append(knobs, knob)
	}
	return knobs
}

func (p *problem) trialRow(row int) trialRow {
	t := p.Trials[row]
	below, above := t.Interval()
	rounded := func(share float64) quantity { return quantity(math.Round(share*1e4) / 1e4) }
	r := trialRow{
		Number: row + 1, Interval: [2]quantity{rounded(below), rounded(above)}, Samples: t.Samples, Shared: t.Shared(),
		Outside: !p.Admitted(row), Roles: p.roles[row], Values: make([]int, len(p.Knobs)), Metrics: make([]quantity, len(p.Metrics)),
	}
	for i, k := range p.Knobs {
		r.Values[i] = k.At(row)
	}
	for i, m := range p.Metrics {
		r.Metrics[i] = quantity(m.At(row))
	}
	return r
}

func (p *problem) finalistRows() (rows []finalistRow) {
	for _, r := range p.standing.Finalists {
		winner := p.standing.Winner
		tie := winner != nil && winner.Trial.ID != r.Trial.ID && r.Ties(*winner)
		for _, row := range p.rowsOf(&r) {
			rows = append(rows, finalistRow{row + 1, r.Median / 1e6, Interval(r.Timing), r.Count, tie})
		}
	}
	return rows
}

// addSources stores each distinct line once, as a problem's kernels have most of theirs in common. The winner's is always there.
func (p *problem) addSources(db *store.Store, d *detail) error {
	const perLine = 4 // bytes for a place in Lines
	places, used := map[string]int{}, 0
	for i := 0; i < min(len(p.shown), p.allowed.sources) && used <= p.allowed.sourceBytes; i++ {
		text, err := db.SourceText(p.Trials[p.shown[i]].ID)
		if err != nil {
			return err
		}
		for line := range strings.Lines(text) {
			if _, known := places[line]; !known {
				places[line], d.Lines, used = len(d.Lines), append(d.Lines, line), used+len(line)
			}
			d.Trials[i].Source = append(d.Trials[i].Source, places[line])
		}
		used += perLine * len(d.Trials[i].Source)
	}
	return nil
}

func (p *problem) warnings() (warnings []string) {
	switch w := p.winner; {
	case p.study.IsImported():
		return []string{"Another tuner measured these results. They were not checked or timed again here."}
	case w == nil && p.study.Goal.Restricts():
		return []string{"No schedule passed and met the goal."}
	case w == nil:
		return []string{"No schedule passed."}
	case !w.Fresh:
		warnings = []string{"The winner was not timed again, so its time may be a lucky one. Run tune with the same goal to finish."}
	}
	if p.winner.Disturbed {
		warnings = append(warnings, "Something else used the device while the winner was timed, so its time is too high. Run tune again when it is quiet.")
	}
	if !p.winner.Deterministic {
		warnings = append(warnings, "The winner uses atomics, so its result can differ between runs. --deterministic rules such schedules out.")
	}
	return warnings
}

func (p *problem) facts(db *store.Store) ([][2]string, error) {
	s := p.study
	if s.IsImported() {
		return [][2]string{{"Imported from", s.Origin}}, nil
	}
	data := "random"
	if s.DataHash != "" {
		data = "the user's own: add the same --in files to the commands"
	}
	facts := [][2]string{{"Compiler", s.Compiler + " " + s.Flags}, {"Driver", s.Driver}, {"Timing", s.Method}, {"Data", data}}
	if p.winner == nil {
		return facts, nil
	}
	run, err := db.Run(p.winner.trial.RunID)
	facts = append(facts, [2]string{"Winner found", p.winner.trial.EndedAt + " by autotune " + cmp.Or(run.Revision, "?") + ", in run " + run.Name})
	if run.Commit != "" {
		facts = append(facts, [2]string{"Commit", run.Commit + map[bool]string{true: ", with uncommitted changes"}[run.Dirty]})
	}
	return facts, err
}
