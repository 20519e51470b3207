package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/report/internal/figure"
	"github.com/autotune/autotune/report/internal/units"
	"github.com/autotune/autotune/store"
)

// history is one tracked problem on one device.
type history struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Device  string `json:"device"`
	Commits int    `json:"commits"`
	// Level is the time at the last commit over that at the first, or 0 if the last one fails.
	Level   float64       `json:"level"`
	Changes []changeRow   `json:"changes"`
	Chart   *figure.Chart `json:"chart"`
	Files   []string      `json:"files"`
	series  *change.Series
}

type changeRow struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	Date    string `json:"date"`
	What    string `json:"what"`
	Worse   bool   `json:"worse"`
	Ratio   string `json:"ratio"`
	Changed string `json:"changed"`
}

// historiesOf puts first those that have changed.
func historiesOf(db *store.Store, selection Selection) (histories []*history, err error) {
	all, err := change.Histories(db)
	for _, series := range all {
		if selection.keeps(store.Study{Problem: series.Problem, Environment: series.Environment}) {
			histories = append(histories, newHistory(series))
		}
	}
	slices.SortStableFunc(histories, func(a, b *history) int { return cmp.Compare(min(len(b.Changes), 1), min(len(a.Changes), 1)) })
	return histories, err
}

func newHistory(series *change.Series) *history {
	subject := store.Study{Problem: series.Problem, Environment: series.Environment}
	subject.Device = series.Where() + series.Cache + series.Identity // all that keeps series apart
	h := &history{
		ID: fileStem(subject) + "-history", Name: series.Name(), Device: series.Where(), Commits: len(series.Points),
		Level: series.Points[len(series.Points)-1].Level, Changes: []changeRow{}, Chart: historyChart(series), series: series,
	}
	for _, c := range series.Changes {
		h.Changes = append(h.Changes, changeRow{c.Label(), c.Subject, c.Date, c.String(), isWorse(c), c.Ratio.String(), strings.Join(c.Changed, ", ")})
	}
	return h
}

func isWorse(c *change.Change) bool { return c.Kind == change.Broken || c.Ratio != nil && c.Value > 1 }

func historyChart(series *change.Series) *figure.Chart {
	c := &figure.Chart{X: figure.Axis{Name: "Commit"}, Y: figure.Axis{Name: "Time over the first commit's", Unit: units.Times}}
	points := make([]figure.Point, len(series.Points))
	var edges, passed, failed, better, worse []figure.Point
	for i, p := range series.Points {
		c.X.Labels = append(c.X.Labels, p.Label())
		points[i] = figure.Point{X: float64(i), Y: cmp.Or(p.Level, 1), Tip: p.Title() + "\n" + string(p.Status)}
		if p.Status == store.OK {
			points[i].Tip = fmt.Sprintf("%s\n%.3f× the first commit's time\n%s on that day", p.Title(), p.Level, Time(p.TimeUS))
			passed = append(passed, points[i])
		} else {
			if p.Parent >= 0 {
				points[i].Y = points[p.Parent].Y // it has no time, so it is drawn level with its parent
			}
			failed = append(failed, points[i])
		}
		if p.Parent >= 0 {
			edges = append(edges, figure.Point{X: float64(p.Parent), Y: points[p.Parent].Y}, figure.Point{X: float64(i), Y: points[i].Y})
		}
	}
	for _, found := range series.Changes {
		point := points[found.Index]
		if point.Label = found.Label() + " " + found.String(); isWorse(found) {
			worse = append(worse, point)
		} else {
			better = append(better, point)
		}
	}
	c.Add("", figure.Stem, edges...)
	c.Add("failing, with no time", figure.Square, failed...)
	c.Add("tracked commit", figure.Dot, passed...)
	c.Add("faster or fixed", figure.Up, better...)
	c.Add("slower or broken", figure.Winner, worse...)
	return c
}
