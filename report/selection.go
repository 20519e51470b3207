package report

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/store"
)

// Selection picks stored results. Its zero value picks all of them.
type Selection struct {
	// Workloads holds names, or paths of workload files.
	Workloads []string
	// Set keeps the problems that have at least one of these sizes and types, and contradict none.
	Set           map[string]string
	Kind          string // cpu or cuda
	Threads       int
	Cache         string
	Deterministic bool
	// Objectives and Limits, as store.ParseGoal reads them, replace those of each problem's last run.
	Objectives, Limits []string
	// Notify, if not nil, is told of problems that were left out.
	Notify func(message string)
}

// studies refuses a name that matches nothing, since that is more likely a slip than a question.
func (s Selection) studies(db *store.Store) ([]store.Study, error) {
	goal, err := store.ParseGoal(s.Objectives, s.Limits)
	if err != nil {
		return nil, err
	}
	workloads, settings := map[string]bool{}, map[string]bool{}
	studies, err := db.LatestStudies(func(study store.Study) bool {
		workloads[study.Workload] = true
		for name := range settingsOf(study.Problem) {
			settings[name] = true
		}
		return s.keeps(study)
	})
	if err != nil || len(workloads) == 0 {
		return nil, err
	}
	for _, given := range s.Workloads {
		if !workloads[given] && !workloads[stem(given)] {
			return nil, fmt.Errorf("the database has no results for %q%s", given, choices(stem(given), workloads))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Set)) {
		if !settings[name] {
			return nil, fmt.Errorf("no stored problem has a size or type %q%s", name, choices(name, settings))
		}
	}
	if len(studies) == 0 {
		return nil, errors.New("no stored result matches these flags: `autotune best` lists what there is, and `autotune tune` adds to it")
	}
	for i := range studies {
		if len(s.Objectives) > 0 {
			studies[i].Goal.Objectives = goal.Objectives
		}
		if len(s.Limits) > 0 {
			studies[i].Goal.Limits = goal.Limits
		}
	}
	return studies, nil
}

// Keeps reports whether the selection picks a problem on a device.
func (s Selection) Keeps(p store.Problem, e store.Environment) bool {
	return s.keeps(store.Study{Problem: p, Environment: e})
}

func (s Selection) keeps(study store.Study) bool {
	named := func(given string) bool { return given == study.Workload || stem(given) == study.Workload }
	return (len(s.Workloads) == 0 || slices.ContainsFunc(s.Workloads, named)) &&
		strings.HasPrefix(study.Target, s.Kind) &&
		(s.Threads == 0 || s.Threads == study.Threads) &&
		(s.Cache == "" || s.Cache == study.Cache) &&
		(len(s.Set) == 0 || s.fits(study.Problem))
}

func (s Selection) fits(problem store.Problem) bool {
	matched := false
	for name, value := range settingsOf(problem) {
		if asked, ok := s.Set[name]; ok {
			if !strings.EqualFold(asked, value) {
				return false
			}
			matched = true
		}
	}
	return matched
}

func settingsOf(problem store.Problem) map[string]string {
	settings := map[string]string{}
	maps.Copy(settings, problem.Types)
	for name, size := range problem.Sizes {
		settings[name] = strconv.FormatInt(size, 10)
	}
	return settings
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func choices(word string, known map[string]bool) string {
	names := slices.Sorted(maps.Keys(known))
	return suggest.Hint(word, names) + "; there are: " + strings.Join(names, ", ")
}
