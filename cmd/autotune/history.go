package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/report/change/render"
	"github.com/autotune/autotune/tuner/track"
)

func historyCommand(c *common) *cobra.Command {
	var tip, out string
	cmd := &cobra.Command{
		Use:   "history [WORKLOAD...]",
		Short: "Plot each tracked workload along the commits, and mark steps and creep",
		Example: `  autotune history --out plots
  autotune history matmul --rev release --format markdown`,
		ValidArgsFunction: completeWorkloads,
	}
	f := newTrackingFlags(c, cmd)
	f.addStored()
	cmd.Flags().StringVar(&tip, "rev", "", "the `REVISION` whose ancestors are shown (default HEAD)")
	cmd.Flags().StringVar(&out, "out", "", "also draw each plot into `DIR`, as SVG, PNG and PDF")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, format, err := f.read(args)
		if err != nil {
			return err
		}
		history, err := track.History(cmd.Context(), options, tip)
		if err == nil {
			err = render.History(os.Stdout, format, history)
		}
		if err != nil || out == "" {
			return err
		}
		paths, err := report.PlotHistories(history.Series, out)
		if err == nil {
			note("Wrote " + strings.Join(paths, ", "))
		}
		return err
	}
	return cmd
}
