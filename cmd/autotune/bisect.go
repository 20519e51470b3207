package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/report/change/render"
	"github.com/autotune/autotune/tuner/track"
)

func bisectCommand(c *common) *cobra.Command {
	var config string
	cmd := &cobra.Command{
		Use:   "bisect GOOD BAD [WORKLOAD...]",
		Short: "Find the commit that made a workload slower, or broke it",
		Long: `Commits are checked out in a scratch worktree, so your own is left alone, and none needs
to have been tracked. In autotune's own repository each commit's compiler is built.`,
		Example: `  autotune bisect v1.4 HEAD
  autotune bisect HEAD~30 HEAD kernels/rms.star --config kernels/schedules.json`,
		Args: twoRevisions,
	}
	f := newTrackingFlags(c, cmd)
	addConfig(cmd, &config)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, format, err := f.read(args[2:])
		if err != nil {
			return err
		}
		bisection, err := track.Bisect(cmd.Context(), options, args[0], args[1], config)
		if err == nil {
			err = render.Bisection(os.Stdout, format, bisection)
		}
		if err == nil && slices.ContainsFunc(bisection.Hunts, func(h *change.Hunt) bool { return h.Culprit == nil }) {
			return failure{errors.New("no single commit was found, as some could not be tested")}
		}
		return err
	}
	return cmd
}
