package main

import (
	"context"
	"fmt"
	"math/big"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

type spaceDescription struct {
	store.Problem
	Target  string         `json:"target,omitempty"`
	Knobs   []space.Knob   `json:"knobs"`
	Default space.Schedule `json:"default,omitempty"`
	Valid   *big.Int       `json:"valid"`
	Exact   bool           `json:"exact"`
}

func spaceCommand(c *common) *cobra.Command {
	var knobs []string
	cmd := &cobra.Command{
		Use:   "space WORKLOAD",
		Short: "Show a workload's knobs, and count its valid schedules",
		Example: `  autotune space matmul
  autotune space softmax --target cuda:sm_90 --json
  autotune space kernel-tuner-t1.json`,
		Args:              oneWorkload,
		ValidArgsFunction: completeWorkloads,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, target, err := loadSpace(cmd.Context(), c, args[0], knobs)
			if err != nil {
				return err
			}
			d := spaceDescription{Problem: p.Problem, Target: target, Knobs: p.Space.Knobs(), Default: p.Default}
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

// loadSpace gives no target for a T1 description, whose space is the same on all. Only --set makes it read the kernel.
func loadSpace(ctx context.Context, c *common, name string, knobs []string) (*tuner.Problem, string, error) {
	if strings.EqualFold(filepath.Ext(name), ".json") && len(c.set.values) == 0 {
		p, err := tuner.ReadT1Space(name, knobs)
		return p, "", err
	}
	w, target, err := c.loadForTarget(ctx, name)
	if err != nil {
		return nil, "", err
	}
	problems, err := tuner.NewProblems([]*tuner.Workload{w}, target, tuner.Limits{Knobs: knobs, Deterministic: c.deterministic})
	if err != nil {
		return nil, "", err
	}
	return problems[0], target.String(), nil
}

func printSpace(d spaceDescription) {
	var rows [][]string
	for _, knob := range d.Knobs {
		fallback := "-"
		if value, ok := d.Default[knob.Name]; ok {
			fallback = value.String()
		}
		rows = append(rows, []string{knob.Name, fallback, strings.Trim(fmt.Sprint(knob.Values), "[]"), knob.Help})
	}
	printTable([]string{"knob", "default", "values", "meaning"}, rows)
	about := "About "
	if d.Exact {
		about = ""
	}
	fmt.Printf("\n%s%s valid schedules of %s\n", about, d.Valid, strings.Join(strings.Fields(d.Workload+" "+d.Settings()+" "+d.Target), " "))
}
