package main

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

type spaceDescription struct {
	store.Problem
	Target  string         `json:"target"`
	Knobs   []space.Knob   `json:"knobs"`
	Default space.Schedule `json:"default"`
	Valid   *big.Int       `json:"valid"`
	Exact   bool           `json:"exact"`
}

func spaceCommand(c *common) *cobra.Command {
	var knobs []string
	cmd := &cobra.Command{
		Use:   "space WORKLOAD",
		Short: "Show a workload's knobs, and count its valid schedules",
		Example: `  autotune space matmul
  autotune space softmax --target cuda:sm_90 --json`,
		Args:              oneWorkload,
		ValidArgsFunction: completeWorkloads,
		RunE: func(cmd *cobra.Command, args []string) error {
			w, target, err := c.loadForTarget(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			problems, err := tuner.NewProblems([]*tuner.Workload{w}, target, tuner.Limits{Knobs: knobs, Deterministic: c.deterministic})
			if err != nil {
				return err
			}
			p := problems[0]
			d := spaceDescription{Problem: p.Problem, Target: target.String(), Knobs: p.Space.Knobs(), Default: p.Default}
			d.Valid, d.Exact = p.Space.Count()
			if c.json {
				return printJSON(d)
			}
			printSpace(d)
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&knobs, "knob", nil, "narrow or pin a knob, as in `NAME=V1,V2`; repeat it for others")
	c.addTarget(cmd)
	c.addDeterministic(cmd)
	return cmd
}

func printSpace(d spaceDescription) {
	var rows [][]string
	for _, knob := range d.Knobs {
		values := strings.Trim(fmt.Sprint(knob.Values), "[]")
		rows = append(rows, []string{knob.Name, d.Default[knob.Name].String(), values, knob.Help})
	}
	printTable([]string{"knob", "default", "values", "meaning"}, rows)
	about := "About "
	if d.Exact {
		about = ""
	}
	fmt.Printf("\n%s%s valid schedules of %s on %s\n", about, d.Valid, strings.TrimSpace(d.Workload+" "+d.Settings()), d.Target)
}
