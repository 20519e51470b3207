package figure

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/plot"

	"github.com/autotune/autotune/report/internal/units"
)

// fitted is an axis fitted to its data: linear for a narrow range, logarithmic
// for a wide one, and then shifted if the data includes zero.
type fitted struct {
	Axis
	low, high   float64
	logarithmic bool
	shift       float64
	// listed labels all have room, as they are one above the other.
	listed bool
}

func (a Axis) fit(values []float64) fitted {
	f := fitted{Axis: a, low: math.Inf(1), high: math.Inf(-1)}
	leastPositive := math.Inf(1)
	for _, v := range values {
		f.low, f.high = min(f.low, v), max(f.high, v)
		if v > 0 {
			leastPositive = min(leastPositive, v)
		}
	}
	f.logarithmic = f.low >= 0 && f.high > 0 && a.Labels == nil && (a.Scale == Logarithmic || a.Scale == "" && f.high >= 8*leastPositive)
	if f.logarithmic && f.low == 0 {
		f.shift = leastPositive / 2
	}
	return f
}

func (f fitted) position(x float64) float64 {
	if f.logarithmic {
		return math.Log(x + f.shift)
	}
	return x
}

// Normalize makes fitted a plot.Normalizer.
func (f fitted) Normalize(low, high, x float64) float64 {
	return (f.position(x) - f.position(low)) / (f.position(high) - f.position(low))
}

func (f fitted) apply(to *plot.Axis) {
	// A narrow range is not blown up, or noise would look like a difference.
	span := f.position(f.high) - f.position(f.low)
	margin := cmp.Or(max(span/16, math.Abs(f.high)/20), 1)
	if f.logarithmic {
		margin = max(span/16, 1-span/2)
	}
	to.Min, to.Max = f.position(f.low)-margin, f.position(f.high)+margin
	to.Scale, to.Label.Text = f, f.Name
	switch multiple := f.Unit.For(f.high); {
	case f.Labels != nil:
		to.Min, to.Max, to.Tick.Marker = -0.6, float64(len(f.Labels))-0.4, f.labelTicks()
	case f.logarithmic:
		to.Min, to.Max = math.Exp(to.Min)-f.shift, math.Exp(to.Max)-f.shift
		to.Tick.Marker, to.Label.Text = f.logTicks(to.Min, to.Max), f.Name+", log scale"
	default:
		if to.Tick.Marker = f.linearTicks(multiple.Size, to.Min, to.Max); multiple.Name != "" {
			to.Label.Text = fmt.Sprintf("%s (%s)", f.Name, multiple.Name)
		}
	}
}

const mostTicks = 7

func (f fitted) labelTicks() (ticks plot.ConstantTicks) {
	for i, label := range f.Labels {
		if f.listed || i%((len(f.Labels)-1)/(mostTicks-1)+1) == 0 {
			ticks = append(ticks, plot.Tick{Value: float64(i), Label: printable(label, 90)})
		}
	}
	return ticks
}

func (f fitted) linearTicks(unitSize, low, high float64) (ticks plot.ConstantTicks) {
	if f.low == 0 && f.high == 0 {
		return plot.ConstantTicks{{Label: "0"}}
	}
	if f.low >= 0 {
		low = max(low, 0)
	}
	low, high = low/unitSize, high/unitSize
	step := math.Pow(10, math.Floor(math.Log10((high-low)/mostTicks)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > mostTicks {
			step *= factor
		}
	}
	if unitSize == 1 && f.Unit.Whole() {
		step = max(step, 1)
	}
	for i := math.Ceil(low / step); i*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step * unitSize, Label: short(i * step)})
	}
	return ticks
}

// logTicks steps by powers of two for sizes, counts and ratios, and by 1, 2, 5 or by decades for the rest.
func (f fitted) logTicks(low, high float64) (ticks plot.ConstantTicks) {
	if f.shift > 0 {
		ticks, low = append(ticks, plot.Tick{Label: "0"}), max(2*f.shift, high/math.Pow(high/f.shift, 0.85))
	}
	base, factors := 2.0, []float64{1}
	if !f.Unit.Whole() && f.Unit != units.Times {
		if base = 10; high/low < 300 {
			factors = []float64{1, 2, 5}
		}
	}
	first, last := math.Floor(math.Log(low)/math.Log(base)), math.Log(high)/math.Log(base)
	for exponent := first; exponent <= last; exponent += max(1, math.Ceil((last-first)/(mostTicks-1))) {
		for _, factor := range factors {
			if value := factor * math.Pow(base, exponent); value >= low && value <= high {
				multiple := f.Unit.For(value)
				ticks = append(ticks, plot.Tick{Value: value, Label: multiple.Label(short(value / multiple.Size))})
			}
		}
	}
	return ticks
}

// short drops the error that multiplying by a step leaves in the last digits.
func short(x float64) string { return strconv.FormatFloat(x, 'g', 10, 64) }
