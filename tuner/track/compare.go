package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
)

// Compare compares two tracked revisions, each a git revision or a run's name. It changes nothing.
func Compare(ctx context.Context, options Options, oldName, newName string) (*change.Comparison, error) {
	p, err := openProject(ctx, options)
	if err != nil {
		return nil, err
	}
	defer p.close()
	db, judge, err := p.read()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	old, oldErr := p.tracked(ctx, oldName, judge.Snapshots)
	next, err := p.tracked(ctx, newName, judge.Snapshots)
	if err := cmp.Or(oldErr, err); err != nil {
		return nil, err
	}
	selected, err := p.selected(slices.Concat(old.snapshots, next.snapshots))
	if err != nil {
		return nil, err
	}
	comparison := &change.Comparison{
		Old: new(old.describe()), New: next.describe(), Threshold: p.Threshold, Confidence: change.Confidence,
		Notes: slices.Compact(slices.Concat(old.notes, next.notes, p.divergence(ctx, old, next))),
	}
	judge.Timer, judge.Fresh = p.timer(ctx, db, nil), true
	if comparison.Rows, err = judge.CompareAll(old.among(selected), next.among(selected), p.Threshold); err == nil && len(comparison.Rows) == 0 {
		err = errors.New("neither revision has these workloads: name others, or run `autotune track` with their files")
	}
	return comparison, err
}

func (r *revision) describe() change.Revision {
	return change.RevisionOf(r.snapshots[len(r.snapshots)-1].Run)
}

func (r *revision) among(selected []*store.Snapshot) []*store.Snapshot {
	return slices.DeleteFunc(slices.Clone(r.snapshots), func(s *store.Snapshot) bool { return !slices.Contains(selected, s) })
}

// divergence warns that what only the old side has will look like the new side's doing.
func (p *project) divergence(ctx context.Context, old, next *revision) []string {
	if p.repo == nil || old.commit == "" || next.commit == "" {
		return nil
	}
	if base := p.repo.MergeBase(ctx, old.commit, next.commit); base != "" && base != old.commit && base != next.commit {
		return []string{fmt.Sprintf("%s is not an ancestor of %s, as after a rebase; for the branch's own changes, compare from %s",
			old.name, next.name, change.Short(base))}
	}
	return nil
}
