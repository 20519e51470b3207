package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/measure"
)

const (
	rounds      = 21
	turnSeconds = 0.015
	mostInTurn  = 20
	// A side with calls as slow as this is timed once: no drift could change how it compares.
	hopelessSeconds = 1.0
	// settle is longer than the threads of measure's pool spin. The peer waits for its own.
	settle = 2 * time.Millisecond
)

// A side is one verified way of doing something, and its times.
type side struct {
	// Way says which of several ways it is.
	Way     string    `json:"way,omitempty"`
	Median  float64   `json:"median_s"`
	Low     float64   `json:"low_s"`
	High    float64   `json:"high_s"`
	Samples []float64 `json:"samples_s"`
	// Error is the largest difference from float64, as a share of the largest value.
	Error      *float64 `json:"error,omitempty"`
	PageFaults int      `json:"page_faults,omitempty"`

	// sample warms up, and then times count calls.
	sample func(ctx context.Context, count int) ([]float64, error)
}

// A race is sides that take turns, so that the machine's drift is the same for all.
type race struct {
	machine  *measure.Device
	sides    []*side
	sessions []*measure.Session
}

// open times short kernels one call at a time, as PyTorch's are.
func (r *race) open(ctx context.Context, g *graph.Graph, inputs map[string]*measure.Tensor) (*measure.Session, error) {
	session, err := r.machine.NewSession(ctx, g, measure.SessionOptions{Inputs: inputs, Timeout: time.Minute, SingleCalls: true})
	if err == nil {
		r.sessions = append(r.sessions, session)
	}
	return session, err
}

type builder interface {
	Build(context.Context, *compiler.Program) (*measure.Binary, error)
}

// enter builds a program, verifies it, and makes it a side.
func (r *race) enter(ctx context.Context, session *measure.Session, tools builder, p *compiler.Program, way string) (*side, *measure.Binary, error) {
	binary, err := tools.Build(ctx, p)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", way, err)
	}
	held, result, err := session.Hold(ctx, binary)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", way, err)
	}
	if held == nil {
		return nil, nil, fmt.Errorf("%s: %s: %s", way, result.Status, result.Detail)
	}
	s := &side{Way: way, sample: held.Sample}
	r.sides = append(r.sides, s)
	return s, binary, nil
}

// run takes the samples. A side that fails is left without any, and the others go on.
func (r *race) run(ctx context.Context) (failures error) {
	running := slices.Clone(r.sides)
	for range rounds {
		running = slices.DeleteFunc(running, func(s *side) bool {
			if err := s.takeTurn(ctx); err != nil {
				s.Samples, s.Median = nil, 0
				failures = errors.Join(failures, fmt.Errorf("timing %s: %w", s.Way, err))
			}
			return s.Median == 0 || s.Median > hopelessSeconds
		})
	}
	return failures
}

func (s *side) takeTurn(ctx context.Context) error {
	count := 1
	if s.Median > 0 {
		count = min(int(turnSeconds/s.Median)+1, mostInTurn)
	}
	time.Sleep(settle)
	samples, err := s.sample(ctx, count)
	if err != nil {
		return err
	}
	s.Samples = append(s.Samples, samples...)
	summary := measure.Summarize(s.Samples)
	s.Median, s.Low, s.High = summary.Median, summary.Low, summary.High
	return nil
}

func (r *race) close() {
	for _, session := range r.sessions {
		session.Close()
	}
}

// seconds is the time of the fastest of the sides that have one, or else unknown.
func seconds(sides ...*side) float64 {
	if s := fastestOf(sides...); s != nil {
		return s.Median
	}
	return unknown
}

// fastestOf is nil if none of the sides was timed.
func fastestOf(sides ...*side) (fastest *side) {
	for _, s := range sides {
		if s != nil && s.Median > 0 && (fastest == nil || s.Median < fastest.Median) {
			fastest = s
		}
	}
	return fastest
}
