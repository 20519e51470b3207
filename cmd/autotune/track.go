package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/report/change/render"
	"github.com/autotune/autotune/tuner"
	"github.com/autotune/autotune/tuner/track"
)

func trackCommand(c *common) *cobra.Command {
	var (
		pinning track.Pinning
		config  string
	)
	cmd := &cobra.Command{
		Use:   "track [WORKLOAD...]",
		Short: "Record each workload's pinned schedule at the current commit",
		Long: `Lower, check and time the pinned schedule of the named workloads, or of all that were tuned
or tracked, and record it with the commit. Where nothing is pinned, the current best is.
The exit status is 1 if a workload has vanished or fails. Slow-downs are shown, and
compare turns them into an exit status.`,
		Example: `  autotune track
  autotune track kernels/rms.star --name before
  autotune track --config kernels/schedules.json --format bench > new.txt
  autotune track matmul --retune --trials 100`,
		ValidArgsFunction: completeWorkloads,
	}
	f, flags := newTrackingFlags(c, cmd), cmd.Flags()
	flags.StringVar(&pinning.Name, "name", "", "a name for the run, which compare takes (default its start time)")
	flags.BoolVar(&pinning.Repin, "repin", false, "pin the best schedule that is known now")
	flags.BoolVar(&pinning.Retune, "retune", false, "also search again, to tell a slower schedule from a slower best")
	flags.Var((*count)(&pinning.Trials), "trials", fmt.Sprintf("total trials for each problem with --retune (default %d)", tuner.DefaultTrials))
	flags.Var((*count)(&pinning.Samples), "samples", "samples to store of each kernel (default as for a finalist of tune)")
	flags.Var(&c.in, "in", "real data for an input, as in x=x.npy")
	addConfig(cmd, &config)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, format, err := f.read(args)
		switch {
		case err != nil:
			return err
		case pinning.Trials > 0 && !pinning.Retune:
			return errors.New("--trials is for a new search: add --retune")
		case pinning.Repin && config != "":
			return errors.New("--repin and --config both choose the schedules: leave one out")
		}
		if pinning.Config, err = readConfig(cmd, config); err != nil {
			return err
		}
		comparison, err := track.Track(cmd.Context(), options, pinning)
		if err == nil {
			err = render.Comparison(os.Stdout, format, comparison)
		}
		if err != nil {
			return err
		}
		if lost := comparison.Count(func(v change.Verdict) bool { return v == change.Failing || v == change.Vanished }); lost > 0 {
			return failure{fmt.Errorf("%d of the workloads failed or vanished: correct them or, for a schedule that no longer fits, run `autotune tune` and `autotune track --repin`", lost)}
		}
		return nil
	}
	return cmd
}
