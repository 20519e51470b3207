package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report/change/render"
	"github.com/autotune/autotune/tuner/track"
)

func historyCommand(c *common) *cobra.Command {
	var tip string
	cmd := &cobra.Command{
		Use:   "history [WORKLOAD...]",
		Short: "Plot each tracked workload along the commits, and mark steps and creep",
		Example: `  autotune history
  autotune history matmul --rev release --format markdown`,
		ValidArgsFunction: completeWorkloads,
	}
	f := newTrackingFlags(c, cmd)
	f.addStored(cmd)
	cmd.Flags().StringVar(&tip, "rev", "", "the `REVISION` whose ancestors are shown (default HEAD)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, format, err := f.read(args)
		if err != nil {
			return err
		}
		history, err := track.History(cmd.Context(), options, tip)
		if err != nil {
			return err
		}
		return render.History(os.Stdout, format, history)
	}
	return cmd
}
