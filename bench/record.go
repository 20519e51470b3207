package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/autotune/autotune/measure"
)

// record is a run's results, as Markdown on a page and as JSON in a file.
type record struct {
	Arguments []string   `json:"arguments"`
	Sections  []*section `json:"sections"`

	page io.Writer
	path string
}

// section is the results on one device with one thread count.
type section struct {
	Device   measure.Info `json:"device"`
	Suite    string       `json:"suite"`
	PyTorch  string       `json:"pytorch"`
	Limits   limits       `json:"limits"`
	Rows     []*row       `json:"rows"`
	Verdicts []verdict    `json:"targets"`
	Failures []string     `json:"failures,omitempty"`
}

func (r *record) save() error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(r.path, append(text, '\n'), 0o644)
}

// A column has a text, or else a figure and its spelling.
type column struct {
	title    string
	text     func(*row) string
	figure   func(*row) float64
	spell    func(float64) string
	withMean bool
}

var timeColumns = []column{
	{title: "workload", text: (*row).label},
	{title: "sizes", text: (*row).sizes},
	{title: "autotune, ms", text: func(r *row) string { return timeWithSpread(r.Ours.Time) }},
	{title: "plain C", figure: func(r *row) float64 { return 1e3 * seconds(r.Plain...) }, spell: number},
	{title: "eager", text: func(r *row) string { return timeWithSpread(r.Eager) }},
	{title: "compile", text: func(r *row) string { return timeWithSpread(r.Compiled) }},
	{title: "over plain", figure: (*row).overPlain, spell: times, withMean: true},
	{title: "over PyTorch", figure: (*row).overTorch, spell: times, withMean: true},
	{title: "rate", text: rateWithUnit},
	{title: "of limit", figure: (*row).ofLimit, spell: percent, withMean: true},
	{title: "awkward size", figure: (*row).awkwardShare, spell: percent, withMean: true},
}

var detailColumns = []column{
	{title: "workload", text: (*row).label},
	{title: "error: autotune", figure: func(r *row) float64 { return errorOf(r.Ours.Time) }, spell: scientific},
	{title: "eager", figure: func(r *row) float64 { return errorOf(r.Eager) }, spell: scientific},
	{title: "compile", figure: func(r *row) float64 { return errorOf(r.Compiled) }, spell: scientific},
	{title: "PyTorch's ways", text: func(r *row) string { return wayOf(r.Eager) + "; " + wayOf(r.Compiled) }},
	{title: "trials", text: trialsOf},
	{title: "per minute", figure: (*row).trialsPerMinute, spell: number, withMean: true},
	{title: "tuner's share", figure: (*row).ownShare, spell: percent, withMean: true},
	{title: "tuner's MB", figure: (*row).ownMegabytes, spell: number},
}

func (r *record) printHeading(s *section, o *options) {
	title := s.Device.Name
	if s.Device.Kind == "cpu" {
		title += fmt.Sprintf(" (CPU, %s), threads: %d", s.Device.Target.Arch, s.Device.Threads)
	}
	effort := o.budget.String()
	if o.budget == 0 {
		effort = fmt.Sprintf("up to %d trials", o.trials)
	}
	fmt.Fprintf(r.page, "\n## %s\n\n- Compiler: %s\n- PyTorch: %s\n- Tuning: %s for each workload, on top of what the database held\n",
		title, s.Device.Compiler, s.PyTorch, effort)
	if load, err := os.ReadFile("/proc/loadavg"); err == nil && len(r.Sections) == 1 {
		lastMinute, _, _ := strings.Cut(string(load), " ")
		fmt.Fprintf(r.page, "- Load average: %s (other work slows PyTorch's threads far more than ours)\n", lastMinute)
	}
	for _, p := range []*probe{s.Limits.Read, s.Limits.Copy, s.Limits.Peak} {
		for i := 0; p != nil && i < len(p.Sides); i++ {
			fmt.Fprintf(r.page, "- "+probeLines[p.Sides[i].Way]+"\n", number(p.Work/seconds(p.Sides[i])/1e9))
		}
	}
	fmt.Fprintf(r.page, "\nMedians of samples taken in turns, with a %s cache; ± is half the 95%% interval. Plain C has one thread.\n"+
		"\"Over PyTorch\" is over the faster of its two. A row's limit is timed with it, on as many bytes.\n", s.Device.Cache)
	r.printHeader(timeColumns)
}

var probeLines = map[string]string{
	"read":    "Read: %s GB/s",
	"copy":    "Copy: %s GB/s, read and written",
	"stream":  "Copy with streaming stores: %s GB/s",
	"streams": "Four of those side by side: %s GB/s",

	"woven_read":   "Read with a woven prefetch: %s GB/s",
	"woven_stream": "Streaming copy with a woven prefetch: %s GB/s",
	"peak":         "Peak: %s GFLOP/s",
}

func (r *record) printEnding(s *section) {
	r.printMeans(timeColumns, s.Rows)
	fmt.Fprint(r.page, "\nAn error is the largest difference from float64 on the same inputs, as a share of the largest value.\n")
	r.printHeader(detailColumns)
	for _, row := range s.Rows {
		r.printRow(detailColumns, row)
	}
	r.printMeans(detailColumns, s.Rows)
	if s.Suite == "gpu" {
		fmt.Fprintf(r.page, "\nThe targets are set for an H100. These figures are from: %s.\n", s.Device.Name)
	}
	r.printHeader([]column{{title: "target"}, {title: "bound"}, {title: "measured"}, {title: "result"}, {title: "short of it"}})
	for _, v := range s.Verdicts {
		r.printCells(v.Target, v.Bound, v.Measured, v.Result, strings.Join(v.Short, ", "))
	}
	r.printUnsplit(s.Rows)
	for _, failure := range s.Failures {
		fmt.Fprintf(r.page, "\nFAILED: %s\n", failure)
	}
}

// printUnsplit says how much of the result is owed to tf32x3.
func (r *record) printUnsplit(rows []*row) {
	var ratios []string
	for _, row := range rows {
		if row.Unsplit != nil {
			ratios = append(ratios, row.label()+" "+times(row.unsplit().overTorch()))
		}
	}
	if ratios != nil {
		mean := geometricMean(rows, func(r *row) float64 { return r.unsplit().overBothTorches() })
		fmt.Fprintf(r.page, "\nSome winners have tf32x3. Their fastest untuned schedules in plain f32 give %s over PyTorch, and with them the mean is %s.\n",
			strings.Join(ratios, ", "), times(mean))
	}
}

func (r *record) printHeader(columns []column) {
	fmt.Fprintln(r.page)
	r.printColumns(columns, func(c column) string { return c.title })
	fmt.Fprintln(r.page, strings.Repeat("|---", len(columns))+"|")
}

func (r *record) printRow(columns []column, row *row) {
	r.printColumns(columns, func(c column) string {
		if c.text != nil {
			return c.text(row)
		}
		return c.spell(c.figure(row))
	})
}

func (r *record) printMeans(columns []column, rows []*row) {
	r.printColumns(columns, func(c column) string {
		switch {
		case c.title == columns[0].title:
			return "**geometric mean**"
		case c.withMean:
			return c.spell(geometricMean(rows, c.figure))
		}
		return ""
	})
}

func (r *record) printColumns(columns []column, cell func(column) string) {
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = cell(c)
	}
	r.printCells(cells...)
}

func (r *record) printCells(cells ...string) {
	fmt.Fprintf(r.page, "| %s |\n", strings.Join(cells, " | "))
}

// number has three significant digits, or more before the point.
func number(x float64) string {
	if !known(x) {
		return "-"
	}
	decimals := 0
	if x > 0 {
		decimals = max(0, 2-int(math.Floor(math.Log10(x))))
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

func spelled(format string, x float64) string {
	if !known(x) {
		return "-"
	}
	return fmt.Sprintf(format, x)
}

func times(x float64) string      { return spelled("%.2fx", x) }
func percent(x float64) string    { return spelled("%.1f%%", 100*x) }
func scientific(x float64) string { return spelled("%.1e", x) }

func timeWithSpread(s *side) string {
	if !known(seconds(s)) {
		return "-"
	}
	return fmt.Sprintf("%s ±%.0f%%", number(1e3*s.Median), 50*(s.High-s.Low)/s.Median)
}

func rateWithUnit(r *row) string {
	switch rate := r.Ours.rate(); {
	case !known(rate):
		return "-"
	case r.Ours.Work.ComputeBound:
		return number(rate) + " GFLOP/s"
	default:
		return number(rate) + " GB/s"
	}
}

func trialsOf(r *row) string {
	if r.Ours.Tuning == nil {
		return "-"
	}
	return strconv.Itoa(r.Ours.Tuning.Trials)
}

// wayOf owns up to page faults that are frequent enough to slow a peer.
func wayOf(s *side) string {
	const harmless = 10
	switch {
	case !known(seconds(s)):
		return "-"
	case s.PageFaults > harmless*len(s.Samples):
		return fmt.Sprintf("%s (%d page faults a call)", s.Way, s.PageFaults/len(s.Samples))
	}
	return s.Way
}
