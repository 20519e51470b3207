package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// localTables describe what goes on in one file, and mean nothing in another.
var localTables = []string{"progress"}

func tablesOf(t *testing.T, s *Store) (tables []string) {
	must(t, s.db.Select(&tables, `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name`))
	return slices.DeleteFunc(tables, func(table string) bool { return slices.Contains(localTables, table) })
}

// rowsOf spells every row of a table, with ids shifted down by offset.
func rowsOf(t *testing.T, s *Store, table string, offset int) (rows []string) {
	var values []string
	must(t, s.db.Select(&values, `SELECT format('quote(%s)', iif(name IN ('id', 'same_as') OR name GLOB '*_id', name || ' - ' || ?2, name))
		FROM pragma_table_info(?1)`, table, offset))
	must(t, s.db.Select(&rows, fmt.Sprintf(`SELECT concat_ws(',', %s) FROM %s ORDER BY 1`, strings.Join(values, ", "), table)))
	return rows
}

func dumpOf(t *testing.T, s *Store) (rows []string) {
	for _, table := range tablesOf(t, s) {
		rows = append(rows, rowsOf(t, s, table, 0)...)
	}
	return rows
}

// merge also checks that a second merge changes nothing.
func (f *fixture) merge(t *testing.T, from ...*fixture) []Merged {
	t.Helper()
	var files []string
	for _, other := range from {
		files = append(files, other.path)
	}
	merged, err := Merge(f.path, files)
	must(t, err)
	once := dumpOf(t, f.Store)
	_, err = Merge(f.path, files)
	must(t, err)
	if twice := dumpOf(t, f.Store); !slices.Equal(once, twice) {
		t.Errorf("a second merge turned\n%s\ninto\n%s", strings.Join(once, "\n"), strings.Join(twice, "\n"))
	}
	return merged
}

// oneRowEverywhere gives every table a row with the id 1, in which no column has its default.
func oneRowEverywhere(t *testing.T, mark int) *fixture {
	s, err := Open(filepath.Join(t.TempDir(), "a.db"))
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	script := "BEGIN; PRAGMA defer_foreign_keys = 1;"
	for _, table := range tablesOf(t, s) {
		var values string
		must(t, s.db.Get(&values, `SELECT group_concat(CASE
			WHEN name IN ('id', 'same_as') OR name GLOB '*_id' THEN 1 WHEN name = 'status' THEN '''ok'''
			WHEN name GLOB '*hash' THEN quote('hash' || ?2) WHEN type = 'TEXT' THEN quote(json_object(name, ?2))
			WHEN type = 'BLOB' THEN quote(CAST(name || ?2 AS BLOB)) ELSE 100 * ?2 + cid END) FROM pragma_table_info(?1)`, table, mark))
		script += fmt.Sprintf("INSERT OR REPLACE INTO %s VALUES (%s);", table, values)
	}
	_, err = s.db.Exec(script + "COMMIT")
	must(t, err)
	return &fixture{Store: s, t: t}
}

func TestMergeCarriesEveryTableAndColumn(t *testing.T) {
	ours, theirs := oneRowEverywhere(t, 1), oneRowEverywhere(t, 2)
	ours.merge(t, theirs)
	for _, table := range tablesOf(t, ours.Store) {
		got, want := rowsOf(t, ours.Store, table, 1), rowsOf(t, theirs.Store, table, 0)[0]
		if len(got) != 2 || !slices.Contains(got, want) {
			t.Errorf("%s needs an entry in mergeRules, and its ids foreign keys: it has\n%s\nand lacks\n%s", table, strings.Join(got, "\n"), want)
		}
	}
}

// later makes sure that what follows has a later date.
func later() { time.Sleep(2 * time.Millisecond) }

func (f *fixture) final(winner Trial, us float64) {
	later()
	must(f.t, f.AddFinal(f.run.ID, f.study.ID, []Result{{Trial: winner, Timing: around(us)}}))
	later()
}

func (f *fixture) clone() *fixture {
	path := filepath.Join(f.t.TempDir(), "clone.db")
	must(f.t, Copy(f.path, path))
	later()
	return newFixture(f.t, path)
}

func (f *fixture) expectWinner(t *testing.T, schedule string, us float64, fresh bool) {
	t.Helper()
	if w := f.standing().Winner; w.Trial.Schedule != schedule || w.Median != us || w.Fresh != fresh {
		t.Errorf("the winner is %s at %v (fresh: %v), want %s at %v (%v)", w.Trial.Schedule, w.Median, w.Fresh, schedule, us, fresh)
	}
}

// inEveryOrder merges copies of two databases into each other, and into a third.
func inEveryOrder(t *testing.T, a, b *fixture, check func(merged *fixture)) {
	for _, order := range [][2]*fixture{{a, b}, {b, a}} {
		path := filepath.Join(t.TempDir(), "first.db")
		must(t, Copy(order[0].path, path))
		s, err := Open(path)
		must(t, err)
		defer s.Close()
		into := &fixture{Store: s, t: t, study: order[0].study}
		into.merge(t, order[1])
		check(into)
	}
	third := temporaryFixture(t)
	third.merge(t, b, a)
	check(third)
}

func TestOfTwoIndependentFinalsTheFasterRules(t *testing.T) {
	a := temporaryFixture(t)
	a.add(`{"a":1}`, 20)
	a.final(a.add(`{"a":2}`, 9.5), 10)
	b := temporaryFixture(t)
	b.add(`{"a":1}`, 21)
	b.final(b.add(`{"a":3}`, 8), 15)
	inEveryOrder(t, a, b, func(merged *fixture) {
		merged.expectWinner(t, `{"a":2}`, 10, true)
		if count, newest, err := merged.Tally(merged.study.ID); count != 3 || merged.standing().LastTrialID != newest {
			t.Errorf("%d trials (%v), of which the final took those up to %d into account", count, err, merged.standing().LastTrialID)
		}
	})
}

func TestAFinalThatKnewTheOtherRules(t *testing.T) {
	a := temporaryFixture(t)
	a.final(a.add(`{"a":1}`, 9), 9)
	b := a.clone()
	b.final(b.add(`{"a":2}`, 11), 12)
	inEveryOrder(t, a, b, func(merged *fixture) { merged.expectWinner(t, `{"a":2}`, 12, true) })
}

func TestATrialThatNoFinalSawCanStillWin(t *testing.T) {
	a := temporaryFixture(t)
	a.add(`{"a":1}`, 5)
	b := temporaryFixture(t)
	b.final(b.add(`{"a":2}`, 9), 10)
	inEveryOrder(t, a, b, func(merged *fixture) { merged.expectWinner(t, `{"a":1}`, 5, false) })
}

func TestADisqualificationSurvivesAMerge(t *testing.T) {
	a := temporaryFixture(t)
	a.add(`{"a":1}`, 9)
	flaky := a.add(`{"a":2}`, 5)
	a.final(flaky, 5)
	b := a.clone()
	must(t, a.Disqualify(flaky, "crash", "the second time"))
	inEveryOrder(t, a, b, func(merged *fixture) { merged.expectWinner(t, `{"a":1}`, 9, false) })
}

func TestMergeKeepsDevicesApart(t *testing.T) {
	all, times := temporaryFixture(t), map[Environment]float64{}
	for i, change := range []func(*Environment){
		func(*Environment) {}, func(e *Environment) { e.Device = "other" }, func(e *Environment) { e.Identity = "twin" },
		func(e *Environment) { e.Driver = "newer" }, func(e *Environment) { e.Threads = 1 },
	} {
		f := temporaryFixture(t)
		change(&f.study.Environment)
		f.newRun()
		times[f.study.Environment] = float64(10 + i)
		f.final(f.add(`{"a":1}`, 5), times[f.study.Environment])
		if added := all.merge(t, f)[0]; added.Trials != 1 || added.Known != 0 {
			t.Errorf("device %d: %+v", i, added)
		}
	}
	studies, err := all.Studies()
	must(t, err)
	if len(studies) != 5 {
		t.Fatalf("%d studies, want 5", len(studies))
	}
	for _, study := range studies {
		all.study = study
		all.expectWinner(t, `{"a":1}`, times[study.Environment], true)
	}
}

func TestTheStudyTunedLastStaysTheLatest(t *testing.T) {
	old := temporaryFixture(t)
	old.add(`{"a":1}`, 5)
	later()
	recent := temporaryFixture(t)
	recent.study.GraphHash = "edited"
	recent.newRun()
	recent.add(`{"a":1}`, 7)
	recent.merge(t, old)
	if studies, err := recent.LatestStudies(nil); err != nil || len(studies) != 1 || studies[0].GraphHash != "edited" {
		t.Errorf("got %+v, %v", studies, err)
	}
}

func TestARunThatWentOnIsBroughtUpToDate(t *testing.T) {
	running, all := temporaryFixture(t), temporaryFixture(t)
	running.add(`{"a":1}`, 9)
	early := running.clone()
	all.merge(t, running)
	running.final(running.add(`{"a":2}`, 5), 6)
	must(t, running.EndRun(running.run.ID, Finished, nil))
	all.merge(t, running, early)
	all.expectWinner(t, `{"a":2}`, 6, true)
	var state RunState
	if must(t, all.db.Get(&state, `SELECT state FROM runs WHERE uid = ?`, running.run.UID)); state != Finished {
		t.Errorf("the run is %s", state)
	}
}

func TestTrialsOfAnotherBuildAreCheckedAgain(t *testing.T) {
	tuned := func(generator string, us float64) *fixture {
		later()
		f := temporaryFixture(t)
		must(t, f.MarkStale(f.study.ID, generator, nil))
		trial := Trial{RunID: f.run.ID, StudyID: f.study.ID, Schedule: `{"a":1}`, Status: OK, Timing: around(us)}
		must(t, f.AddTrial(&trial, &Source{Hash: generator}))
		f.final(trial, us)
		return f
	}
	inEveryOrder(t, tuned("old", 5), tuned("new", 8), func(merged *fixture) {
		merged.expectWinner(t, `{"a":1}`, 8, true)
		if studies, err := merged.Studies(); err != nil || studies[0].Generator != "" {
			t.Errorf("got %+v, %v; want no generator", studies, err)
		}
	})
}

func TestTiesKeepTheirSamples(t *testing.T) {
	tied := func(measured, tie string) *fixture {
		later()
		f := temporaryFixture(t)
		trial := f.add(measured, 5)
		trial.Schedule, trial.SameAs, trial.Samples = tie, trial.ID, nil
		must(t, f.AddTrial(&trial, nil))
		return f
	}
	inEveryOrder(t, tied(`{"a":1}`, `{"a":2}`), tied(`{"a":3}`, `{"a":1}`), func(merged *fixture) {
		var sound int
		must(t, merged.db.Get(&sound, `SELECT count(*) FROM trials t JOIN trials o ON o.id = coalesce(t.same_as, t.id)
			WHERE o.same_as IS NULL AND o.samples_us NOT NULL`))
		if sound != 3 {
			t.Errorf("%d of 3 trials lead to samples", sound)
		}
	})
}

func TestMergeReadsEveryFormatAndChangesNoInput(t *testing.T) {
	for format := 1; format <= currentFormat; format++ {
		input, all := restore(t, format), temporaryFixture(t)
		before := contentOf(t, input)
		if added := all.merge(t, &fixture{Store: &Store{path: input}}, all); added[0].Trials != 3 || added[1].Trials != 0 {
			t.Errorf("format %d: %+v", format, added)
		}
		if contentOf(t, input) != before || len(filesIn(t, filepath.Dir(input))) != 1 {
			t.Errorf("format %d: the input or its folder changed", format)
		}
	}
}

func TestOneBadInputStopsTheMergeBeforeItBegins(t *testing.T) {
	dir := t.TempDir()
	text, newer := filepath.Join(dir, "notes.txt"), restore(t, 1)
	must(t, os.WriteFile(text, []byte("my thesis\n"), 0o666))
	execute(t, newer, "PRAGMA user_version = 99")
	for bad, want := range map[string]string{text: "not an autotune database", newer: "format 99", dir: "not a file", text + "x": "no such file"} {
		_, err := Merge(filepath.Join(dir, "all.db"), []string{restore(t, 1), bad})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), bad) || len(filesIn(t, dir)) != 1 {
			t.Errorf("%s: got %v and %v", bad, err, filesIn(t, dir))
		}
	}
}

func TestADamagedInputAddsNothing(t *testing.T) {
	input, all := restore(t, 1), temporaryFixture(t)
	execute(t, input, "DELETE FROM sources")
	before := dumpOf(t, all.Store)
	if _, err := Merge(all.path, []string{input}); err == nil || !slices.Equal(before, dumpOf(t, all.Store)) {
		t.Errorf("got %v and %v", err, dumpOf(t, all.Store))
	}
}

func TestOfTwoGPUsOfOneModelTheLaterYieldsToAClearlyFaster(t *testing.T) {
	for _, c := range []struct {
		laterUS         float64
		generator, want string
	}{{15, "", "first"}, {10.1, "", "second"}, {8, "", "second"}, {15, "another build", "second"}} {
		f := temporaryFixture(t)
		tune := func(identity, generator string, us float64) {
			f.study.Identity, f.study.Generator = identity, generator
			f.newRun()
			f.final(f.add(`{"a":1}`, us), us)
		}
		tune("first", "", 10)
		tune("second", c.generator, c.laterUS)
		if studies, err := f.LatestStudies(nil); err != nil || len(studies) != 1 || studies[0].Identity != c.want {
			t.Errorf("%+v: got %+v, %v", c, studies, err)
		}
	}
}
