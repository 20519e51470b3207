package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	t     *testing.T
	db    *store.Store
	run   store.Run
	study store.Study
}

func newFixture(t *testing.T) *fixture {
	db, err := store.Open(filepath.Join(t.TempDir(), "a.db"))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	f := &fixture{t: t, db: db, run: store.Run{Name: "night", Revision: "v1", Git: store.Git{Commit: "abc123"}}}
	must(t, db.BeginRun(&f.run))
	return f
}

func (f *fixture) begin(workload, target string, n int64) {
	f.study = store.Study{
		Problem:     store.Problem{Workload: workload, Sizes: store.Sizes{"n": n}},
		Version:     store.Version{Origin: workload + ".star", Bytes: 4000},
		Environment: store.Environment{Target: target, Device: "chip " + target}, DefaultSchedule: scheduleOf(0, true), LastRunID: f.run.ID,
	}
	must(f.t, f.db.OpenStudy(&f.study))
}

func scheduleOf(tile int, registerize bool) string {
	return fmt.Sprintf(`{"registerize":%v,"tile":%d}`, registerize, tile)
}

func around(us float64) store.Timing {
	return store.Timing{Median: us, Low: us * 0.98, High: us * 1.02, Count: 9}
}

func passing(schedule string, us float64, first, second int64) store.Trial {
	return store.Trial{Schedule: schedule, Status: store.OK, Timing: around(us), Deterministic: true, Resources: store.Resources{
		Registers: &first, SharedBytes: &second, ScratchBytes: &first, CodeBytes: &second,
	}}
}

func (f *fixture) add(trial store.Trial) store.Trial {
	trial.RunID, trial.StudyID = f.run.ID, f.study.ID
	must(f.t, f.db.AddTrial(&trial, &store.Source{
		Hash: trial.Schedule, Language: "c", Text: "if (a <b && c) " + trial.Schedule, Program: `{"params":[]}`,
		Launches: store.Launches{{Kernel: "k", Grid: [3]int64{7, 1, 1}}},
	}))
	return trial
}

// tuned stores a default, a winner, the winner's twin and a failure.
func (f *fixture) tuned(workload string, n int64) {
	f.begin(workload, "cpu:avx2", n)
	baseline, on := f.add(passing(scheduleOf(0, true), 9, 0, 100)), f.add(passing(scheduleOf(4, true), 1, 64, 300))
	off := f.add(passing(scheduleOf(4, false), 3, 64, 200))
	f.add(store.Trial{Schedule: scheduleOf(8, true), Status: "wrong", Message: "<b>y[3]</b> is off"})
	must(f.t, f.db.AddFinal(f.run.ID, f.study.ID, []store.Result{
		{Trial: on, Timing: around(2)}, {Trial: off, Timing: around(3)}, {Trial: baseline, Timing: around(10)},
	}))
}

func readAll(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func TestAWinnerHasFreshFiguresAndGains(t *testing.T) {
	f := newFixture(t)
	f.tuned("sum", 8)
	winners, err := Winners(f.db, Selection{})
	must(t, err)
	w := winners[0]
	got := fmt.Sprint(w.Schedule, " ", Time(w.Median), " ", Interval(w.Timing), " ", w.OverDefault, " ", w.Registerization, " ", w.Rate())
	if want := "registerize=on,tile=4 2.00 µs ±2.0% 5.00x 1.50x 2.00 GB/s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTiesAreCalledTies(t *testing.T) {
	result := func(id, sameAs int64, us float64) store.Result {
		return store.Result{Trial: store.Trial{ID: id, SameAs: sameAs}, Timing: around(us)}
	}
	for want, over := range map[string]store.Result{
		"tie (same code)": result(2, 1, 100), "tie (1.03x)": result(2, 0, 103), "1.05x": result(2, 0, 105), "0.50x": result(2, 0, 50),
	} {
		if got := gain(result(1, 0, 100), over).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSelection(t *testing.T) {
	f := newFixture(t)
	f.tuned("softmax", 8)
	f.tuned("softmax", 9)
	f.tuned("sum", 8)
	for want, selection := range map[string]Selection{
		"[softmax n=8 softmax n=9]": {Workloads: []string{"dir/softmax.star"}},
		"[softmax n=8 sum n=8]":     {Set: map[string]string{"n": "8"}, Kind: "cpu"},
		`did you mean "softmax"?`:   {Workloads: []string{"sofmax"}},
		`size or type "rows"`:       {Set: map[string]string{"rows": "8"}},
		"no stored result matches":  {Kind: "cuda"},
	} {
		winners, err := Winners(f.db, selection)
		var names []string
		for _, w := range winners {
			names = append(names, w.Workload+" "+w.Settings())
		}
		if got := fmt.Sprint(names, err); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestExportIsStableAndItsNamesAreSafeAndDistinct(t *testing.T) {
	f := newFixture(t)
	names := []string{"sum", "Sum", "../sum", "-rf", "日本", "中国", strings.Repeat("long", 90)}
	for _, name := range names {
		f.tuned(name, 8)
	}
	first, second := t.TempDir(), t.TempDir()
	for _, dir := range []string{first, second} {
		_, err := Export(f.db, Selection{}, dir)
		must(t, err)
	}
	files := readAll(t, first)
	if !maps.Equal(files, readAll(t, second)) || len(files) != len(names)+1 {
		t.Fatalf("two exports differ, or %d files are not one for each workload and the config", len(files))
	}
	var config Config
	must(t, json.Unmarshal([]byte(files[configName]), &config))
	for _, k := range config.Kernels {
		if !regexp.MustCompile(`^[a-z0-9_][a-z0-9_-]{0,99}\.c$`).MatchString(k.Source) || !strings.HasSuffix(files[k.Source], scheduleOf(4, true)) {
			t.Errorf("%s: source %q holds %q", k.Workload, k.Source, files[k.Source])
		}
		if k.Median != 2 || k.High <= 2 || !k.Deterministic || k.Launches[0].Grid[0] != 7 || k.Provenance.GitCommit != "abc123" || !bytes.Contains(k.Program, []byte("params")) {
			t.Errorf("%s: %+v %+v", k.Workload, k, k.Winner)
		}
	}
	if config.Format != 1 || !slices.IsSortedFunc(config.Kernels, func(a, b Exported) int { return strings.Compare(a.Workload, b.Workload) }) {
		t.Errorf("format %d, or the kernels are not sorted", config.Format)
	}
}

func TestUnits(t *testing.T) {
	got := []string{Time(0.0421), Time(9.996), Time(1234), Time(2.5e8), Bytes(0), Bytes(1536), Bytes(4 << 20)}
	if want := []string{"42.1 ns", "10.0 µs", "1.23 ms", "250 s", "0 B", "1.50 KiB", "4 MiB"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
