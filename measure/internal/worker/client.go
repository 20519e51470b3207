package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/autotune/autotune/measure/internal/arena"
	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/child"
	"github.com/autotune/autotune/measure/internal/cuda"
)

// choreLimit bounds the requests that run no kernel. Waking a GPU can take many seconds.
const choreLimit = 2 * time.Minute

// DescribeCUDA lists the GPUs, from a process of its own so that the caller never loads the driver.
func DescribeCUDA(ctx context.Context) (cuda.System, error) {
	process, err := child.Start[request, reply](role)
	if err != nil {
		return cuda.System{}, err
	}
	defer process.Stop()
	r, err := process.Call(ctx, choreLimit, request{Describe: true})
	return r.System, cmp.Or(err, r.err())
}

func (r reply) err() error {
	switch {
	case r.Fault != nil:
		return r.Fault
	case r.Passing:
		return backend.Unavailablef("%s", r.Trouble)
	case r.Trouble != "":
		return errors.New(r.Trouble)
	}
	return nil
}

// Client drives one worker at a time. Any error ends the worker, and Start begins the next.
type Client struct {
	config   Config
	arena    *os.File
	process  *child.Process[request, reply]
	attached map[int64]bool
	loaded   map[int]bool
	chores   []request // frees, which wait for the next Start so that they need no context
}

// NewClient starts nothing yet.
func NewClient(config Config, arena *os.File) *Client { return &Client{config: config, arena: arena} }

// Start makes sure that a worker runs and has the device open. Its errors are the context's or backend.ErrUnavailable.
func (c *Client) Start(ctx context.Context) error { return unusable(ctx, c.start(ctx)) }

func unusable(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return backend.Unavailablef("the device cannot be used: %v", err)
}

func (c *Client) start(ctx context.Context) (err error) {
	for len(c.chores) > 0 && c.running() && ctx.Err() == nil {
		chore := c.chores[0]
		c.chores = c.chores[1:]
		_, _ = c.call(ctx, choreLimit, chore) // if it fails, the next worker starts with nothing to free
	}
	if c.running() || ctx.Err() != nil {
		return ctx.Err()
	}
	if c.Stop(); c.process != nil {
		// Until it is gone it holds its memory, and its kernel may still run.
		if err := c.process.AwaitExit(ctx); err != nil {
			return err
		}
	}
	if c.process, err = child.Start[request, reply](role, c.arena); err != nil {
		return err
	}
	c.attached, c.loaded = map[int64]bool{}, map[int]bool{}
	_, err = c.call(ctx, choreLimit, request{Open: &c.config})
	return err
}

// Blameless keeps an error from being taken for a program's fault.
func Blameless(problem string, err error) error {
	var fault *backend.Fault
	if errors.As(err, &fault) {
		err = errors.New(fault.Detail)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", problem, err)
	}
	return nil
}

func (c *Client) running() bool { return c.process != nil && c.process.Alive() }

// Stop ends the worker.
func (c *Client) Stop() {
	if c.process != nil {
		c.process.Stop()
	}
	c.attached, c.loaded, c.chores = nil, nil, nil
}

// Attach gives the worker a slab, unless it has it.
func (c *Client) Attach(ctx context.Context, slab arena.Extent, readOnly bool) error {
	if c.attached[slab.Offset] {
		return nil
	}
	c.attached[slab.Offset] = true
	_, err := c.call(ctx, choreLimit, request{Attach: &attachment{slab, readOnly}})
	if _, died := errors.AsType[*child.DiedError](err); died || errors.Is(err, child.ErrTimeout) {
		return unusable(ctx, err)
	}
	return err
}

// Detach takes a slab away at the next Start.
func (c *Client) Detach(slab arena.Extent) {
	if c.attached[slab.Offset] {
		delete(c.attached, slab.Offset)
		c.chores = append(c.chores, request{Detach: &slab})
	}
}

// Load gives the worker a module, unless it has it.
func (c *Client) Load(ctx context.Context, module Module) error {
	if c.loaded[module.ID] {
		return nil
	}
	c.loaded[module.ID] = true
	_, err := c.call(ctx, choreLimit, request{Load: &module})
	return blame(err, choreLimit)
}

// Unload takes a module away at the next Start.
func (c *Client) Unload(module int) {
	if c.loaded[module] {
		delete(c.loaded, module)
		c.chores = append(c.chores, request{Unload: module})
	}
}

// Call runs a call once, or takes the samples that ask wants.
func (c *Client) Call(ctx context.Context, limit time.Duration, call *backend.Call, ask backend.Ask) ([]float64, error) {
	r, err := c.call(ctx, limit, request{Call: call, Ask: ask})
	return r.Seconds, blame(err, limit)
}

// Look takes a reading of the device. Its errors are those of Start.
func (c *Client) Look(ctx context.Context) (backend.Reading, error) {
	if err := c.Start(ctx); err != nil {
		return backend.Reading{}, err
	}
	r, err := c.call(ctx, choreLimit, request{Look: true})
	return r.Reading, unusable(ctx, err)
}

func (c *Client) call(ctx context.Context, limit time.Duration, q request) (reply, error) {
	r, err := c.process.Call(ctx, limit, q)
	if err = cmp.Or(err, r.err()); err != nil {
		c.Stop()
	}
	return r, err
}

// blame puts a worker's death or silence down to the code that it was running.
func blame(err error, limit time.Duration) error {
	var died *child.DiedError
	switch {
	case errors.Is(err, child.ErrTimeout):
		return backend.Faultf(backend.Hung, "still running after %v", limit.Round(time.Millisecond))
	case errors.As(err, &died) && died.Killed:
		return backend.Faultf(backend.Killed, "the worker was killed, perhaps for taking too much memory")
	case errors.As(err, &died):
		return backend.Faultf(backend.Crashed, "the worker %v", died)
	}
	return err
}
