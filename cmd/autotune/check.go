package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

type checkResult struct {
	store.Problem
	Target string        `json:"target"`
	Checks []tuner.Tally `json:"checks"`
}

func checkCommand(c *common) *cobra.Command {
	options := tuner.CheckOptions{Samples: 10}
	cmd := &cobra.Command{
		Use:   "check WORKLOAD",
		Short: "Verify sampled schedules against the float64 reference; needs no GPU",
		Long: `Verify the default schedule, those that tune tries next and random others against the float64 reference.

CPU code is built and run. CUDA code is run thread by thread, run as text on the CPU
under sanitizers, compiled by NVRTC, disassembled, and run on the GPU if there is one.
The checks that imitate a GPU use small and awkward values for the sizes that --set leaves open,
and for all of them if those that it gives are too large to imitate.`,
		Example: `  autotune check softmax --target cuda:sm_90 --samples 20
  autotune check my_kernel.star --target cpu --set n=1001 --json`,
		Args:              oneWorkload,
		ValidArgsFunction: completeWorkloads,
		RunE: func(cmd *cobra.Command, args []string) error {
			w, target, err := c.loadForTarget(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			options.Target, options.Deterministic, options.Device = target, c.deterministic, c.deviceOptions()
			options.Finished = func(t tuner.Tally) {
				if t.Passed+t.Failed == 0 {
					note(fmt.Sprintf("%s: skipped, so it verified nothing", t.Name))
				} else {
					note(fmt.Sprintf("%s: %d of %d passed", t.Name, t.Passed, t.Passed+t.Failed+t.Skipped))
				}
			}
			tallies, err := tuner.Check(cmd.Context(), w, options)
			if err != nil {
				return err
			}
			if !c.json {
				printTallies(tallies)
			} else if err := printJSON(checkResult{Problem: w.Problem(), Target: target.String(), Checks: tallies}); err != nil {
				return err
			}
			for _, t := range tallies {
				if t.Failed > 0 {
					return failure{fmt.Errorf("%s: the check %q failed; --set and --schedule repeat one case", args[0], t.Name)}
				}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.Var((*count)(&options.Samples), "samples", "schedules for each check")
	flags.Int64Var(&options.Seed, "seed", 0, "seed `N` of the sample and the test data")
	flags.StringVar(&options.Schedule, "schedule", "", "check only this schedule, as in `KNOB=V,...`")
	flags.BoolVar(&options.ReducedOnly, "quick", false, "leave out the checks at full size")
	flags.BoolVar(&options.Symbolic, "symbolic", false, "check the kernels that take their sizes as arguments")
	c.addTarget(cmd)
	c.addDeterministic(cmd)
	return cmd
}

func printTallies(tallies []tuner.Tally) {
	const mostShown = 3
	var rows [][]string
	for _, t := range tallies {
		sizes := store.Problem{Sizes: t.Sizes}.Settings()
		rows = append(rows, []string{t.Name, sizes, strconv.Itoa(t.Passed), strconv.Itoa(t.Failed), strconv.Itoa(t.Skipped), t.Reason})
	}
	printTable([]string{"check", "sizes", "passed", "failed", "skipped", ""}, rows)
	for i, t := range tallies {
		set := ""
		if len(t.Sizes) > 0 {
			set = "--set " + rows[i][1] + " "
		}
		for _, f := range t.Failures[:min(len(t.Failures), mostShown)] {
			fmt.Printf("\n%s failed with %s--schedule %s\n%s\n", t.Name, set, f.Schedule, f.Message)
		}
	}
}
