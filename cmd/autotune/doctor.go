package main

import (
	"github.com/spf13/cobra"

	"github.com/autotune/autotune/measure"
)

func doctorCommand(c *common) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Show the devices and toolchains, what is missing and how to get it",
		Long: `Show the devices and toolchains, what is missing and how to get it. The exit status is 0
if tune can run on the chosen device.`,
		Example: `  autotune doctor
  autotune doctor --device cuda`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings := measure.Doctor(cmd.Context())
			if !c.json {
				printFindings(findings)
			} else if err := printJSON(findings); err != nil {
				return err
			}
			device, err := measure.Open(cmd.Context(), c.deviceOptions())
			if err != nil {
				return failure{err}
			}
			device.Close()
			return nil
		},
	}
}

func printFindings(findings []measure.Finding) {
	var rows [][]string
	for _, f := range findings {
		state := "missing"
		if f.OK {
			state = "ok"
		}
		if rows = append(rows, []string{f.Subject, state, f.Detail}); f.Fix != "" {
			rows = append(rows, []string{"", "", "fix: " + f.Fix})
		}
	}
	printTable([]string{"what", "state", "detail"}, rows)
}
