package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

// Pinning says which schedules Track takes, and how.
type Pinning struct {
	// Name is the run's.
	Name string
	// Config, if not nil, gives the problems and their schedules.
	Config *report.Config
	// Repin replaces each pin with the best schedule that is known now.
	Repin bool
	// Retune also searches again, for Trials in all, and records the winner beside the pin.
	Retune bool
	Trials int
	// Samples fixes how many are taken of each kernel.
	Samples int
}

// tracker is a run of Track.
type tracker struct {
	Pinning
	*roster
	camera  *camera
	lineage *change.Lineage
	taken   []*store.Snapshot
	notes   []string
}

// Track records each workload's pinned schedule at the current commit, and compares it with the last tracked commit before.
func Track(ctx context.Context, options Options, pinning Pinning) (*change.Comparison, error) {
	p, err := openProject(ctx, options)
	if err != nil {
		return nil, err
	}
	defer p.close()
	run := tuner.NewRun(ctx, "track", pinning.Name, p.Command)
	device, err := p.chooseDevice(ctx)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(p.Database)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	t := &tracker{Pinning: pinning, camera: &camera{site: p.site, db: db, device: device, run: run}}
	t.camera.timing = measure.Timing{MinSamples: pinning.Samples, MaxSamples: pinning.Samples}
	if t.roster, err = p.newRoster(ctx, db, tuner.Environment(device)); err != nil {
		return nil, err
	}
	t.config, t.repin = pinning.Config, pinning.Repin
	items, err := t.items(ctx)
	if err != nil {
		return nil, err
	}
	// A workload that was never added is no part of the commit, whatever else is in order.
	if slices.ContainsFunc(items, func(i item) bool { return slices.Contains(t.unadded, i.recipe.Origin) }) && run.Commit != "" {
		t.camera.run.Dirty = true
	}
	if err := db.BeginRun(&t.camera.run); err != nil {
		return nil, err
	}
	comparison, err := t.track(ctx, items)
	return comparison, cmp.Or(err, db.EndRun(t.camera.run.ID, stateAfter(ctx, err), struct{}{}))
}

func stateAfter(ctx context.Context, err error) store.RunState {
	switch {
	case ctx.Err() != nil:
		return store.Interrupted
	case err != nil:
		return store.Failed
	}
	return store.Finished
}

// chooseDevice takes the CPU for a kernel in C, as tune does.
func (p *project) chooseDevice(ctx context.Context) (*measure.Device, error) {
	for _, name := range p.Workloads {
		if p.kind() != "" || isBuiltIn(name) {
			continue
		}
		if w, err := tuner.Reopen(ctx, name, p.Settings); err == nil && w.DeviceKind() == "cpu" {
			p.Device.Device = "cpu"
		}
	}
	return p.openDevice(ctx)
}

func (t *tracker) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *tracker) track(ctx context.Context, items []item) (_ *change.Comparison, err error) {
	run := t.camera.run
	if t.lineage, err = t.project.lineage(ctx, run.Commit, append(slices.Clone(t.snapshots), &store.Snapshot{Run: run})); err != nil {
		return nil, err
	}
	if run.Commit == "" {
		t.note("%v, so no commit is recorded: compare this run by its name, %s", cmp.Or(t.noRepo, errors.New("the repository has no commit yet")), run.Name)
	}
	if built := builtFrom(); t.isAutotune() && built != "" && run.Commit != "" && built != run.Commit {
		t.note("this autotune was built at %s, so the kernels are that commit's: `make track` builds it first", change.Short(built))
	}
	for _, i := range items {
		if err := t.take(ctx, i); err != nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", nameOf(i.Problem), err))
		}
	}
	if len(t.taken) == 0 {
		return nil, fmt.Errorf("none of the workloads is here, such as %s: name their files", items[0].recipe.Origin)
	}
	rows, err := t.compare(ctx)
	if len(rows) == 0 {
		t.note("nothing was timed, as every workload has been gone since an earlier commit: name the files to track")
	}
	return &change.Comparison{New: change.RevisionOf(run), Threshold: t.Threshold, Confidence: change.Confidence, Rows: rows, Notes: t.notes}, err
}

// builtFrom is the commit of this program, if Go recorded it.
func builtFrom() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return ""
}

func (t *tracker) before(p store.Problem) change.Entry {
	return t.lineage.Before(t.camera.run, change.SubjectOf(p, t.environment), t.snapshots)
}

func (t *tracker) take(ctx context.Context, i item) error {
	pinned, err := t.pinOf(i.Problem)
	if err != nil {
		return err
	}
	p, why := t.camera.problem(ctx, i.recipe)
	if p == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), t.miss(ctx, i, pinned, why))
	}
	if nameOf(p.Problem) != nameOf(i.Problem) {
		if err := t.miss(ctx, i, pinned, &absence{store.Missing, i.recipe.Origin + " now describes " + nameOf(p.Problem)}); err != nil {
			return err
		}
		if own, err := t.pinOf(p.Problem); err != nil {
			return err
		} else if own.schedule != nil {
			pinned = own
		}
	}
	if earlier := t.find(p.Problem); earlier != nil {
		if earlier.GraphHash != p.GraphHash {
			return fmt.Errorf("%s and %s differ, but have one name: rename one file", earlier.Recipe.Origin, i.recipe.Origin)
		}
		return nil
	}
	return t.takeLoaded(ctx, p, i.recipe, pinned)
}

func (t *tracker) find(p store.Problem) *store.Snapshot {
	if i := slices.IndexFunc(t.taken, func(s *store.Snapshot) bool { return nameOf(s.Problem) == nameOf(p) }); i >= 0 {
		return t.taken[i]
	}
	return nil
}

// miss passes over a workload that this line of commits never had, unless the config lists it.
func (t *tracker) miss(ctx context.Context, i item, pinned pin, why *absence) error {
	if ctx.Err() != nil || t.find(i.Problem) != nil {
		return nil
	}
	if why.status == store.Missing && t.before(i.Problem).Pinned == nil && t.config == nil {
		t.note("%s is left out, as %s", nameOf(i.Problem), why.message)
		return nil
	}
	s, err := t.camera.recordAbsence(i, pinned.schedule, why)
	t.taken = append(t.taken, s)
	return err
}

func (t *tracker) takeLoaded(ctx context.Context, p *tuner.Problem, recipe store.Recipe, pinned pin) error {
	name := nameOf(p.Problem)
	if pinned.news != "" {
		t.note("%s: %s", name, pinned.news)
	} else if pinned.schedule == nil && !t.Retune {
		t.note("%s has not been tuned, so its default schedule was timed; after `autotune tune` the best is pinned", name)
	}
	t.notify("%s: timing", name)
	s, err := t.camera.record(ctx, p, recipe, pinned.schedule, choiceOf(pinned.schedule))
	if t.taken = append(t.taken, s); err != nil || !t.Retune {
		return err
	}
	return t.retune(ctx, p, recipe)
}

// retune keeps to the goal that the problem was last tuned with.
func (t *tracker) retune(ctx context.Context, p *tuner.Problem, recipe store.Recipe) error {
	study, _, err := t.best(p.Problem)
	if err != nil {
		return err
	}
	t.notify("%s: tuning again", nameOf(p.Problem))
	p.Origin = recipe.Origin
	summary, err := tuner.Tune(ctx, t.db, tuner.Hardware{Device: t.camera.device}, []*tuner.Problem{p}, tuner.Options{
		Trials: t.Trials, Goal: study.Goal, Name: t.camera.run.Name + "-retune", Command: t.Command, Notify: t.Device.Notify,
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	outcome := summary.Outcomes[0]
	if outcome.Winner == nil {
		t.note("%s: the new search found no schedule that passes: %s", nameOf(p.Problem), cmp.Or(outcome.Error, outcome.FirstFailure))
		return nil
	}
	s, err := t.camera.record(ctx, p, recipe, outcome.Winner.Schedule, store.Retuned)
	t.taken = append(t.taken, s)
	return err
}

// compare stores its duels, so that the history needs no device.
func (t *tracker) compare(ctx context.Context) (rows []*change.Row, err error) {
	judge, err := change.NewJudge(t.db)
	if err != nil {
		return nil, err
	}
	timer := t.timer(ctx, t.db, func(d store.Duel) error { return t.db.AddDuel(t.camera.run.ID, d) })
	judge.Timer = func(old, next *store.Snapshot, rule change.Rule) (*store.Duel, error) {
		if next.Run.ID != t.camera.run.ID {
			return nil, &change.NotTimed{Reason: "`autotune history` times earlier commits"}
		}
		return timer(old, next, rule)
	}
	entries := change.Entries(t.taken)
	rule := change.Rule{Threshold: t.Threshold, Comparisons: max(len(entries), change.HistoryComparisons)}
	rows = []*change.Row{}
	for _, subject := range change.Subjects(entries) {
		now := entries[subject]
		before := t.before(now.Pinned.Problem)
		if now.Pinned.Status == store.Missing && before.Pinned != nil && before.Pinned.Status == store.Missing && t.config == nil {
			continue
		}
		row, err := judge.CompareEntries(before, now, rule)
		if err == nil {
			err = t.watchCreep(judge, subject)
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// watchCreep has the judge hold the new kernel against the last change point too.
func (t *tracker) watchCreep(judge *change.Judge, subject change.Subject) error {
	own := slices.DeleteFunc(slices.Clone(judge.Snapshots), func(s *store.Snapshot) bool { return change.SubjectOf(s.Problem, s.Environment) != subject })
	histories, err := judge.Histories(own, t.lineage, t.Threshold)
	for _, series := range histories {
		for _, c := range series.Changes {
			if c.Kind == change.Creep && c.Run == t.camera.run.Name && c.Commit == t.camera.run.Commit {
				t.note("%s is %s", series.Name(), c)
			}
		}
	}
	return err
}
