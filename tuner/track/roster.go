package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

// item is a problem to be tracked, and where to load it from.
type item struct {
	store.Problem
	recipe store.Recipe
}

func nameOf(p store.Problem) string { return change.SubjectOf(p, store.Environment{}).Problem }

// roster knows which problems there are for a device, and their schedules.
type roster struct {
	*project
	db          *store.Store
	environment store.Environment
	config      *report.Config
	repin       bool
	snapshots   []*store.Snapshot // the oldest first
	studies     []store.Study     // the newest first
	// added and unadded are the files of the repository that git does not ignore.
	added, unadded []string
}

func (p *project) newRoster(ctx context.Context, db *store.Store, environment store.Environment) (r *roster, err error) {
	r = &roster{project: p, db: db, environment: environment}
	if p.repo != nil {
		if r.added, r.unadded, err = p.repo.Files(ctx); err != nil {
			return nil, err
		}
	}
	if r.snapshots, err = db.Snapshots(); err == nil {
		r.studies, err = db.Studies()
	}
	r.studies = slices.DeleteFunc(r.studies, func(s store.Study) bool { return kindOf(s.Environment) != kindOf(environment) })
	return r, err
}

// known lists the config's problems or, without one, all that were tuned or tracked on this kind of device.
func (r *roster) known() []item {
	items := map[string]item{}
	add := func(p store.Problem, recipe store.Recipe) {
		if earlier, seen := items[nameOf(p)]; seen && !r.has(recipe.Origin) && r.has(earlier.recipe.Origin) {
			recipe.Origin = earlier.recipe.Origin
		}
		items[nameOf(p)] = item{p, recipe}
	}
	for _, study := range slices.Backward(r.studies) {
		add(study.Problem, r.recipeOf(study.Problem, study.Origin))
	}
	for _, s := range r.snapshots {
		if kindOf(s.Environment) == kindOf(r.environment) {
			add(s.Problem, store.Recipe{Origin: s.Recipe.Origin, Set: s.Recipe.Set, In: s.Recipe.In})
		}
	}
	names := slices.Collect(maps.Keys(items))
	if r.config != nil {
		names = nil
		for _, e := range r.config.Kernels {
			if kindOf(e.Environment) != kindOf(r.environment) {
				continue
			}
			if earlier, seen := items[nameOf(e.Problem)]; !seen || !r.has(earlier.recipe.Origin) {
				add(e.Problem, r.recipeOf(e.Problem, e.Provenance.Origin))
			}
			names = append(names, nameOf(e.Problem))
		}
	}
	var known []item
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		known = append(known, items[name])
	}
	return known
}

// recipeOf takes an origin as it was typed, which was here, at the top of the repository, or in another of its folders.
func (r *roster) recipeOf(p store.Problem, typed string) store.Recipe {
	if typed == "" && !isBuiltIn(p.Workload) {
		typed = p.Workload + ".star"
	}
	typed = cmp.Or(typed, p.Workload)
	origin := r.originOf(typed)
	if !r.has(origin) && r.has(typed) {
		origin = r.originOf(r.pathOf(typed))
	} else if !r.has(origin) {
		origin = cmp.Or(r.onlyFileEndingIn(typed), origin)
	}
	return store.Recipe{Origin: origin, Set: (&report.Exported{Winner: &report.Winner{Problem: p}}).Set()}
}

// onlyFileEndingIn is empty unless the repository has exactly one.
func (r *roster) onlyFileEndingIn(typed string) string {
	tail := filepath.Clean("/" + typed) // without the steps upwards
	matches := slices.DeleteFunc(slices.Concat(r.added, r.unadded), func(file string) bool { return !strings.HasSuffix("/"+file, tail) })
	if len(matches) != 1 || filepath.IsAbs(typed) {
		return ""
	}
	return r.originOf(r.pathOf(matches[0]))
}

// items lists what the options ask for. A name stands for the problems that are
// known of that workload, unless it comes with settings or there are none.
func (r *roster) items(ctx context.Context) (items []item, err error) {
	selection := report.Selection{Set: r.Settings.Set}
	known := slices.DeleteFunc(r.known(), func(i item) bool { return !selection.Keeps(i.Problem, r.environment) })
	if len(r.Workloads) == 0 {
		return known, r.checkUnnamed(known)
	}
	var fresh []string
	for _, name := range r.Workloads {
		matches := slices.DeleteFunc(slices.Clone(known), func(i item) bool { return !report.Selection{Workloads: []string{name}}.Keeps(i.Problem, r.environment) })
		if r.has(r.originOf(name)) {
			for i := range matches {
				matches[i].recipe.Origin = r.originOf(name)
			}
		}
		// One that no longer loads has to be recorded as that.
		if len(matches) == 0 || len(r.Settings.Set)+len(r.Settings.In) > 0 && r.loads(ctx, name) {
			fresh = append(fresh, name)
		} else {
			items = append(items, matches...)
		}
	}
	loaded, err := r.load(ctx, fresh)
	return append(items, loaded...), err
}

func (r *roster) checkUnnamed(known []item) error {
	switch kind := kindOf(r.environment); {
	case len(r.Settings.In) > 0:
		return errors.New("--in needs the workload that the data is for: name it")
	case len(known) > 0:
		return nil
	case r.config != nil:
		return fmt.Errorf("the config has no such kernel for the %s device: choose its --device, or tune on this one and export again", kind)
	default:
		return fmt.Errorf("no such workload has been tuned or tracked on a %s device: name the workloads, or run `autotune tune` first", kind)
	}
}

func (r *roster) loads(ctx context.Context, name string) bool {
	_, err := tuner.Reopen(ctx, name, tuner.Settings{})
	return err == nil
}

func (r *roster) load(ctx context.Context, names []string) (items []item, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	loaded, err := tuner.Load(ctx, names, r.Settings)
	if err != nil {
		return nil, err
	}
	for _, w := range loaded {
		recipe := store.Recipe{Origin: r.originOf(w.Origin), Set: w.Set(), In: map[string]string{}}
		for _, input := range w.InputNames() {
			if value, given := r.Settings.In[input]; given && isNumber(value) {
				recipe.In[input] = value
			} else if given {
				recipe.In[input] = r.keyOf(value)
			}
		}
		items = append(items, item{w.Problem(), recipe})
	}
	return items, nil
}
