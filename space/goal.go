package space

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Time is the name of the metric that a search minimises unless told otherwise.
const Time = "time"

// A Result is what one schedule measured.
type Result struct {
	Schedule Schedule
	Failed   bool               // it did not compile, did not run or was wrong
	Metrics  map[string]float64 // by name, in any unit; one that was not measured is absent
}

// Costs returns the values of the objectives (Time if none is named), or nil if the result failed or lacks one.
func (r Result) Costs(objectives []string) []float64 {
	if r.Failed {
		return nil
	}
	if len(objectives) == 0 {
		objectives = []string{Time}
	}
	costs := make([]float64, len(objectives))
	for i, name := range objectives {
		cost, measured := r.Metrics[name]
		if !measured || math.IsNaN(cost) || math.IsInf(cost, 0) {
			return nil
		}
		costs[i] = cost
	}
	return costs
}

// A Limit bounds a metric from above.
type Limit struct {
	Metric string  `json:"metric"`
	Max    float64 `json:"max"`
}

var (
	limitText = regexp.MustCompile(`^\s*([^<=≤]+?)\s*(<=|≤|<)\s*([-+]?[\d.]+(?:e[-+]?\d+)?)\s*(\pL*)\s*$`)
	// limitUnits are in seconds, bytes or joules.
	limitUnits = map[string]float64{
		"": 1, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "j": 1, "mj": 1e-3,
		"b": 1, "k": 1 << 10, "kb": 1 << 10, "kib": 1 << 10, "mb": 1 << 20, "mib": 1 << 20, "gb": 1 << 30, "gib": 1 << 30,
	}
)

// ParseLimit reads a limit such as "registers<=64", "shared<=48KiB" or "time<2ms".
func ParseLimit(text string) (Limit, error) {
	if match := limitText.FindStringSubmatch(strings.ToLower(text)); match != nil {
		if bound, err := strconv.ParseFloat(match[3], 64); err == nil && limitUnits[match[4]] > 0 {
			if bound *= limitUnits[match[4]]; match[2] == "<" {
				bound = math.Nextafter(bound, math.Inf(-1))
			}
			return Limit{Metric: match[1], Max: bound}, nil
		}
	}
	return Limit{}, fmt.Errorf("cannot read the limit %q: write a metric, <= and a number, in quotes for the shell, as in 'registers<=64' or 'shared<=48KiB'", text)
}

func (l Limit) String() string {
	exact := func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
	if above := exact(math.Nextafter(l.Max, math.Inf(1))); len(above)+4 < len(exact(l.Max)) {
		return l.Metric + "<" + above
	}
	return fmt.Sprintf("%s<=%.12g", l.Metric, l.Max)
}

// Within reports whether the result breaks none of the limits. A metric that was not measured breaks none.
func (r Result) Within(limits []Limit) bool { return r.excess(limits) == 0 }

// excess sums how far the result is over each limit, relative to the limit.
func (r Result) excess(limits []Limit) float64 {
	total := 0.0
	for _, limit := range limits {
		if value, measured := r.Metrics[limit.Metric]; measured && value > limit.Max {
			total += (value - limit.Max) / (math.Abs(value) + math.Abs(limit.Max))
		}
	}
	return total
}
