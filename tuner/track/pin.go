package track

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// pin is a schedule, and where it came from if that is news. Without a schedule the default is taken.
type pin struct {
	schedule space.Schedule
	news     string
}

// pinOf takes the config's schedule, else this device's pin, else its best, else the pin of a similar device.
func (r *roster) pinOf(p store.Problem) (pin, error) {
	if e := r.configured(p); e != nil {
		if e.Device != r.environment.Device {
			return pin{e.Schedule, "the config's schedule was tuned for " + cmp.Or(e.Device, e.Target)}, nil
		}
		return pin{schedule: e.Schedule}, nil
	}
	subject := change.SubjectOf(p, r.environment)
	if s := r.lastPin(func(s *store.Snapshot) bool { return change.SubjectOf(s.Problem, s.Environment) == subject }); s != nil && !r.repin {
		return decodePin(s.Schedule, "")
	}
	if study, best, err := r.best(p); best != nil || err != nil {
		if err != nil {
			return pin{}, err
		}
		return decodePin(best.Trial.Schedule, "pinned the best schedule that was tuned on "+study.DeviceName())
	}
	if s := r.lastPin(func(s *store.Snapshot) bool {
		return nameOf(s.Problem) == subject.Problem && s.Target == r.environment.Target
	}); s != nil {
		return decodePin(s.Schedule, "nothing was tuned on this device, so the schedule is that of "+s.DeviceName())
	}
	return pin{}, nil
}

func decodePin(schedule, news string) (pin, error) {
	p := pin{news: news}
	return p, json.Unmarshal([]byte(schedule), &p.schedule)
}

func (r *roster) lastPin(matches func(*store.Snapshot) bool) *store.Snapshot {
	for _, s := range slices.Backward(r.snapshots) {
		if s.Choice == store.Pinned && matches(s) {
			return s
		}
	}
	return nil
}

// unlikeness is 0 for this device as it is used now.
func (r *roster) unlikeness(e store.Environment) (score int) {
	here := r.environment
	for _, differs := range []bool{e.Target != here.Target, e.Device != here.Device, e.Threads != here.Threads, e.Cache != here.Cache} {
		if score *= 2; differs {
			score++
		}
	}
	return score
}

func (r *roster) configured(p store.Problem) (chosen *report.Exported) {
	if r.config == nil {
		return nil
	}
	for i, e := range r.config.Kernels {
		if strings.EqualFold(nameOf(e.Problem), nameOf(p)) && kindOf(e.Environment) == kindOf(r.environment) &&
			(chosen == nil || r.unlikeness(e.Environment) < r.unlikeness(chosen.Environment)) {
			chosen = &r.config.Kernels[i]
		}
	}
	return chosen
}

// best is the winner of the problem's last study on this device, if possible with as many threads.
func (r *roster) best(p store.Problem) (store.Study, *store.Result, error) {
	studies := slices.DeleteFunc(slices.Clone(r.studies), func(s store.Study) bool {
		return s.Workload != p.Workload || nameOf(s.Problem) != nameOf(p) || s.Device != r.environment.Device
	})
	slices.SortStableFunc(studies, func(a, b store.Study) int { return r.unlikeness(a.Environment) - r.unlikeness(b.Environment) })
	for _, study := range studies {
		if standing, err := r.db.Standing(study, false); err != nil || standing.Winner != nil {
			return study, standing.Winner, err
		}
	}
	return store.Study{}, nil, nil
}
