// Package cudashim runs the text of CUDA programs on the CPU, to find faults of the printer without a GPU.
//
// The text is built unchanged by the system's C++ compiler, against a small header
// that stands in for CUDA, with AddressSanitizer and UBSan. Threads are fibers that
// yield at barriers and shuffles. Every buffer is a heap block of its exact size,
// and what a kernel ought to write starts out poisoned. A deterministic program
// runs twice, the second time with blocks and threads in reverse: a missing barrier
// shows as a difference. Inline PTX is not run; the text has a plain twin for each piece.
package cudashim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// ErrUnavailable says that this machine cannot build or run sanitized C++.
var ErrUnavailable = errors.New("no C++ compiler with AddressSanitizer works here: install g++ or clang, or set CXX")

// Job is one call of a program.
type Job struct {
	Program *compiler.Program
	// Sizes holds the symbolic sizes.
	Sizes map[string]int64
	// Inputs are in the graph's order, with scalars as tensors of rank 0. They are not modified.
	Inputs []*tensor.Tensor
	// Outputs give the layouts of the results, in the graph's order.
	Outputs []*tensor.Tensor
	// Aliases maps the position of an output to that of the input that it updates.
	Aliases     map[int]int
	Key, Offset int64
}

// NewJob is the call of a program that was lowered from g, at g's sizes.
func NewJob(program *compiler.Program, g *graph.Graph, inputs []*tensor.Tensor, key, offset int64) Job {
	job := Job{Program: program, Sizes: map[string]int64{}, Inputs: inputs, Aliases: map[int]int{}, Key: key, Offset: offset}
	for _, size := range g.Sizes() {
		job.Sizes[size.Name] = size.Value
	}
	for i, output := range g.Outputs() {
		job.Outputs = append(job.Outputs, tensor.For(g, output))
		if input, ok := g.AliasedInput(i); ok {
			job.Aliases[i] = input
		}
	}
	return job
}

// Result is a job's outputs, or what went wrong: the compiler's log, a sanitizer's report or a fault of its threads.
type Result struct {
	Outputs []*tensor.Tensor
	Err     error
}

// Run builds the programs of all jobs at once, and runs each job in a process of
// its own. The error is the machine's, and says nothing about the programs.
func Run(ctx context.Context, jobs []Job) ([]Result, error) {
	folder, err := os.MkdirTemp("", "autotune-shim-")
	if err != nil {
		return nil, fmt.Errorf("no room to compile (set TMPDIR to a writable folder): %w", err)
	}
	defer os.RemoveAll(folder)
	var programs []*compiler.Program
	for _, job := range jobs {
		if !slices.ContainsFunc(programs, func(p *compiler.Program) bool { return p.Source == job.Program.Source }) {
			programs = append(programs, job.Program)
		}
	}
	b := builder{folder: folder, built: map[string]executable{}}
	if err := b.buildAll(ctx, programs); err != nil {
		return nil, err
	}
	results := make([]Result, len(jobs))
	for i, job := range jobs {
		results[i].Outputs, results[i].Err = b.built[job.Program.Source].run(ctx, job)
	}
	return results, ctx.Err()
}

func (e executable) run(ctx context.Context, job Job) ([]*tensor.Tensor, error) {
	if e.err != nil {
		return nil, e.err
	}
	r, err := newRequest(job, e.firstKernel)
	if err != nil {
		return nil, err
	}
	outputs, err := e.call(ctx, r)
	if err != nil || !job.Program.Deterministic {
		return outputs, err
	}
	again, err := e.call(ctx, r, "backwards")
	if err != nil {
		return nil, err
	}
	for i := range outputs {
		if !bytes.Equal(outputs[i].Data, again[i].Data) {
			return nil, fmt.Errorf("race: output %d depends on the order in which threads run", i)
		}
	}
	return outputs, nil
}

func (e executable) call(ctx context.Context, r *request, args ...string) ([]*tensor.Tensor, error) {
	answer, err := execute(ctx, e.path, r.encoded, args...)
	if err != nil {
		return nil, err
	}
	return r.outputs(answer)
}

func execute(ctx context.Context, path string, input []byte, args ...string) ([]byte, error) {
	var report bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &report
	// Wide red zones catch an access that is a whole row astray. Fake stacks do not mix with fibers.
	cmd.Env = append(os.Environ(), "ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:redzone=1024:print_legend=0")
	answer, err := cmd.Output()
	if err != nil {
		text, _, _ := strings.Cut(report.String(), "Shadow bytes around")
		return nil, fmt.Errorf("%w: %s", err, strings.Trim(text, "=\n"))
	}
	return answer, nil
}
