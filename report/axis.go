package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// axis fits a plot's axis to its data: linear for a narrow range, logarithmic
// for a wide one, and then shifted if the data includes zero.
type axis struct {
	low, high   float64
	logarithmic bool
	shift       float64
	// units is nil for a plain count.
	units []unit
}

func fitAxis(values []float64, units []unit) axis {
	a := axis{low: math.Inf(1), units: units}
	leastPositive := math.Inf(1)
	for _, v := range values {
		a.low, a.high = min(a.low, v), max(a.high, v)
		if v > 0 {
			leastPositive = min(leastPositive, v)
		}
	}
	a.logarithmic = a.high >= 8*leastPositive
	if a.logarithmic && a.low == 0 {
		a.shift = leastPositive / 2
	}
	return a
}

func (a axis) position(x float64) float64 {
	if a.logarithmic {
		return math.Log(x + a.shift)
	}
	return x
}

// Normalize makes axis a plot.Normalizer.
func (a axis) Normalize(low, high, x float64) float64 {
	return (a.position(x) - a.position(low)) / (a.position(high) - a.position(low))
}

func (a axis) apply(to *plot.Axis, name string) {
	margin := (a.position(a.high) - a.position(a.low)) / 16
	if !a.logarithmic {
		// A narrow range is not blown up, or noise would look like a difference.
		margin = cmp.Or(max(margin, a.high/20), 1)
	}
	to.Min, to.Max = a.position(a.low)-margin, a.position(a.high)+margin
	to.Scale, to.Label.Text = a, name
	switch {
	case a.logarithmic:
		to.Min, to.Max = math.Exp(to.Min)-a.shift, math.Exp(to.Max)-a.shift
		to.Tick.Marker, to.Label.Text = a.logTicks(to.Min, to.Max), name+", log scale"
	case a.units != nil:
		u := unitFor(a.high, a.units)
		to.Tick.Marker, to.Label.Text = a.linearTicks(u.size, to.Min, to.Max), fmt.Sprintf("%s (%s)", name, u.name)
	default:
		to.Tick.Marker = a.linearTicks(1, to.Min, to.Max)
	}
}

func (a axis) isTime() bool { return a.units != nil && a.units[0] == timeUnits[0] }

const mostTicks = 7

func (a axis) linearTicks(unitSize, low, high float64) (ticks plot.ConstantTicks) {
	if a.high == 0 {
		return plot.ConstantTicks{{Label: "0"}}
	}
	low, high = max(low, 0)/unitSize, high/unitSize
	step := math.Pow(10, math.Floor(math.Log10((high-low)/mostTicks)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > mostTicks {
			step *= factor
		}
	}
	if unitSize == 1 && !a.isTime() {
		step = max(step, 1)
	}
	for i := math.Ceil(low / step); i*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step * unitSize, Label: short(i * step)})
	}
	return ticks
}

// logTicks steps by 1, 2, 5 or by decades for times, and by powers of two for the rest.
func (a axis) logTicks(low, high float64) (ticks plot.ConstantTicks) {
	if a.shift > 0 {
		ticks, low = append(ticks, plot.Tick{Label: "0"}), max(2*a.shift, high/math.Pow(high/a.shift, 0.85))
	}
	base, multiples := 2.0, []float64{1}
	if a.isTime() {
		if base = 10; high/low < 300 {
			multiples = []float64{1, 2, 5}
		}
	}
	first, last := math.Floor(math.Log(low)/math.Log(base)), math.Log(high)/math.Log(base)
	for exponent := first; exponent <= last; exponent += math.Ceil((last - first) / (mostTicks - 1)) {
		for _, multiple := range multiples {
			if value := multiple * math.Pow(base, exponent); value >= low && value <= high {
				ticks = append(ticks, plot.Tick{Value: value, Label: a.label(value)})
			}
		}
	}
	return ticks
}

func (a axis) label(value float64) string {
	if a.units == nil {
		return short(value)
	}
	u := unitFor(value*1.0001, a.units)
	return short(value/u.size) + " " + u.name
}

// short drops the error that multiplying by a step leaves in the last digits.
func short(x float64) string { return strconv.FormatFloat(x, 'g', 10, 64) }
