package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/tuner"
)

func compileCommand(c *common) *cobra.Command {
	var (
		schedule, config, stage, output string
		symbolic                        bool
	)
	cmd := &cobra.Command{
		Use:   "compile WORKLOAD",
		Short: "Show any stage of compiling one schedule; needs no GPU",
		Example: `  autotune compile softmax --target cpu --emit source
  autotune compile matmul --target cuda:sm_90 --schedule registerize=off --emit resources
  autotune compile softmax --config kernels/schedules.json
  autotune compile saxpy --target cuda:sm_80 --symbolic --emit cubin -o saxpy.cubin`,
		Args:              oneWorkload,
		ValidArgsFunction: completeWorkloads,
		RunE: func(cmd *cobra.Command, args []string) error {
			stage = strings.ToLower(stage)
			if stage == "cubin" && output == "" && !c.json && term.IsTerminal(int(os.Stdout.Fd())) {
				return errors.New("a cubin is not text: add -o FILE, or redirect the output")
			}
			w, target, err := c.loadForTarget(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			options := compiler.Options{Target: target, Symbolic: symbolic, Deterministic: c.deterministic}
			if exported, err := readConfig(cmd, config); err != nil {
				return err
			} else if exported != nil {
				anyTarget := c.target == "" && c.device == "auto"
				configured, err := tuner.Configure(cmd.Context(), exported, w, tuner.ConfigOptions{Options: options, AnyTarget: anyTarget})
				if err != nil {
					return err
				}
				for _, warning := range configured.Warnings {
					note(warning)
				}
				w, options.Target, schedule = configured.Workload, configured.Target, configured.Schedule.String()
			}
			compiled, err := tuner.Compile(cmd.Context(), w, options, schedule, stage)
			if err != nil {
				return err
			}
			if output != "" {
				err = os.WriteFile(output, contentOf(compiled, options.Target), 0o666)
			} else if !c.json {
				_, err = os.Stdout.Write(contentOf(compiled, options.Target))
			}
			if err != nil || !c.json {
				return err
			}
			return printJSON(compiled)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&stage, "emit", "source", "the `STAGE`: "+strings.Join(tuner.Stages(), ", "))
	flags.StringVar(&schedule, "schedule", "", "knob values, as in `KNOB=V,...`; the others keep their defaults")
	addConfig(cmd, &config)
	flags.BoolVar(&symbolic, "symbolic", false, "leave the sizes as arguments, so that one kernel serves many shapes")
	flags.StringVarP(&output, "output", "o", "", "write to `FILE`")
	c.addTarget(cmd)
	c.addDeterministic(cmd)
	return cmd
}

func contentOf(c *tuner.Compiled, target compiler.Target) []byte {
	switch {
	case c.Cubin != nil:
		return c.Cubin
	case c.Resources == nil:
		return []byte(strings.TrimRight(c.Text, "\n") + "\n")
	}
	text := fmt.Appendf(nil, "target          %s\nschedule        %s\n", c.Target, c.Schedule)
	if target.IsCUDA() {
		text = fmt.Appendf(text, "registers       %d\nspills          %d bytes\nstack           %d bytes\nshared memory   %d bytes\n",
			c.Registers, c.SpillBytes, c.StackBytes, c.SharedBytes)
		text = fmt.Appendf(text, "occupancy       %.0f%%\n", 100*c.Occupancy)
	}
	if t := c.Traffic; t != nil {
		text = fmt.Appendf(text, "coalescing      loads %.0f%%, stores %.0f%% (first block, simulated)\nbank conflicts  %d in %d shared requests (first block, simulated)\n",
			100*t.LoadCoalescing, 100*t.StoreCoalescing, t.BankConflicts, t.SharedRequests)
	}
	text = fmt.Appendf(text, "scratch memory  %d bytes\ncode size       %d bytes\n", c.ScratchBytes, c.CodeBytes)
	for i, l := range c.Launches {
		if target.IsCUDA() {
			text = fmt.Appendf(text, "launch          %s: grid %v, block %v, occupancy %.0f%%\n", l.Kernel, l.Grid, l.Block, 100*c.Occupancies[i])
		} else {
			text = fmt.Appendf(text, "launch          %s: %d tasks\n", l.Kernel, l.Grid[0])
		}
	}
	return text
}
