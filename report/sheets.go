package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/internal/spreadsheet"
	"github.com/autotune/autotune/report/internal/units"
	"github.com/autotune/autotune/space"
)

// A sheet is a table for a CSV file. Its first row is the header.
type sheet struct {
	name string
	rows [][]string
}

func newSheet(name string, header ...any) *sheet {
	s := &sheet{name: name + ".csv"}
	s.add(header...)
	return s
}

// add leaves NaN empty. All but numbers is text, which no spreadsheet will evaluate.
func (s *sheet) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		switch value := cell.(type) {
		case int:
			row[i] = strconv.Itoa(value)
		case float64:
			if !math.IsNaN(value) {
				row[i] = strconv.FormatFloat(value, 'g', 10, 64)
			}
		case space.Value:
			if row[i] = value.String(); value == space.Text(row[i]) {
				row[i] = spreadsheet.Text(row[i])
			}
		default:
			row[i] = spreadsheet.Text(fmt.Sprint(value))
		}
	}
	s.rows = append(s.rows, row)
}

func (s *sheet) write(dir string) error {
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(s.rows); err != nil {
		return err
	}
	return writeFile(dir, s.name, text.Bytes())
}

// sheets are the tables about all problems.
type sheets struct{ winners, knobs, pairs, failures, history *sheet }

func newSheets() sheets {
	about := func(name string, header ...any) *sheet {
		return newSheet(name, append([]any{"workload", "sizes", "device"}, header...)...)
	}
	return sheets{
		winners: about("winners", "time_us", "low_us", "high_us", "fresh", "default_us", "speedup", "tie", "gb_per_s", "gflop_per_s",
			"share_of_limit", "bound", "trials", "failed", "search", "schedule"),
		knobs:    about("knobs", "knob", "share_of_variance", "value", "trials", "slowdown"),
		pairs:    about("registerization", "on_us", "off_us", "speedup", "verdict", "fresh", "schedule"),
		failures: about("failures", "status", "trials", "cause", "common_settings", "first_schedule"),
		history:  about("history", "commit", "date", "subject", "status", "time_us", "level", "verdict"),
	}
}

func (s sheets) all() []*sheet { return []*sheet{s.winners, s.knobs, s.pairs, s.failures, s.history} }

// orEmpty is for figures of which 0 means that they are not known.
func orEmpty(x float64) float64 {
	if x == 0 {
		return math.NaN()
	}
	return x
}

func (s sheets) addProblem(p *problem) {
	about := []any{p.study.Workload, p.study.Settings(), p.study.DeviceLabel()}
	add := func(to *sheet, cells ...any) { to.add(slices.Concat(about, cells)...) }
	if w, b := p.winner, p.best(); w != nil {
		search := ""
		if p.convergence != nil {
			search = p.convergence.Verdict
		}
		add(s.winners, w.Median, w.Low, w.High, w.Fresh, orEmpty(b.DefaultSeconds*1e6), orEmpty(b.Speedup), b.Tie,
			orEmpty(w.GBPerSecond), orEmpty(w.GFLOPS), orEmpty(b.OfLimit), b.Bound, len(p.Trials), p.failed(), search, w.Schedule)
	}
	for _, importance := range p.importances {
		if len(importance.Effects) == 0 {
			add(s.knobs, importance.Knob, 0, "", "", "")
		}
		for _, effect := range importance.Effects {
			add(s.knobs, importance.Knob, importance.Share, space.ParseValue(effect.Value), effect.Trials, effect.Slowdown)
		}
	}
	for _, pair := range p.shownPairs() {
		add(s.pairs, pair.OnTime*1e6, pair.OffTime*1e6, pair.Speedup(), pair.Verdict, pair.Fresh, p.Schedule(pair.On))
	}
	for _, f := range p.failures {
		add(s.failures, f.Status, f.Count, f.Cause, strings.Join(f.Common, ","), p.Schedule(f.Row))
	}
}

func (s sheets) addHistory(h *history) {
	for _, p := range h.series.Points {
		s.history.add(h.series.Workload, h.series.Settings(), h.Device, p.Label(), p.Date, p.Subject, p.Status, orEmpty(p.TimeUS), orEmpty(p.Level), p.Verdict)
	}
}

// trialSheet has the trials that the figures show, in the order of the search.
func (p *problem) trialSheet() *sheet {
	header := []any{"trial", "role"}
	for _, m := range p.Metrics {
		header = append(header, m.Name+map[units.Unit]string{units.Seconds: "_s", units.Joules: "_j"}[m.Unit])
	}
	for _, k := range p.Knobs {
		header = append(header, k.Name)
	}
	s := newSheet(p.id, header...)
	for _, row := range slices.Sorted(slices.Values(p.shown)) {
		cells := []any{row + 1, strings.Join(p.roles[row], ", ")}
		for _, m := range p.Metrics {
			cells = append(cells, m.At(row))
		}
		for _, k := range p.Knobs {
			if cells = append(cells, ""); k.At(row) >= 0 {
				cells[len(cells)-1] = k.Values[k.At(row)]
			}
		}
		s.add(cells...)
	}
	return s
}
