package store

import (
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/jmoiron/sqlx"
)

// RunState says how a run ended. A run that was killed stays Running.
type RunState string

// The states of a run.
const (
	Running     RunState = "running"
	Finished    RunState = "finished"
	Interrupted RunState = "interrupted"
	Failed      RunState = "failed"
)

// Git describes the working directory of a run. It is empty outside a repository.
type Git struct {
	Commit  string `db:"git_commit"`
	Parents string `db:"git_parents"`
	Branch  string `db:"git_branch"`
	Date    string `db:"git_date"`
	Subject string `db:"git_subject"`
	Dirty   bool   `db:"git_dirty"`
}

// Run is one invocation of a command that measures.
type Run struct {
	ID       int64
	UID      string // the same in every database that the run is copied to
	Name     string
	Kind     string
	Command  string
	Strategy string
	Seed     int64
	Host     string
	Revision string // of the tuner
	Git
	StartedAt     string `db:"started_at"`
	State         RunState
	BudgetSeconds *float64 `db:"budget_s"`
	UsedSeconds   float64  `db:"used_s"`
	// WaitedSeconds is the part of UsedSeconds in which no device could be had.
	WaitedSeconds float64 `db:"waited_s"`
}

// BeginRun records the start of r, and fills in its ID, UID, start and state.
func (s *Store) BeginRun(r *Run) error {
	return s.write(func(tx *sqlx.Tx) error { return beginRun(tx, r) })
}

func beginRun(tx *sqlx.Tx, r *Run) error {
	r.UID, r.StartedAt, r.State = rand.Text(), now(), Running
	return insert(tx, &r.ID, `INSERT INTO runs (uid, name, kind, command, strategy, seed, host, revision,
			git_commit, git_parents, git_branch, git_date, git_subject, git_dirty, started_at, state, budget_s)
		VALUES (:uid, :name, :kind, :command, :strategy, :seed, :host, :revision,
			:git_commit, :git_parents, :git_branch, :git_date, :git_subject, :git_dirty, :started_at, :state, :budget_s)
		RETURNING id`, r)
}

// EndRun records how a run ended, with the JSON form of accounts.
func (s *Store) EndRun(id int64, state RunState, accounts any) error {
	text, err := json.Marshal(accounts)
	if err != nil {
		return err
	}
	return s.write(func(tx *sqlx.Tx) error { return endRun(tx, id, state, string(text)) })
}

func endRun(tx *sqlx.Tx, id int64, state RunState, accounts string) error {
	if err := charge(tx, id); err != nil {
		return err
	}
	_, err := tx.Exec(`UPDATE runs SET state = ?, ended_at = ?, accounts = ? WHERE id = ?`, state, now(), accounts, id)
	return err
}

// charge keeps a run's used time up to date, so that it is known after a kill.
func charge(tx *sqlx.Tx, run int64) error {
	_, err := tx.Exec(`UPDATE runs SET used_s = max(used_s, round(unixepoch(?, 'subsec') - unixepoch(started_at, 'subsec'), 3))
		WHERE id = ?`, now(), run)
	return err
}

const selectRuns = `SELECT id, uid, name, kind, command, strategy, seed, host, revision, git_commit, git_parents,
	git_branch, git_date, git_subject, git_dirty, started_at, state, budget_s, used_s, waited_s FROM runs `

// Run reads the run with the given id.
func (s *Store) Run(id int64) (Run, error) {
	var r Run
	err := s.db.Get(&r, selectRuns+`WHERE id = ?`, id)
	return r, err
}

// RunsOfKind lists the runs of one kind, the last to start first.
func (s *Store) RunsOfKind(kind string) (runs []Run, err error) {
	err = s.db.Select(&runs, selectRuns+`WHERE kind = ? ORDER BY started_at DESC, id DESC`, kind)
	return runs, err
}

// UnfinishedTime is the time that runs of command have used since one last finished, waits left out.
func (s *Store) UnfinishedTime(command string) (time.Duration, error) {
	var seconds float64
	// A merge leaves ids out of the order of time.
	err := s.db.Get(&seconds, `SELECT total(max(used_s - waited_s, 0)) FROM runs r WHERE command = ?1 AND NOT EXISTS (
		SELECT 1 FROM runs f WHERE f.command = ?1 AND f.state = ?2 AND (f.started_at, f.id) >= (r.started_at, r.id))`, command, Finished)
	return time.Duration(seconds * float64(time.Second)), err
}
