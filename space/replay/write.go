package replay

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/internal/spreadsheet"
	"github.com/autotune/autotune/space"
)

const millisecondsPerSecond = 1e3

// CSV gives the recording as a table that Read reads back: the knobs, time_ms, the
// other metrics, the status and what was measured. No text in it is a formula to a spreadsheet.
func (r *Recording) CSV() ([]byte, error) {
	others := map[string]float64{}
	for _, result := range r.Results {
		maps.Copy(others, result.Metrics)
	}
	delete(others, space.Time)
	metrics, labels := slices.Sorted(maps.Keys(others)), []string{"status", "workload", "sizes", "device"}
	var header []string
	for _, knob := range r.Knobs {
		if name := strings.ToLower(knob); notKnob.MatchString(name) || timeHeading.MatchString(name) || slices.Contains(labels, name) {
			knob = knobMark + knob
		}
		header = append(header, knob)
	}
	rows := [][]string{asText(slices.Concat(header, []string{"time_ms"}, metrics, labels)...)}
	for i, result := range r.Results {
		var cells []string
		for _, knob := range r.Knobs {
			cells = append(cells, knobCell(result.Schedule[knob]))
		}
		for _, name := range slices.Concat([]string{space.Time}, metrics) {
			cells = append(cells, metricCell(result, name))
		}
		rows = append(rows, append(cells, asText(r.invalidity(i), r.Kernel, r.Settings, r.Device)...))
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes(), err
}

func asText(cells ...string) []string {
	for i, cell := range cells {
		cells[i] = spreadsheet.Text(cell)
	}
	return cells
}

var plainName = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)

// knobCell quotes a text that would read back as something else, or be evaluated.
func knobCell(v space.Value) string {
	text := v.String()
	if v == space.Text(text) && (!plainName.MatchString(text) || space.ParseValue(text) != v) {
		return strconv.Quote(text)
	}
	return text
}

func metricCell(result space.Result, name string) string {
	value, measured := result.Metrics[name]
	if !measured {
		return ""
	}
	if name == space.Time || name == compileTime {
		value *= millisecondsPerSecond
	}
	return strconv.FormatFloat(value, 'g', 12, 64)
}

func (r *Recording) invalidity(i int) string {
	if !r.Results[i].Failed {
		return "correct"
	}
	return cmp.Or(r.Detail(i).Failure, "runtime")
}

// T4 gives the recording in the T4 results format, with three more keys that say what was measured.
func (r *Recording) T4() ([]byte, error) {
	results := make([]map[string]any, len(r.Results))
	for i := range results {
		results[i] = r.t4Entry(i)
	}
	text, err := json.MarshalIndent(map[string]any{
		"schema_version": "1.0.0", "metadata": map[string]string{"timeunit": "milliseconds"}, "results": results,
		"kernel_name": r.Kernel, "device_name": r.Device, "problem_settings": r.Settings,
	}, "", " ")
	return append(text, '\n'), err
}

func (r *Recording) t4Entry(i int) map[string]any {
	result := r.Results[i]
	times, measurements, correctness := map[string]any{}, []map[string]any{}, 0
	if !result.Failed {
		correctness = 1
	}
	if samples := r.Detail(i).Samples; !result.Failed && len(samples) > 0 {
		times["runtimes"] = scaled(samples, millisecondsPerSecond)
	}
	for _, name := range slices.Sorted(maps.Keys(result.Metrics)) {
		switch value := json.Number(metricCell(result, name)); name {
		case compileTime:
			times["compilation_time"] = value
		case space.Time:
			measurements = slices.Insert(measurements, 0, map[string]any{"name": name, "value": value, "unit": "ms"})
		default:
			measurements = append(measurements, map[string]any{"name": name, "value": value, "unit": ""})
		}
	}
	return map[string]any{
		"configuration": result.Schedule, "objectives": []string{space.Time}, "times": times,
		"invalidity": r.invalidity(i), "correctness": correctness, "measurements": measurements,
	}
}
