package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"
)

type fixture struct {
	*Store
	t     testing.TB
	run   Run
	study Study
}

func newFixture(t testing.TB, path string) *fixture {
	t.Helper()
	s, err := Open(path)
	must(t, err)
	t.Cleanup(func() { _ = s.db.Close() })
	f := &fixture{Store: s, t: t, study: Study{
		Problem: Problem{Workload: "it's; --", Sizes: Sizes{"n": 8}}, Version: Version{GraphHash: "g"},
		Environment: Environment{Target: "cpu:avx2", Device: "chip", Threads: 2}, DefaultSchedule: `{"a":1}`,
	}}
	f.newRun()
	return f
}

func temporaryFixture(t testing.TB) *fixture {
	return newFixture(t, filepath.Join(t.TempDir(), "a.db"))
}

func (f *fixture) newRun() {
	f.run = Run{Command: "tune"}
	must(f.t, f.BeginRun(&f.run))
	f.study.LastRunID = f.run.ID
	must(f.t, f.OpenStudy(&f.study))
}

func around(us float64) Timing {
	return Timing{Median: us, Low: us * 0.99, High: us * 1.01, Count: 3, Samples: Samples{us * 0.99, us, us * 1.01}}
}

func (f *fixture) add(schedule string, us float64) Trial {
	trial := Trial{RunID: f.run.ID, StudyID: f.study.ID, Schedule: schedule, Status: OK, Timing: around(us)}
	must(f.t, f.AddTrial(&trial, &Source{Hash: "shared", Text: "void f() {}"}))
	return trial
}

func (f *fixture) standing() Standing {
	standing, err := f.Standing(f.study, false)
	must(f.t, err)
	return standing
}

func TestTheWinnerComesFromTheFinal(t *testing.T) {
	f := temporaryFixture(t)
	expect := func(when string, trial Trial, us float64, fresh bool) {
		t.Helper()
		if w := f.standing().Winner; w.Trial.ID != trial.ID || w.Median != us || w.Fresh != fresh {
			t.Errorf("%s: the winner is %s at %v (fresh: %v)", when, w.Trial.Schedule, w.Median, w.Fresh)
		}
	}
	baseline, lucky, steady := f.add(`{"a":1}`, 20), f.add(`{"a":2}`, 8), f.add(`{"a":3}`, 10)
	expect("before a final", lucky, 8, false)
	must(t, f.AddFinal(f.run.ID, f.study.ID, []Result{{Trial: steady, Timing: around(11)}, {Trial: baseline, Timing: around(21)}}))
	expect("after it", steady, 11, true)
	if d := f.standing().Default; d.Median != 21 {
		t.Errorf("the default takes %v, want its fresh 21", d.Median)
	}
	late := f.add(`{"a":4}`, 5)
	expect("after an unfinished run", late, 5, false)
	must(t, f.Disqualify(late, "wrong", "a race"))
	expect("after that one failed", steady, 11, true)
	must(t, f.MarkStale(f.study.ID, "next", map[int64]bool{steady.ID: true}))
	expect("after the winner's source changed", lucky, 8, false)
}

func TestOnlyDeterministicSchedulesWinWhenAsked(t *testing.T) {
	f := temporaryFixture(t)
	atomic := f.add(`{"a":2}`, 5)
	ordered := Trial{RunID: f.run.ID, StudyID: f.study.ID, Schedule: `{"a":3}`, Status: OK, Timing: around(9), Deterministic: true}
	must(t, f.AddTrial(&ordered, nil))
	must(t, f.AddFinal(f.run.ID, f.study.ID, []Result{{Trial: atomic, Timing: around(5)}}))
	if standing, err := f.Standing(f.study, true); err != nil || standing.Winner.Trial.ID != ordered.ID {
		t.Errorf("got %+v, %v", standing.Winner, err)
	}
}

func TestSourcesAndTrialsAreStoredOnceAndAbsentMetricsAreNull(t *testing.T) {
	f := temporaryFixture(t)
	f.add(`{"a":1}`, 5)
	f.add(`{"a":1}`, 5)
	f.add(`{"a":2}`, 6)
	var got string
	must(t, f.db.Get(&got, `SELECT format('%d %d %d %d %d', count(*), (SELECT count(*) FROM sources),
		count(energy_j), count(registers), sum(json_array_length(samples_us))) FROM trial_details`))
	if want := "2 1 0 0 6"; got != want {
		t.Errorf("trials, sources, energies, registers and samples: %s, want %s", got, want)
	}
}

func TestEachProblemAndDeviceShowsItsLatestStudy(t *testing.T) {
	f := temporaryFixture(t)
	f.add(`{"a":1}`, 5)
	for _, change := range []func(){
		func() { f.study.GraphHash = "edited" }, func() { f.study.Device = "other" }, func() { f.study.Sizes = Sizes{"n": 9} },
	} {
		change()
		f.newRun()
		f.add(`{"a":1}`, 7)
	}
	f.study.Compiler = "never got to a trial"
	f.newRun()
	studies, err := f.LatestStudies(nil)
	must(t, err)
	got := ""
	for _, s := range studies {
		got += fmt.Sprintf("%s %s %s%s; ", s.Settings(), s.Device, s.GraphHash, s.Compiler)
	}
	if want := "n=8 chip edited; n=8 other edited; n=9 other edited; "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestUnfinishedTimeStartsAgainAfterAFinishedRun(t *testing.T) {
	f := temporaryFixture(t)
	_, err := f.db.Exec(`UPDATE runs SET started_at = datetime('now', '-1 hour')`)
	must(t, err)
	f.add(`{"a":1}`, 5)
	if used, err := f.UnfinishedTime("tune"); used < time.Hour {
		t.Errorf("a run killed after an hour used %v (%v)", used, err)
	}
	f.newRun()
	must(t, f.EndRun(f.run.ID, Finished, nil))
	if used, err := f.UnfinishedTime("tune"); used != 0 || err != nil {
		t.Errorf("got %v, %v", used, err)
	}
}

func TestAFullDiskIsAWriteErrorAndLosesNothing(t *testing.T) {
	f := temporaryFixture(t)
	f.add(`{"a":1}`, 5)
	_, err := f.db.Exec("PRAGMA max_page_count = 1")
	must(t, err)
	big := Trial{RunID: f.run.ID, StudyID: f.study.ID, Schedule: `{"a":2}`, Status: OK, Timing: around(1)}
	var lost *WriteError
	if err := f.AddTrial(&big, &Source{Hash: "big", Text: fmt.Sprintf("%99999d", 1)}); !errors.As(err, &lost) {
		t.Errorf("got %v, want a WriteError", err)
	}
	if w := f.standing().Winner; w.Median != 5 {
		t.Errorf("the winner takes %v", w.Median)
	}
}

// BenchmarkAMillionTrials times what best and a finished tune ask of the store.
func BenchmarkAMillionTrials(b *testing.B) {
	f := temporaryFixture(b)
	_, err := f.db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
		INSERT INTO trials (run_id, study_id, schedule, status, deterministic, time_us, low_us, high_us, sample_count, cut_off, ended_at, message)
		SELECT 1, 1, json_object('a', i), 'ok', 1, 1 + i * 7919 % 1000003, 1, 1e7, 1, 0, '', '' FROM n`)
	must(b, err)
	for b.Loop() {
		_, err := f.LatestStudies(nil)
		must(b, err)
		_, _, err = f.Tally(f.study.ID)
		must(b, err)
		f.standing()
	}
}
