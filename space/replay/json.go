package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/autotune/autotune/internal/jsonfile"
	"github.com/autotune/autotune/space"
)

// resultsFile has the keys of both JSON formats.
type resultsFile struct {
	Device   string          `json:"device_name"`
	Kernel   string          `json:"kernel_name"`
	Size     json.RawMessage `json:"problem_size"`
	Settings string          `json:"problem_settings"`
	Knobs    []string        `json:"tune_params_keys"`
	Cache    json.RawMessage `json:"cache"`

	Metadata struct{ TimeUnit string }
	Results  []t4Result
}

type t4Result struct {
	Configuration map[string]json.RawMessage
	Invalidity    string
	Times         struct {
		Runtimes        []float64
		Compilation     float64
		CompilationTime float64 `json:"compilation_time"`
	}
	Measurements []struct {
		Name, Unit string
		Value      any
	}
}

func readJSON(data []byte) (*Recording, error) {
	var file resultsFile
	if err := jsonfile.Decode(data, &file); err != nil {
		// An interrupted Kernel Tuner leaves its cache after an entry, two braces short.
		closed := slices.Concat(bytes.TrimRight(data, ", \t\r\n"), []byte("}}"))
		if json.Unmarshal(closed, &file) != nil || file.Cache == nil {
			return nil, err
		}
	}
	switch {
	case file.Cache != nil:
		return file.readCache()
	case file.Results != nil:
		return file.readT4()
	default:
		return nil, errors.New(`this JSON has neither "cache" (Kernel Tuner) nor "results" (T4): give a file of measurements`)
	}
}

func (f *resultsFile) readCache() (*Recording, error) {
	if len(f.Knobs) == 0 {
		return nil, errors.New(`the cache lacks "tune_params_keys", the list of its knobs`)
	}
	r := &Recording{Kernel: f.Kernel, Device: f.Device, Settings: f.problemSize(), Knobs: f.Knobs}
	entries := json.NewDecoder(bytes.NewReader(f.Cache)) // a map would lose their order
	if token, _ := entries.Token(); token != json.Delim('{') {
		return nil, errors.New(`"cache" should be an object of entries`)
	}
	for entries.More() {
		key, _ := entries.Token() // the syntax is known to be sound
		var entry map[string]json.RawMessage
		if entries.Decode(&entry) != nil {
			return nil, fmt.Errorf("cache entry %q should be an object", key)
		}
		result, err := cacheResult(entry, f.Knobs)
		if err != nil {
			return nil, fmt.Errorf("cache entry %q: %w", key, err)
		}
		r.Results, r.Details = append(r.Results, result), append(r.Details, cacheDetail(entry))
	}
	return r, nil
}

// problemSize is empty for a size that is not one to three numbers, such as a function's text.
func (f *resultsFile) problemSize() string {
	var extents []int64
	if json.Unmarshal([]byte("["+strings.Trim(string(f.Size), "[]")+"]"), &extents) != nil || len(extents) > 3 {
		return ""
	}
	var settings []string
	for axis, extent := range extents {
		settings = append(settings, fmt.Sprintf("size_%c=%d", 'x'+axis, extent))
	}
	return strings.Join(settings, ",")
}

var cacheFailures = map[string]string{`"CompilationFailedConfig"`: "compile", `"RuntimeFailedConfig"`: "runtime", `"InvalidConfig"`: "constraints"}

func cacheDetail(entry map[string]json.RawMessage) Detail {
	var times []float64
	if json.Unmarshal(entry["times"], &times) != nil {
		times = nil
	}
	failure := cmp.Or(cacheFailures[string(entry["__error__"])], cacheFailures[string(entry[space.Time])])
	return Detail{Failure: failure, Samples: scaled(times, timeUnits["ms"])}
}

func cacheResult(entry map[string]json.RawMessage, knobs []string) (space.Result, error) {
	schedule, err := scheduleOf(entry, knobs)
	if err != nil {
		return space.Result{}, err
	}
	_, timed := entry[space.Time]
	problem := string(entry["__error__"])
	failed := problem != "" && problem != "null"
	if !timed && !failed {
		return space.Result{}, errors.New(`it has neither "time" nor "__error__"`)
	}
	metrics := map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(entry)) {
		var x float64
		if _, isKnob := schedule[name]; !isKnob && json.Unmarshal(entry[name], &x) == nil && string(entry[name]) != "null" {
			metrics[strings.ToLower(name)] = x
		}
	}
	metrics[space.Time] *= timeUnits["ms"]
	if _, given := metrics[compileTime]; given {
		metrics[compileTime] *= timeUnits["ms"]
	}
	return outcome(schedule, metrics, failed), nil
}

// outcome also counts as failed the times that stand for a failure: none, zero or a huge number.
func outcome(schedule space.Schedule, metrics map[string]float64, failed bool) space.Result {
	const absurdSeconds = 1e12
	if t := metrics[space.Time]; failed || !(t > 0 && t < absurdSeconds) {
		return space.Result{Schedule: schedule, Failed: true}
	}
	return space.Result{Schedule: schedule, Metrics: metrics}
}

func scheduleOf(fields map[string]json.RawMessage, knobs []string) (space.Schedule, error) {
	schedule := make(space.Schedule, len(knobs))
	for _, name := range knobs {
		raw, set := fields[name]
		if !set {
			return nil, fmt.Errorf("it has no value for the knob %s", name)
		}
		var v space.Value
		if v.UnmarshalJSON(raw) != nil { // a list or null, which serves as a name
			v = space.Text(strings.Join(strings.Fields(string(raw)), ""))
		}
		schedule[name] = v
	}
	return schedule, nil
}

func (f *resultsFile) readT4() (*Recording, error) {
	r := &Recording{Kernel: f.Kernel, Device: f.Device, Settings: f.Settings}
	names := map[string]json.RawMessage{}
	for _, entry := range f.Results {
		maps.Copy(names, entry.Configuration)
	}
	r.Knobs = slices.Sorted(maps.Keys(names))
	for i, entry := range f.Results {
		var detail Detail
		result, err := entry.result(r.Knobs, f.Metadata.TimeUnit, &detail)
		if err != nil {
			return nil, fmt.Errorf("result %d: %w", i+1, err)
		}
		r.Results, r.Details = append(r.Results, result), append(r.Details, detail)
	}
	return r, nil
}

func (t t4Result) result(knobs []string, fileUnit string, detail *Detail) (space.Result, error) {
	if len(t.Configuration) == 0 {
		return space.Result{}, errors.New(`it has no "configuration"`)
	}
	schedule, err := scheduleOf(t.Configuration, knobs)
	if err != nil || t.Invalidity != "" && !strings.EqualFold(t.Invalidity, "correct") {
		detail.Failure = strings.ToLower(t.Invalidity)
		return space.Result{Schedule: schedule, Failed: true}, err
	}
	metrics, unit, timed := map[string]float64{}, fileUnit, false
	for _, m := range t.Measurements {
		name := strings.ToLower(m.Name)
		if !timed && (name == space.Time || name == "totalduration") {
			name, unit, timed = space.Time, cmp.Or(m.Unit, fileUnit), true
		}
		if x, numeric := m.Value.(float64); numeric {
			metrics[name] = x
		}
	}
	if !timed {
		if len(t.Times.Runtimes) == 0 {
			return space.Result{}, errors.New(`it has neither a measurement named "time" nor "runtimes"`)
		}
		for _, x := range t.Times.Runtimes {
			metrics[space.Time] += x / float64(len(t.Times.Runtimes))
		}
	}
	seconds, known := timeUnits[strings.ToLower(unit)]
	if !known {
		return space.Result{}, fmt.Errorf("unknown unit of time %q: use s, ms, us or ns", unit)
	}
	metrics[space.Time] *= seconds
	if compilation := cmp.Or(t.Times.Compilation, t.Times.CompilationTime); compilation > 0 {
		metrics[compileTime] = compilation * seconds
	}
	detail.Samples = scaled(t.Times.Runtimes, seconds)
	return outcome(schedule, metrics, false), nil
}
