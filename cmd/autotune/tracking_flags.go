package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/report/change/render"
	"github.com/autotune/autotune/tuner"
	"github.com/autotune/autotune/tuner/track"
)

// trackingFlags are those of track, compare, history and bisect.
type trackingFlags struct {
	*common
	cmd        *cobra.Command
	formatName string
	options    track.Options
}

func newTrackingFlags(c *common, cmd *cobra.Command) *trackingFlags {
	f := &trackingFlags{common: c, cmd: cmd, options: track.Options{Threshold: change.DefaultThreshold}}
	flags := cmd.Flags()
	flags.StringVar(&f.formatName, "format", "text", "the `FORMAT`: text, json, markdown, or bench for benchstat")
	flags.Var((*threshold)(&f.options.Threshold), "threshold", "the least slow-down that counts: 5%, 5 and 0.05 are the same")
	flags.Var((*duration)(&f.options.Budget), "budget", fmt.Sprintf("the longest that two kernels are timed against each other (default about %s, and more in bisect)", track.DefaultBudget))
	flags.StringVar(&c.cache, "cache", "", "a cold or a warm cache (default cold on CUDA, warm on the CPU)")
	_ = cmd.RegisterFlagCompletionFunc("format", oneOf("text", "json", "markdown", "bench")) // the flag is there
	return f
}

func (f *trackingFlags) addStored() {
	f.cmd.Flags().BoolVar(&f.options.Stored, "stored", false, "time nothing, and go by the stored samples")
}

func (f *trackingFlags) read(workloads []string) (track.Options, render.Format, error) {
	options := f.options
	options.Database, options.Device, options.Workloads, options.Command = f.db, f.deviceOptions(), workloads, commandLine()
	options.LookAbove = !f.cmd.Flags().Changed("db")
	options.Settings = tuner.Settings{Set: f.set.values, In: f.in.values}
	format, err := render.ParseFormat(f.formatName)
	if err != nil || !f.json {
		return options, format, err
	}
	if format != render.Text && format != render.JSON {
		err = fmt.Errorf("--json and --format %s ask for two formats: leave one out", format)
	}
	return options, render.JSON, err
}

// twoRevisions checks the arguments of compare and bisect.
func twoRevisions(cmd *cobra.Command, args []string) error {
	if len(args) >= 2 {
		return nil
	}
	return fmt.Errorf("%s takes two revisions or run names, the older first, as in `%s main HEAD`", cmd.Name(), cmd.CommandPath())
}

// threshold is a flag that holds a fraction.
type threshold float64

func (t *threshold) String() string { return fmt.Sprintf("%g%%", 100*float64(*t)) }
func (t *threshold) Type() string   { return "PERCENT" }

func (t *threshold) Set(text string) error {
	fraction, err := change.ParseThreshold(text)
	*t = threshold(fraction)
	return err
}
