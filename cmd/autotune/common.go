package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
	"github.com/autotune/autotune/tuner/plan"
	"github.com/autotune/autotune/workloads"
)

// common holds the flags that several commands have.
type common struct {
	db, device, target, cache string
	set, in                   pairs
	threads                   count
	json, deterministic       bool
	goal                      goalFlags
}

func newCommon(root *cobra.Command) *common {
	c := &common{set: pairs{example: "rows=512"}, in: pairs{example: "x=x.npy"}}
	flags := root.PersistentFlags()
	flags.StringVar(&c.db, "db", "results/autotune.db", "the database `FILE`")
	flags.StringVar(&c.device, "device", "auto", "the `DEVICE`: auto, cpu, cuda[:N], or for tune cuda:all")
	flags.Var(&c.set, "set", "sizes, types and scalars, as in rows=512,cols=768")
	flags.Var(&c.threads, "threads", "threads on the CPU (default all cores)")
	flags.BoolVar(&c.json, "json", false, "print JSON, alone on standard output")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		c.cache = strings.ToLower(c.cache)
		var err error
		if c.device, err = plan.ParseDevice(c.device); err != nil {
			return err
		}
		if c.cache != "" && c.cache != string(measure.Cold) && c.cache != string(measure.Warm) {
			return fmt.Errorf("unknown cache mode %q: use cold or warm", c.cache)
		}
		return nil
	}
	return c
}

// kind is cpu or cuda, or empty for either.
func (c *common) kind() string {
	kind, _, _ := strings.Cut(c.device, ":")
	return strings.TrimPrefix(kind, "auto")
}

func (c *common) addTarget(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.target, "target", "", "cpu, cpu:ISA or cuda:sm_NN (default the device that tune would use)")
}

func (c *common) addDeterministic(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.deterministic, "deterministic", false, "rule out schedules whose result can differ between runs")
}

// addSelection adds the flags that pick among stored results.
func (c *common) addSelection(cmd *cobra.Command) {
	c.addDeterministic(cmd)
	c.goal.add(cmd, "as last tuned", "as last tuned")
	cmd.Flags().StringVar(&c.cache, "cache", "", "only results timed with a cold or a warm cache (default the last tuned)")
}

func (c *common) settings() tuner.Settings { return tuner.Settings{Set: c.set.values, In: c.in.values} }

func (c *common) load(ctx context.Context, names []string) ([]*tuner.Workload, error) {
	loaded, err := tuner.Load(ctx, names, c.settings())
	noteModels(loaded)
	if c.device == "auto" && err == nil && slices.ContainsFunc(loaded, func(w *tuner.Workload) bool { return w.DeviceKind() == "cpu" }) {
		c.device = "cpu" // a kernel in C runs nowhere else
	}
	return loaded, err
}

func (c *common) deviceOptions() measure.Options {
	return measure.Options{Device: c.device, Threads: int(c.threads), Cache: measure.Cache(c.cache), Notify: note}
}

// loadForTarget loads one workload, and finds the target. It needs no toolchain for the CPU.
func (c *common) loadForTarget(ctx context.Context, name string) (*tuner.Workload, compiler.Target, error) {
	loaded, err := c.load(ctx, []string{name})
	if err != nil {
		return nil, compiler.Target{}, err
	}
	if c.target == "" && c.kind() != "cpu" {
		options := c.deviceOptions()
		options.Device = strings.Replace(c.device, "auto", "cuda", 1)
		gpu, err := measure.Open(ctx, options)
		if err == nil {
			defer gpu.Close()
			return loaded[0], gpu.Info().Target, nil
		}
		if c.kind() == "cuda" {
			return nil, compiler.Target{}, fmt.Errorf("%w (--target cuda:sm_90 needs no GPU)", err)
		}
	}
	target, err := compiler.ParseTarget(cmp.Or(c.target, loaded[0].DeviceKind(), "cpu"))
	if c.threads > 0 && !target.IsCUDA() {
		target.Processors = int(c.threads)
	}
	return loaded[0], target, err
}

// query runs read on the database, with the results that the flags select.
func query[T any](c *common, names []string, read func(*store.Store, report.Selection) (T, error)) (result T, err error) {
	db, err := store.OpenReadOnly(c.db)
	if err != nil {
		return result, err
	}
	defer db.Close()
	if names, err = tuner.StoredNames(context.Background(), db, names, c.set.values); err != nil {
		return result, err
	}
	return read(db, report.Selection{
		Workloads: names, Set: c.set.values, Kind: c.kind(), Threads: int(c.threads), Cache: c.cache, Deterministic: c.deterministic,
		Objectives: c.goal.objectives, Limits: c.goal.limits, Notify: note,
	})
}

func oneWorkload(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && workloads.IsModel(args[0]) {
		return fmt.Errorf("%s takes one workload, and %s is a whole model: give one of its fusions as %[2]s/NAME; `autotune fusions` lists them", cmd.Name(), args[0])
	}
	if len(args) == 1 {
		return nil
	}
	return errors.New(cmd.Name() + " takes one workload, a built-in name or a file, as in `" + cmd.CommandPath() + " softmax`")
}

func completeWorkloads(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return workloads.Names(), cobra.ShellCompDirectiveDefault
}
