package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/replay"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

type replayReport struct {
	File           string `json:"file"`
	Configurations int    `json:"configurations"`
	Strategy       string `json:"strategy"`
	replay.Score
	RandomMean float64 `json:"random_mean_score"`
	// WarmStart names the priors, and ColdMean is the strategy's score without them.
	WarmStart []string `json:"warm_start,omitempty"`
	ColdMean  *float64 `json:"cold_mean_score,omitempty"`
}

type replayFlags struct {
	plan                       replay.Plan
	trials                     int
	objectives, limits, priors []string
	noWarmStart                bool
}

func replayCommand(c *common) *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Score a search strategy on a recorded space, with no device",
		Long: `Replay searches a space whose results were recorded earlier: CSV with a column for each knob
and then time_ms, a Kernel Tuner cache or T4 results, gzipped or not. The score is the optimum's
time over the best time found, so 1 is perfect. With several objectives it is the share of the true
Pareto front's hypervolume. Results in the database with the same knobs, other than the file's own,
warm-start the search as they would in tune.`,
		Example: `  autotune replay gemm.csv.gz --trials 100
  autotune replay cache.json --trials 50 --objective time,energy --prior other-gpu.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("replay takes one file, as in `%s gemm.csv --trials 100`", cmd.CommandPath())
			}
			r, err := f.replay(args[0], c.db)
			if err != nil {
				return err
			}
			if c.json {
				return printJSON(r)
			}
			fmt.Printf("%s scores %.3f after %d trials of %d configurations (%d seeds, from %.3f to %.3f); random search scores %.3f\n",
				r.Strategy, r.Mean, min(r.Trials, r.Configurations), r.Configurations, len(r.BySeed), slices.Min(r.BySeed), slices.Max(r.BySeed), r.RandomMean)
			if r.ColdMean != nil {
				fmt.Printf("Without the warm start from %s, it scores %.3f\n", strings.Join(r.WarmStart, "; "), *r.ColdMean)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&f.trials, "trials", 100, "configurations that each search may try")
	flags.IntVar(&f.plan.Seeds, "seeds", 10, "searches to average over")
	flags.Uint64Var(&f.plan.Options.Seed, "seed", 0, "the first search's seed")
	flags.IntVar(&f.plan.Batch, "batch", 1, "proposals made before any of their results is known")
	flags.StringVar(&f.plan.Strategy, "strategy", space.DefaultStrategy, "one of "+strings.Join(space.Strategies(), ", "))
	flags.StringSliceVar(&f.objectives, "objective", nil, "recorded `METRICS` to minimise, as in time,energy (default time)")
	flags.StringSliceVar(&f.limits, "limit", nil, "a `BOUND` on a recorded metric, as in 'energy<=0.3'; time is in seconds")
	flags.StringArrayVar(&f.priors, "prior", nil, "warm-start from the recording of a related problem in `FILE`; may be repeated")
	flags.BoolVar(&f.noWarmStart, "no-warm-start", false, "ignore the database")
	return cmd
}

func (f *replayFlags) replay(path, db string) (r replayReport, err error) {
	recording, err := replay.Read(path)
	if err != nil {
		return r, err
	}
	cold, err := f.completePlan(recording)
	if err != nil {
		return r, err
	}
	priors, err := f.warmStart(recording, db)
	if err != nil {
		return r, err
	}
	warm, random := cold, cold
	warm.Options.Priors, random.Strategy = priors.Results(), "random"
	plans := []replay.Plan{warm, random}
	if len(priors) > 0 {
		plans = append(plans, cold)
	}
	var scores []replay.Score
	for _, plan := range plans {
		score, err := recording.Replay(plan)
		if err != nil {
			return r, err
		}
		scores = append(scores, score...)
	}
	r = replayReport{File: path, Configurations: len(recording.Results), Strategy: f.plan.Strategy, Score: scores[0], RandomMean: scores[1].Mean}
	if len(priors) > 0 {
		r.WarmStart, r.ColdMean = priors.Names(), &scores[2].Mean
	}
	return r, nil
}

// warmStart puts the named files before what the database has. Only the model learns from them.
func (f *replayFlags) warmStart(recording *replay.Recording, path string) (priors tuner.Priors, err error) {
	for _, file := range f.priors {
		prior, err := replay.Read(file)
		if err != nil {
			return nil, err
		}
		priors = append(priors, tuner.Prior{Name: file, Results: prior.Results})
	}
	if f.noWarmStart || !strings.EqualFold(f.plan.Strategy, space.DefaultStrategy) {
		return priors, nil
	}
	db, err := store.OpenReadOnly(path)
	if errors.Is(err, store.ErrEmpty) {
		return priors, nil
	} else if err != nil {
		return nil, err
	}
	defer db.Close()
	stored, err := tuner.PriorsFor(db, recording)
	return append(priors, stored...), err
}

func (f *replayFlags) completePlan(recording *replay.Recording) (replay.Plan, error) {
	plan := f.plan
	plan.Trials = []int{f.trials}
	for _, name := range f.objectives {
		plan.Options.Objectives = append(plan.Options.Objectives, metricIn(recording, name))
	}
	for _, text := range f.limits {
		limit, err := space.ParseLimit(text)
		if err != nil {
			return plan, err
		}
		limit.Metric = metricIn(recording, limit.Metric)
		plan.Options.Limits = append(plan.Options.Limits, limit)
	}
	return plan, nil
}

// metricIn takes tune's short names, such as shared, for a metric that the recording does not have under that name.
func metricIn(recording *replay.Recording, name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	recorded := slices.ContainsFunc(recording.Results, func(r space.Result) bool { return r.Costs([]string{name}) != nil })
	if goal, err := store.ParseGoal([]string{name}, nil); err == nil && !recorded {
		return goal.Lead()
	}
	return name
}
