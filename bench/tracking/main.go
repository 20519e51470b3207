// Tracking shows on real timings how often compare cries wolf and how often it catches 5% more
// work, beside benchstat on the same kernels timed one after the other, and whether history and
// bisect name a planted commit. It works in scratch repositories, and exits with 1 if a target is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/tuner/track"
)

var (
	benchstat   = flag.String("benchstat", "bin/benchstat", "the path of benchstat")
	comparisons = flag.Int("comparisons", 100, "comparisons of equally fast kernels, and as many with a slow-down")
	commits     = flag.Int("commits", 30, "commits in the repository for history and bisect")
	threads     = flag.Int("threads", 1, "threads of the generated kernels")
	verbose     = flag.Bool("v", false, "print each comparison")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	started := time.Now()
	err := run(ctx)
	stop()
	fmt.Printf("\nThat took %s.\n", time.Since(started).Round(time.Second))
	if err != nil {
		fmt.Fprintln(os.Stderr, "tracking:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	if *comparisons < 1 || *commits < 3 {
		return errors.New("give at least 1 comparison and 3 commits")
	}
	if *benchstat, err = filepath.Abs(*benchstat); err != nil {
		return err
	}
	met := true
	for _, show := range []func(context.Context, *repository) (bool, error){showAlarms, showCulprit} {
		r, err := newRepository(ctx)
		if err != nil {
			return err
		}
		ok, err := show(ctx, r)
		if err := errors.Join(err, os.RemoveAll(r.folder)); err != nil {
			return err
		}
		met = met && ok
	}
	if !met {
		return errors.New("a target was missed")
	}
	return nil
}

func options(workloads ...string) track.Options {
	return track.Options{
		Database: "results/autotune.db", Device: measure.Options{Device: "cpu", Threads: *threads},
		Workloads: workloads, Threshold: change.DefaultThreshold,
	}
}

func verdict(met bool, target string) bool {
	fmt.Printf("%s: %s\n", map[bool]string{true: "met", false: "MISSED"}[met], target)
	return met
}
