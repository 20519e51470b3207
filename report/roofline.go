package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/autotune/autotune/report/internal/figure"
	"github.com/autotune/autotune/report/internal/units"
	"github.com/autotune/autotune/store"
)

// limitsOf gives each study's limits by its id. A peak does not depend on the problem, so the best that any study saw holds for all.
func limitsOf(db *store.Store, studies []store.Study) (map[int64]*store.Limits, error) {
	type unit struct {
		store.Environment
		arithmetic string
	}
	limits, peaks := map[int64]*store.Limits{}, map[unit]float64{}
	for _, study := range studies {
		l, err := db.Limits(study.ID)
		if err != nil {
			return nil, err
		}
		if l != nil {
			key := unit{study.Environment, l.Arithmetic}
			limits[study.ID], peaks[key] = l, max(peaks[key], l.FlopsPerSecond)
		}
	}
	for _, study := range studies {
		if l := limits[study.ID]; l != nil {
			l.FlopsPerSecond = peaks[unit{study.Environment, l.Arithmetic}]
		}
	}
	return limits, nil
}

// ceiling is the least time that a device's limits leave a problem.
type ceiling struct {
	store.Limits
	bytes, flops float64
	seconds      float64
	byArithmetic bool
}

// ceilingOf gives nil unless the limits that the problem may reach are known.
func ceilingOf(study store.Study, l *store.Limits) *ceiling {
	if l == nil || l.BytesPerSecond <= 0 || study.Bytes <= 0 || study.ComputeBound && l.FlopsPerSecond <= 0 {
		return nil
	}
	c := &ceiling{Limits: *l, bytes: float64(study.Bytes), flops: float64(study.Flops)}
	c.seconds = c.bytes / l.BytesPerSecond
	if c.byArithmetic = l.FlopsPerSecond > 0 && c.flops/l.FlopsPerSecond > c.seconds; c.byArithmetic {
		c.seconds = c.flops / l.FlopsPerSecond
	}
	return c
}

func (c *ceiling) rate(seconds float64) string {
	if c.byArithmetic {
		return units.FlopsPerS.Format(c.flops / seconds)
	}
	return units.BytesPerS.Format(c.bytes / seconds)
}

func (c *ceiling) bound() string {
	if c.byArithmetic {
		return "compute"
	}
	return "memory"
}

func (c *ceiling) String() string {
	if c.byArithmetic {
		return fmt.Sprintf("the %s peak, %s", c.Arithmetic, c.rate(c.seconds))
	}
	return fmt.Sprintf("the %s that just moving its %s reaches", c.rate(c.seconds), units.Bytes.Format(c.bytes))
}

func whyNoLimit(study store.Study) string {
	switch {
	case study.IsImported():
		return "imported results come without the device's limits"
	case study.Bytes == 0:
		return "the work that this kernel does is not known"
	}
	return "this limit is not in the database; tune measures bandwidth and floating-point peaks when it next times the problem"
}

// roofline shows the winners of one device under its limits.
type roofline struct {
	Device  string          `json:"device"`
	Charts  []*figure.Chart `json:"charts"`
	Unknown int             `json:"unknown"` // problems that are drawn without a limit
	Files   []string        `json:"files"`
	name    string
}

func rooflinesOf(all []*summary) (rooflines []*roofline) {
	byDevice := map[string][]*summary{}
	for _, s := range all {
		if s.Best != nil && s.study.Bytes > 0 {
			device := fmt.Sprintf("%s, %s cache", s.Device, s.study.Cache)
			byDevice[device] = append(byDevice[device], s)
		}
	}
	for _, device := range slices.Sorted(maps.Keys(byDevice)) {
		problems := byDevice[device]
		r := &roofline{Device: device, name: fileStem(store.Study{
			Problem: store.Problem{Workload: "roofline " + problems[0].study.Cache}, Environment: problems[0].study.Environment,
		})}
		var contractions, others []*summary
		for _, s := range problems {
			if s.ceiling == nil {
				r.Unknown++
			}
			if s.study.Flops > 0 {
				contractions = append(contractions, s)
			} else {
				others = append(others, s)
			}
		}
		r.Charts = slices.DeleteFunc([]*figure.Chart{arithmeticChart(contractions), bandwidthChart(others)}, func(c *figure.Chart) bool { return len(c.Series) == 0 })
		rooflines = append(rooflines, r)
	}
	return rooflines
}

func intensityOf(s *summary) float64 { return float64(s.study.Flops) / float64(s.study.Bytes) }

func arithmeticChart(problems []*summary) *figure.Chart {
	c := &figure.Chart{
		Title: "Contractions",
		X:     figure.Axis{Name: "Arithmetic intensity", Unit: units.FlopsPerByte, Scale: figure.Logarithmic},
		Y:     figure.Axis{Name: "Rate", Unit: units.FlopsPerS, Scale: figure.Logarithmic},
	}
	bandwidth, peaks, intensities := 0.0, map[string]float64{}, []float64{}
	for _, s := range problems {
		if l := s.ceiling; l != nil && l.FlopsPerSecond > 0 {
			bandwidth, peaks[l.Arithmetic] = max(bandwidth, l.BytesPerSecond), max(peaks[l.Arithmetic], l.FlopsPerSecond)
		}
		intensities = append(intensities, intensityOf(s))
	}
	for _, peak := range peaks {
		intensities = append(intensities, peak/bandwidth)
	}
	for i, arithmetic := range slices.Sorted(maps.Keys(peaks)) {
		peak, left, right := peaks[arithmetic], slices.Min(intensities)/4, slices.Max(intensities)*2
		foot := figure.Point{X: left, Y: left * bandwidth}
		if i == 0 {
			foot.Label = units.BytesPerS.Format(bandwidth)
		}
		c.Add("roof", figure.Roof, foot, figure.Point{X: peak / bandwidth, Y: peak},
			figure.Point{X: right, Y: peak, Label: arithmetic + " " + units.FlopsPerS.Format(peak)})
	}
	addRates(c, problems, intensityOf, func(s *summary) float64 { return float64(s.study.Flops) })
	return c
}

// bandwidthChart puts the problems side by side, as those without contractions have no count of operations.
func bandwidthChart(problems []*summary) *figure.Chart {
	c := &figure.Chart{
		Title: "Memory-bound problems",
		X:     figure.Axis{Name: "Problems, by the traffic of one call"},
		Y:     figure.Axis{Name: "Bandwidth", Unit: units.BytesPerS, Scale: figure.Linear},
	}
	slices.SortStableFunc(problems, func(a, b *summary) int { return cmp.Compare(a.study.Bytes, b.study.Bytes) })
	places, floor := map[*summary]float64{}, []figure.Point{}
	for i, s := range problems {
		places[s], floor = float64(i), append(floor, figure.Point{X: float64(i) - 0.5}, figure.Point{X: float64(i) + 0.5})
		c.X.Labels = append(c.X.Labels, Bytes(s.study.Bytes))
	}
	c.Add("", figure.Stem, floor...)
	addRates(c, problems, func(s *summary) float64 { return places[s] }, func(s *summary) float64 { return float64(s.study.Bytes) })
	return c
}

// addRates draws each problem as a stem from its default, through its winner, to its limit.
func addRates(c *figure.Chart, problems []*summary, x, work func(*summary) float64) {
	var stems, defaults, limits, winners []figure.Point
	for _, s := range problems {
		at := func(seconds float64, what string) figure.Point {
			rate := work(s) / seconds
			return figure.Point{X: x(s), Y: rate, Link: s.ID, Tip: fmt.Sprintf("%s\n%s: %s", s.name(), what, c.Y.Unit.Format(rate))}
		}
		winner := at(s.Best.Seconds, "winner")
		ends := []figure.Point{winner}
		if s.Best.DefaultSeconds > 0 {
			defaults = append(defaults, at(s.Best.DefaultSeconds, "default schedule"))
			ends = append(ends, defaults[len(defaults)-1])
		}
		if winner.Label = s.Workload; s.ceiling != nil {
			limits = append(limits, at(s.ceiling.seconds, "measured limit"))
			ends = append(ends, limits[len(limits)-1])
			winner.Label += fmt.Sprintf(" %.0f%%", 100*s.Best.OfLimit)
			winner.Tip += fmt.Sprintf(", %.0f%% of the limit", 100*s.Best.OfLimit)
		}
		if len(problems) > mostPlotted {
			winner.Label = "" // they would hide the points
		}
		slices.SortFunc(ends, func(a, b figure.Point) int { return cmp.Compare(a.Y, b.Y) })
		stems, winners = append(stems, figure.Point{X: x(s), Y: ends[0].Y}, figure.Point{X: x(s), Y: ends[len(ends)-1].Y}), append(winners, winner)
	}
	c.Add("", figure.Stem, stems...)
	c.Add("limit at this size", figure.Tick, limits...)
	c.Add("default schedule", figure.Square, defaults...)
	c.Add("winner", figure.Dot, winners...)
	if len(limits) == 0 {
		c.Title += " (limits not measured)"
	}
}
