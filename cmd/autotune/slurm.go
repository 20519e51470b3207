package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/autotune/autotune/internal/slurm"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/tuner"
)

// defaultShards keeps a large plan from flooding the queue.
const defaultShards = 16

// slurmFlags are the flags of tune that send it to a cluster.
type slurmFlags struct {
	own        *pflag.FlagSet
	on         bool
	shards     count
	request    slurm.Request
	checkpoint string
}

// add needs the command's RunE to be set.
func (s *slurmFlags) add(cmd *cobra.Command, c *common) {
	s.own = pflag.NewFlagSet("slurm", pflag.ContinueOnError)
	s.own.BoolVar(&s.on, "slurm", false, "submit the run to Slurm, as a job array and a job that merges its results")
	s.own.Var(&s.shards, "shards", fmt.Sprintf("with --slurm, the tasks in the array (default one for each problem, up to %d)", defaultShards))
	s.own.StringVar(&s.request.Partition, "partition", "", "with --slurm, the partition's `NAME`")
	s.own.StringVar(&s.request.GPUs, "gpus", "", "with --slurm, the GPUs for each task: `N` or TYPE:N")
	s.own.StringVar(&s.request.Time, "time", "", "with --slurm, each task's time `LIMIT`, as in 8:00:00 or 8h")
	s.own.StringArrayVar(&s.request.Options, "sbatch", nil, "with --slurm, one more `OPTION` for sbatch, as in --sbatch=--mem=16G; repeat it for others")
	s.own.StringArrayVar(&s.request.MergeOptions, "merge-sbatch", nil, "like --sbatch, an `OPTION` for the merge job alone")
	cmd.Flags().AddFlagSet(s.own)
	cmd.Flags().StringVar(&s.checkpoint, "checkpoint", "", "work on a local copy of --db, and keep saving it to `FILE`, as Slurm's tasks do")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.check(cmd); err != nil {
			return err
		}
		if s.checkpoint == "" {
			return run(cmd, args)
		}
		return s.checkpointed(cmd, c, func() error { return run(cmd, args) })
	}
}

func (s *slurmFlags) check(cmd *cobra.Command) (err error) {
	s.own.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !s.on && flag.Name != "slurm" {
			err = fmt.Errorf("--%s is for a run on Slurm: add --slurm, or leave it out", flag.Name)
		}
	})
	if s.on && (cmd.Flags().Changed("shard") || s.checkpoint != "") {
		return errors.New("--slurm sets --shard and --checkpoint for each task: leave them out, and give the number of tasks with --shards")
	}
	for _, option := range slices.Concat(s.request.Options, s.request.MergeOptions) {
		if !strings.HasPrefix(option, "-") {
			return fmt.Errorf("%q is not an option of sbatch: join each option to its value, as in --sbatch=--mem=16G", option)
		}
	}
	return err
}

// checkpointed takes over the signals, since main would leave before a large database is saved.
func (s *slurmFlags) checkpointed(cmd *cobra.Command, c *common, tune func() error) error {
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cmd.SetContext(ctx)
	err := slurm.Checkpoint{Start: c.db, File: s.checkpoint, Notify: note}.Run(ctx, func(local string) error {
		note(fmt.Sprintf("working in %s, which is saved to %s", local, s.checkpoint))
		c.db = local
		return tune()
	})
	if ctx.Err() != nil && (err == nil || errors.Is(err, context.Canceled)) {
		return fmt.Errorf("interrupted; the same command goes on from %s", s.checkpoint)
	}
	return err
}

func (t *tuning) submit(cmd *cobra.Command, names []string, work *tuner.Work) error {
	if len(work.Workloads) == 0 {
		return cmp.Or(work.Refusals(), errors.New("there is no problem to tune, so nothing was submitted"))
	}
	request, err := t.slurmRequest(cmd, names, tuner.CountProblems(work.Workloads))
	if err != nil {
		return err
	}
	submission, err := slurm.Prepare(request)
	if err == nil && !t.dryRun {
		err = submission.Submit()
	}
	switch {
	case err != nil:
		return err
	case t.json:
		err = printJSON(submission)
	case t.dryRun:
		printScripts(submission)
	default:
		printSubmitted(submission)
	}
	return errors.Join(err, work.Refusals())
}

func (t *tuning) slurmRequest(cmd *cobra.Command, names []string, problems int) (r slurm.Request, err error) {
	r = t.cluster.request
	r.Workloads, r.Database, r.CPUs = names, t.db, int(t.threads)
	if r.Shards = min(problems, cmp.Or(int(t.cluster.shards), defaultShards)); r.Shards < int(t.cluster.shards) {
		note(fmt.Sprintf("a problem is never split, so the array has only %d of the %d tasks", r.Shards, t.cluster.shards))
	}
	if r.GPUs == "" && slices.ContainsFunc(t.where.Devices, func(device string) bool { return strings.HasPrefix(device, "cuda") }) {
		note("without --gpus, Slurm may give the tasks no GPU")
	}
	r.Flags, err = t.cluster.tuneFlags(cmd)
	// A time of day is settled now, or a task that starts after it would run until the next day's.
	if t.options.Budget > 0 {
		r.Flags = append(r.Flags, "--budget="+t.options.Budget.String())
	}
	if !t.options.Until.IsZero() {
		r.Flags = append(r.Flags, "--until="+t.options.Until.Format(time.RFC3339))
	}
	return r, err
}

// tuneFlags gives the flags that each task gets as they were typed.
func (s *slurmFlags) tuneFlags(cmd *cobra.Command) (words []string, err error) {
	err = cmd.Flags().ParseAll(os.Args[1:], func(flag *pflag.Flag, value string) error {
		if s.own.Lookup(flag.Name) == nil && !slices.Contains([]string{"db", "json", "dry-run", "budget", "until"}, flag.Name) {
			words = append(words, "--"+flag.Name+"="+value)
		}
		return nil
	})
	return words, err
}

func printScripts(s *slurm.Submission) {
	for _, job := range []slurm.Job{s.Array, s.Merge} {
		fmt.Printf("$ %s\n\n%s\n", report.ShellCommand(job.Command()...), job.Script)
	}
	fmt.Println("Nothing was submitted or written.")
}

func printSubmitted(s *slurm.Submission) {
	fmt.Printf("Submitted job %s, an array of %d, and job %s, which merges its results into %s.\n", s.Array.ID, s.Shards, s.Merge.ID, s.Database)
	fmt.Printf("The scripts, logs and checkpoints are in %s.\n", s.Folder)
	fmt.Printf("`squeue -j %s,%s` shows the jobs, and `scancel %s` stops the run and keeps its results.\n", s.Array.ID, s.Merge.ID, s.Array.ID)
}
