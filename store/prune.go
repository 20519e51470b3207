package store

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/jmoiron/sqlx"
)

// Pruned says what Prune freed, or would free.
type Pruned struct {
	// Timings counts the trials and re-timings that lose their raw samples, of SampleBytes in all.
	Timings     int64 `json:"timings"`
	SampleBytes int64 `json:"sample_bytes"`
	// BytesBefore and BytesAfter are the size of the file.
	BytesBefore int64 `json:"database_bytes_before"`
	BytesAfter  int64 `json:"database_bytes_after"`
}

const lastFinals = `SELECT max(id) FROM rounds WHERE purpose = 'final' GROUP BY study_id`

// oldSamples picks, in each table, the rows from before ?1 that are not behind a
// reported figure: those of a study's last final, and of its fastest trial.
var oldSamples = []struct{ table, where string }{
	{"trials", `samples_us NOT NULL AND ended_at <= ?1 AND id NOT IN (SELECT coalesce(same_as, id) FROM trials WHERE id IN (
		SELECT trial_id FROM retimings WHERE round_id IN (` + lastFinals + `) UNION
		SELECT (SELECT id FROM trials WHERE study_id = studies.id AND status = 'ok' AND NOT stale ORDER BY time_us, id LIMIT 1) FROM studies))`},
	{"retimings", `samples_us NOT NULL AND round_id IN (SELECT id FROM rounds WHERE ended_at <= ?1 AND id NOT IN (` + lastFinals + `))`},
}

// Prune drops the raw samples that were taken before a time, and gives their space
// back. Every row, figure and source stays. With dryRun it only counts.
func Prune(path string, before time.Time, dryRun bool) (pruned Pruned, err error) {
	pruned.BytesBefore = sizeOf(path)
	defer func() { pruned.BytesAfter = sizeOf(path) }()
	s, _, err := inspect(path, otherDatabase)
	if err != nil {
		return pruned, err
	}
	// The tables that are counted are the same in every format.
	err = errors.Join(s.countSamples(&pruned, before), s.Close())
	if err != nil || dryRun {
		return pruned, err
	}
	if s, err = Open(path); err != nil {
		return pruned, err
	}
	defer s.Close()
	if err := s.transact(func(tx *sqlx.Tx) error { return dropSamples(tx, before) }); err != nil {
		return pruned, fmt.Errorf("cannot prune the database %s: %w; it is as it was", path, err)
	}
	if _, err := s.db.Exec(`VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`); err != nil {
		return pruned, fmt.Errorf("the samples are gone, but the database %s could not shrink: %w; "+
			"prune again when its disk and TMPDIR have room for a copy of it", path, err)
	}
	return pruned, nil
}

func (s *Store) countSamples(pruned *Pruned, before time.Time) error {
	for _, old := range oldSamples {
		var rows, bytes int64
		query := `SELECT count(*), coalesce(sum(octet_length(samples_us)), 0) FROM ` + old.table + ` WHERE ` + old.where
		if err := s.db.QueryRow(query, dateOf(before)).Scan(&rows, &bytes); err != nil {
			return err
		}
		pruned.Timings, pruned.SampleBytes = pruned.Timings+rows, pruned.SampleBytes+bytes
	}
	return nil
}

func dropSamples(tx *sqlx.Tx, before time.Time) error {
	for _, old := range oldSamples {
		if _, err := tx.Exec(`UPDATE `+old.table+` SET samples_us = NULL WHERE `+old.where, dateOf(before)); err != nil {
			return err
		}
	}
	return nil
}

// sizeOf counts the log too.
func sizeOf(path string) (bytes int64) {
	for _, file := range []string{path, path + "-wal"} {
		if info, err := os.Stat(file); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}
