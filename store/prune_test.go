package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestPruneFreesOldSamplesAndNothingElse(t *testing.T) {
	f := temporaryFixture(t)
	add := func(a int, us float64) Trial {
		trial := Trial{RunID: f.run.ID, StudyID: f.study.ID, Schedule: fmt.Sprintf(`{"a":%d}`, a), Status: OK, Timing: around(us)}
		trial.Samples = slices.Repeat(Samples{us + 0.125}, 20000)
		must(t, f.AddTrial(&trial, &Source{Hash: trial.Schedule}))
		return trial
	}
	loser, lucky, winner := add(1, 20), add(2, 8), add(3, 10)
	f.final(loser, 20)
	f.final(winner, 10)
	cutoff := time.Now()
	later()
	recent := add(4, 30)
	standing := f.standing()
	must(t, f.Close())

	before := contentOf(t, f.path)
	planned, err := Prune(f.path, cutoff, true)
	must(t, err)
	if contentOf(t, f.path) != before {
		t.Error("a dry run changed the file")
	}
	pruned, err := Prune(f.path, cutoff, false)
	must(t, err)
	if planned.Timings != 2 || pruned.SampleBytes != planned.SampleBytes || pruned.BytesBefore-pruned.BytesAfter < pruned.SampleBytes*9/10 {
		t.Errorf("planned %+v, and did %+v", planned, pruned)
	}

	f.Store, err = OpenReadOnly(f.path)
	must(t, err)
	defer f.Close()
	for _, trial := range []Trial{loser, lucky, winner, recent} {
		samples, err := f.Samples(trial)
		must(t, err)
		if _, err := f.Source(trial.SourceHash); err != nil || (samples == nil) != (trial.ID == loser.ID) {
			t.Errorf("%s has %d samples; its source: %v", trial.Schedule, len(samples), err)
		}
	}
	if after := f.standing(); !reflect.DeepEqual(after, standing) {
		t.Errorf("the standing went from %+v to %+v", standing, after)
	}
}

func TestPruneWorksOnEveryFormatAndDuringARun(t *testing.T) {
	for format := 1; format <= currentFormat; format++ {
		path := restore(t, format)
		_, err := Prune(path, time.Now(), true)
		must(t, err)
		f := newFixture(t, path)
		_, err = Prune(path, time.Now(), false)
		must(t, err)
		f.add(`{"a":1}`, 5)
		f.expectWinner(t, `{"a":1}`, 5, false)
	}
}

func TestPruneCreatesNoDatabase(t *testing.T) {
	dir := t.TempDir()
	if _, err := Prune(filepath.Join(dir, "a.db"), time.Now(), false); !errors.Is(err, ErrEmpty) || len(filesIn(t, dir)) > 0 {
		t.Errorf("got %v and %v", err, filesIn(t, dir))
	}
}
