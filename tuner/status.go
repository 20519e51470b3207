package tuner

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
)

// Killed is the state of a run that is gone, and did not record its end.
const Killed store.RunState = "killed"

// longestSilence is how long a run on another machine counts as alive without a beat.
const longestSilence = 15 * beatInterval

// Status is how a run is going, or how it ended.
type Status struct {
	Run       string         `json:"run"`
	State     store.RunState `json:"state"`
	Error     string         `json:"error,omitempty"`
	Command   string         `json:"command"`
	Host      string         `json:"host"`
	Process   int            `json:"pid,omitempty"`
	StartedAt time.Time      `json:"started_at"`
	// SeenAt is its last sign of life.
	SeenAt      time.Time `json:"seen_at"`
	UsedSeconds float64   `json:"used_s"`
	// BudgetSeconds and LeftSeconds are nil for a run without a budget or an end time.
	BudgetSeconds *float64        `json:"budget_s"`
	LeftSeconds   *float64        `json:"left_s"`
	Devices       []DeviceStatus  `json:"devices"`
	Problems      []ProblemStatus `json:"problems"`
	// AlsoRunning names the other live runs on the database.
	AlsoRunning []string `json:"also_running,omitempty"`
}

// DeviceStatus is what a device is doing.
type DeviceStatus struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	// State is working, waiting or idle, and Activity says at what or for what.
	State    string `json:"state"`
	Activity string `json:"activity,omitempty"`
	// Problem has had the device Since then.
	Problem string    `json:"problem,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

// ProblemStatus is how a problem of a run stands now.
type ProblemStatus struct {
	Outcome
	// State is tuning, queued, done, stopped or error.
	State string `json:"state"`
}

// StatusOf describes the last run with the given name. Without a name, it
// takes the last that is alive, or else the last. It gives nil if there is none.
func StatusOf(db *store.Store, name string) (*Status, error) {
	runs, err := db.RunsOfKind("tune")
	if err != nil || len(runs) == 0 && name == "" {
		return nil, err
	}
	live, err := liveRuns(db, runs)
	if err != nil {
		return nil, err
	}
	candidates := slices.Concat(live, runs)
	i := slices.IndexFunc(candidates, func(r store.Run) bool { return name == "" || r.Name == name })
	if i < 0 {
		var names []string
		for _, r := range runs {
			names = append(names, r.Name)
		}
		return nil, fmt.Errorf("there is no run %q%s: without a name, status shows the last", name, suggest.Hint(name, names))
	}
	status, seen, err := readStatus(db, candidates[i])
	if err != nil {
		return nil, err
	}
	for _, other := range live {
		if other.ID != candidates[i].ID {
			status.AlsoRunning = append(status.AlsoRunning, other.Name)
		}
	}
	return status, status.addProblems(db, candidates[i].ID, seen.Problems)
}

func liveRuns(db *store.Store, runs []store.Run) (live []store.Run, err error) {
	for _, r := range runs {
		if r.State != store.Running {
			continue
		}
		status, _, err := readStatus(db, r)
		if err != nil {
			return nil, err
		}
		if status.State == store.Running {
			live = append(live, r)
		}
	}
	return live, nil
}

// readStatus leaves out the problems. A run that was merged in, or made by an earlier release, has no snapshot.
func readStatus(db *store.Store, r store.Run) (s *Status, seen snapshot, err error) {
	beat, text, err := db.LastBeat(r.ID)
	if err == nil && text != nil {
		err = json.Unmarshal(text, &seen)
	}
	if err != nil {
		return nil, seen, fmt.Errorf("cannot read the progress of run %s: %w", r.Name, err)
	}
	s = &Status{
		Run: r.Name, State: r.State, Error: seen.Error, Command: r.Command, Host: r.Host, Process: seen.Process.ID,
		UsedSeconds: r.UsedSeconds, BudgetSeconds: r.BudgetSeconds, Devices: append([]DeviceStatus{}, seen.Devices...), Problems: []ProblemStatus{},
	}
	s.StartedAt, _ = time.Parse(time.RFC3339, r.StartedAt) // the store wrote it
	s.SeenAt = slices.MaxFunc([]time.Time{beat, s.StartedAt.Add(seconds(r.UsedSeconds))}, time.Time.Compare)
	if alive, known := seen.Process.alive(); r.State == store.Running && !alive && (known || time.Since(s.SeenAt) > longestSilence) {
		s.State = Killed
	}
	if r.BudgetSeconds != nil {
		s.LeftSeconds = new(max(*r.BudgetSeconds-r.UsedSeconds+r.WaitedSeconds, 0))
	}
	if s.State != store.Running {
		for i, d := range s.Devices {
			s.Devices[i] = DeviceStatus{Name: d.Name, Label: d.Label, State: idle}
		}
	} else if s.UsedSeconds = time.Since(s.StartedAt).Seconds(); !seen.EndsAt.IsZero() {
		s.LeftSeconds = new(max(time.Until(seen.EndsAt).Seconds(), 0))
	}
	return s, seen, nil
}

func (s *Status) addProblems(db *store.Store, run int64, listings []listing) error {
	all, err := db.Studies()
	if err != nil {
		return err
	}
	studies, listed := map[int64]store.Study{}, listings != nil
	for _, study := range slices.Backward(all) {
		if studies[study.ID] = study; !listed && study.LastRunID == run {
			listings = append(listings, listing{Problem: study.Problem, Device: study.DeviceLabel(), Study: study.ID})
		}
	}
	for _, l := range listings {
		p := s.problemOf(l)
		if study, hasTrials := studies[l.Study]; hasTrials {
			if err := p.readResults(db, run, study, l.After); err != nil {
				return err
			}
		}
		s.Problems = append(s.Problems, p)
	}
	return nil
}

func (s *Status) problemOf(l listing) ProblemStatus {
	p := ProblemStatus{Outcome: Outcome{Problem: l.Problem, Device: l.Device, Weight: l.Weight, Seconds: l.Seconds, Error: l.Error}}
	at := slices.IndexFunc(s.Devices, func(d DeviceStatus) bool { return d.Name == l.Device && d.Problem == labelOf(l.Problem) })
	switch {
	case at >= 0:
		p.State, p.Seconds = "tuning", p.Seconds+time.Since(s.Devices[at].Since).Seconds()
	case l.Error != "":
		p.State = "error"
	case l.Done || s.State == store.Finished:
		p.State = "done"
	case s.State == store.Running:
		p.State = "queued"
	default:
		p.State = "stopped"
	}
	return p
}

func (o *Outcome) readResults(db *store.Store, run int64, study store.Study, after int64) (err error) {
	if o.Trials, _, err = db.Tally(study.ID); err != nil {
		return err
	}
	if o.New, o.Failed, err = db.Added(run, study.ID, after); err != nil {
		return err
	}
	standing, err := db.Standing(study, false)
	if err == nil {
		o.Winner, err = report.NewWinner(db, study, standing, false)
	}
	return err
}
