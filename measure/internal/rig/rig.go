// Package rig puts programs to work on a device: it places their buffers in shared
// memory between guard zones, works out their arguments, and has a worker call them.
package rig

import (
	"context"
	"errors"
	"time"

	"github.com/autotune/autotune/measure/internal/arena"
	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/worker"
)

// Rig is a worker and the memory shared with it. It serves one goroutine at a time.
type Rig struct {
	arena   *arena.Arena
	spare   arena.Pool
	client  *worker.Client
	threads int64 // of a CPU; 0 on CUDA
	apart   int64 // the starts of buffers in neighbouring slots
	modules int
}

// New starts no process until one is needed.
func New(config worker.Config) (*Rig, error) {
	memory, err := arena.New()
	if err != nil {
		return nil, err
	}
	r := &Rig{arena: memory, apart: stagger, client: worker.NewClient(config, memory.File)}
	if config.CPU != nil {
		r.threads = int64(config.CPU.Threads)
	}
	return r, nil
}

// Close ends the worker and frees every buffer.
func (r *Rig) Close() {
	r.client.Stop()
	r.arena.Close()
}

// Restart replaces a worker that a bad kernel may have damaged. An error means
// that the device is lost, and that the kernel may not have been to blame.
func (r *Rig) Restart(ctx context.Context) error {
	r.client.Stop()
	return r.client.Start(ctx)
}

// Run makes one call, checks what it can without knowing the answer, and returns
// how long that took. The program's failures are *backend.Fault.
func (r *Rig) Run(ctx context.Context, c *Call, limit time.Duration) (time.Duration, error) {
	if err := r.prepare(ctx, c); err != nil {
		return 0, err
	}
	c.instance.poisonScratch()
	start := time.Now()
	if _, err := r.client.Call(ctx, limit, c.request(), backend.Ask{}); err != nil {
		return 0, err
	}
	return time.Since(start), c.inspect()
}

// Sample times a call that has been Run.
func (r *Rig) Sample(ctx context.Context, c *Call, limit time.Duration, ask backend.Ask) ([]float64, error) {
	if err := r.prepare(ctx, c); err != nil {
		return nil, err
	}
	seconds, err := r.client.Call(ctx, limit, c.request(), ask)
	if err != nil {
		return nil, err
	}
	return seconds, c.inspectGuards()
}

// Look takes a reading of the device. No program is to blame for its errors.
func (r *Rig) Look(ctx context.Context) (backend.Reading, error) { return r.client.Look(ctx) }

// prepare gives the worker whatever it lacks for a call.
func (r *Rig) prepare(ctx context.Context, c *Call) error {
	if err := r.client.Start(ctx); err != nil {
		return err
	}
	for _, b := range c.buffers {
		b.writeGuards()
		err := r.client.Attach(ctx, b.slab.Extent, b.kind == Constant)
		var fault *backend.Fault
		if b.kind >= scratch && errors.As(err, &fault) {
			return err
		}
		if err != nil {
			return worker.Blameless("the device cannot take "+b.name, err)
		}
	}
	return r.client.Load(ctx, c.instance.module.Module)
}
