package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/jmoiron/sqlx"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

const (
	workload = "matmul"
	// The real run makes seedTrials trials, in the study with the id seedStudy.
	seedTrials, seedStudy = 8, 1
)

// problemAt gives the problem of the i-th study. The first has over a million schedules, and yet runs quickly.
func problemAt(i int) store.Problem {
	return store.Problem{Workload: workload, Sizes: store.Sizes{"m": int64(256 + 8*i), "n": 256, "k": 256}}
}

func (b *bench) generateAll() error {
	if b.dir == "" {
		return errors.New("-generate needs -dir")
	}
	seed := filepath.Join(b.dir, "seed.db")
	defer os.Remove(seed)
	if _, _, err := b.tune(seed, seedTrials); err != nil {
		return err
	}
	for _, s := range b.shapes() {
		for _, trials := range b.sizes() {
			path := b.path(s, trials)
			_, err := os.Stat(path)
			if errors.Is(err, fs.ErrNotExist) {
				fmt.Fprintln(os.Stderr, "making", path)
				err = generate(path, seed, trials, cmp.Or(s.perStudy, trials))
			}
			if err == nil {
				err = adopt(path, seed)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	return nil
}

func openRaw(path string) (*sqlx.DB, error) {
	db, err := sqlx.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return db, nil
}

// adopt makes a database that was kept from an earlier build look like the work of this one.
func adopt(path, seed string) error {
	migrated, err := store.Open(path)
	if err != nil {
		return err
	}
	if err := migrated.Close(); err != nil {
		return err
	}
	db, err := openRaw(path)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(`ATTACH ? AS seed;
		UPDATE studies SET generator = (SELECT generator FROM seed.studies);
		UPDATE environments SET (flags, method) = (SELECT flags, method FROM seed.environments)`, seed)
	return err
}

func generate(path, seed string, trials, perStudy int) error {
	partial := path + ".partial"
	content, err := os.ReadFile(seed)
	if err != nil {
		return err
	}
	if err := os.WriteFile(partial, content, 0o666); err != nil {
		return err
	}
	studies, err := addStudies(partial, (trials+perStudy-1)/perStudy)
	if err != nil {
		return err
	}
	if err := fill(partial, studies, min(trials, perStudy)); err != nil {
		return err
	}
	if err := addFinals(partial, studies); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

type study struct {
	store.Study
	problem *tuner.Problem
}

// addStudies sweeps a size of the seed's study, which is the first that it returns.
func addStudies(path string, n int) ([]study, error) {
	db, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	stored, err := db.Studies()
	if err != nil {
		return nil, err
	}
	target, err := compiler.ParseTarget(stored[0].Target)
	if err != nil {
		return nil, err
	}
	target.Processors = stored[0].Threads
	studies := make([]study, n)
	for i := range studies {
		p, err := load(problemAt(i), target)
		if err != nil {
			return nil, err
		}
		s := &studies[i]
		*s = study{stored[0], p}
		if s.Problem, s.Version = p.Problem, p.Version; i > 0 {
			s.DefaultSchedule = keyOf(p.Default)
		}
		if err := db.OpenStudy(&s.Study); err != nil {
			return nil, err
		}
	}
	return studies, nil
}

func load(problem store.Problem, target compiler.Target) (*tuner.Problem, error) {
	set := map[string]string{}
	for name, size := range problem.Sizes {
		set[name] = strconv.FormatInt(size, 10)
	}
	loaded, err := tuner.Load(context.Background(), []string{problem.Workload}, tuner.Settings{Set: set})
	if err != nil {
		return nil, err
	}
	problems, err := tuner.NewProblems(loaded, target, tuner.Limits{})
	if err != nil {
		return nil, err
	}
	return problems[0], nil
}

// addFinals decides every study, as a finished run would have.
func addFinals(path string, studies []study) error {
	db, err := store.Open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, s := range studies {
		standing, err := db.Standing(s.Study, false)
		if err != nil {
			return err
		}
		if len(standing.Finalists) == 0 {
			standing.Finalists = []store.Result{*standing.Winner, *cmp.Or(standing.Default, standing.Winner)}
		}
		if err := db.AddFinal(s.LastRunID, s.ID, standing.Finalists); err != nil {
			return err
		}
	}
	return nil
}
