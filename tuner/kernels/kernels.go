// Package kernels is the short way to use autotune from Go: [Tune] a workload into an export, [Load] its kernel
// from the export's config, and [Kernel.Call] it.
//
// A loaded kernel is built by the system's C compiler or NVRTC, and runs in a worker process, so a fault in it cannot
// take the caller down, and each call copies its tensors there and back. The worker is the calling program itself, which
// is taken over before main starts. Where those copies cost too much, call the export's C library through cgo.
//
// Package tuner has the rest of what the command can do.
package kernels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

// Config is an export's schedules.json.
type Config = report.Config

// ReadConfig reads a config, given its path or its folder's.
func ReadConfig(path string) (*Config, error) { return report.ReadConfig(path) }

// Options choose a problem and a device. The zero value takes the workload's defaults, and a GPU if there is one.
type Options struct {
	// Set gives values to the workload's sizes, types and scalars.
	Set map[string]string
	// Device is auto, cpu, cuda or cuda:N.
	Device string
	// Threads is for the CPU, and is every core by default.
	Threads int
	// Notify, if not nil, is told of warnings and of reasons for waiting.
	Notify func(message string)
}

// TuneOptions bound a search. With neither Trials nor Budget it makes tuner.DefaultTrials.
type TuneOptions struct {
	Options
	// Trials is the total, stored ones included, so an equal call resumes.
	Trials int
	Budget time.Duration
	// Database keeps the trials. By default it is autotune.db in the export's folder.
	Database string
}

// open takes the CPU where onlyCPU says that a GPU would be of no use.
func (o Options) open(ctx context.Context, workload string, onlyCPU func(*tuner.Workload) bool) ([]*tuner.Workload, *measure.Device, error) {
	loaded, err := tuner.Load(ctx, []string{workload}, tuner.Settings{Set: o.Set})
	if err != nil {
		return nil, nil, err
	}
	if cmp.Or(o.Device, "auto") == "auto" && onlyCPU(loaded[0]) {
		o.Device = "cpu"
	}
	device, err := measure.Open(ctx, measure.Options{Device: o.Device, Threads: o.Threads, Notify: o.Notify})
	return loaded, device, err
}

// Tune tunes a workload, which is a built-in name or a file, and exports to dir all the winners
// that the database then has. If ctx ends first, the trials so far are kept for the next call.
func Tune(ctx context.Context, workload, dir string, options TuneOptions) (*Config, error) {
	loaded, device, err := options.open(ctx, workload, func(w *tuner.Workload) bool { return w.DeviceKind() == "cpu" })
	if err != nil {
		return nil, err
	}
	defer device.Close()
	problems, err := tuner.NewProblems(loaded, device.Info().Target, tuner.Limits{})
	if err != nil {
		return nil, err
	}
	db, err := store.Open(cmp.Or(options.Database, filepath.Join(dir, "autotune.db")))
	if err != nil {
		return nil, err
	}
	defer db.Close()
	summary, err := tuner.Tune(ctx, db, tuner.Hardware{Device: device}, problems, tuner.Options{
		Trials: options.Trials, Budget: options.Budget, Notify: options.Notify,
		Command: fmt.Sprintf("kernels.Tune(%q, %v)", workload, options.Set), // an interrupted budget resumes by it
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	for _, outcome := range summary.Outcomes {
		if outcome.Winner == nil {
			return nil, errors.New(outcome.Workload + " has no winner: " + cmp.Or(outcome.Error, outcome.FirstFailure, "no schedule was timed"))
		}
	}
	if _, err := tuner.Export(ctx, db, report.Selection{Notify: options.Notify}, tuner.ExportOptions{Dir: dir}); err != nil {
		return nil, err
	}
	return ReadConfig(dir)
}
