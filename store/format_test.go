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
	schemaOf := func(path string) (schema string) {
		must(t, newFixture(t, path).db.Get(&schema, `SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema`))
		return schema
	}
	fresh := schemaOf(filepath.Join(t.TempDir(), "new.db"))
	for format := 1; format <= currentFormat; format++ {
		if migrated := schemaOf(restore(t, format)); migrated != fresh {
			t.Errorf("format %d became\n%s\nwant\n%s", format, migrated, fresh)
		}
	}
}
