package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/replay"
)

type replayReport struct {
	File           string `json:"file"`
	Configurations int    `json:"configurations"`
	Strategy       string `json:"strategy"`
	replay.Score
	RandomMean float64 `json:"random_mean_score"`
}

type replayFlags struct {
	plan                       replay.Plan
	trials                     int
	objectives, limits, priors []string
}

func replayCommand(c *common) *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Score a search strategy on a recorded space, with no device",
		Long: `Replay searches a space whose results were recorded earlier: CSV with a column for each knob
and then time_ms, a Kernel Tuner cache or T4 results, gzipped or not. The score is the optimum's
time over the best time found, so 1 is perfect. With several objectives it is the share of the true
Pareto front's hypervolume.`,
		Example: `  autotune replay gemm.csv.gz --trials 100
  autotune replay cache.json --trials 50 --objective time,energy --prior other-gpu.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("replay takes one file, as in `%s gemm.csv --trials 100`", cmd.CommandPath())
			}
			r, err := f.replay(args[0])
			if err != nil {
				return err
			}
			if c.json {
				return printJSON(r)
			}
			fmt.Printf("%s scores %.3f after %d trials of %d configurations (%d seeds, from %.3f to %.3f); random search scores %.3f\n",
				r.Strategy, r.Mean, min(r.Trials, r.Configurations), r.Configurations, len(r.BySeed), slices.Min(r.BySeed), slices.Max(r.BySeed), r.RandomMean)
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
	return cmd
}

func (f *replayFlags) replay(path string) (r replayReport, err error) {
	recording, err := replay.Read(path)
	if err != nil {
		return r, err
	}
	plan, err := f.completePlan()
	if err != nil {
		return r, err
	}
	scores, err := recording.Replay(plan)
	if err != nil {
		return r, err
	}
	plan.Strategy = "random"
	random, err := recording.Replay(plan)
	if err != nil {
		return r, err
	}
	return replayReport{File: path, Configurations: len(recording.Results), Strategy: f.plan.Strategy, Score: scores[0], RandomMean: random[0].Mean}, nil
}

func (f *replayFlags) completePlan() (replay.Plan, error) {
	plan := f.plan
	plan.Trials = []int{f.trials}
	for _, name := range f.objectives {
		plan.Options.Objectives = append(plan.Options.Objectives, strings.ToLower(strings.TrimSpace(name)))
	}
	for _, text := range f.limits {
		limit, err := space.ParseLimit(text)
		if err != nil {
			return plan, err
		}
		plan.Options.Limits = append(plan.Options.Limits, limit)
	}
	for _, path := range f.priors {
		prior, err := replay.Read(path)
		if err != nil {
			return plan, err
		}
		plan.Options.Priors = append(plan.Options.Priors, prior.Results)
	}
	return plan, nil
}
