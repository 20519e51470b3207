package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func execute(t testing.TB, path, script string) {
	t.Helper()
	db, err := sqlx.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec(script)
	must(t, errors.Join(err, db.Close()))
}

func filesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestEmptyAndSchemalessFilesAreNew(t *testing.T) {
	for name, prepare := range map[string]func(path string){
		"missing":     func(string) {},
		"empty":       func(path string) { must(t, os.WriteFile(path, nil, 0o666)) },
		"schema-less": func(path string) { execute(t, path, "CREATE TABLE t (x); DROP TABLE t") },
	} {
		path := filepath.Join(t.TempDir(), "a.db")
		prepare(path)
		if _, err := OpenReadOnly(path); !errors.Is(err, ErrEmpty) {
			t.Errorf("%s: reading gave %v, want ErrEmpty", name, err)
		}
		f := newFixture(t, path)
		f.add(`{"a":1}`, 5)
		if got := f.standing().Winner; got == nil || got.Median != 5 {
			t.Errorf("%s: winner %+v", name, got)
		}
	}
}

func TestForeignAndNewerFilesAreRefusedUntouched(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(path string)
		want    string
	}{
		"text":       {func(path string) { must(t, os.WriteFile(path, []byte("my thesis\n"), 0o666)) }, "not an autotune database"},
		"one byte":   {func(path string) { must(t, os.WriteFile(path, []byte("x"), 0o666)) }, "not an autotune database"},
		"our tables": {func(path string) { execute(t, path, "CREATE TABLE trials (x); PRAGMA user_version = 1") }, "not an autotune database"},
		"another's":  {func(path string) { execute(t, path, "PRAGMA application_id = 7") }, "not an autotune database"},
		"logged":     {func(path string) { execute(t, path, "PRAGMA journal_mode = WAL; CREATE TABLE t (x)") }, "not an autotune database"},
		"newer": {func(path string) {
			must(t, newFixture(t, path).Close())
			execute(t, path, "PRAGMA user_version = 99; PRAGMA journal_mode = WAL")
		}, "format 99"},
		"truncated": {func(path string) {
			must(t, newFixture(t, path).Close())
			must(t, os.Truncate(path, 5000))
		}, "left untouched"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "a.db")
		c.prepare(path)
		before, _ := os.ReadFile(path)
		for _, open := range []func(string) (*Store, error){Open, OpenReadOnly} {
			if _, err := open(path); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) || len(filesIn(t, dir)) != 1 {
			t.Errorf("%s: the file or its folder changed: %v", name, filesIn(t, dir))
		}
	}
}

func TestUnwritablePlacesAreRefused(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	must(t, os.WriteFile(file, nil, 0o666))
	paths := []string{"", dir, filepath.Join(file, "a.db")}
	if os.Getuid() != 0 {
		locked := filepath.Join(dir, "locked.db")
		must(t, newFixture(t, locked).Close())
		must(t, os.Chmod(locked, 0o444))
		paths = append(paths, locked)
	}
	for _, path := range paths {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "--db") {
			t.Errorf("%q: got %v, want an error that names --db", path, err)
		}
	}
}

func TestOddPathsNameExactlyOneFile(t *testing.T) {
	for _, name := range []string{"a b.db", "what?mode=memory", "50%25#1.db", "größe'\".db", ":memory:", "file:x"} {
		t.Chdir(t.TempDir())
		f := newFixture(t, name)
		f.add(`{"a":1}`, 5)
		must(t, f.Close())
		reader, err := OpenReadOnly(name)
		must(t, err)
		studies, err := reader.LatestStudies(nil)
		must(t, err)
		if files := filesIn(t, "."); len(studies) != 1 || len(files) != 1 || files[0] != name {
			t.Errorf("%q: %d studies in %q", name, len(studies), files)
		}
		must(t, reader.Close())
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	if _, err := OpenReadOnly(filepath.Join(dir, "results", "a.db")); !errors.Is(err, ErrEmpty) || len(filesIn(t, dir)) > 0 {
		t.Errorf("got %v and %v", err, filesIn(t, dir))
	}
}

func TestAReaderSeesEachTrialAndHoldsUpNoWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	f := newFixture(t, path)
	f.add(`{"a":1}`, 5)
	reader, err := OpenReadOnly(path)
	must(t, err)
	defer reader.Close()
	for _, err := range reader.Trials(f.study.ID) {
		must(t, err)
		f.add(`{"a":2}`, 4)
	}
	if count, _, err := reader.Tally(f.study.ID); count != 2 {
		t.Errorf("the reader counts %d trials (%v), want 2", count, err)
	}
}

func TestAFailedMigrationLeavesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	s, err := connect(path, "mode=rwc")
	must(t, err)
	defer s.Close()
	_, err = s.db.Exec("PRAGMA max_page_count = 6")
	must(t, err)
	if s.transact(migrate) == nil {
		t.Fatal("the schema fitted into six pages")
	}
	if format, err := formatOf(s.db); format != 0 || err != nil {
		t.Errorf("format %d, %v; want a new file", format, err)
	}
}

func TestADatabaseInAFolderThatIsNotWritableCanBeRead(t *testing.T) {
	for _, journal := range []string{"DELETE", "WAL"} {
		path := restore(t, 1)
		execute(t, path, "PRAGMA journal_mode = "+journal)
		must(t, errors.Join(os.Chmod(path, 0o444), os.Chmod(filepath.Dir(path), 0o555)))
		t.Cleanup(func() { _ = os.Chmod(filepath.Dir(path), 0o755) })
		s, err := OpenReadOnly(path)
		must(t, err)
		count, _, err := s.Tally(1)
		must(t, errors.Join(err, s.Close()))
		merged, err := Merge(filepath.Join(t.TempDir(), "all.db"), []string{path})
		if err != nil || count != 3 || merged[0].Trials != 3 {
			t.Errorf("%s: read %d trials, and merged %+v, %v", journal, count, merged, err)
		}
	}
}
