package measure

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure/internal/cpu"
	"github.com/autotune/autotune/measure/internal/lock"
	"github.com/autotune/autotune/measure/internal/timing"
	"github.com/autotune/autotune/measure/internal/worker"
)

// Cache says what the caches hold when a timed call starts.
type Cache string

// The cache modes.
const (
	Cold Cache = "cold" // none of the call's data
	Warm Cache = "warm" // whatever the call before left there
)

// Options choose a device. The zero value takes the first GPU, or else the CPU.
type Options struct {
	Device  string // auto, cpu, cuda or cuda:N
	Threads int    // on the CPU; 0 for every core
	Cache   Cache  // by default Cold on CUDA and Warm on the CPU
	// LockDir holds the devices' locks, in place of $AUTOTUNE_LOCK_DIR or /tmp.
	LockDir string
	// Notify is told what the user should know, such as why nothing is happening.
	Notify    func(message string)
	Toolchain ToolchainOptions
}

// Info says what measured a time. Two times are comparable if ID, Driver, Compiler, Flags and Method agree.
type Info struct {
	ID       string          `json:"id"`   // a GPU's UUID, or a digest of the processor's model
	Kind     string          `json:"kind"` // cpu or cuda
	Name     string          `json:"name"`
	Driver   string          `json:"driver"`
	Compiler string          `json:"compiler"`
	Flags    string          `json:"flags"`
	Method   string          `json:"method"` // includes Cache and Threads
	Cache    Cache           `json:"cache"`
	Threads  int             `json:"threads,omitempty"`
	Target   compiler.Target `json:"target"`
}

// Device is a GPU or the CPU, with a toolchain for it. Goroutines may share it.
type Device struct {
	info      Info
	toolchain *Toolchain
	config    worker.Config
	lock      *lock.File
	// Work that would disturb a timing takes one of the cores' shares, and timing takes them all.
	quiet *semaphore.Weighted
	cores int64
	// Only whoever has all the shares uses the watch, which is nil if watching is off.
	watch    *timing.Watch
	patience time.Duration
}

// Open finds a device and its compiler, or returns a *SetupError.
func Open(ctx context.Context, options Options) (*Device, error) {
	kind, ordinal, err := options.parse()
	if err != nil {
		return nil, err
	}
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	d := &Device{cores: int64(runtime.GOMAXPROCS(0))}
	d.quiet = semaphore.NewWeighted(d.cores)
	if err := d.setWatch(options.Notify); err != nil {
		return nil, err
	}
	switch kind {
	case "cpu":
		err = d.openCPU(ctx, options)
	case "cuda":
		err = d.openCUDA(ctx, options, ordinal)
	default:
		err = d.openAny(ctx, options)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	d.info.Compiler, d.info.Flags = d.toolchain.Version(), d.toolchain.Flags()
	// Not TMPDIR, which batch systems set apart for each job.
	folder := cmp.Or(options.LockDir, os.Getenv("AUTOTUNE_LOCK_DIR"), "/tmp")
	d.lock = &lock.File{Path: filepath.Join(folder, "autotune-"+d.info.ID+".lock"), Waiting: func(holder string) {
		options.Notify(fmt.Sprintf("waiting for %s, which is timing on %s", holder, d.info.Name))
	}}
	return d, nil
}

func (d *Device) setWatch(notify func(string)) (err error) {
	const variable = "AUTOTUNE_PATIENCE"
	setting := strings.TrimSpace(os.Getenv(variable))
	if strings.EqualFold(setting, "off") {
		return nil
	}
	if d.patience, err = time.ParseDuration(cmp.Or(strings.ToLower(setting), "1h")); err != nil || d.patience < 0 {
		return &SetupError{Problem: fmt.Sprintf("%s is %q", variable, setting), Fix: "give a time such as 5s, 0 never to wait for a quiet device, or off"}
	}
	d.watch = timing.NewWatch(func(message string) { notify(fmt.Sprintf("on %s, %s", d.info.Name, message)) })
	return nil
}

func (o Options) parse() (kind string, ordinal int, err error) {
	kind, number, numbered := strings.Cut(strings.ToLower(strings.TrimSpace(cmp.Or(o.Device, "auto"))), ":")
	if numbered {
		ordinal, err = strconv.Atoi(number)
	}
	switch known := kind == "cuda" || !numbered && (kind == "cpu" || kind == "auto"); {
	case !known || err != nil || ordinal < 0:
		err = &SetupError{Problem: fmt.Sprintf("unknown device %q", o.Device), Fix: "use auto, cpu, cuda or cuda:N"}
	case o.Cache != "" && o.Cache != Cold && o.Cache != Warm:
		err = &SetupError{Problem: fmt.Sprintf("unknown cache mode %q", o.Cache), Fix: "use cold or warm"}
	case o.Threads < 0 || o.Threads > cpu.MaxThreads:
		err = &SetupError{Problem: fmt.Sprintf("cannot run %d threads", o.Threads), Fix: fmt.Sprintf("use 1 to %d, or 0 for every core", cpu.MaxThreads)}
	}
	return kind, ordinal, err
}

// Info describes the device.
func (d *Device) Info() Info { return d.info }

// Close ends the toolchain's processes. Close sessions and kernels first.
func (d *Device) Close() { d.toolchain.Close() }

// Build is [Toolchain.Build]. On the CPU it never overlaps a timing: each waits for the other.
func (d *Device) Build(ctx context.Context, p *compiler.Program) (b *Binary, err error) {
	if d.config.CPU == nil {
		return d.toolchain.Build(ctx, p)
	}
	err = d.taking(ctx, 1, func() error {
		b, err = d.toolchain.Build(ctx, p)
		return err
	})
	return b, err
}

// taking does work while it has some shares of the machine's quiet.
func (d *Device) taking(ctx context.Context, shares int64, work func() error) error {
	if err := d.quiet.Acquire(ctx, shares); err != nil {
		return err
	}
	defer d.quiet.Release(shares)
	return work()
}

// Lock keeps other tuners off the device until release is called, and waits for one
// that has it. Sessions do this themselves; a caller who does keeps the device between them.
func (d *Device) Lock(ctx context.Context) (release func(), err error) {
	release, err = d.lock.Acquire(ctx)
	if err != nil && ctx.Err() == nil {
		err = &SetupError{Problem: fmt.Sprintf("cannot lock the device (%v)", err), Fix: "set AUTOTUNE_LOCK_DIR to a writable folder"}
	}
	return release, err
}

// accept refuses a binary that would fault here through no fault of its schedule.
func (d *Device) accept(b *Binary) error {
	built, own := b.Program.Target.Arch, d.info.Target.Arch
	x86 := []string{"sse2", "avx2", "avx512"}
	if level := slices.Index(x86, built); built == own || level >= 0 && level < slices.Index(x86, own) {
		return nil
	}
	return fmt.Errorf("the binary is for %s, and %s is %s: compile it again for this device", built, d.info.Name, own)
}
