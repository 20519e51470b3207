package tuner

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/replay"
	"github.com/autotune/autotune/store"
)

const (
	mostPriors = 4
	// priorLeaders is how many of a related study's fastest trials are read, beside as many of the rest.
	priorLeaders = 256
)

// A Prior is what the database knows of a related problem, to start a search from.
type Prior struct {
	Name    string // the problem and device
	Results []space.Result
}

// Priors is a warm start, the most relevant first.
type Priors []Prior

// Names lists the priors' problems.
func (ps Priors) Names() (names []string) {
	for _, p := range ps {
		names = append(names, p.Name)
	}
	return names
}

// Results is the priors as space.Options takes them.
func (ps Priors) Results() (results [][]space.Result) {
	for _, p := range ps {
		results = append(results, p.Results)
	}
	return results
}

// add reads a study, unless there are enough priors already, nothing in it passed, or usable says no.
func (ps *Priors) add(db *store.Store, study store.Study, stale bool, usable func([]space.Result) bool) error {
	if len(*ps) == mostPriors {
		return nil
	}
	trials, err := db.Digest(study.ID, stale, priorLeaders)
	if err != nil || len(trials) == 0 || trials[0].Status != store.OK {
		return err
	}
	prior := Prior{Name: study.Label()}
	if stale {
		prior.Name += ", from earlier sources"
	}
	for _, trial := range trials {
		result, err := report.ResultOf(trial)
		if err != nil {
			return err
		}
		prior.Results = append(prior.Results, result)
	}
	if usable(prior.Results) {
		*ps = append(*ps, prior)
	}
	return nil
}

// priors gives the study's own stale trials, and then the nearest other studies
// of its workload. Imported results go by other names, so their knobs decide.
func (j *job) priors() (priors Priors, err error) {
	if j.NoWarmStart || j.Strategy != space.DefaultStrategy {
		return nil, nil
	}
	studies, err := j.db.Studies()
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Keys(j.problem.Default))
	knobs := knobsHash(names)
	studies = slices.DeleteFunc(studies, func(s store.Study) bool {
		return s.ID == j.study.ID || s.Workload != j.study.Workload && (!s.IsImported() || s.GraphHash != knobs)
	})
	slices.SortStableFunc(studies, func(a, b store.Study) int { return cmp.Compare(distance(j.study, a), distance(j.study, b)) })
	// A study for the other kind of device may share few knobs.
	usable := func(results []space.Result) bool {
		shared := 0
		for name := range results[0].Schedule.SpeltAs(names) {
			if slices.Contains(names, name) {
				shared++
			}
		}
		return 2*shared >= min(len(j.problem.Default), len(results[0].Schedule)) && results[0].Costs(j.Goal.Objectives) != nil
	}
	err = priors.add(j.db, j.study, true, usable)
	for _, study := range studies {
		// It is a last resort in any case.
		if len(priors) > 0 && !study.IsImported() && study.IsCUDA() != j.study.IsCUDA() {
			continue
		}
		err = cmp.Or(err, priors.add(j.db, study, false, usable))
	}
	for _, prior := range priors {
		j.problem.adopt(prior.Results)
	}
	return priors, err
}

// adopt completes the schedules of a related problem for this one, where it can: another size may have other knobs, and other defaults for idle ones.
func (p *Problem) adopt(results []space.Result) {
	generated, ok := p.Candidates.(*compiler.Compiler)
	if !ok {
		return
	}
	for i, result := range results {
		if complete, err := borrow(generated, result.Schedule); err == nil {
			results[i].Schedule = complete
		}
	}
}

// distance guesses how much two studies' best schedules differ. Doubling a size counts 1.
func distance(a, b store.Study) (total float64) {
	for _, name := range slices.Sorted(maps.Keys(a.Sizes)) {
		if other, has := b.Sizes[name]; has {
			total += math.Abs(math.Log2(float64(a.Sizes[name]+1) / float64(other+1)))
		}
	}
	for weight, differs := range []bool{
		1: a.GraphHash != b.GraphHash, 2: a.Cache != b.Cache, 3: a.DeviceLabel() != b.DeviceLabel(), 4: !maps.Equal(a.Types, b.Types),
		100: !b.IsImported() && a.IsCUDA() != b.IsCUDA(),
	} {
		if differs {
			total += float64(weight)
		}
	}
	return total
}

// PriorsFor gives the latest stored results with the knobs of a recording. It leaves
// out the recording's own measurements, which would tell a replay the answer.
func PriorsFor(db *store.Store, recording *replay.Recording) (priors Priors, err error) {
	studies, err := db.Studies()
	if err != nil {
		return nil, err
	}
	times := make(map[string]float64, len(recording.Results))
	for _, result := range recording.Results {
		times[result.Schedule.String()] = result.Metrics[space.Time]
	}
	knobs := knobsHash(recording.Knobs)
	for _, study := range studies {
		// An imported study has no default schedule, and only that fails here.
		if baseline, err := report.ScheduleOf(store.Trial{Schedule: study.DefaultSchedule}); err == nil {
			study.GraphHash = knobsHash(slices.Collect(maps.Keys(baseline)))
		}
		if study.GraphHash == knobs {
			err = cmp.Or(err, priors.add(db, study, false, func(results []space.Result) bool { return !sameTimes(results, recording.Knobs, times) }))
		}
	}
	return priors, err
}

// sameTimes reports whether most schedules that both have took the same time, but for rounding.
func sameTimes(results []space.Result, knobs []string, times map[string]float64) bool {
	const rounding = 1e-3
	shared, same := 0, 0
	for _, result := range results {
		if time := times[result.Schedule.SpeltAs(knobs).String()]; time > 0 && !result.Failed {
			if shared++; math.Abs(result.Metrics[space.Time]-time) <= rounding*time {
				same++
			}
		}
	}
	return 2*same > shared
}

// knobsHash stands for the version of an imported problem.
func knobsHash(names []string) string {
	lower := make([]string, len(names))
	for i, name := range names {
		lower[i] = strings.ToLower(name)
	}
	slices.Sort(lower)
	return hashOf(lower...)
}
