package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/tuner"
	"github.com/autotune/autotune/workloads"
)

func fusionsCommand(c *common) *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "fusions MODEL.onnx",
		Short: "List the fusions of an ONNX model and what they leave out, or write them as workload files",
		Long: `List the distinct fusions that tune would cut an ONNX model into, and the operators that are in none.
A model acts as a folder: every command takes one fusion as MODEL.onnx/NAME.`,
		Example: `  autotune fusions model.onnx --set batch=8
  autotune fusions model.onnx --set batch=8 --out fusions`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !workloads.IsModel(args[0]) {
				return errors.New("fusions takes one file whose name ends in .onnx, as in `autotune fusions model.onnx`")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions([]string{"onnx"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, args []string) error {
			model, err := workloads.OpenModel(cmd.Context(), args[0], c.set.values)
			if err != nil {
				return err
			}
			if err := model.CheckSettings(c.set.values); err != nil {
				return fmt.Errorf("--set: %w", err)
			}
			if out != "" {
				if err := model.Write(out); err != nil {
					return err
				}
				note("The workload files are in " + out + ".")
			}
			if c.json {
				return printJSON(model)
			}
			printFusions(model)
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write a workload file for each fusion in this `DIR`")
	return cmd
}

func modelNotes(loaded []*tuner.Workload) (notes []string) {
	for _, w := range loaded {
		notes = append(notes, w.Notes...)
	}
	return notes
}

func noteModels(loaded []*tuner.Workload) {
	for _, line := range modelNotes(loaded) {
		note(line)
	}
}

func printFusions(model *workloads.Model) {
	var rows [][]string
	for _, f := range model.Fusions {
		rows = append(rows, []string{f.Name, strconv.Itoa(f.Count), strings.Join(f.Operators, ", ")})
	}
	printTable([]string{"fusion", "calls", "operators"}, rows)
	fmt.Println("\n" + strings.Join(model.Notes(), "\n"))
}
