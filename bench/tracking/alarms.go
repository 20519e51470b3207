package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/report/change/render"
	"github.com/autotune/autotune/tuner/track"
)

// tracked is a commit, and the file in which benchstat finds its times.
type tracked struct {
	commit, file string
	slow         bool
}

// tally counts the comparisons of one kind, and those that each tool calls slower.
type tally struct {
	ours, benchstat, benchstatOverThreshold int
	seconds                                 []float64
	ratios                                  map[string][]float64
}

// showAlarms tracks commits that are fast, fast, slow, slow and so on, and compares each with the one
// before. Benchstat so gets two runs that followed each other, and compare the same two kernels.
func showAlarms(ctx context.Context, r *repository) (bool, error) {
	equal, slowed := &tally{ratios: map[string][]float64{}}, &tally{ratios: map[string][]float64{}}
	steps := 2 * ((*comparisons + len(families) - 1) / len(families))
	fmt.Printf("Tracking %d commits of %d workloads.\n", steps+1, len(families))
	var all []tracked
	for i := range steps + 1 {
		t, err := trackVariant(ctx, r, i)
		if err != nil {
			return false, err
		}
		all = append(all, t)
	}
	fmt.Println("Comparing them.")
	for i := range steps {
		old, next, into := all[i], all[i+1], equal
		if old.slow != next.slow {
			into = slowed
		}
		if old.slow && !next.slow {
			old, next = next, old
		}
		if err := into.compare(ctx, old, next); err != nil {
			return false, err
		}
	}
	return printAlarms(equal, slowed), nil
}

func trackVariant(ctx context.Context, r *repository, variant int) (t tracked, err error) {
	t = tracked{slow: variant%4 >= 2, file: filepath.Join("results", fmt.Sprint(variant, ".txt"))}
	var workloads []string
	if t.commit, workloads, err = r.commit(ctx, families, variant, t.slow); err != nil {
		return t, err
	}
	o := options(workloads...)
	o.Stored = true
	result, err := track.Track(ctx, o, track.Pinning{Samples: 200})
	if err != nil {
		return t, err
	}
	for _, row := range result.Rows {
		if row.Verdict == change.Failing {
			return t, fmt.Errorf("%s: %s", row.Name(), row.Note)
		}
	}
	if variant == 0 {
		fmt.Println("The device is", result.Rows[0].Where())
	}
	var text bytes.Buffer
	if err := render.Comparison(&text, render.Benchmark, result); err != nil {
		return t, err
	}
	return t, os.WriteFile(t.file, text.Bytes(), 0o666)
}

func (t *tally) compare(ctx context.Context, old, next tracked) error {
	deltas, err := runBenchstat(ctx, old.file, next.file)
	if err != nil {
		return err
	}
	for _, f := range families[:min(len(families), *comparisons-len(t.seconds))] {
		start := time.Now()
		result, err := track.Compare(ctx, options(f.name), old.commit, next.commit)
		if err != nil {
			return err
		}
		row, elapsed := result.Rows[0], time.Since(start)
		delta, read := deltas["Kernel/"+f.name]
		if row.Basis != change.Interleaved || !read {
			return fmt.Errorf("%s was not timed by both: %s %s", f.name, row.Verdict, row.Note)
		}
		t.seconds, t.ratios[f.name] = append(t.seconds, elapsed.Seconds()), append(t.ratios[f.name], row.Value)
		t.ours += count(row.Verdict == change.Slower)
		t.benchstat += count(delta > 0)
		t.benchstatOverThreshold += count(delta > 100*change.DefaultThreshold)
		if *verbose {
			fmt.Printf("%-10s more work: %-5t  %s %-10s %3d rounds %4.1f s  benchstat %+.1f%%\n",
				f.name, old.slow != next.slow, row.Ratio, row.Verdict, row.Rounds, elapsed.Seconds(), delta)
		}
	}
	return nil
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// runBenchstat gives each benchmark's change in percent, and 0 where benchstat finds none.
func runBenchstat(ctx context.Context, old, next string) (map[string]float64, error) {
	output, err := exec.CommandContext(ctx, *benchstat, "-format", "csv", old, next).Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", *benchstat, err)
	}
	reader := csv.NewReader(bytes.NewReader(output))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	records, err := reader.ReadAll()
	deltas, column := map[string]float64{}, -1
	for _, record := range records {
		if at := slices.Index(record, "vs base"); at >= 0 {
			column = at
		} else if column >= 0 && column < len(record) {
			if delta, err := strconv.ParseFloat(strings.TrimSuffix(record[column], "%"), 64); err == nil || record[column] == "~" {
				deltas[record[0]] = delta
			}
		}
	}
	return deltas, err
}

func printAlarms(equal, slowed *tally) bool {
	n, w := *comparisons, tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\ncalled slower, of %d\tequally fast\t5%% more work\n", n)
	fmt.Fprintf(w, "autotune compare\t%d\t%d\n", equal.ours, slowed.ours)
	fmt.Fprintf(w, "benchstat\t%d\t%d\n", equal.benchstat, slowed.benchstat)
	fmt.Fprintf(w, "benchstat, over %g%% only\t%d\t%d\n", 100*change.DefaultThreshold, equal.benchstatOverThreshold, slowed.benchstatOverThreshold)
	for _, f := range families {
		fmt.Fprintf(w, "median ratio of %s\t%.3f\t%.3f\n", f.name, measure.Summarize(equal.ratios[f.name]).Median, measure.Summarize(slowed.ratios[f.name]).Median)
	}
	fmt.Fprintf(w, "median seconds\t%.1f\t%.1f\n", measure.Summarize(equal.seconds).Median, measure.Summarize(slowed.seconds).Median)
	fmt.Fprintf(w, "most seconds\t%.1f\t%.1f\n\n", slices.Max(equal.seconds), slices.Max(slowed.seconds))
	_ = w.Flush()
	return !slices.Contains([]bool{
		verdict(100*equal.ours <= n, "at most 1 false alarm in 100"),
		verdict(100*slowed.ours >= 95*n, "a 5% slow-down caught at least 95 times in 100"),
		verdict(slices.Max(slowed.seconds) < 10, "in under 10 s for each workload"),
	}, false)
}
