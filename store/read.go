package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// mostReaders is how many goroutines can query a file at once.
const mostReaders = 4

// OpenReadOnly opens an existing database, and changes and creates nothing. An older
// format is read from an upgraded private copy, so that queries know only the current one.
func OpenReadOnly(path string) (*Store, error) {
	s, format, err := inspect(path, otherDatabase)
	if err != nil {
		return nil, err
	}
	if format == currentFormat {
		s.db.SetMaxOpenConns(mostReaders)
		s.db.SetMaxIdleConns(mostReaders)
		return s, nil
	}
	defer s.Close()
	// SQLite keeps a database without a name in memory or in an unlinked file.
	private, err := dial("file:?mode=rwc", path)
	if err != nil {
		return nil, err
	}
	if err = private.upgradeFrom(s); err == nil {
		_, err = private.db.Exec("PRAGMA query_only = 1")
	}
	if err != nil {
		_ = private.Close()
		return nil, fmt.Errorf("cannot read the database %s, of format %d, through a temporary copy: %w; check that TMPDIR has room", path, format, err)
	}
	return private, nil
}

func (s *Store) upgradeFrom(from *Store) error {
	if err := s.restore(from); err != nil {
		return err
	}
	return s.transact(migrate)
}

// restore replaces the content of s with one consistent state of from.
func (s *Store) restore(from *Store) error {
	conn, err := s.db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driver any) error {
		backup, err := driver.(interface {
			NewRestore(string) (*sqlite.Backup, error)
		}).NewRestore(from.uri)
		if err != nil {
			return err
		}
		_, err = backup.Step(-1)
		return errors.Join(err, backup.Finish())
	})
}

// Copy writes one consistent state of a database, which may be in use, to a new
// file. The copy has the current format, and is a single file.
func Copy(from, to string) error {
	source, _, err := inspect(from, otherDatabase)
	if err != nil {
		return err
	}
	defer source.Close()
	s, err := connect(to, "mode=rwc")
	if err != nil {
		return err
	}
	s.writable = true
	if err := errors.Join(s.upgradeFrom(source), s.Close()); err != nil {
		return fmt.Errorf("cannot copy the database %s to %s: %w", from, to, err)
	}
	return nil
}

const otherDatabase = "name another file with --db"

// inspect opens a database for reading in the format that it has. Its errors end in the remedy.
func inspect(path, remedy string) (*Store, int, error) {
	empty := fmt.Errorf("%w in %s: run `autotune tune` first, or %s", ErrEmpty, path, remedy)
	info, err := os.Stat(path)
	switch {
	case path == "":
		return nil, 0, errors.New("the database has no name: give --db a file")
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, empty
	case err != nil:
		return nil, 0, fmt.Errorf("cannot open the database: %w; %s", err, remedy)
	case !info.Mode().IsRegular():
		return nil, 0, fmt.Errorf("the database %s is not a file, such as results/autotune.db: %s", path, remedy)
	}
	s, format, err := (*Store)(nil), 0, errForeign
	if info.Size() != 1 { // SQLite would take a single byte for an empty file
		s, format, err = connectReader(path)
	}
	switch {
	case err != nil:
		return nil, 0, fmt.Errorf("cannot use the database %s: %w; %s", path, err, remedy)
	case format == 0:
		_ = s.Close()
		return nil, 0, empty
	}
	return s, format, nil
}

// unlocked reads a file as it lies, without locks and without its log or journal.
const unlocked = "mode=ro&immutable=1"

func connectReader(path string) (*Store, int, error) {
	logged := hasLog(path)
	if !logged {
		// Even a reader would leave a log beside a file that is set to have one.
		if s, _, err := connectAndCheck(path, unlocked); err == nil {
			_ = s.Close()
		} else if errors.Is(err, errForeign) || errors.Is(err, errNewer) {
			return nil, 0, err
		}
	}
	s, format, err := connectAndCheck(path, "mode=ro")
	var failure *sqlite.Error
	switch {
	case errors.As(err, &failure) && failure.Code() == sqlite3.SQLITE_READONLY_ROLLBACK:
		// A process was killed in a migration, and only a writer can undo its half.
		if s, _, err = connectAndCheck(path, "mode=rw"); err != nil {
			return nil, 0, err
		}
		_ = s.Close()
		return connectAndCheck(path, "mode=ro")
	case !logged && (hasCode(err, sqlite3.SQLITE_READONLY) || hasCode(err, sqlite3.SQLITE_CANTOPEN)):
		// The folder is not writable, so no log can be started.
		return connectAndCheck(path, unlocked)
	}
	return s, format, err
}

func hasLog(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	_, err := os.Stat(path + "-wal")
	return err == nil
}

func connectAndCheck(path, options string) (*Store, int, error) {
	s, err := connect(path, options)
	if err != nil {
		return nil, 0, err
	}
	format, err := formatOf(s.db)
	if err != nil {
		_ = s.Close()
		return nil, 0, err
	}
	return s, format, nil
}
