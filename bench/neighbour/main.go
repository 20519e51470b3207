// Command neighbour shows whether the tuner picks the right schedule beside a busy process that
// switches on and off. It needs a machine that is otherwise quiet, and ends with status 1 on a miss.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"time"

	"github.com/autotune/autotune/measure"
)

const (
	tolerance = 1.03
	// needed is the share of the runs that must be within the tolerance.
	needed = 0.9
)

func main() {
	if seed, err := strconv.ParseUint(os.Getenv(seedVariable), 10, 64); err == nil {
		beNeighbour(seed)
	}
	runs := flag.Int("runs", 10, "runs beside the neighbour")
	threads := flag.Int("threads", 1, "threads of the kernels; with more, a virtual machine's placement of its cores reorders the schedules")
	verbose := flag.Bool("v", false, "print what the tuner says")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := show(ctx, max(*runs, 1), *threads, *verbose)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "neighbour:", err)
		os.Exit(1)
	}
}

func show(ctx context.Context, runs, threads int, verbose bool) error {
	device, err := measure.Open(ctx, measure.Options{Device: "cpu", Threads: threads, Notify: func(message string) { fmt.Println(message) }})
	if err != nil {
		return err
	}
	defer device.Close()
	s, err := newSubject(ctx, device)
	if err != nil {
		return err
	}
	fmt.Printf("matmul %s on %s, %d threads\n", s.problem.Settings(), device.Info().Name, device.Info().Threads)
	tunings := make([]tuning, runs+1) // the first is the quiet one
	for run := range tunings {
		if tunings[run], err = s.tuneAs(ctx, run); err != nil {
			return err
		}
		t := tunings[run]
		fmt.Printf("%-9s %5.1f s, reports %.1f µs\n", nameOf(run), t.took.Seconds(), t.winner.Median)
		for i := 0; verbose && i < len(t.notices); i++ {
			fmt.Println("  ", t.notices[i])
		}
	}
	seconds, err := s.retimeAll(ctx)
	if err != nil {
		return err
	}
	return judge(tunings, seconds)
}

func nameOf(run int) string {
	if run == 0 {
		return "quiet run"
	}
	return fmt.Sprint("run ", run)
}

func (s *subject) tuneAs(ctx context.Context, run int) (tuning, error) {
	if run == 0 {
		return s.tune(ctx, run)
	}
	stop, err := startNeighbour(ctx, run)
	if err != nil {
		return tuning{}, err
	}
	t, err := s.tune(ctx, run)
	return t, cmp.Or(err, stop())
}

func judge(tunings []tuning, seconds map[string]float64) error {
	best, all := seconds[tunings[0].winner.Schedule.String()], slices.Sorted(maps.Values(seconds))
	near, _ := slices.BinarySearch(all, tolerance*best)
	fmt.Printf("\nTimed again on the quiet machine, the quiet run's winner takes %v. The %d schedules take %.3f to %.2f times that, and %d are within 3%%.\n",
		time.Duration(best*1e9).Round(100*time.Nanosecond), len(all), all[0]/best, all[len(all)-1]/best, near)
	hits, runs := 0, len(tunings)-1
	for run, t := range tunings {
		schedule := t.winner.Schedule
		ratio := seconds[schedule.String()] / best
		fmt.Printf("%-9s %.3f ", nameOf(run), ratio)
		for _, knob := range slices.Sorted(maps.Keys(varied)) {
			fmt.Printf(" %s=%s", knob, schedule[knob])
		}
		if fmt.Println(); run > 0 && ratio > 0 && ratio <= tolerance {
			hits++
		}
	}
	fmt.Printf("\nWithin 3%% in %d runs of %d; the target is 9 of 10.\n", hits, runs)
	switch {
	case 2*near > len(all):
		return errors.New("no verdict: on this machine most schedules would pass")
	case float64(hits) < needed*float64(runs):
		return errors.New("the target is missed")
	}
	fmt.Println("The target is met.")
	return nil
}
