package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jmoiron/sqlx"
)

// Merged counts what one file added to a database.
type Merged struct {
	File      string `json:"file"`
	Runs      int    `json:"new_runs"`
	Studies   int    `json:"new_studies"`
	Trials    int    `json:"new_trials"`
	Snapshots int    `json:"new_snapshots"`
	// Known counts the file's trials whose schedule and source the study had already.
	Known int `json:"known_trials"`
}

// Merge adds the results of other databases to the one at path, which it creates
// if need be. It changes nothing unless it can read all of the files, and then
// commits each file whole. Merging a file a second time changes nothing.
func Merge(path string, files []string) (merged []Merged, err error) {
	for _, file := range files {
		if _, err := os.Stat(file); err != nil {
			return nil, fmt.Errorf("cannot merge %q: %w; name the files that `autotune tune` wrote", file, errors.Unwrap(err))
		}
		if _, _, err := locate(file); err != nil && !errors.Is(err, ErrEmpty) {
			return nil, err
		}
	}
	s, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for _, file := range files {
		added, err := s.mergeFile(file)
		if err != nil {
			return merged, fmt.Errorf("cannot merge %s into %s: %w; nothing of that file was added, and the same command can be repeated", file, path, err)
		}
		added.File = file
		merged = append(merged, added)
	}
	return merged, nil
}

// locate gives the address that reads a file.
func locate(file string) (uri string, format int, err error) {
	s, format, err := inspect(file, "leave it out of the merge")
	if err != nil {
		return "", 0, err
	}
	return s.uri, format, s.Close()
}

func (s *Store) mergeFile(file string) (Merged, error) {
	if sameFile(file, s.path) {
		return Merged{}, nil
	}
	uri, format, err := locate(file)
	switch {
	case errors.Is(err, ErrEmpty):
		return Merged{}, nil
	case err != nil:
		return Merged{}, err
	case format == currentFormat:
		return s.mergeAttached(uri)
	}
	folder, err := os.MkdirTemp("", "autotune-merge-")
	if err != nil {
		return Merged{}, err
	}
	defer os.RemoveAll(folder)
	upgraded := filepath.Join(folder, "upgraded.db")
	if err := Copy(file, upgraded); err != nil {
		return Merged{}, err
	}
	return s.mergeFile(upgraded)
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func (s *Store) mergeAttached(uri string) (merged Merged, err error) {
	// Indexes on hashes are written all over, which is slow unless they fit the cache.
	if _, err := s.db.Exec(`ATTACH ? AS other; PRAGMA cache_size = -200000`, uri); err != nil {
		return merged, err
	}
	err = s.transact(func(tx *sqlx.Tx) error {
		merged, err = mergeTables(tx)
		return err
	})
	_, detaching := s.db.Exec(`DETACH other`)
	return merged, errors.Join(err, detaching)
}

// mergeTables first works out every row's id here and which side's studies are
// newer, and only then writes, so that no decision sees a half-merged database.
func mergeTables(tx *sqlx.Tx) (merged Merged, err error) {
	copiers, err := describeTables(tx)
	if err != nil {
		return merged, err
	}
	script := []string{`PRAGMA defer_foreign_keys = 1`}
	for _, c := range copiers {
		script = append(script, c.match()...)
	}
	script = append(script, compareStudies)
	for _, c := range copiers {
		script = append(script, c.copy()...)
	}
	if err := execAll(tx, append(script, settleGenerators, settleTies)); err != nil {
		return merged, err
	}
	if err := settleFinals(tx); err != nil {
		return merged, err
	}
	err = tx.Get(&merged, `SELECT (SELECT count(*) FROM ids_runs WHERE added) AS runs, (SELECT count(*) FROM ids_studies WHERE added) AS studies,
		(SELECT count(*) FROM ids_snapshots WHERE added) AS snapshots,
		count(*) FILTER (WHERE added) AS trials, count(*) FILTER (WHERE NOT added) AS known FROM ids_trials`)
	if err != nil {
		return merged, err
	}
	var drops []string
	if err := tx.Select(&drops, `SELECT format('DROP %s temp.%s', type, name) FROM temp.sqlite_schema WHERE type IN ('table', 'view')`); err != nil {
		return merged, err
	}
	return merged, execAll(tx, drops)
}

func execAll(tx *sqlx.Tx, statements []string) error {
	for _, statement := range statements {
		if _, err := tx.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}
