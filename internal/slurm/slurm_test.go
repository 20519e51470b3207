package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/autotune/autotune/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestUsersTextReachesTuneAsItWasTyped(t *testing.T) {
	odd := []string{"$(touch x)", "`touch x`", "it's \"so\"", "a\n#SBATCH --exclusive\ntouch x", "* ; \\", "-x", "größe=%j"}
	dir := filepath.Join(t.TempDir(), "$HOME's `folder` %a")
	must(t, os.Mkdir(dir, 0o777))
	t.Chdir(dir)
	s, err := Prepare(Request{Flags: odd, Workloads: odd, Database: "a b.db", Shards: 3, Partition: odd[3]})
	must(t, err)
	must(t, os.MkdirAll(string(s.Folder), 0o777))
	must(t, os.WriteFile(s.Folder.program(), []byte("#!/bin/sh\nprintf '%s\\0' \"$PWD\" \"$@\"\n"), 0o777))
	t.Chdir(t.TempDir())
	t.Setenv("SLURM_ARRAY_TASK_ID", "2")
	shard := []string{"--shard", "2/3", "--db", s.Folder.seed(), "--checkpoint", s.Folder.checkpoint(2), "--"}
	for script, want := range map[string][]string{
		s.Array.Script: slices.Concat([]string{dir, "tune"}, odd, shard, odd),
		s.Merge.Script: {dir, "merge", "--db", filepath.Join(dir, "a b.db"), "--slurm", string(s.Folder)},
	} {
		output, err := exec.Command("sh", "-c", script).Output()
		must(t, err)
		if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); !slices.Equal(got, want) {
			t.Errorf("%s\ngave %q\nwant %q", script, got, want)
		}
	}
	if !slices.Contains(s.Array.Options, "--partition="+odd[3]) {
		t.Errorf("the options are %q", s.Array.Options)
	}
}

func TestTimeLimitsAreSpeltForSlurm(t *testing.T) {
	for given, want := range map[string]string{"8h": "480", "90S": "2", "30": "30", "0": "0", "8:00:00": "8:00:00", "1-12": "1-12"} {
		if options := (Request{Time: given}).sharedOptions(); !slices.Contains(options, "--time="+want) {
			t.Errorf("%s gives %v, want %s", given, options, want)
		}
	}
}

// record stores a trial of a workload, as a run of tune would.
func record(t *testing.T, path, workload string) {
	db, err := store.Open(path)
	must(t, err)
	defer db.Close()
	var run store.Run
	must(t, db.BeginRun(&run))
	study := store.Study{Problem: store.Problem{Workload: workload}, LastRunID: run.ID}
	must(t, db.OpenStudy(&study))
	must(t, db.AddTrial(&store.Trial{RunID: run.ID, StudyID: study.ID, Schedule: "{}", Status: store.Illegal}, nil))
}

func expectWorkloads(t *testing.T, path string, want ...string) {
	t.Helper()
	db, err := store.OpenReadOnly(path)
	must(t, err)
	defer db.Close()
	studies, err := db.LatestStudies(nil)
	must(t, err)
	var got []string
	for _, study := range studies {
		got = append(got, study.Workload)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s has %v, want %v", filepath.Base(path), got, want)
	}
}

func newFolder(t *testing.T, shards int) (f Folder, database string) {
	database = filepath.Join(t.TempDir(), "all.db")
	f = Folder(filepath.Join(home(database), "run"))
	must(t, os.MkdirAll(string(f), 0o777))
	must(t, os.WriteFile(f.count(), fmt.Append(nil, shards), 0o666))
	t.Setenv("SLURM_TMPDIR", t.TempDir())
	return f, database
}

// attempt runs a shard that records a workload, and then ends as it is told.
func attempt(t *testing.T, ctx context.Context, f Folder, shard int, workload string, end error) {
	err := Checkpoint{Start: f.seed(), File: f.checkpoint(shard), Notify: func(message string) { t.Error(message) }}.Run(ctx, func(local string) error {
		if strings.HasPrefix(local, string(f)) {
			t.Errorf("the shard works in %s", local)
		}
		record(t, local, workload)
		return end
	})
	if !errors.Is(err, end) {
		t.Errorf("got %v, want %v", err, end)
	}
}

func TestAShardGoesOnFromAllThatEarlierAttemptsLeft(t *testing.T) {
	f, _ := newFolder(t, 1)
	record(t, f.seed(), "a-start")
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	attempt(t, interrupted, f, 0, "b-requeued", nil)
	if exists(doneMark(f.checkpoint(0))) {
		t.Error("an interrupted shard counts as done")
	}
	scratch, err := Checkpoint{File: f.checkpoint(0)}.scratch()
	must(t, err)
	record(t, filepath.Join(scratch, "autotune.db"), "c-killed")
	attempt(t, t.Context(), f, 0, "d-finished", nil)
	expectWorkloads(t, f.checkpoint(0), "a-start", "b-requeued", "c-killed", "d-finished")
	expectWorkloads(t, f.seed(), "a-start")
	if !exists(doneMark(f.checkpoint(0))) || exists(scratch) || inUse(f.checkpoint(0)) {
		t.Error("the shard is not marked as done, or has left files")
	}
}

func TestCollectGoesPastShardsThatFailed(t *testing.T) {
	f, database := newFolder(t, 4)
	must(t, os.WriteFile(f.checkpoint(0), []byte("damaged"), 0o666))
	attempt(t, t.Context(), f, 2, "failed", errors.New("out of luck"))
	attempt(t, t.Context(), f, 3, "finished", nil)
	_, unfinished, err := f.Collect(database)
	if err == nil || !strings.Contains(err.Error(), f.checkpoint(0)) || len(unfinished) != 3 || len(Merged(database)) > 0 {
		t.Errorf("got %v and %q", err, unfinished)
	}
	expectWorkloads(t, database, "failed", "finished")

	must(t, os.Remove(f.checkpoint(0)))
	for shard := range 3 {
		attempt(t, t.Context(), f, shard, "again", nil)
	}
	if _, unfinished, err = f.Collect(database); err != nil || len(unfinished) > 0 || !slices.Equal(Merged(database), []string{string(f)}) {
		t.Errorf("got %v and %q", err, unfinished)
	}
}

func TestADatabaseOnTheNetworkIsReplacedOnlyWhileNobodyElseWritesIt(t *testing.T) {
	defer func(usual time.Duration) { patience = usual }(patience)
	_, database := newFolder(t, 1)
	record(t, database, "before")
	rounds := 0
	change := func(path string) error {
		if path == database {
			t.Error("SQLite was given the shared file")
		}
		if record(t, path, "merged"); rounds == 0 {
			record(t, database, "meanwhile")
			must(t, os.Chtimes(database, time.Time{}, time.Now().Add(time.Second)))
			patience = 0
		}
		rounds++
		return nil
	}
	if err := update(database, t.TempDir(), false, change); !errors.Is(err, errInUse) {
		t.Errorf("after another's write: %v", err)
	}
	tuner, err := store.Open(database)
	must(t, err)
	must(t, tuner.BeginRun(&store.Run{}))
	if err := update(database, t.TempDir(), false, change); !errors.Is(err, errInUse) {
		t.Errorf("during another's run: %v", err)
	}
	must(t, tuner.Close())
	expectWorkloads(t, database, "before", "meanwhile")
	must(t, update(database, t.TempDir(), false, change))
	expectWorkloads(t, database, "before", "meanwhile", "merged")
}
