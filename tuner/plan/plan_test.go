package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const sample = `budget = "1h 30m"
until = 07:00:00
device = "CUDA:all"
workloads = ["sum"]

[[workload]]
name = ["mine.star"]
weight = 2.5
sizes = [{ m = { from = 8, to = 40, times = 4 }, n = 1 }, { m = 3, n = { from = 5, to = 5, step = 9 } }]
types = ["f32", "f16"]
in = { x = "x.npy" }
knobs = { unroll = [1, 2], registerize = true }
devices = ["cpu"]
`

func TestSweepsAreSpeltOutAndPathsFollowThePlan(t *testing.T) {
	p, err := parse([]byte(sample), "plans")
	if err != nil {
		t.Fatal(err)
	}
	var points []string
	for _, e := range p.Entries[:6] {
		points = append(points, e.Set["m"]+"x"+e.Set["n"]+e.Set["dtype"])
	}
	first := Entry{
		Workload: "plans/mine.star", Set: settings{"m": "8", "n": "1", "dtype": "f32"}, In: settings{"x": "plans/x.npy"},
		Knobs: []string{"registerize=true", "unroll=1,2"}, Weight: 2.5, Devices: []string{"cpu"},
	}
	if got := fmt.Sprint(points); got != "[8x1f32 8x1f16 32x1f32 32x1f16 3x5f32 3x5f16]" || !reflect.DeepEqual(p.Entries[0], first) {
		t.Errorf("the points are %s, and the first is %+v", got, p.Entries[0])
	}
	if len(p.Entries) != 7 || p.Entries[6].Workload != "sum" || p.Budget != 90*time.Minute || p.Until != "07:00:00" || p.Devices[0] != "cuda:all" {
		t.Errorf("got %+v", p)
	}
	saved := "\ufeff" + strings.NewReplacer("\n", " \r\n", " = ", "\t=\u00a0", "budget", "Budget", "sizes", "SIZES").Replace(sample)
	if again, err := parse([]byte(saved), "plans"); err != nil || !reflect.DeepEqual(again, p) {
		t.Errorf("as Windows saves it: %+v, %v", again, err)
	}
}

func TestMistakesAreRefusedWithTheirPlaceAndFix(t *testing.T) {
	const sum = "[[workload]]\nname = \"sum\"\n"
	const wide = "{ from = 1, to = 999, step = 1 }"
	path := filepath.Join(t.TempDir(), "p.toml")
	for text, want := range map[string]string{
		"":                             "lists no workload",
		"\x00\x01\x00\x00\x00":         "not a text file",
		"budget = 8h":                  "p.toml:1:",
		"budgte = \"8h\"":              `unknown key "budgte" (did you mean "budget"?)`,
		"budget = 8":                   `budget: give a time with its unit`,
		"until = \"dawn\"":             `until: give a time of day`,
		"trials = 0":                   "1 or more, not 0",
		"devices = []":                 "the list is empty",
		"devices = [\"tpu\"]":          `unknown device "tpu"`,
		"seed = 1\nSEED = 2":           "the same key",
		"[[workload]]\nweight = 1":     "workload 1: it has no name",
		sum + "wieght = 1":             `workload 1 ("sum"): unknown key "wieght" (did you mean "weight"?)`,
		sum + "budget = \"1h\"":        "move it above the first [[workload]]",
		sum + "weight = -1":            "above 0",
		sum + "weight = nan":           "above 0",
		sum + "sizes = [1, 2]":         "sizes: give a table",
		sum + "sizes = { n = [[1]] }":  "sizes: n: give a number or a text, not a list",
		sum + "sizes.n = 1\nset.n = 2": "n is set twice",
		sum + "sizes.n = { from = 1, to = 9, times = 1 }":                  "a range goes up",
		sum + "sizes.n = { from = 1, to = 9, setp = 1 }":                   `did you mean "step"`,
		sum + "sizes.n = { from = 1, to = 9223372036854775807, step = 1 }": "more than 10000 problems",
		sum + "sizes = { m = " + wide + ", n = " + wide + " }":             "more than 10000 problems",
	} {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestATimeOfDayIsTheNextOne(t *testing.T) {
	now := time.Date(2030, 1, 31, 18, 0, 0, 0, time.FixedZone("", 3600))
	for given, want := range map[string]string{
		"07:00": "2030-02-01T07:00:00+01:00", "7 am": "2030-02-01T07:00:00+01:00", "23:30": "2030-01-31T23:30:00+01:00",
		"18:00": "2030-02-01T18:00:00+01:00", "2030-03-01 06:00": "2030-03-01T06:00:00+01:00", "2030-03-01T06:00:00Z": "2030-03-01T06:00:00Z",
	} {
		if end, err := ParseEnd(given, now); err != nil || end.Format(time.RFC3339) != want {
			t.Errorf("%s: got %v, %v; want %s", given, end, err, want)
		}
	}
}

func TestTheExampleReads(t *testing.T) {
	p, err := Read("../../workloads/examples/nightly.toml")
	if err != nil || len(p.Entries) != 13 || p.Entries[12].Workload != "../../workloads/examples/gemm.json" {
		t.Errorf("got %+v, %v", p, err)
	}
}
