package measure

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/rig"
	"github.com/autotune/autotune/measure/internal/timing"
	"github.com/autotune/autotune/measure/internal/worker"
)

// Tensor is a strided array in host memory. A scalar has rank 0.
type Tensor = tensor.Tensor

// SessionOptions adjust a session.
type SessionOptions struct {
	Seed    int64              // of the random inputs
	Inputs  map[string]*Tensor // real data, by input name
	Special bool               // also check on inputs with NaN and infinities
	// Timeout ends a call that hangs. By default it is a minute until a binary has
	// passed, and then fifty times the fastest call, or ten seconds if that is more.
	Timeout time.Duration
	// Answers judge the outputs of a handwritten kernel, and Baseline is its default configuration.
	Answers  []Answer
	Baseline *Binary
	// SingleCalls times short kernels on a GPU without batches, to compare with a tool that does so.
	// Such times are higher than those of the device's Method.
	SingleCalls bool
}

// Session tries binaries of one graph on one device, and holds the device's lock
// meanwhile. Goroutines may share it, and take turns.
type Session struct {
	device  *Device
	graph   *graph.Graph
	timeout time.Duration
	unlock  func()

	mutex   sync.Mutex
	rig     *rig.Rig // nil once closed
	cases   []placedCase
	outputs []*Tensor
	fastest time.Duration // of the calls that gave a right answer
	warm    bool
	// killedBefore is set while work is done again for a worker that was killed.
	killedBefore bool
}

// placedCase is a case whose inputs are where kernels reach them. All cases share their outputs.
type placedCase struct {
	*verify.Case
	arguments rig.Arguments
}

var errClosed = errors.New("measure: used after it was closed or released")

// NewSession waits for the device, makes test inputs for a graph, and works out the right answers.
func (d *Device) NewSession(ctx context.Context, g *graph.Graph, options SessionOptions) (*Session, error) {
	unlock, err := d.Lock(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{device: d, graph: g, timeout: options.Timeout, unlock: unlock}
	cases, err := verify.Cases(ctx, g, verify.Options{Seed: options.Seed, Inputs: options.Inputs, Special: options.Special, Answers: options.Answers})
	if err == nil {
		s.rig, err = rig.New(d.configFor(options))
	}
	if err == nil {
		s.rig.Crowd()
		err = s.place(ctx, cases)
	}
	if err == nil {
		err = s.consult(ctx, options.Answers, options.Baseline)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	debug.FreeOSMemory() // now, rather than in the background of the first timings
	return s, nil
}

func (d *Device) configFor(options SessionOptions) worker.Config {
	config := d.config
	if config.CUDA != nil {
		config.CUDA = new(*config.CUDA)
		config.CUDA.SingleCalls = options.SingleCalls
	}
	return config
}

func (s *Session) place(ctx context.Context, cases []*verify.Case) error {
	var outputs []rig.Operand
	updated := map[int]rig.Operand{}
	for position := range s.graph.Outputs() {
		output, err := s.rig.PlaceOutput(s.graph, position)
		if err != nil {
			return err
		}
		if input, aliased := s.graph.AliasedInput(position); aliased {
			updated[input] = output
		}
		outputs, s.outputs = append(outputs, output), append(s.outputs, output.Tensor)
	}
	for _, c := range cases {
		arguments := rig.Arguments{Outputs: outputs, Key: c.Key, Offset: c.Offset}
		for position := range c.Inputs {
			input, err := s.placeInput(c, position)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if working, aliased := updated[position]; aliased {
				working.Original = input.Buffer
				input = working
			}
			arguments.Inputs = append(arguments.Inputs, input)
		}
		s.cases = append(s.cases, placedCase{c, arguments})
	}
	return nil
}

const largeInput = 16 << 20

func (s *Session) placeInput(c *verify.Case, position int) (rig.Operand, error) {
	if s.graph.Inputs()[position].IsScalar() {
		return rig.Operand{Tensor: c.Inputs[position]}, nil
	}
	input, err := s.rig.PlaceInput(s.graph, position, rig.Constant)
	if err == nil {
		copy(input.Data, c.Inputs[position].Data)
		c.Inputs[position] = input.Tensor // one copy is enough
		if len(input.Data) >= largeInput {
			debug.FreeOSMemory() // or the peak would be every input twice
		}
	}
	return input, err
}

// Close ends the worker, frees the tensors and lets other tuners at the device.
func (s *Session) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.rig != nil {
		s.rig.Close()
	}
	s.rig, s.cases, s.outputs = nil, nil, nil
	s.unlock()
}

// Verify checks a binary on every case, without timing it.
func (s *Session) Verify(ctx context.Context, b *Binary) (Result, error) {
	held, result, err := s.Hold(ctx, b)
	if held != nil {
		held.Release()
	}
	return result, err
}

// Trial checks a binary and, if it is right, times it.
func (s *Session) Trial(ctx context.Context, b *Binary, rule Timing) (Result, error) {
	results, err := s.time(ctx, []*Binary{b}, rule.Or(timing.Search), s.cheapToCheck())
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// Retime checks binaries and times them in turns, so that their times can be
// compared however the machine drifts. Its defaults take longer than Trial's.
func (s *Session) Retime(ctx context.Context, binaries []*Binary, rule Timing) ([]Result, error) {
	return s.time(ctx, binaries, rule.Or(timing.Finalist), true)
}

func (s *Session) cheapToCheck() bool {
	var elements int64
	for _, output := range s.graph.Outputs() {
		elements += rig.Layout(s.graph, output).Len()
	}
	return elements <= 1<<20
}

func (s *Session) time(ctx context.Context, binaries []*Binary, rule Timing, checkAfter bool) ([]Result, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return twiceIfKilled(s, func() ([]Result, error) { return s.timeOnce(ctx, binaries, rule, checkAfter) })
}

func (s *Session) timeOnce(ctx context.Context, binaries []*Binary, rule Timing, checkAfter bool) ([]Result, error) {
	all := make([]*Held, len(binaries))
	var right []*timing.Series
	for i, b := range binaries {
		h, err := s.hold(ctx, b)
		if err != nil {
			return nil, err
		}
		defer h.release()
		if all[i] = h; h.result.Status == StatusOK {
			right = append(right, h.series(ctx))
		}
	}
	if err := s.interleave(ctx, right, rule); err != nil {
		return nil, err
	}
	results := make([]Result, len(all))
	for i, h := range all {
		if err := h.conclude(ctx, checkAfter); err != nil {
			return nil, err
		}
		results[i] = h.result
	}
	return results, nil
}

func (s *Session) interleave(ctx context.Context, series []*timing.Series, rule Timing) error {
	if len(series) == 0 {
		return nil
	}
	return s.device.taking(ctx, s.device.cores, func() error {
		if !s.warm {
			if err := series[0].WarmUp(rule.WarmUp()); err != nil {
				return err
			}
			s.warm = series[0].Fault == nil
		}
		rule.Patience = min(rule.Patience, s.device.patience)
		return timing.Interleave(series, rule, s.device.watch, func() (backend.Reading, error) { return s.rig.Look(ctx) })
	})
}

// callLimit is how long one call may take.
func (s *Session) callLimit() time.Duration {
	switch {
	case s.timeout > 0:
		return s.timeout
	case s.fastest == 0:
		return time.Minute
	}
	return max(10*time.Second, 50*s.fastest)
}
