package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/child"
	"github.com/autotune/autotune/measure/internal/native"
)

// Compiler is one compiler with its flags. Goroutines may share it.
type Compiler struct {
	Version string
	Path    string

	job    job
	limits Limits
	cores  *semaphore.Weighted
	idle   chan *child.Process[job, result]
}

func newCompiler(path string, template job, limits Limits) *Compiler {
	template.MemoryBytes = limits.MemoryBytes
	cores := runtime.GOMAXPROCS(0)
	return &Compiler{
		Path: path, job: template, limits: limits,
		cores: semaphore.NewWeighted(int64(cores)), idle: make(chan *child.Process[job, result], cores),
	}
}

// Flags lists the options that shape the machine code.
func (c *Compiler) Flags() string {
	return strings.Join(slices.Concat(c.job.CC[min(1, len(c.job.CC)):], c.job.Flags), " ")
}

// Compile builds source. Only an *Error is the source's fault.
func (c *Compiler) Compile(ctx context.Context, source string) (Output, error) {
	return c.CompileUnit(ctx, Unit{Source: source})
}

// CompileUnit is Compile with options.
func (c *Compiler) CompileUnit(ctx context.Context, unit Unit) (Output, error) {
	source := unit.Source
	unit.Source += "\n"
	r, err := c.run(ctx, unit, c.limits.Time)
	if wasKilled(r, err) {
		r, err = c.run(ctx, unit, c.limits.Time)
	}
	var died *child.DiedError
	switch {
	case wasKilled(r, err) && native.MemoryIsShort():
		return Output{}, backend.Unavailablef("the compiler was killed: the machine is short of memory")
	case errors.Is(err, child.ErrTimeout):
		return Output{}, &Error{Log: fmt.Sprintf("the compiler was cut off after %v", c.limits.Time), Source: source, TimedOut: true}
	case errors.As(err, &died):
		return Output{}, &Error{Log: fmt.Sprintf("the compiler crashed or passed its %d MiB of memory: %v", c.limits.MemoryBytes>>20, died), Source: source}
	case err == nil && r.Rejected:
		return Output{}, &Error{Log: r.Log, Source: source}
	}
	return r.Output, err
}

// wasKilled is true of a compile that the system may have ended for another program's greed.
func wasKilled(r result, err error) bool {
	died, _ := errors.AsType[*child.DiedError](err)
	return r.Killed || died != nil && died.Killed
}

// probe checks that the compiler can build anything at all.
func (c *Compiler) probe(ctx context.Context, source string) (result, error) {
	r, err := c.run(ctx, Unit{Source: source}, time.Minute)
	if err == nil && r.Rejected {
		first, _, _ := strings.Cut(strings.TrimSpace(r.Log), "\n")
		err = errors.New(first)
	}
	return r, err
}

func (c *Compiler) run(ctx context.Context, unit Unit, limit time.Duration) (r result, err error) {
	if err := c.cores.Acquire(ctx, 1); err != nil {
		return r, err
	}
	defer c.cores.Release(1)
	process := c.takeIdle()
	if process == nil {
		if process, err = child.Start[job, result](role); err != nil {
			return r, backend.Unavailablef("%w", err)
		}
		process.Tidies = true
	}
	j := c.job
	j.Unit = unit
	r, err = process.Call(ctx, limit, j)
	if r.DiskFull {
		err = backend.Unavailablef("cannot compile in %s (%w): free some space or set TMPDIR", os.TempDir(), syscall.ENOSPC)
	} else if err == nil && r.Trouble != "" {
		err = errors.New(r.Trouble)
	}
	if err != nil || r.Rejected { // NVRTC may keep what it allocated before it gave up
		process.Stop()
	} else {
		c.idle <- process
	}
	return r, err
}

// takeIdle returns a builder that is running and free, or nil.
func (c *Compiler) takeIdle() *child.Process[job, result] {
	for {
		select {
		case process := <-c.idle:
			if process.Alive() {
				return process
			}
			process.Stop()
		default:
			return nil
		}
	}
}

// Close ends the builders. No compile may be in flight.
func (c *Compiler) Close() {
	for process := c.takeIdle(); process != nil; process = c.takeIdle() {
		process.Stop()
	}
}
