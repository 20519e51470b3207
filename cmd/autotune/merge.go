package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/internal/slurm"
	"github.com/autotune/autotune/store"
)

func mergeCommand(c *common) *cobra.Command {
	var folder string
	cmd := &cobra.Command{
		Use:   "merge DB...",
		Short: "Add the results of other databases to this one",
		Long: `Merge adds everything in the named databases to the one that --db names, and leaves them
as they are. Results of different devices stay apart. Merging a file again adds only what is new.`,
		Example: `  autotune merge laptop.db cluster.db
  autotune merge --db all.db machines/*.db
  autotune merge --slurm results/slurm/20270104-180000-k3fa`,
		RunE: func(_ *cobra.Command, files []string) error {
			var (
				merged     []store.Merged
				unfinished []string
				err        error
			)
			switch {
			case (len(files) == 0) == (folder == ""):
				return errors.New("merge takes either databases, as in `autotune merge other.db`, or --slurm and a folder")
			case folder == "":
				merged, err = store.Merge(c.db, files)
			default:
				merged, unfinished, err = slurm.Folder(folder).Collect(c.db)
			}
			if err == nil || len(merged) > 0 {
				err = errors.Join(err, printMerged(c, merged))
			}
			if err == nil && len(unfinished) > 0 {
				return failure{errors.New(strings.Join(unfinished, "\n"))}
			}
			return err
		},
	}
	cmd.Flags().StringVar(&folder, "slurm", "", "merge what the shards of a `FOLDER` made by tune --slurm have saved so far")
	return cmd
}

func printMerged(c *common, merged []store.Merged) error {
	if c.json {
		return printJSON(append([]store.Merged{}, merged...))
	}
	var rows [][]string
	for _, m := range merged {
		row := []string{m.File}
		for _, n := range []int{m.Runs, m.Studies, m.Trials, m.Snapshots, m.Known} {
			row = append(row, strconv.Itoa(n))
		}
		rows = append(rows, row)
	}
	printTable([]string{"file", "new runs", "new studies", "new trials", "new snapshots", "known trials"}, rows)
	fmt.Printf("\nThe results are in %s.\n", c.db)
	return nil
}
