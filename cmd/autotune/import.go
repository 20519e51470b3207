package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/tuner"
)

func importCommand(c *common) *cobra.Command {
	var options tuner.ImportOptions
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Store other tuners' results: Kernel Tuner caches, T4 or CSV",
		Long: `Import stores all of the files, gzipped or not, or none of them. The results show in best
and report, marked as imported, and warm-start searches with the same knobs. They never stand in
for a measurement. Importing a file again adds only what is new.`,
		Example: `  autotune import cache.json
  autotune import gemm.csv.gz --workload gemm --device-name 'RTX 3090' --set n=4096`,
		RunE: func(_ *cobra.Command, files []string) error {
			if len(files) == 0 {
				return errors.New("import takes one or more files, as in `autotune import cache.json`")
			}
			options.Set, options.Command = c.set.values, commandLine()
			imported, err := tuner.Import(c.db, files, options)
			if err != nil {
				return err
			}
			var rows [][]string
			for _, i := range imported {
				rows = append(rows, []string{i.File, i.Workload, i.Settings(), i.Device, strconv.Itoa(i.Results), strconv.Itoa(i.Failed), strconv.Itoa(i.New)})
				if i.Conflicting > 0 {
					note(fmt.Sprintf("%s: %d results differ from stored ones, which were kept; to have both, import it under another --workload or --device-name",
						i.File, i.Conflicting))
				}
			}
			if c.json {
				return printJSON(imported)
			}
			printTable([]string{"file", "workload", "sizes", "device", "results", "failed", "new"}, rows)
			return nil
		},
	}
	cmd.Flags().StringVar(&options.Workload, "workload", "", "the `NAME` to store them under (default the kernel's, or else the file's)")
	cmd.Flags().StringVar(&options.Device, "device-name", "", "the `NAME` of the device that measured them (default what the file says)")
	return cmd
}
