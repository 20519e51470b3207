package store

import (
	"crypto/sha256"
	"database/sql/driver"
	"fmt"

	"github.com/jmoiron/sqlx"
)

// The statuses of a snapshot whose workload gave no kernel.
const (
	Missing   Status = "missing"    // its file is gone, or no longer describes this problem
	LoadError Status = "load_error" // its file is refused
)

// Choice says where a snapshot's schedule came from.
type Choice string

// The choices. The last snapshot that is a Pinned one holds its problem's pin.
const (
	Pinned   Choice = "pinned"
	Unpinned Choice = "default" // nothing was tuned yet
	Retuned  Choice = "retuned" // the winner of a new search, beside one of the others
)

// Recipe is what it takes to load a workload again, as it was.
type Recipe struct {
	// Origin is a built-in name or a path. Relative paths start at the top of the repository.
	Origin string            `json:"origin"`
	Set    map[string]string `json:"set,omitempty"`
	In     map[string]string `json:"in,omitempty"`
	// Files gives the hash of each file that was read, by its path. Origin is among them.
	Files map[string]string `json:"files,omitempty"`
}

// Value stores the recipe as a JSON object.
func (r Recipe) Value() (driver.Value, error) { return encode(r, 1, nil) }

// Scan reads what Value stored.
func (r *Recipe) Scan(column any) error { return decode(column, r) }

// Snapshot is one problem's kernel as a run of track found it.
type Snapshot struct {
	ID int64
	// Run is read back with its name, start, revision and git state only.
	Run Run `db:"run"`
	Problem
	Environment
	Choice   Choice
	Schedule string // a JSON object with sorted keys
	Recipe   Recipe
	// GraphHash covers what is computed, and ArgumentsHash the tensors and scalars that a call is given.
	GraphHash     string `db:"graph_hash"`
	ArgumentsHash string `db:"arguments_hash"`
	// Kernel is the same for snapshots with the same source, options, arguments and toolchain.
	Kernel     string
	SourceHash string `db:"source_hash"`
	CodeHash   string `db:"code_hash"`
	// BinaryHash names the file with the machine code, which outlives the compiler that made it.
	BinaryHash string `db:"binary_hash"`
	Status     Status
	Message    string
	Timing
	Resources
}

// Duel holds the times of two kernels that took turns on a device: a pair for each round.
type Duel struct {
	Environment
	OldKernel string  `db:"old_kernel"`
	NewKernel string  `db:"new_kernel"`
	Old       Samples `db:"old_us"`
	New       Samples `db:"new_us"`
}

// Files holds contents by their hashes.
type Files map[string][]byte

// Add returns the content's hash.
func (f Files) Add(content []byte) string {
	hash := fmt.Sprintf("%.16x", sha256.Sum256(content))
	f[hash] = content
	return hash
}

const environmentColumns = `target, device, identity, threads, driver, compiler, flags, method, cache`

func environmentID(tx *sqlx.Tx, e Environment) (id int64, err error) {
	err = insert(tx, &id, `INSERT INTO environments (`+environmentColumns+`)
		VALUES (:target, :device, :identity, :threads, :driver, :compiler, :flags, :method, :cache)
		ON CONFLICT DO UPDATE SET device = device RETURNING id`, e)
	return id, err
}

// AddSnapshot commits a snapshot with its source, which may be nil, and its files. It sets the ID.
func (s *Store) AddSnapshot(snapshot *Snapshot, source *Source, files Files) error {
	return s.write(func(tx *sqlx.Tx) (err error) {
		for hash, content := range files {
			if _, err := tx.Exec(`INSERT INTO files VALUES (?, coalesce(?, x'')) ON CONFLICT DO NOTHING`, hash, content); err != nil {
				return err
			}
		}
		if source != nil {
			if _, err := tx.NamedExec(`INSERT INTO sources (hash, language, launches, program, text)
				VALUES (:hash, :language, :launches, :program, :text) ON CONFLICT DO NOTHING`, source); err != nil {
				return err
			}
		}
		row := struct {
			*Snapshot
			ProblemID, EnvironmentID int64
		}{Snapshot: snapshot}
		if row.EnvironmentID, err = environmentID(tx, snapshot.Environment); err != nil {
			return err
		}
		if err := insert(tx, &row.ProblemID, `INSERT INTO problems (workload, sizes, types) VALUES (:workload, :sizes, :types)
			ON CONFLICT DO UPDATE SET workload = workload RETURNING id`, snapshot.Problem); err != nil {
			return err
		}
		return insert(tx, &snapshot.ID, insertSnapshot, &row)
	})
}

const insertSnapshot = `INSERT INTO snapshots (run_id, problem_id, environment_id, choice, schedule, recipe,
		graph_hash, arguments_hash, kernel, source_hash, code_hash, binary_hash, status, message,
		time_us, low_us, high_us, sample_count, samples_us, registers, spill_bytes, shared_bytes, scratch_bytes, code_bytes)
	VALUES (:run.id, :problemid, :environmentid, :choice, :schedule, :recipe,
		:graph_hash, :arguments_hash, :kernel, nullif(:source_hash, ''), nullif(:code_hash, ''), nullif(:binary_hash, ''), :status, :message,
		nullif(:time_us, 0), nullif(:low_us, 0), nullif(:high_us, 0), :sample_count, :samples_us,
		:registers, :spill_bytes, :shared_bytes, :scratch_bytes, :code_bytes) RETURNING id`

// AddDuel commits a duel of the given run.
func (s *Store) AddDuel(run int64, d Duel) error {
	return s.write(func(tx *sqlx.Tx) error {
		environment, err := environmentID(tx, d.Environment)
		if err == nil {
			_, err = tx.Exec(`INSERT OR REPLACE INTO duels (run_id, environment_id, old_kernel, new_kernel, old_us, new_us)
				VALUES (?, ?, ?, ?, ?, ?)`, run, environment, d.OldKernel, d.NewKernel, d.Old, d.New)
		}
		return err
	})
}

// Snapshots gives every snapshot, the oldest run's first.
func (s *Store) Snapshots() (snapshots []*Snapshot, err error) {
	err = s.db.Select(&snapshots, `SELECT s.id, r.id AS "run.id", name AS "run.name", started_at AS "run.started_at",
			revision AS "run.revision", git_commit AS "run.git_commit", git_parents AS "run.git_parents", git_branch AS "run.git_branch",
			git_date AS "run.git_date", git_subject AS "run.git_subject", git_dirty AS "run.git_dirty",
			workload, sizes, types, `+environmentColumns+`, choice, schedule, recipe, graph_hash, arguments_hash, kernel,
			coalesce(source_hash, '') AS source_hash, coalesce(code_hash, '') AS code_hash, coalesce(binary_hash, '') AS binary_hash,
			status, message, coalesce(time_us, 0) AS time_us, coalesce(low_us, 0) AS low_us, coalesce(high_us, 0) AS high_us,
			sample_count, samples_us, registers, spill_bytes, shared_bytes, scratch_bytes, code_bytes
		FROM snapshots s JOIN runs r ON r.id = run_id JOIN problems p ON p.id = problem_id JOIN environments e ON e.id = environment_id
		ORDER BY started_at, s.id`)
	return snapshots, err
}

// Duels gives every duel, the oldest run's first.
func (s *Store) Duels() (duels []Duel, err error) {
	err = s.db.Select(&duels, `SELECT `+environmentColumns+`, old_kernel, new_kernel, old_us, new_us
		FROM duels d JOIN runs r ON r.id = run_id JOIN environments e ON e.id = environment_id ORDER BY started_at, d.id`)
	return duels, err
}

// File reads a file that came with a snapshot.
func (s *Store) File(hash string) (content []byte, err error) {
	err = s.db.Get(&content, `SELECT content FROM files WHERE hash = ?`, hash)
	return content, err
}

// BinaryOf gives the file that has a kernel's machine code, or nothing if there is none yet.
func (s *Store) BinaryOf(kernel string) (hash string, err error) {
	err = s.db.Get(&hash, `SELECT coalesce(max(binary_hash), '') FROM snapshots WHERE kernel = ?`, kernel)
	return hash, err
}
