package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
)

func exportCommand(c *common) *cobra.Command {
	var out, format string
	cmd := &cobra.Command{
		Use:   "export [WORKLOAD...] --out DIR",
		Short: "Write the best schedules as JSON, with their source, or every trial as T4 or CSV",
		Example: `  autotune export --out kernels
  autotune export matmul --deterministic --out kernels
  autotune export matmul --format csv --out trials`,
		ValidArgsFunction: completeWorkloads,
		RunE: func(_ *cobra.Command, args []string) error {
			if out == "" {
				return errors.New("say where the files should go: add --out DIR")
			}
			files, err := query(c, args, func(db *store.Store, s report.Selection) ([]string, error) {
				if format = strings.ToLower(format); format == "kernels" {
					return report.Export(db, s, out)
				}
				return report.ExportTrials(db, s, out, format)
			})
			if err != nil {
				return err
			}
			if c.json {
				return printJSON(map[string][]string{"files": files})
			}
			for _, file := range files {
				fmt.Println("Wrote", file)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the folder `DIR` to write to")
	cmd.Flags().StringVar(&format, "format", "kernels", "kernels for the winners; t4 or csv for every trial")
	c.addSelection(cmd)
	return cmd
}
