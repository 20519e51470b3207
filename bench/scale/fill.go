package main

import (
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/autotune/autotune/space"
)

// Synthetic trials are all slower than the real ones, so that a resumed run has
// only real kernels to time again. One in twenty has failed. Each has a source
// of its own, whose text is a mere comment.
const insertTrials = `
CREATE TEMP TABLE model AS SELECT run_id, language, launches, ended_at, (SELECT max(time_us) FROM trials) AS slowest,
	(SELECT json_group_array(round(time_us + key / 7.0, 3)) FROM json_each(?1)) AS samples
FROM trials JOIN sources ON hash = source_hash WHERE status = 'ok' LIMIT 1;

INSERT INTO sources (hash, language, launches, program, text)
SELECT hash, language, launches, '{}', '/* synthetic */' FROM drawn, model;

INSERT INTO trials (run_id, study_id, schedule, source_hash, code_hash, status, deterministic, time_us, low_us, high_us,
	sample_count, cut_off, scratch_bytes, code_bytes, compile_ms, max_error, ended_at, message, samples_us)
SELECT run_id, study, schedule, hash, hash, iif(slowdown, 'ok', 'wrong'), 1, slowest * slowdown, slowest * slowdown * 0.99, slowest * slowdown * 1.01,
	iif(slowdown, json_array_length(samples), 0), 0, luck % 64 * 4096, 500 + luck / 64 % 20000, 40 + luck % 300, 1e-6, ended_at,
	iif(slowdown, '', 'a synthetic failure'), iif(slowdown, samples, NULL)
FROM drawn, model`

func keyOf(schedule space.Schedule) string {
	text, _ := json.Marshal(schedule) // every value has a JSON form
	return string(text)
}

// fill brings each study up to perStudy trials.
func fill(path string, studies []study, perStudy int) error {
	db, err := openRaw(path)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.Exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000;
		CREATE TEMP TABLE drawn (study, schedule, hash, slowdown, luck); BEGIN`); err != nil {
		return err
	}
	for _, s := range studies {
		if err := draw(db, s, perStudy); err != nil {
			return err
		}
	}
	const samples = 20
	_, err = db.Exec(insertTrials+"; COMMIT", "[0"+strings.Repeat(",0", samples-1)+"]")
	return err
}

func draw(db *sqlx.DB, s study, total int) error {
	var stored []string
	if err := db.Select(&stored, `SELECT schedule FROM trials WHERE study_id = ?`, s.ID); err != nil {
		return err
	}
	if valid, _ := s.problem.Space.Count(); valid.IsInt64() && valid.Int64() < int64(total) {
		return fmt.Errorf("%s has only %d schedules: ask for fewer trials", s.Label(), valid)
	}
	insert, err := db.Prepare(`INSERT INTO drawn VALUES (?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	seen := map[string]bool{}
	for _, key := range stored {
		seen[key] = true
	}
	rng := rand.New(rand.NewPCG(uint64(s.ID), 0))
	for schedule := range candidates(s, total, rng) {
		if len(seen) >= total {
			break
		}
		key := keyOf(schedule)
		if seen[key] {
			continue
		}
		seen[key] = true
		var slowdown any
		if len(seen) == 1 || rng.IntN(20) > 0 {
			slowdown = 2 + 10*rng.Float64()
		}
		if _, err := insert.Exec(s.ID, key, fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64()), slowdown, rng.Int32()); err != nil {
			return err
		}
	}
	return nil
}

// candidates starts with the default. It lists a space of which much is wanted, as sampling would mostly repeat itself.
func candidates(s study, wanted int, rng *rand.Rand) iter.Seq[space.Schedule] {
	all := s.problem.Space
	return func(yield func(space.Schedule) bool) {
		if !yield(s.problem.Default) {
			return
		}
		if valid, _ := all.Count(); valid.IsInt64() && valid.Int64() < 3*int64(wanted) {
			all.All()(yield)
			return
		}
		for more := true; more; {
			more = yield(all.Sample(rng))
		}
	}
}
