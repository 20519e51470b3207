// Package report turns a database into what people read and ship: winners,
// Pareto fronts, plots, an HTML page and exported kernels. Everything here is a
// pure function of the database, so equal databases give equal files.
package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/autotune/autotune/report/internal/units"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// Winner is the best known schedule of one problem on one device.
type Winner struct {
	store.Problem
	store.Environment
	Schedule space.Schedule `json:"schedule"`
	store.Timing
	// Fresh is false if the time is the search's own, as after an interrupted run.
	Fresh bool `json:"fresh"`
	// Disturbed is true if something else used the device meanwhile, so that the time is too high.
	Disturbed bool `json:"disturbed,omitempty"`
	// Imported results are another tuner's, and have no source, rates or default.
	Imported      bool            `json:"imported"`
	Deterministic bool            `json:"deterministic"`
	Resources     store.Resources `json:"resources"`
	EnergyJ       *float64        `json:"energy_j,omitempty"`
	GBPerSecond   float64         `json:"gb_per_s"`
	GFLOPS        float64         `json:"gflop_per_s"`
	// OverDefault is nil if the default schedule has no time.
	OverDefault *Gain `json:"over_default"`
	// Registerization compares on with off in two finalists that differ in nothing
	// else: the winner and its twin, if that was timed. It is nil without such a pair.
	Registerization *Gain `json:"registerization"`
	// Goal says what made it win, if that was not speed alone.
	Goal  string `json:"goal,omitempty"`
	Front *Front `json:"front,omitempty"`

	study store.Study
	trial store.Trial
}

// Gain says how many times faster one schedule is than a baseline.
type Gain struct {
	Speedup    float64 `json:"speedup"`
	BaselineUS float64 `json:"baseline_us"`
	Tie        bool    `json:"tie"`
	SameCode   bool    `json:"same_code"`
	itself     bool
}

func gain(of, over store.Result) *Gain {
	return &Gain{
		Speedup: over.Median / of.Median, BaselineUS: over.Median,
		Tie: of.Ties(over), SameCode: of.Trial.Original() == over.Trial.Original(), itself: of.Trial.ID == over.Trial.ID,
	}
}

func (g *Gain) String() string {
	switch {
	case g == nil:
		return "-"
	case g.itself:
		return "1.00x (default)"
	case g.SameCode:
		return "tie (same code)"
	case g.Tie:
		return fmt.Sprintf("tie (%.2fx)", g.Speedup)
	}
	return fmt.Sprintf("%.2fx", g.Speedup)
}

// Rate is GFLOP/s for a compute-bound problem, and GB/s for any other.
func (w *Winner) Rate() string {
	if w.study.Bytes == 0 && w.study.Flops == 0 {
		return "-"
	}
	if w.study.ComputeBound {
		return units.Significant(w.GFLOPS) + " GFLOP/s"
	}
	return units.Significant(w.GBPerSecond) + " GB/s"
}

// NewWinner describes the winner of a standing, and gives nil if it has none.
func NewWinner(db *store.Store, study store.Study, standing store.Standing, deterministic bool) (*Winner, error) {
	w, err := winnerWithoutFront(study, standing)
	if w != nil && err == nil {
		w.Front, err = frontOf(db, study, deterministic)
	}
	return w, err
}

func winnerWithoutFront(study store.Study, standing store.Standing) (*Winner, error) {
	best := standing.Winner
	if best == nil {
		return nil, nil
	}
	w := &Winner{
		Problem: study.Problem, Environment: study.Environment, Timing: best.Timing, Fresh: best.Fresh, Disturbed: best.Disturbed,
		Deterministic: best.Trial.Deterministic, Resources: best.Trial.Resources,
		GBPerSecond: float64(study.Bytes) / best.Median / 1e3, GFLOPS: float64(study.Flops) / best.Median / 1e3,
		Imported: study.IsImported(), EnergyJ: best.Trial.EnergyJ, study: study, trial: best.Trial,
	}
	var err error
	if w.Schedule, err = ScheduleOf(best.Trial); err != nil {
		return nil, err
	}
	if study.Goal.Restricts() {
		w.Goal = study.Goal.String()
	}
	if standing.Default != nil {
		w.OverDefault = gain(*best, *standing.Default)
	}
	w.Registerization, err = registerization(standing.Finalists)
	return w, err
}

// registerization compares the best placed finalist that has its twin beside it.
func registerization(finalists []store.Result) (*Gain, error) {
	schedules := make([]space.Schedule, len(finalists))
	for i, finalist := range finalists {
		var err error
		if schedules[i], err = ScheduleOf(finalist.Trial); err != nil {
			return nil, err
		}
	}
	for i, schedule := range schedules {
		twin, ok := Twin(schedule)
		j := slices.IndexFunc(schedules, func(other space.Schedule) bool { return ok && maps.Equal(other, twin) })
		switch {
		case j < 0:
		case schedule[registerizeKnob].Bool():
			return gain(finalists[i], finalists[j]), nil
		default:
			return gain(finalists[j], finalists[i]), nil
		}
	}
	return nil, nil
}

const registerizeKnob = "registerize"

// Twin is the schedule with registerization flipped, if it has that knob.
func Twin(schedule space.Schedule) (space.Schedule, bool) {
	value, ok := schedule[registerizeKnob]
	if !ok {
		return nil, false
	}
	twin := maps.Clone(schedule)
	twin[registerizeKnob] = space.Bool(!value.Bool())
	return twin, true
}

// ScheduleOf reads a trial's schedule.
func ScheduleOf(t store.Trial) (space.Schedule, error) {
	var schedule space.Schedule
	if err := json.Unmarshal([]byte(t.Schedule), &schedule); err != nil {
		return nil, fmt.Errorf("trial %d has a damaged schedule: %w", t.ID, err)
	}
	return schedule, nil
}

// Winners gives the winner of each selected problem and device that has one.
func Winners(db *store.Store, selection Selection) ([]*Winner, error) {
	studies, err := selection.studies(db)
	if err != nil {
		return nil, err
	}
	found := make([]*Winner, len(studies))
	var reading errgroup.Group
	reading.SetLimit(runtime.GOMAXPROCS(0))
	for i, study := range studies {
		reading.Go(func() error {
			standing, err := db.Standing(study, selection.Deterministic)
			if err == nil {
				found[i], err = NewWinner(db, study, standing, selection.Deterministic)
			}
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	winners := []*Winner{}
	for i, study := range studies {
		if w := found[i]; w != nil {
			winners = append(winners, w)
		} else if study.Goal.Restricts() && selection.Notify != nil {
			selection.Notify(fmt.Sprintf("%s has no winner: no passing trial is known to meet the goal %q; see --limit and --objective", study.Label(), study.Goal))
		}
	}
	return winners, nil
}
