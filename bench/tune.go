package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/space"
)

// tuning is what `autotune tune --json` says of one problem. A process of its own
// keeps the benchmark's memory out of the tuner's accounts.
type tuning struct {
	outcome
	accounts
}

type outcome struct {
	Trials       int    `json:"trials"`
	New          int    `json:"new_trials"`
	Failed       int    `json:"failed_trials"`
	FirstFailure string `json:"first_failure,omitempty"`
	Best         struct {
		Schedule space.Schedule `json:"schedule"`
	} `json:"best"`
}

type accounts struct {
	Seconds     float64 `json:"total_s"`
	OwnShare    float64 `json:"own_share"`
	PeakBytes   int64   `json:"peak_memory_bytes"`
	TensorBytes int64   `json:"tensor_bytes"`
}

func (b *bench) tune(ctx context.Context, g *graph.Graph, budget time.Duration, trials int) (*tuning, error) {
	args := []string{"tune", b.source(g.Name()), "--json", "--db", b.db, "--device", b.device}
	if settings := spellSettings(g); settings != "" {
		args = append(args, "--set", settings)
	}
	if !b.onGPU() {
		args = append(args, "--threads", strconv.Itoa(b.machine.Info().Threads))
	}
	if budget > 0 {
		args = append(args, "--budget", budget.String())
	}
	if trials > 0 {
		args = append(args, "--trials", strconv.Itoa(trials))
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, b.autotune, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "AUTOTUNE_LOCK_DIR="+b.folder), &log
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 3*time.Second
	text, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("tuning: %w: %s", cmp.Or(ctx.Err(), err), lastLine(log.String()))
	}
	var summary struct {
		Problems []outcome `json:"problems"`
		Accounts accounts  `json:"accounts"`
	}
	if err := json.Unmarshal(text, &summary); err != nil {
		return nil, fmt.Errorf("reading the tuner's summary: %w", err)
	}
	if len(summary.Problems) != 1 || summary.Problems[0].Best.Schedule == nil {
		return nil, fmt.Errorf("tuning found no winner: %s", lastLine(log.String()))
	}
	return &tuning{summary.Problems[0], summary.Accounts}, nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
