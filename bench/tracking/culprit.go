package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/report/change/render"
	"github.com/autotune/autotune/tuner/track"
)

// showCulprit plants 5% more work at a random commit. Every other one of the rest changes the kernel too, but not its speed.
func showCulprit(ctx context.Context, r *repository) (bool, error) {
	fmt.Printf("\nTracking %d commits with one planted slow-down.\n\n", *commits)
	planted := 1 + rand.IntN(*commits-1)
	var all []string
	for i := range *commits {
		commit, workloads, err := r.commit(ctx, families[:1], i/2, i >= planted)
		if err == nil {
			_, err = track.Track(ctx, options(workloads...), track.Pinning{})
		}
		if err != nil {
			return false, err
		}
		all = append(all, commit)
	}
	history, err := track.History(ctx, options(), "")
	if err == nil {
		err = render.History(os.Stdout, render.Text, history)
	}
	if err != nil {
		return false, err
	}
	bisection, err := track.Bisect(ctx, options(), all[0], "HEAD", "")
	if err != nil {
		return false, err
	}
	changes, hunt := history.Series[0].Changes, bisection.Hunts[0]
	if hunt.Culprit == nil {
		return false, fmt.Errorf("bisect was left with %d suspects", len(hunt.Suspects))
	}
	fmt.Printf("\nThe slow-down is in %s. Bisect names %s, after trying %d commits.\n", change.Short(all[planted]), hunt.Culprit.Label(), len(hunt.Probes))
	named := verdict(len(changes) == 1 && changes[0].Kind == change.Step && changes[0].Commit == all[planted], "history names that commit, and no other")
	return verdict(hunt.Culprit.Commit == all[planted], "bisect names that commit") && named, nil
}
