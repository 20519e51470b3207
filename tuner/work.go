package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner/plan"
	"github.com/autotune/autotune/workloads"
)

// Work is what a run is to tune. What is broken is set aside, so that it does not stop the rest.
type Work struct {
	Workloads []*Workload
	// Refused has an outcome with an Error for each workload that cannot be tuned.
	Refused []Outcome
	entries map[*Workload]*plan.Entry
	said    map[[3]string]bool
}

// LoadNamed is Load that sets a broken file aside. A wrong name or setting is still an error.
func LoadNamed(ctx context.Context, names []string, settings Settings) (*Work, error) {
	if len(names) == 0 {
		names = workloads.Names()
	}
	entries := make([]plan.Entry, len(names))
	for i, name := range names {
		entries[i].Workload = name
	}
	return loadWork(ctx, entries, settings, func(e plan.Entry) bool {
		_, builtIn := workloads.Source(e.Workload)
		_, missing := os.Stat(e.Workload)
		return !builtIn && missing == nil
	})
}

// LoadPlan loads a plan's entries, and sets aside any that fail. The settings override those of the entries.
func LoadPlan(ctx context.Context, entries []plan.Entry, settings Settings) (*Work, error) {
	return loadWork(ctx, entries, settings, func(plan.Entry) bool { return true })
}

func loadWork(ctx context.Context, entries []plan.Entry, settings Settings, mayFail func(plan.Entry) bool) (*Work, error) {
	set, files, err := settings.read()
	if err != nil {
		return nil, err
	}
	loaded, failures := make([][]*Workload, len(entries)), make([]error, len(entries))
	err = inParallel(ctx, len(entries), func(i int) error {
		if loaded[i], failures[i] = loadEntry(ctx, entries[i], set, files); mayFail(entries[i]) {
			return nil
		}
		return failures[i]
	})
	if err != nil {
		return nil, err
	}
	w := &Work{entries: map[*Workload]*plan.Entry{}, said: map[[3]string]bool{}}
	for i, entry := range entries {
		if failures[i] != nil {
			stem := strings.TrimSuffix(filepath.Base(entry.Workload), filepath.Ext(entry.Workload))
			w.refuse(store.Problem{Workload: stem, Sizes: store.Sizes{}, Types: store.Types{}}, "", failures[i])
			continue
		}
		for _, workload := range loaded[i] {
			workload.Weight = cmp.Or(workload.Weight, 1) * cmp.Or(entry.Weight, 1)
			w.Workloads, w.entries[workload] = append(w.Workloads, workload), &entries[i]
		}
	}
	switch {
	case len(w.Workloads) == 0 && len(w.Refused) > 0:
		return nil, w.Refusals()
	case len(w.Refused) > 0: // a name that the others lack may be meant for one of these
		return w, nil
	}
	return w, settings.checkNames(w.Workloads)
}

func loadEntry(ctx context.Context, entry plan.Entry, set map[string]string, files map[string]*tensor.Tensor) ([]*Workload, error) {
	own := Settings{Set: entry.Set, In: entry.In}
	allSet, allFiles, err := own.read()
	if err != nil {
		return nil, withoutFlag(err)
	}
	maps.Copy(allSet, set)
	maps.Copy(allFiles, files)
	loaded, err := expand(ctx, entry.Workload, allSet, allFiles)
	if err != nil {
		return nil, err
	}
	return loaded, withoutFlag(own.checkNames(loaded))
}

// withoutFlag rewords an error about a flag for the key of a plan that has the same name.
func withoutFlag(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in the plan, %s", strings.TrimPrefix(strings.TrimPrefix(err.Error(), "--set: "), "--"))
}

// refuse says a thing once, though a file fails to load at every size of a sweep.
func (w *Work) refuse(p store.Problem, device string, why error) {
	if key := [...]string{labelOf(p), device, why.Error()}; !w.said[key] {
		w.said[key], w.Refused = true, append(w.Refused, Outcome{Problem: p, Device: device, Error: why.Error()})
	}
}

// Refusals joins the distinct errors of Refused, and is nil if there is none.
func (w *Work) Refusals() error {
	var all []error
	for _, o := range w.Refused {
		if !slices.ContainsFunc(all, func(err error) bool { return err.Error() == o.Error }) {
			all = append(all, errors.New(o.Error))
		}
	}
	return errors.Join(all...)
}

// Keep drops what belongs to other shards. What did not load belongs to the first.
func (w *Work) Keep(s Shard) {
	if w.Workloads = s.Keep(w.Workloads); s.Index > 0 {
		w.Refused = nil
	}
}
