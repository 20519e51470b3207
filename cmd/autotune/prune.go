package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/internal/leftovers"
	"github.com/autotune/autotune/internal/plaintext"
	"github.com/autotune/autotune/store"
)

type pruning struct {
	DryRun bool `json:"dry_run"`
	store.Pruned
	Files []leftovers.Item `json:"files"`
}

func pruneCommand(c *common) *cobra.Command {
	var p pruning
	olderThan := age{text: "30d", span: 30 * 24 * time.Hour}
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Free the space of old samples and cached builds",
		Long: `Prune drops the raw samples of old trials and shrinks the database. It also removes old
cached builds, and the folders of Slurm runs that are merged. Every trial keeps its figures
and its source, so winners, exports, resumed runs and tracking stay as they are.`,
		Example: `  autotune prune --dry-run
  autotune prune --older-than 7d`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			before := time.Now().Add(-olderThan.span)
			if p.Pruned, err = store.Prune(c.db, before, p.DryRun); errors.Is(err, store.ErrEmpty) {
				note("there are no results in " + c.db)
			} else if err != nil {
				return err
			}
			p.Files = leftovers.Find(c.db, before)
			for _, item := range p.Files {
				if p.DryRun {
					break
				}
				if err := os.RemoveAll(item.Path); err != nil {
					return err
				}
			}
			if c.json {
				return printJSON(p)
			}
			p.print(c.db, olderThan)
			return nil
		},
	}
	cmd.Flags().Var(&olderThan, "older-than", "free only what is older than this, as in 12h or 7d; 0 for any age")
	cmd.Flags().BoolVar(&p.DryRun, "dry-run", false, "say what would be freed, and change nothing")
	return cmd
}

func (p pruning) print(db string, olderThan age) {
	verb := "Freed"
	if p.DryRun {
		verb = "Would free"
	}
	for _, item := range p.Files {
		fmt.Printf("%s %s: %s (%s)\n", verb, diskSpace(item.Bytes), item.Path, item.Kind)
	}
	if p.Timings > 0 {
		fmt.Printf("%s %s: the raw samples of %d timings\n", verb, diskSpace(p.SampleBytes), p.Timings)
	}
	if p.BytesAfter < p.BytesBefore {
		fmt.Printf("%s went from %s to %s.\n", db, diskSpace(p.BytesBefore), diskSpace(p.BytesAfter))
	}
	if p.Timings == 0 && len(p.Files) == 0 {
		fmt.Printf("There are no samples or cached builds to free with --older-than %s.\n", olderThan.text)
	}
}

func diskSpace(bytes int64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

// age is a flag for a time that may be 0, or in days or weeks.
type age struct {
	text string
	span time.Duration
}

func (a *age) String() string { return a.text }
func (a *age) Type() string   { return "AGE" }

func (a *age) Set(text string) error {
	span, ok := plaintext.Duration(text)
	if a.text, a.span = text, span; !ok {
		return errors.New("give an age with its unit, as in 12h, 7d or 4w, or 0")
	}
	return nil
}
