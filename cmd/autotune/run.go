package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/tuner"
)

func runCommand(c *common) *cobra.Command {
	var (
		options tuner.RunOptions
		config  string
	)
	out := pairs{example: "y=y.npy"}
	cmd := &cobra.Command{
		Use:   "run WORKLOAD --in x=x.npy --out y=y.npy",
		Short: "Run the best known schedule, or else the default, on your data",
		Long: `Run the best known schedule, or else the default, on your data. Sizes follow from the
shapes of the files. A scalar keeps its default unless --set or --in gives it a number.`,
		Example: `  autotune run softmax --in x=x.npy --out y=y.npy
  autotune run my_kernel.star --in x=x.npy,w=w.npy --set scale=0.5 --out y=y.npy
  autotune run softmax --config kernels/schedules.json --in x=x.npy --out y=y.npy`,
		Args:              oneWorkload,
		ValidArgsFunction: completeWorkloads,
		RunE: func(cmd *cobra.Command, args []string) error {
			loaded, err := c.load(cmd.Context(), args)
			if err != nil {
				return err
			}
			if options.Config, err = readConfig(cmd, config); err != nil {
				return err
			}
			if c.device == "auto" && options.Config != nil && !options.Config.HasCUDA(loaded[0].Graph.Name()) {
				c.device = "cpu"
			}
			device, err := measure.Open(cmd.Context(), c.deviceOptions())
			if err != nil {
				return err
			}
			defer device.Close()
			options.Database, options.Deterministic, options.Out = c.db, c.deterministic, out.values
			ran, err := tuner.Run(cmd.Context(), device, loaded[0], options)
			if err != nil {
				return err
			}
			if ran.Note != "" {
				note(ran.Note)
			}
			if c.json {
				return printJSON(ran)
			}
			fmt.Printf("Ran %s %s on %s with the %s schedule: %s\n", ran.Workload, ran.Settings(), ran.Device, ran.Choice, ran.Schedule)
			for _, name := range slices.Sorted(maps.Keys(ran.Outputs)) {
				fmt.Println("Wrote", ran.Outputs[name])
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.Var(&c.in, "in", "an input, as in x=x.npy")
	flags.Var(&out, "out", "an output, as in y=y.npy")
	flags.StringVar(&options.Schedule, "schedule", "", "run this schedule instead, as in `KNOB=V,...`")
	addConfig(cmd, &config)
	flags.Int64Var(&options.Seed, "seed", 0, "seed `N` of the workload's random numbers")
	c.addDeterministic(cmd)
	return cmd
}
