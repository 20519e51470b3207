// Package worker runs kernels in a child process. The parent's side, a Client,
// remembers what the process has been given, so after a crash it starts another
// and carries on.
package worker

import (
	"context"
	"errors"
	"os"

	"github.com/autotune/autotune/measure/internal/arena"
	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/child"
	"github.com/autotune/autotune/measure/internal/cpu"
	"github.com/autotune/autotune/measure/internal/cuda"
)

const role = "worker"

func init() { child.Serve[request, reply](role, &server{mappings: map[int64]*arena.Mapping{}}) }

// Config names a device: one of its fields is set.
type Config struct {
	CPU  *cpu.Config
	CUDA *cuda.Config
}

// Module is a binary's machine code, under a positive number that the client chose.
type Module struct {
	ID   int
	Code []byte
}

type attachment struct {
	arena.Extent
	ReadOnly bool
}

// A request has one of these set.
type request struct {
	Describe bool
	Open     *Config
	Attach   *attachment
	Detach   *arena.Extent
	Load     *Module
	Unload   int
	Look     bool
	Call     *backend.Call // timed if Ask has samples
	Ask      backend.Ask
}

type reply struct {
	System  cuda.System
	Seconds []float64
	Reading backend.Reading
	Fault   *backend.Fault
	Trouble string
	// Passing trouble is backend.ErrUnavailable.
	Passing bool
}

type server struct {
	device   backend.Backend
	arena    *os.File
	mappings map[int64]*arena.Mapping
}

func (s *server) Handle(_ context.Context, q request) (r reply) {
	var err error
	switch {
	case q.Describe:
		r.System, err = cuda.Describe()
	case q.Open != nil:
		err = s.open(q.Open)
	case q.Attach != nil:
		err = s.attach(q.Attach)
	case q.Detach != nil:
		err = s.device.Detach(q.Detach.Offset)
		s.mappings[q.Detach.Offset].Unmap()
		delete(s.mappings, q.Detach.Offset)
	case q.Load != nil:
		err = s.device.Load(q.Load.ID, q.Load.Code)
	case q.Unload != 0:
		err = s.device.Unload(q.Unload)
	case q.Look:
		r.Reading, err = s.device.Look()
	case q.Ask.Samples > 0:
		r.Seconds, err = s.device.Sample(q.Call, q.Ask)
	default:
		err = s.device.Run(q.Call)
	}
	if err != nil && !errors.As(err, &r.Fault) {
		r.Trouble, r.Passing = err.Error(), errors.Is(err, backend.ErrUnavailable)
	}
	return r
}

func (s *server) open(config *Config) (err error) {
	s.arena = os.NewFile(child.FirstFile, "arena")
	if config.CUDA != nil {
		s.device, err = cuda.Open(*config.CUDA)
	} else {
		s.device, err = cpu.Open(*config.CPU)
	}
	return err
}

func (s *server) attach(a *attachment) error {
	mapping, err := arena.Map(s.arena, a.Extent, !a.ReadOnly)
	if err != nil {
		return err
	}
	s.mappings[a.Offset] = mapping
	return s.device.Attach(a.Offset, mapping.Data, a.ReadOnly)
}

func (s *server) Close() {
	if s.device != nil {
		s.device.Close()
	}
}
