package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func restore(t *testing.T, format int) string {
	dump, err := os.ReadFile(fmt.Sprintf("testdata/format%d.sql", format))
	must(t, err)
	path := filepath.Join(t.TempDir(), "old.db")
	execute(t, path, string(dump))
	return path
}

func TestADatabaseOfEachFormatOpensWithItsResults(t *testing.T) {
	for format := 1; format <= currentFormat; format++ {
		for _, open := range []func(string) (*Store, error){OpenReadOnly, Open} {
			s, err := open(restore(t, format))
			must(t, err)
			studies, err := s.LatestStudies(nil)
			must(t, err)
			standing, err := s.Standing(studies[0], false)
			must(t, err)
			source, err := s.Source(standing.Winner.Trial.SourceHash)
			must(t, err)
			if studies[0].Settings() != "n=64,dtype=f32" || !standing.Winner.Fresh || !strings.Contains(source.Text, source.Launches[0].Kernel) {
				t.Errorf("format %d: %+v, won by %+v", format, studies[0], standing.Winner)
			}
			must(t, s.Close())
		}
	}
}

// This fails if a released migration is edited, where a new one should be added.
func TestAMigratedDatabaseHasTheSchemaOfANewOne(t *testing.T) {
	fresh := schemaOf(t, temporaryFixture(t).Store)
	for format := 1; format <= currentFormat; format++ {
		if migrated := schemaOf(t, newFixture(t, restore(t, format)).Store); migrated != fresh {
			t.Errorf("format %d became\n%s\nwant\n%s", format, migrated, fresh)
		}
	}
}

func TestReadingAnOlderFormatShowsTheCurrentSchemaAndChangesNothing(t *testing.T) {
	path := restore(t, 1)
	before := contentOf(t, path)
	s, err := OpenReadOnly(path)
	must(t, err)
	defer s.Close()
	if got, want := schemaOf(t, s), schemaOf(t, temporaryFixture(t).Store); got != want {
		t.Errorf("the reader sees\n%s\nwant\n%s", got, want)
	}
	if s.BeginRun(&Run{}) == nil {
		t.Error("the reader could write")
	}
	if contentOf(t, path) != before || len(filesIn(t, filepath.Dir(path))) != 1 {
		t.Errorf("the file or its folder changed: %v", filesIn(t, filepath.Dir(path)))
	}
}

func TestAMigrationThatWasKilledIsUndone(t *testing.T) {
	path := restore(t, 1)
	s, err := connect(path, "mode=rw")
	must(t, err)
	defer s.Close()
	_, err = s.db.Exec("PRAGMA cache_size = 1") // so that changes reach the file before the commit
	must(t, err)
	tx := s.db.MustBegin()
	defer func() { _ = tx.Rollback() }()
	must(t, migrate(tx))
	tx.MustExec("UPDATE trials SET message = hex(zeroblob(99999))")
	for _, open := range []func(string) (*Store, error){OpenReadOnly, Open} {
		killed := filepath.Join(t.TempDir(), "killed.db")
		for _, suffix := range []string{"", "-journal"} {
			must(t, os.WriteFile(killed+suffix, []byte(contentOf(t, path+suffix)), 0o666))
		}
		after, err := open(killed)
		must(t, err)
		var intact int
		must(t, after.db.Get(&intact, `SELECT count(*) FROM trials WHERE message = ''`))
		if intact != 3 {
			t.Errorf("%d trials are as they were, want 3", intact)
		}
		must(t, after.Close())
	}
}

func contentOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func schemaOf(t *testing.T, s *Store) (schema string) {
	must(t, s.db.Get(&schema, `SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema`))
	return schema
}
