// Package track follows kernels across commits.
//
// [Track] takes a snapshot of each workload's pinned schedule: its source, its machine code,
// and the files that its workload was loaded from. That is enough to check and time the kernel
// later, in a duel with another, without its checkout. [Compare] holds such duels between two
// revisions, [History] along the commit graph, and [Bisect] between commits that it checks out
// for itself. Package change draws the conclusions.
package track

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
	"github.com/autotune/autotune/tuner/track/internal/git"
)

// Options are what all four commands take.
type Options struct {
	Database string
	// LookAbove takes, for a Database that is not here, the nearest of that name further up in the repository.
	LookAbove bool
	Device    measure.Options
	// Workloads are built-in names, files, or the names of tracked workloads. None stands for all.
	Workloads []string
	Settings  tuner.Settings
	// Threshold is the fraction by which a time must grow, such as change.DefaultThreshold.
	Threshold float64
	// Budget ends each duel. With 0 that is DefaultBudget, in Bisect four times it, or as soon after as there is an interval.
	Budget time.Duration
	// Stored rules out duels.
	Stored bool
	// Command is stored with the run.
	Command string
}

// project is the folder that a command works in.
type project struct {
	Options
	site
	// repo is nil if there is none, and noRepo then says why.
	repo   *git.Repo
	noRepo error
	// usualBudget is a duel's if the options give none.
	usualBudget time.Duration
	// devices holds those that were opened, or why they could not be.
	devices map[string]opened
}

type opened struct {
	device *measure.Device
	err    error
}

func openProject(ctx context.Context, options Options) (p *project, err error) {
	p = &project{Options: options, usualBudget: DefaultBudget, devices: map[string]opened{}}
	if p.repo, p.noRepo = git.Open(ctx); p.repo != nil {
		if p.root = p.repo.Root; p.LookAbove {
			p.findDatabase()
		}
	} else {
		p.root, err = os.Getwd()
		p.root = resolved(p.root)
	}
	return p, err
}

func (p *project) findDatabase() {
	here, err := os.Getwd()
	if err != nil || exists(p.Database) {
		return
	}
	for folder := resolved(here); len(folder) > len(p.root); {
		folder = filepath.Dir(folder)
		if path := filepath.Join(folder, p.Database); exists(path) {
			p.Database = path
			p.notify("The database is %s.", path)
			return
		}
	}
}

func (p *project) close() {
	for _, o := range p.devices {
		if o.err == nil {
			o.device.Close()
		}
	}
}

func (p *project) notify(format string, args ...any) {
	if p.Device.Notify != nil {
		p.Device.Notify(fmt.Sprintf(format, args...))
	}
}

// kind is cpu or cuda, or empty for either.
func (p *project) kind() string {
	kind, _, _ := strings.Cut(strings.ToLower(p.Device.Device), ":")
	return strings.TrimPrefix(kind, "auto")
}

func kindOf(e store.Environment) string {
	kind, _, _ := strings.Cut(e.Target, ":")
	return kind
}

// deviceLike opens a device in the way that e was, and refuses one of another model.
func (p *project) deviceLike(ctx context.Context, e store.Environment) (*measure.Device, error) {
	key := change.SubjectOf(store.Problem{}, e).Device
	if _, tried := p.devices[key]; !tried {
		options := p.Device
		if options.Threads, options.Cache = e.Threads, measure.Cache(e.Cache); p.kind() == "" {
			options.Device = kindOf(e)
		}
		device, err := measure.Open(ctx, options)
		if err == nil {
			if here := change.SubjectOf(store.Problem{}, tuner.Environment(device)).Device; here != key {
				device.Close()
				err = fmt.Errorf("they were tracked on %s, and this is %s", key, here)
			}
		}
		p.devices[key] = opened{device, err}
	}
	return p.devices[key].device, p.devices[key].err
}

// openDevice opens the one that the options name.
func (p *project) openDevice(ctx context.Context) (*measure.Device, error) {
	device, err := measure.Open(ctx, p.Device)
	if err == nil {
		p.devices[change.SubjectOf(store.Problem{}, tuner.Environment(device)).Device] = opened{device: device}
	}
	return device, err
}

// read opens a database in which something has been tracked.
func (p *project) read() (*store.Store, *change.Judge, error) {
	nothing := fmt.Errorf("nothing has been tracked in %s: run `autotune track` at each commit, or name another file with --db", p.Database)
	db, err := store.OpenReadOnly(p.Database)
	if errors.Is(err, store.ErrEmpty) {
		return nil, nil, nothing
	} else if err != nil {
		return nil, nil, err
	}
	judge, err := change.NewJudge(db)
	if err == nil && len(judge.Snapshots) == 0 {
		err = nothing
	}
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return db, judge, nil
}

// selected keeps the snapshots that the options ask for, and refuses a name that none has.
func (p *project) selected(snapshots []*store.Snapshot) (kept []*store.Snapshot, err error) {
	for _, name := range p.Workloads {
		if !slices.ContainsFunc(snapshots, func(s *store.Snapshot) bool { return p.names(name, s.Problem, s.Recipe) }) {
			var known []string
			for _, s := range snapshots {
				known = append(known, s.Workload)
			}
			known = slices.Compact(slices.Sorted(slices.Values(known)))
			return nil, fmt.Errorf("%q has not been tracked%s; there are: %s", name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
	}
	selection := report.Selection{Set: p.Settings.Set, Kind: p.kind(), Threads: p.Device.Threads, Cache: string(p.Device.Cache)}
	for _, s := range snapshots {
		named := slices.ContainsFunc(p.Workloads, func(name string) bool { return p.names(name, s.Problem, s.Recipe) })
		if (named || len(p.Workloads) == 0) && selection.Keeps(s.Problem, s.Environment) {
			kept = append(kept, s)
		}
	}
	if len(kept) == 0 {
		return nil, errors.New("nothing was tracked with these --device, --threads, --cache and --set: leave them out, or run `autotune track` with them")
	}
	return kept, nil
}

// names also lets a model stand for its fusions.
func (p *project) names(name string, problem store.Problem, recipe store.Recipe) bool {
	return report.Selection{Workloads: []string{name}}.Keeps(problem, store.Environment{}) || strings.HasPrefix(recipe.Origin, p.originOf(name)+"/")
}

// lineage is git's if git has all of it, and otherwise what the snapshots tell.
func (p *project) lineage(ctx context.Context, tip string, snapshots []*store.Snapshot) (*change.Lineage, error) {
	if p.repo == nil || p.repo.Shallow || tip == "" {
		return change.StoredLineage(snapshots), nil
	}
	if _, err := p.repo.Resolve(ctx, tip); err != nil {
		return change.StoredLineage(snapshots), ctx.Err()
	}
	commits, err := p.repo.Ancestry(ctx, tip)
	lineage := change.NewLineage()
	for _, commit := range commits {
		lineage.Add(commit[0], append(commit, "")[1])
	}
	return lineage, err
}
