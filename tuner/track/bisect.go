package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

// bisector takes snapshots of commits into a database of its own.
type bisector struct {
	*roster
	tree    *worktree
	device  *measure.Device
	scratch *store.Store
	judge   *change.Judge
	// configPath is the config's place in each commit, or empty.
	configPath string
	taken      map[[2]string]*store.Snapshot // by commit and problem
}

// Bisect finds, for each workload that is slower or fails at bad, the commit since good that made it so.
// No commit needs to have been tracked. A config, if one is named, is read as each commit has it.
func Bisect(ctx context.Context, options Options, goodName, badName, configPath string) (*change.Bisection, error) {
	p, err := openProject(ctx, options)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if p.repo == nil {
		return nil, fmt.Errorf("bisect needs git, and %w: run it in a clone, or use `autotune history` on what was tracked", p.noRepo)
	}
	p.usualBudget *= 4 // one wrong turn spoils the whole search
	b := &bisector{taken: map[[2]string]*store.Snapshot{}}
	if b.tree, err = newWorktree(p.repo); err != nil {
		return nil, err
	}
	defer b.tree.remove()
	if b.scratch, err = store.Open(filepath.Join(b.tree.scratch, "bisect.db")); err != nil {
		return nil, err
	}
	defer b.scratch.Close()
	db, err := store.OpenReadOnly(p.Database)
	if errors.Is(err, store.ErrEmpty) {
		db = b.scratch
	} else if err != nil {
		return nil, err
	} else {
		defer db.Close()
	}
	if err := b.prepare(ctx, p, db, configPath); err != nil {
		return nil, err
	}
	good, bad, err := b.ends(ctx, goodName, badName)
	if err != nil {
		return nil, err
	}
	return b.bisect(ctx, good, bad)
}

func (b *bisector) prepare(ctx context.Context, p *project, db *store.Store, configPath string) (err error) {
	if b.device, err = p.chooseDevice(ctx); err != nil {
		return err
	}
	if b.roster, err = p.newRoster(ctx, db, tuner.Environment(b.device)); err != nil {
		return err
	}
	if configPath != "" {
		b.configPath = p.keyOf(configPath)
		if b.config, err = report.ReadConfig(configPath); err != nil {
			return err
		}
	}
	b.judge, err = change.NewJudge(b.scratch)
	b.judge.Timer = p.timer(ctx, b.scratch, nil)
	return err
}

func (b *bisector) ends(ctx context.Context, goodName, badName string) (good, bad string, err error) {
	var commits [2]string
	for i, name := range []string{goodName, badName} {
		r, err := b.resolve(ctx, name, b.snapshots)
		if err != nil {
			return "", "", err
		}
		if commits[i], err = b.repo.Resolve(ctx, r.commit); err != nil {
			return "", "", fmt.Errorf("%s was tracked, but is no commit of this clone: run `git fetch`, with --unshallow if it is shallow, or name another", name)
		}
	}
	switch good, bad = commits[0], commits[1]; b.repo.MergeBase(ctx, good, bad) {
	case bad:
		err = fmt.Errorf("%s does not come after %s: give the older, good commit first", badName, goodName)
	case good:
	case "":
		err = fmt.Errorf("%s and %s have no history in common here: if this is a shallow clone, run `git fetch --unshallow`", goodName, badName)
	default:
		err = fmt.Errorf("%s is not an ancestor of %s, as after a rebase: start from %s, which both have", goodName, badName, change.Short(b.repo.MergeBase(ctx, good, bad)))
	}
	return good, bad, err
}

func (b *bisector) describe(ctx context.Context, commit string) (change.Revision, error) {
	git, err := b.repo.Describe(ctx, commit)
	return change.RevisionOf(store.Run{Git: git}), err
}

func (b *bisector) bisect(ctx context.Context, good, bad string) (result *change.Bisection, err error) {
	items, err := b.items(ctx)
	if err != nil {
		if items = b.itemsAt(ctx, good); len(items) == 0 {
			return nil, err
		}
	}
	result = new(change.Bisection)
	if result.Good, err = b.describe(ctx, good); err == nil {
		result.Bad, err = b.describe(ctx, bad)
	}
	for _, i := range items {
		var overall *change.Row
		if err == nil {
			overall, err = b.compare(ctx, i, good, bad, change.Rule{Threshold: b.Threshold, Comparisons: len(items)})
		}
		if err != nil {
			return nil, err
		}
		if overall.Old.Status != store.OK || !overall.Verdict.Regressed() {
			result.Notes = append(result.Notes, overall.Name()+": "+excuse(overall))
			continue
		}
		hunt := &change.Hunt{Overall: overall, Probes: []change.Probe{}}
		result.Hunts, err = append(result.Hunts, hunt), b.hunt(ctx, hunt, i, good, bad)
	}
	if err == nil && len(result.Hunts) == 0 {
		err = fmt.Errorf("no regression was found from %s to %s, so there is no commit to look for (%s): try an older GOOD, a lower --threshold, or --config if the schedules changed",
			result.Good.Label(), result.Bad.Label(), strings.Join(result.Notes, "; "))
	}
	return result, err
}

// itemsAt takes the named files from a commit, as the checkout's may be just what is broken. It gives none if that fails too.
func (b *bisector) itemsAt(ctx context.Context, commit string) []item {
	if len(b.Workloads) == 0 || b.tree.checkOut(ctx, commit) != nil {
		return nil
	}
	r, p := *b.roster, *b.project
	r.project, p.site, p.Workloads = &p, b.tree.site, slices.Clone(p.Workloads)
	for i, name := range p.Workloads {
		if path := p.pathOf(b.keyOf(name)); !isBuiltIn(name) && exists(path) {
			p.Workloads[i] = path
		}
	}
	items, err := r.items(ctx)
	if err != nil {
		return nil
	}
	return items
}

func excuse(row *change.Row) string {
	switch {
	case row.Old.Status != store.OK:
		return fmt.Sprintf("its status at GOOD is %s", row.Old.Status)
	case row.Ratio != nil:
		return strings.TrimSuffix(fmt.Sprintf("%s, %s, %s", row.Verdict, row.Ratio, row.Note), ", ")
	}
	return strings.TrimSuffix(string(row.Verdict)+", "+row.Note, ", ")
}

func (b *bisector) compare(ctx context.Context, i item, old, next string, rule change.Rule) (*change.Row, error) {
	var sides [2]*store.Snapshot
	for side, commit := range []string{old, next} {
		var err error
		if sides[side], err = b.snapshot(ctx, i, commit); err != nil {
			return nil, fmt.Errorf("commit %s: %w", change.Short(commit), err)
		}
	}
	return b.judge.Compare(sides[0], sides[1], rule)
}

func (b *bisector) snapshot(ctx context.Context, i item, commit string) (s *store.Snapshot, err error) {
	key := [2]string{commit, nameOf(i.Problem)}
	if b.taken[key] != nil {
		return b.taken[key], nil
	}
	b.notify("%s: building %s", key[1], change.Short(commit))
	c := &camera{site: b.tree.site, db: b.scratch, device: b.device, timing: measure.Timing{MaxSamples: 6, Budget: 1}}
	if c.run.Git, err = b.repo.Describe(ctx, commit); err != nil {
		return nil, err
	}
	if err := b.tree.checkOut(ctx, commit); err != nil {
		return nil, err
	}
	if c.run.Revision = tuner.Revision(); b.tree.lowerer != "" {
		c.run.Revision = change.Short(commit)
	}
	if err := b.scratch.BeginRun(&c.run); err != nil {
		return nil, err
	}
	pinned, err := b.pinAtCommit(i.Problem)
	if err != nil {
		return nil, err
	}
	i.recipe = b.recipeAtCommit(i.recipe)
	if p, why := c.problem(ctx, i.recipe); p == nil {
		s, err = c.recordAbsence(i, pinned.schedule, why)
	} else {
		b.tree.adopt(ctx, p, b.device.Info().Target)
		p.Problem = i.Problem // a size that was added on the way makes no other problem here
		s, err = c.record(ctx, p, i.recipe, pinned.schedule, choiceOf(pinned.schedule))
	}
	b.taken[key] = s
	return s, cmp.Or(ctx.Err(), err)
}

// pinAtCommit keeps to the user's config for a commit that has none.
func (b *bisector) pinAtCommit(p store.Problem) (_ pin, err error) {
	r := *b.roster
	if path := b.tree.pathOf(b.configPath); b.configPath != "" && exists(path) {
		if r.config, err = report.ReadConfig(path); err != nil {
			return pin{}, unbuildable{err}
		}
	}
	return r.pinOf(p)
}

// recipeAtCommit takes data that is not committed from the user's checkout.
func (b *bisector) recipeAtCommit(recipe store.Recipe) store.Recipe {
	in := map[string]string{}
	for name, value := range recipe.In {
		if in[name] = value; !isNumber(value) && !exists(b.tree.pathOf(value)) {
			in[name] = b.pathOf(value)
		}
	}
	return store.Recipe{Origin: b.tree.origin(recipe.Origin), Set: recipe.Set, In: in}
}
