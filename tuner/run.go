package tuner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// RunOptions say how to run a workload once.
type RunOptions struct {
	// Database is the path of the results to take the best schedule from. It need not exist.
	Database string
	// Schedule, if given, is used instead.
	Schedule string
	// Config, if given, is asked instead of the database.
	Config        *report.Config
	Deterministic bool
	Seed          int64
	// Out gives the outputs that are wanted a .npy file each.
	Out map[string]string
}

// Ran says what Run did.
type Ran struct {
	store.Problem
	Device   string         `json:"device"`
	Schedule space.Schedule `json:"schedule"`
	// Choice is given, config, best or default.
	Choice string `json:"choice"`
	// Note says why a stored winner was passed over, or how the kernel differs from the one measured.
	Note    string            `json:"note,omitempty"`
	Outputs map[string]string `json:"outputs"`
}

// Run runs the workload on its given inputs, and writes the outputs' files.
func Run(ctx context.Context, device *measure.Device, w *Workload, options RunOptions) (*Ran, error) {
	ran, w, program, err := chooseProgram(ctx, device.Info(), w, options)
	if err != nil {
		return nil, err
	}
	inputs, err := w.arguments(ctx)
	if err != nil {
		return nil, err
	}
	names := w.OutputNames()
	if err := checkDestinations(w.Graph.Name(), names, options.Out); err != nil {
		return nil, err
	}
	for name, path := range options.Out {
		if sameFile(path, options.Database) {
			return nil, fmt.Errorf("--out %s: %s is the database of results; name another file", name, path)
		}
	}
	outputs, err := call(ctx, device, w, program, inputs, options.Seed)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		if path, wanted := options.Out[name]; wanted {
			if err := outputs[i].Save(path); err != nil {
				return nil, fmt.Errorf("--out %s: %w", name, err)
			}
		}
	}
	return ran, nil
}

// chooseProgram also returns the workload, to which a config may have given its sizes.
func chooseProgram(ctx context.Context, info measure.Info, w *Workload, options RunOptions) (*Ran, *Workload, *compiler.Program, error) {
	ran := &Ran{Device: info.Name, Outputs: options.Out}
	wanted := compiler.Options{Target: info.Target, Deterministic: options.Deterministic}
	if options.Config != nil {
		configured, err := Configure(ctx, options.Config, w, ConfigOptions{Options: wanted, Device: info.Name})
		if err != nil {
			return nil, nil, nil, err
		}
		w, wanted.Target = configured.Workload, configured.Target
		ran.Choice, ran.Schedule, ran.Note = "config", configured.Schedule, strings.Join(configured.Warnings, "\n")
	}
	ran.Problem = w.Problem()
	c, err := w.generator(wanted)
	if err == nil && options.Config == nil {
		err = ran.choose(c, info, options)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	program, err := c.Lower(ran.Schedule)
	return ran, w, program, err
}

func call(ctx context.Context, device *measure.Device, w *Workload, p *compiler.Program, inputs []*tensor.Tensor, seed int64) ([]*tensor.Tensor, error) {
	binary, err := device.Build(ctx, p)
	if err != nil {
		return nil, err
	}
	kernel, err := device.Load(ctx, w.Graph, binary)
	if err != nil {
		return nil, err
	}
	defer kernel.Close()
	kernel.Seed(seed, 0)
	return kernel.Run(ctx, inputs)
}

// checkDestinations finds, before any work, what would leave only some outputs written.
func checkDestinations(workload string, names []string, out map[string]string) error {
	if len(out) == 0 {
		return fmt.Errorf("say where the output of %s should go: add --out %s=%[2]s.npy", workload, names[0])
	}
	if err := allKnown(maps.Keys(out), names, "--out: "+workload+" has no output"); err != nil {
		return err
	}
	owners := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(out)) {
		path, _ := filepath.Abs(out[name])
		if other, taken := owners[path]; taken {
			return fmt.Errorf("--out: %s and %s would both be written to %s: give each its own file", other, name, out[name])
		}
		owners[path] = name
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("--out %s: %s is not a plain file: name one", name, out[name])
		}
		probe, err := os.CreateTemp(filepath.Dir(path), ".autotune")
		if err != nil {
			return fmt.Errorf("--out %s: cannot write %s: %w; name a file in a writable folder", name, out[name], errors.Unwrap(err))
		}
		if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (r *Ran) choose(c generator, info measure.Info, options RunOptions) (err error) {
	if options.Schedule != "" {
		r.Choice = "given"
		r.Schedule, err = completeSchedule(c, options.Schedule)
		return err
	}
	r.Choice, r.Schedule = "default", c.Default()
	best, threads, err := bestKnown(options.Database, r.Problem, info, options.Deterministic)
	if best == nil {
		return err
	}
	stored, err := report.ScheduleOf(*best)
	if err != nil {
		return err
	}
	schedule, illegal := c.Complete(stored)
	if illegal != nil {
		r.Note = fmt.Sprintf("the stored best schedule no longer fits (%s): tune it again", firstLine(illegal.Error()))
		return nil
	}
	r.Choice, r.Schedule = "best", schedule
	// Other threads may rightly give other code.
	if threads == info.Threads && lower(c, schedule, r.Sizes).trial.SourceHash != best.SourceHash {
		r.Note = "the stored best schedule now gives other code than was measured, as the workload or the code generator has changed: tune it again"
	}
	return nil
}

// bestKnown is nil if the problem was not tuned on this device. It prefers a result with as many threads.
func bestKnown(path string, problem store.Problem, info measure.Info, deterministic bool) (best *store.Trial, threads int, err error) {
	db, err := store.OpenReadOnly(path)
	if errors.Is(err, store.ErrEmpty) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	defer db.Close()
	studies, err := db.LatestStudies(func(s store.Study) bool {
		return s.Workload == problem.Workload && s.Settings() == problem.Settings() && s.Device == info.Name && !s.IsImported()
	})
	if err != nil {
		return nil, 0, err
	}
	for _, study := range studies {
		standing, err := db.Standing(study, deterministic)
		if err != nil {
			return nil, 0, err
		}
		if standing.Winner != nil && (best == nil || study.Threads <= info.Threads) {
			best, threads = &standing.Winner.Trial, study.Threads
		}
	}
	return best, threads, nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
