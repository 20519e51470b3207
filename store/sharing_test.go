package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
)

// A copy reads through a connection of its own, after the one that inspected the file.
func TestACopyWaitsForALockThatComesAfterTheFileWasOpened(t *testing.T) {
	path := restore(t, 1)
	source, _, err := inspect(path, otherDatabase)
	must(t, err)
	defer source.Close()
	writer, err := sqlx.Open("sqlite", path)
	must(t, err)
	defer writer.Close()
	_, err = writer.Exec("BEGIN EXCLUSIVE")
	must(t, err)
	time.AfterFunc(100*time.Millisecond, func() { _ = writer.Close() })

	copied, err := connect(filepath.Join(t.TempDir(), "copy.db"), "mode=rwc")
	must(t, err)
	defer copied.Close()
	must(t, copied.upgradeFrom(source))
	if count, _, err := copied.Tally(1); count != 3 {
		t.Errorf("the copy has %d trials (%v), want 3", count, err)
	}
}

// Writers lock the whole file as they create it, start its log and end it.
func TestEveryWayOfReadingWorksWhileWritersComeAndGo(t *testing.T) {
	for name, read := range map[string]func(path, scratch string) error{
		"copy": Copy,
		"merge": func(path, scratch string) error {
			if _, _, err := locate(path); err != nil {
				return err
			}
			_, err := Merge(scratch, []string{path})
			return err
		},
		"query": func(path, _ string) error {
			s, err := OpenReadOnly(path)
			if err != nil {
				return err
			}
			_, err = s.LatestStudies(nil)
			return errors.Join(err, s.Close())
		},
		"write": func(path, _ string) error { return writeARun(path) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "a.db")
			written := make(chan error, 1)
			go func() {
				var failures error
				for range 5 {
					failures = errors.Join(failures, writeARun(path))
				}
				written <- failures
			}()
			for round := 0; len(written) == 0; round++ {
				if err := read(path, filepath.Join(dir, fmt.Sprint(round, ".db"))); err != nil && !errors.Is(err, ErrEmpty) {
					t.Error(err)
				}
			}
			must(t, <-written)
			must(t, read(path, filepath.Join(dir, "last.db")))
		})
	}
}

func writeARun(path string) error {
	s, err := Open(path)
	if err != nil {
		return err
	}
	return errors.Join(s.BeginRun(&Run{}), s.Close())
}
