package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/report/change/render"
	"github.com/autotune/autotune/tuner/track"
)

func compareCommand(c *common) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare OLD NEW [WORKLOAD...]",
		Short: "Time the kernels of two tracked revisions side by side, and explain regressions",
		Long: `OLD and NEW are git revisions, or names of runs of track. Kernels that differ are rebuilt
from the database and timed in turns on this device, so neither needs its checkout.
The exit status is 1 if a workload is slower, has vanished or fails.`,
		Example: `  autotune compare main HEAD
  autotune compare before after softmax --threshold 5%
  autotune compare origin/main HEAD --format markdown > comment.md`,
		Args: twoRevisions,
	}
	f := newTrackingFlags(c, cmd)
	f.addStored()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, format, err := f.read(args[2:])
		if err != nil {
			return err
		}
		comparison, err := track.Compare(cmd.Context(), options, args[0], args[1])
		if err == nil {
			err = render.Comparison(os.Stdout, format, comparison)
		}
		if err != nil {
			return err
		}
		if regressed := comparison.Count(change.Verdict.Regressed); regressed > 0 {
			return failure{fmt.Errorf("%d of %d workloads regressed", regressed, len(comparison.Rows))}
		}
		if i := slices.IndexFunc(comparison.Rows, func(r *change.Row) bool { return r.Verdict.Refused() }); i >= 0 {
			row := comparison.Rows[i]
			return fmt.Errorf("%s cannot be compared (%s): %s", row.Name(), row.Verdict, row.Note)
		}
		return nil
	}
	return cmd
}
