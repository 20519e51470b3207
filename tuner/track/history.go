package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
	"github.com/autotune/autotune/tuner/track/internal/git"
)

// History follows each workload along the ancestors of a revision, by default HEAD. It
// holds the duels that are still lacking, and keeps them if the database is writable.
func History(ctx context.Context, options Options, tipName string) (*change.History, error) {
	p, err := openProject(ctx, options)
	if err != nil {
		return nil, err
	}
	defer p.close()
	db, judge, err := p.read()
	if err != nil {
		return nil, err
	}
	var duels []store.Duel
	judge.Timer = p.timer(ctx, db, func(d store.Duel) error {
		duels = append(duels, d)
		return nil
	})
	history, err := p.history(ctx, judge, tipName)
	if err := db.Close(); err != nil {
		return nil, err
	}
	if err := p.keep(context.WithoutCancel(ctx), duels); err != nil {
		p.notify("the new timings were not kept: %v", err)
	}
	return history, err
}

func (p *project) history(ctx context.Context, judge *change.Judge, tipName string) (*change.History, error) {
	selected, err := p.selected(judge.Snapshots)
	if err != nil {
		return nil, err
	}
	tip, err := p.tip(ctx, tipName, judge.Snapshots)
	if err != nil {
		return nil, err
	}
	lineage, err := p.lineage(ctx, tip, judge.Snapshots)
	if err != nil {
		return nil, err
	}
	if tipName != "" && tip != "" {
		lineage.EndAt(tip)
	}
	history := &change.History{Threshold: p.Threshold}
	aside := distinct(where(selected, func(r store.Run) bool { return !lineage.Has(r) }), commitOf)
	switch {
	case len(aside) > 0:
		run := aside[len(aside)-1]
		last := cmp.Or(change.Short(run.Commit), run.Name)
		history.Notes = []string{fmt.Sprintf("%d tracked commits, the last %s, are not ancestors of %s: they are on other branches, or from before a rebase. "+
			"Run `autotune track` here, or see them with `autotune history --rev %[2]s`", len(aside), last, cmp.Or(tipName, "HEAD"))}
	case p.repo == nil:
		history.Notes = []string{fmt.Sprintf("%v, so the order is that of the stored commits and runs", p.noRepo)}
	case p.repo.Shallow:
		history.Notes = []string{"this is a shallow clone, so the order is that of the stored commits; `git fetch --unshallow` gets git's"}
	}
	if history.Series, err = judge.Histories(selected, lineage, p.Threshold); err == nil && len(history.Series) == 0 {
		err = errors.New(history.Notes[0])
	}
	return history, err
}

// tip is empty where git cannot tell the ancestors.
func (p *project) tip(ctx context.Context, name string, all []*store.Snapshot) (string, error) {
	if name != "" {
		r, err := p.resolve(ctx, name, all)
		if err != nil {
			return "", err
		}
		return r.commit, nil
	}
	if p.repo == nil || !slices.ContainsFunc(all, func(s *store.Snapshot) bool { return s.Run.Commit != "" }) {
		return "", nil
	}
	head, err := p.repo.Resolve(ctx, "HEAD")
	if errors.Is(err, git.ErrUnknown) {
		return "", nil
	}
	return head, err
}

func (p *project) keep(ctx context.Context, duels []store.Duel) error {
	if len(duels) == 0 {
		return nil
	}
	run := tuner.NewRun(ctx, "history", "", p.Command)
	db, err := store.Open(p.Database)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.BeginRun(&run); err != nil {
		return err
	}
	for _, d := range duels {
		err = cmp.Or(err, db.AddDuel(run.ID, d))
	}
	return cmp.Or(err, db.EndRun(run.ID, stateAfter(ctx, err), struct{}{}))
}
