// Package store keeps tuning results in one SQLite file.
//
// A problem is a workload's name, sizes and types, and each hash of its graph is
// a version of it. A study is one version, with one set of input data, in one
// environment: a device, its toolchain and a timing method. Times are compared
// only within a study. A trial is one schedule of a study, measured once during
// a search. A round times a few trials again, interleaved, and gives the figures
// that are reported. docs/database.md describes the tables.
package store

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// lockPatience is how long a statement waits for another process's lock.
const lockPatience = 30 * time.Second

// ErrEmpty is returned by OpenReadOnly when nothing has been stored at the path.
var ErrEmpty = errors.New("no results")

// Store is an open database. Goroutines may share it.
type Store struct {
	db   *sqlx.DB
	path string
	// uri includes the options, so that a further connection waits for locks as db does.
	uri      string
	writable bool
	// statements holds those of selectOften, by their text.
	statements sync.Map
}

// Open opens the database for writing. It creates the file and its folder where
// they are missing, and brings an older format up to date.
func Open(path string) (*Store, error) {
	old, _, err := inspect(path, otherDatabase)
	if err == nil {
		err = old.Close()
	}
	if err != nil && !errors.Is(err, ErrEmpty) {
		return nil, err
	}
	s, err := create(path)
	if err != nil {
		return nil, fmt.Errorf("cannot write the database %s: %w; make it and its folder writable, or name another file with --db", path, err)
	}
	return s, nil
}

func create(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	s, err := connect(path, "mode=rwc")
	if err != nil {
		return nil, err
	}
	if err = s.transact(migrate); err == nil {
		err = s.startLog()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.writable = true
	return s, nil
}

// startLog turns on the write-ahead log, which lets readers work during a run.
// SQLite does not always wait for the lock that the switch needs.
func (s *Store) startLog() error {
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		_, err := s.db.Exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
		if !hasCode(err, sqlite3.SQLITE_BUSY) || time.Since(start) > lockPatience {
			return err
		}
	}
}

// address names the file to SQLite, whatever characters its path has.
func address(path, options string) (string, error) {
	absolute, err := filepath.Abs(path)
	return (&url.URL{Scheme: "file", Path: absolute, RawQuery: options}).String(), err
}

func connect(path, options string) (*Store, error) {
	uri, err := address(path, options)
	if err != nil {
		return nil, err
	}
	return dial(uri, path)
}

func dial(uri, path string) (*Store, error) {
	options := url.Values{
		"_txlock": {"immediate"},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", lockPatience.Milliseconds()), "foreign_keys(1)"},
	}
	uri += "&" + options.Encode()
	db, err := sqlx.Open("sqlite", uri)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return &Store{db: db, path: path, uri: uri}, nil
}

// Close releases the database. The last writer leaves it as a single file, which
// can be copied, and read in a folder that is not writable.
func (s *Store) Close() error {
	if s.writable {
		// This fails while another process has the file open, and then the log stays.
		_, _ = s.db.Exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
	}
	return s.db.Close()
}

func (s *Store) transact(change func(*sqlx.Tx) error) error {
	tx, err := s.db.Beginx()
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

// WriteError is a failure of the database, such as a full disk. What was
// committed before it is safe.
type WriteError struct {
	Path string
	Err  error
}

func (e *WriteError) Error() string {
	return fmt.Sprintf("cannot write the database %s: %v; earlier results are safe, and the same command resumes", e.Path, e.Err)
}

func (e *WriteError) Unwrap() error { return e.Err }

func (s *Store) write(change func(*sqlx.Tx) error) error {
	if err := s.transact(change); err != nil {
		return &WriteError{Path: s.path, Err: err}
	}
	return nil
}

// insert runs a statement with named parameters that ends in RETURNING id.
func insert(tx *sqlx.Tx, id *int64, query string, row any) error {
	bound, args, err := tx.BindNamed(query, row)
	if err != nil {
		return err
	}
	return tx.Get(id, bound, args...)
}

func hasCode(err error, code int) bool {
	var failure *sqlite.Error
	return errors.As(err, &failure) && failure.Code()&0xff == code
}

func now() string { return dateOf(time.Now()) }

func dateOf(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
