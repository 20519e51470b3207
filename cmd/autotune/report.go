package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
)

func reportCommand(c *common) *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report [WORKLOAD...]",
		Short: "Write a page on the results, with figures and CSV files beside it",
		Example: `  autotune report
  autotune report softmax --out softmax-report`,
		ValidArgsFunction: completeWorkloads,
		RunE: func(_ *cobra.Command, args []string) error {
			if out == "" {
				out = filepath.Join(filepath.Dir(c.db), "report")
			}
			page, err := query(c, args, func(db *store.Store, s report.Selection) (string, error) { return report.Write(db, s, out) })
			if err != nil {
				return err
			}
			if c.json {
				return printJSON(map[string]string{"index": page})
			}
			fmt.Println("Wrote", page)
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the folder `DIR` to write to (default report, beside the database)")
	c.addSelection(cmd)
	return cmd
}
