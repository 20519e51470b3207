package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
)

func bestCommand(c *common) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "best [WORKLOAD...]",
		Short: "Show the winner of each stored problem and device",
		Example: `  autotune best
  autotune best matmul --device cuda --json`,
		ValidArgsFunction: completeWorkloads,
		RunE: func(_ *cobra.Command, args []string) error {
			winners, err := query(c, args, report.Winners)
			if errors.Is(err, store.ErrEmpty) && len(args) == 0 {
				note(err.Error())
				winners, err = []*report.Winner{}, nil
			}
			if err != nil {
				return err
			}
			if c.json {
				return printJSON(winners)
			}
			var rows [][]string
			for _, w := range winners {
				rows = append(rows, slices.Concat([]string{w.Workload, w.Settings(), w.DeviceLabel()}, winnerCells(w), []string{w.Schedule.String()}))
			}
			if len(rows) > 0 {
				printTable(slices.Concat([]string{"workload", "sizes", "device"}, winnerHeader, []string{"schedule"}), rows)
			}
			printWinnerNotes(winners)
			return nil
		},
	}
	c.addSelection(cmd)
	return cmd
}
