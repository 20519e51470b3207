package main

import "github.com/spf13/cobra"

// goalFlags are --objective and --limit.
type goalFlags struct{ objectives, limits []string }

func (g *goalFlags) add(cmd *cobra.Command, objectiveDefault, limitDefault string) {
	cmd.Flags().StringSliceVar(&g.objectives, "objective", nil,
		"`METRICS` to minimise, of time, registers, spills, shared, scratch, code_size, compile_time, error and energy; the first picks the winner (default "+objectiveDefault+")")
	cmd.Flags().StringSliceVar(&g.limits, "limit", nil, "a `BOUND` that the winner keeps, as in 'registers<=64', or none (default "+limitDefault+")")
}
