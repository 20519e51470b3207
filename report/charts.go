package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/autotune/autotune/report/internal/figure"
	"github.com/autotune/autotune/report/internal/survey"
	"github.com/autotune/autotune/report/internal/units"
)

func axisOf(m *survey.Metric) figure.Axis { return figure.Axis{Name: m.Title, Unit: m.Unit} }

// paretoFigure shows time against each default cost. The front is over all of them at once.
func (p *problem) paretoFigure() figure.Figure {
	time, costs := p.Metrics[0], p.Costs()
	var tied, dominated []int
	for _, row := range p.shown {
		if p.Beaten(row, p.front, costs) {
			dominated = append(dominated, row)
		} else if !p.Trials[row].Shared() && !slices.Contains(p.roles[row], "front") {
			tied = append(tied, row)
		}
	}
	f := figure.Figure{Title: p.title()}
	for _, cost := range costs {
		points := func(rows []int) (points []figure.Point) {
			for _, row := range rows {
				if !math.IsNaN(cost.At(row)) {
					points = append(points, figure.Point{X: cost.At(row), Y: time.At(row)})
				}
			}
			return points
		}
		c, all := &figure.Chart{X: axisOf(cost), Y: axisOf(time)}, points(p.shown)
		if w, byX := p.winner, func(a, b figure.Point) int { return cmp.Compare(a.X, b.X) }; w != nil && w.Fresh && len(all) > 0 {
			c.Add("winner timed again: "+Time(w.Median), figure.Dashes,
				figure.Point{X: slices.MinFunc(all, byX).X, Y: w.Median / 1e6}, figure.Point{X: slices.MaxFunc(all, byX).X, Y: w.Median / 1e6})
		}
		c.Add("dominated", figure.Faint, points(dominated)...)
		c.Add("within noise of the front", figure.Ring, points(tied)...)
		c.Add("", figure.Steps, points(survey.Front(p.front, cost, time))...)
		c.Add("Pareto front", figure.Dot, points(p.front)...)
		c.Add("default schedule", figure.Square, points(p.rowsOf(p.standing.Default))...)
		c.Add("winner", figure.Winner, points(p.rowsOf(p.standing.Winner))...)
		f.Charts = append(f.Charts, c)
	}
	return f
}

func (p *problem) searchFigure() figure.Figure {
	return figure.Figure{Title: p.title(), Charts: []*figure.Chart{p.progressChart(p.shown), p.importanceChart()}}
}

// progressChart draws the given rows too. The page has them already, and adds its own.
func (p *problem) progressChart(rows []int) *figure.Chart {
	found := p.convergence
	if found == nil {
		return nil
	}
	points := func(rows []int) (points []figure.Point) {
		for _, row := range rows {
			if y := found.Metric.At(row); !math.IsNaN(y) {
				points = append(points, figure.Point{X: float64(row + 1), Y: y})
			}
		}
		return points
	}
	c := &figure.Chart{Title: "The search: " + found.Verdict, X: figure.Axis{Name: "Trial number", Scale: figure.Linear}, Y: axisOf(found.Metric)}
	records := points(found.Records)
	c.Add("trial", figure.Faint, points(rows)...)
	c.Add("best so far", figure.Steps, append(survey.Spread(records, p.allowed.trials),
		records[len(records)-1], figure.Point{X: float64(len(p.Trials)), Y: records[len(records)-1].Y})...)
	return c
}

func (p *problem) importanceChart() *figure.Chart {
	const mostKnobs = 16
	c := &figure.Chart{Title: "Which knobs mattered", X: figure.Axis{Name: "Variance of log time explained", Unit: units.Percent, Scale: figure.Linear}}
	for _, importance := range slices.Backward(p.importances[:min(len(p.importances), mostKnobs)]) {
		addBar(c, importance.Knob, 100*importance.Share, fmt.Sprintf("%.0f%%", 100*importance.Share))
	}
	return c
}

func addBar(c *figure.Chart, name string, length float64, label string) {
	y := float64(len(c.Y.Labels))
	c.Y.Labels = append(c.Y.Labels, name)
	c.Add("", figure.Bar, figure.Point{Y: y}, figure.Point{X: length, Y: y, Label: label})
}

var speedupOfPairs = figure.Axis{Name: "Speedup, on over off", Unit: units.Times}

func (p *problem) pairChart() *figure.Chart {
	c := &figure.Chart{X: figure.Axis{Name: "Time with registerization", Unit: units.Seconds}, Y: speedupOfPairs}
	pairs := p.shownPairs()
	if len(pairs) == 0 {
		return nil
	}
	byTime := func(a, b survey.Pair) int { return cmp.Compare(a.OnTime, b.OnTime) }
	c.Add("", figure.Stem, figure.Point{X: slices.MinFunc(pairs, byTime).OnTime * 0.95, Y: 1}, figure.Point{X: slices.MaxFunc(pairs, byTime).OnTime * 1.05, Y: 1})
	addPairs(c, pairs, func(i int) figure.Point {
		pair := pairs[i]
		return figure.Point{X: pair.OnTime, Y: pair.Speedup(), Link: fmt.Sprintf("%s/%d", p.id, pair.On+1), Tip: fmt.Sprintf("%s\non %s, off %s\n%s",
			pair.Verdict, units.Seconds.Format(pair.OnTime), units.Seconds.Format(pair.OffTime), p.Schedule(pair.On))}
	})
	return c
}

func addPairs(c *figure.Chart, pairs []survey.Pair, point func(i int) figure.Point) {
	for _, kind := range []struct {
		verdict survey.Verdict
		mark    figure.Mark
	}{{survey.Unsure, figure.Faint}, {survey.SameCode, figure.Square}, {survey.Noise, figure.Ring}, {survey.Slower, figure.Down}, {survey.Faster, figure.Up}} {
		var points []figure.Point
		for i, pair := range pairs {
			if pair.Verdict == kind.verdict {
				points = append(points, point(i))
			}
		}
		c.Add(string(kind.verdict), kind.mark, points...)
	}
}

func registerizationFigure(problems []*summary) figure.Figure {
	c := &figure.Chart{X: speedupOfPairs}
	var pairs []survey.Pair
	var places []float64
	for _, s := range slices.Backward(problems) {
		if len(s.pairs) > 0 {
			pairs, places = append(pairs, s.pairs...), append(places, slices.Repeat([]float64{float64(len(c.Y.Labels))}, len(s.pairs))...)
			c.Y.Labels = append(c.Y.Labels, rowName(s, problems))
		}
	}
	if len(pairs) > 0 {
		c.Add("", figure.Stem, figure.Point{X: 1, Y: -0.5}, figure.Point{X: 1, Y: float64(len(c.Y.Labels)) - 0.5})
	}
	addPairs(c, pairs, func(i int) figure.Point { return figure.Point{X: pairs[i].Speedup(), Y: places[i]} })
	return figure.Figure{Title: "Registerization, on pairs of schedules that differ in nothing else", Charts: []*figure.Chart{c}}
}

func speedupFigure(problems []*summary) figure.Figure {
	c := &figure.Chart{X: figure.Axis{Name: "Speedup", Unit: units.Times, Scale: figure.Linear}}
	for _, s := range slices.Backward(problems) {
		if s.Best != nil && s.Best.Speedup > 0 {
			addBar(c, rowName(s, problems), s.Best.Speedup, s.Best.OverDefault)
		}
	}
	if n := len(c.Y.Labels); n > 0 {
		c.Add("the default", figure.Dashes, figure.Point{X: 1, Y: -0.5}, figure.Point{X: 1, Y: float64(n) - 0.5})
	}
	return figure.Figure{Title: "Each winner over its default schedule", Charts: []*figure.Chart{c}}
}

// rowName names the device only if the problems have several.
func rowName(s *summary, problems []*summary) string {
	if slices.ContainsFunc(problems, func(other *summary) bool { return other.Device != s.Device }) {
		return s.name() + " on " + s.Device
	}
	return s.name()
}
