package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/cudashim"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/measure"
)

// mostImitatedWork bounds the checks that imitate a device, which would otherwise take hours.
const mostImitatedWork = 200 * smallWork

const tooLarge = "these sizes are too large to run thread by thread: declare them with size(), so that they can be reduced, and give no schedule that needs them"

// reference gives no cases for a sample that is too large to imitate.
func (c *checker) reference(ctx context.Context, s *sample) ([]*verify.Case, error) {
	if steps(s.workload.Graph) > mostImitatedWork {
		return nil, nil
	}
	return verify.Cases(ctx, s.workload.Graph, verify.Options{Seed: c.Seed, Inputs: s.workload.Inputs, Special: s.isSmall()})
}

// isSmall reports whether further cases, with NaN and infinities, come cheap.
func (s *sample) isSmall() bool { return steps(s.workload.Graph) <= smallNativeWork }

// judge asks for a verdict on each candidate that lowered, on all cores.
func (s *sample) judge(ctx context.Context, verdict func(i int, c *candidate) error) ([]error, error) {
	verdicts := make([]error, len(s.candidates))
	err := inParallel(ctx, len(verdicts), func(i int) error {
		if s.candidates[i].source != nil {
			verdicts[i] = verdict(i, s.candidates[i])
		}
		return nil
	})
	return verdicts, err
}

// compare holds what a run gave against the case's answer.
func compare(testCase *verify.Case, outputs []*tensor.Tensor, err error) error {
	if err != nil {
		return fmt.Errorf("on %s: %w", testCase.Name, err)
	}
	_, err = testCase.Check(outputs)
	return err
}

func (c *checker) simulate(ctx context.Context, name string, s *sample, cases []*verify.Case) error {
	if cases == nil {
		c.skipAll(name, s, tooLarge)
		return nil
	}
	verdicts, err := s.judge(ctx, func(_ int, candidate *candidate) error {
		for _, testCase := range cases {
			outputs, _, err := s.generator.(*compiler.Compiler).Simulate(candidate.schedule, testCase.Inputs, testCase.Key, testCase.Offset)
			if err := compare(testCase, outputs, err); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		c.record(name, s, verdicts)
	}
	return err
}

// shim runs the CUDA text itself on the CPU, a few schedules to each C++ build.
func (c *checker) shim(ctx context.Context, s *sample, cases []*verify.Case) error {
	const name, perBuild = "cuda text on the cpu", 8
	if cases == nil {
		c.skipAll(name, s, tooLarge)
		return nil
	}
	verdicts := make([]error, len(s.candidates))
	err := inParallel(ctx, (len(verdicts)+perBuild-1)/perBuild, func(build int) error {
		var jobs []cudashim.Job
		var owners []int
		for i := build * perBuild; i < min((build+1)*perBuild, len(verdicts)); i++ {
			if s.candidates[i].source != nil {
				jobs, owners = append(jobs, s.shimJobs(s.candidates[i], cases)...), append(owners, i)
			}
		}
		results, err := cudashim.Run(ctx, jobs)
		for j, result := range results {
			owner := owners[j/len(cases)]
			verdicts[owner] = cmp.Or(verdicts[owner], compare(cases[j%len(cases)], result.Outputs, result.Err))
		}
		return err
	})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, cudashim.ErrUnavailable):
		c.skipAll(name, s, err.Error())
	case err != nil:
		return err
	default:
		c.record(name, s, verdicts)
	}
	return nil
}

func (s *sample) shimJobs(c *candidate, cases []*verify.Case) (jobs []cudashim.Job) {
	for _, testCase := range cases {
		jobs = append(jobs, cudashim.NewJob(c.program, s.workload.Graph, testCase.Inputs, testCase.Key, testCase.Offset))
	}
	return jobs
}

// build compiles the sample to machine code, and may read that back.
func (c *checker) build(ctx context.Context, name string, s *sample, disassemble bool) error {
	toolchain, missing := measure.NewToolchain(ctx, s.target, measure.ToolchainOptions{})
	if missing == nil {
		defer toolchain.Close()
	}
	listings := slices.Repeat([]error{skip{"there is no cubin to read"}}, len(s.candidates))
	verdicts, err := s.judge(ctx, func(i int, candidate *candidate) error {
		if missing != nil {
			return skipIfAbsent(missing)
		}
		binary, err := toolchain.Build(ctx, candidate.program)
		if err == nil && disassemble {
			listings[i] = readBack(ctx, binary)
		}
		return err
	})
	if err != nil {
		return err
	}
	if c.record(name, s, verdicts); disassemble {
		c.record("disassembly "+s.target.Arch, s, listings)
	}
	return nil
}

func readBack(ctx context.Context, binary *measure.Binary) error {
	listing, err := measure.Disassemble(ctx, binary)
	if err != nil {
		return skipIfAbsent(err)
	}
	for _, kernel := range binary.Program.Kernels {
		if !strings.Contains(listing, ".text."+kernel.Name) {
			return fmt.Errorf("the cubin has no code for the kernel %s", kernel.Name)
		}
	}
	return nil
}

func skipIfAbsent(err error) error {
	var absent *measure.SetupError
	if errors.As(err, &absent) {
		return skip{absent.Error()}
	}
	return err
}

// runOnDevice builds the schedules for a real device, and holds their outputs against the reference.
func (c *checker) runOnDevice(ctx context.Context, name string, options measure.Options, sized []*Workload) error {
	device, err := measure.Open(ctx, options)
	if err != nil {
		return err
	}
	defer device.Close()
	for _, w := range sized {
		s, err := c.draw(ctx, w, device.Info().Target)
		if err != nil {
			return err
		}
		verdicts, err := c.verifyAll(ctx, device, s)
		if err != nil {
			return err
		}
		c.record(name, s, verdicts)
	}
	return nil
}

func (c *checker) verifyAll(ctx context.Context, device *measure.Device, s *sample) ([]error, error) {
	session, err := s.workload.newSession(ctx, device, c.Seed, s.isSmall())
	if err != nil {
		return nil, err
	}
	defer session.Close()
	verdicts, err := s.judge(ctx, func(_ int, candidate *candidate) (err error) {
		candidate.binary, err = device.Build(ctx, candidate.program)
		return err
	})
	for i, candidate := range s.candidates {
		if err != nil || candidate.binary == nil {
			continue
		}
		var result measure.Result
		if result, err = session.Verify(ctx, candidate.binary); result.Status != measure.StatusOK {
			verdicts[i] = fmt.Errorf("%s: %s", result.Status, result.Detail)
		}
	}
	return verdicts, cmp.Or(ctx.Err(), err)
}
