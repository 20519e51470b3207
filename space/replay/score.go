package replay

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/autotune/autotune/space"
)

// A Plan says how to replay a recording.
type Plan struct {
	Strategy string
	Options  space.Options // its seed is the first of Seeds consecutive ones
	Trials   []int         // the budgets at which to score each run
	Seeds    int
	Batch    int // proposals per Ask; 0 means 1
}

// A Score is 1 when a search found the best there is. With one objective it is the optimum over the
// best value found. With several it is the share of the true front's hypervolume, each objective
// scaled from its best recorded value (0) to its worst (1), and the reference at 1.1.
type Score struct {
	Trials int       `json:"trials"`
	Mean   float64   `json:"mean_score"`
	BySeed []float64 `json:"scores"`
}

// Replay runs searches against the recording and returns a score for each budget. A failure costs a trial.
func (r *Recording) Replay(plan Plan) ([]Score, error) {
	if len(plan.Trials) == 0 || slices.Min(plan.Trials) < 1 || plan.Seeds < 1 {
		return nil, errors.New("a replay needs at least one trial and one seed")
	}
	judge, err := r.judge(plan.Options)
	if err != nil {
		return nil, err
	}
	s, recorded, err := r.index()
	if err != nil {
		return nil, err
	}
	scores := make([]Score, len(plan.Trials))
	for range plan.Seeds {
		found, err := plan.run(s, recorded)
		if err != nil {
			return nil, err
		}
		for i, trials := range plan.Trials {
			scores[i].add(trials, judge(found[:min(trials, len(found))]))
		}
		plan.Options.Seed++
	}
	return scores, nil
}

// Search returns the results that one search asks for, in order, up to the plan's largest budget.
func (r *Recording) Search(plan Plan) ([]space.Result, error) {
	s, recorded, err := r.index()
	if err != nil {
		return nil, err
	}
	return plan.run(s, recorded)
}

// index returns the recording's space, and its results by schedule.
func (r *Recording) index() (*space.Space, map[string]space.Result, error) {
	schedules, recorded := make([]space.Schedule, len(r.Results)), map[string]space.Result{}
	for i, result := range r.Results {
		schedules[i], recorded[result.Schedule.String()] = result.Schedule, result
	}
	s, err := space.Of(r.Knobs, schedules)
	return s, recorded, err
}

func (s *Score) add(trials int, score float64) {
	s.Trials, s.BySeed = trials, append(s.BySeed, score)
	s.Mean += (score - s.Mean) / float64(len(s.BySeed))
}

func (p Plan) run(s *space.Space, recorded map[string]space.Result) ([]space.Result, error) {
	search, err := space.NewSearch(s, p.Strategy, p.Options)
	if err != nil {
		return nil, err
	}
	var found []space.Result
	budget := slices.Max(append([]int{0}, p.Trials...))
	for {
		batch := search.Ask(min(max(p.Batch, 1), budget-len(found)))
		if len(batch) == 0 {
			return found, nil
		}
		for _, schedule := range batch {
			result := recorded[schedule.String()]
			search.Tell(result)
			found = append(found, result)
		}
	}
}

// judge returns the function that scores what a search found.
func (r *Recording) judge(options space.Options) (func([]space.Result) float64, error) {
	if err := r.checkMetrics(options); err != nil {
		return nil, err
	}
	all := usableCosts(r.Results, options)
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no successful result within the limits, so there is no optimum to find", r.Name)
	}
	best, worst := slices.Clone(all[0]), slices.Clone(all[0])
	for _, costs := range all {
		for i, cost := range costs {
			best[i], worst[i] = min(best[i], cost), max(worst[i], cost)
		}
	}
	if len(best) == 1 && best[0] > 0 {
		return func(found []space.Result) float64 {
			least := math.Inf(1)
			for _, costs := range usableCosts(found, options) {
				least = min(least, costs[0])
			}
			return best[0] / least
		}, nil
	}
	// Scaling an objective scales every volume alike, so only the reference needs placing.
	reference := make([]float64, len(best))
	for i := range reference {
		if reference[i] = worst[i] + (worst[i]-best[i])/10; best[i] == worst[i] {
			reference[i] += 1 + math.Abs(worst[i])
		}
	}
	whole := space.Hypervolume(all, reference)
	return func(found []space.Result) float64 {
		return space.Hypervolume(usableCosts(found, options), reference) / whole
	}, nil
}

func (r *Recording) checkMetrics(options space.Options) error {
	known := map[string]float64{space.Time: 0}
	for _, result := range r.Results {
		maps.Copy(known, result.Metrics)
	}
	wanted := slices.Clone(options.Objectives)
	for _, limit := range options.Limits {
		wanted = append(wanted, limit.Metric)
	}
	for _, name := range wanted {
		if _, recorded := known[name]; !recorded {
			return fmt.Errorf("%s has no metric %q: choose from %s", r.Name, name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return nil
}

func usableCosts(results []space.Result, options space.Options) [][]float64 {
	var all [][]float64
	for _, result := range results {
		if costs := result.Costs(options.Objectives); costs != nil && result.Within(options.Limits) {
			all = append(all, costs)
		}
	}
	return all
}
