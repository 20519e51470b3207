package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

func tuneCommand(c *common) *cobra.Command {
	var (
		options tuner.Options
		knobs   []string
		shard   shardFlag
		cluster slurmFlags
	)
	cmd := &cobra.Command{
		Use:   "tune [WORKLOAD...]",
		Short: "Search for the fastest schedules, and store every trial",
		Long: `Tune the named workloads, or all built-in ones. Each trial is stored as it ends, and
--trials is the total for each problem, so the same command resumes a run.`,
		Example: `  autotune tune softmax --set rows=512,cols=768 --trials 100
  autotune tune --budget 8h
  autotune tune matmul --objective time,registers --limit 'shared<=48KiB'
  autotune tune my_kernel.star --in x=x.npy
  autotune tune rowsum --strategy exhaustive --knob registerize=on`,
		ValidArgsFunction: completeWorkloads,
		RunE: func(cmd *cobra.Command, args []string) error {
			return tune(cmd, c, args, knobs, shard.Shard, &cluster, options)
		},
	}
	flags := cmd.Flags()
	flags.Var((*count)(&options.Trials), "trials",
		fmt.Sprintf("total trials for each problem (default %d; no limit with --budget or exhaustive)", tuner.DefaultTrials))
	flags.Var((*duration)(&options.Budget), "budget", "time for the whole run, as in 90s or 8h")
	flags.StringVar(&options.Strategy, "strategy", space.DefaultStrategy, "the search: "+strings.Join(space.Strategies(), ", "))
	flags.Int64Var(&options.Seed, "seed", 0, "seed `N` of the search and the test data")
	flags.StringVar(&options.Name, "name", "", "a name for the run (default its start time)")
	flags.StringArrayVar(&knobs, "knob", nil, "narrow or pin a knob, as in `NAME=V1,V2`; repeat it for others")
	flags.StringVar(&c.cache, "cache", "", "time with a cold or a warm cache (default cold on CUDA, warm on the CPU)")
	flags.Var(&c.in, "in", "real data for an input, as in x=x.npy")
	flags.BoolVar(&options.NoWarmStart, "no-warm-start", false, "ignore stored results for other sizes, devices and versions")
	flags.Var(&shard, "shard", "tune only part I, from 0, of N parts of the problems")
	c.goal.add(cmd, "time", "none")
	c.addDeterministic(cmd)
	cluster.add(cmd, c)
	return cmd
}

func tune(cmd *cobra.Command, c *common, names, knobs []string, shard tuner.Shard, cluster *slurmFlags, options tuner.Options) (err error) {
	ctx := cmd.Context()
	options.Goal, err = store.ParseGoal(c.goal.objectives, c.goal.limits)
	if err := cmp.Or(err, options.Validate()); err != nil {
		return err
	}
	loaded, err := c.load(ctx, names)
	if err != nil {
		return err
	}
	if cluster.on {
		return cluster.submit(cmd, c, names, loaded)
	}
	loaded = shard.Keep(loaded)
	device, err := measure.Open(ctx, c.deviceOptions())
	if err != nil {
		return err
	}
	defer device.Close()
	if err := tuner.CheckGoal(options.Goal, tuner.Hardware{Device: device}); err != nil {
		return err
	}
	problems, err := tuner.NewProblems(loaded, device.Info().Target, tuner.Limits{Knobs: knobs, Deterministic: c.deterministic})
	if err != nil {
		return err
	}
	db, err := store.Open(c.db)
	if err != nil {
		return err
	}
	defer db.Close()
	options.Command = commandLine()
	options.Progress, options.Notify = new(progress).show, note
	summary, err := tuner.Tune(ctx, db, tuner.Hardware{Device: device}, problems, options)
	if summary == nil {
		return err
	}
	if c.json {
		err = errors.Join(err, printJSON(summary))
	} else {
		printSummary(summary, c.db)
	}
	if err != nil {
		return err
	}
	return verdictOn(summary, options.Goal)
}

type shardFlag struct{ tuner.Shard }

func (*shardFlag) String() string { return "" }
func (*shardFlag) Type() string   { return "I/N" }

func (s *shardFlag) Set(text string) (err error) {
	s.Shard, err = tuner.ParseShard(text)
	return err
}

func commandLine() string {
	return report.ShellCommand(append([]string{"autotune"}, os.Args[1:]...)...)
}

func printSummary(summary *tuner.Summary, db string) {
	var (
		rows    [][]string
		winners []*report.Winner
		fresh   int
	)
	for _, o := range summary.Outcomes {
		rows = append(rows, slices.Concat([]string{o.Workload, o.Settings(), strconv.Itoa(o.Trials)}, winnerCells(o.Winner)))
		winners, fresh = append(winners, o.Winner), fresh+o.New
	}
	fmt.Printf("\n%s, %s cache\n", summary.Environment.DeviceLabel(), summary.Environment.Cache)
	printTable(slices.Concat([]string{"workload", "sizes", "trials"}, winnerHeader), rows)
	printWinnerNotes(winners)
	for _, o := range summary.Outcomes {
		if o.Empty {
			fmt.Printf("%s: a size is 0, so there is nothing to compute or to time\n", o.Workload)
		}
		if o.Failed > 0 {
			fmt.Printf("%s: %d failed; the first was %s\n", o.Workload, o.Failed, o.FirstFailure)
		}
	}
	elapsed := time.Duration(summary.Accounts.Total * float64(time.Second)).Round(100 * time.Millisecond)
	fmt.Printf("\nNew trials: %d, in %s. The results are in %s.\n", fresh, elapsed, db)
	if summary.Interrupted {
		fmt.Println("The run was interrupted. The same command resumes it.")
	}
}

// verdictOn tells a problem that could not be tuned from one whose schedules all failed.
func verdictOn(summary *tuner.Summary, goal store.Goal) error {
	var refused, failed []error
	for _, o := range summary.Outcomes {
		if o.Error != "" {
			refused = append(refused, fmt.Errorf("%s: %s", o.Workload, o.Error))
		} else if o.Winner == nil && o.Trials > 0 && len(goal.Limits) > 0 {
			failed = append(failed, fmt.Errorf("%s: no schedule passed within %v: raise the limit or --trials", o.Workload, goal.Limits))
		} else if o.Winner == nil && o.Trials > 0 {
			failed = append(failed, fmt.Errorf("%s: no schedule passed; `autotune report` shows why", o.Workload))
		}
	}
	if len(refused) == 0 && len(failed) > 0 {
		return failure{errors.Join(failed...)}
	}
	return errors.Join(append(refused, failed...)...)
}
