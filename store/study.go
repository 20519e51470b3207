package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
)

// Problem is what a result is about. It outlives edits of the workload's file.
type Problem struct {
	Workload string `json:"workload"`
	Sizes    Sizes  `json:"sizes"`
	Types    Types  `json:"types"`
}

// Settings spells the sizes and types as --set takes them.
func (p Problem) Settings() string {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(p.Sizes)) {
		settings = append(settings, fmt.Sprintf("%s=%d", name, p.Sizes[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Types)) {
		settings = append(settings, name+"="+p.Types[name])
	}
	return strings.Join(settings, ",")
}

// Version is one graph of a problem.
type Version struct {
	GraphHash string `db:"graph_hash"`
	// Origin is the built-in name or the path that the workload was loaded by.
	Origin string
	// Definition is the text of the workload's file. Queries leave it empty.
	Definition   string
	Bytes, Flops int64
	ComputeBound bool `db:"compute_bound"`
}

// Environment is everything outside the kernel that its time depends on.
type Environment struct {
	Target   string `json:"target"` // cpu:avx2, cuda:sm_90
	Device   string `json:"device"`
	Identity string `json:"device_id"`         // tells devices of one name apart
	Threads  int    `json:"threads,omitempty"` // 0 on a GPU
	Driver   string `json:"driver"`
	Compiler string `json:"compiler"`
	Flags    string `json:"flags"`
	Method   string `json:"method"`
	Cache    string `json:"cache"`
}

// IsCUDA reports whether the device is a GPU.
func (e Environment) IsCUDA() bool { return strings.HasPrefix(e.Target, "cuda") }

// IsImported reports whether another tuner did the measuring.
func (e Environment) IsImported() bool { return e.Target == ImportedTarget }

// DeviceLabel is DeviceName, with a mark on imported results.
func (e Environment) DeviceLabel() string {
	if e.IsImported() {
		return e.Device + " (imported)"
	}
	return e.DeviceName()
}

// DeviceName names the device, and on a CPU how much of it was used.
func (e Environment) DeviceName() string {
	switch e.Threads {
	case 0:
		return e.Device
	case 1:
		return e.Device + ", 1 thread"
	}
	return fmt.Sprintf("%s, %d threads", e.Device, e.Threads)
}

// Study is a set of trials whose times can be compared.
type Study struct {
	ID int64 `db:"study_id"`
	Problem
	Version
	Environment
	// DataHash identifies the user's input data, and is empty for random data.
	DataHash        string `db:"data_hash"`
	DefaultSchedule string `db:"default_schedule"`
	// Generator identifies the code generator that the trials' stale marks hold for.
	Generator string
	LastRunID int64 `db:"last_run_id"`
	// Goal is that of the last run, and picks the winner.
	Goal Goal
}

// Label names the study's problem and device.
func (s Study) Label() string {
	return strings.TrimSpace(s.Workload+" "+s.Settings()) + " on " + s.DeviceLabel()
}

// OpenStudy finds or creates the study, and sets its ID. The Generator of a
// study that exists is replaced with the stored one: see MarkStale.
func (s *Store) OpenStudy(study *Study) error {
	return s.write(func(tx *sqlx.Tx) error { return openStudy(tx, study) })
}

func openStudy(tx *sqlx.Tx, study *Study) error {
	row := struct {
		*Study
		ProblemID, VersionID, EnvironmentID int64
	}{Study: study}
	steps := []struct {
		id    *int64
		query string
	}{
		{&row.ProblemID, `INSERT INTO problems (workload, sizes, types) VALUES (:workload, :sizes, :types)
			ON CONFLICT DO UPDATE SET workload = workload RETURNING id`},
		{&row.VersionID, `INSERT INTO versions (problem_id, graph_hash, origin, definition, bytes, flops, compute_bound)
			VALUES (:problemid, :graph_hash, :origin, :definition, :bytes, :flops, :compute_bound)
			ON CONFLICT DO UPDATE SET origin = excluded.origin, definition = excluded.definition,
				bytes = excluded.bytes, flops = excluded.flops, compute_bound = excluded.compute_bound RETURNING id`},
		{&row.EnvironmentID, `INSERT INTO environments (target, device, identity, threads, driver, compiler, flags, method, cache)
			VALUES (:target, :device, :identity, :threads, :driver, :compiler, :flags, :method, :cache)
			ON CONFLICT DO UPDATE SET device = device RETURNING id`},
		{&study.ID, `INSERT INTO studies (version_id, environment_id, data_hash, default_schedule, generator, last_run_id, goal)
			VALUES (:versionid, :environmentid, :data_hash, :default_schedule, :generator, :last_run_id, :goal)
			ON CONFLICT DO UPDATE SET default_schedule = excluded.default_schedule, last_run_id = excluded.last_run_id,
				goal = excluded.goal RETURNING id`},
	}
	for _, step := range steps {
		if err := insert(tx, step.id, step.query, &row); err != nil {
			return err
		}
	}
	return tx.Get(&study.Generator, `SELECT generator FROM studies WHERE id = ?`, study.ID)
}

// MarkStale records, by trial id, whether generator gives a trial's schedule
// another source than the one that was measured.
func (s *Store) MarkStale(study int64, generator string, stale map[int64]bool) error {
	return s.write(func(tx *sqlx.Tx) error {
		for id, isStale := range stale {
			if _, err := tx.Exec(`UPDATE trials SET stale = ? WHERE id = ?`, isStale, id); err != nil {
				return err
			}
		}
		_, err := tx.Exec(`UPDATE studies SET generator = ? WHERE id = ?`, generator, study)
		return err
	})
}

// Studies gives every study that has trials, the one tuned last first.
func (s *Store) Studies() (studies []Study, err error) {
	err = s.db.Select(&studies, `SELECT study_id, workload, sizes, types, graph_hash, origin, bytes, flops, compute_bound,
			target, device, identity, threads, driver, compiler, flags, method, cache, data_hash, default_schedule, generator, last_run_id, goal
		FROM study_details d WHERE EXISTS (SELECT 1 FROM trials t WHERE t.study_id = d.study_id AND stale = 0)
		ORDER BY (SELECT started_at FROM runs WHERE id = last_run_id) DESC, last_run_id DESC, study_id DESC`)
	return studies, err
}
