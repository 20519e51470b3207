package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

func exportCommand(c *common) *cobra.Command {
	var out, format, name string
	cmd := &cobra.Command{
		Use:   "export [WORKLOAD...] --out DIR",
		Short: "Write the winners as a config, a C library and PyTorch operators, or every trial as T4 or CSV",
		Long: `Write a folder that needs no autotune to use: the winners' schedules as JSON, their source,
a header with a launcher that picks by size, type and device, and PyTorch operators.
Sizes that were not tuned get a general kernel, which is checked before it is written.`,
		Example: `  autotune export --out kernels
  autotune export matmul --deterministic --out kernels
  autotune export matmul --limit 'registers<=64' --name mine --out kernels
  autotune export matmul --format csv --out trials`,
		ValidArgsFunction: completeWorkloads,
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" {
				return errors.New("say where the files should go: add --out DIR")
			}
			files, err := query(c, args, func(db *store.Store, s report.Selection) ([]string, error) {
				if format = strings.ToLower(format); format == "kernels" {
					options := tuner.ExportOptions{Dir: out, Name: name}
					if c.kind() == "cuda" {
						options.GPU = c.device
					}
					return tuner.Export(cmd.Context(), db, s, options)
				}
				return report.ExportTrials(db, s, out, format)
			})
			if err != nil {
				return err
			}
			if c.json {
				return printJSON(map[string][]string{"files": files})
			}
			printFiles(files, out, format == "kernels")
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the folder `DIR` to write to")
	cmd.Flags().StringVar(&format, "format", "kernels", "kernels for the winners; t4 or csv for every trial")
	cmd.Flags().StringVar(&name, "name", "autotune", "the `PREFIX` of the header, its functions and the Python package")
	c.addSelection(cmd)
	return cmd
}

func printFiles(files []string, dir string, isLibrary bool) {
	for _, file := range files {
		if !strings.HasPrefix(file, filepath.Join(dir, "src")+"/") {
			fmt.Println("Wrote", file)
		}
	}
	if isLibrary {
		fmt.Printf("Wrote the launcher in %s. To build it: %s\n", filepath.Join(dir, "src"), report.ShellCommand("sh", filepath.Join(dir, "build.sh")))
	}
}
