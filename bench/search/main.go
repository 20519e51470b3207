// Command search scores the search strategies on a folder of recorded spaces and prints Markdown tables.
//
//	go run ./bench/search [-strategies model,random] [-seeds 30] [-warm N] FOLDER
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/replay"
)

var (
	strategies = flag.String("strategies", "model,anneal,genetic,random", "the strategies to score")
	seeds      = flag.Int("seeds", 30, "runs of each strategy on each space")
	firstSeed  = flag.Uint64("seed", 0, "the first run's seed")
	batch      = flag.Int("batch", 1, "proposals made before any of their results is known")
	most       = flag.Int("trials", 200, "the largest budget; a half and a quarter of it are scored too")
	warm       = flag.Int("warm", 0, "warm-start from this many results of another space with the same knobs; -1 for all of them")
)

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("give one folder of recorded spaces; -h lists the options")
	}
	recordings, err := readFolder(args[0])
	if err != nil {
		return err
	}
	budgets := []int{max(1, *most/4), max(1, *most/2), *most}
	fmt.Printf("| strategy | space | %d trials | %d | %d |\n|---|---|---|---|---|\n", budgets[0], budgets[1], budgets[2])
	for strategy := range strings.SplitSeq(*strategies, ",") {
		means := make([]float64, len(budgets))
		for i, recording := range recordings {
			options := space.Options{Seed: *firstSeed}
			if options.Priors, err = priors(recordings, i); err != nil {
				return err
			}
			scores, err := recording.Replay(replay.Plan{Strategy: strategy, Options: options, Trials: budgets, Seeds: *seeds, Batch: *batch})
			if err != nil {
				return err
			}
			fmt.Printf("| %s | %s | %.3f | %.3f | %.3f |\n", strategy, recording.Name, scores[0].Mean, scores[1].Mean, scores[2].Mean)
			for j, score := range scores {
				means[j] += score.Mean / float64(len(recordings))
			}
		}
		fmt.Printf("| %s | **mean** | %.3f | %.3f | %.3f |\n", strategy, means[0], means[1], means[2])
	}
	return nil
}

// readFolder passes over files that are not recordings, saying so.
func readFolder(folder string) ([]*replay.Recording, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var recordings []*replay.Recording
	for _, entry := range entries {
		if recording, err := replay.Read(filepath.Join(folder, entry.Name())); err != nil {
			fmt.Fprintln(os.Stderr, "skipped", err)
		} else {
			recordings = append(recordings, recording)
		}
	}
	if len(recordings) == 0 {
		return nil, fmt.Errorf("%s holds no recorded space", folder)
	}
	return recordings, nil
}

// priors returns what an earlier default search would have left in the database, had it run on the
// next recording with the same knobs.
func priors(recordings []*replay.Recording, target int) ([][]space.Result, error) {
	if *warm == 0 {
		return nil, nil
	}
	for _, other := range slices.Concat(recordings[target+1:], recordings[:target]) {
		if !slices.Equal(other.Knobs, recordings[target].Knobs) {
			continue
		}
		if *warm < 0 {
			return [][]space.Result{other.Results}, nil
		}
		results, err := other.Search(replay.Plan{Trials: []int{*warm}})
		return [][]space.Result{results}, err
	}
	return nil, fmt.Errorf("no other recording has the knobs of %s", recordings[target].Name)
}
