package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report"
)

func addConfig(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "config", "", "take schedules from an export: its folder or its schedules.json `FILE`")
}

// readConfig gives nil without --config.
func readConfig(cmd *cobra.Command, path string) (*report.Config, error) {
	switch flags := cmd.Flags(); {
	case !flags.Changed("config"):
		return nil, nil
	case flags.Changed("schedule"):
		return nil, errors.New("--config and --schedule both choose the schedule: leave one out")
	}
	return report.ReadConfig(path)
}
