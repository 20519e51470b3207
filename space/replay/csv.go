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

// readCSV reads a row for each configuration. A time that is empty or a word marks a failure.
func readCSV(data []byte) (*Recording, error) {
	t, err := readTable(data)
	if err != nil {
		return nil, err
	}
	if err := t.normaliseNumbers(); err != nil {
		return nil, err
	}
	r := &Recording{}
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
		r.Results = append(r.Results, result)
	}
	return r, nil
}

// knobColumns leaves out known measurements, and columns after the time that the knobs before it determine.
func (t *table) knobColumns() []int {
	var columns []int
	before := 0
	for column, heading := range t.header {
		if column == t.time {
			before = len(columns)
		} else if !notKnob.MatchString(heading) {
			columns = append(columns, column)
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
