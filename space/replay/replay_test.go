package replay

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/autotune/autotune/space"
)

const (
	cleanCSV = "block,layout,time_ms\n32,row,1.5\n1024,row,\n1024,col,1250.25\n"
	want     = "block=32,layout=row 0.0015; block=1024,layout=row failed; block=1024,layout=col 1.25025; "

	openCache = `{"device_name": "A GPU", "kernel_name": "k", "tune_params_keys": ["block", "layout"], "cache": {
"32,row": {"block": 32, "layout": "row", "time": 1.5, "times": [1, 2], "Energy": 7, "timestamp": "now"},
"1024,row": {"block": 1024, "layout": "row", "time": "CompilationFailedConfig"},
"1024,col": {"block": 1024, "layout": "col", "time": 1250.25}`
	t4 = `{"metadata": {"timeunit": "miliseconds"}, "results": [
{"configuration": {"block": 32, "layout": "row"}, "invalidity": "correct", "correctness": 0, "measurements": [{"name": "time", "value": 1.5, "unit": ""}]},
{"configuration": {"block": 1024, "layout": "row"}, "invalidity": "runtime", "correctness": 1, "measurements": [{"name": "time", "value": "RuntimeFailedConfig"}]},
{"configuration": {"block": 1024, "layout": "col"}, "invalidity": "correct", "measurements": [{"name": "TotalDuration", "value": 1250250, "unit": "Microseconds"}]}]}`
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

func read(t *testing.T, content string) (*Recording, error) {
	path := filepath.Join(t.TempDir(), "kernel.data.gz")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func describe(r *Recording) (text string) {
	for _, result := range r.Results {
		if result.Failed {
			text += fmt.Sprintf("%s failed; ", result.Schedule)
		} else {
			text += fmt.Sprintf("%s %.6g; ", result.Schedule, result.Metrics[space.Time])
		}
	}
	return text
}

func TestEveryFormReadsTheSame(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(cleanCSV, ",", "\t"))
	for name, content := range map[string]string{
		"clean":             cleanCSV,
		"gzip":              gzipped(cleanCSV),
		"UTF-16 with tabs":  utf16,
		"spreadsheet":       "\ufeffMy run;;\r\n;;\r\nblock;layout;Time (ms)\r\n32;row;1,5\r\n;;\r\n1.024;row;#N/A\r\n1.024;col;1.250,25\r\n",
		"grouped, quoted":   "block, layout, TIME\n32.0, row, 1.5\n\"1,024\", row, failed\n\"1,024\", col, \"1,250.25\"",
		"index and metrics": ",block,layout,time_us,score\n0,32,row,1500,9\n1,1024,row,,\n2,1024,col,1250250,3\n",
		"time first":        "time_s,block,layout,notes\n0.0015,32,row,good\n,1024,row,\n1.25025,1024,col,\n",
		"row of units":      "block,layout,time\n-,-,[s]\n32,row,0.0015\n1024,row,#DIV/0!\n1024,col,1.25025\n",
		"repeated rows":     "block,layout,time_ms\n32,row,\n1024,row,\n32,row,1.5\n1024,col,1250.25\n32,row,9\n",
		"cache":             openCache + "}}",
		"interrupted cache": gzipped(openCache + ",\n"),
		"newer cache":       strings.Replace(openCache, `"time": "CompilationFailedConfig"`, `"__error__": "InvalidConfig"`, 1) + "}}",
		"T4":                t4,
	} {
		if r, err := read(t, content); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := describe(r); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestACacheKeepsItsDeviceAndMetrics(t *testing.T) {
	r, err := read(t, openCache+"}}")
	if err != nil || r.Name != "kernel" || r.Device != "A GPU" || r.Kernel != "k" || fmt.Sprint(r.Results[0].Metrics) != "map[energy:7 time:0.0015]" {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestBadFilesNameThePlace(t *testing.T) {
	for content, complaint := range map[string]string{
		"":                            "no column is named time_ms",
		"block,speed\n1,2\n":          `begins "block,speed"`,
		"block,time_ms\n":             "no results",
		"a,a,time_ms\n1,2,3\n":        "two columns are named a",
		cleanCSV + "64,ro":            "line 5 stops after 2 of 3 cells",
		cleanCSV + ",row,1\n":         "line 5: the knob block has no value",
		cleanCSV + "64,row,1,5\n":     "line 5 has 4 cells",
		cleanCSV + "64,row,3 ms\n":    `line 5: time_ms is "3 ms"`,
		cleanCSV + "64,row,ca. 3\n":   `line 5: time_ms is "ca. 3"`,
		cleanCSV + "64,row,-1\n":      `line 5: time_ms is "-1"`,
		cleanCSV + "64,row,\"1,5\"\n": "1,5 on line 5 has a decimal comma",
		gzipped(cleanCSV)[:40]:        "cut short",
		openCache[:len(openCache)-9]:  "line 4",
		t4[:len(t4)-2]:                "line 4",
		`{"General": {}}`:             `neither "cache"`,
		strings.Replace(t4, "Microseconds", "ticks", 1):        `result 3: unknown unit of time "ticks"`,
		strings.Replace(openCache, `"block": 32,`, "", 1):      `entry "32,row": it has no value for the knob block`,
		strings.Replace(t4, `"invalidity": "runtime"`, `x`, 1): "line 3",
	} {
		if _, err := read(t, content); err == nil || !strings.Contains(err.Error(), complaint) || !strings.Contains(err.Error(), "kernel.data.gz") {
			t.Errorf("%q: got %v, want %q", content, err, complaint)
		}
	}
}

func TestScoresFollowWhatWasAskedFor(t *testing.T) {
	r, err := read(t, "a,time_ms,energy\n1,,\n2,4,1\n3,2,11\n4,1,11\n")
	if err != nil {
		t.Fatal(err)
	}
	// With time and energy the reference is (4.3 ms, 12): the front's area is 0.3 × 11 + 3 × 1.
	for _, c := range []struct {
		options space.Options
		want    []float64
	}{
		{space.Options{}, []float64{0, 0.25, 0.5, 1}},
		{space.Options{Limits: []space.Limit{{Metric: "energy", Max: 5}}}, []float64{0, 1, 1, 1}},
		{space.Options{Objectives: []string{"time", "energy"}}, []float64{0, 3.3 / 6.3, 5.3 / 6.3, 1}},
	} {
		scores, err := r.Replay(Plan{Strategy: "exhaustive", Options: c.options, Trials: []int{1, 2, 3, 100}, Seeds: 2, Batch: 3})
		if err != nil {
			t.Fatal(err)
		}
		for i, score := range scores {
			if !(math.Abs(score.Mean-c.want[i]) < 1e-9) {
				t.Errorf("%+v: %v after %d trials, want %v", c.options, score.Mean, score.Trials, c.want[i])
			}
		}
	}
	for complaint, plan := range map[string]Plan{
		"at least one trial":       {Trials: []int{0}, Seeds: 1},
		"choose from energy, time": {Trials: []int{1}, Seeds: 1, Options: space.Options{Objectives: []string{"power"}}},
		"no optimum":               {Trials: []int{1}, Seeds: 1, Options: space.Options{Limits: []space.Limit{{Metric: "energy"}}}},
	} {
		if _, err := r.Replay(plan); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want %q", err, complaint)
		}
	}
}
