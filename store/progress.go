package store

import (
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
	sqlite3 "modernc.org/sqlite/lib"
)

// Beat records that a run is alive, how long it has waited for devices, and a
// JSON snapshot of what it is doing.
func (s *Store) Beat(run int64, waited time.Duration, snapshot []byte) error {
	return s.write(func(tx *sqlx.Tx) error {
		if _, err := tx.Exec(`UPDATE runs SET waited_s = round(?, 3) WHERE id = ?`, waited.Seconds(), run); err != nil {
			return err
		}
		if _, err := tx.Exec(`INSERT OR REPLACE INTO progress (run_id, beat_at, snapshot) VALUES (?, ?, ?)`, run, now(), string(snapshot)); err != nil {
			return err
		}
		return charge(tx, run)
	})
}

// LastBeat reads what Beat stored last. A run without a beat gives the zero time and no snapshot.
func (s *Store) LastBeat(run int64) (at time.Time, snapshot []byte, err error) {
	var rows []struct {
		At       string `db:"beat_at"`
		Snapshot []byte
	}
	if err := s.db.Select(&rows, `SELECT beat_at, snapshot FROM progress WHERE run_id = ?`, run); err != nil || len(rows) == 0 {
		return at, nil, err
	}
	at, err = time.Parse(time.RFC3339, rows[0].At)
	return at, rows[0].Snapshot, err
}

// Added counts the trials that a run has added to a study, and those of them
// that did not pass. It looks only at trials newer than the one with the id after.
func (s *Store) Added(run, study, after int64) (added, failed int, err error) {
	err = s.db.QueryRow(`SELECT count(*), count(nullif(status, 'ok')) FROM trials INDEXED BY trials_by_study
		WHERE study_id = ? AND stale IN (0, 1) AND id > ? AND run_id = ?`, study, after, run).Scan(&added, &failed)
	return added, failed, err
}

// Hurry makes statements give up soon on another process's lock, for a caller
// who tries again and must stay free to stop. It returns the way back.
func (s *Store) Hurry() (restore func()) {
	wait := func(limit time.Duration) {
		_, _ = s.db.Exec(fmt.Sprintf("PRAGMA busy_timeout = %d", limit.Milliseconds())) // if it fails, so will the next statement
	}
	wait(250 * time.Millisecond)
	return func() { wait(lockPatience) }
}

// IsTransient reports whether err comes of a locked database or a full disk.
func IsTransient(err error) bool {
	return hasCode(err, sqlite3.SQLITE_BUSY) || hasCode(err, sqlite3.SQLITE_LOCKED) || hasCode(err, sqlite3.SQLITE_FULL)
}
