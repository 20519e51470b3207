package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

func statusCommand(c *common) *cobra.Command {
	return &cobra.Command{
		Use:   "status [RUN]",
		Short: "Show how a run of tune is going, or how it ended",
		Long:  "Show the named run, or else the one that is running, or else the last. It only reads, and disturbs no run.",
		Example: `  autotune status
  autotune status nightly --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			status, err := query(c, nil, func(db *store.Store, _ report.Selection) (*tuner.Status, error) {
				return tuner.StatusOf(db, strings.Join(args, ""))
			})
			switch {
			case err != nil && (len(args) > 0 || !errors.Is(err, store.ErrEmpty)):
				return err
			case status == nil:
				if note("no run in " + c.db + ": start one with `autotune tune`, or name another file with --db"); c.json {
					return printJSON(map[string]string{"state": "none"})
				}
			case c.json:
				return printJSON(status)
			default:
				printStatus(status)
			}
			return nil
		},
	}
}

func printStatus(s *tuner.Status) {
	const clock = "Mon 2 Jan 15:04:05"
	fmt.Printf("Run %s: %s\n  %s\n  started %s on %s", s.Run, s.State, s.Command, s.StartedAt.Local().Format(clock), s.Host)
	if s.State == store.Running && s.Process != 0 {
		fmt.Printf(" as process %d", s.Process)
	}
	if fmt.Printf("; %s used", span(s.UsedSeconds)); s.LeftSeconds != nil && s.State != store.Finished {
		fmt.Printf(", %s left", span(*s.LeftSeconds))
	}
	if s.State == tuner.Killed || s.State == store.Running && time.Since(s.SeenAt) > time.Minute {
		fmt.Printf("; last seen %s", s.SeenAt.Local().Format(clock))
	}
	fmt.Println()
	for _, d := range s.Devices {
		fmt.Printf("  %s (%s)%s\n", d.Name, d.Label, doing(d, s.State))
	}
	fmt.Println()
	printProblems(s.Problems)
	if s.Error != "" {
		fmt.Println("The run ended because of this:", s.Error)
	}
	if s.State != store.Running && s.State != store.Finished {
		fmt.Println("The same command resumes it.")
	}
	if len(s.AlsoRunning) > 0 {
		fmt.Println("Also running:", strings.Join(s.AlsoRunning, ", "))
	}
}

func doing(d tuner.DeviceStatus, run store.RunState) string {
	switch {
	case run != store.Running:
		return ""
	case d.Activity == "":
		return ": " + d.State
	case d.Problem == "" || d.State == "waiting":
		return ": " + d.State + ": " + d.Activity
	}
	return ": " + d.Problem + ", " + d.Activity
}

func printProblems(problems []tuner.ProblemStatus) {
	var (
		rows    [][]string
		winners []*report.Winner
	)
	for _, p := range problems {
		rows = append(rows, append([]string{
			p.Workload, p.Settings(), p.Device, p.State, span(p.Seconds), strconv.Itoa(p.Trials), strconv.Itoa(p.New), strconv.Itoa(p.Failed),
		}, winnerCells(p.Winner)[:2]...))
		winners = append(winners, p.Winner)
	}
	printTable(append([]string{"workload", "sizes", "device", "state", "spent", "trials", "new", "failed"}, winnerHeader[:2]...), rows)
	printWinnerNotes(winners)
	said := map[string]bool{}
	for _, p := range problems {
		if line := p.Workload + ": " + p.Error; p.Error != "" && !said[line] {
			said[line] = true
			fmt.Println(line)
		}
	}
}
