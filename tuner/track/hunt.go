package track

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
)

// hunt halves the suspects until one is left, or none can be tested.
func (b *bisector) hunt(ctx context.Context, hunt *change.Hunt, i item, good, bad string) error {
	goods, skipped := []string{good}, map[string]bool{}
	for {
		suspects, err := b.repo.Suspects(ctx, bad, goods)
		if err != nil {
			return err
		}
		next := slices.IndexFunc(suspects, func(commit string) bool { return commit != bad && !skipped[commit] })
		if next < 0 {
			return b.conclude(ctx, hunt, i, suspects)
		}
		commit := suspects[next]
		probe, err := b.probe(ctx, hunt.Overall, i, good, commit)
		if err != nil {
			return err
		}
		switch hunt.Probes = append(hunt.Probes, probe); probe.Outcome {
		case change.Good:
			goods = append(goods, commit)
		case change.Bad:
			bad = commit
		default:
			skipped[commit] = true
		}
	}
}

// probe calls a commit bad if it is nearer to BAD's time than to GOOD's, which leaves noise the most room.
func (b *bisector) probe(ctx context.Context, overall *change.Row, i item, good, commit string) (probe change.Probe, err error) {
	if probe.Revision, err = b.describe(ctx, commit); err != nil {
		return probe, err
	}
	s, err := b.snapshot(ctx, i, commit)
	if broken, is := errors.AsType[unbuildable](err); is {
		probe.Outcome, probe.Note = change.Skipped, broken.Error()
		return probe, nil
	} else if err != nil {
		return probe, err
	}
	if overall.Verdict != change.Slower {
		if probe.Outcome, probe.Note = change.Bad, s.Message; s.Status == store.OK {
			probe.Outcome = change.Good
		}
		return probe, nil
	}
	halfway := math.Sqrt(overall.Value)
	row, err := b.compare(ctx, i, good, commit, change.Rule{Threshold: halfway - 1})
	switch {
	case err != nil:
		return probe, err
	case row.Verdict == change.Unchanged || row.Ratio != nil && row.Value <= halfway:
		probe.Outcome = change.Good
	case row.Ratio != nil:
		probe.Outcome = change.Bad
	default:
		probe.Outcome, probe.Note = change.Skipped, row.Note
	}
	probe.Ratio = row.Ratio
	return probe, nil
}

// conclude holds the culprit against its parent, in a duel that played no part in finding it.
func (b *bisector) conclude(ctx context.Context, hunt *change.Hunt, i item, suspects []string) error {
	for _, commit := range suspects {
		revision, err := b.describe(ctx, commit)
		if err != nil {
			return err
		}
		hunt.Suspects = append(hunt.Suspects, revision)
	}
	if len(suspects) != 1 {
		return nil
	}
	if hunt.Culprit, hunt.Suspects = &hunt.Suspects[0], nil; len(hunt.Culprit.Parents) == 0 {
		return nil
	}
	b.judge.Fresh = true
	defer func() { b.judge.Fresh = false }()
	row, err := b.compare(ctx, i, hunt.Culprit.Parents[0], hunt.Culprit.Commit, change.Rule{Threshold: b.Threshold})
	if _, broken := errors.AsType[unbuildable](err); broken {
		return nil
	}
	hunt.Row = row
	return err
}
