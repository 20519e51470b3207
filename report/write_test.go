package report

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/store"
)

func (f *fixture) write() (dir string) {
	dir = f.t.TempDir()
	_, err := Write(f.db, Selection{}, dir)
	must(f.t, err)
	return dir
}

// track stores one commit of the current problem for each time, and a failing one for 0.
func (f *fixture) track(subject string, times ...float64) {
	parent := ""
	for i, us := range times {
		run := store.Run{Kind: "track", Git: store.Git{Commit: fmt.Sprintf("c%d", i), Parents: parent, Subject: subject, Date: "2026-01-02T03:04:05Z"}}
		must(f.t, f.db.BeginRun(&run))
		s := &store.Snapshot{Run: run, Problem: f.study.Problem, Environment: f.study.Environment, Choice: store.Pinned, Schedule: "{}", Kernel: fmt.Sprint(us), Status: "wrong"}
		if us > 0 {
			s.Status, s.Timing = store.OK, around(us)
			for j := range 60 {
				s.Samples = append(s.Samples, us*(1+float64(j%5)/1000))
			}
		}
		must(f.t, f.db.AddSnapshot(s, nil, nil))
		parent = run.Commit
	}
}

func TestUsersTextStaysTextInEveryFile(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"</script><script>alert(1)//", "=cmd()"} {
		f.tuned(name, 8)
		f.add(passing(fmt.Sprintf(`{%q:%[1]q,"registerize":true,"tile":-1}`, name), 20, 1, 1))
		f.add(store.Trial{Schedule: scheduleOf(9, true), Status: "crash", Message: name})
	}
	f.track("=cmd()", 5, 10)
	dir := f.write()
	_, err := ExportTrials(f.db, Selection{}, filepath.Join(dir, "trials"), "csv")
	must(t, err)
	files, exported := readAll(t, filepath.Join(dir, "trials")), 2
	for name, content := range readAll(t, f.write()) {
		files["report-"+name] = content
	}
	sheets := 0
	for name, content := range files {
		if !regexp.MustCompile(`^[a-z0-9_][a-z0-9_-]*\.[a-z]+$`).MatchString(name) || strings.Contains(content, "<script>alert") && !strings.HasSuffix(name, ".csv") {
			t.Errorf("%s has an unsafe name, or holds markup", name)
		}
		switch filepath.Ext(name) {
		case ".svg":
			must(t, xml.Unmarshal([]byte(content), new(struct{})))
		case ".csv":
			rows, err := csv.NewReader(strings.NewReader(content)).ReadAll()
			must(t, err)
			if sheets++; slices.ContainsFunc(slices.Concat(rows...), regexp.MustCompile(`^\s*([=+@]|-\D)`).MatchString) {
				t.Errorf("%s holds a formula:\n%s", name, content)
			}
		}
	}
	if !strings.Contains(files["report-winners.csv"], "\n'=cmd(),n=8,") || sheets != exported+2+4 {
		t.Errorf("%d CSV files, and these winners:\n%s", sheets, files["report-winners.csv"])
	}
}

func TestEqualDatabasesGiveEqualFilesInEveryFormat(t *testing.T) {
	f := newFixture(t)
	f.tuned("sum", 8)
	files := readAll(t, f.write())
	if !maps.Equal(files, readAll(t, f.write())) {
		t.Error("two reports differ")
	}
	for _, stem := range []string{"speedup", "registerization", fileStem(f.study)} {
		if files[stem+".svg"] == "" || files[stem+".png"] == "" || files[stem+".pdf"] == "" {
			t.Errorf("%s lacks a format: %v", stem, slices.Sorted(maps.Keys(files)))
		}
	}
}

func TestTheCeilingIsTheSlowerOfMemoryAndArithmeticOrUnknown(t *testing.T) {
	both := &store.Limits{BytesPerSecond: 1e9, FlopsPerSecond: 1e10, Arithmetic: "f32"}
	for want, c := range map[string]struct {
		work   store.Version
		limits *store.Limits
	}{
		"1e-06 memory":  {store.Version{Bytes: 1000}, both},
		"2e-06 memory":  {store.Version{Bytes: 2000, Flops: 10000, ComputeBound: true}, both},
		"5e-06 compute": {store.Version{Bytes: 1000, Flops: 50000, ComputeBound: true}, both},
		"unmeasured":    {store.Version{Bytes: 1000}, nil},
		"no peak":       {store.Version{Bytes: 1000, Flops: 50000, ComputeBound: true}, &store.Limits{BytesPerSecond: 1e9}},
	} {
		got := ceilingOf(store.Study{Version: c.work}, c.limits)
		if known := strings.Contains(want, "e-06"); (got != nil) != known || known && fmt.Sprint(got.seconds, " ", got.bound()) != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
