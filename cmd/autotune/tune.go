package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
	"github.com/autotune/autotune/tuner/plan"
)

// tuning holds the flags of tune.
type tuning struct {
	*common
	options     tuner.Options
	where       tuner.AssignOptions
	plan, until string
	shard       shardFlag
	cluster     slurmFlags
	dryRun      bool
}

func tuneCommand(c *common) *cobra.Command {
	t := &tuning{common: c}
	cmd := &cobra.Command{
		Use:   "tune [WORKLOAD...]",
		Short: "Search for the fastest schedules, and store every trial",
		Long: `Tune the named workloads, those of a plan, or all built-in ones. Each trial is stored as
it ends, and --trials is the total for each problem, so the same command resumes a run.`,
		Example: `  autotune tune softmax --set rows=512,cols=768 --trials 100
  autotune tune --budget 8h --device cuda:all
  autotune tune --plan nightly.toml --dry-run
  autotune tune matmul --objective time,registers --limit 'shared<=48KiB'
  autotune tune my_kernel.star --in x=x.npy
  autotune tune rowsum --strategy exhaustive --knob registerize=on`,
		ValidArgsFunction: completeWorkloads,
		RunE:              t.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&t.plan, "plan", "", "a TOML `FILE` of workloads, sweeps, devices and a budget; flags override it")
	flags.BoolVar(&t.dryRun, "dry-run", false, "say what would run, and change nothing")
	flags.Var((*count)(&t.options.Trials), "trials",
		fmt.Sprintf("total trials for each problem (default %d; no limit with --budget, --until or exhaustive)", tuner.DefaultTrials))
	flags.Var((*duration)(&t.options.Budget), "budget", "time for the whole run, as in 90s or 8h")
	flags.StringVar(&t.until, "until", "", "end at this `TIME`, as in 07:00 or '2030-01-31 07:00'")
	flags.Var((*duration)(&t.where.Timeout), "timeout", "how long one call may take before it counts as hung (default 10s, or more for slow kernels)")
	flags.StringVar(&t.options.Strategy, "strategy", space.DefaultStrategy, "the search: "+strings.Join(space.Strategies(), ", "))
	flags.Int64Var(&t.options.Seed, "seed", 0, "seed `N` of the search and the test data")
	flags.StringVar(&t.options.Name, "name", "", "a name for the run (default its start time)")
	flags.StringArrayVar(&t.where.Limits.Knobs, "knob", nil, "narrow or pin a knob, as in `NAME=V1,V2`; repeat it for others")
	flags.StringVar(&c.cache, "cache", "", "time with a cold or a warm cache (default cold on CUDA, warm on the CPU)")
	flags.Var(&c.in, "in", "real data for an input, as in x=x.npy")
	flags.BoolVar(&t.options.NoWarmStart, "no-warm-start", false, "ignore stored results for other sizes, devices and versions")
	flags.Var(&t.shard, "shard", "tune only part I, from 0, of N parts of the problems")
	c.goal.add(cmd, "time", "none")
	c.addDeterministic(cmd)
	t.cluster.add(cmd, c)
	return cmd
}

func (t *tuning) run(cmd *cobra.Command, names []string) error {
	work, err := t.loadWork(cmd, names)
	if err != nil {
		return err
	}
	noteModels(work.Workloads)
	if t.cluster.on {
		return t.submit(cmd, names, work)
	}
	if work.Keep(t.shard.Shard); len(work.Workloads) == 0 {
		note("there is no problem to tune in shard " + t.shard.Shard.String())
		return work.Refusals()
	}
	machine := tuner.NewMachine(t.deviceOptions())
	defer machine.Close()
	t.where.Database, t.where.Limits.Deterministic = t.db, t.deterministic
	assignments, err := work.Assign(cmd.Context(), machine, t.where)
	for _, a := range assignments {
		err = cmp.Or(err, tuner.CheckGoal(t.options.Goal, a.Device))
	}
	switch {
	case err != nil:
		return err
	case t.dryRun:
		return errors.Join(t.preview(assignments, work.Refused), work.Refusals())
	case len(assignments) == 0:
		return work.Refusals()
	}
	noteRefusals(work)
	return t.tune(cmd.Context(), assignments, work)
}

// noteRefusals speaks before the user goes home. The exit status says it again.
func noteRefusals(work *tuner.Work) {
	if refusals := work.Refusals(); refusals != nil {
		note("going on with the rest, in spite of this:\n" + refusals.Error())
	}
}

func (t *tuning) loadWork(cmd *cobra.Command, names []string) (work *tuner.Work, err error) {
	t.where.Devices = []string{t.device}
	p := &plan.Plan{}
	if t.plan != "" {
		if len(names) > 0 {
			return nil, fmt.Errorf("the plan lists the workloads: add %s to %s, or leave --plan out", names[0], t.plan)
		}
		if p, err = plan.Read(t.plan); err != nil {
			return nil, err
		}
		t.follow(p, cmd.Flags().Changed)
	}
	t.options.Goal, err = store.ParseGoal(t.goal.objectives, t.goal.limits)
	if err := cmp.Or(err, t.options.Validate(), t.readUntil()); err != nil {
		return nil, err
	}
	if t.plan != "" {
		return tuner.LoadPlan(cmd.Context(), p.Entries, t.settings())
	}
	return tuner.LoadNamed(cmd.Context(), names, t.settings())
}

// follow takes from the plan whatever no flag says.
func (t *tuning) follow(p *plan.Plan, given func(flag string) bool) {
	o := &t.options
	o.Name, o.Trials, t.where.Timeout = cmp.Or(o.Name, p.Name), cmp.Or(o.Trials, p.Trials), cmp.Or(t.where.Timeout, p.Timeout)
	t.threads, t.cache = cmp.Or(t.threads, count(p.Threads)), cmp.Or(t.cache, p.Cache)
	for flag, take := range map[string]func(){
		"strategy":      func() { o.Strategy = p.Strategy },
		"seed":          func() { o.Seed = p.Seed },
		"objective":     func() { t.goal.objectives = p.Objectives },
		"limit":         func() { t.goal.limits = p.Limits },
		"deterministic": func() { t.deterministic = p.Deterministic },
		"device":        func() { t.where.Devices = p.Devices },
	} {
		if !given(flag) {
			take()
		}
	}
	if !given("budget") && !given("until") {
		o.Budget, t.until = p.Budget, p.Until
	}
	if given("device") {
		for i := range p.Entries {
			p.Entries[i].Devices = nil
		}
	}
}

// readUntil lets a shard start too late, as a queue decides when it does.
func (t *tuning) readUntil() (err error) {
	if t.until == "" {
		return nil
	}
	if t.options.Until, err = plan.ParseEnd(t.until, time.Now()); err != nil {
		return fmt.Errorf("--until: %w", err)
	}
	if t.options.Until.Before(time.Now()) && t.shard.Count == 0 {
		return fmt.Errorf("the end time %s has passed: give a later one, or only a time of day, as in 07:00", t.until)
	}
	return nil
}

func (t *tuning) tune(ctx context.Context, assignments []tuner.Assignment, work *tuner.Work) error {
	db, err := store.Open(t.db)
	if err != nil {
		return err
	}
	defer db.Close()
	t.options.Command = commandLine()
	t.options.Progress, t.options.Notify = newProgress().show, note
	summary, err := tuner.TuneAll(ctx, db, assignments, work.Refused, t.options)
	if summary == nil {
		return err
	}
	if summary.Notes = modelNotes(work.Workloads); t.json {
		err = errors.Join(err, printJSON(summary))
	} else {
		printSummary(summary, t.db)
	}
	if err != nil {
		return err
	}
	return verdictOn(summary.Outcomes[:len(summary.Outcomes)-len(work.Refused)], t.options.Goal, work.Refusals())
}

type shardFlag struct{ tuner.Shard }

func (*shardFlag) String() string { return "" }
func (*shardFlag) Type() string   { return "I/N" }

func (s *shardFlag) Set(text string) (err error) {
	s.Shard, err = tuner.ParseShard(text)
	return err
}

func commandLine() string {
	return report.ShellCommand(append([]string{"autotune"}, os.Args[1:]...)...)
}

// verdictOn tells a problem that could not be tuned from one whose schedules all failed.
func verdictOn(outcomes []tuner.Outcome, goal store.Goal, refused error) error {
	var failed error
	for _, o := range outcomes {
		if o.Error != "" {
			refused = errors.Join(refused, fmt.Errorf("%s: %s", o.Workload, o.Error))
		} else if o.Winner == nil && o.Trials > 0 && len(goal.Limits) > 0 {
			failed = errors.Join(failed, fmt.Errorf("%s: no schedule passed within %v: raise the limit or --trials", o.Workload, goal.Limits))
		} else if o.Winner == nil && o.Trials > 0 {
			failed = errors.Join(failed, fmt.Errorf("%s: no schedule passed; `autotune report` shows why", o.Workload))
		}
	}
	if refused == nil && failed != nil {
		return failure{failed}
	}
	return errors.Join(refused, failed)
}
