package tuner

import (
	"slices"
	"testing"

	"github.com/autotune/autotune/space"
)

// advising is a script with one alternative to its default.
type advising struct {
	*script
	alternative space.Schedule
}

func (a advising) Alternatives() []space.Schedule { return []space.Schedule{a.alternative} }

// withNeedle gives a problem in which nothing but advice leads to the one fast tile.
func withNeedle(t *testing.T) (d *script, p *Problem, needle space.Schedule) {
	d, needle = newScript(t), space.Schedule{"tile": space.Int(777), "registerize": space.Bool(true)}
	d.seconds = func(s space.Schedule) float64 {
		if s["tile"] == needle["tile"] {
			return 1e-3
		}
		return 2e-3
	}
	p = d.problem("p", tiles(1000), registerize)
	p.Candidates = advising{d, needle}
	return d, p, needle
}

func TestASearchThatLearnsTriesTheAlternativeSecondAndOnce(t *testing.T) {
	for strategy, want := range map[string]bool{"model": true, "anneal": true, "genetic": true, "random": false, "exhaustive": false} {
		d, p, needle := withNeedle(t)
		o := d.tune(Options{Trials: 6, Strategy: strategy}, p)
		if got := slices.Index(d.timed, needle.String()) == 1 && tileOf(o) == 777; got != want || o.Trials != 6 {
			t.Errorf("%s timed %v, and tile %d won", strategy, d.timed, tileOf(o))
		}
		if o = d.tune(Options{Trials: 10, Strategy: strategy}, p); slices.Contains(d.timed, needle.String()) || o.Trials != 10 {
			t.Errorf("%s went on with %v, to %d trials", strategy, d.timed, o.Trials)
		}
	}
}

func TestTheAlternativeKeepsToTheKnobsAndTrialsAskedFor(t *testing.T) {
	d, p, needle := withNeedle(t)
	if o := d.tune(Options{Trials: 2}, p); o.Trials != 2 || slices.Contains(d.timed, needle.String()) {
		t.Errorf("two trials, of which one is the twin's, were %v", d.timed)
	}
	d, p, needle = withNeedle(t)
	must(t, narrow([]*Problem{p}, []string{"tile=1,2,3,4,5"}))
	if d.tune(Options{Trials: 6}, p); slices.Contains(d.timed, needle.String()) {
		t.Errorf("five tiles gave %v", d.timed)
	}
}

func TestTheAlternativeIsTriedWithTheChosenValueOfAnotherKnob(t *testing.T) {
	d, p, _ := withNeedle(t)
	must(t, narrow([]*Problem{p}, []string{"registerize=off"}))
	if o := d.tune(Options{Trials: 6}, p); tileOf(o) != 777 {
		t.Errorf("tile %d won, of %v", tileOf(o), d.timed)
	}
}
