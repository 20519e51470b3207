package store

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/jmoiron/sqlx"
)

// The queries here serve a search that resumes.

// TallyAfter is Tally for the trials that are newer than the one with the given id.
func (s *Store) TallyAfter(study, after int64) (count int, newest int64, err error) {
	err = s.db.QueryRow(`SELECT (SELECT count(*) FROM trials WHERE study_id = ?1 AND stale = 0 AND id > ?2),
		(SELECT coalesce(max(id), 0) FROM trials WHERE study_id = ?1 AND stale = 0)`, study, after).Scan(&count, &newest)
	return count, newest, err
}

// Digest gives about 2n of a study's trials, stale ones or the others, fastest first: the n
// fastest, and an even spread of the rest and the failures. The spread is of the newest 8n.
func (s *Store) Digest(study int64, stale bool, n int) (trials []Trial, err error) {
	passed := `INDEXED BY trials_by_time WHERE study_id = ?1 AND status = 'ok' AND NOT stale`
	if stale {
		passed = `WHERE study_id = ?1 AND status = 'ok' AND stale = 1`
	}
	err = s.db.Select(&trials, selectTrials+`WHERE id IN (SELECT id FROM (
			SELECT id, row_number() OVER (ORDER BY time_us NULLS LAST, id) AS place, count(*) OVER () AS total FROM (
				SELECT * FROM (SELECT id, time_us FROM trials `+passed+` ORDER BY time_us, id LIMIT ?3)
				UNION SELECT * FROM (SELECT id, time_us FROM trials WHERE study_id = ?1 AND stale = ?2 ORDER BY id DESC LIMIT 8 * ?3))
		) WHERE place <= ?3 OR place % ((total - 1) / ?3 + 1) = 0) ORDER BY trials.time_us NULLS LAST, id`, study, stale, n)
	return trials, err
}

// TrialsOf gives a schedule's trials, one for each source that it has had.
func (s *Store) TrialsOf(study int64, schedule string) (trials []Trial, err error) {
	err = s.db.Select(&trials, selectTrials+`INDEXED BY trials_by_schedule WHERE study_id = ? AND schedule = ?`, study, schedule)
	return trials, err
}

// Retire marks a study's trials as stale, but for some. It commits them in parts, between which it can be interrupted.
func (s *Store) Retire(ctx context.Context, study int64, but map[int64]bool) error {
	kept, err := json.Marshal(append([]int64{}, slices.Collect(maps.Keys(but))...))
	for changed := int64(1); err == nil && changed > 0; err = cmp.Or(err, ctx.Err()) {
		err = s.write(func(tx *sqlx.Tx) error {
			result, err := tx.Exec(`UPDATE trials SET stale = 1 WHERE id IN (SELECT id FROM trials
				WHERE study_id = ? AND stale = 0 AND id NOT IN (SELECT value FROM json_each(?)) LIMIT 5000)`, study, string(kept))
			if err == nil {
				changed, err = result.RowsAffected()
			}
			return err
		})
	}
	return err
}

// Newest gives a study's n newest trials that are not stale, the last first.
func (s *Store) Newest(study int64, n int) (trials []Trial, err error) {
	err = s.db.Select(&trials, selectTrials+`WHERE study_id = ? AND stale = 0 ORDER BY id DESC LIMIT ?`, study, n)
	return trials, err
}

// BestTimes gives the least time among a study's first n trials, and among all. Each is 0 if none of them passed.
func (s *Store) BestTimes(study int64, n int) (first, all float64, err error) {
	const passed = `SELECT time_us FROM trials INDEXED BY trials_by_time WHERE study_id = ?1 AND status = 'ok' AND NOT stale`
	err = s.db.QueryRow(`SELECT
		coalesce((`+passed+` AND id <= (SELECT id FROM trials WHERE study_id = ?1 AND stale = 0 ORDER BY id LIMIT 1 OFFSET ?2 - 1)
			ORDER BY time_us LIMIT 1), 0),
		coalesce((`+passed+` ORDER BY time_us LIMIT 1), 0)`, study, n).Scan(&first, &all)
	return first, all, err
}
