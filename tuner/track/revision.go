package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner/track/internal/git"
)

// revision is what a name stands for: some runs, or a commit, which may not have been tracked.
type revision struct {
	name      string
	commit    string
	snapshots []*store.Snapshot
	notes     []string
}

func where(snapshots []*store.Snapshot, keep func(store.Run) bool) []*store.Snapshot {
	return slices.DeleteFunc(slices.Clone(snapshots), func(s *store.Snapshot) bool { return !keep(s.Run) })
}

// distinct gives the last run of each key, the oldest first.
func distinct(snapshots []*store.Snapshot, key func(store.Run) string) (runs []store.Run) {
	seen := map[string]bool{}
	for _, s := range slices.Backward(snapshots) {
		if !seen[key(s.Run)] {
			runs, seen[key(s.Run)] = append(runs, s.Run), true
		}
	}
	slices.Reverse(runs)
	return runs
}

func commitOf(r store.Run) string { return r.Commit }

// resolve takes a run's name or a git revision. The prefixes run: and git: say which, and run:N is a run's number.
func (p *project) resolve(ctx context.Context, name string, all []*store.Snapshot) (*revision, error) {
	runName, onlyRun := strings.CutPrefix(name, "run:")
	gitName, onlyGit := strings.CutPrefix(name, "git:")
	named := where(all, func(r store.Run) bool { return !onlyGit && r.Name == runName })
	if onlyRun && len(named) == 0 {
		named = where(all, func(r store.Run) bool { return strconv.FormatInt(r.ID, 10) == runName })
	}
	commit, err := "", git.ErrUnknown
	if !onlyRun {
		commit, err = p.commit(ctx, gitName, all)
	}
	runs := distinct(named, func(r store.Run) string { return change.RevisionOf(r).Label() })
	switch {
	case len(runs) > 0 && err == nil && slices.ContainsFunc(runs, func(r store.Run) bool { return r.Commit != commit }):
		return nil, fmt.Errorf("%w %q: it is both a run and the commit %s; write run:%[2]s or git:%[2]s", git.ErrAmbiguous, name, change.Short(commit))
	case len(runs) > 1 && err != nil:
		var choices []string
		for _, r := range runs[max(len(runs)-5, 0):] {
			choices = append(choices, fmt.Sprintf("run:%d (%s)", r.ID, change.RevisionOf(r).Label()))
		}
		return nil, fmt.Errorf("%w %q: runs of %d commits have that name; write one such as %s", git.ErrAmbiguous, name, len(runs), strings.Join(choices, ", "))
	case len(runs) > 0:
		return &revision{name: name, commit: runs[0].Commit, snapshots: named}, nil
	case errors.Is(err, git.ErrUnknown):
		return nil, p.unknown(name, all)
	case err != nil:
		return nil, err
	}
	return atCommit(name, commit, all), nil
}

// commit also knows the tracked commits that git does not: those of a deeper clone, or from before a rebase.
func (p *project) commit(ctx context.Context, name string, all []*store.Snapshot) (commit string, err error) {
	if err = git.ErrUnknown; p.repo != nil {
		commit, err = p.repo.Resolve(ctx, name)
	}
	const shortest = 4
	if !errors.Is(err, git.ErrUnknown) || len(name) < shortest {
		return commit, err
	}
	switch runs := distinct(where(all, func(r store.Run) bool { return strings.HasPrefix(r.Commit, strings.ToLower(name)) }), commitOf); len(runs) {
	case 0:
		return "", err
	case 1:
		return runs[0].Commit, nil
	default:
		return "", fmt.Errorf("%w %q: it starts both %s and %s; give more of the hash", git.ErrAmbiguous, name, runs[0].Commit, runs[1].Commit)
	}
}

func (p *project) unknown(name string, all []*store.Snapshot) error {
	var names []string
	for _, r := range distinct(all, func(r store.Run) string { return r.Name }) {
		names = append(names, r.Name)
	}
	problem := fmt.Sprintf("unknown revision %q%s: no run of track has that name", name, suggest.Hint(name, names))
	if len(names) > 0 {
		problem += " (the last: " + strings.Join(names[max(len(names)-3, 0):], ", ") + ")"
	}
	switch {
	case p.repo == nil:
		return fmt.Errorf("%s, and %w; name runs with `autotune track --name NAME`, and give those names", problem, p.noRepo)
	case p.repo.Shallow:
		return fmt.Errorf("%s, and this is a shallow clone, which may lack the commit; run `git fetch --unshallow`", problem)
	}
	return fmt.Errorf("%s, and git knows no such commit; `git fetch` gets new ones, and `autotune history` lists what is tracked", problem)
}

// atCommit takes uncommitted changes for the commit only if there is nothing else.
func atCommit(name, commit string, all []*store.Snapshot) *revision {
	every := where(all, func(r store.Run) bool { return r.Commit == commit })
	r := &revision{name: name, commit: commit, snapshots: where(every, func(r store.Run) bool { return !r.Dirty })}
	if len(every) == 0 {
		return r
	}
	switch last := every[len(every)-1].Run; {
	case len(r.snapshots) == 0:
		r.snapshots, r.notes = every, []string{fmt.Sprintf("%s was tracked only with uncommitted changes, which count here", name)}
	case last.Dirty:
		r.notes = []string{fmt.Sprintf("%s was also tracked with uncommitted changes, which do not count here: name that run as run:%d", name, last.ID)}
	}
	return r
}

// tracked is resolve for a revision that must have snapshots.
func (p *project) tracked(ctx context.Context, name string, all []*store.Snapshot) (*revision, error) {
	r, err := p.resolve(ctx, name, all)
	if err != nil || len(r.snapshots) > 0 {
		return r, err
	}
	commit, err := p.repo.Describe(ctx, r.commit)
	if err != nil {
		return nil, err
	}
	short := change.Short(r.commit)
	problem, fix := fmt.Sprintf("%s (%s %q) was never tracked", name, short, commit.Subject), "`"+report.ShellCommand("autotune", "track", "--db", p.Database)+"`"
	if head, _ := p.repo.Resolve(ctx, "HEAD"); head != r.commit {
		fix = fmt.Sprintf("`git switch --detach %s`, %s and `git switch -`", short, fix)
	}
	for _, twin := range slices.Backward(distinct(where(all, func(r store.Run) bool { return r.Subject == commit.Subject }), commitOf)) {
		if base := p.repo.MergeBase(ctx, twin.Commit, r.commit); base != twin.Commit && base != r.commit {
			return nil, fmt.Errorf("%s, but %s with the same subject was, so the branch seems to have been rebased or amended: run %s, or name %[2]s to compare it as it was",
				problem, change.Short(twin.Commit), fix)
		}
	}
	return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s: run %s", problem, fix))
}
