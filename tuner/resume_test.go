package tuner

import (
	"slices"
	"testing"

	"github.com/autotune/autotune/space"
)

func TestALargeStudyResumesFromADigestAndRepeatsNothing(t *testing.T) {
	const stored, valid = mostReplayed + 50, mostReplayed + 150
	d := newScript(t)
	d.seconds = func(s space.Schedule) float64 { return 1e-3 * float64(1+(s["tile"].Int()+5)*37%1000) }
	p := d.problem("p", tiles(valid/2), registerize)
	first := d.tune(Options{Trials: stored, Strategy: "exhaustive"}, p)
	timed, total := slices.Clone(d.timed), stored
	for _, strategy := range space.Strategies() {
		total += 5
		o := d.tune(Options{Trials: total, Strategy: strategy}, p)
		if timed = append(timed, d.timed...); o.Trials != total || o.New != 5 || !o.Winner.Fresh || o.Winner.Median > first.Winner.Median ||
			o.Winner.OverDefault == nil || o.Winner.Registerization == nil {
			t.Errorf("%s: %+v, won by %+v", strategy, o, o.Winner)
		}
	}
	o := d.tune(Options{Strategy: "exhaustive"}, p)
	timed = append(timed, d.timed...)
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(timed)))); o.Trials != valid || len(timed) != valid || distinct != valid {
		t.Errorf("%d trials, %d timings and %d distinct schedules, want %d of each", o.Trials, len(timed), distinct, valid)
	}

	r := &run{db: d.db, device: d, board: newBoard(d.db, Options{})}
	r.record.ID = 1
	j, err := newJob(r, p)
	must(t, err)
	resumed := &turn{job: j}
	must(t, resumed.resume())
	if read := len(resumed.bySchedule); resumed.count != valid || read > 2*mostContenders+twinsRecalled+2*finalSize {
		t.Errorf("read %d trials, and counted %d of %d", read, resumed.count, valid)
	}
}
