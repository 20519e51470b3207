package tuner

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// largeStudy stores a trial for each of the first tiles, with and without registerize. Small tiles are fastest.
func largeStudy(t *testing.T, stored, all int64) (*script, func() *Problem) {
	d := newScript(t)
	d.seconds = func(s space.Schedule) float64 {
		return 1e-3*float64(s["tile"].Int()) + map[bool]float64{false: 5e-4}[s["registerize"].Bool()]
	}
	problem := func() *Problem { return d.problem("p", tiles(all), registerize) }
	d.tune(Options{Strategy: "exhaustive"}, d.problem("p", tiles(1), registerize))
	for schedule := range d.problem("p", tiles(stored), registerize).Space.All() {
		c, us := lower(d, schedule, nil), 1e6*d.seconds(schedule)
		c.trial.RunID, c.trial.StudyID, c.trial.Status, c.trial.Timing = 1, 1, store.OK, store.Timing{Median: us, Low: us, High: us}
		c.trial.CodeHash, c.trial.Registers = c.trial.SourceHash, new(1000-schedule["tile"].Int())
		c.trial.Deterministic = schedule["tile"].Int()%2 == 1
		must(t, d.db.AddTrial(&c.trial, c.source))
	}
	return d, problem
}

func (d *script) resumed(options Options, p *Problem) *turn {
	r := &run{Options: options, db: d.db, device: d, board: newBoard(d.db, options)}
	r.record.ID = 1
	j, err := newJob(r, p)
	must(d.t, err)
	resumed := &turn{job: j}
	must(d.t, resumed.resume(d.t.Context()))
	return resumed
}

func TestALargeStudyResumesFromADigestAndRepeatsNothing(t *testing.T) {
	const stored, valid = mostReplayed + 50, mostReplayed + 150
	d, problem := largeStudy(t, stored/2, valid/2)
	var timed []string
	total := stored
	for _, strategy := range space.Strategies() {
		total += 5
		o := d.tune(Options{Trials: total, Strategy: strategy}, problem())
		if timed = append(timed, d.timed...); o.Trials != total || o.New != 5 || !o.Winner.Fresh || tileOf(o) != 1 ||
			o.Winner.OverDefault == nil || o.Winner.Registerization == nil {
			t.Errorf("%s: %+v, won by %+v", strategy, o, o.Winner)
		}
	}
	// The turn starts afresh several times.
	defer func(usual int) { mostHeld = usual }(mostHeld)
	mostHeld = 25
	o := d.tune(Options{Strategy: "exhaustive"}, problem())
	timed = append(timed, d.timed...)
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(timed)))); o.Trials != valid || len(timed) != valid-stored || distinct != len(timed) {
		t.Errorf("%d trials, %d timings and %d distinct schedules, want %d more than %d", o.Trials, len(timed), distinct, valid-stored, stored)
	}
}

func TestADigestHasTheCountAndTheLeaderOfAnyQuestion(t *testing.T) {
	d, problem := largeStudy(t, 600, 1100)
	for name, c := range map[string]struct {
		knobs         []string
		deterministic bool
		goal          store.Goal
		count         int
		leader        string
	}{
		"the fastest":   {count: 1200, leader: `{"registerize":true,"tile":1}`},
		"one knob":      {knobs: []string{"registerize=false"}, count: 601, leader: `{"registerize":false,"tile":1}`},
		"slow values":   {knobs: []string{"tile=59,598,650"}, count: 5, leader: `{"registerize":true,"tile":59}`},
		"deterministic": {deterministic: true, count: 600, leader: `{"registerize":true,"tile":1}`},
		"both":          {knobs: []string{"tile=400,501"}, deterministic: true, count: 3, leader: `{"registerize":true,"tile":501}`},
		"a knob, too":   {knobs: []string{"registerize=false"}, deterministic: true, count: 301, leader: `{"registerize":false,"tile":1}`},
		"a limit":       {goal: store.Goal{Limits: []space.Limit{{Metric: store.Registers, Max: 500}}}, count: 1200, leader: `{"registerize":true,"tile":500}`},
	} {
		p := problem()
		must(t, narrow([]*Problem{p}, c.knobs))
		p.Deterministic = c.deterministic
		resumed := d.resumed(Options{Goal: c.goal}, p)
		if read := len(resumed.bySchedule); resumed.count != c.count || resumed.leaders[0].Schedule != c.leader || read > 3*mostContenders {
			t.Errorf("%s: read %d trials, counted %d for %d, and %s leads", name, read, resumed.count, c.count, resumed.leaders[0].Schedule)
		}
	}
}

// upgrade changes the source of the tiles from first to last, and counts what is lowered.
func (d *script) upgrade(p *Problem, first, last int64) *atomic.Int64 {
	lowered := new(atomic.Int64)
	p.Generator, d.source = fmt.Sprint(first, last), func(s space.Schedule) (string, error) {
		lowered.Add(1)
		if tile := s["tile"].Int(); first <= tile && tile <= last {
			return s.String() + ",new=1", nil
		}
		return s.String(), nil
	}
	return lowered
}

func TestAfterAnUpgradeLeadersAreCheckedFirstAndOthersWhenProposed(t *testing.T) {
	d, problem := largeStudy(t, 600, 600)
	p, all := problem(), Options{Trials: 1200, Strategy: "exhaustive"}
	d.tune(all, p)
	lowered := d.upgrade(p, 500, 500)
	for _, most := range []int64{mostContenders, 0} {
		if o := d.tune(all, p); lowered.Swap(0) > most || o.Trials != 1200 || !o.Winner.Fresh {
			t.Errorf("more than %d schedules were lowered, or the result is lost: %+v", most, o)
		}
	}
	all.Trials = 0
	if o := d.tune(all, p); len(d.timed) != 2 || o.Trials != 1200 {
		t.Errorf("a whole search timed %v, and has %d trials", d.timed, o.Trials)
	}
	lowered.Store(0)
	if d.tune(all, p); lowered.Load() > 0 {
		t.Errorf("%d schedules were lowered after all had been checked", lowered.Load())
	}

	d.upgrade(p, 1, 2)
	if o := d.tune(Options{Trials: 100}, p); o.Trials != 1197 || !slices.Equal(d.timed, []string{"registerize=on,tile=1,new=1"}) || !o.Winner.Fresh {
		t.Errorf("the winner's source changed: timed %v; %+v", d.timed, o)
	}
}

func TestAnUpgradeThatChangesMostSourcesRetiresTheUncheckedUntilTheyAreProposed(t *testing.T) {
	d, problem := largeStudy(t, 750, 750)
	p := problem()
	d.upgrade(p, 1, 700)
	if o := d.tune(Options{Trials: 1}, p); o.Trials != 1 || o.New != 1 {
		t.Errorf("trials of other sources still count: %+v", o)
	}
	must(t, narrow([]*Problem{p}, []string{"tile=700,749,750"}))
	if o := d.tune(Options{Strategy: "exhaustive"}, p); len(d.timed) != 2 || o.Trials != 7 {
		t.Errorf("timed %v for %d trials, want only tile 700 timed, and 749 and 750 revived", d.timed, o.Trials)
	}
}
