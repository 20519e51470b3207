package t1

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const example = `{"General": {"Unknown": 1},
"ConfigurationSpace": {
  "TuningParameters": [
    {"Name": "block", "Type": "int", "Values": "[2**i for i in range(4, 8)]", "Default": [16]},
    {"Name": "tile", "Type": "int", "Values": [0, 3, 4]},
    {"Name": "layout", "Type": "string", "Values": "['row', 'col']"},
    {"Name": "pad", "Type": "bool", "Values": "[False, True]"}],
  "Conditions": [
    {"Expression": "ProblemSize[0] / 4 <= block < max(block)", "Parameters": ["wrong"]},
    {"Expression": "block % tile == 0"},
    {"Expression": "pad == (layout == 'col')"}]},
"KernelSpecification": {"ProblemSize": [100, "tile"], "LocalSize": {"X": "undefined"}}}`

func TestASpaceIsReadAsPythonWould(t *testing.T) {
	path := filepath.Join(t.TempDir(), "problem.json")
	if err := os.WriteFile(path, []byte("\ufeff"+example), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := ReadSpace(path)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for schedule := range s.All() {
		got = append(got, schedule.String())
	}
	slices.Sort(got)
	want := "[block=32,layout=col,pad=on,tile=4 block=32,layout=row,pad=off,tile=4 block=64,layout=col,pad=on,tile=4 block=64,layout=row,pad=off,tile=4]"
	if fmt.Sprint(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestMistakesNameTheirPlace(t *testing.T) {
	for _, c := range []struct{ old, new, complaint string }{
		{"block % tile", "block % tiles", `condition 2, "block % tiles == 0": unknown name tiles`},
		{"block % tile", "block % layout", "a number is needed"},
		{"tile == 0", "tile == 9", `no schedule satisfies the constraint "block % tile == 9"`},
		{"range(4, 8)", "range(10**12)", "parameter block: it needs too many steps"},
		{"[0, 3, 4]", `"range(block)"`, "parameter tile: they depend on the parameter block"},
		{"[0, 3, 4]", `"[[1]]"`, "parameter tile: write a list"},
		{"[0, 3, 4]", `[]`, "tile has no values"},
		{`"undefined"}}}`, `"und`, "line 12"},
		{`"Name": "tile", `, "", "tuning parameter 2 has no Name"},
		{"TuningParameters", "Knobs", "not a T1 problem"},
	} {
		if _, err := parseSpace([]byte(strings.Replace(example, c.old, c.new, 1)), nil); err == nil || !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.complaint)
		}
	}
}
