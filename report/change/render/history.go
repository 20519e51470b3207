package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
)

const (
	plotWidth = 24
	// leastSpan keeps a flat history from filling the plot with noise.
	leastSpan = 1.1
	// Of a longer stretch of commits with one kernel, only the ends are listed.
	longestStretch = 40
)

func (d *document) history(h *change.History) {
	for _, series := range h.Series {
		d.heading("%s on %s", series.Name(), series.Where())
		d.points(series)
		if len(series.Changes) == 0 {
			d.paragraph("No change point beyond %.4g%% (tracked commits: %d).", 100*h.Threshold, len(series.Points))
		}
		var lines []string
		for _, c := range series.Changes {
			lines = append(lines, describe(c))
		}
		d.list(append(lines, doubts(series)...))
	}
	d.list(h.Notes)
}

func describe(c *change.Change) string {
	text := fmt.Sprintf("change point at %s: %s", c.Title(), c)
	if c.Ratio != nil {
		text += fmt.Sprintf(", %s, %s", c.Ratio, c.Basis)
	}
	if len(c.Changed) > 0 {
		text += "; changed: " + strings.Join(c.Changed, ", ")
	}
	if c.Note != "" {
		text += fmt.Sprintf("; %.300s", c.Note)
	}
	if c.Kind != change.Creep && c.Commit != "" && c.Since.Commit != "" && !slices.Equal(c.Parents, []string{c.Since.Commit}) {
		text += fmt.Sprintf("; any commit since %s may be the cause", change.Short(c.Since.Commit))
		if c.Kind == change.Broken || c.Ratio != nil && c.Value > 1 {
			text += fmt.Sprintf(": `autotune bisect %s %s` finds it", change.Short(c.Since.Commit), change.Short(c.Commit))
		}
	}
	return text
}

// doubts tells of the commits at which a change could have gone unseen.
func doubts(series *change.Series) (lines []string) {
	counts := map[string]int{}
	for _, p := range series.Points {
		reason := ""
		switch {
		case p.Verdict == change.TooFew:
			reason = "too few samples to compare: run `autotune history` on their device, with a longer --budget or none"
		case p.Verdict == change.OtherDevice:
			reason = "not compared, as they were tracked on different devices of this model: run `autotune history` on one"
		case p.Basis == change.StoredSamples:
			reason = "only stored samples of different days, which show large changes alone: `autotune history` on their device times different kernels side by side"
		case p.Verdict == change.Unsure:
			reason = "too noisy to rule a step out: `autotune compare` with a longer --budget settles it"
		}
		if counts[reason]++; reason != "" && counts[reason] == 1 {
			lines = append(lines, reason)
		}
	}
	for i, reason := range lines {
		lines[i] = fmt.Sprintf("at %d of the commits, %s", counts[reason], reason)
	}
	return lines
}

func (d *document) points(series *change.Series) {
	marks := map[int]string{}
	for _, c := range series.Changes {
		marks[c.Index] = strings.TrimSpace(marks[c.Index] + " ◀ " + c.String())
	}
	plot := plotter(series.Points)
	table := [][]string{{"commit", "after", "date", "that day", "level", "", "change", "subject"}}
	quiet := func(i int) bool {
		return i > 0 && i < len(series.Points)-1 && marks[i] == "" && series.Points[i].Parent == i-1 && series.Points[i].Level == series.Points[i-1].Level
	}
	for i := 0; i < len(series.Points); i++ {
		end := i
		for quiet(end) {
			end++
		}
		if end-i > longestStretch {
			table, i = append(table, []string{"⋮", "", "", "", "", "", fmt.Sprintf("%d more alike", end-1-i), ""}), end-1
		}
		p, after, time, level := series.Points[i], "", string(series.Points[i].Status), ""
		if p.Parent >= 0 && p.Parent != i-1 {
			after = series.Points[p.Parent].Label()
		}
		if p.Status == store.OK {
			time, level = report.Time(p.TimeUS), fmt.Sprintf("%.3f", p.Level)
		}
		table = append(table, []string{p.Label(), after, fmt.Sprintf("%.10s", p.Date), time, level, plot(p.Level), marks[i], fmt.Sprintf("%.60s", p.Subject)})
	}
	if !slices.ContainsFunc(table[1:], func(row []string) bool { return row[1] != "" }) { // no branches
		for i := range table {
			table[i] = slices.Delete(table[i], 1, 2)
		}
	}
	d.table(table)
}

// plotter draws a level as a dot on a logarithmic scale, the slower to the right.
func plotter(points []*change.Point) func(level float64) string {
	low, high := 1.0, 1.0
	for _, p := range points {
		if p.Level > 0 {
			low, high = min(low, p.Level), max(high, p.Level)
		}
	}
	span := math.Log(max(high/low, leastSpan))
	return func(level float64) string {
		if level == 0 {
			return "×"
		}
		return strings.Repeat("·", int(math.Round((plotWidth-1)*math.Log(level/low)/span))) + "●"
	}
}
