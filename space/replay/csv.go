package replay

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/autotune/autotune/space"
)

// notKnob matches the headings of columns that hold a measurement or a remark.
var notKnob = regexp.MustCompile(`(?i)^(|#|id|index|row|unnamed.*|status|notes?|comments?|remarks?|times|timestamp|date|.*_time|time_.?s|(max_)?error|energy|power|registers|.*_bytes|.*flop.*)$`)

// knobMark begins the heading of a knob whose name would be taken for something else.
const knobMark = "knob:"

// readCSV reads a row for each configuration. A time that is empty or a word marks a failure.
func readCSV(data []byte) (*Recording, error) {
	t, err := readTable(data)
	if err != nil {
		return nil, err
	}
	if err := t.normaliseNumbers(); err != nil {
		return nil, err
	}
	r := &Recording{Kernel: t.takeLabel("workload"), Settings: t.takeLabel("sizes"), Device: t.takeLabel("device")}
	status := slices.IndexFunc(t.header, func(heading string) bool { return strings.EqualFold(heading, "status") })
	knobs := t.knobColumns()
	for _, column := range knobs {
		if slices.Contains(r.Knobs, t.header[column]) {
			return nil, fmt.Errorf("two columns are named %s: rename one", t.header[column])
		}
		r.Knobs = append(r.Knobs, t.header[column])
	}
	if len(knobs) == 0 {
		return nil, fmt.Errorf("none of the columns %s is a knob: add a column for each knob", strings.Join(t.header, ", "))
	}
	for _, row := range t.rows {
		result, err := t.result(row.cells, knobs)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", row.line, err)
		}
		var detail Detail
		if status >= 0 && result.Failed {
			detail.Failure = strings.ToLower(row.cells[status])
		}
		r.Results, r.Details = append(r.Results, result), append(r.Details, detail)
	}
	return r, nil
}

// takeLabel gives the text of a column that has this heading and one value throughout, and blanks its heading.
func (t *table) takeLabel(name string) string {
	column := slices.IndexFunc(t.header, func(heading string) bool { return strings.EqualFold(heading, name) })
	if column < 0 || len(t.rows) == 0 || slices.ContainsFunc(t.rows, func(r row) bool { return r.cells[column] != t.rows[0].cells[column] }) {
		return ""
	}
	t.header[column] = ""
	return t.rows[0].cells[column]
}

// knobColumns leaves out known measurements, and columns after the time that the knobs before it determine.
func (t *table) knobColumns() []int {
	var columns []int
	before := 0
	for column, heading := range t.header {
		if column == t.time {
			before = len(columns)
		} else if name, marked := strings.CutPrefix(heading, knobMark); marked || !notKnob.MatchString(heading) {
			columns, t.header[column] = append(columns, column), name
		}
	}
	if before == len(columns) || before > 0 && t.identifiedBy(columns[:before]) {
		return columns[:before]
	}
	return columns
}

func (t *table) identifiedBy(columns []int) bool {
	seen := map[string]string{}
	for _, r := range t.rows {
		var key strings.Builder
		for _, column := range columns {
			key.WriteString(r.cells[column] + "\x00")
		}
		whole := strings.Join(r.cells, "\x00")
		if earlier, repeated := seen[key.String()]; repeated && earlier != whole {
			return false
		}
		seen[key.String()] = whole
	}
	return true
}

func (t *table) result(cells []string, knobs []int) (space.Result, error) {
	schedule, metrics := make(space.Schedule, len(knobs)), map[string]float64{}
	for column, heading := range t.header {
		cell := cells[column]
		if slices.Contains(knobs, column) {
			if cell == "" {
				return space.Result{}, fmt.Errorf("the knob %s has no value: fill it in or remove the row", heading)
			}
			schedule[heading] = knobValue(cell)
		} else if x, err := strconv.ParseFloat(cell, 64); err == nil && column != t.time && heading != "" && !math.IsNaN(x) && !math.IsInf(x, 0) {
			metrics[strings.ToLower(heading)] = x
		}
	}
	time, err := strconv.ParseFloat(cells[t.time], 64)
	if err != nil && !isFailureMark(cells[t.time]) || time < 0 {
		return space.Result{}, fmt.Errorf("%s is %q: write a plain positive number, or nothing for a failure", t.header[t.time], cells[t.time])
	}
	metrics[space.Time] = time * t.seconds
	if _, given := metrics[compileTime]; given {
		metrics[compileTime] *= timeUnits["ms"]
	}
	return outcome(schedule, metrics, false), nil
}

// isFailureMark accepts words and a spreadsheet's errors, but not what may be a mistyped number.
func isFailureMark(cell string) bool {
	return strings.HasPrefix(cell, "#") || !strings.ContainsFunc(cell, unicode.IsDigit)
}

// knobValue reads 16.0 as 16, since spreadsheets do not keep them apart.
func knobValue(cell string) space.Value {
	v := space.ParseValue(cell)
	if v == space.Float(float64(v.Int())) {
		return space.Int(v.Int())
	}
	return v
}
