package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/workloads"
)

type listed struct {
	Name        string      `json:"name"`
	Description string      `json:"description,omitempty"`
	Sizes       store.Sizes `json:"sizes"`
	Types       store.Types `json:"types"`
	Inputs      []string    `json:"inputs"`
	Outputs     []string    `json:"outputs"`
}

func listCommand(c *common) *cobra.Command {
	return &cobra.Command{
		Use:   "list [WORKLOAD...]",
		Short: "List the built-in workloads and their sizes",
		Example: `  autotune list
  autotune list my_kernel.star --json`,
		ValidArgsFunction: completeWorkloads,
		RunE: func(cmd *cobra.Command, args []string) error {
			loaded, err := c.load(cmd.Context(), args)
			if err != nil {
				return err
			}
			var entries []listed
			var rows [][]string
			for _, w := range loaded {
				p := w.Problem()
				e := listed{Name: p.Workload, Description: workloads.Description(w.Origin), Sizes: p.Sizes, Types: p.Types, Inputs: w.InputNames(), Outputs: w.OutputNames()}
				entries = append(entries, e)
				rows = append(rows, []string{e.Name, p.Settings(), strings.Join(e.Inputs, ", "), strings.Join(e.Outputs, ", "), e.Description})
			}
			if c.json {
				return printJSON(entries)
			}
			printTable([]string{"workload", "sizes", "inputs", "outputs", "computes"}, rows)
			return nil
		},
	}
}
